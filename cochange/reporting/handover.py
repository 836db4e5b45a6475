"""Someone who did much of the work until the last year, and now does little of it."""

from __future__ import annotations

from typing import NamedTuple

from cochange.analysis.recency import RECENT_DAYS, ages
from cochange.common.memos import memoized
from cochange.reporting.subject import Review

_FEWEST_CHANGES, _LEAST_SHARE = 25, 0.15  # theirs, of the earlier years
_FEWEST_IN_A_YEAR = 5  # that they made in the year before, and would be expected to in the last
_MOST_LEFT = 1 / 4  # of their changes a year, and of their share


class SteppingBack(NamedTuple):
    """A person's changes to the source in the ``years`` before the last and since, of all."""

    person: str
    years: int
    before: int
    all_before: int
    since: int
    all_since: int

    @property
    def earlier_work(self) -> str:
        """In words."""
        period = "the year" if self.years == 1 else f"the {self.years} years"
        return f"{self.before:,} of the {self.all_before:,} in {period} before"


@memoized
def stepping_back(review: Review) -> list[SteppingBack]:
    """The once busiest first. A project that has slowed as a whole has none."""
    work, year = review.last_years, review.last_year
    days = ages(review.history)[work.authored["change"]]
    earlier = work.authored[days >= RECENT_DAYS]
    not_long_ago = work.authored[(days >= RECENT_DAYS) & (days < 2 * RECENT_DAYS)]
    year_before = not_long_ago.groupby("author")["change"].nunique()
    counts, years = earlier.groupby("author")["change"].nunique(), work.years - 1
    all_before = earlier["change"].nunique()
    counts = counts[counts >= max(_FEWEST_CHANGES, _LEAST_SHARE * all_before)]
    found = []
    for person, before in counts.sort_values(ascending=False, kind="stable").items():
        since = year.changes_by_person.get(person, 0)
        usual = min(before / years, before / all_before * year.changes)
        is_news = min(usual, year_before.get(person, 0)) >= _FEWEST_IN_A_YEAR
        if is_news and since < _MOST_LEFT * usual:
            found.append(SteppingBack(person, years, before, all_before, since, year.changes))
    return found
