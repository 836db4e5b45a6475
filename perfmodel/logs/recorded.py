"""What `record` knows of a run, and a log does not. It travels with the calls table."""

from __future__ import annotations

from typing import NamedTuple

import pandas as pd

from cochange.common.errors import CochangeError

CPU_SECONDS = "cpu_seconds"
"""The column of the time for which the calling thread had a processor."""

IF_FLOAT32 = "seconds_if_float32"
IF_CHANNELS_LAST = "seconds_if_channels_last"
IF_CONVERTED = "seconds_if_converted"  # the weights, once, to the type of the products
IF_ONE_ROW = "seconds_if_one_row"
IF_BATCHED = "seconds_if_batched"
"""Columns of what a call would take after a change, where it was run again that way."""

FEWEST_REPEATS = 4
"""A module that does the same work this often in one run is in a loop."""


class Recording(NamedTuple):
    """One run of a function. It is kept in ``attrs["recording"]``, as plain values."""

    seconds: float  # on the wall clock, without the profiler
    cpu_seconds: float  # of the calling thread, without the profiler
    operator_seconds: float  # the calls' CPU time, under the profiler
    is_causal: bool | None  # whether attention looks only backwards, if the modules tell
    keeps_gradients: bool  # though no backward pass uses them
    is_training: bool  # likewise, dropout or batch normalisation
    saved_by_inference: float  # the share of the time that ending those two saved in a trial
    best_threads: int
    saved_by_threads: float  # the share of the wall time that so many saved
    machine: str  # the text of its machine file


def recording_of(calls: pd.DataFrame) -> Recording | None:
    """The facts of the run, if `record` made these calls."""
    facts = calls.attrs.get("recording")
    if facts is None or CPU_SECONDS not in calls:
        return None
    try:
        return Recording(**facts)
    except TypeError:
        raise CochangeError("The table's attrs['recording'] is damaged. Record again.") from None
