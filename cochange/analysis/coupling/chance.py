"""Whether two files meet more often than their activity, their ages and the commits' sizes explain.

The trials are changes: a "commit" here is a column of the matrix, which holds a whole pull request.

A pair is tested from the side of its rarer file. Each commit of that file, once both are born, is
one trial, which succeeds if the busier file is in it too. The commit that creates a file holds it
by definition, so that edit is no evidence and is left out.

The `null_model` gives each trial's probability, and three corrections follow. Each errs towards
making a pair look less surprising, never more:

1. `size_preference`: the busier file may favour large or small commits more than the model allows.
2. `room_left`: the rarer file already takes one of the places in each of its commits.
3. `binomial_tail`: the trials have unequal probabilities, and their exact sum is slow to compute.

Benjamini and Hochberg's correction runs over every pair of files with two changes or more, and only
a pair that shares two commits is tested, so a q-value does not depend on ``min_shared``.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse, special

from cochange.analysis.changes import changes_of
from cochange.analysis.coupling.null_model import NullModel, fit
from cochange.analysis.incidence import Incidence
from cochange.common.statistics import q_values
from cochange.history import History

FEWEST_TESTED = 2
"""One shared commit is never evidence: such a pair's q-value is 1."""

_SIZE_BANDS = (2, 4, 10)  # commits of 1, of 2 or 3, of 4 to 9, and of 10 files or more
_BANDS = len(_SIZE_BANDS) + 1
_TRIALS_AT_ONCE = 1_000_000
_TINY = 1e-12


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


def birth_columns(history: History, seen: Incidence) -> np.ndarray:
    """The column of the change that created each file, or −1 if it is older than the History."""
    changes = history.changes
    column_of = np.argsort(seen.commits)
    earliest = changes.take(np.argsort(column_of[changes["commit"]])).drop_duplicates("file")
    created = earliest["file"][earliest["status"] == "A"]
    columns = pd.Series(column_of[changes_of(history).lead[changes["commit"]]])
    births = np.full(len(history.files), -1)
    births[created] = columns.groupby(changes["file"].to_numpy()).min()[created]
    return births


def _without_births(matrix: sparse.csr_array, births: np.ndarray) -> sparse.csr_array:
    cells = matrix.tocoo()
    kept = cells.col != births[cells.row]
    result = sparse.csr_array((cells.data[kept], (cells.row[kept], cells.col[kept])), matrix.shape)
    result.sort_indices()
    return result


def _counts_by_band(
    matrix: sparse.csr_array, band_of_commit: np.ndarray, rare: np.ndarray, busy: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Pairs × bands of sizes: the commits that hold both files, and those with only the busier."""
    both, busy_alone = [], []
    for band in range(_BANDS):
        part = matrix[:, np.flatnonzero(band_of_commit == band)]
        shared = part @ part.T
        shared.sort_indices()
        both.append(shared[rare, busy])
        busy_alone.append(np.diff(part.indptr)[busy] - both[-1])
    return np.column_stack(both), np.column_stack(busy_alone)


class _Trials(NamedTuple):
    """A row for each pair and each commit of its rarer file."""

    pair: np.ndarray
    commit: np.ndarray


def _trials(matrix: sparse.csr_array, rare: np.ndarray, both_born: np.ndarray) -> _Trials:
    cells = matrix[rare].tocoo()
    kept = cells.col > both_born[cells.row]
    return _Trials(pair=cells.row[kept], commit=cells.col[kept])


def _expected_meetings(
    model: NullModel, trials: _Trials, rare: np.ndarray, busy: np.ndarray, busy_alone: np.ndarray
) -> np.ndarray:
    """For each pair, how many of its trials would succeed by chance."""
    pairs = len(rare)
    classes = model.class_of[trials.commit]
    of_rare = model.probability[model.level_of[rare][trials.pair], classes]
    of_busy = model.probability[model.level_of[busy][trials.pair], classes]

    band_of_class = np.digitize(model.sizes, _SIZE_BANDS)
    in_band = band_of_class[:, None] == np.arange(_BANDS)
    expected_in_all = ((model.exposure * model.probability) @ in_band)[model.level_of[busy]]
    cell = trials.pair * _BANDS + band_of_class[classes]
    expected_in_trials = np.bincount(cell, of_busy, pairs * _BANDS).reshape(pairs, _BANDS)
    preference = size_preference(busy_alone, np.maximum(expected_in_all - expected_in_trials, 0))
    of_busy = np.minimum(of_busy * preference.ravel()[cell], 1)

    room = room_left(of_rare, of_busy, model.sizes[classes], model.size_variance[classes])
    return np.bincount(trials.pair, of_busy * room, pairs)


def p_values(seen: Incidence, births: np.ndarray, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The chance that each pair of files (a, b) shares at least so many commits as it does."""
    if not len(a):
        return np.empty(0)
    matrix = _without_births(seen.matrix, births)
    model = fit(matrix, births)
    activity = np.diff(matrix.indptr)
    rare, busy = np.where(activity[a] <= activity[b], (a, b), (b, a))
    sizes = model.sizes[model.class_of]
    both, busy_alone = _counts_by_band(matrix, np.digitize(sizes, _SIZE_BANDS), rare, busy)
    with_company = matrix.multiply(sizes > 1).tocsr()
    with_company.eliminate_zeros()

    both_born = np.maximum(births[a], births[b])
    expected, tries = np.zeros(len(a)), np.zeros(len(a))
    batch_of = np.cumsum(activity[rare]) // _TRIALS_AT_ONCE
    for part in np.split(np.arange(len(a)), np.flatnonzero(np.diff(batch_of)) + 1):
        trials = _trials(with_company, rare[part], both_born[part])
        tries[part] = np.bincount(trials.pair, minlength=len(part))
        expected[part] = _expected_meetings(model, trials, rare[part], busy[part], busy_alone[part])
    shared = both.sum(axis=1)
    tested = shared >= FEWEST_TESTED
    p = np.ones(len(a))
    p[tested] = binomial_tail(shared[tested], tries[tested], expected[tested])
    return p


def pair_q_values(
    history: History, seen: Incidence, a: np.ndarray, b: np.ndarray, shared: np.ndarray
) -> np.ndarray:
    """q-values corrected for every pair that could have met twice, not only for those that did."""
    tested = shared >= FEWEST_TESTED
    candidates = int((seen.activity >= FEWEST_TESTED).sum())
    possible_pairs = candidates * (candidates - 1) // 2
    p = p_values(seen, birth_columns(history, seen), a[tested], b[tested])
    q = np.ones(len(a))
    q[tested] = q_values(p, possible_pairs)
    return q
