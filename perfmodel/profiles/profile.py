"""A profile, and its sums for any grouping of its frames.

*Self* time is spent in a group's own code. *Total* time also counts what that code called. A stack
counts once towards a group's total however often the group is in it, so recursion adds nothing.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from cochange.common.summaries import facts_html
from cochange.common.wording import counted
from perfmodel.profiles.frames import Frame
from perfmodel.profiles.stacks import Batch, Stacks
from perfmodel.units import duration, percent

_FUNCTIONS_SHOWN = 8


@dataclass(frozen=True)
class Recording:
    """What one file holds."""

    format: str
    stacks: Stacks
    seconds_per_weight: float | None  # None if the file does not say how long a sample lasts
    is_sampled: bool = True  # if not, every call was timed, and there are no samples to count
    has_lines: bool = True  # if not, a frame's line is only where its function starts
    totals: Mapping[int, float] = field(default_factory=dict)  # by frame, where the file has them
    counts: str = ""  # what the weights are if neither time nor samples, such as "instructions"
    largest_period: float = 0  # if samples were taken but not counted: the most that one weighs


class Sums(NamedTuple):
    """For each group of frames, in the profile's unit of weight."""

    own: np.ndarray
    total: np.ndarray
    samples: np.ndarray  # of ``own``


@dataclass(frozen=True, repr=False)
class Profile:
    """The call stacks of one or more recordings, from `read_profile`.

    Attributes
    ----------
    seconds
        The time that it covers, over all threads. None if the files only count samples.
    samples
        How many samples it holds. None if calls were timed and not sampled.
    notes
        What is wrong with the recording, and how to make a better one.

    Examples
    --------
    >>> import perfmodel as pm
    >>> pm.read_profile("example:numpy").samples > 100
    True
    """

    frames: tuple[Frame, ...]
    recordings: tuple[Recording, ...]
    notes: tuple[str, ...] = ()

    def with_notes(self, notes: tuple[str, ...]) -> Profile:
        """The same Profile with these notes in place of its own."""
        return replace(self, notes=notes)

    def __repr__(self) -> str:
        formats = ", ".join(dict.fromkeys(recording.format for recording in self.recordings))
        return f"Profile of {self.size} ({formats})"

    def _repr_html_(self) -> str:
        numbers: dict[tuple[str, str], int] = {}
        names = [(frame.function, frame.file) for frame in self.frames]
        sums = self.sums(np.array([numbers.setdefault(name, len(numbers)) for name in names]))
        functions = list(numbers)
        facts = []
        for at in np.argsort(-sums.own, kind="stable")[:_FUNCTIONS_SHOWN]:
            if sums.own[at] > 0:
                function, file = functions[at]
                own, total = (percent(part[at] / self.weight) for part in (sums.own, sums.total))
                place = f", in {file}" if file else ""
                facts.append((function, f"{own} by itself and {total} with its callees{place}"))
        return facts_html(repr(self), facts + [("Note", note) for note in self.notes])

    @property
    def size(self) -> str:
        """Such as ``1.2 s in 240 samples``."""
        parts = []
        if self.seconds is not None:
            parts.append(duration(self.seconds))
        if self.samples is not None:
            parts.append(counted(self.samples, "sample"))
        return " in ".join(parts) or f"{self.weight:,.0f} {self.counts}"

    @property
    def counts(self) -> str:
        """What the weights are, if neither time nor samples: ``instructions``, ``bytes`` …"""
        return self.recordings[0].counts

    @property
    def weight(self) -> float:
        """The sum of all stacks' weights: seconds if those are known."""
        return sum(_scale(recording) * recording.stacks.weight for recording in self.recordings)

    @property
    def seconds(self) -> float | None:
        return None if self.recordings[0].seconds_per_weight is None else self.weight

    @property
    def samples(self) -> int | None:
        if not all(recording.is_sampled for recording in self.recordings):
            return None
        return round(sum(recording.stacks.samples for recording in self.recordings))

    @property
    def extent(self) -> tuple[str, float]:
        """The best unit that is known, and the whole profile in it."""
        if self.seconds is not None:
            return "s", self.seconds
        if self.samples and not self.counts:
            return "samples", self.samples
        return self.counts, self.weight

    @property
    def has_callers(self) -> bool:
        """Whether any stack holds more than the running function."""
        return any(recording.stacks.deepest > 1 for recording in self.recordings)

    @property
    def has_lines(self) -> bool:
        """Whether a frame's line, if it has one, is the line that ran."""
        return all(recording.has_lines for recording in self.recordings)

    def batches(self) -> Iterator[Batch]:
        """All stacks, with weights in one unit."""
        for recording in self.recordings:
            for batch in recording.stacks:
                yield batch._replace(weights=batch.weights * _scale(recording))

    def sums(self, group_of_frame: np.ndarray, *, payers: np.ndarray | None = None) -> Sums:
        """Add up the stacks by a group number for each frame.

        ``payers`` marks some frames. A stack's own time then goes to the innermost of those that it
        holds, and only otherwise to its running function.
        """
        groups = int(group_of_frame.max()) + 1
        own, total, samples = np.zeros((3, groups))
        for batch in self.batches():
            running = group_of_frame[paying_frames(batch, payers)]
            own += np.bincount(running, batch.weights, groups)
            samples += np.bincount(running, batch.samples, groups)
            pairs = np.sort(batch.stack_of_entry * groups + group_of_frame[batch.frames])
            pairs = pairs[np.diff(pairs, prepend=-1) > 0]  # far quicker than np.unique
            stack, group = np.divmod(pairs, groups)
            total += np.bincount(group, batch.weights[stack], groups)
        self._use_recorded_totals(total, group_of_frame)
        return Sums(own, np.maximum(total, own), samples)

    def _use_recorded_totals(self, total: np.ndarray, group_of_frame: np.ndarray) -> None:
        """Where stacks are only estimates, a function's recorded total is better.

        It is the total of a group of one frame, and a floor for a larger group.
        """
        if not all(recording.totals for recording in self.recordings):
            return
        recorded = np.zeros(len(self.frames))
        for recording in self.recordings:
            for frame, weight in recording.totals.items():
                recorded[frame] += weight * _scale(recording)
        total[np.bincount(group_of_frame) == 1] = 0
        np.maximum.at(total, group_of_frame, np.minimum(recorded, self.weight))


def paying_frames(batch: Batch, payers: np.ndarray | None) -> np.ndarray:
    """Each stack's innermost frame among ``payers``, or else its running function."""
    return batch.frames[paying_positions(batch, payers)]


def paying_positions(batch: Batch, payers: np.ndarray | None) -> np.ndarray:
    """Where in the batch the `paying_frames` are."""
    starts = batch.starts
    if payers is None:
        return starts
    nowhere = len(batch.frames)
    positions = np.where(payers[batch.frames], np.arange(nowhere), nowhere)
    first = np.minimum.reduceat(positions, starts)
    return np.where(first < nowhere, first, starts)


def _scale(recording: Recording) -> float:
    return recording.seconds_per_weight or 1.0
