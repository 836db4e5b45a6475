"""Whether a shape changed by more than runs differ anyway.

The calls of one run share its machine, memory layout and neighbours, so they are not independent:
the unit is the run. With ``y`` the log time of a shape in a run, the model is

    y = level + change · (the run is "after") + sensitivity · drift + noise

- A run's *drift* is how much slower the other operators are in it: their shapes' median.
- Shapes feel drift unequally (one that waits for memory hardly notices a busy core), so each has
  its own *sensitivity*. It is taken as 1 ± 0.35 until several runs show better.
- The *noise* is measured from run to run on each side, steadied by that of the other shapes. With
  one run on each side, it is how much the shapes' changes scatter.

If several runs show that the whole program changed, that is no drift, and none is taken off.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.special import chdtri, stdtr

FEW_SHAPES = 5
"""With fewer shapes on both sides, the others say nothing about drift or noise."""

MOST_DRIFT = np.log(1.5)
"""Between two single runs, no more than this is put down to the machine."""

ASSUMED_NOISE = 0.1
"""In log time, between two single runs that have too few shapes to show it."""

_SENSITIVITY_SPREAD = 0.35
_LEAST_NOISE = 0.005  # a coarse clock can make all of a shape's times equal
_BORROWED_FREEDOM = 4  # what the other shapes' noise counts for, in runs
_SINGLE_RUN_FREEDOM = 6  # few, because some shapes scatter far more than the typical one
_WHOLE_PROGRAM_ALPHA = 0.01  # strict, since a false alarm here flags every row
_DEVIATIONS_IN_A_MAD = 1.4826


class Changes(NamedTuple):
    """Each shape's change in log time: as measured, and net of drift with its t distribution.

    ``overall`` is the typical shape's change, and ``overall_is_real`` whether runs confirm it.
    """

    measured: np.ndarray
    net: np.ndarray
    variance: np.ndarray
    freedom: np.ndarray
    overall: float
    overall_is_real: bool


class _Sides(NamedTuple):
    """Values of shape × run, as each run's distance from its side's mean, and the means' gap."""

    within: np.ndarray
    gap: np.ndarray


def changes_between(
    means: np.ndarray,
    is_after: np.ndarray,
    *,
    call_variance: np.ndarray,
    operators: np.ndarray,
    same_work: bool,
) -> Changes:
    """Test each row of ``means``: shape × run, with NaN where a run lacks the shape.

    Each shape must be on both sides. ``call_variance`` is the variance of one run's mean that comes
    from its calls alone, and ``operators`` numbers each shape's operator. Unless both sides do the
    ``same_work``, the shapes' changes scatter for good reasons, and show no noise.
    """
    times = _by_side(means, is_after)
    levels = means - np.nanmean(means, axis=1, keepdims=True)
    has_peers = len(means) >= FEW_SHAPES
    overall = _by_side(_median_shape(levels)[None], is_after)
    overall_is_real = has_peers and _p_of_gap(overall, is_after) < _WHOLE_PROGRAM_ALPHA
    drift = np.zeros(means.shape)
    if has_peers and not overall_is_real:
        drift = _drift_of_others(levels, operators)
    drifts = _by_side(np.where(np.isnan(means), np.nan, drift), is_after)
    if len(is_after) == 2:
        net, variance, freedom = _between_single_runs(
            times.gap, drifts.gap, call_variance, same_work=same_work
        )
    else:
        net, variance, freedom = _between_several_runs(times, drifts, is_after, call_variance)
    return Changes(
        measured=times.gap,
        net=net,
        variance=variance,
        freedom=freedom,
        overall=float(overall.gap[0]),
        overall_is_real=overall_is_real,
    )


def _by_side(values: np.ndarray, is_after: np.ndarray) -> _Sides:
    before = np.nanmean(values[:, ~is_after], axis=1, keepdims=True)
    after = np.nanmean(values[:, is_after], axis=1, keepdims=True)
    return _Sides(within=values - np.where(is_after, after, before), gap=(after - before)[:, 0])


def _median_shape(levels: np.ndarray) -> np.ndarray:
    """Each run's median over the shapes that it has; 0 if it has none."""
    known = [run[~np.isnan(run)] for run in levels.T]
    return np.array([np.median(run) if len(run) else 0.0 for run in known])


def _drift_of_others(levels: np.ndarray, operators: np.ndarray) -> np.ndarray:
    """Shape × run. Where other operators are few, all shapes stand in for them."""
    drift = np.tile(_median_shape(levels), (len(levels), 1))
    for operator in np.unique(operators):
        others = operators != operator
        if others.sum() >= 2 * FEW_SHAPES:
            drift[~others] = _median_shape(levels[others])
    return drift


def _p_of_gap(sides: _Sides, is_after: np.ndarray) -> float:
    """Student's test of one row. It needs two runs on each side."""
    after, before = is_after.sum(), (~is_after).sum()
    if min(after, before) < 2:
        return 1.0
    freedom = after + before - 2
    noise = max((sides.within**2).sum() / freedom, _LEAST_NOISE**2)
    error = np.sqrt(noise * (1 / after + 1 / before))
    return float(2 * stdtr(freedom, -abs(sides.gap[0]) / error))


def _between_single_runs(
    change: np.ndarray, drift: np.ndarray, call_variance: np.ndarray, *, same_work: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The net change, its variance and its degrees of freedom. One call a side is not tested."""
    from_calls = 2 * call_variance
    tested = ~np.isnan(from_calls)
    from_runs = ASSUMED_NOISE**2
    if same_work and tested.sum() >= FEW_SHAPES:
        scatter = _DEVIATIONS_IN_A_MAD * np.median(np.abs(change - drift)[tested])
        from_runs = max(scatter**2 - np.median(from_calls[tested]), 2 * _LEAST_NOISE**2)
    allowed = np.clip(drift, -MOST_DRIFT, MOST_DRIFT)
    variance = from_calls + from_runs + (_SENSITIVITY_SPREAD * allowed) ** 2
    return change - allowed, variance, np.full(len(change), _SINGLE_RUN_FREEDOM)


def _between_several_runs(
    times: _Sides, drifts: _Sides, is_after: np.ndarray, call_variance: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The same, by an analysis of covariance with a ridge on the sensitivity."""
    present = ~np.isnan(times.within)
    after, before = present[:, is_after].sum(axis=1), present[:, ~is_after].sum(axis=1)
    freedom = after + before - 2.0
    drift = np.nan_to_num(drifts.within)
    rest = np.nan_to_num(times.within) - drift  # what a sensitivity of 1 leaves unexplained

    ridge = _typical_noise((rest**2).sum(axis=1), freedom) / _SENSITIVITY_SPREAD**2
    information = (drift**2).sum(axis=1) + ridge
    extra_sensitivity = (drift * rest).sum(axis=1) / information
    squares = ((rest - extra_sensitivity[:, None] * drift) ** 2).sum(axis=1)
    freedom -= (drift**2).sum(axis=1) / information  # what fitting the sensitivity used up
    if len(squares) >= FEW_SHAPES:
        expected = np.fmax(_typical_noise(squares, freedom), call_variance)
        squares = squares + _BORROWED_FREEDOM * expected
        freedom += _BORROWED_FREEDOM
    noise = np.maximum(squares / np.where(freedom > 0, freedom, np.nan), _LEAST_NOISE**2)

    net = times.gap - (1 + extra_sensitivity) * drifts.gap
    return net, noise * (1 / after + 1 / before + drifts.gap**2 / information), freedom


def _typical_noise(squares: np.ndarray, freedom: np.ndarray) -> float:
    """The median shape's variance. A sum of squares is scaled by its own median, that of χ²."""
    known = freedom > 0
    if not known.any():
        return ASSUMED_NOISE**2
    return max(float(np.median(squares[known] / chdtri(freedom[known], 0.5))), _LEAST_NOISE**2)
