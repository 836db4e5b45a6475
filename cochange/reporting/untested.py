"""The file whose fixes come without tests, in a project whose other fixes have them."""

from __future__ import annotations

import numpy as np
from scipy.special import bdtr

from cochange.analysis.changes import changes_of
from cochange.classify.roles import roles_with_reasons
from cochange.common.defaults import ALPHA
from cochange.common.pages.findings import Finding, Part
from cochange.history import History
from cochange.reporting.columns import file_link
from cochange.reporting.subject import Review
from cochange.reporting.weights import RISK, weigh

# They hold their own tests, only declare, or are tested by eye.
_NOT_JUDGED = (".rs", ".zig", ".d", ".h", ".hpp", ".css", ".scss", ".less")
_FEWEST_FIXES = 5
_MOST_TESTED = 0.25  # of the file's fixes
_LEAST_TESTED_ELSEWHERE = 0.4
_ADVICE = "Decide whether it needs more tests, so that these faults cannot return unnoticed."


def untested_fixes(review: Review) -> list[Finding]:
    """The file with most such fixes, if chance would hardly give it so few tests."""
    work, is_tested = review.last_years, _changes_a_test(review.history)
    everyones = set().union(*work.fixes_by_path.values())
    without = {
        path: {fix for fix in work.fixes(path) if not is_tested[fix]}
        for path in review.hot_code["path"].tolist()
        if len(work.fixes(path)) >= _FEWEST_FIXES and not path.endswith(_NOT_JUDGED)
    }
    for path in sorted(without, key=lambda path: -len(without[path])):
        fixes = len(work.fixes(path))
        tested, others = fixes - len(without[path]), list(everyones - work.fixes(path))
        usual = is_tested[others].mean() if len(others) >= fixes else 0
        is_rare = tested <= _MOST_TESTED * fixes and usual >= _LEAST_TESTED_ELSEWHERE
        if not (is_rare and bdtr(tested, fixes, usual) < ALPHA):
            continue
        if work.goes_on(without[path], at_least=_FEWEST_FIXES):
            parts: list[Part] = [
                f"In {work.period}, {len(without[path]):,} of the {fixes:,} fixes that centred on ",
                file_link(path),
                " changed no test, such as ",
                *work.such_as(without[path]),
                f". Of the other fixes, {usual:.0%} came with a test.",
            ]
            weight = weigh(RISK, len(without[path]))
            return [Finding("Untested fixes", parts, advice=[_ADVICE], weight=weight)]
    return []


def _changes_a_test(history: History) -> np.ndarray:
    """Whether each commit, or another of its pull request, does."""
    changes, leads = history.changes, changes_of(history).lead
    is_test = (roles_with_reasons(history)["role"] == "test").to_numpy(bool)
    return np.isin(leads, leads[changes["commit"].to_numpy()[is_test[changes["file"]]]])
