"""The chance that a file lies in a commit, if files are chosen with no regard to each other.

This is the bipartite configuration model, with lifetimes. Once it is born, a file of weight x lies
in a commit of weight y with probability xy / (1 + xy). The weights are fitted so that, on average,
every file keeps its number of commits and every commit keeps its size. A deleted file takes no
part, and so its death need not be modelled.

Few weights are needed. Files of one *level* share theirs: they are equally busy and about equally
old. Commits of one *class* share theirs: they have one size and lie in one epoch, within which the
pool of files to choose from grows little.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse

_MOST_EPOCHS = 12
_SHORTEST_EPOCH = 200  # commits; a few would be fitted so closely that nothing could surprise
_GROWTH_IN_AN_EPOCH = 1.2
_AGE_RATIO_IN_A_LEVEL = 1.15
_MOST_FITTING_ROUNDS = 100
_LARGEST_WEIGHT = 1e12
_TINY = 1e-12


@dataclass(frozen=True)
class NullModel:
    """The fitted model."""

    level_of: np.ndarray  # for each file
    class_of: np.ndarray  # for each commit
    sizes: np.ndarray  # for each class
    size_variance: np.ndarray  # for each class, Σ p(1 − p) over the files that are born
    probability: np.ndarray  # levels × classes
    exposure: np.ndarray  # levels × classes: the commits that come after such a file's birth


def inclusion_probabilities(
    *,
    activity: np.ndarray,
    files: np.ndarray,
    sizes: np.ndarray,
    commits: np.ndarray,
    exposure: np.ndarray,
    tolerance: float = 1e-3,
) -> np.ndarray:
    """The probability p for each level (rows) and class (columns).

    ``files`` and ``commits`` say how many each level and class has. The weights solve, by turns,

        activity = Σ exposure · p           over the classes
        commits · size = Σ files · exposure · p     over the levels
    """
    x = activity / np.maximum(exposure.sum(axis=1), 1)
    y = sizes.astype(float)
    for _ in range(_MOST_FITTING_ROUNDS):
        damped = exposure / (1 + np.outer(x, y))
        previous_x = x
        x = np.minimum(activity / np.maximum(damped @ y, _TINY), _LARGEST_WEIGHT)
        y = np.minimum(commits * sizes / np.maximum((files * x) @ damped, _TINY), _LARGEST_WEIGHT)
        misfit = files @ (activity * np.abs(x - previous_x) / np.maximum(x, _TINY))
        if misfit <= tolerance * (files @ activity):
            break
    odds = np.outer(x, y)
    return odds / (1 + odds)


def _epochs(activity: np.ndarray, births: np.ndarray, commits: int) -> np.ndarray:
    """Each commit's epoch. One ends when the summed rates of the files have grown by a factor."""
    rates = activity / np.maximum(commits - 1 - births, 1)
    pool = np.cumsum(np.bincount(births + 1, rates, minlength=commits + 1))[:commits]
    growth = np.log(np.maximum(pool / pool[pool > 0].min(), 1))
    step = max(np.log(_GROWTH_IN_AN_EPOCH), growth[-1] / _MOST_EPOCHS)
    starts = [0]
    for start in np.flatnonzero(np.diff(growth // step)) + 1:
        if min(start - starts[-1], commits - start) >= _SHORTEST_EPOCH:
            starts.append(int(start))
    return np.searchsorted(starts, np.arange(commits), side="right")


def _groups(*keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each item's group, for items that agree in all the keys; and each group's size."""
    combined = np.ravel_multi_index(keys, [key.max() + 1 for key in keys])
    _, group_of, counts = np.unique(combined, return_inverse=True, return_counts=True)
    return group_of, counts


def _exposure(births: np.ndarray, class_of: np.ndarray) -> np.ndarray:
    """Births × classes: how many commits of the class come after the birth."""
    columns = [np.flatnonzero(class_of == number) for number in range(class_of.max() + 1)]
    later = [len(own) - np.searchsorted(own, births, side="right") for own in columns]
    return np.column_stack(later).astype(float)


def fit(matrix: sparse.csr_array, births: np.ndarray) -> NullModel:
    """The model of files × commits. ``births`` is each file's column of creation, or −1."""
    width = matrix.shape[1]
    activity = np.diff(matrix.indptr)
    commit_sizes = np.bincount(matrix.indices, minlength=width)
    epoch_of = _epochs(activity, births, width)
    class_of, commits = _groups(epoch_of, commit_sizes)
    age_step = (np.log(width - births) / np.log(_AGE_RATIO_IN_A_LEVEL)).astype("int64")
    first_epoch = epoch_of[np.minimum(births + 1, width - 1)]
    level_of, files = _groups(activity, age_step, first_epoch)

    sizes = np.bincount(class_of, commit_sizes) / commits
    exposure = _exposure(np.bincount(level_of, births) / files, class_of)
    probability = inclusion_probabilities(
        activity=np.bincount(level_of, activity) / files,
        files=files,
        sizes=sizes,
        commits=commits,
        exposure=exposure,
    )
    variance = files @ (exposure * probability * (1 - probability)) / commits
    return NullModel(
        level_of=level_of,
        class_of=class_of,
        sizes=sizes,
        size_variance=np.maximum(variance, _TINY),
        probability=probability,
        exposure=exposure,
    )
