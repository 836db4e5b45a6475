"""Roofs in words, with a lower bound never passed off as a value."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import pandas as pd

from cochange.common.wording import counted
from perfmodel.units import duration, rate

Row = Mapping[str, Any]  # a table's row, whose values are of several types
_ROOFS = [("bandwidth", "bandwidth_reached", "B/s"), ("peak_flops", "peak_reached", "FLOP/s")]


def best_text(ceiling: Row, at_least: str = "at least ") -> str:
    """A row of `Roofline.ceilings`: ``150 GB/s, at least 597 GFLOP/s``."""
    parts = []
    for name, reached, unit in _ROOFS:
        if ceiling[name] > 0:
            prefix = "" if ceiling[reached] else at_least
            parts.append(prefix + rate(ceiling[name], unit))
    return ", ".join(parts)


def _figure(group: Row, name: str, unit: str) -> str:
    """``37.2 GB/s (36.7 to 38.7)``, or a lower bound, or "". A time has no ``unit``."""

    def text(number: float) -> str:
        return rate(number, unit) if unit else duration(number)

    value, low, high = group[name], group[f"{name}_low"], group[f"{name}_high"]
    if pd.isna(value):
        return f"at least {text(low)}" if low > 0 else ""
    if pd.isna(low):
        return text(value)
    shared_unit = " " + text(value).split()[-1]
    low_text = text(low).removesuffix(shared_unit) if low else "0"
    return f"{text(value)} ({low_text} to {text(high).removesuffix(shared_unit)})"


def typical_text(group: Row) -> str:
    """A row of `Roofline.groups` as a phrase."""
    parts = [
        counted(group["calls"], "call"),
        *(_figure(group, name, unit) for name, _, unit in _ROOFS),
    ]
    if group["overhead"] > 0:
        parts.append(f"{duration(group['overhead'])} overhead")
    return ", ".join(filter(None, parts))


def readable(groups: pd.DataFrame) -> pd.DataFrame:
    """`Roofline.groups` for a terminal: each figure with its unit and interval in one cell."""
    rows = groups.to_dict("records")
    figures = [("bandwidth", "B/s"), ("peak_flops", "FLOP/s"), ("overhead", "")]
    cells = {name: [_figure(row, name, unit) or "-" for row in rows] for name, unit in figures}
    shares = [name for name in groups if name == "median_error" or name.endswith("_of_machine")]
    names = ["code_path", "kind", "dtype", "device", "calls", "seconds"]
    if groups["device"].nunique() <= 1:
        names.remove("device")
    return groups[names].assign(**cells).join(groups[shares])
