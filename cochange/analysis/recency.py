"""How much each commit says about today. Ages count back from the history's last commit."""

from __future__ import annotations

import numpy as np
import pandas as pd

from cochange.classify.kinds import is_chore
from cochange.common.memos import memoized
from cochange.history import History, last_time

RECENT_DAYS = 365


@memoized
def ages(history: History) -> np.ndarray:
    """Each commit's age in days. One with no date, or a wrong one, is as old as the one before."""
    times = history.commits["time"]
    days = (last_time(times) - times).dt.total_seconds() / 86_400
    return days.where(days >= 0).ffill().bfill().fillna(0).to_numpy()


def years_ago(history: History, years: int) -> pd.Timestamp:
    """The moment at which a commit would be so many years old."""
    return last_time(history.commits["time"]) - pd.Timedelta(days=years * RECENT_DAYS)


def is_recent(history: History) -> np.ndarray:
    """Whether each commit lies in the history's last year, and is no chore."""
    return (ages(history) < RECENT_DAYS) & ~is_chore(history)


def fading(history: History, half_life_days: float) -> np.ndarray:
    """Each commit's weight: 1 for the last, halving with each half-life, and 0 for a chore."""
    return np.where(is_chore(history), 0, 0.5 ** (ages(history) / half_life_days))
