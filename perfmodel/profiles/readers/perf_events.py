"""What perf's samples count, and how many seconds that is.

A sample's weight is its *period*: how many events it stands for. The events of a clock are
nanoseconds. Cycles have no fixed length, but perf takes them at a steady rate, so the recording
lasts its number of samples times the usual gap between two samples of a thread. Any other event,
such as a cache miss, is not time at all.
"""

from __future__ import annotations

import re
import statistics

from cochange.common.notes import note
from cochange.common.wording import counted
from perfmodel.profiles.stacks import Stacks

_CLOCKS = ("cpu-clock", "task-clock")
_CYCLES = ("cycles", "cpu-cycles", "ref-cycles", "")  # "": perf script was told to omit the name
_MODIFIERS = re.compile(r":[ukhIGHpPSDWe]+$")
_ON_A_KIND_OF_CORE = re.compile(r"\w+/([\w-]+?)(?::\w+)?(?:,.*)?/\w*")  # cpu_atom/cycles/P
_WITH_SETTINGS = re.compile(r"([\w-]+)/.*=.*/\w*")  # cpu-clock/freq=99/
_RATE = re.compile(r"sample_freq \} = (\d{1,9}),.*\bfreq = 1")


class Event:
    """The samples of one kind of event."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.stacks = Stacks()
        self.has_periods = False
        self.rate: int | None = None  # samples a second, if the file's header gives it
        self._last_time: dict[tuple[str | None, str | None], float] = {}
        self._gaps: list[float] = []

    @property
    def is_time(self) -> bool:
        return self.name in _CLOCKS or self.name in _CYCLES

    @property
    def is_exact(self) -> bool:
        """Whether the weights are nanoseconds."""
        return self.name in _CLOCKS and self.has_periods

    def note_time(self, *, thread: str | None, cpu: str | None, time: float) -> None:
        """Learn the rate of sampling from when a thread was sampled on a CPU."""
        if cpu is None and thread in (None, "0"):  # every CPU's idle thread has the number 0
            return
        last = self._last_time.get((thread, cpu), time)
        if time > last:
            self._gaps.append(time - last)
        self._last_time[thread, cpu] = time

    def seconds_per_weight(self) -> float | None:
        """None if that cannot be told."""
        if self.is_exact:
            return 1e-9
        if not self.is_time or not self.stacks.weight or not (self.rate or self._gaps):
            return None
        gap = 1 / self.rate if self.rate else statistics.median(self._gaps)
        return gap * self.stacks.samples / self.stacks.weight


class Events(dict[str, Event]):
    """A recording's events, by each spelling of their names."""

    def __init__(self) -> None:
        self._by_name: dict[str, Event] = {}
        self._rate: int | None = None

    def __missing__(self, spelling: str) -> Event:
        found = _ON_A_KIND_OF_CORE.fullmatch(spelling) or _WITH_SETTINGS.fullmatch(spelling)
        name = found[1] if found else _MODIFIERS.sub("", spelling)
        if name not in self._by_name:
            self._by_name[name] = Event(name)
        self[spelling] = self._by_name[name]
        return self[spelling]

    def note_header(self, line: str) -> None:
        """Take the rate of sampling from a line that ``--header`` printed."""
        if self._rate is None and (found := _RATE.search(line)):
            self._rate = int(found[1])

    def choose(self) -> Event | None:
        """The event that best stands for time. The choice is noted."""
        events = [event for event in self._by_name.values() if event.stacks.samples]
        if not events:
            return None
        chosen = max(
            events, key=lambda event: (event.is_time, event.is_exact, event.stacks.samples)
        )
        chosen.rate = self._rate
        if not chosen.is_time:
            note("For time, record with -e cpu-clock.")
        elif not chosen.is_exact and chosen.seconds_per_weight():
            note(
                "Seconds are estimated from the rate of sampling. "
                "For measured ones, record with -e cpu-clock."
            )
        for event in events:
            if event is not chosen:
                samples = counted(round(event.stacks.samples), "sample")
                note(f"Left out {samples} of {event.name}, and kept {chosen.name}.")
        return chosen
