"""Which pairs the findings name. Several sections name pairs, and should not name the same."""

from __future__ import annotations

import posixpath
from contextlib import closing
from itertools import compress, dropwhile
from typing import NamedTuple

import numpy as np
import pandas as pd

from cochange.analysis.coupling.currency import focused_commits, is_lively
from cochange.code.edits import edits_logic
from cochange.common.defaults import ALPHA
from cochange.common.membership import is_among
from cochange.common.memos import memoized
from cochange.common.pages.findings import Part
from cochange.common.pair_tables import path_pairs
from cochange.common.wording import counted
from cochange.git.cache import remembered
from cochange.git.versions import Versions
from cochange.reporting.columns import file_link, pair_link
from cochange.reporting.subject import Review

_MOST_READ = 20  # of a pair's commits, the latest
_FEWEST_MEETINGS = 4  # changes of the last year, in commits that are no sweeps
_FEWEST_CENTRED, _LEAST_OF_A_COMMIT = 3, 0.3  # changes, and the part of their lines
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


def _live_code_pairs(review: Review) -> pd.DataFrame:
    """The `live_pairs` of hot code. Declarations and constants follow their code by design."""
    table, code = live_pairs(review, review.shown_pairs), review.hot_code["path"]
    return table[is_among(table["file_a"], code) & is_among(table["file_b"], code)]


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


@memoized
def strongest_pairs(review: Review) -> list[Pair]:
    """The `live_pairs` that are most worth acting on, the best first.

    The last year alone must show them, so that a strong past does not pass for the present, and
    it must do so without its wide commits, which bring any two busy files together.
    """
    live = _live_code_pairs(review)
    quieter = np.minimum(*(live[file].map(review.recent_changes) for file in ("file_a", "file_b")))
    year = review.last_year
    is_usual = live["recent_changes"] >= _LEAST_RECENT_SHARE * quieter
    is_usual &= live["recent_changes"] >= np.minimum(_FEW, _REMNANT * live["shared_changes"])
    best = map(Pair._make, by_strength(live[is_usual])[list(Pair._fields)].itertuples(index=False))
    return [
        pair for pair in best if year.goes_on(year.focused(*pair.files), at_least=_FEWEST_MEETINGS)
    ]


def is_at_the_heart(review: Review, pair: Pair, *, at_least: int) -> bool:
    """Whether the two files hold a good part of so many of the year's changes, and share logic."""
    year = review.last_year
    shared = year.focused(*pair.files)
    lines = {commit: sum(year.lines[path, commit] for path in pair.files) for commit in shared}
    is_centred = year.count(year.centred(lines, part=_LEAST_OF_A_COMMIT)) >= at_least
    return is_centred and shares_logic(review, pair)


def shares_logic(review: Review, pair: Pair) -> bool:
    """Whether enough of the last year's shared changes edit more than imports in both files.

    An edit that cannot be read is taken to do so.
    """
    history = review.history
    if not history.has_contents or history.provenance.grouped:
        return True
    commits = sorted(review.last_year.focused(*pair.files))[-_MOST_READ:]
    rows = history.changes[np.isin(history.changes["commit"].to_numpy(), commits)]
    rows = rows[history.files["path"].take(rows["file"]).isin(pair.files).to_numpy()]
    edits = [
        (history.commits["hash"][commit], rows["path"][rows["commit"] == commit].tolist())
        for commit in commits
    ]

    def read() -> list[bool]:
        with closing(Versions(history.provenance.sources)) as versions:
            return [all(_edits_logic(versions, name, path) for path in own) for name, own in edits]

    real = compress(commits, remembered(history, "logic", edits, read))
    return review.last_year.count(list(real)) >= _FEWEST_MEETINGS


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


def unexplained_pairs(review: Review) -> list[Pair]:
    """The `strongest_pairs` that no import explains."""
    labelled = review.labelled_pairs
    if labelled is None:
        return []
    hidden = set(path_pairs(labelled[labelled["label"] == "hidden"]))
    return [pair for pair in strongest_pairs(review) if pair[:2] in hidden]


@memoized
def hidden_pairs(review: Review) -> list[Pair]:
    """The `unexplained_pairs`, from the first that `is_at_the_heart` of some changes."""

    def is_doubtful(pair: Pair) -> bool:
        return not is_at_the_heart(review, pair, at_least=_FEWEST_CENTRED)

    return list(dropwhile(is_doubtful, unexplained_pairs(review)))
