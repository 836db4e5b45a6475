"""What view.js draws, and the way back from a selection to its calls.

A *dot* is the calls of one shape that belong to one finding. A *group* is a dot's calls in one
phase and module, and is the least that the filters can tell apart.
"""

from __future__ import annotations

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from cochange.common.errors import CochangeError
from cochange.common.escaping import printable
from cochange.common.pages.tables import Table
from cochange.common.wording import listing
from perfmodel.roofline import Roofline
from perfmodel.roofline.descriptions import best_text
from perfmodel.roofline.drawn import main_ceilings
from perfmodel.roofline.workload import numbered

FIELDS = ("finding", "phase", "module", "dtype", "search", "axes", "dots")
"""What a selection may hold. ``finding`` counts from 1, and ``dots`` is a text like ``0-3,7``."""

MOST_SHAPES = 3_000
"""Beyond these, the briefest shapes share a dot with those within a factor of 2 in size."""

MOST_GROUPS = 20_000
"""Beyond these, the briefest groups are sent without their module."""

_ROUTE = ["operator", "code_path", "dtype", "device"]
_ALIKE = [*_ROUTE, "finding", "one_off", "judged"]
_SIZE = ["flops", "bytes"]
_SUMS = ["calls", "seconds", "seconds_lost", "attainable"]
_DIGITS = 6


class RooflineChart:
    """The calls of `explain_calls` as dots, with their findings from `find_losses`."""

    def __init__(self, explained: pd.DataFrame, losses: pd.DataFrame, roof: Roofline) -> None:
        self._calls, self._losses, self._roof = explained, losses, roof
        self._group_of_call, groups = _groups(explained, losses)
        self._groups = groups.assign(dot=_dot_of_each(groups))
        self._dots = _dots(self._groups)

    def data(self, files: Mapping[str, Table] | None = None) -> dict[str, object]:
        """JSON for ``mount``. ``files`` holds a table to show with a finding, by its title.

        ``dots`` and ``groups`` are columns. A column of text is its distinct ``names`` and each
        row's place among them. ``flops`` and ``bytes`` are of one call, and times of all.
        """
        groups = self._groups
        is_brief = groups["seconds"].rank(ascending=False, method="first") > MOST_GROUPS
        sent = groups.assign(module=groups["module"].mask(is_brief, ""))
        sent = sent.groupby(["dot", "phase", "module"], sort=False)[_SUMS].sum(min_count=1)
        return {
            "dots": _columns(self._dots),
            "groups": _columns(sent.reset_index()),
            "findings": [_finding(loss, files or {}) for loss in self._losses.to_dict("records")],
            "roofs": [_roof(row) for _, row in main_ceilings(self._roof).iterrows()],
            "callsWithoutModule": int(groups["calls"][is_brief & (groups["module"] != "")].sum()),
        }

    def calls_of(self, selected: Mapping[str, object] | None) -> pd.DataFrame:
        """The calls behind a selection, in the log's order. None selects them all."""
        asked = {
            name: str(value) for name, value in (selected or {}).items() if value not in (None, "")
        }
        if unknown := sorted(set(asked) - set(FIELDS)):
            raise CochangeError(f"A selection holds {listing(FIELDS)}, and no {unknown[0]!r}.")
        groups, dots = self._groups, self._dots
        is_chosen = _is_listed(asked["dots"], len(dots)) if "dots" in asked else dots.index >= 0
        text = (dots["operator"] + " " + dots["shape"] + " " + dots["code_path"]).str.lower()
        for word in asked.get("search", "").lower().split():
            is_chosen = is_chosen & text.str.contains(word, regex=False).to_numpy()
        passes = pd.Series(is_chosen[groups["dot"]])
        for name in asked.keys() & {"finding", "phase", "dtype"}:
            passes &= groups[name].astype("str") == asked[name]
        if "module" in asked:
            passes &= (groups["module"] + ".").str.startswith(asked["module"] + ".")
        return self._calls[passes.to_numpy()[self._group_of_call]]


def _is_listed(ranges: str, count: int) -> np.ndarray:
    is_listed = np.zeros(count, bool)
    for first, last in re.findall(r"(\d+)(?:-(\d+))?", ranges):
        is_listed[int(first) : int(last or first) + 1] = True
    return is_listed


def _groups(explained: pd.DataFrame, losses: pd.DataFrame) -> tuple[np.ndarray, pd.DataFrame]:
    """Each call's group, and the groups with their sums."""
    texts = [*_ROUTE, "shape", "phase", "module"]
    keys = [*texts, "finding", "one_off", *_SIZE]
    group, firsts = numbered(explained, keys)
    groups = explained[keys].iloc[firsts].reset_index(drop=True)
    groups.attrs = {}
    for name in texts:
        places, names = pd.factorize(groups[name].astype("str").fillna(""))
        groups[name] = pd.array([printable(one) for one in names], "str").take(places)
    number_of = {title: place for place, title in enumerate(losses["finding"], start=1)}
    groups = groups.astype(dict.fromkeys(_SIZE, float)).assign(
        finding=groups["finding"].map(number_of).fillna(0).astype(int),
        calls=np.bincount(group),
        **{name: np.bincount(group, explained[name]) for name in _SUMS[1:]},
    )
    return group, groups.assign(judged=groups["seconds_lost"].notna())


def _dot_of_each(groups: pd.DataFrame) -> np.ndarray:
    """Dots are numbered from 0, the most time first."""

    def ranks(numbers: np.ndarray) -> np.ndarray:
        longest_first = np.argsort(-np.bincount(numbers, groups["seconds"]), kind="stable")
        return np.argsort(longest_first)[numbers]

    shape = ranks(numbered(groups, [*_ALIKE, "shape", *_SIZE])[0])
    octaves = {name: np.floor(np.log2(groups[name].clip(lower=0.5))) for name in _SIZE}
    keys = groups[_ALIKE].assign(own=np.minimum(shape, MOST_SHAPES), **octaves)
    return ranks(numbered(keys, list(keys))[0])


def _dots(groups: pd.DataFrame) -> pd.DataFrame:
    """A dot of several ``shapes`` is named after one, and has the mean size of their calls."""
    by_dot = groups.groupby("dot")
    work = groups[_SIZE].mul(groups["calls"], axis=0).groupby(groups["dot"]).sum(min_count=1)
    dots = by_dot[[*_ROUTE, "shape", "finding", "one_off"]].first()
    return dots.join(work.div(by_dot["calls"].sum(), axis=0)).assign(
        shapes=by_dot["shape"].nunique()
    )


def _columns(table: pd.DataFrame) -> dict[str, object]:
    columns: dict[str, object] = {}
    for name, column in table.items():
        if pd.api.types.is_numeric_dtype(column):
            columns[str(name)] = [_number(value) for value in column.astype(float)]
        else:
            places, names = pd.factorize(column)
            columns[str(name)] = {"names": names.tolist(), "places": places.tolist()}
    return columns


def _number(value: float) -> float | None:
    """Whole numbers stay exact. What is unknown is null."""
    if not np.isfinite(value):
        return None
    return int(value) if value == int(value) else float(f"{value:.{_DIGITS}g}")


def _finding(loss: Mapping[str, object], files: Mapping[str, Table]) -> dict[str, object]:
    told = {name: printable(str(loss.get(name, ""))) for name in ("finding", "evidence", "advice")}
    table = files.get(str(loss["finding"]))
    if table is None or not table.length:
        return {**told, "files": None}
    headings = [(column.heading, column.form.css_class) for column in table.columns]
    rows = [[(cell.text, cell.address) for cell in row] for row in table.cells(table.length)]
    return {**told, "files": {"headings": headings, "rows": rows}}


def _roof(ceiling: pd.Series) -> dict[str, object]:
    return {
        "device": printable(ceiling["device"]),
        "dtype": printable(ceiling["dtype"]),
        "bandwidth": _number(ceiling["bandwidth"]),
        "peak": _number(ceiling["peak_flops"]),
        "bandwidthReached": bool(ceiling["bandwidth_reached"]),
        "peakReached": bool(ceiling["peak_reached"]),
        "words": best_text(ceiling),
    }
