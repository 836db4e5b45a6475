"""Rows with gaps, closed up so that the values of each stand side by side."""

from __future__ import annotations

import numpy as np


class Gaps:
    """Where a matrix has NaN. ``counts`` holds the number of values in each row."""

    def __init__(self, matrix: np.ndarray) -> None:
        self._has_value = ~np.isnan(matrix)
        self.counts = self._has_value.sum(axis=1)
        self._is_filled = np.arange(matrix.shape[1]) < self.counts[:, None]

    def closed(self, matrix: np.ndarray) -> np.ndarray:
        """A matrix of the same shape, with what is not in a gap moved to the start of its row."""
        moved = np.full(matrix.shape, np.nan)
        moved[self._is_filled] = matrix[self._has_value]
        return moved

    def opened(self, matrix: np.ndarray, *, fill: float) -> np.ndarray:
        """The reverse of `closed`, with ``fill`` in the gaps."""
        moved = np.full(matrix.shape, fill)
        moved[self._has_value] = matrix[self._is_filled]
        return moved


def row_medians(matrix: np.ndarray) -> np.ndarray:
    """The median of each row's values, or NaN if it has none. `np.nanmedian` is far slower."""
    ordered = np.sort(matrix)  # NaN goes last
    counts = (~np.isnan(matrix)).sum(axis=1)
    rows = np.arange(len(matrix))
    return (ordered[rows, (counts - 1) // 2] + ordered[rows, counts // 2]) / 2
