"""Roofs in words, with a lower bound never passed off as a value."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import pandas as pd

from cochange.common.errors import counted
from perfmodel.units import duration, rate

Row = Mapping[str, Any]
_ROOFS = [("bandwidth", "bandwidth_reached", "B/s"), ("peak_flops", "peak_reached", "FLOP/s")]


def best_text(ceiling: Row, at_least: str = "at least ") -> str:
    """A row of `Roofline.ceilings`: ``150 GB/s, at least 597 GFLOP/s``."""
    known = [roof for roof in _ROOFS if ceiling[roof[0]] > 0]
    return ", ".join(
        at_least * (not ceiling[reached]) + rate(ceiling[name], unit)
        for name, reached, unit in known
    )


def _figure(group: Row, name: str, unit: str) -> str:
    value, low, high = (group[name + end] for end in ("", "_low", "_high"))
    if pd.isna(value):
        return f"at least {rate(low, unit)}" if low > 0 else ""
    middle, *ends = (
        rate(number, unit) if unit else duration(number) for number in (value, low, high)
    )
    if pd.isna(low):
        return middle
    return f"{middle} ({' to '.join(end.removesuffix(' ' + middle.split()[-1]) for end in ends)})".replace(
        "(0 s", "(0"
    )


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
    names = [
        "code_path",
        "kind",
        "dtype",
        *["device"] * (groups["device"].nunique() > 1),
        "calls",
        "seconds",
    ]
    return groups[names].assign(**cells).join(groups[shares])
