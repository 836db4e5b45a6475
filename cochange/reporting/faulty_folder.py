"""The folder that takes far more of the fixes than its size explains, though no one file does."""

from __future__ import annotations

import math
from collections import Counter, defaultdict

import pandas as pd
from scipy.special import bdtrc

from cochange.code.paths import folders_of
from cochange.common.pages.findings import Code, Finding, Part
from cochange.reporting.columns import file_link
from cochange.reporting.recent_work import PLAINLY_A_FIX, SOME_FIXES, RecentWork
from cochange.reporting.subject import Review
from cochange.reporting.weights import COST, weigh

_FEWEST_FIXES = 6  # in a year, and one more in several
_LEAST_OF_THE_FIXES, _MOST_OF_THE_LINES = 0.12, 0.3
_TIMES_ITS_SIZE, _TIMES_ITS_WORK = 1.8, 1.25  # its share of the lines, and of the other changes
_MOST_IN_ONE_FILE = 0.6  # of the folder's fixes
_BY_CHANCE = 0.005  # strict, since many folders are tried
_ADVICE = "Read those fixes for a common cause in its design, or a gap in its tests."


def faulty_folder(review: Review) -> list[Finding]:
    """In the last year, or else in the last years."""
    lines: Counter[str] = Counter()
    code = review.programs.dropna(subset="lines")
    for path, count in zip(code["path"].tolist(), code["lines"].tolist(), strict=True):
        lines.update(dict.fromkeys(["", *folders_of(path)], count))
    return _worst(review.last_year, lines) or _worst(review.last_years, lines)


def _worst(work: RecentWork, lines: Counter[str]) -> list[Finding]:
    # A change stands as its first commit, so what mends a pull request from within is no fix.
    rows = work.edits[work.edits["is_focused"]]
    rows = rows[rows["commit"] == rows.groupby("change")["commit"].transform("min")]
    fixes, all_fixes = _centred(work, rows[rows["is_fix"]])
    others, all_others = _centred(work, rows[~rows["is_fix"]])
    found = []
    for folder, own in fixes.items():
        size, share = lines[folder] / max(lines[""], 1), len(own) / all_fixes
        is_much = share >= max(_LEAST_OF_THE_FIXES, _TIMES_ITS_SIZE * size)
        is_only_busy = share < _TIMES_ITS_WORK * len(others[folder]) / max(all_others, 1)
        if not (is_much and 0 < size <= _MOST_OF_THE_LINES) or is_only_busy:
            continue
        is_sure = bdtrc(len(own) - 1, all_fixes, size) < _BY_CHANCE
        if is_sure and work.is_lasting(own, at_least=_FEWEST_FIXES + (work.years > 1)):
            found.append((len(own) * math.log(share / size), folder))
    for _, folder in sorted(found, reverse=True):
        own = fixes[folder]
        by_path = Counter(
            {
                path: len(theirs & own)
                for path, theirs in work.fixes_by_path.items()
                if path.startswith(folder)
            }
        )
        if max(by_path.values(), default=0) <= _MOST_IN_ONE_FILE * len(own):
            parts: list[Part] = [
                Code(folder),
                f" has {max(lines[folder] / lines[''], 0.01):.0%} of the source's lines. Yet by "
                f"their messages, {len(own):,} of the {all_fixes:,} fixes in {work.period} "
                "centred on it, such as ",
                *work.such_as(own, surest=PLAINLY_A_FIX),
                ".",
                *_most_fixed_file(by_path),
            ]
            weight = weigh(COST, work.count_of_last_year(own))
            return [Finding("Faulty folder", parts, advice=[_ADVICE], weight=weight)]
    return []


def _most_fixed_file(fixes: Counter[str]) -> list[Part]:
    """Only if it plainly leads."""
    (path, most), (_, second), *_ = [*fixes.most_common(2), ("", 0), ("", 0)]
    if most < max(SOME_FIXES, second + 2):
        return []
    return [" Its most fixed file is ", file_link(path), "."]


def _centred(work: RecentWork, rows: pd.DataFrame) -> tuple[dict[str, set[int]], int]:
    """By folder, the commits of these edits with most of their lines there; and how many in all."""
    lines: dict[str, Counter[int]] = defaultdict(Counter)
    for path, commit, edited in zip(
        rows["path"].tolist(), rows["commit"].tolist(), rows["lines"].tolist(), strict=True
    ):
        for folder in folders_of(path):
            lines[folder][commit] += edited
    centred = {folder: work.centred(own, part=1 / 2) for folder, own in lines.items()}
    return defaultdict(set, centred), rows["commit"].nunique()
