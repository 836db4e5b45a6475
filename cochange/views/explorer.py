"""The map by itself, in a notebook's frame or as a page. It asks no server."""

from __future__ import annotations

import html
import os
from dataclasses import dataclass

from cochange.analysis.coupling.pairs import pairs
from cochange.analysis.people.experts import active_experts, people_to_ask
from cochange.common.defaults import MAX_FILES, MIN_SHARED
from cochange.common.notes import collected
from cochange.common.output import write_text
from cochange.common.pages.components import address_script, embedded
from cochange.common.pages.masking import Mask
from cochange.common.pages.policy import POLICY
from cochange.common.public import public
from cochange.history import HistorySource, as_history
from cochange.reshape.groups import balanced_depth
from cochange.views.map.data import FIELDS, map_data

_FRAME_STYLE = "width:100%;height:740px;border:0;background:white"


@dataclass(frozen=True, repr=False)
class Explorer:
    """What `explore` returns. It shows itself as a notebook cell's last line."""

    html: str
    notes: tuple[str, ...] = ()

    def with_notes(self, notes: tuple[str, ...]) -> Explorer:
        """The same map with these notes in place of its own."""
        return Explorer(self.html, notes)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write it as a page that needs no other file."""
        write_text(path, self.html)

    def __repr__(self) -> str:
        return "<Explorer: run this cell in JupyterLab to use it, or call .save('explorer.html')>"

    def _repr_html_(self) -> str:
        return (
            f'<iframe title="Coupling explorer" sandbox="allow-scripts" style="{_FRAME_STYLE}" '
            f'srcdoc="{html.escape(self.html)}"></iframe>'
        )


@public
def explore(
    history: HistorySource, *, min_shared: int = MIN_SHARED, max_files: int = MAX_FILES
) -> Explorer:
    """An interactive map of `pairs` that works offline.

    Search for a file to see its partners, its owners and the commits behind each pair.

    Parameters
    ----------
    history
        A source, or a History from `mine`.
    min_shared
        The fewest shared commits that make a pair.
    max_files
        Commits of more files than this make no pairs; 0 for no cap.

    Returns
    -------
    Explorer
        It shows itself as a notebook cell's last line, and ``.save(path)`` writes it as a page.

    Examples
    --------
    >>> import cochange as cc
    >>> "src/runtime/model.cc" in cc.explore(cc.mine("example:flexflow")).html
    True
    """
    history = as_history(history)
    table = pairs(history, min_shared=min_shared, max_files=max_files)
    with collected():  # these notes would be about a table of experts
        ask = people_to_ask(active_experts(history))
    data = map_data(
        history,
        table,
        ask=ask,
        max_files=max_files,
        depth=balanced_depth(history),
        components=None,
    )
    body = str(embedded("cochange.views.map", data, id="explorer", fields=FIELDS))
    masked = Mask(history, addresses=False)(f"{body}<script>{address_script()}</script>")
    head = (
        f'<meta charset="utf-8"><meta http-equiv="Content-Security-Policy" content="{POLICY}">'
        '<meta name="viewport" content="width=device-width"><title>Coupling</title>'
    )
    page = f'<!doctype html><html lang="en"><head>{head}</head><body>{masked}</body></html>'
    return Explorer(page)
