"""A calls table as its distinct pieces of work, each with the times of its calls, and its warm-up calls marked."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

PATH = ["library", "device", "kind", "dtype", "code_path"]
WORK = [*PATH, "shape", "flops", "bytes"]
PRODUCTS = ("matmul", "convolution")

WARM_UP_FACTOR = 2.0
"""The leading calls of a shape are warm-up while each takes this many times the median of the shape's later calls."""

LONE_WARM_UP_FACTOR = 5.0
"""The same for a path's first call whose shape never recurs, which only other shapes can be scaled to."""


@dataclass(frozen=True)
class Workload:
    """``works`` has a row for each distinct piece of work, and the arrays an entry for each call.

    Besides the columns of the calls table, ``works`` holds ``path`` (a number for each code path), ``known`` (whether
    it has a cost), ``calls``, ``seconds`` (of all calls), and ``steady``, ``median`` and ``fast``, which
    leave warm-up out. ``flops`` and ``bytes`` are floats.
    """

    works: pd.DataFrame
    work: np.ndarray
    seconds: np.ndarray
    warm_up: np.ndarray
    ordered: np.ndarray  # the steady times, by work and then ascending

    def quantiles(self, works: np.ndarray, shares: np.ndarray | float) -> np.ndarray:
        """For each of ``works``, the steady time that this share of its calls stay under."""
        counts = self.works["steady"].to_numpy()
        places = (np.cumsum(counts) - counts)[works] + np.minimum(
            shares * counts[works], counts[works] - 1
        ).astype(int)
        return self.ordered[places]


def numbered(table: pd.DataFrame, columns: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """A number for each row, equal for equal rows and rising in order of first sight, and each number's first row."""
    numbers = np.zeros(len(table), np.int64)
    count = 1
    for column in columns:
        codes, values = pd.factorize(table[column], use_na_sentinel=False)
        if count * len(values) >= 2**62:
            numbers, seen = pd.factorize(numbers)
            count = len(seen)
        numbers *= len(values)
        numbers += codes
        count *= len(values)
    numbers = pd.factorize(numbers)[0].astype(np.int32)
    return numbers, np.flatnonzero(np.diff(np.maximum.accumulate(numbers), prepend=-1))


def distinct_works(calls: pd.DataFrame) -> tuple[pd.DataFrame, np.ndarray]:
    """The distinct works, with ``path`` and ``known``, and each call's row among them."""
    work, firsts = numbered(calls, WORK)
    works = (
        calls[[*WORK, "operator", "implementation", "batch", "m", "n", "k"]]
        .iloc[firsts]
        .reset_index(drop=True)
    )
    works = works.astype(
        {name: "str" for name, dtype in works.dtypes.items() if dtype.name == "category"}
    )
    works = works.astype({"flops": float, "bytes": float})
    works.attrs = {}
    # An operator without products is bound by its bytes, so it can be placed without a count of its operations.
    works["known"] = works["bytes"].notna() & (
        works["flops"].notna() | ~works["kind"].isin(PRODUCTS)
    )
    works["flops"] = works["flops"].fillna(0.0).where(works["known"])
    works["bytes"] = works["bytes"].where(works["known"])
    works["path"] = numbered(works, PATH)[0]
    return works, work


def _leading_slow_calls(series: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    order = np.argsort(series, kind="stable")
    counts = np.bincount(series)
    starts = np.cumsum(counts) - counts
    slow = np.zeros(len(series), bool)
    later = np.ones(len(series), bool)
    later[order[starts]] = False
    usual = (
        pd.Series(seconds[later])
        .groupby(series[later])
        .median()
        .reindex(range(len(counts)))
        .to_numpy()
    )
    running = np.flatnonzero(usual > 0)
    step = 0
    while len(running):
        running = running[step < counts[running] // 2]
        running = running[seconds[order[starts[running] + step]] > WARM_UP_FACTOR * usual[running]]
        slow[order[starts[running] + step]] = True
        step += 1
    return slow


def _lone_first_calls(works: pd.DataFrame, work: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    """Paths' first calls that take far longer than a later call of another shape would, scaled up to their work."""
    times = pd.Series(seconds).groupby(work).agg(["size", "median"])
    known = works.assign(size=times["size"], median=times["median"])[works["known"]]
    slow = []
    for _, path in known.groupby("path"):
        first, others = path.iloc[0], path.iloc[1:]
        if (
            others.empty and path.index[0] == 0
        ):  # a library starts its threads in the first call of all
            others = known.iloc[1:][(known["device"] == first["device"]).iloc[1:]]
        others = others[others["median"] > 0]
        if first["size"] == 1 and len(others):
            more = [
                (first[cost] + 1) / (others[cost].to_numpy() + 1) for cost in ("flops", "bytes")
            ]
            scaled = others["median"].to_numpy() * np.maximum(np.maximum(*more), 1)
            nearest = np.argsort(np.abs(np.log(more)).sum(axis=0), kind="stable")[:3]
            if first["median"] > LONE_WARM_UP_FACTOR * np.median(scaled[nearest]):
                slow.append(path.index[0])
    return np.isin(work, slow)


def _warm_up(works: pd.DataFrame, work: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    return _leading_slow_calls(work, seconds) | _lone_first_calls(works, work, seconds)


def workload_of(calls: pd.DataFrame) -> Workload:
    """Summarise a finished calls table."""
    works, work = distinct_works(calls)
    seconds = calls["seconds"].to_numpy()
    warm_up = np.zeros(len(calls), bool)
    if "log" in calls:  # each run warms up anew
        for rows in calls.groupby("log").indices.values():
            warm_up[rows] = _warm_up(*distinct_works(calls.iloc[rows]), seconds[rows])
    elif len(calls):
        warm_up = _warm_up(works, work, seconds)
    ordered = seconds[~warm_up]
    ordered = ordered[np.lexsort((ordered, work[~warm_up]))]
    steady = np.bincount(work[~warm_up], minlength=len(works))
    starts = np.cumsum(steady) - steady

    def at(places: np.ndarray) -> np.ndarray:
        picked = np.full(len(works), np.nan)
        picked[steady > 0] = ordered[(starts + places)[steady > 0]]
        return picked

    works = works.assign(
        calls=np.bincount(work, minlength=len(works)),
        seconds=np.bincount(work, seconds, minlength=len(works)).astype(float),
        steady=steady,
        median=(at((steady - 1) // 2) + at(steady // 2)) / 2,
        fast=at(
            (steady + 8) // 10
        ),  # the tenth percentile, and never a fastest call that no other comes near
    )
    return Workload(works, work, seconds, warm_up, ordered)
