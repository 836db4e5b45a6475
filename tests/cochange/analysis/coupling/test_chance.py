import numpy as np
import pytest
from scipy import stats

from cochange.analysis.coupling import chance


def test_the_fitted_model_keeps_each_activity_and_each_size():
    activity, files = np.array([2, 5, 20]), np.array([10, 4, 1])
    sizes, commits = np.array([1, 2, 5]), np.array([20, 10, 4])
    probability = chance.inclusion_probabilities(activity, files, sizes, commits)
    assert probability @ commits == pytest.approx(activity, rel=1e-5)
    assert files @ probability == pytest.approx(sizes, rel=1e-5)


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
