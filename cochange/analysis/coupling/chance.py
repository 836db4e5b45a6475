"""How often two files would meet by chance, given how busy each is and how large each commit is.

The null model is the bipartite configuration model: a file of weight x lies in a commit of weight
y with probability xy / (1 + xy). The weights are fitted so that, on average, every file keeps its
number of commits and every commit keeps its size.

A pair is tested from the side of its rarer file. Each commit of that file is one trial, which
succeeds if the busier file is in it too. The model gives each trial's probability, and three
corrections follow. Each errs towards making a pair look less surprising, never more:

1. `size_preference`: the busier file may favour large or small commits more than the model allows.
2. `room_left`: the rarer file already takes one of the places in each of its commits.
3. `binomial_tail`: the trials have unequal probabilities, and their exact sum is slow to compute.

Files of equal activity have equal weights, and so do commits of equal size. So the arrays here
have a column for each distinct size, not for each commit.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse, special

from cochange.analysis.incidence import Incidence
from cochange.common.statistics import q_values

FEWEST_TESTED = 2
"""One shared commit is never evidence: such a pair's q-value is 1."""

_SIZE_BANDS = (2, 4, 10)  # commits of 1, of 2 or 3, of 4 to 9, and of 10 files or more
_CELLS_AT_ONCE = 2_000_000
_MOST_FITTING_ROUNDS = 300
_TINY = 1e-12


def inclusion_probabilities(
    activity: np.ndarray, files: np.ndarray, sizes: np.ndarray, commits: np.ndarray
) -> np.ndarray:
    """The probability that a file of each activity (rows) lies in a commit of each size (columns).

    ``files`` and ``commits`` say how many have each activity and each size. The weights solve
    activity = Σ commits · xy / (1 + xy) and size = Σ files · xy / (1 + xy), by turns.
    """
    scale = np.sqrt(activity @ files)
    x = activity / scale
    y = sizes / scale
    for _ in range(_MOST_FITTING_ROUNDS):
        previous_y = y
        x = activity / (commits * y / (1 + np.outer(x, y))).sum(axis=1)
        y = sizes / ((files * x)[:, None] / (1 + np.outer(x, y))).sum(axis=0)
        if np.allclose(y, previous_y, rtol=1e-7, atol=0):
            break
    odds = np.outer(x, y)
    return odds / (1 + odds)


def size_preference(observed: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """The factor on the busier file's probability in one band of commit sizes.

        max(1, (observed + 1) / (expected + 1))

    Both count its commits of that band without the rarer file, so that the pair's own meetings
    cannot explain themselves away.
    """
    return np.maximum((observed + 1) / (expected + 1), 1)


def room_left(
    rare: np.ndarray, busy: np.ndarray, sizes: np.ndarray, size_variance: np.ndarray
) -> np.ndarray:
    """The factor on the busier file's probability in a commit that holds the rarer one.

    ``rare`` and ``busy`` are the two files' probabilities, and ``size_variance`` is Σ p(1 − p) over
    all files. The larger of two approximations is used:

        Hájek's         1 − (1 − rare)(1 − busy) / size_variance
        proportional    (size − 1) / (size − rare)
    """
    hajek = 1 - (1 - rare) * (1 - busy) / size_variance
    proportional = (sizes - 1) / np.maximum(sizes - rare, _TINY)
    return np.maximum(hajek, proportional)


def binomial_tail(successes: np.ndarray, trials: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """P(X ≥ successes) for X ~ Binomial(trials, expected / trials).

    Trials of unequal probabilities with the same mean have a lighter tail (Hoeffding 1956), so
    this is an upper bound on theirs.
    """
    probability = np.minimum(expected / trials, 1)
    return special.betainc(successes, trials - successes + 1, probability)


@dataclass(frozen=True)
class _NullModel:
    """The fitted model. A level is a distinct activity."""

    sizes: np.ndarray  # the distinct sizes of commits
    commits: np.ndarray  # how many commits have each size
    level_of: np.ndarray  # each file's row in `probability`
    probability: np.ndarray  # levels × sizes
    size_variance: np.ndarray  # for each size, Σ p(1 − p) over all files
    trials: sparse.csr_array  # files × sizes: its commits that hold another file too


def _fit(seen: Incidence) -> _NullModel:
    commit_sizes = seen.sizes
    levels, level_of, files = np.unique(seen.activity, return_inverse=True, return_counts=True)
    sizes, size_of, commits = np.unique(commit_sizes, return_inverse=True, return_counts=True)
    probability = inclusion_probabilities(levels, files, sizes, commits)
    variance = (files[:, None] * probability * (1 - probability)).sum(axis=0)
    has_company = (commit_sizes > 1).astype("int32")
    commits_by_size = sparse.csr_array((has_company, (np.arange(len(commit_sizes)), size_of)))
    return _NullModel(
        sizes=sizes,
        commits=commits,
        level_of=level_of,
        probability=probability,
        size_variance=np.maximum(variance, _TINY),
        trials=seen.matrix @ commits_by_size,
    )


def _busy_without_rare(seen: Incidence, rare: np.ndarray, busy: np.ndarray) -> np.ndarray:
    """Pairs × bands of sizes: the commits that hold the busier file and not the rarer."""
    band_of_commit = np.digitize(seen.sizes, _SIZE_BANDS)
    counts = []
    for band in range(len(_SIZE_BANDS) + 1):
        matrix = seen.matrix[:, np.flatnonzero(band_of_commit == band)]
        shared = matrix @ matrix.T
        shared.sort_indices()
        counts.append(np.diff(matrix.indptr)[busy] - shared[rare, busy])
    return np.column_stack(counts)


def _expected_meetings(
    model: _NullModel, rare: np.ndarray, busy: np.ndarray, busy_alone: np.ndarray
) -> np.ndarray:
    """How many of the rarer file's commits would hold the busier one by chance."""
    trials = model.trials[rare].toarray()
    of_rare = model.probability[model.level_of[rare]]
    of_busy = model.probability[model.level_of[busy]]

    band_of_size = np.digitize(model.sizes, _SIZE_BANDS)
    in_band = band_of_size[:, None] == np.arange(len(_SIZE_BANDS) + 1)
    expected_alone = ((model.commits - trials) * of_busy) @ in_band
    preference = size_preference(busy_alone, expected_alone)
    of_busy = np.minimum(of_busy * preference[:, band_of_size], 1)

    room = room_left(of_rare, of_busy, model.sizes, model.size_variance)
    return (trials * of_busy * room).sum(axis=1)


def p_values(seen: Incidence, a: np.ndarray, b: np.ndarray, shared: np.ndarray) -> np.ndarray:
    """The chance that each pair of files (a, b) shares at least so many commits."""
    if not len(a):
        return np.empty(0)
    model = _fit(seen)
    activity = seen.activity
    rare, busy = np.where(activity[a] <= activity[b], (a, b), (b, a))
    busy_alone = _busy_without_rare(seen, rare, busy)
    expected = np.empty(len(a))
    pairs_at_once = max(1, _CELLS_AT_ONCE // len(model.sizes))
    for start in range(0, len(a), pairs_at_once):
        part = slice(start, start + pairs_at_once)
        expected[part] = _expected_meetings(model, rare[part], busy[part], busy_alone[part])
    trials = model.trials.sum(axis=1)[rare]
    return binomial_tail(shared, trials, expected)


def pair_q_values(seen: Incidence, a: np.ndarray, b: np.ndarray, shared: np.ndarray) -> np.ndarray:
    """q-values corrected for every pair that could have met twice, not only for those that did."""
    tested = shared >= FEWEST_TESTED
    candidates = int((seen.activity >= FEWEST_TESTED).sum())
    possible_pairs = candidates * (candidates - 1) // 2
    q = np.ones(len(a))
    q[tested] = q_values(p_values(seen, a[tested], b[tested], shared[tested]), possible_pairs)
    return q
