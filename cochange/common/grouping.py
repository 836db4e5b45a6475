"""Summing up the groups of a table."""

from __future__ import annotations

from typing import Any

import pandas as pd
from pandas.api.typing import DataFrameGroupBy


def aggregated(groups: DataFrameGroupBy, **columns: tuple[str, str]) -> pd.DataFrame:
    """``groups.agg(**columns)``, which on a small table takes five times as long."""
    return pd.DataFrame({name: groups[of].agg(how) for name, (of, how) in columns.items()})


def sets_by(keys: pd.Series, values: pd.Series) -> dict[Any, set[Any]]:
    """The values that stand beside each key, with the keys in the order of their first row."""
    sets: dict[Any, set[Any]] = {}
    for key, value in zip(keys.tolist(), values.tolist(), strict=True):
        sets.setdefault(key, set()).add(value)
    return sets
