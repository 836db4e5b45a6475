"""What all sections of the page work on."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import pandas as pd

import perfmodel as pm
from cochange.common.process import other_core
from perfmodel.regressions.causes import BLAMING, BROKEN, CODE, FAILING, UNCLEAR
from perfmodel.regressions.defaults import HEADLINES
from perfmodel.regressions.events import may_stand
from perfmodel.regressions.ordering import Timeline
from perfmodel.regressions.steps import Judgement, judge
from perfmodel.reporting.regression_page.claims import Claim, largest_still_slow, plainest

if TYPE_CHECKING:
    from cochange import History
    from perfmodel.machine import Machine

_ROWS = 20


@dataclass(frozen=True, kw_only=True)
class Regressions:
    """Benchmark results, their steps and events, and the suspects of the first events."""

    timeline: Timeline
    machine: Machine | None
    top: int | None

    @property
    def results(self) -> pd.DataFrame:
        return self.timeline.results

    @property
    def history(self) -> History | None:
        return self.timeline.history

    @property
    def rows(self) -> int:
        """The events that the table shows at first."""
        return self.top or _ROWS

    @cached_property
    def found(self) -> Judgement:
        return judge(self.timeline)

    @property
    def steps(self) -> pd.DataFrame:
        return self.found.steps

    @cached_property
    def events(self) -> pd.DataFrame:
        return pm.regression_events(self.steps)

    @cached_property
    def standing(self) -> pd.DataFrame:
        """The steps that would fail a check today, and were not seen to recover."""
        steps = self.steps
        return steps[may_stand(steps) & steps["cause"].isin(FAILING) & ~steps["accepted"]]

    @cached_property
    def broken(self) -> pd.DataFrame:
        return self.standing[self.standing["cause"] == BROKEN]

    @cached_property
    def claims(self) -> dict[int, Claim]:
        """By event, the standing slowdowns that are plain to see. A range is told once."""
        slower = self.standing[self.standing["cause"] != BROKEN]
        slower.attrs = {}  # pandas would copy them in every operation
        events = [own for _, own in slower.groupby("event")]
        found = other_core.in_halves(
            lambda some: (plainest(own, self.found) for own in some), events
        )
        by_range: dict[tuple[str, str], Claim] = {}
        for claim in filter(None, found):
            by_range.setdefault((claim.step["before_commit"], claim.step["after_commit"]), claim)
        return {claim.step["event"]: claim for claim in by_range.values()}

    @cached_property
    def less_plain(self) -> pd.DataFrame:
        """The standing slowdowns of the events without a claim."""
        steps = self.standing
        return steps[(steps["cause"] != BROKEN) & ~steps["event"].isin(self.claims)]

    @cached_property
    def first_less_plain(self) -> pd.Series | None:
        return largest_still_slow(self.less_plain, self.found)

    @cached_property
    def headlines(self) -> pd.DataFrame:
        """The first standing events of each kind, in the table's order."""
        kinds = {event: UNCLEAR if one.doubt else CODE for event, one in self.claims.items()}
        kinds |= dict.fromkeys(self.broken["event"], BROKEN)
        events = self.events.assign(kind=self.events["event"].map(kinds)).dropna(subset="kind")
        return events.groupby("kind").head(self.top or HEADLINES)

    @cached_property
    def benchmarks(self) -> set[str]:
        """Those with a value at a commit of the timeline."""
        return {
            name
            for witness in self.found.witnesses.values()
            for name in witness.suite.benchmarks[witness.last_measured[:, -1] >= 0]
        }

    @cached_property
    def suspects(self) -> pd.DataFrame | None:
        """Those of the first events only, since ranking reads the commits' diffs."""
        if self.history is None:
            return None
        shown = pd.concat([self.events.head(self.rows), self.headlines])
        blamed = shown["event"][shown["cause"].isin(BLAMING)]
        return pm.rank_suspects(self.steps, self.history, events=blamed.tolist())
