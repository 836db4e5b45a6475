"""Reading a table of pairs from each file's side."""

from __future__ import annotations

import pandas as pd


def both_ways(pairs: pd.DataFrame) -> pd.DataFrame:
    """Each pair from either side: path, partner, commits (the path's), and the pair's other columns."""
    return pd.concat(
        [
            pairs.rename(
                columns={
                    f"file_{own}": "path",
                    f"file_{other}": "partner",
                    f"commits_{own}": "commits",
                }
            )
            for own, other in ("ab", "ba")
        ],
        join="inner",
        ignore_index=True,
    )
