"""A calls table as its distinct shapes.

A shape here is one size of operator on one code path. A log has few shapes and many calls of each,
so the analyses run on a table of shapes, and arrays lead back to the calls.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from perfmodel.logs.recorded import CPU_SECONDS
from perfmodel.roofline.loading import loading_calls
from perfmodel.roofline.pauses import Times, split_times
from perfmodel.roofline.warm_up import warm_up_calls

PATH = ["library", "device", "kind", "dtype", "code_path"]
SHAPE_ON_PATH = [*PATH, "shape", "flops", "bytes"]
PRODUCTS = ("matmul", "convolution")


@dataclass(frozen=True)
class Workload:
    """The distinct ``shapes``, and arrays that (but for ``ordered``) have an entry for each call.

    ``shapes`` has the columns of the calls table, with ``flops`` and ``bytes`` as floats, and:

    - ``path``, a number for each code path, and ``known``, whether the shape has a cost;
    - ``calls`` and ``seconds``, of all its calls;
    - ``steady``, the calls that are not `one_off`, and their ``median`` and ``fast`` time.
    """

    shapes: pd.DataFrame
    shape_of_call: np.ndarray  # its row in ``shapes``
    seconds: np.ndarray  # the call's own, as in ``shapes``
    waiting: np.ndarray  # the part of its time for which the process had no processor
    doubtful: np.ndarray | None  # and the part that may be either, if the log cannot show waiting
    warm_up: np.ndarray
    loading: np.ndarray
    ordered: np.ndarray  # the steady times, by shape and then ascending

    @property
    def one_off(self) -> np.ndarray:
        """For each call, whether its cost is paid once in a run and not in every step."""
        return self.warm_up | self.loading

    def quantiles(self, shapes: np.ndarray, shares: np.ndarray | float) -> np.ndarray:
        """For each of ``shapes``, the steady time that this share of its calls stay under."""
        counts = self.shapes["steady"].to_numpy()
        starts = np.cumsum(counts) - counts
        ranks = np.minimum(shares * counts[shapes], counts[shapes] - 1).astype(int)
        return self.ordered[starts[shapes] + ranks]


def numbered(table: pd.DataFrame, columns: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """A number for each row, and each number's first row.

    Equal rows get equal numbers, which rise in order of first sight. This takes far less memory
    than ``groupby().ngroup()`` on millions of rows.
    """
    numbers = np.zeros(len(table), np.int64)
    count = 1
    for column in columns:
        codes, values = pd.factorize(table[column], use_na_sentinel=False)
        if count * len(values) >= 2**62:  # renumber before the next digit overflows
            numbers, seen = pd.factorize(numbers)
            count = len(seen)
        numbers *= len(values)
        numbers += codes
        count *= len(values)
    numbers = pd.factorize(numbers)[0].astype(np.int32)
    return numbers, np.flatnonzero(np.diff(np.maximum.accumulate(numbers), prepend=-1))


def has_cost(calls: pd.DataFrame) -> pd.Series:
    """An operator without products is bound by its bytes, so it needs no count of operations."""
    return calls["bytes"].notna() & (calls["flops"].notna() | ~calls["kind"].isin(PRODUCTS))


def distinct_shapes(calls: pd.DataFrame) -> tuple[pd.DataFrame, np.ndarray]:
    """The distinct shapes, with ``path`` and ``known``, and each call's row among them."""
    shape_of_call, firsts = numbered(calls, SHAPE_ON_PATH)
    columns = [*SHAPE_ON_PATH, "operator", "implementation", "weight_dtype", "batch", "m", "n", "k"]
    shapes = calls[columns].iloc[firsts].reset_index(drop=True)
    shapes = shapes.astype(
        {name: "str" for name, dtype in shapes.dtypes.items() if dtype.name == "category"}
    )
    shapes = shapes.astype({"flops": float, "bytes": float})
    shapes.attrs = {}  # which pandas would copy deeply in each of the many steps to come
    shapes["known"] = has_cost(shapes)
    shapes["flops"] = shapes["flops"].fillna(0.0).where(shapes["known"])
    shapes["bytes"] = shapes["bytes"].where(shapes["known"])
    shapes["path"] = numbered(shapes, PATH)[0]
    return shapes, shape_of_call


def _ranked(ordered: np.ndarray, counts: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    """Each shape's time of this rank among its own, or NaN if it has none."""
    places = np.cumsum(counts) - counts + ranks
    picked = np.full(len(counts), np.nan)
    picked[counts > 0] = ordered[places[counts > 0]]
    return picked


def workload_of(calls: pd.DataFrame) -> Workload:
    """Summarise a finished calls table. Time that is in doubt is no call's own."""
    shapes, shape_of_call = distinct_shapes(calls)
    seconds = calls["seconds"].to_numpy()
    warm_up = np.zeros(len(calls), bool)
    loading = np.zeros(len(calls), bool)
    is_recorded = CPU_SECONDS in calls  # and so warm
    if "log" in calls:  # each run loads and warms up anew
        for rows in calls.groupby("log").indices.values():
            run = calls.iloc[rows]
            run_shapes, run_shape_of_call = distinct_shapes(run)
            warm_up[rows] = warm_up_calls(run_shapes, run_shape_of_call, seconds[rows])
            loading[rows] = loading_calls(run, run_shapes, run_shape_of_call)
    elif len(calls) and not is_recorded:
        warm_up = warm_up_calls(shapes, shape_of_call, seconds)
        loading = loading_calls(calls, shapes, shape_of_call)
    warm_up &= ~loading
    if is_recorded:
        own = np.fmin(seconds, calls[CPU_SECONDS].to_numpy(float))
        times = Times(own, seconds - own)
    else:
        times = split_times(shapes, shape_of_call, seconds, ~(warm_up | loading))
    return _summarised(shapes, shape_of_call, times, warm_up, loading)


def with_doubtful_time(workload: Workload, calls: pd.DataFrame) -> Workload:
    """The workload of these calls, with the time that is in doubt taken as their own."""
    if workload.doubtful is None:
        return workload
    times = Times(calls["seconds"].to_numpy(), workload.waiting)
    shapes, shape_of_call = workload.shapes, workload.shape_of_call
    return _summarised(shapes, shape_of_call, times, workload.warm_up, workload.loading)


def _summarised(
    shapes: pd.DataFrame,
    shape_of_call: np.ndarray,
    times: Times,
    warm_up: np.ndarray,
    loading: np.ndarray,
) -> Workload:
    seconds, is_steady = times.own, ~(warm_up | loading)
    ordered = seconds[is_steady]
    ordered = ordered[np.lexsort((ordered, shape_of_call[is_steady]))]
    steady = np.bincount(shape_of_call[is_steady], minlength=len(shapes))
    lower_middle = _ranked(ordered, steady, (steady - 1) // 2)
    upper_middle = _ranked(ordered, steady, steady // 2)
    shapes = shapes.assign(
        calls=np.bincount(shape_of_call, minlength=len(shapes)),
        seconds=np.bincount(shape_of_call, seconds, minlength=len(shapes)).astype(float),
        steady=steady,
        median=(lower_middle + upper_middle) / 2,
        # The tenth percentile, and never a fastest call that no other comes near.
        fast=_ranked(ordered, steady, (steady + 8) // 10),
    )
    return Workload(
        shapes=shapes,
        shape_of_call=shape_of_call,
        seconds=seconds,
        waiting=times.waiting,
        doubtful=times.doubtful,
        warm_up=warm_up,
        loading=loading,
        ordered=ordered,
    )
