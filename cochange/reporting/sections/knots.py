"""Long and complex functions that keep changing."""

from __future__ import annotations

import math
from functools import cached_property

import pandas as pd

from cochange.common.defaults import FOCUSED_FILES
from cochange.common.pages.findings import Code, Finding, Part
from cochange.common.pages.section import Section
from cochange.common.pages.tables import COUNT, PATH, Column, Table
from cochange.mining.functions.knots import FEWEST_LINES, LEAST_COMPLEXITY, Knot, knots
from cochange.reporting.columns import FILE, file_link
from cochange.reporting.recent_work import PLAINLY_A_FIX
from cochange.reporting.sections.hotspots import COMPLEXITY
from cochange.reporting.subject import Review
from cochange.reporting.weights import COST, weigh

_TEMPLATE = """\
<h2>Complex functions that keep changing</h2>
<p>Functions with {{ lines }} lines of code and a complexity of {{ complexity }} or more, in the \
{{ files }} source files that are busiest and most complex, and their changes in {{ period }}, \
without chores and sweeps. Those that are most often rewritten and fixed come first. \
Overloads and files that we cannot parse are not checked.</p>
{{ show.table(tables.complex_functions) }}
"""
_COLUMNS = [
    Column("function", "Function", PATH),
    FILE,
    Column("line", "Line", COUNT),
    Column("lines", "Lines", COUNT),
    COMPLEXITY,
    Column("changes", "Changes", COUNT),
    Column("recent_changes", "Last year", COUNT),
    Column("fixes", "Fixes", COUNT),
]
_FILES = 15
_FEWEST_CHANGES = 4
_FEWEST_FIXES = 2
_MOST_OF_A_FIX = 0.5  # for an example; with fewer lines, it may have mended another function
_POWER = 0.75  # of complexity, against the changes
_FEW_CASES = 20
_MOST_READ = 0.5  # of the changes to its file; with fewer, the count is far too low
_IN_THE_HOTSPOT = 0.8
_ADVICE = "See whether it can be split, so that a change has fewer cases to keep in mind."


class Knots(Section[Review]):
    id = "complex-functions"
    title = "Complex functions"
    template = _TEMPLATE
    is_apart = True

    def applies(self) -> bool:
        return self.subject.can_read_changes

    @cached_property
    def knots(self) -> list[Knot]:
        """Those that changed, the worst first."""
        work, code = self.subject.last_years, self.subject.hot_code
        burden = {
            path: len(work.focused(path)) * math.sqrt(complexity)
            for path, complexity in zip(code["path"], code["complexity"].fillna(0), strict=True)
            if complexity >= LEAST_COMPLEXITY and work.focused(path)
        }
        busiest = sorted(burden, key=burden.__getitem__, reverse=True)[:_FILES]
        found = knots(work.history, {path: sorted(work.focused(path)) for path in busiest})
        return sorted((knot for knot in found if knot.edited), key=self._burden, reverse=True)

    def _burden(self, knot: Knot) -> float:
        """A list of cases or options has many branches, but its changes stand apart.

        They mostly add lines, or follow a change that was made elsewhere.
        """
        work = self.subject.last_years
        trouble = work.trouble(knot.rewrites & work.centred(knot.edited), self._fixes(knot))
        return trouble * knot.complexity**_POWER / max(1, knot.cases / _FEW_CASES)

    def _fixes(self, knot: Knot) -> set[int]:
        work = self.subject.last_years
        return work.fixes(knot.path) & work.centred(knot.edited)

    def _news(self, knot: Knot) -> float:
        """The part of it that the finding on the hotspot has not told."""
        for hotspot in self.subject.busy_code.head(1).itertuples():
            if hotspot.path == knot.path:
                return (1 - knot.lines / hotspot.lines) ** 2 * _IN_THE_HOTSPOT
        return 1

    def tables(self) -> list[Table]:
        work = self.subject.last_years
        rows = [
            (
                *(knot.function, knot.path, knot.line, knot.lines, knot.complexity),
                work.count(knot.edited),
                work.count_of_last_year(knot.edited),
                len(self._fixes(knot)),
            )
            for knot in self.knots
        ]
        table = pd.DataFrame(rows, columns=[column.name for column in _COLUMNS])
        return [Table("complex_functions", table, _COLUMNS, limit=10)]

    def findings(self) -> list[Finding]:
        work = self.subject.last_years
        live = [
            one
            for one in self.knots
            if work.is_lasting(one.edited, at_least=_FEWEST_CHANGES)
            and work.is_lasting(work.centred(one.edited), at_least=_FEWEST_CHANGES // 2)
        ]
        if not live:
            return []
        knot = max(live, key=lambda one: self._burden(one) * self._news(one))
        lately = work.count_of_last_year(knot.edited)
        fixes = self._fixes(knot) & work.centred(knot.edited, part=_MOST_OF_A_FIX)
        parts: list[Part] = [
            Code(knot.function),
            " in ",
            file_link(knot.path),
            f" has {knot.lines:,} lines with a complexity of {knot.complexity}, and keeps "
            f"changing: at least {work.count(knot.edited):,} times in {work.period}",
            f", and {lately:,} in the last" if work.years > 1 else "",
        ]
        is_swept = (
            work.count(work.focused(knot.path)) < _MOST_READ * work.changes_by_path[knot.path]
        )
        parts.append(f", not counting commits of over {FOCUSED_FILES} files." if is_swept else ".")
        if len(fixes) >= _FEWEST_FIXES and work.count_of_last_year(fixes):
            examples = work.such_as(fixes, surest=PLAINLY_A_FIX)
            parts += [" The fixes among them include ", *examples, "."]
        return [Finding("Complex function", parts, advice=[_ADVICE], weight=weigh(COST, lately))]

    def values(self) -> dict[str, object]:
        return {
            "lines": FEWEST_LINES,
            "complexity": LEAST_COMPLEXITY,
            "files": _FILES,
            "period": self.subject.last_years.period,
        }
