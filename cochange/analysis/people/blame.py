"""Who wrote the lines that are there now, with people named as the History names them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import pandas as pd

from cochange.analysis.people.owners import is_active
from cochange.common.arguments import require_history
from cochange.common.defaults import ACTIVE_DAYS
from cochange.history import History
from cochange.mining.git.blame import last_commits


def _credits_by_hash(history: History) -> pd.DataFrame:
    """hash, author, share, active, and main: whether this is the author and not a co-author."""
    credits = history.credits
    commits = history.commits.take(credits["commit"].to_numpy()).reset_index(drop=True)
    credits = credits.assign(hash=commits["hash"], main=credits["author"] == commits["author"])
    credits = credits[commits["size"] > 0].drop_duplicates(["hash", "author"])
    active = is_active(history, credits["author"], ACTIVE_DAYS)
    return credits.assign(active=active.astype("boolean"))


def blame_lines(history: History, lines: Mapping[str, Sequence[range]]) -> pd.DataFrame:
    """Who last changed some lines: a row for each line and co-author.

    Changes of white space and commits in .git-blame-ignore-revs are looked through. It needs the
    repository itself.

    Parameters
    ----------
    history
        From `mine`.
    lines
        Each path's ranges of line numbers, which start at 1.

    Returns
    -------
    path, line, hash
    author, share, active
        Missing where the commit counts for nobody: a bot's, a shallow clone's first, or one
        outside the History's period.
    """
    require_history(history)
    history.require_contents("Blame")
    table = last_commits(history, lines).merge(_credits_by_hash(history), on="hash", how="left")
    table = table.sort_values(
        ["path", "line", "main", "author"], ascending=[True, True, False, True], ignore_index=True
    )
    return table[["path", "line", "hash", "author", "share", "active"]]
