"""The interactive coupling map, in a notebook and in the report.

It is plain SVG and script, and asks no server. explorer_data.py prepares what the scripts
in explorer_page/ show.
"""

from __future__ import annotations

import html
import os
from dataclasses import dataclass
from importlib.resources import files as package_files

import pandas as pd
from jinja2.utils import htmlsafe_json_dumps
from markupsafe import Markup

from cochange.analysis.coupling.pairs import pairs
from cochange.common.defaults import MAX_FILES, MIN_SHARED
from cochange.common.notes import collected
from cochange.common.output import write_text
from cochange.common.pages.masking import Mask
from cochange.common.pages.policy import POLICY
from cochange.common.public import public
from cochange.history import History, HistorySource, as_history
from cochange.plot.explorer_data import active_experts, explorer_data, people_to_ask
from cochange.reshape.groups import Components, balanced_depth

_SCRIPTS = ("model.js", "map.js", "panel.js", "controls.js")  # they share one scope
_FRAME_STYLE = "width:100%;height:740px;border:0;background:white"


def explorer_html(
    history: History,
    table: pd.DataFrame,
    *,
    ask: pd.Series,
    max_files: int,
    depth: int,
    components: Components | None,
) -> Markup:
    """The explorer of a table of pairs, as a piece of a page."""
    data = explorer_data(
        history, table, ask=ask, max_files=max_files, depth=depth, components=components
    )
    as_json = htmlsafe_json_dumps(data, separators=(",", ":"))
    script = "".join(_asset(name) for name in _SCRIPTS)
    return Markup(
        f"<style>{_asset('style.css')}</style>{_asset('frame.html')}"
        f'<script type="application/json" id="explorer-data">{as_json}</script>'
        f'<script>(() => {{\n"use strict";\n{script}}})();</script>'
    )


def _asset(name: str) -> str:
    path = package_files("cochange.plot") / "explorer_page" / name
    return path.read_text(encoding="utf-8")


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
    body = explorer_html(
        history,
        table,
        ask=ask,
        max_files=max_files,
        depth=balanced_depth(history),
        components=None,
    )
    masked = Mask(history, addresses=False)(str(body))
    head = (
        f'<meta charset="utf-8"><meta http-equiv="Content-Security-Policy" content="{POLICY}">'
        "<title>Coupling</title>"
    )
    page = f'<!doctype html><html lang="en"><head>{head}</head><body>{masked}</body></html>'
    return Explorer(page)
