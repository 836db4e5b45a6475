"""Finding the steps in all series of one environment together.

`levels` judges one series. What the other series know comes in here, in
three passes over all of them:

1. Each series is judged alone. What is then left over in most series at once is the run's own
   slowness, such as that of a busy machine, and is taken out.
2. Each is judged alone again, on the calmer values. The share of all values that hold a jump
   becomes the prior of the last pass, so a quiet project needs stronger evidence than a busy one.
3. Where a series' relatives jump, its own prior is raised to the share of them that do. A step too
   small to prove alone is then found, and one that is hard to place moves to its relatives' commit.

Relatives share their noise too, so their evidence is never multiplied: only a jump that one of
them has proved alone lends anything.
"""

from __future__ import annotations

import warnings
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from perfmodel.regressions.levels.gaps import row_medians
from perfmodel.regressions.levels.jumps import Chains
from perfmodel.regressions.levels.noise import LEAST_SCALE, MIN_LEVEL_RUNS
from perfmodel.regressions.levels.placing import steps_and_levels
from perfmodel.regressions.names import class_of, function_of
from perfmodel.regressions.series import Suite

MIN_RUNS = 2 * MIN_LEVEL_RUNS
MIN_FUNCTIONS = 5  # fewer benchmarks cannot speak for the machine
FIRST_PRIOR = 1e-3
FIRST_PRIOR_VALUES = 1000  # how many values it takes to outweigh FIRST_PRIOR
LARGEST_RESPONSE = 2.0  # to a slow run, where the typical series has 1
PROVED = 0.9


class Detection(NamedTuple):
    """Matrices in the shape of the suite's. They are NaN or 0 where it has gaps."""

    values: np.ndarray  # log seconds, less the slowness of each run
    jumps: np.ndarray  # the probability of a jump just before each value
    steps: np.ndarray  # the probability of the step that was placed there, or 0
    levels: np.ndarray


def groups_of(names: list[str] | np.ndarray) -> np.ndarray:
    """A number for each name, equal for equal names."""
    return pd.factorize(np.array(names, dtype=object))[0]


def detect(suite: Suite) -> Detection:
    """The steps of a suite. A series of under `MIN_RUNS` values is all gaps in the answer."""
    is_judged = (~np.isnan(suite.log_values)).sum(axis=1) >= MIN_RUNS
    shape = suite.log_values.shape
    found = Detection(
        np.full(shape, np.nan), np.zeros(shape), np.zeros(shape), np.full(shape, np.nan)
    )
    for kind in (suite.is_time, ~suite.is_time):  # a slow run uses no more memory
        if (rows := is_judged & kind).any():
            judged = _in_three_passes(suite.log_values[rows], suite.benchmarks[rows])
            for whole, part in zip(found, judged, strict=True):
                whole[rows] = part
    return found


def _in_three_passes(raw: np.ndarray, benchmarks: np.ndarray) -> Detection:
    functions = groups_of([function_of(name) for name in benchmarks])
    classes = groups_of([class_of(name) for name in benchmarks])
    alone = _judge(Chains(raw), FIRST_PRIOR)

    calm = Chains(raw - _run_slowness(raw - alone.levels, functions))
    rate = _jump_rate(alone)
    del alone  # each pass's matrices take four times the memory of the values
    calmer = _judge(calm, rate)

    whole_suite = np.zeros(len(raw), dtype=np.int64)
    lent = _lent_prior(calmer, [functions, classes, whole_suite])
    prior = _jump_rate(calmer, among=lent < FIRST_PRIOR) + lent
    del calmer, lent
    return _judge(calm, prior)


def _judge(chains: Chains, prior: np.ndarray | float) -> Detection:
    jumps = chains.jumps(prior)
    steps, levels = steps_and_levels(chains.values, jumps, chains.gaps)
    return Detection(values=chains.values, jumps=jumps, steps=steps, levels=levels)


def _jump_rate(found: Detection, among: np.ndarray | bool = True) -> float:
    """The share of the values that have a step before them."""
    counted = ~np.isnan(found.values) & among
    steps = found.steps[counted].sum() + FIRST_PRIOR * FIRST_PRIOR_VALUES
    return steps / (counted.sum() + FIRST_PRIOR_VALUES)


def _run_slowness(residuals: np.ndarray, functions: np.ndarray) -> np.ndarray:
    """How much of each residual is due to its run.

    A run's slowness is the median over functions, so that one with many parameters has one vote.
    Each series responds to it in its own measure, which is fitted by least squares.
    """
    by_function = pd.DataFrame(residuals).groupby(functions).median().to_numpy()
    has_quorum = (~np.isnan(by_function)).sum(axis=0) >= MIN_FUNCTIONS
    slowness = np.where(has_quorum, row_medians(by_function.T), 0.0)
    is_measured = ~np.isnan(residuals)
    beyond_typical = _without_outliers(residuals - slowness)
    # Ridge regression towards 1, with the weight of one run of typical noise.
    noise = (beyond_typical**2).sum(axis=1) / is_measured.sum(axis=1) + LEAST_SCALE**2
    response = 1 + (beyond_typical @ slowness) / (is_measured @ slowness**2 + 10 * noise)
    return np.outer(np.clip(response, 0, LARGEST_RESPONSE), slowness)


def _without_outliers(residuals: np.ndarray) -> np.ndarray:
    """Residuals clipped at three times their series' mean size, with 0 for a missing one."""
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        limit = 3 * np.nanmean(np.abs(residuals), axis=1, keepdims=True)
    return np.nan_to_num(np.clip(residuals, -limit, limit))


def _lent_prior(found: Detection, groupings: list[np.ndarray]) -> np.ndarray:
    """For each value, the largest share of its relatives that have proved a step at that run."""
    proved = np.where(found.steps >= PROVED, found.jumps, 0.0)
    is_measured = (~np.isnan(found.values)).astype(np.float64)
    lent = np.zeros(proved.shape)
    rows = np.arange(len(proved))
    for groups in groupings:
        members = sparse.csr_array((np.ones(len(rows)), (groups, rows)))
        others_proved = (members @ proved)[groups] - proved
        others_measured = (members @ is_measured)[groups] - is_measured
        lent = np.maximum(lent, others_proved / (others_measured + 1))
    return lent
