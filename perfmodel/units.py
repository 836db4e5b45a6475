"""Times and rates as people read them, to three significant digits."""

from __future__ import annotations

import math

SECONDS_IN = {
    **dict.fromkeys(["s", "sec", "secs", "second", "seconds"], 1.0),
    **dict.fromkeys(["ms", "msec", "msecs", "millis", "millisecond", "milliseconds"], 1e-3),
    **dict.fromkeys(
        ["us", "µs", "μs", "usec", "usecs", "μsec", "micros", "microsecond", "microseconds"], 1e-6
    ),
    **dict.fromkeys(["ns", "nsec", "nsecs", "nanos", "nanosecond", "nanoseconds"], 1e-9),
}
"""The seconds in each spelling of a unit of time."""


_TIME_UNITS = [(1, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns")]
_PREFIXES = [(1e15, "P"), (1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k"), (1, "")]
_ROUNDS_TO_ONE = 0.9995


def _scaled(value: float, units: list[tuple[float, str]]) -> str:
    """``value`` in the largest of ``units`` that it fills. They are listed from large to small."""
    if not math.isfinite(value):
        return "unknown"
    filled = [(size, name) for size, name in units if abs(value) >= _ROUNDS_TO_ONE * size]
    size, name = filled[0] if filled else units[-1]
    number = value / size
    return f"{number:,.0f} {name}" if abs(number) >= 999.5 else f"{number:.3g} {name}"


def duration(seconds: float) -> str:
    """``0.5364`` is ``"536 ms"``."""
    return _scaled(seconds, _TIME_UNITS) if seconds else "0 s"


def rate(value: float, unit: str) -> str:
    """``rate(1.25e11, "B/s")`` is ``"125 GB/s"``."""
    return _scaled(value, [(size, prefix + unit) for size, prefix in _PREFIXES])


def percent(share: float) -> str:
    """``0.583`` is ``"58%"``. Only nothing is 0%, and only everything is 100%."""
    if 0 < share < 0.01:
        return "under 1%"
    if 0.99 < share < 1 - 1e-9:
        return "over 99%"
    return f"{share:.0%}"
