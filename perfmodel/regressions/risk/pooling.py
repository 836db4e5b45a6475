"""From log rate ratios to intervals and p-values, for one project or for several together."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtr

_Z_95 = 1.959964


class Pooled(NamedTuple):
    """The mean of the projects' effects."""

    log_ratio: float
    error: float


def pool(log_ratios: np.ndarray, errors: np.ndarray) -> Pooled:
    """DerSimonian and Laird's random-effects mean. Missing estimates are left out."""
    known = ~np.isnan(log_ratios)
    if not known.any():
        return Pooled(np.nan, np.nan)
    effects = log_ratios[known]
    variances = errors[known] ** 2
    weights = 1 / variances
    spread = weights @ (effects - np.average(effects, weights=weights)) ** 2  # Cochran's Q
    excess = spread - (len(effects) - 1)

    if len(effects) > 1 and excess > 0:
        between_projects = excess / (weights.sum() - (weights**2).sum() / weights.sum())
        weights = 1 / (variances + between_projects)
    return Pooled(np.average(effects, weights=weights), weights.sum() ** -0.5)


def p_values(log_ratios: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """Two-sided, against a ratio of 1."""
    return 2 * ndtr(-np.abs(log_ratios / errors))


def holm(p: np.ndarray) -> np.ndarray:
    """Holm's correction. A missing p-value still counts as a test."""
    order = np.argsort(p)
    adjusted = np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return adjusted.clip(max=1)


def ratio_columns(log_ratios: np.ndarray, errors: np.ndarray) -> pd.DataFrame:
    """For one family of hypotheses: each ratio, its 95% interval and its p-values."""
    p = p_values(log_ratios, errors)
    return pd.DataFrame(
        {
            "rate_ratio": np.exp(log_ratios),
            "low": np.exp(log_ratios - _Z_95 * errors),
            "high": np.exp(log_ratios + _Z_95 * errors),
            "p_value": p,
            "p_holm": holm(p),
        }
    )
