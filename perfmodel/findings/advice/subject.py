"""What the rules of advice look at, and what they yield."""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from perfmodel.logs.recorded import recording_of
from perfmodel.roofline.ceilings import NEAR_THE_ROOF, Ceilings
from perfmodel.roofline.floors import lacks_instructions
from perfmodel.roofline.workload import Workload
from perfmodel.units import duration, percent

_EMBEDDING = r"^(?P<words>\d+)x\d+:(?:(?P<sequences>\d+)x)?(?P<tokens>\d+)$"


class Advice(NamedTuple):
    """A mistake, the ``change`` that mends it, and the seconds ``saved`` in each call."""

    cause: str
    title: str
    change: str  # "" where nothing in the model is worth changing
    evidence: str
    saved: np.ndarray


class Subject:
    """A log's calls. Every array has an entry for each call.

    ``stalls`` are seconds that the machine added, and so no change to the model saves.
    """

    def __init__(
        self, calls: pd.DataFrame, workload: Workload, ceilings: Ceilings, stalls: np.ndarray
    ) -> None:
        self.calls = calls
        self.workload = workload
        self.shapes = workload.shapes
        self.ceilings = ceilings
        self.recording = recording_of(calls)
        self.seconds = np.where(workload.one_off, 0, workload.seconds - stalls)  # what recurs
        doubtful = 0 if workload.doubtful is None else workload.doubtful
        self._measured = np.where(workload.one_off, 0, workload.seconds + doubtful)
        self.total = float(self._measured.sum())  # as the verdict gives it

    def each(self, of_shapes: pd.Series) -> np.ndarray:
        """For each call, its shape's value."""
        return of_shapes.to_numpy()[self.workload.shape_of_call]

    def runs(self, pattern: str) -> np.ndarray:
        """Whether each call's operator matches."""
        return self.each(self.shapes["operator"].str.contains(pattern))

    def replayed(self, column: str) -> np.ndarray:
        """A column of `record`'s, of seconds after a change. NaN where they were not measured."""
        if column not in self.calls:
            return np.full(len(self.calls), np.nan)
        return self.calls[column].to_numpy(float)

    def share(self, seconds: np.ndarray) -> float:
        """Of the recurring time."""
        return float(seconds.sum()) / self.total

    def spent(self, chosen: np.ndarray) -> str:
        """``"12 ms (57% of the time)"``."""
        seconds = self._measured[chosen]
        return f"{duration(seconds.sum())} ({percent(self.share(seconds))} of the time)"

    def at_the_roofs(self, flops: pd.Series, moved: pd.Series, dtype: str) -> np.ndarray:
        """The seconds of a good kernel on the CPU, given this work for each shape."""
        bandwidth = self.ceilings.bandwidth("cpu", moved.max())
        least = np.fmax(flops / self.ceilings.peak("cpu", dtype), moved / bandwidth)
        return self.each(least) / NEAR_THE_ROOF

    def lacks(self, dtype: str) -> bool:
        """Whether the processor is known to have no instructions that multiply in this type."""
        machine = self.ceilings.machine
        if machine is not None and machine.lacks(dtype):
            return True
        return lacks_instructions(self.calls.attrs.get("hardware", ""), dtype)

    @cached_property
    def with_python(self) -> np.ndarray:
        """The seconds, with the time between operators shared out and the profiler's taken off."""
        if self.recording is None:
            return self.seconds
        return self.seconds * self.recording.cpu_seconds / self.recording.operator_seconds

    @cached_property
    def trains(self) -> bool:
        """Whether there is a backward pass."""
        return bool(self.runs("(?i)backward").any() or (self.calls["phase"] == "backward").any())

    @cached_property
    def passes(self) -> pd.DataFrame:
        """A row for each pass through a language model, which starts by looking up its tokens.

        It has the ``first`` call, the ``words`` of the vocabulary, ``sequences`` and ``tokens``.
        """
        lookups = self.shapes["shape"][self.shapes["operator"] == "aten::embedding"]
        sizes = lookups.str.extract(_EMBEDDING).fillna({"sequences": "1"}).dropna().astype(int)
        sizes = sizes[sizes["words"] == sizes["words"].max()]  # the others are of positions
        firsts = np.flatnonzero(np.isin(self.workload.shape_of_call, sizes.index))
        passes = sizes.loc[self.workload.shape_of_call[firsts]].assign(first=firsts)
        return passes.reset_index(drop=True)

    def of_pass(self, values: pd.Series) -> np.ndarray:
        """For each call, the value of its pass. 0 before the first."""
        places = np.searchsorted(self.passes["first"], np.arange(len(self.calls)), side="right")
        return np.append(0, values.to_numpy())[places]
