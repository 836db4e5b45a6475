"""The best that a log shows attainable, against which time lost is measured.

No model is fitted here. A ceiling is a rate that some shape sustained, whichever path it took.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from perfmodel.cost import dtype_bits

if TYPE_CHECKING:
    from perfmodel.machine import Machine

SHORTEST_EVIDENCE = 2e-6
"""Seconds. A shorter time is mostly the tick of the clock."""

OUT_OF_CACHE = 32 * 2**20
"""Bytes. Such a call's bandwidth is expected of all larger ones.

A smaller call's is expected only up to twice its size.
"""

_UNBELIEVABLE = 5.0
_LUCKY_ONE_IN = 100
# Lookups, views and unnamed operators may touch only a part of the bytes that they are given.
_PARTIAL = ("view", "gather", "scatter", "embedding", "index", "unknown")


def sustained_rates(works: pd.DataFrame, cost: str) -> pd.Series:
    """The ``bytes`` or ``flops`` a second of each believable work's fast calls."""
    timed = works[
        (works["fast"] >= SHORTEST_EVIDENCE) & (works[cost] > 0) & ~works["kind"].isin(_PARTIAL)
    ]
    rates = (timed[cost] / timed["fast"]).sort_values(ascending=False, kind="stable")
    # One call far ahead of all others has more likely returned early, or been mistimed, than set a
    # record.
    if (
        len(rates) >= 5
        and timed.at[rates.index[0], "steady"] == 1
        and rates.iloc[0] > _UNBELIEVABLE * rates.iloc[1]
    ):
        rates = rates.iloc[1:]
    # Among hundreds of shapes timed once or twice, the very fastest were merely lucky.
    if len(rates) and (crowd := rates.iloc[len(rates) // _LUCKY_ONE_IN]) > rates.iloc[0] / 2:
        rates = rates.where(timed["steady"][rates.index] >= 3, rates.clip(upper=crowd))
    return rates


@dataclass(frozen=True)
class Ceilings:
    """For each device, the best bandwidth from each size up, and the best FLOP/s of each dtype."""

    bandwidths: dict[str, tuple[np.ndarray, np.ndarray]]
    peaks: dict[tuple[str, str], float]

    def bandwidth(self, device: str, size: np.ndarray) -> np.ndarray:
        """The attainable bandwidth for ``size`` bytes. Far smaller calls may run from cache."""
        if device not in self.bandwidths:
            return np.full(len(size), np.nan)
        sizes, best = self.bandwidths[device]
        return best[
            np.minimum(np.searchsorted(sizes, np.minimum(size / 2, OUT_OF_CACHE)), len(sizes) - 1)
        ]

    def peak(self, device: str, dtype: str) -> float:
        """The attainable FLOP/s. A narrow type can convert to a wider float, and go as fast."""
        wider = [
            name
            for name in ("float32", "float64")
            if (dtype_bits(dtype) or 64) < (dtype_bits(name) or 0)
        ]
        return max(
            (self.peaks[device, name] for name in (dtype, *wider) if (device, name) in self.peaks),
            default=np.nan,
        )

    def seconds(self, works: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """The least time for each work's bytes to move, and for its FLOPs to be done."""
        memory, compute = np.full((2, len(works)), np.nan)
        bytes, flops = works["bytes"].to_numpy(), works["flops"].to_numpy()
        for (device, dtype), rows in works.groupby(["device", "dtype"]).indices.items():
            memory[rows] = np.where(
                bytes[rows] == 0, 0, bytes[rows] / self.bandwidth(device, bytes[rows])
            )
            compute[rows] = np.where(flops[rows] == 0, 0, flops[rows] / self.peak(device, dtype))
        return memory, compute


def ceilings_of(works: pd.DataFrame, machine: Machine | None = None) -> Ceilings:
    """The log's best rates, raised on the CPU to the machine's roofs where those are higher."""
    bandwidths, peaks = {}, {}
    for device, on_device in works.groupby("device"):
        rates = sustained_rates(on_device, "bytes")
        if machine and device == "cpu":
            sizes = pd.concat([on_device["bytes"][rates.index], pd.Series([np.inf], index=[-1])])
            rates = pd.concat([rates, pd.Series([machine.bandwidth()], index=[-1])])
        else:
            sizes = on_device["bytes"][rates.index]
        if len(rates):
            order = np.argsort(sizes.to_numpy(), kind="stable")
            bandwidths[device] = (
                sizes.to_numpy()[order],
                np.maximum.accumulate(rates.to_numpy()[order][::-1])[::-1],
            )
        for dtype, typed in on_device.groupby("dtype"):
            measured = machine.peak_flops(dtype) if machine and device == "cpu" and dtype else None
            if best := max([measured or 0.0, *sustained_rates(typed, "flops").nlargest(1)]):
                peaks[device, dtype] = best
    return Ceilings(bandwidths, peaks)
