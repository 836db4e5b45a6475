"""A trace's times as exact nanoseconds.

As floats, microseconds since 1970 would lose the digits that nest events.
"""

from __future__ import annotations

from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from msgspec import Raw

from perfmodel.logs.readers.trace_events import values_of

_LIMIT = 2**62  # 146 years, so that the sum of two times fits an int64
NO_TIME = -_LIMIT


def nanoseconds(microseconds: list[Raw]) -> np.ndarray:
    """The time that each JSON value gives, or `NO_TIME`."""
    joined = b",".join(microseconds)
    if not joined.translate(None, b"0123456789.,"):
        with suppress(pa.ArrowInvalid):  # over three decimals, or too large
            texts = pc.split_pattern(pa.array([joined.decode()]), ",").flatten()
            thousandths = texts.cast(pa.decimal128(19, 3)).view(pa.decimal128(19, 0))
            times = thousandths.cast(pa.int64()).to_numpy()
            return np.where(times < _LIMIT, times, NO_TIME)
    return np.array([_rounded(time) for time in microseconds], np.int64)


def _rounded(microseconds: Raw) -> int:
    try:
        [time] = values_of(bytes(microseconds))
        time = 1000 * (float(time) if isinstance(time, str) else time)
        return round(time) if abs(time) < _LIMIT else NO_TIME
    except (ValueError, TypeError, ArithmeticError):
        return NO_TIME
