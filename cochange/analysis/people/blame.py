"""Who wrote the lines that are there now, with people named as the History names them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import pandas as pd

from cochange.analysis.people.owners import is_active
from cochange.common.defaults import ACTIVE_DAYS
from cochange.history import History
from cochange.mining.git.blame import last_commits


def blame_lines(history: History, lines: Mapping[str, Sequence[range]]) -> pd.DataFrame:
    """Who last changed some lines: path, line, hash, author, share, active, a row for each co-author.

    ``lines`` gives each path's ranges of line numbers, which start at 1. Changes of white space and
    commits in .git-blame-ignore-revs are looked through. The author is missing where the commit
    counts for nobody: a bot's, a shallow clone's first, or one outside the History's period.
    """
    history.require_contents("Blame")
    commits = history.commits
    credits = history.credits.assign(
        hash=commits["hash"].array.take(history.credits["commit"].to_numpy())
    )
    credits = credits[commits["size"].to_numpy()[credits["commit"]] > 0].drop_duplicates(
        ["hash", "author"]
    )
    credits = credits.assign(
        active=is_active(history, credits["author"], ACTIVE_DAYS).astype("boolean")
    )
    credits["main"] = credits["author"] == commits["author"].array.take(
        credits["commit"].to_numpy()
    )
    table = last_commits(history, lines).merge(credits, on="hash", how="left")
    table = table.sort_values(
        ["path", "line", "main", "author"], ascending=[True, True, False, True], ignore_index=True
    )
    return table[["path", "line", "hash", "author", "share", "active"]]
