"""Large files that take in one new feature after another."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing
from functools import cache
from typing import NamedTuple

import pandas as pd

from cochange.analysis.recency import RECENT_DAYS, ages, years_ago
from cochange.common.membership import is_among
from cochange.common.memos import memoized
from cochange.common.pages.findings import Finding, Part
from cochange.git.cache import remembered
from cochange.git.graph import last_landed
from cochange.git.versions import Versions
from cochange.history import History
from cochange.reporting.columns import file_link
from cochange.reporting.subject import Review
from cochange.reporting.weights import RISK, weigh

_FEWEST_LINES, _LEAST_COMPLEXITY = 1000, 100  # today
_LEAST_GROWTH = 1.4  # times its lines, and times its complexity, which docs and tables leave alone
_FEWEST_CHANGES = 10
_AT_ONCE = "45D"
_MOST_AT_ONCE = 1 / 2  # of the new lines; more is one feature, or code that was moved there
_LEAST_LATELY = 1 / 4  # of the new lines a year, both in the last year and in its last half
_MOST_READ = 8
_ADVICE = "Decide where such additions should go, before it grows further."


class Growth(NamedTuple):
    """A file's size on an earlier ``day``, and today."""

    path: str
    day: str
    lines_then: int
    complexity_then: int
    lines: int
    complexity: int


def growing_file(review: Review) -> list[Finding]:
    """The first of the `grown_files` but for the hotspot, whose own finding tells it."""
    work, told = review.last_years, review.busy_code["path"].head(1).tolist()
    for path, file in grown_files(review).items():
        if path not in told:
            parts: list[Part] = [
                file_link(path),
                f" keeps growing: from {file.lines_then:,} lines on {file.day} to {file.lines:,}, "
                f"and from a complexity of {file.complexity_then:,} to {file.complexity:,}. "
                f"It had at least {work.changes_by_path[path]:,} changes in {work.period}.",
            ]
            weight = weigh(RISK, review.last_year.changes_by_path[path])
            return [Finding("Growth", parts, advice=[_ADVICE], weight=weight)]
    return []


@memoized
def grown_files(review: Review) -> dict[str, Growth]:
    """Those that grew by many changes in the last years. The first gained most complexity."""
    history = review.history
    paths = _growing_steadily(review) if review.can_read_changes else []
    if not paths:
        return {}
    ago = years_ago(history, review.last_years.years)
    asked = [str(ago), paths]
    sizes = remembered(history, "sizes", asked, lambda: list(_sizes(history, ago, paths)))
    today = review.hot_code.drop_duplicates("path").set_index("path")[["lines", "complexity"]]
    files = [Growth(path, *then, *today.loc[path].tolist()) for path, *then in sizes]
    files.sort(key=lambda file: file.complexity_then - file.complexity)
    return {
        file.path: file
        for file in files
        if file.lines >= _LEAST_GROWTH * file.lines_then
        and file.complexity >= _LEAST_GROWTH * file.complexity_then
    }


def _growing_steadily(review: Review) -> list[str]:
    """The large files that may have grown so, by the lines that their changes added and deleted."""
    work, code = review.last_years, review.hot_code
    code = code[(code["lines"] >= _FEWEST_LINES) & (code["complexity"] >= _LEAST_COMPLEXITY)]
    rows = work.edits[is_among(work.edits["path"], code["path"])]
    gains = 2 * rows["added"] - rows["lines"]
    gained = gains.groupby(rows["path"]).sum()
    landed = pd.to_timedelta(-ages(review.history)[rows["change"]], unit="D")
    by_day = rows.assign(gain=gains).set_index(landed).sort_index().groupby("path")["gain"]
    at_once = by_day.rolling(_AT_ONCE).sum().groupby("path").max().reindex(gained.index)
    is_steady = at_once <= _MOST_AT_ONCE * gained
    for years in (1, 1 / 2):
        lately = gains * (ages(review.history)[rows["commit"]] < years * RECENT_DAYS)
        is_steady &= lately.groupby(rows["path"]).sum() >= _LEAST_LATELY * years * gained
    return [
        path
        for path in gained[is_steady].nlargest(_MOST_READ).index.tolist()
        if work.is_lasting(work.substantial(path), at_least=_FEWEST_CHANGES)
    ]


def _sizes(
    history: History, then: pd.Timestamp, paths: list[str]
) -> Iterator[tuple[str, str, int, int]]:
    """The first fields of `Growth`, for the files that had the same path then."""
    from cochange.code.complexity import complexity_of, syntax_of

    start_of = cache(lambda source: last_landed(source, source.revision, then))
    with closing(Versions(history.provenance.sources)) as versions:
        for path in paths:
            source = history.provenance.source_of(path)
            start = source and start_of(source)
            if start and (text := versions.read(start[0], path)):
                yield path, start[1], len(text.splitlines()), complexity_of(text, syntax_of(path))
