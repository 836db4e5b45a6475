"""Sets of numbers as sorted arrays. NumPy's own `unique` and `isin` hash, which is far slower."""

from __future__ import annotations

import numpy as np


def starts_of_runs(values: np.ndarray) -> np.ndarray:
    """The places at which a value differs from the one before."""
    is_start = np.ones(len(values), bool)
    is_start[1:] = values[1:] != values[:-1]
    return np.flatnonzero(is_start)


def distinct(values: np.ndarray) -> np.ndarray:
    """Each value once, sorted."""
    ordered = np.sort(values)
    return ordered[starts_of_runs(ordered)]


def among(values: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Whether each value is one of the others, which are sorted."""
    if not len(others):
        return np.zeros(len(values), bool)
    return others.take(others.searchsorted(values), mode="clip") == values
