"""Statistics that both packages use."""

from __future__ import annotations

import numpy as np


def q_values(p: np.ndarray, tests: int) -> np.ndarray:
    """Benjamini and Hochberg's adjustment, where the ``tests`` beyond those in ``p`` have a p-value of 1."""
    order = np.argsort(p, kind="stable")
    q = np.empty(len(p))
    q[order] = np.minimum.accumulate((p[order] * tests / np.arange(1, len(p) + 1))[::-1])[::-1]
    return np.minimum(q, 1)
