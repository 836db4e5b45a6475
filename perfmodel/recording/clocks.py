"""Each call's wall and CPU time, from several runs.

The profiler has only the wall clock, and the CPU clock is read only where a module begins or ends.
What the thread did not get between two readings is taken from the calls there: first from those
that took longer than in another run, and then from the long ones, which no run leaves in peace.
"""

from __future__ import annotations

import numpy as np
import pandas as pd

from cochange.common.notes import note
from perfmodel.logs.recorded import CPU_SECONDS
from perfmodel.recording.profiling import Profiled

_TINY = 1e-30


def typical_calls(runs: list[Profiled]) -> pd.DataFrame:
    """The last run's calls, with their median times in the runs that made the same calls."""
    calls = runs[-1].calls
    alike = [run for run in runs if run.does_the_work_of(runs[-1])]
    if len(alike) < len(runs):
        note("The function does not do the same work in every run. These are the last run's calls.")
    walls = np.array([run.calls["seconds"] for run in alike])
    seconds = np.median(walls, axis=0)
    if (calls["device"] != "cpu").any():  # the thread does not wait for a GPU's kernels
        return calls.assign(seconds=seconds, **{CPU_SECONDS: seconds})
    cpu = np.median([_cpu_seconds(run, walls.min(axis=0)) for run in alike], axis=0)
    return calls.assign(seconds=seconds, **{CPU_SECONDS: cpu})


def _cpu_seconds(run: Profiled, fastest: np.ndarray) -> np.ndarray:
    seconds = run.calls["seconds"].to_numpy()
    marks, cpu = run.marks, run.cpu
    if len(marks) != len(cpu):  # a module ran on another thread too
        marks, cpu = marks[[0, -1]], cpu[[0, -1]]
    had, lasted = np.diff(cpu), np.diff(marks)
    span = (np.searchsorted(marks, run.calls["start"]) - 1).clip(0, len(had) - 1)

    def by_span(values: np.ndarray) -> np.ndarray:
        return np.bincount(span, values, len(had))

    longer = seconds - fastest
    explained = ((lasted - had) / (by_span(longer) + _TINY)).clip(0, 1)
    own = seconds - longer * explained[span]
    excess = (by_span(own) - had).clip(min=0)
    weights = own**2 / (by_span(own**2) + _TINY)[span]
    return np.maximum(
        own - excess[span] * weights, own * (had / (lasted + _TINY)).clip(max=1)[span] / 2
    )
