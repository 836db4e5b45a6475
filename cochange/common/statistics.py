"""Statistics that both packages use."""

from __future__ import annotations

import numpy as np

_Z_95 = 1.96


def wilson_interval(share: np.ndarray, trials: np.ndarray | int) -> tuple[np.ndarray, np.ndarray]:
    """The 95% interval of a share, which stays honest near 0 and 1 and for few trials."""
    added = _Z_95**2 / np.maximum(trials, 1)
    middle = (share + added / 2) / (1 + added)
    half = np.sqrt(added * share * (1 - share) + added**2 / 4) / (1 + added)
    return middle - half, middle + half


def q_values(p: np.ndarray, tests: int) -> np.ndarray:
    """Benjamini and Hochberg's adjustment. The ``tests`` beyond those in ``p`` count as p = 1.

    The q-value of the i-th smallest p-value is the least of p(j) · tests / j over all j ≥ i.
    SciPy's version would need every test's p-value in memory, and a history has millions of pairs.
    """
    order = np.argsort(p, kind="stable")
    ranks = np.arange(1, len(p) + 1)
    scaled = p[order] * tests / ranks
    least_from_here_on = np.minimum.accumulate(scaled[::-1])[::-1]
    q = np.empty(len(p))
    q[order] = least_from_here_on
    return np.minimum(q, 1)
