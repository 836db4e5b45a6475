"""The rates against which time lost is measured.

No model is fitted here. A ceiling is a rate that some *other* shape sustained, on whichever path,
a machine's measured roof, or the least that the log's hardware can do (`floors`). A shape is never
held against itself, since however slow it was it would then look perfect. Where the other shapes
cannot tell what it should reach, it is left unjudged.

Bandwidth depends on size, because small calls run from cache. So a call is held against those that
*stream* (spend their time on moving bytes) and are of at least half its size, or out of cache. If
there are none, the largest smaller ones give two rates: their own, *undiscounted*, and a
*cache-discounted* one, which is less by what the cache may have given them. A call near the first
is fine, one well under the second is slow, and of one in between only a machine's roofs can tell.

- A shape's sustained rate is that of its tenth-percentile time. Times under 2 µs set no roof, and
  nor does a single call that is five times as fast as every other shape. Among hundreds of shapes
  that were timed once or twice, the fastest 1% are taken to have been lucky.
- The peak is that of the same dtype, or of a wider float if that is higher. On a CPU, float64
  should reach half the float32 peak, and float32 that lags behind float64 should reach twice its
  peak.
- The largest shape has no such peer, so smaller calls stand in. A cache is allowed to have made
  them as many times faster as they are too small, up to 10. A shape that is slower than even that
  is a finding. One that the cache could explain is unjudged.
- A shape that is over twice as fast as all the others allow is unjudged too.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from perfmodel.cost import dtype_bits
from perfmodel.roofline.floors import Floor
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
_SMALL_CACHE_GAIN = 4.0  # up to this, a slow call is measured by the undiscounted rate
_CLEARLY_SLOW = 1.25
_FAR_AHEAD = 2.0  # the other shapes say nothing of one that is this much faster than they allow
_LAGGING = 0.9
_UNBELIEVABLE = 5.0
_LUCKY_ONE_IN = 100
# Lookups, views, and unnamed or fused operators may touch only a part of their bytes.
_PARTIAL = ("view", "gather", "scatter", "embedding", "index", "unknown", "fused")
_IDENTITY = ["device", "dtype", "code_path", "shape", "flops", "bytes"]
_NO_SHAPE = np.zeros(1, np.uint64)


def sustained_rates(shapes: pd.DataFrame, cost: str) -> pd.Series:
    """The ``bytes`` or ``flops`` a second of each believable shape's fast calls, the best first."""
    amounts, fast = shapes[cost].to_numpy(), shapes["fast"].to_numpy()
    is_partial = shapes["kind"].isin(_PARTIAL).to_numpy()
    rows = np.flatnonzero((fast >= SHORTEST_EVIDENCE) & ~is_partial & (amounts > 0))
    rows = rows[np.argsort(-amounts[rows] / fast[rows], kind="stable")]
    rates, calls = amounts[rows] / fast[rows], shapes["steady"].to_numpy()[rows]
    # One call far ahead of all others has more likely returned early than set a record.
    if len(rates) >= 5 and calls[0] == 1 and rates[0] > _UNBELIEVABLE * rates[1]:
        rows, rates, calls = rows[1:], rates[1:], calls[1:]
    # Among hundreds of shapes timed once or twice, the very fastest were merely lucky.
    if len(rates) and (crowd := rates[len(rates) // _LUCKY_ONE_IN]) > rates[0] / 2:
        rates = np.where(calls >= 3, rates, np.minimum(rates, crowd))
    return pd.Series(rates, shapes.index[rows])


def machine_peak(machine: Machine, dtype: str) -> tuple[float, str]:
    """The machine's FLOP/s for a dtype, and the dtype for which that was measured."""
    is_wide = dtype != "complex64" and (dtype_bits(dtype) or 0) >= 64
    for measured in (dtype or "float32", "float64" if is_wide else "float32"):
        peak = machine.peak_flops(measured)
        if peak:
            return peak, measured
    return np.nan, ""


def _in_arithmetic_dtypes(shapes: pd.DataFrame) -> pd.DataFrame:
    """The shapes, each with the dtype that it computes in.

    A dynamically quantised product takes floats, but multiplies in int8.
    """
    is_dynamic = (shapes["weight_dtype"] == "int8") & shapes["operator"].str.contains("dynamic")
    return shapes.assign(
        dtype=shapes["dtype"].mask(is_dynamic | (shapes["dtype"] == "uint8"), "int8")
    )


def _identities(shapes: pd.DataFrame) -> np.ndarray:
    return pd.util.hash_pandas_object(shapes[_IDENTITY], index=False).to_numpy()


class _Leaders:
    """Shapes in a row, each with a value. Finds the best from any place on, leaving one out."""

    def __init__(self, values: np.ndarray, identities: np.ndarray) -> None:
        # The last place stands for "no shape at all".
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
        """The best value from ``start`` on among the other shapes. NaN if there are none."""
        return np.where(self._holder[start] == without, self._second[start], self._best[start])


class _Bandwidths:
    """The bandwidths that some shapes sustained, to be looked up by size."""

    def __init__(self, shapes: pd.DataFrame, rates: pd.Series) -> None:
        by_size = shapes.loc[rates.index].assign(rate=rates).sort_values("bytes", kind="stable")
        identities = _identities(by_size)
        self._sizes = by_size["bytes"].to_numpy()
        self._rates = _Leaders(by_size["rate"].to_numpy(), identities)
        self._largest = _Leaders(self._sizes, identities)

    def from_size(self, least: np.ndarray, without: np.ndarray) -> np.ndarray:
        """The best rate of the other shapes that move at least so many bytes."""
        return self._rates.best(np.searchsorted(self._sizes, least), without)

    def largest(self, without: np.ndarray) -> np.ndarray:
        """The bytes of the largest other shape."""
        return self._largest.best(0, without)


class _Memory(NamedTuple):
    """For each shape, its two attainable bandwidths, and how much a cache may set them apart."""

    cache_discounted: np.ndarray
    undiscounted: np.ndarray
    cache_gain: np.ndarray


class Limits(NamedTuple):
    """For each shape, the least seconds for its bytes, for its FLOPs, and for both.

    ``attainable`` is NaN where the shape cannot be judged. ``cache_discounted`` is longer where
    that rests on smaller calls, which may have run from cache.
    """

    memory: np.ndarray
    compute: np.ndarray
    attainable: np.ndarray
    cache_discounted: np.ndarray


@dataclass(frozen=True)
class _Device:
    """What the shapes on one device showed. ``machine`` is None unless that is a measured CPU."""

    name: str
    bandwidths: _Bandwidths
    streaming: _Bandwidths
    peaks: dict[str, _Leaders]
    machine: Machine | None
    floor: Floor | None

    def peak(self, dtype: str, without: np.ndarray) -> np.ndarray:
        """The attainable FLOP/s, from other shapes of the dtype and of those it is tied to."""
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
        if self.floor:
            best = np.fmax(best, self.floor.peak(dtype))
        for source, share in shares.items():
            if source in self.peaks:
                best = np.fmax(best, share * self.peaks[source].best(0, without))
        return best

    def _lags(self, dtype: str, *, behind: str) -> bool:
        if dtype not in self.peaks or behind not in self.peaks:
            return False
        own, other = (self.peaks[name].best(0, _NO_SHAPE)[0] for name in (dtype, behind))
        return own < _LAGGING * other

    def memory(self, size: np.ndarray, without: np.ndarray) -> _Memory:
        """The attainable bandwidth of shapes that move ``size`` bytes."""
        comparable = np.minimum(size / 2, OUT_OF_CACHE)
        shown = self.bandwidths.from_size(comparable, without)
        if self.machine:
            measured = np.fmax(shown, self.machine.bandwidth())
            return _Memory(measured, measured, cache_gain=np.ones(len(size)))
        discounted = np.fmax(shown, self.floor.bandwidth) if self.floor else shown
        for gain in (2.0, 4.0, 8.0):  # calls so many times smaller may be so many times faster
            of_smaller = self.bandwidths.from_size(comparable / gain, without)
            discounted = np.fmax(discounted, of_smaller / gain)
        of_any_size = self.bandwidths.from_size(np.zeros(len(size)), without)
        discounted = np.fmax(discounted, of_any_size / _MOST_CACHE_GAIN)
        nearest = np.fmin(self.streaming.largest(without), comparable)
        streamed = self.streaming.from_size(nearest, without)
        cache_gain = np.minimum(comparable / np.maximum(nearest, 1), _MOST_CACHE_GAIN)
        discounted = np.fmax(discounted, streamed / np.maximum(cache_gain, 1))
        return _Memory(discounted, np.maximum(streamed, discounted), cache_gain)

    def limits(self, shapes: pd.DataFrame, dtype: str) -> Limits:
        """The least times of shapes of one dtype."""
        moved, flops, usual = (shapes[name].to_numpy() for name in ("bytes", "flops", "usual"))
        identities = _identities(shapes)
        rates = self.memory(moved, identities)
        undiscounted_memory = np.where(moved == 0, 0, moved / rates.undiscounted)
        discounted_memory = np.where(moved == 0, 0, moved / rates.cache_discounted)
        compute = np.where(flops == 0, 0, flops / self.peak(dtype, identities))
        undiscounted = np.fmax(undiscounted_memory, compute)
        discounted = np.fmax(discounted_memory, compute)

        is_fine = usual <= undiscounted / NEAR_THE_ROOF
        is_slow = (usual > _CLEARLY_SLOW * discounted) | (discounted == undiscounted)
        needs_no_discount = ~np.isnan(rates.undiscounted) & (rates.cache_gain <= _SMALL_CACHE_GAIN)
        attainable = np.select(
            [is_fine, is_slow & needs_no_discount, is_slow],
            [undiscounted, undiscounted, discounted],
            np.nan,
        )
        if not self.machine:
            on_a_roof = _is_near(usual, undiscounted_memory) | _is_near(usual, compute)
            is_far_ahead = (usual < undiscounted / _FAR_AHEAD) & (usual >= SHORTEST_EVIDENCE)
            attainable[is_far_ahead & ~on_a_roof] = np.nan
        needs_a_peak = flops >= usual_ridge(self.name) * moved
        lacks_its_roof = np.where(needs_a_peak, np.isnan(compute), np.isnan(discounted_memory))
        attainable[lacks_its_roof | np.isnan(moved)] = np.nan
        memory = np.where(attainable == undiscounted, undiscounted_memory, discounted_memory)
        return Limits(
            memory=np.nan_to_num(memory),
            compute=compute,
            attainable=attainable,
            cache_discounted=np.where(is_fine, attainable, discounted),
        )


def _is_near(seconds: np.ndarray, least: np.ndarray) -> np.ndarray:
    return (seconds >= least / _FAR_AHEAD) & (seconds <= least / NEAR_THE_ROOF)


def _device(
    name: str, shapes: pd.DataFrame, machine: Machine | None, floor: Floor | None
) -> _Device:
    peaks = {}
    computing = pd.Series(0.0, shapes.index)  # each shape's seconds at its dtype's best FLOP/s
    for dtype, typed in shapes.groupby("dtype"):
        best = sustained_rates(typed, "flops")
        if len(best):
            peaks[dtype] = _Leaders(best.to_numpy(), _identities(typed.loc[best.index]))
            computing[typed.index] = typed["flops"] / best.max()
    has_few_flops = shapes["flops"] < usual_ridge(name) * shapes["bytes"]
    streams = (has_few_flops | (computing < shapes["fast"] / 2)) & (shapes["kind"] != "reorder")
    rates = sustained_rates(shapes, "bytes")
    return _Device(
        name=name,
        bandwidths=_Bandwidths(shapes, rates),
        streaming=_Bandwidths(shapes, rates[streams[rates.index]]),
        peaks=peaks,
        machine=machine if name == "cpu" else None,
        floor=floor if floor and floor.device == name else None,
    )


class Ceilings:
    """The best rates of a log's shapes, raised to a machine's measured roofs or to a floor."""

    def __init__(
        self, shapes: pd.DataFrame, machine: Machine | None = None, floor: Floor | None = None
    ) -> None:
        self.machine = machine
        self.floor = None if machine and floor and floor.device == "cpu" else floor
        shapes = _in_arithmetic_dtypes(shapes)
        self._devices = {
            name: _device(name, rows, machine, self.floor)
            for name, rows in shapes.groupby("device")
        }
        if machine and "cpu" not in self._devices:
            self._devices["cpu"] = _device("cpu", shapes.head(0), machine, None)

    def bandwidth(self, device: str, size: float) -> float:
        """The best bandwidth that any shape shows for calls of this size."""
        return float(self._devices[device].memory(np.array([size]), _NO_SHAPE).cache_discounted[0])

    def peak(self, device: str, dtype: str) -> float:
        """The best FLOP/s that any shape shows for this dtype."""
        return float(self._devices[device].peak(dtype.replace("uint8", "int8"), _NO_SHAPE)[0])

    def limits(self, shapes: pd.DataFrame) -> Limits:
        """The least times of each shape, going by all shapes but itself."""
        shapes = _in_arithmetic_dtypes(shapes)
        # A shape that ran only as warm-up has no median.
        shapes = shapes.assign(usual=shapes["median"].fillna(shapes["seconds"] / shapes["calls"]))
        columns = np.full((len(Limits._fields), len(shapes)), np.nan)
        for (device, dtype), rows in shapes.groupby(["device", "dtype"]).indices.items():
            if device in self._devices:
                columns[:, rows] = self._devices[device].limits(shapes.iloc[rows], dtype)
        return Limits(*columns)
