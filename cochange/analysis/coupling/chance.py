"""How often two files would meet by chance, given how busy each is and how large each commit is.

The null model is the bipartite configuration model: a file of weight x lies in a commit of weight y with probability
xy / (1 + xy), and the weights are fitted so that every file keeps its number of commits and every commit its size.
"""

from __future__ import annotations

import numpy as np
from scipy import sparse, special

from cochange.analysis.incidence import Incidence
from cochange.common.statistics import q_values

FEWEST_TESTED = 2
"""One shared commit is never evidence: such a pair's q-value is 1."""

_SIZE_BANDS = (2, 4, 10)
_CELLS_AT_ONCE = 2_000_000


def _inclusion(
    activity: np.ndarray, files: np.ndarray, sizes: np.ndarray, commits: np.ndarray
) -> np.ndarray:
    """The probability for each distinct activity and size. ``files`` and ``commits`` say how many have each."""
    x, y = activity / np.sqrt(activity @ files), sizes / np.sqrt(activity @ files)
    for _ in range(300):
        x = activity / (commits * y / (1 + np.outer(x, y))).sum(axis=1)
        y, before = sizes / ((files * x)[:, None] / (1 + np.outer(x, y))).sum(axis=0), y
        if np.allclose(y, before, rtol=1e-7, atol=0):
            break
    odds = np.outer(x, y)
    return odds / (1 + odds)


def p_values(seen: Incidence, a: np.ndarray, b: np.ndarray, shared: np.ndarray) -> np.ndarray:
    """The chance that each pair shares at least so many commits."""
    if not len(a):
        return np.empty(0)
    activity, commit_sizes = seen.activity, seen.sizes
    levels, level_of, files = np.unique(activity, return_inverse=True, return_counts=True)
    sizes, size_of, commits = np.unique(commit_sizes, return_inverse=True, return_counts=True)
    chance = _inclusion(levels, files, sizes, commits)
    spread = np.maximum((files[:, None] * chance * (1 - chance)).sum(axis=0), 1e-12)
    columns = np.arange(len(commit_sizes))
    by_size = seen.matrix @ sparse.csr_array(
        ((commit_sizes > 1).astype("int32"), (columns, size_of))
    )
    rare, busy = np.where(activity[a] <= activity[b], (a, b), (b, a))
    band = np.digitize(sizes, _SIZE_BANDS)
    in_band = band[:, None] == np.arange(len(_SIZE_BANDS) + 1)
    parts = [
        seen.matrix[:, np.flatnonzero(band[size_of] == number)]
        for number in range(in_band.shape[1])
    ]
    alone = np.column_stack([np.diff(part.indptr)[busy] - _shared(part, a, b) for part in parts])
    result = np.empty(len(a))
    step = max(1, _CELLS_AT_ONCE // len(sizes))
    for part in (slice(start, start + step) for start in range(0, len(a), step)):
        trials = by_size[rare[part]].toarray()
        own, other = chance[level_of[rare[part]]], chance[level_of[busy[part]]]
        # A file can favour large commits, or small ones, more than one weight allows. Where the busier file is seen
        # without the rarer more often than the model says, its probability is raised to match.
        excess = (alone[part] + 1) / (((commits - trials) * other) @ in_band + 1)
        other = np.minimum(other * np.maximum(excess, 1)[:, band], 1)
        # The rarer file already takes one place in its commits. Of two corrections for that, Hájek's and the
        # proportional one, the larger is used, so that an error makes a pair look less surprising and never more.
        room = np.maximum(
            1 - (1 - own) * (1 - other) / spread, (sizes - 1) / np.maximum(sizes - own, 1e-12)
        )
        expected, count = (trials * other * room).sum(axis=1), trials.sum(axis=1)
        # A binomial of the same mean has the heavier tail (Hoeffding 1956).
        result[part] = special.betainc(
            shared[part], count - shared[part] + 1, np.minimum(expected / count, 1)
        )
    return result


def _shared(matrix: sparse.csr_array, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    product = matrix @ matrix.T
    product.sort_indices()
    return product[a, b]


def pair_q_values(seen: Incidence, a: np.ndarray, b: np.ndarray, shared: np.ndarray) -> np.ndarray:
    """q-values corrected for every pair that could have met twice, not only for those that did."""
    tested = shared >= FEWEST_TESTED
    candidates = int((seen.activity >= FEWEST_TESTED).sum())
    q = np.ones(len(a))
    q[tested] = q_values(
        p_values(seen, a[tested], b[tested], shared[tested]), candidates * (candidates - 1) // 2
    )
    return q
