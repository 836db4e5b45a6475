"""Who took part in the last year's changes to some files."""

from __future__ import annotations

import numpy as np
import pandas as pd

from cochange.analysis.changes import changes_of
from cochange.analysis.incidence import edits
from cochange.analysis.people.owners import file_credits, is_swept
from cochange.analysis.recency import RECENT_DAYS, ages, is_recent
from cochange.classify.roles import roles
from cochange.history import History, people_by_arrival
from cochange.mining.identity.committers import committers
from cochange.mining.identity.reviews import reviews

_LEAST_TO_SUGGEST = 0.2  # of the changes, for anyone but the first
_MOST_SUGGESTED = 2


class Participation:
    """People take part in a change as an author, a reviewer, or the one who merged."""

    def __init__(self, history: History) -> None:
        changes, commits = changes_of(history), history.commits
        rows = edits(history)
        rows = rows[(is_recent(history) & ~changes.is_duplicate)[rows["commit"]]]
        rows = rows[~commits["bot"].to_numpy()[rows["commit"]]]
        self._edits = rows.assign(
            change=changes.lead[rows["commit"]], is_swept=is_swept(history, rows)
        )
        self._sizes = commits["size"].to_numpy()
        self._is_code = roles(history) == "code"
        self._credits = file_credits(history)
        merged = committers(history, self._edits["commit"].drop_duplicates())
        parts = pd.concat(
            [commits[["commit", "author"]], history.credits, reviews(history), merged]
        )
        parts = parts[ages(history)[parts["commit"]] < RECENT_DAYS]
        by_person = pd.Series(changes.lead[parts["commit"]]).groupby(parts["author"].to_numpy())
        self._changes_of: dict[str, set[int]] = by_person.agg(set).to_dict()
        self._arrivals = people_by_arrival(history)

    def _in(self, files: np.ndarray) -> pd.DataFrame:
        return self._edits[np.isin(self._edits["file"].to_numpy(), files)]

    def counts(self, files: np.ndarray) -> dict[str, int]:
        """recent_changes of some files, and code_changes of the source code among them."""
        rows = self._in(files)
        in_code = rows["change"][self._is_code[rows["file"]]]
        return {"recent_changes": rows["change"].nunique(), "code_changes": in_code.nunique()}

    def taken_part(self, people: set[str], files: np.ndarray) -> int:
        """In how many changes to the files one of these people took part."""
        theirs = set().union(*(self._changes_of.get(person, ()) for person in people))
        return len(theirs.intersection(self._in(files)["change"].tolist()))

    def is_around(self, people: set[str]) -> bool:
        """Whether one of them took part in anything."""
        return not people.isdisjoint(self._changes_of)

    def main_authors(self, files: np.ndarray) -> pd.Index:
        """Who wrote most of the files' changes. One change makes nobody an owner, nor do sweeps."""
        rows = self._in(files)
        part = rows.groupby("commit")["file"].transform("size") / self._sizes[rows["commit"]]
        is_sweep = rows["is_swept"] & (part < 1 / 2)
        rows = rows[~is_sweep].merge(self._credits, on="commit")
        counts = rows.groupby("author")["change"].nunique()
        counts = counts[counts > 1].sort_index(key=self._arrivals.get_indexer)
        counts = counts.sort_values(ascending=False, kind="stable").head(_MOST_SUGGESTED)
        is_first = np.arange(len(counts)) == 0
        return counts.index[is_first | (counts >= _LEAST_TO_SUGGEST * rows["change"].nunique())]
