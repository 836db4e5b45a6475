import numpy as np
import pytest
from repos import synthetic_history
from scipy import stats

import cochange as cc
from cochange.analysis.coupling import chance
from cochange.analysis.coupling.null_model import inclusion_probabilities
from cochange.derived import subset


def test_the_fitted_model_keeps_each_activity_and_each_size():
    activity, files = np.array([2, 5, 20]), np.array([10, 4, 1])
    sizes, commits = np.array([1, 2, 5]), np.array([20, 10, 4])
    exposure = np.array([[10, 5, 4], commits, commits])  # the first files missed some commits
    probability = inclusion_probabilities(
        activity=activity, files=files, sizes=sizes, commits=commits, exposure=exposure, tolerance=0
    )
    assert (exposure * probability).sum(axis=1) == pytest.approx(activity, rel=1e-4)
    assert files @ (exposure * probability) == pytest.approx(commits * sizes, rel=1e-4)


def test_a_preference_for_a_size_raises_the_probability_and_never_lowers_it():
    factors = chance.size_preference(observed=np.array([9, 4, 0]), expected=np.array([4, 4, 4]))
    assert factors.tolist() == [2, 1, 1]


@pytest.mark.parametrize("size", [1, 2, 5])
def test_the_room_left_errs_upwards_and_little_for_equally_busy_files(size):
    files = 100
    each = np.array([size / files])
    room = chance.room_left(each, each, np.array([size]), files * each * (1 - each))
    exact = (size - 1) / (files - 1)
    assert exact <= (each * room)[0] <= exact + 0.001


def test_the_binomial_tail_bounds_that_of_unequal_trials():
    probabilities = [0.05, 0.1, 0.1, 0.35, 0.6]
    exact = np.ones(1)
    for probability in probabilities:
        exact = np.convolve(exact, [1 - probability, probability])
    bound = chance.binomial_tail(np.array([4]), np.array([5]), np.array([sum(probabilities)]))
    assert bound == pytest.approx(stats.binom.sf(3, 5, sum(probabilities) / 5))
    assert bound > exact[4:].sum()


def with_births_and_deaths(seed, files=240, commits=3000, litter=6, planted=0):
    """A synthetic History whose files are born in litters. Four in ten die; none is coupled.

    The ``planted`` pairs, which are returned too, get 12 more commits together.
    """
    rng = np.random.default_rng(seed)
    births = np.repeat(rng.integers(0, commits * 0.95, files // litter), litter)
    births[: 2 * litter] = 0
    deaths = np.where(rng.random(files) < 0.4, rng.integers(births + 1, commits), commits)
    deaths[:litter] = commits
    weights = rng.lognormal(0, 1, files)
    old_survivors = np.flatnonzero((deaths == commits) & (births < commits * 0.7))
    pairs = np.sort(rng.choice(old_survivors, (planted, 2), replace=False))
    extra = [
        (rng.integers(births[pair].max() + 1, commits), pair) for pair in pairs for _ in range(12)
    ]
    made = []
    for step in range(commits):
        alive = np.flatnonzero((births < step) & (step < deaths))
        size = min(rng.zipf(1.7), 20, len(alive))
        chosen = (
            rng.choice(alive, size, False, weights[alive] / weights[alive].sum()) if size else []
        )
        made.append([*np.flatnonzero(births == step), *chosen])
        made += [pair for when, pair in extra if when == step]
    history = synthetic_history([[f"f{file:04}" for file in commit] for commit in made])
    living = history.files["path"].isin(
        [f"f{file:04}" for file in np.flatnonzero(deaths == commits)]
    )
    return subset(history, files=living), [(f"f{a:04}", f"f{b:04}") for a, b in pairs]


@pytest.mark.parametrize(("seed", "litter"), [(0, 2), (1, 6), (2, 20)])
def test_files_that_are_only_born_together_are_not_coupled(seed, litter):
    history, _ = with_births_and_deaths(seed, litter=litter)
    table = cc.pairs(history)
    assert len(table) > 500
    assert (table["q_value"] < 0.05).mean() <= 0.002


def test_planted_pairs_are_found_among_births_and_deaths():
    history, planted = with_births_and_deaths(3, planted=30)
    q = cc.pairs(history).set_index(["file_a", "file_b"])["q_value"]
    assert (q[planted] < 0.05).mean() >= 0.7
    assert (q.drop(planted) < 0.05).mean() <= 0.002
