"""The rates against which time lost is measured.

No model is fitted here. A ceiling is a rate that some *other* shape sustained, on whichever path,
or a machine's measured roof. A shape is never held against itself, since however slow it was it
would then look perfect. Where the other shapes cannot tell what it should reach, it is left
unjudged.

Bandwidth depends on size, because small calls run from cache. So a call is held against those that
*stream* (spend their time on moving bytes) and are of at least half its size, or out of cache. If
there are none, the largest smaller ones give two rates: a *hoped* one, their own, and a *sure* one,
which is less by what the cache may have given them. A call near the hoped rate is fine, one well
under the sure rate is slow, and of one in between only a machine profile can tell.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from perfmodel.cost import dtype_bits
from perfmodel.roofline.paths import usual_ridge

if TYPE_CHECKING:
    from perfmodel.machine import Machine

SHORTEST_EVIDENCE = 2e-6
"""Seconds. A shorter time is mostly the tick of the clock."""

OUT_OF_CACHE = 32 * 2**20
"""Bytes. The bandwidth of such a call is expected of all larger ones."""

NEAR_THE_ROOF = 0.7
"""The share of the attainable rate from which a call counts as near its roof."""

_MOST_CACHE_GAIN = 10.0  # about that of L2 over memory
_SMALL_CACHE_GAIN = 4.0  # up to this, a call that is surely slow is measured by the hoped rate
_SURELY_SLOW = 1.25
_FAR_AHEAD = 2.0  # the other shapes say nothing of one that is this much faster than they allow
_LAGGING = 0.9
_UNBELIEVABLE = 5.0
_LUCKY_ONE_IN = 100
# Lookups, views and unnamed operators may touch only a part of the bytes that they are given.
_PARTIAL = ("view", "gather", "scatter", "embedding", "index", "unknown")
_IDENTITY = ["device", "dtype", "code_path", "shape", "flops", "bytes"]
_NO_WORK = np.zeros(1, np.uint64)


def sustained_rates(works: pd.DataFrame, cost: str) -> pd.Series:
    """The ``bytes`` or ``flops`` a second of each believable work's fast calls, the best first."""
    believable = (works["fast"] >= SHORTEST_EVIDENCE) & ~works["kind"].isin(_PARTIAL)
    timed = works[[cost, "fast", "steady"]][believable & (works[cost] > 0)]
    rates = (timed[cost] / timed["fast"]).sort_values(ascending=False, kind="stable")
    if rates.empty:
        return rates
    # One call far ahead of all others has more likely returned early than set a record.
    best_is_one_call = timed.at[rates.index[0], "steady"] == 1
    if len(rates) >= 5 and best_is_one_call and rates.iloc[0] > _UNBELIEVABLE * rates.iloc[1]:
        rates = rates.iloc[1:]
    # Among hundreds of shapes timed once or twice, the very fastest were merely lucky.
    crowd = rates.iloc[len(rates) // _LUCKY_ONE_IN]
    if crowd > rates.iloc[0] / 2:
        rates = rates.where(timed["steady"][rates.index] >= 3, rates.clip(upper=crowd))
    return rates


def machine_peak(machine: Machine, dtype: str) -> tuple[float, str]:
    """The machine's FLOP/s for a dtype, and the dtype for which that was measured."""
    is_wide = dtype != "complex64" and (dtype_bits(dtype) or 0) >= 64
    for measured in (dtype or "float32", "float64" if is_wide else "float32"):
        peak = machine.peak_flops(measured)
        if peak:
            return peak, measured
    return np.nan, ""


def _in_arithmetic_dtypes(works: pd.DataFrame) -> pd.DataFrame:
    """The works, each with the dtype that it computes in.

    A dynamically quantised product takes floats, but multiplies in int8.
    """
    is_dynamic = (works["weight_dtype"] == "int8") & works["operator"].str.contains("dynamic")
    return works.assign(dtype=works["dtype"].mask(is_dynamic | (works["dtype"] == "uint8"), "int8"))


def _identities(works: pd.DataFrame) -> np.ndarray:
    return pd.util.hash_pandas_object(works[_IDENTITY], index=False).to_numpy()


class _Leaders:
    """Works in a row, each with a value. Finds the best from any place on, leaving one work out."""

    def __init__(self, values: np.ndarray, identities: np.ndarray) -> None:
        # The last place stands for "no work at all".
        self._best = np.full(len(values) + 1, np.nan)
        self._second = np.full(len(values) + 1, np.nan)
        self._holder = np.zeros(len(values) + 1, np.uint64)
        best, second, holder = np.nan, np.nan, np.uint64(0)
        for place in reversed(range(len(values))):
            if identities[place] == holder:
                best = max(best, values[place])
            elif np.isnan(best) or values[place] > best:
                best, second, holder = values[place], best, identities[place]
            else:
                second = np.fmax(second, values[place])
            self._best[place], self._second[place], self._holder[place] = best, second, holder

    def best(self, start: np.ndarray | int, without: np.ndarray) -> np.ndarray:
        """The best value from ``start`` on among the other works. NaN if there are none."""
        return np.where(self._holder[start] == without, self._second[start], self._best[start])


class _Bandwidths:
    """The bandwidths that some works sustained, to be looked up by size."""

    def __init__(self, works: pd.DataFrame, rates: pd.Series) -> None:
        by_size = works.loc[rates.index].assign(rate=rates).sort_values("bytes", kind="stable")
        identities = _identities(by_size)
        self._sizes = by_size["bytes"].to_numpy()
        self._rates = _Leaders(by_size["rate"].to_numpy(), identities)
        self._largest = _Leaders(self._sizes, identities)

    def from_size(self, least: np.ndarray, without: np.ndarray) -> np.ndarray:
        """The best rate of the other works that move at least so many bytes."""
        return self._rates.best(np.searchsorted(self._sizes, least), without)

    def largest(self, without: np.ndarray) -> np.ndarray:
        """The bytes of the largest other work."""
        return self._largest.best(0, without)


class _Memory(NamedTuple):
    """For each work, the sure and the hoped bandwidth, and how much a cache may set them apart."""

    sure: np.ndarray
    hoped: np.ndarray
    cache_gain: np.ndarray


class Limits(NamedTuple):
    """For each work, the least seconds for its bytes, for its FLOPs, and for both.

    ``attainable`` is NaN where the work cannot be judged. ``surely`` is longer than it where that
    rests on smaller calls, which may have run from cache.
    """

    memory: np.ndarray
    compute: np.ndarray
    attainable: np.ndarray
    surely: np.ndarray


@dataclass(frozen=True)
class _Device:
    """What the works on one device showed. ``machine`` is None unless that is a profiled CPU."""

    name: str
    bandwidths: _Bandwidths
    streaming: _Bandwidths
    peaks: dict[str, _Leaders]
    machine: Machine | None

    def peak(self, dtype: str, without: np.ndarray) -> np.ndarray:
        """The attainable FLOP/s, from other works of the dtype and of those it is tied to."""
        shares = {dtype: 1.0}
        for wider in ("float32", "float64"):
            if (dtype_bits(dtype) or 64) < (dtype_bits(wider) or 0):
                shares[wider] = 1.0
        # A CPU's vector holds twice as many float32 as float64.
        if self.name == "cpu" and dtype == "float64":
            shares["float32"] = 0.5
        if self.name == "cpu" and dtype == "float32" and self._lags("float32", behind="float64"):
            shares["float64"] = 2.0
        best = np.full(
            len(without), machine_peak(self.machine, dtype)[0] if self.machine else np.nan
        )
        for source, share in shares.items():
            if source in self.peaks:
                best = np.fmax(best, share * self.peaks[source].best(0, without))
        return best

    def _lags(self, dtype: str, *, behind: str) -> bool:
        if dtype not in self.peaks or behind not in self.peaks:
            return False
        own, other = (self.peaks[name].best(0, _NO_WORK)[0] for name in (dtype, behind))
        return own < _LAGGING * other

    def memory(self, size: np.ndarray, without: np.ndarray) -> _Memory:
        """The attainable bandwidth of works that move ``size`` bytes."""
        comparable = np.minimum(size / 2, OUT_OF_CACHE)
        shown = self.bandwidths.from_size(comparable, without)
        if self.machine:
            measured = np.fmax(shown, self.machine.bandwidth())
            return _Memory(sure=measured, hoped=measured, cache_gain=np.ones(len(size)))
        sure = shown
        for gain in (2.0, 4.0, 8.0):  # calls so many times smaller may be so many times faster
            sure = np.fmax(sure, self.bandwidths.from_size(comparable / gain, without) / gain)
        sure = np.fmax(
            sure, self.bandwidths.from_size(np.zeros(len(size)), without) / _MOST_CACHE_GAIN
        )
        nearest = np.fmin(self.streaming.largest(without), comparable)
        streamed = self.streaming.from_size(nearest, without)
        cache_gain = np.minimum(comparable / np.maximum(nearest, 1), _MOST_CACHE_GAIN)
        sure = np.fmax(sure, streamed / np.maximum(cache_gain, 1))
        return _Memory(sure=sure, hoped=np.maximum(streamed, sure), cache_gain=cache_gain)

    def limits(self, works: pd.DataFrame, dtype: str) -> Limits:
        """The least times of works of one dtype."""
        moved, flops, usual = (works[name].to_numpy() for name in ("bytes", "flops", "usual"))
        identities = _identities(works)
        rates = self.memory(moved, identities)
        hoped_memory = np.where(moved == 0, 0, moved / rates.hoped)
        sure_memory = np.where(moved == 0, 0, moved / rates.sure)
        compute = np.where(flops == 0, 0, flops / self.peak(dtype, identities))
        hoped, sure = np.fmax(hoped_memory, compute), np.fmax(sure_memory, compute)

        is_fine = usual <= hoped / NEAR_THE_ROOF
        is_slow = (usual > _SURELY_SLOW * sure) | (sure == hoped)
        trusts_hope = ~np.isnan(rates.hoped) & (rates.cache_gain <= _SMALL_CACHE_GAIN)
        attainable = np.select(
            [is_fine, is_slow & trusts_hope, is_slow], [hoped, hoped, sure], np.nan
        )
        if not self.machine:
            on_a_roof = _is_near(usual, hoped_memory) | _is_near(usual, compute)
            leads_alone = (usual < hoped / _FAR_AHEAD) & ~on_a_roof & (usual >= SHORTEST_EVIDENCE)
            attainable[leads_alone] = np.nan
        needs_a_peak = flops >= usual_ridge(self.name) * moved
        lacks_its_roof = np.where(needs_a_peak, np.isnan(compute), np.isnan(sure_memory))
        attainable[lacks_its_roof | np.isnan(moved)] = np.nan
        memory = np.where(attainable == hoped, hoped_memory, sure_memory)
        surely = np.where(is_fine, attainable, sure)
        return Limits(
            memory=np.nan_to_num(memory), compute=compute, attainable=attainable, surely=surely
        )


def _is_near(seconds: np.ndarray, least: np.ndarray) -> np.ndarray:
    return (seconds >= least / _FAR_AHEAD) & (seconds <= least / NEAR_THE_ROOF)


def _device(name: str, works: pd.DataFrame, machine: Machine | None) -> _Device:
    peaks = {}
    computing = pd.Series(0.0, works.index)  # each work's seconds at its dtype's best FLOP/s
    for dtype, typed in works.groupby("dtype"):
        best = sustained_rates(typed, "flops")
        if len(best):
            peaks[dtype] = _Leaders(best.to_numpy(), _identities(typed.loc[best.index]))
            computing[typed.index] = typed["flops"] / best.max()
    has_few_flops = works["flops"] < usual_ridge(name) * works["bytes"]
    streams = (has_few_flops | (computing < works["fast"] / 2)) & (works["kind"] != "reorder")
    rates = sustained_rates(works, "bytes")
    return _Device(
        name=name,
        bandwidths=_Bandwidths(works, rates),
        streaming=_Bandwidths(works, rates[streams[rates.index]]),
        peaks=peaks,
        machine=machine if name == "cpu" else None,
    )


class Ceilings:
    """The best rates of a log's works, raised on the CPU to a machine's measured roofs."""

    def __init__(self, works: pd.DataFrame, machine: Machine | None = None) -> None:
        self.machine = machine
        works = _in_arithmetic_dtypes(works)
        self._devices = {
            name: _device(name, rows, machine) for name, rows in works.groupby("device")
        }
        if machine and "cpu" not in self._devices:
            self._devices["cpu"] = _device("cpu", works.head(0), machine)

    def bandwidth(self, device: str, size: float) -> float:
        """The best bandwidth that any work shows for calls of this size."""
        return float(self._devices[device].memory(np.array([size]), _NO_WORK).sure[0])

    def peak(self, device: str, dtype: str) -> float:
        """The best FLOP/s that any work shows for this dtype."""
        return float(self._devices[device].peak(dtype.replace("uint8", "int8"), _NO_WORK)[0])

    def limits(self, works: pd.DataFrame) -> Limits:
        """The least times of each work, going by all works but itself."""
        works = _in_arithmetic_dtypes(works)
        # A work that ran only as warm-up has no median.
        works = works.assign(usual=works["median"].fillna(works["seconds"] / works["calls"]))
        columns = np.full((len(Limits._fields), len(works)), np.nan)
        for (device, dtype), rows in works.groupby(["device", "dtype"]).indices.items():
            if device in self._devices:
                columns[:, rows] = self._devices[device].limits(works.iloc[rows], dtype)
        return Limits(*columns)
