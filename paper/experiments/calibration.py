"""Synthetic repositories in which the truth is known, to measure how often the tests are wrong."""

from __future__ import annotations

import numpy as np
import pandas as pd
from scipy import special

from cochange.common.defaults import ALPHA
from perfmodel.link.statistics.correlation import MEASURES, run_tests

WORLDS = ("independent", "size drives both", "size and churn drive both")

_PEOPLE = 200
_MINOR_SHARE = 0.05
_PERMUTATIONS = 499


def synthetic_units(
    random: np.random.Generator, units: int, world: str, effect: float = 0.0
) -> pd.DataFrame:
    """Files whose commits are dealt to authors by chance. Larger files get more of both.

    The ``world`` says what else drives both efficiency and ownership, and so could pass for a link
    between them. ``effect`` is the true link: the correlation between the noise in efficiency and
    the part of ownership that size does not explain.
    """
    size, extra_churn, spread, noise = random.standard_normal((4, units))
    churn = 0.8 * size + 0.6 * extra_churn
    drivers = {
        "independent": np.zeros(units),
        "size drives both": size,
        "size and churn drive both": (size + churn) / 1.9,
    }
    driver = drivers[world]
    crowd_driver = size if world == "independent" else driver
    shares = _authors_shares(
        random,
        commits=2 + random.poisson(np.exp(3.3 + 0.8 * churn)),
        crowd=np.exp(0.6 + 0.8 * crowd_driver + 0.8 * spread),
    )
    is_active = random.random(shares.shape) < 0.5
    efficiency = special.expit(-1.5 * driver - effect * spread + np.sqrt(1 - effect**2) * noise)
    return pd.DataFrame(
        {
            "efficiency": efficiency,
            "owner_share": shares.max(axis=1),
            "authors": (shares > 0).sum(axis=1),
            "minor_contributors": ((shares > 0) & (shares < _MINOR_SHARE)).sum(axis=1),
            "fragmentation": 1 - (shares**2).sum(axis=1),
            "active_share": (shares * is_active).sum(axis=1),
            "lines": np.ceil(np.exp(6 + size)),
            "churn": np.ceil(np.exp(7 + 1.2 * churn)),
        }
    )


def _authors_shares(
    random: np.random.Generator, *, commits: np.ndarray, crowd: np.ndarray
) -> np.ndarray:
    """Each person's share of each file's commits.

    People's chances fall off geometrically, and more slowly where the ``crowd`` is larger.
    """
    chances = (crowd / (1 + crowd))[:, None] ** np.arange(_PEOPLE)
    dealt = random.multinomial(commits, chances / chances.sum(axis=1, keepdims=True))
    return dealt / commits[:, None]


def calibrate(
    world: str, units: int, *, effect: float = 0.0, trials: int = 1000, seed: int = 0
) -> dict[str, float]:
    """How often the tests report a link in many synthetic studies.

    That is the rate of false positives if ``effect`` is 0, and else the power.

    Returns
    -------
    raw, controlled
        The share of studies with any significant measure, after correction.
    single
        The share of controlled tests with p ≤ 0.05, before correction.
    covers_zero
        The share of controlled intervals that hold 0.
    rho
        The mean controlled correlation with fragmentation.
    """
    random = np.random.default_rng(seed)
    studies = []
    for trial in range(trials):
        table = synthetic_units(random, units, world, effect)
        studies.append(
            run_tests(table, "efficiency", list(MEASURES), permutations=_PERMUTATIONS, seed=trial)
        )
    tests = pd.concat(studies, keys=range(trials), names=["trial", "row"]).dropna()
    found_in_trial = tests.groupby(["controlled", "trial"])["significant"].any()
    any_found = found_in_trial.groupby("controlled").mean()
    controlled = tests[tests["controlled"]]
    return {
        "raw": any_found[False],
        "controlled": any_found[True],
        "single": (controlled["p_value"] <= ALPHA).mean(),
        "covers_zero": ((controlled["low"] <= 0) & (controlled["high"] >= 0)).mean(),
        "rho": controlled.loc[controlled["measure"] == "fragmentation", "rho"].mean(),
    }
