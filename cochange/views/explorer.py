"""The map by itself, live in a notebook or as a page. It asks no server."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import pandas as pd

from cochange import plot
from cochange.analysis.coupling.pairs import evidence, pairs
from cochange.analysis.incidence import file_number
from cochange.analysis.people.experts import active_experts, people_to_ask
from cochange.common.arguments import Paths, as_paths
from cochange.common.defaults import MAX_FILES, MIN_SHARED
from cochange.common.errors import CochangeError
from cochange.common.escaping import printable
from cochange.common.live import LiveView
from cochange.common.notes import collected
from cochange.common.output import write_text
from cochange.common.pages.components import address_script, embedded
from cochange.common.pages.masking import Mask
from cochange.common.pages.policy import POLICY
from cochange.common.public import public
from cochange.common.wording import listing
from cochange.history import History, HistorySource, as_history
from cochange.reshape.components import balanced_depth
from cochange.views.map.data import FIELDS, map_data

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_FILE_FIELDS = ("file", "partner")


class Explorer(LiveView):
    """The live map of `explore`."""

    component = "cochange.views.map"
    subject = "the files that change together"

    def __init__(self, history: History, *, min_shared: int, max_files: int) -> None:
        self._history, self._min_shared, self._max_files = history, min_shared, max_files
        self._pairs = pairs(history, min_shared=min_shared, max_files=max_files)
        with collected():  # these notes would be about a table of experts
            ask = people_to_ask(active_experts(history))
        self._map: dict[str, Any] = map_data(
            history,
            self._pairs,
            ask=ask,
            max_files=max_files,
            depth=balanced_depth(history),
            components=None,
        )
        self._path_of = {printable(path): path for path in history.files["path"].tolist()}
        self._mask = Mask(history, addresses=False)
        super().__init__(self._map, mask=self._mask)

    @property
    def html(self) -> str:
        """The map as a page."""
        body = str(embedded(self.component, self._map, id="explorer", fields=FIELDS))
        masked = self._mask(f"{body}<script>{address_script()}</script>")
        head = (
            f'<meta charset="utf-8"><meta http-equiv="Content-Security-Policy" content="{POLICY}">'
            '<meta name="viewport" content="width=device-width"><title>Coupling</title>'
        )
        return f'<!doctype html><html lang="en"><head>{head}</head><body>{masked}</body></html>'

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write it as a page that needs no other file."""
        write_text(path, self.html)

    def _to_component(self, selected: Any) -> dict[str, str]:
        if isinstance(selected, Mapping):
            names = self._map["clusters"]
            if selected.get("cluster") not in names:
                raise CochangeError(f"Give {{'cluster': NAME}}, with one of: {listing(names)}.")
            return {"cluster": selected["cluster"]}
        paths = as_paths(selected)
        if len(paths) > len(_FILE_FIELDS):
            raise CochangeError(
                f"The map selects one file or a pair, and got {len(paths):,} paths."
            )
        files = self._history.files["path"].take([file_number(self._history, p) for p in paths])
        return dict(zip(_FILE_FIELDS, map(printable, files), strict=False))

    def _from_component(self, shown: dict[str, str]) -> object:
        paths = [self._path_of[shown[name]] for name in _FILE_FIELDS if name in shown]
        if paths:
            return paths[0] if len(paths) == 1 else tuple(paths)
        return {"cluster": shown["cluster"]} if "cluster" in shown else None

    def _paths(self) -> list[str]:
        if not isinstance(self.selected, dict):
            return as_paths(self.selected or [])
        number = self._map["clusters"].index(self.selected["cluster"]) + 1
        members = zip(self._map["paths"], self._map["cluster"], strict=True)
        return [self._path_of[path] for path, cluster in members if cluster == number]

    def _table(self) -> pd.DataFrame:
        history, max_files = self._history, self._max_files
        match self.selected:
            case str(path):
                return pairs(history, of=path, min_shared=self._min_shared, max_files=max_files)
            case (file_a, file_b):
                return evidence(history, file_a, file_b, max_files=max_files)
            case dict():
                is_member = self._pairs[["file_a", "file_b"]].isin(self._paths())
                return self._pairs[is_member.all(axis=1)]
        return self._pairs

    def _draw(self) -> Axes:
        return plot.coupling(self._pairs)


@public
def explore(
    history: HistorySource,
    *,
    file: Paths | None = None,
    min_shared: int = MIN_SHARED,
    max_files: int = MAX_FILES,
) -> Explorer:
    """A live map of `pairs`, which works offline and hands its selection back.

    Search for a file to see its partners, its owners and the commits behind each pair.

    Parameters
    ----------
    history
        A source, or a History from `mine`.
    file
        The file to select at first.
    min_shared
        The fewest shared commits that make a pair.
    max_files
        Commits of more files than this make no pairs; 0 for no cap.

    Returns
    -------
    Explorer
        It shows itself as a notebook cell's last line, and ``.save(path)`` writes it as a page.
        ``.selected`` can be read and set: a path, a pair of paths, ``{"cluster": name}`` or None.
        ``.table`` holds the file's partners, the pair's commits, the cluster's pairs or all pairs.

    Examples
    --------
    >>> import cochange as cc
    >>> view = cc.explore(cc.mine("example:flexflow"), file="src/runtime/model.cc")
    >>> view.table.loc[0, "file_b"]
    'include/model.h'
    """
    history = as_history(history)
    first = None if file is None else history.files["path"].iloc[file_number(history, file)]
    view = Explorer(history, min_shared=min_shared, max_files=max_files)
    view.selected = first
    return view
