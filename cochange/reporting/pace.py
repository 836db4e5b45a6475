"""Whether work on the source has dwindled."""

from __future__ import annotations

import numpy as np
from scipy.special import bdtr

from cochange.analysis.changes import changes_of
from cochange.analysis.people.owners import edits_source
from cochange.analysis.recency import RECENT_DAYS, ages
from cochange.classify.kinds import is_chore
from cochange.common.pages.findings import Finding
from cochange.common.wording import counted
from cochange.reporting.subject import Review
from cochange.reporting.weights import RISK, weigh

PACE = frozenset(["the pace of work"])
"""What such a finding is about."""

_YEARS_BEFORE = 4
_MOST_CHANGES = 24  # in the last year; a project with more is plainly looked after
_MOST_OF_THE_USUAL = 0.5
_BY_CHANCE = 0.01
_ADVICE = "Ask whether the code is mature, is short of maintainers, or goes on elsewhere."


def slowing(review: Review) -> list[Finding]:
    """A last year with few changes, under half of those of the median of the years before."""
    history, changes = review.history, changes_of(review.history)
    days = ages(history)
    if days.max(initial=0) < (_YEARS_BEFORE + 1) * RECENT_DAYS:
        return []
    is_work = edits_source(history) & ~is_chore(history) & ~changes.is_duplicate
    years = (days[np.unique(changes.lead[is_work])] // RECENT_DAYS).astype(int)
    last, *before = np.bincount(years, minlength=_YEARS_BEFORE + 1)[: _YEARS_BEFORE + 1].tolist()
    usual = int(np.median(before))
    chance = bdtr(last, last + sum(before), 1 / (_YEARS_BEFORE + 1))
    if last > min(_MOST_CHANGES, _MOST_OF_THE_USUAL * usual, before[0]) or chance > _BY_CHANCE:
        return []
    earlier = ", ".join(f"{count:,}" for count in before[:-1]) + f" and {before[-1]:,}"
    scope = "" if last == review.last_year.changes else ", with its helpers and deleted files,"
    text = (
        f"Work on this branch's source{scope} has dwindled to {counted(last, 'change')} in the "
        f"last year. Going back, the years before had {earlier}."
    )
    return [Finding("Slowing", [text], 10, [_ADVICE], weight=weigh(RISK, 1), about=PACE)]
