"""Summing up the groups of a table."""

from __future__ import annotations

import pandas as pd
from pandas.api.typing import DataFrameGroupBy


def aggregated(groups: DataFrameGroupBy, **columns: tuple[str, str]) -> pd.DataFrame:
    """``groups.agg(**columns)``, which on a small table takes five times as long."""
    return pd.DataFrame({name: groups[of].agg(how) for name, (of, how) in columns.items()})
