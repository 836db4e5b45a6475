"""Who reviewed each commit, by its Reviewed-by and Acked-by lines."""

from __future__ import annotations

import re

import pandas as pd

from cochange.common.membership import is_among
from cochange.common.memos import memoized
from cochange.common.schemas import make_table
from cochange.history import REVIEWS, History
from cochange.mining.identity.people import recognize

_MARK = "(?i)(?:reviewed|acked)-by:"  # a message without it need not be searched
_REVIEWER = re.compile(r"(?im)^[ \t*-]*(?:reviewed|acked)-by:[ \t]*([^<\n]*)(?:<([^>\n]*)>)?")


@memoized
def reviews(history: History) -> pd.DataFrame:
    """commit and author, for each review: those that are stored, and those in the messages.

    A reviewer must be a person who wrote or co-wrote some commit, but not this one.
    """
    rows = pd.concat([history.reviews, _in_messages(history)]).drop_duplicates()
    rows = rows[~is_among(rows["author"], history.commits["author"][history.commits["bot"]])]
    is_own = pd.MultiIndex.from_frame(rows).isin(
        pd.MultiIndex.from_frame(history.credits[list(REVIEWS)])
    )
    return make_table(REVIEWS, rows[~is_own].sort_values("commit", kind="stable"))


def _in_messages(history: History) -> pd.DataFrame:
    bodies = history.commits["body"]
    commits, mentions = [], []
    for commit, body in bodies[bodies.str.contains(_MARK)].items():
        for name, email in _REVIEWER.findall(body):
            commits.append(commit)
            mentions.append((name.strip().strip('"'), email.strip()))
    people = recognize(history.aliases, mentions) if mentions else []
    return make_table(REVIEWS, pd.DataFrame({"commit": commits, "author": people}).dropna())
