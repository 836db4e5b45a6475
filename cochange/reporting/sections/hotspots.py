"""Large files that change often."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import pandas as pd

from cochange import plot
from cochange.common.errors import counted
from cochange.common.pages.figures import Figure
from cochange.common.pages.findings import Finding, Part, listed
from cochange.common.pages.section import Section
from cochange.common.pages.tables import COUNT, Column, Table
from cochange.reporting.columns import FILE, HOTSPOT, file_link
from cochange.reporting.subject import Modules, Review

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_TEMPLATE = """\
<h2>Hotspots</h2>
<p>Large files that change often. Effort spent on making these simpler is repaid soonest.</p>
{{ show.figure(figures.hotspots) }}
{{ show.table(tables.hotspots) }}
"""
_COLUMNS = [FILE, *HOTSPOT, Column("score", "Score", COUNT)]
_FILES_NAMED = 3
_ADVICE = "Spend tests, review and refactoring here first."


class Hotspots(Section[Review]):
    id = "hotspots"
    title = "Hotspots"
    template = _TEMPLATE

    def figures(self) -> list[Figure]:
        draw = partial(_draw, self.subject.hotspots, self.subject.options.modules)
        return [Figure("hotspots", draw, "The files with the highest commits × lines, by module.")]

    def tables(self) -> list[Table]:
        return [Table("hotspots", self.subject.hotspots, _COLUMNS)]

    def findings(self) -> list[Finding]:
        scored = self.subject.hotspots.dropna(subset="score")
        hottest = self.subject.about_code(scored).head(_FILES_NAMED)
        if hottest.empty:
            return []
        first, *others = hottest.itertuples()
        size = f"{counted(first.commits, 'commit')} on {counted(first.lines, 'line')}"
        parts: list[Part] = [file_link(first.path), f" is the top hotspot in the code: {size}"]
        if first.authors:
            parts.append(f", {first.owner_share:.0%} of them by {first.owner}")
        parts.append(".")
        if others:
            paths = [file_link(other.path) for other in others]
            parts += [" Next: ", *listed(paths, before_last=" and "), "."]
        return [Finding("Hotspot", parts, rank=10, advice=[_ADVICE])]


def _draw(hotspots: pd.DataFrame, modules: Modules) -> Axes:
    return plot.hotspots(hotspots, **modules)
