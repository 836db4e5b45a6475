"""Leaving out the pairs that say nothing about design."""

from __future__ import annotations

import pandas as pd

from cochange.classify.roles import set_aside
from cochange.common.membership import is_among
from cochange.history import History


def without_set_aside(history: History, table: pd.DataFrame) -> pd.DataFrame:
    """The pairs in which neither file is a lock file, a changelog or the like."""
    noise = history.files["path"][set_aside(history)]
    return table[~is_among(table["file_a"], noise) & ~is_among(table["file_b"], noise)]


def without_noise(history: History, pairs: pd.DataFrame) -> pd.DataFrame:
    """`without_set_aside`, and without the pairs that mostly chores made, such as releases."""
    return without_set_aside(history, pairs[2 * pairs["chore_shared"] < pairs["shared"]])
