"""Taking a megabyte of records apart at once, with Arrow's string kernels.

This is a short cut for text in which every record is as the library prints it. Whatever is unusual
raises `Irregular`, and the reader then takes the same text line by line.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from perfmodel.logs.records import MAX_SECONDS

Texts: TypeAlias = pa.StringArray


class Irregular(Exception):
    """Some record needs a closer look."""


class Calls(NamedTuple):
    """Each call's work, its seconds, and its start by the library's clock or NaN."""

    numbers: np.ndarray
    seconds: np.ndarray
    starts: np.ndarray | None = None


def lines_with(text: str, marker: str) -> Texts:
    """The lines that hold the marker."""
    try:
        lines = pc.split_pattern(pa.array([text]), "\n").flatten()
    except UnicodeError:
        raise Irregular from None
    return lines.filter(pc.match_substring_regex(lines, marker))


def cut(texts: Texts, mark: str, *, last: bool = False) -> tuple[Texts, Texts]:
    """What stands before and after the first, or the last, mark. Every text must have one."""
    parts = pc.split_pattern(texts, mark, max_splits=1, reverse=last).flatten()
    if len(parts) != 2 * len(texts) or not len(texts):
        raise Irregular
    firsts = np.arange(0, len(parts), 2)
    return parts.take(firsts), parts.take(firsts + 1)


def floats(texts: Texts) -> np.ndarray:
    """Texts that must all be numbers."""
    try:
        return pc.cast(texts, pa.float64()).to_numpy()
    except pa.ArrowInvalid:
        raise Irregular from None


def durations(texts: Texts, unit: float | np.ndarray) -> np.ndarray:
    """Texts that must all be times, in seconds. ``unit`` is how many of theirs make one."""
    seconds = floats(texts) / unit
    if not ((seconds >= 0) & (seconds <= MAX_SECONDS)).all():
        raise Irregular
    return seconds


def mapped(texts: Texts, function: Callable[[str], float | None]) -> np.ndarray:
    """The function of each text, called once for each distinct one. It must not give None."""
    encoded = texts.dictionary_encode()
    values = [function(text) for text in encoded.dictionary.to_pylist()]
    if None in values:
        raise Irregular
    return np.array(values)[encoded.indices.to_numpy()]
