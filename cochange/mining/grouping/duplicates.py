"""The commits that repeat or undo an earlier one: cherry-picks, backports and reverts."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import chain, pairwise

import numpy as np
import pandas as pd

from cochange.history import History
from cochange.mining.grouping.branches import NOBODY, Branches
from cochange.mining.grouping.patches import sums_by_commit
from cochange.mining.grouping.texts import found_in
from cochange.mining.sorting import among

Links = Iterator[tuple[int, int]]
"""Pairs of an earlier commit, and one that seems to be its duplicate."""

_HASH_DIGITS = 7
_HASH = r"(?P<it>[0-9a-f]{7})[0-9a-f]*"
_PICKED = (
    r"(?im)^[(\[ ]*(?:cherry[- ]picked from|backport(?:ed)? (?:of|from)|upstream)"
    rf"(?: commit)? {_HASH}\b"
)
_REVERTED = rf"This reverts commit {_HASH}\b"
_UNDOES = r"(?i)^(?:\S+ )?(?P<it>revert|reapply|reland)"
_UNDONE_SUBJECT = r'^Revert "(?P<it>.+)"'
# "[1.x] Title (#9) (#12)" and "Backport PR #9 on branch 1.x" repeat request 9.
_FIRST_OF_TWO_NUMBERS = r"(?i)\((?:#|gh-)(?P<it>\d+)\) \((?:#|gh-)\d+\)$"
_BACKPORTED_NUMBER = r"(?i)^(?:(?:\S+ )?Backport (?:of )?(?:PR )?|\[PR )#(?P<it>\d+)"
# "[1.x] Title (#12)" repeats "Title (#9)" of another branch.
_TITLE_ON_A_BRANCH = r"^\[v?\d+\.[\dx.]+\]:? (?P<it>.+?)(?: \(#\d+\))?$"
_TITLE = r"^(?P<it>[^\[].*) \(#\d+\)$"
_OWN_NUMBER = r"\(#(?P<it>\d+)\)$"
_MERGED_NUMBER = r"^Merge pull request #(?P<it>\d+)"
_GERRIT_ID = r"(?m)^Change-Id: (?P<it>I[0-9a-f]{40})"
_DAYS_TO_REVERT = 30  # an edit that is undone later, without saying so, had served its purpose


def _references(targets: dict[int, str], names: dict[int, str]) -> Links:
    """From the last earlier commit of that name, or else from the first that refers to it."""
    known: dict[str, int] = {}
    for commit in sorted(targets.keys() | names.keys()):
        if commit in targets and (earlier := known.setdefault(targets[commit], commit)) < commit:
            yield earlier, commit
        if commit in names:
            known[names[commit]] = commit


def _by_messages(commits: pd.DataFrame) -> Links:
    subjects, bodies = commits["subject"], commits["body"]
    # The message of a squashed request lists the reverts inside it too, so its subject must agree.
    undoing = found_in(subjects, _UNDOES)
    reverts = {row: it for row, it in found_in(bodies, _REVERTED).items() if row in undoing}
    hashes = dict(enumerate(commits["hash"].str[:_HASH_DIGITS].tolist()))
    yield from _references(found_in(bodies, _PICKED) | reverts, hashes)
    undone = found_in(subjects, _UNDONE_SUBJECT)
    yield from _references(undone, subjects[subjects.isin(undone.values())].to_dict())
    backports = found_in(subjects, _FIRST_OF_TWO_NUMBERS) | found_in(subjects, _BACKPORTED_NUMBER)
    numbers = found_in(subjects, _OWN_NUMBER) | found_in(subjects, _MERGED_NUMBER)
    yield from _references(backports, numbers)


def _alike(keys: pd.DataFrame) -> Links:
    """Each two successive commits that agree in all columns."""
    repeated = keys[keys.duplicated(keep=False)]
    groups = repeated.groupby(list(keys)).ngroup().sort_values(kind="stable")
    for (earlier, group), (later, next_group) in pairwise(groups.items()):
        if group == next_group >= 0:
            yield earlier, later


def _by_stamps(history: History, branches: Branches) -> Links:
    """A cherry-pick keeps the author, the date and the subject, even if it has to be adapted."""
    commits, changes = history.commits, history.changes
    stamps = commits.loc[commits["subject"] != "", ["time", "author", "subject"]]
    stamps = stamps[stamps["time"].duplicated(keep=False)]
    if any(branches.parents):
        yield from (link for link in _alike(stamps) if branches.are_parallel(*link))
        ids = pd.Series(found_in(commits["body"], _GERRIT_ID), dtype="str").to_frame("id")
        yield from (link for link in _alike(ids) if branches.are_parallel(*link))
    else:  # a script can make several commits in one second, so the sizes must agree too
        sizes = changes["added"].fillna(0).to_numpy("int64") << 32 | changes["deleted"].fillna(
            0
        ).to_numpy("int64")
        shapes = sums_by_commit(changes["commit"], changes["file"].to_numpy(), sizes, len(commits))
        timed = stamps[stamps["time"] != stamps["time"].dt.floor("D")]  # some logs hold only days
        yield from _alike(timed.assign(shape=shapes[timed.index]))


def _by_titles(subjects: pd.Series, branches: Branches) -> Links:
    """A backport often keeps the title, behind the name of its branch."""
    if backports := found_in(subjects, _TITLE_ON_A_BRANCH):
        links = _references(backports, found_in(subjects, _TITLE))
        yield from (link for link in links if branches.are_parallel(*link))


def _by_patches(history: History, branches: Branches, patches: np.ndarray) -> Links:
    """The same patch on a parallel branch, or its reverse soon after."""
    commits, changes = history.commits, history.changes
    files = sums_by_commit(changes["commit"], changes["file"].to_numpy(), 1, len(commits))
    modifies = np.isin(commits["commit"], changes["commit"][changes["status"] == "M"])
    days = ((commits["time"] - commits["time"].min()).dt.total_seconds() / 86_400).to_numpy()
    keys = pd.DataFrame({"patch": np.abs(patches), "files": files})[(patches != 0) & (files != 0)]
    for earlier, later in _alike(keys):
        if patches[earlier] == patches[later]:
            if branches.are_parallel(earlier, later):
                yield earlier, later
        elif modifies[later] and days[later] - days[earlier] <= _DAYS_TO_REVERT:
            yield earlier, later


def originals(
    history: History, branches: Branches, heads: np.ndarray, patches: Sequence[np.ndarray]
) -> np.ndarray:
    """For each commit, the first one that it repeats or undoes, or NOBODY.

    Whatever a message says, a commit that mostly changes other files than that change is new work.
    """
    commit, file = (history.changes[name].to_numpy() for name in ("commit", "file"))
    starts = commit.searchsorted(np.arange(len(heads) + 1))
    changed = np.sort(heads[commit] << 32 | file)
    links = chain(
        _by_messages(history.commits),
        _by_stamps(history, branches),
        _by_titles(history.commits["subject"], branches),
        *(_by_patches(history, branches, numbers) for numbers in patches),
    )
    found = np.full(len(heads), NOBODY)
    for earlier, later in links:
        own = heads[earlier] << 32 | file[starts[later] : starts[later + 1]]
        if len(own) and found[later] == NOBODY and 2 * among(own, changed).sum() >= len(own):
            found[later] = earlier
    for later in np.flatnonzero(found != NOBODY).tolist():
        if found[found[later]] != NOBODY:
            found[later] = found[found[later]]
    return found
