"""Synthetic repositories in which the truth is known, to measure how often the tests are wrong."""

from __future__ import annotations

import numpy as np
import pandas as pd
from scipy import special

from cochange.common.defaults import ALPHA
from perfmodel.link.statistics.correlation import MEASURES, run_tests

WORLDS = ("independent", "size drives both", "size and churn drive both")


def synthetic_units(
    random: np.random.Generator, units: int, world: str, effect: float = 0.0
) -> pd.DataFrame:
    """Files whose commits are dealt to authors by chance, larger files getting more commits and more authors.

    ``effect`` is the correlation between the noise in efficiency and the part of ownership that size does not explain.
    """
    size, extra_churn, spread, noise = random.standard_normal((4, units))
    churn = 0.8 * size + 0.6 * extra_churn
    driver = {
        "independent": 0 * size,
        "size drives both": size,
        "size and churn drive both": (size + churn) / 1.9,
    }[world]
    commits = 2 + random.poisson(np.exp(3.3 + 0.8 * churn))
    crowd = np.exp(0.6 + 0.8 * (size if world == "independent" else driver) + 0.8 * spread)
    people = np.arange(200)
    chances = (crowd / (1 + crowd))[:, None] ** people
    shares = (
        random.multinomial(commits, chances / chances.sum(axis=1, keepdims=True)) / commits[:, None]
    )
    return pd.DataFrame(
        {
            "efficiency": special.expit(
                -1.5 * driver - effect * spread + np.sqrt(1 - effect**2) * noise
            ),
            "owner_share": shares.max(axis=1),
            "authors": (shares > 0).sum(axis=1),
            "minor_contributors": ((shares > 0) & (shares < 0.05)).sum(axis=1),
            "fragmentation": 1 - (shares**2).sum(axis=1),
            "active_share": (shares * (random.random(shares.shape) < 0.5)).sum(axis=1),
            "lines": np.ceil(np.exp(6 + size)),
            "churn": np.ceil(np.exp(7 + 1.2 * churn)),
        }
    )


def calibrate(
    world: str, units: int, *, effect: float = 0.0, trials: int = 1000, seed: int = 0
) -> dict[str, float]:
    """Over many synthetic studies, how often the tests report a link: false positives if ``effect`` is 0, else power.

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
    studies = [
        run_tests(
            synthetic_units(random, units, world, effect),
            "efficiency",
            list(MEASURES),
            permutations=499,
            seed=at,
        )
        for at in range(trials)
    ]
    tests = pd.concat(studies, keys=range(trials), names=["trial", "row"]).dropna()
    any_found = (
        tests.groupby(["controlled", "trial"])["significant"].any().groupby("controlled").mean()
    )
    controlled = tests[tests["controlled"]]
    return {
        "raw": any_found[False],
        "controlled": any_found[True],
        "single": (controlled["p_value"] <= ALPHA).mean(),
        "covers_zero": ((controlled["low"] <= 0) & (controlled["high"] >= 0)).mean(),
        "rho": controlled.loc[controlled["measure"] == "fragmentation", "rho"].mean(),
    }
