"""Which pairs the findings name. Several sections name pairs, and should not name the same."""

from __future__ import annotations

import posixpath
from contextlib import closing
from itertools import dropwhile
from typing import NamedTuple

import numpy as np
import pandas as pd

from cochange.analysis.changes import changes_of
from cochange.analysis.coupling.currency import focused_commits, is_lively
from cochange.code.edits import edits_logic
from cochange.common.defaults import ALPHA
from cochange.common.pages.findings import Part
from cochange.common.pair_tables import path_pairs
from cochange.common.wording import counted
from cochange.git.versions import Versions
from cochange.reporting.columns import file_link, pair_link
from cochange.reporting.subject import Review

_CANDIDATES = 50
_FEWEST_MEETINGS = 4  # changes of the last year, in commits that are no sweeps
_LEAST_RECENT_SHARE = 0.4  # of the last year's changes to the quieter file
_FEW, _REMNANT = 8, 0.1  # so few recent changes, and so small a part of all, are a pair's last


class Pair(NamedTuple):
    """The part of a row of `cochange.pairs` that a finding tells."""

    file_a: str
    file_b: str
    shared_changes: int
    recent_changes: int

    @property
    def files(self) -> set[str]:
        """Both paths."""
        return {self.file_a, self.file_b}

    def in_words(self, review: Review) -> list[Part]:
        """How often the two change together, seen from the file that changes less."""
        (changes, quieter), (_, other) = sorted(
            (review.recent_changes[path], path) for path in self.files
        )
        shared = f"{self.recent_changes:,} of the {counted(changes, 'change')}"
        parts: list[Part] = ["In the last year, ", pair_link(shared, quieter, other), " to "]
        parts += [file_link(quieter), " also changed ", file_link(other)]
        if review.last_year.changes_by_path[quieter] > changes:
            parts.append(f", not counting changes of over {review.options.max_files} files")
        return parts


def live_pairs(review: Review, table: pd.DataFrame) -> pd.DataFrame:
    """The pairs that a finding may be about.

    They are source code, are more than chance, and have not been accepted. They met in at least
    two changes of the last year, and at least once in a commit that was no sweep.
    """
    is_current = (table["q_value"] < ALPHA) & (table["status"] == "current") & ~table["accepted"]
    table = review.about_code(table[is_current])
    return table[is_lively(table, focused_commits(review.history))]


def with_logic(review: Review, table: pd.DataFrame) -> pd.DataFrame:
    """The pairs of hot code. Declarations, constants and texts follow their code by design."""
    code = review.hot_code["path"]
    return table[table["file_a"].isin(code) & table["file_b"].isin(code)]


def by_strength(table: pd.DataFrame) -> pd.DataFrame:
    """Pairs by the last year's shared changes × Jaccard, doubled for files in different folders."""
    is_apart = [
        posixpath.dirname(file_a) != posixpath.dirname(file_b)
        for file_a, file_b in path_pairs(table)
    ]
    shared = table["shared_changes"]
    jaccard = shared / (table["changes_a"] + table["changes_b"] - shared)
    strength = table["recent_changes"] * jaccard * np.where(is_apart, 2, 1)
    return table.take(np.argsort(-strength.to_numpy(), kind="stable"))


def strongest_pairs(review: Review, table: pd.DataFrame) -> list[Pair]:
    """The `live_pairs` that are most worth acting on, the best first.

    The last year alone must show them, so that a strong past does not pass for the present, and
    it must do so without its wide commits, which bring any two busy files together.
    """
    live = with_logic(review, live_pairs(review, table))
    quieter = np.minimum(*(live[file].map(review.recent_changes) for file in ("file_a", "file_b")))
    year = review.last_year
    goes_on = [
        year.goes_on(year.focused(*pair), at_least=_FEWEST_MEETINGS) for pair in path_pairs(live)
    ]
    is_usual = live["recent_changes"] >= _LEAST_RECENT_SHARE * quieter
    is_usual &= live["recent_changes"] >= np.minimum(_FEW, _REMNANT * live["shared_changes"])
    best = by_strength(live[is_usual & np.array(goes_on, bool)]).head(_CANDIDATES)
    return [Pair(*row) for row in best[list(Pair._fields)].itertuples(index=False)]


def shares_logic(review: Review, pair: Pair) -> bool:
    """Whether enough of the last year's shared changes edit more than imports in both files.

    An edit that cannot be read is taken to do so.
    """
    history = review.history
    if not history.has_contents or history.provenance.grouped:
        return True
    rows = history.changes[history.changes["commit"].isin(review.last_year.focused(*pair.files))]
    rows = rows[history.files["path"].isin(pair.files).to_numpy()[rows["file"]]]
    leads, real = changes_of(history).lead, set()
    with closing(Versions(history.provenance.sources)) as versions:
        for commit in rows["commit"].unique():
            name, paths = history.commits["hash"][commit], rows["path"][rows["commit"] == commit]
            if all(_edits_logic(versions, name, path) for path in paths):
                real.add(leads[commit])
            if len(real) >= _FEWEST_MEETINGS:
                return True
    return False


def _edits_logic(versions: Versions, commit: str, path: str) -> bool:
    old, new = versions.read(f"{commit}^", path), versions.read(commit, path)
    return not old or not new or edits_logic(path, old, new)


def group_of(pair: Pair, pairs: list[Pair]) -> set[str]:
    """The files of ``pair``, and those that ``pairs`` tie to both of them."""
    partners: dict[str, set[str]] = {path: set() for path in pair.files}
    for other in pairs:
        for path in other.files & pair.files:
            partners[path] |= other.files
    return pair.files | (partners[pair.file_a] & partners[pair.file_b])


def hidden_pairs(review: Review) -> list[Pair]:
    """The `strongest_pairs` that no import explains, from the first that `shares_logic` on."""
    labelled = review.labelled_pairs
    if labelled is None:
        return []
    ranked = strongest_pairs(review, labelled[labelled["label"] == "hidden"])
    return list(dropwhile(lambda pair: not shares_logic(review, pair), ranked))
