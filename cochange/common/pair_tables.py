"""Reading a table of pairs from each file's side."""

from __future__ import annotations

import pandas as pd


def both_ways(pairs: pd.DataFrame) -> pd.DataFrame:
    """Each pair from either side: path, partner, commits (the path's), and the other columns."""
    from_a = pairs.rename(columns={"file_a": "path", "file_b": "partner", "commits_a": "commits"})
    from_b = pairs.rename(columns={"file_b": "path", "file_a": "partner", "commits_b": "commits"})
    return pd.concat([from_a, from_b], join="inner", ignore_index=True)
