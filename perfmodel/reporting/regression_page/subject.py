"""What all sections of the page work on."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import pandas as pd

import perfmodel as pm
from perfmodel.regressions.causes import CODE
from perfmodel.regressions.ordering import Timeline
from perfmodel.regressions.steps import steps_along

if TYPE_CHECKING:
    from cochange import History
    from perfmodel.machine import Machine

EVENT_ANCHOR = "#event-"
HEADLINE_EVENTS = 3


@dataclass(frozen=True, kw_only=True)
class Regressions:
    """Benchmark results, their steps and events, and the suspects of the events shown."""

    timeline: Timeline
    machine: Machine | None
    top: int

    @property
    def results(self) -> pd.DataFrame:
        return self.timeline.results

    @property
    def history(self) -> History | None:
        return self.timeline.history

    @cached_property
    def steps(self) -> pd.DataFrame:
        return steps_along(self.timeline)

    @cached_property
    def events(self) -> pd.DataFrame:
        return pm.regression_events(self.steps)

    @cached_property
    def suspects(self) -> pd.DataFrame | None:
        """Those of the shown events only, since ranking reads the commits' diffs."""
        if self.history is None:
            return None
        shown = self.shown_events["event"][self.shown_events["cause"] == CODE].tolist()
        return pm.rank_suspects(self.steps, self.history, events=shown)

    @cached_property
    def results_on_the_line(self) -> pd.DataFrame:
        """The results in which steps were sought: none from a branch beside the measured line."""
        return self.timeline.results_in_order()

    @cached_property
    def slowdowns(self) -> pd.DataFrame:
        """The events in which the code made something slower, the costliest first."""
        return self.events[(self.events["cause"] == CODE) & (self.events["slower"] > 0)]

    @cached_property
    def open_slowdowns(self) -> pd.DataFrame:
        """Those that still cost something today, by what they still cost."""
        still_open = self.slowdowns[self.slowdowns["still_slower"] > 0]
        return still_open.sort_values("cost_today", ascending=False, kind="stable")

    @cached_property
    def shown_events(self) -> pd.DataFrame:
        """The events that get a figure: the costliest, and all that a finding names."""
        is_code = self.events["cause"] == CODE
        chosen = [
            self.events[is_code].head(self.top),
            self.open_slowdowns.head(HEADLINE_EVENTS),
            self.events[~is_code].head(HEADLINE_EVENTS),
        ]
        return pd.concat(chosen).drop_duplicates("event").sort_values("event")

    def suspects_of(self, event: int) -> pd.DataFrame | None:
        if self.suspects is None:
            return None
        return self.suspects[self.suspects["event"] == event]
