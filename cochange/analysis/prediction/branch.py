"""What `check` says of a branch: the files that it forgot, and who should review it.

A chore forgets nothing. So a file is not judged if its edit is cosmetic, or if only chore commits
changed it. Nor is a file asked for on account of a pair that the settings accept.
"""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from cochange.analysis.people.experts import experts
from cochange.analysis.prediction.suggest import forgotten
from cochange.classify.edits import is_cosmetic
from cochange.classify.kinds import is_chore
from cochange.classify.messages import kind_of_message
from cochange.classify.settings import CHORES, settings_of
from cochange.common.notes import collected, note
from cochange.common.schemas import make_table
from cochange.common.wording import counted
from cochange.git.pending import Pending, pending_changes
from cochange.git.repository import GitFailed, borrow, decode, find_repository
from cochange.git.snapshot import MAX_SOURCE_BYTES, objects_of, read_blobs
from cochange.git.worktree import current_user
from cochange.history import History, subset

REVIEWERS = {"author": "str", "score": "float64", "reason": "str"}


@dataclass(frozen=True)
class BranchCommit:
    """One of the commits that are being checked."""

    hash: str
    name: str
    email: str
    subject: str
    body: str
    paths: frozenset[str]


def branch_commits(pending: Pending) -> list[BranchCommit]:
    """The committed part of the changes, merges aside."""
    if pending.start == pending.tip:
        return []
    fields = "--format=%x01%H%x02%an%x02%ae%x02%s%x02%b%x02"
    options = ["--no-merges", "--no-renames", "--no-relative", "--no-show-signature", "--name-only"]
    with borrow(find_repository(Path(pending.folder), pending.tip)) as objects:
        log = objects.run("log", *options, "-z", fields, f"{pending.start}..{pending.tip}", "--")
    commits = []
    for record in decode(log).split("\x01")[1:]:
        with suppress(ValueError):  # a message that holds our separators is taken for no chore
            name, author, email, subject, body, listed = record.split("\x02")
            paths = listed.removeprefix("\0").removeprefix("\n").split("\0")
            inside = frozenset(path.removeprefix(pending.subfolder) for path in paths if path)
            commits.append(BranchCommit(name, author, email, subject, body, inside))
    return commits


def _cosmetic_files(history: History, pending: Pending) -> set[str]:
    """The edited files in which only layout, comments or the version number changed."""
    (source,) = history.provenance.sources
    wanted = [blob.encode() for _, *blobs in pending.blobs for blob in blobs if int(blob, 16)]
    with objects_of(source) as objects:
        contents = {blob.decode(): head for blob, head, _ in read_blobs(objects, wanted)}
    cosmetic = set()
    for path, old_blob, new_blob in pending.blobs:
        old = contents.get(old_blob)
        new = contents.get(new_blob)
        if not int(new_blob, 16):
            new = _in_work_tree(Path(pending.folder, path))
        if not old or not new or old == new or max(len(old), len(new)) >= MAX_SOURCE_BYTES:
            continue
        if is_cosmetic(path, old, new):
            cosmetic.add(path)
    return cosmetic


def _in_work_tree(path: Path) -> bytes | None:
    with suppress(OSError):
        if path.is_file() and not path.is_symlink():
            with path.open("rb") as file:
                return file.read(MAX_SOURCE_BYTES)
    return None


def _chore_files(history: History, pending: Pending, commits: list[BranchCommit]) -> set[str]:
    """The files that only chore commits changed."""
    kinds = pd.Series([kind_of_message(commit.subject) for commit in commits], dtype=object)
    table = pd.DataFrame(commits, columns=["hash", "subject", "body"]).astype("str")
    for verdict, matched in settings_of(history).kind_overrides(table):
        kinds[matched] = verdict.name
    of_chores: set[str] = set()
    of_others: set[str] = set()
    for commit, kind in zip(commits, kinds, strict=True):
        (of_chores if kind in CHORES else of_others).update(commit.paths)
    if not of_chores - of_others:
        return set()
    committed = pending_changes(f"{pending.folder}#{pending.tip}", base=pending.start)
    edited_since = {path for path, _, _ in set(pending.blobs) - set(committed.blobs)}
    return of_chores - of_others - edited_since


def _without(pending: Pending, paths: set[str]) -> Pending:
    return replace(
        pending,
        edited=tuple(path for path in pending.edited if path not in paths),
        added=tuple(path for path in pending.added if path not in paths),
    )


def warnings_for(
    history: History,
    pending: Pending,
    commits: list[BranchCommit],
    *,
    least_score: float,
    top: int,
    max_files: int,
) -> pd.DataFrame:
    """The rows of `forgotten` from ``least_score`` up that no chore or accepted pair explains."""
    changed = {*pending.edited, *pending.added}
    already_changed = {dict(pending.renamed).get(path, path) for path in changed}

    def judged(past: History, excused: set[str]) -> pd.DataFrame:
        rest = _without(pending, excused)
        table = forgotten(past, rest, top=top + len(excused), max_files=max_files)
        is_warning = (table["score"] >= least_score) & ~table["path"].isin(already_changed)
        return table[is_warning].head(top)

    table = judged(history, set())
    if table.empty:  # as it mostly is; so the rest, which reads diffs, seldom costs any time
        return table

    chores = changed & (_cosmetic_files(history, pending) | _chore_files(history, pending, commits))
    if chores:
        note(
            f"Not judged: {counted(len(chores), 'file')} changed by a chore, such as {min(chores)}."
        )
    is_past_chore = is_chore(history)
    if is_past_chore.any():  # releases would tie together all files that hold the version
        history = subset(history, commits=~is_past_chore)
    table = judged(history, chores)

    settings = settings_of(history)
    for path in table["path"].tolist():
        accepted = {other for other in changed - chores if settings.accepts(path, other)}
        if accepted:
            note(f"{path} and {min(accepted)} are an accepted pair.")
            from_others = judged(history, chores | accepted)
            rows = [table[table["path"] != path], from_others[from_others["path"] == path]]
            table = pd.concat(rows)
    return table.sort_values("score", ascending=False, kind="stable", ignore_index=True)


def _own_authors(history: History, pending: Pending, commits: list[BranchCommit]) -> set[str]:
    """The people behind the changes, as the History names them."""
    names = {commit.name for commit in commits}
    emails = {commit.email.lower() for commit in commits}
    if not commits:
        with suppress(GitFailed):
            name, email = current_user(pending.folder)
            names.add(name)
            emails.add(email.lower())
    aliases = history.aliases
    is_own = aliases["name"].isin(names) | aliases["email"].str.lower().isin(emails - {""})
    return names | set(aliases["author"][is_own])


def reviewers_for(
    history: History, pending: Pending, commits: list[BranchCommit], *, top: int
) -> pd.DataFrame:
    """The active people who know the edited files best, other than the changes' own authors.

    ``score`` is a person's mean score in `experts` over those files.
    """
    living = set(history.files["path"][history.files["alive"]])
    paths = [path for path in pending.edited if path in living]
    if not paths or not top:
        return make_table(REVIEWERS)
    own = _own_authors(history, pending, commits)
    with collected():  # its notes are about a table of experts
        known = experts(history, paths, top=top + len(own))
    known = known[known["active"] & ~known["author"].isin(own)]
    known = known.sort_values("score", ascending=False, kind="stable")
    best = known.drop_duplicates("author").set_index("author")
    table = pd.DataFrame(
        {
            "score": known.groupby("author")["score"].sum() / len(paths),
            "reason": best["path"] + ": " + best["reason"],
        }
    )
    table = table.reset_index().sort_values(["score", "author"], ascending=[False, True])
    return make_table(REVIEWERS, table.head(top))
