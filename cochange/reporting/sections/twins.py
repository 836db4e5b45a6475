"""Code that stands in two files, and has to be changed in both."""

from __future__ import annotations

import math
from collections import defaultdict
from functools import cached_property
from itertools import combinations

import pandas as pd

from cochange.code.repeats import RUN
from cochange.common.pages.findings import Finding, Part
from cochange.common.pages.section import Section
from cochange.common.pages.tables import COUNT, PERCENT, Column, Table
from cochange.mining.twins import MOST_COMMITS, MOSTLY_ALIKE, Pair, Twins, twins
from cochange.reporting.columns import PAIR, file_link
from cochange.reporting.mirrors import (
    ADVICE_ON_COPIES,
    is_made_by_a_tool,
    mirrored_folders,
    repeated_code,
)
from cochange.reporting.subject import Review

_TEMPLATE = """\
<h2>Repeated code</h2>
<p>Source files that have code in common, among the {{ pairs }} pairs that changed together most \
in {{ period }}.</p>
{{ show.table(tables.repeated_code) }}
"""
_COLUMNS = [
    *PAIR,
    Column(
        "lines",
        "Lines in common",
        COUNT,
        f"those in runs of {RUN} or more, without comments, imports and very short lines.",
    ),
    Column("share", "Of the smaller", PERCENT),
    Column(
        "repeated_changes",
        "Changes made twice",
        COUNT,
        f"those that wrote the same lines into both, among their last {MOST_COMMITS} commits.",
    ),
]
_PAIRS = 300
_FEWEST_CHANGES = 3
_MANY_LINES, _FEWEST_CHANGES_THEN = 40, 2
_NEARLY_ALL = 0.8
_ADVICE = "See whether they can share that code, so that a change is made once."


class RepeatedCode(Section[Review]):
    id = "repeated-code"
    title = "Repeated code"
    template = _TEMPLATE
    is_apart = True

    def applies(self) -> bool:
        return self.subject.can_read_changes

    @cached_property
    def twins(self) -> list[Twins]:
        """By the changes made twice × √lines."""
        work = self.subject.last_years
        found = twins(work.history, _closest_pairs(self.subject))

        def burden(one: Twins) -> tuple[float, int]:
            return work.trouble(one.repeated) * math.sqrt(one.lines), one.lines

        return sorted(found, key=burden, reverse=True)

    def tables(self) -> list[Table]:
        count = self.subject.last_years.count
        rows = [(*facts, count(repeated)) for *facts, repeated in self.twins]
        table = pd.DataFrame(rows, columns=[column.name for column in _COLUMNS])
        return [Table("repeated_code", table, _COLUMNS, limit=10)]

    def findings(self) -> list[Finding]:
        """Two whole folders, unless two files had more changes made twice."""
        found = [*mirrored_folders(self.subject.last_years), *self._of_two_files()]
        return sorted(found, key=lambda one: -one.weight)[:1]

    def _of_two_files(self) -> list[Finding]:
        work = self.subject.last_years
        for one in self.twins:
            is_much = one.lines >= _MANY_LINES and one.share >= MOSTLY_ALIKE
            fewest = _FEWEST_CHANGES_THEN if is_much else _FEWEST_CHANGES
            if is_made_by_a_tool(one) or not work.goes_on(one.repeated, at_least=fewest):
                continue
            opening: list[Part] = [file_link(one.file_a), " and ", file_link(one.file_b)]
            opening.append(f" have at least {one.lines:,} lines of code in common.")
            advice = ADVICE_ON_COPIES if one.share >= _NEARLY_ALL else _ADVICE
            return [repeated_code(work, opening, one, one.repeated, advice)]
        return []

    def values(self) -> dict[str, object]:
        return {"pairs": _PAIRS, "period": self.subject.last_years.period}


def _closest_pairs(review: Review) -> dict[Pair, list[int]]:
    """The pairs of hot code with most shared commits × Jaccard, and those commits."""
    work, files = review.last_years, defaultdict(list)
    for path in sorted(review.hot_code["path"].tolist()):
        for commit in work.focused(path):
            files[commit].append(path)
    shared = defaultdict(list)
    for commit in sorted(files):
        for pair in combinations(files[commit], 2):
            shared[pair].append(commit)

    def strength(pair: Pair) -> float:
        both = len(shared[pair])
        return both**2 / (sum(len(work.focused(path)) for path in pair) - both)

    met = [pair for pair, commits in shared.items() if len(commits) >= _FEWEST_CHANGES_THEN]
    return {pair: shared[pair] for pair in sorted(met, key=strength, reverse=True)[:_PAIRS]}
