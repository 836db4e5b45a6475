"""From estimates to the study's table: intervals, p-values, and the check by shuffling."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import stats
from statsmodels.stats.multitest import multipletests

from perfmodel.regressions.risk.likelihoods import Estimate

TRAITS = ("hotspot", "fragmented", "unfamiliar", "missing_partner")
COLUMNS = {
    "outcome": "str",
    "trait": "str",
    **dict.fromkeys(["rate_ratio", "low", "high", "p_value", "p_holm"], "float64"),
    "shuffled_alarms": "float64",
    **dict.fromkeys(["commits", "with_trait", "ranges", "with_outcome"], "Int64"),
}
RISK_BANDS = 10  # outcomes are shuffled within each
_ALPHA = 0.05


def _p_values(estimates: Sequence[Estimate]) -> np.ndarray:
    log_ratios, errors, freedom = np.reshape(estimates, (-1, 3)).T
    return 2 * stats.t.sf(np.abs(log_ratios / errors), freedom)


def ratio_rows(outcome: str, estimates: Sequence[Estimate]) -> pd.DataFrame:
    """A row for each trait, with its 95% interval. A missing estimate still counts as a test."""
    log_ratios, errors, freedom = np.transpose(estimates)
    margins = errors * stats.t.isf(_ALPHA / 2, freedom)
    p = _p_values(estimates)
    corrected = multipletests(np.nan_to_num(p, nan=1), method="holm")[1]
    return pd.DataFrame(
        {
            "outcome": outcome,
            "trait": TRAITS,
            "rate_ratio": np.exp(log_ratios),
            "low": np.exp(log_ratios - margins),
            "high": np.exp(log_ratios + margins),
            "p_value": p,
            "p_holm": np.where(np.isnan(p), np.nan, corrected),
        }
    )


def shuffled(outcomes: np.ndarray, bands: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """The outcomes, dealt anew within each band of like risk.

    That keeps what the controls explain, and breaks any tie to the traits.
    """
    dealt = np.empty_like(outcomes)
    dealt[np.argsort(bands, kind="stable")] = outcomes[
        np.argsort(bands + random.random(len(bands)))
    ]
    return dealt


def alarm_share(estimates: Sequence[Estimate]) -> float:
    """The share of the fits with a p-value under 0.05."""
    return (pd.Series(_p_values(estimates)).dropna() < _ALPHA).mean()
