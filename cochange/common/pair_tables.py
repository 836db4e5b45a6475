"""Reading a table of pairs: row by row, or from each file's side."""

from __future__ import annotations

import pandas as pd


def path_pairs(pairs: pd.DataFrame) -> list[tuple[str, str]]:
    """file_a and file_b of each row."""
    return list(zip(pairs["file_a"].tolist(), pairs["file_b"].tolist(), strict=True))


def commits_by_path(pairs: pd.DataFrame) -> dict[str, int]:
    """The commits of each file that is in a pair."""
    commits: dict[str, int] = {}
    for side in "ab":
        paths, counts = pairs[f"file_{side}"].tolist(), pairs[f"commits_{side}"].tolist()
        commits.update(zip(paths, counts, strict=True))
    return commits


def both_ways(pairs: pd.DataFrame) -> pd.DataFrame:
    """Each pair from either side: path, partner, commits (the path's), and the other columns."""
    from_a = pairs.rename(columns={"file_a": "path", "file_b": "partner", "commits_a": "commits"})
    from_b = pairs.rename(columns={"file_b": "path", "file_a": "partner", "commits_b": "commits"})
    return pd.concat([from_a, from_b], join="inner", ignore_index=True)
