"""What `check` says of a branch: the files that it forgot, and who should review it.

A file is not judged if its edit is cosmetic; what a commit's message says excuses nothing. Nor is a
file asked for on account of a pair that the settings accept.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain

import pandas as pd

from cochange.analysis.faults.remarks import remarks
from cochange.analysis.people.experts import experts
from cochange.analysis.prediction.suggest import COLUMNS, forgotten
from cochange.analysis.structure.pending import new_problems
from cochange.classify.kinds import is_chore
from cochange.classify.roles import set_aside
from cochange.classify.settings import settings_of
from cochange.code.edits import is_cosmetic
from cochange.common.arguments import described, require_probability
from cochange.common.defaults import MAX_FILES
from cochange.common.errors import CochangeError, require_at_least
from cochange.common.notes import collected, note, pass_on, warn
from cochange.common.patterns import Globs
from cochange.common.public import public
from cochange.common.schemas import make_table
from cochange.common.sources import SourceName
from cochange.common.wording import counted
from cochange.derived import subset
from cochange.git.pending import Pending, is_unborn, new_contents, pending_changes
from cochange.git.repository import GitFailed, decode
from cochange.git.snapshot import MAX_SOURCE_BYTES, objects_of, read_blobs
from cochange.git.worktree import current_user
from cochange.history import History, by_arrival
from cochange.loading import mine
from cochange.reshape.selection import path_mask, select

REVIEWERS = {"author": "str", "score": "float64", "reason": "str"}


@public
def check(
    repo: SourceName = ".",
    *,
    base: str | None = None,
    staged: bool = False,
    min_score: float = 0.5,
    top: int = 10,
    reviewers: int = 2,
    structure: bool = True,
    max_files: int = MAX_FILES,
    include: Globs = None,
    exclude: Globs = None,
    cache: bool = True,
    read: Callable[[str], History] | None = None,
) -> pd.DataFrame:
    """Files that a branch or the working tree probably forgot, judged from the earlier history.

    Parameters
    ----------
    repo
        A clone. With ``#REV``, that revision is checked, and not the working tree.
    base
        Check all that changed since the branch left this revision. By default, only what is not
        committed.
    staged
        Leave out unstaged changes.
    min_score, top
        Name no file with a lower score, and at most this many.
    reviewers
        Suggest at most this many people to review the changes; 0 for none.
    structure
        Also look for new cycles and new imports against the layers, as `structure` defines them.
    max_files
        As in `suggest`.
    include, exclude
        Judge and suggest only the files that `select` would keep.
    cache
        As in `mine`.
    read
        In place of `mine`, a function that reads the earlier history from the source it is given.

    Returns
    -------
    DataFrame
        As from `suggest`. ``attrs["changed"]`` lists the changed paths, and ``attrs["reviewers"]``
        has a record of author, score and reason for each reviewer. ``attrs["remarks"]`` says which
        edited code needs many fixes, and which is new to the author.
        ``attrs["structure"]`` has
        one of problem, source, target, line and reason for each import that breaks the design.
        ``attrs["anchors"]`` has, for each row's path, the changed file that calls for it and a
        changed line there.

    Examples
    --------
    Inside a repository:

    >>> import cochange as cc
    >>> cc.check(".").columns.tolist()
    ['path', 'score', 'reason']
    """
    if not isinstance(repo, str | os.PathLike):
        raise CochangeError(f"check needs a clone's folder or URL, and got {described(repo)}.")
    repo = os.fspath(repo)
    require_at_least(1, top=top)
    require_at_least(0, reviewers=reviewers)
    require_probability(min_score=min_score)
    if staged and base is None and is_unborn(repo):  # a hook must not block the first commit
        warn("There is no history yet to learn from.")
        table = make_table(COLUMNS)
        table.attrs.update(changed=(), reviewers=(), structure=(), remarks=())
        return table
    pending = pending_changes(repo, base=base, staged=staged, cache=cache)
    history = (read or partial(mine, lines=False, cache=cache))(pending.source)
    history = select(history, include=include, exclude=exclude)
    paths = pd.Series([*pending.edited, *pending.added], dtype="str")
    pending = _without(pending, set(paths[~path_mask(paths, include=include, exclude=exclude)]))
    table = _warnings(history, pending, least_score=min_score, top=top, max_files=max_files)
    own = _own_authors(history, pending)
    table.attrs.update(
        changed=(*pending.edited, *pending.added),
        reviewers=tuple(_reviewers(history, pending, own, top=reviewers).to_dict("records")),
        remarks=tuple(remarks(history, pending.edited, own, max_files)),
        structure=tuple(new_problems(history, pending) if structure else ()),
        subfolder=pending.subfolder,
        anchors=_anchors(history, pending, table),
    )
    return table


def _contents(history: History, pending: Pending) -> Iterator[tuple[str, bytes, bytes]]:
    """Each edited file's path, and what it held before and holds now."""
    (source,) = history.provenance.sources
    wanted = [old_blob.encode() for _, old_blob, _ in pending.blobs]
    with objects_of(source) as objects:
        contents = {blob.decode(): head for blob, head, _ in read_blobs(objects, wanted)}
        written = new_contents(pending, objects, lambda path: path not in pending.added)
    renamed = dict(pending.renamed)
    for path, old_blob, _ in pending.blobs:
        yield path, contents.get(old_blob) or b"", written.get(renamed.get(path, path)) or b""


def _cosmetic_files(history: History, pending: Pending) -> set[str]:
    """The edited files in which only layout, comments or the version number changed."""
    cosmetic = set()
    for path, old, new in _contents(history, pending):
        if not old or not new or old == new or max(len(old), len(new)) >= MAX_SOURCE_BYTES:
            continue
        if is_cosmetic(path, old, new):
            cosmetic.add(path)
    return cosmetic


def _anchors(history: History, pending: Pending, table: pd.DataFrame) -> dict[str, tuple[str, int]]:
    """For each warning, a changed line: if possible, in the first file that its reason names."""
    if table.empty:
        return {}
    lines = {
        path: _changed_line(old, new)
        for path, old, new in _contents(history, pending)
        if new and path in pending.edited
    } | dict.fromkeys(pending.added, 1)
    lines = lines or dict.fromkeys(pending.edited, 1)  # they were all deleted
    anchors = {}
    for path, reason in zip(table["path"], table["reason"], strict=True):
        words = f"{reason} ".replace(", ", " ").replace("; ", " ")
        named = [(words.find(f" {partner} "), partner) for partner in lines]
        _, partner = min([one for one in named if one[0] >= 0] or named)
        anchors[path] = dict(pending.renamed).get(partner, partner), lines[partner]
    return anchors


def _changed_line(old: bytes, new: bytes) -> int:
    """The first line that is new, and so is in any diff; or else the first that differs."""
    before, after = (text.removesuffix(b"\n").split(b"\n") for text in (old, new))
    known = set(before)
    fresh = (number for number, line in enumerate(after, 1) if line not in known)
    moved = (number for number, (a, b) in enumerate(zip(before, after, strict=False), 1) if a != b)
    return next(chain(fresh, moved), len(after))


def _without(pending: Pending, paths: set[str]) -> Pending:
    return replace(
        pending,
        edited=tuple(path for path in pending.edited if path not in paths),
        added=tuple(path for path in pending.added if path not in paths),
    )


def _warnings(
    history: History, pending: Pending, *, least_score: float, top: int, max_files: int
) -> pd.DataFrame:
    """The rows of `forgotten` from ``least_score`` up that no chore or accepted pair explains."""
    changed = {*pending.edited, *pending.added}
    already_changed = {dict(pending.renamed).get(path, path) for path in changed}

    def judged(past: History, excused: set[str]) -> pd.DataFrame:
        rest = _without(pending, excused)
        table = forgotten(past, rest, top=top + len(excused), max_files=max_files)
        is_warning = (table["score"] >= least_score) & ~table["path"].isin(already_changed)
        return table[is_warning].head(top)

    with collected() as notes:  # they hold only if this judgement is the last
        table = judged(history, set())
    if table.empty:  # as it mostly is; so the rest, which reads diffs, seldom costs any time
        pass_on(notes)
        return table

    chores = changed & _cosmetic_files(history, pending)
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
            with collected():
                from_others = judged(history, chores | accepted)
            rows = [table[table["path"] != path], from_others[from_others["path"] == path]]
            table = pd.concat(rows)
    return table.sort_values("score", ascending=False, kind="stable", ignore_index=True)


def _own_authors(history: History, pending: Pending) -> set[str]:
    """The people behind the changes, as the History names them."""
    branch = f"{pending.start}..{pending.tip}"
    with objects_of(history.provenance.sources[0]) as objects:
        log = objects.run("rev-list", "--no-merges", "--format=%an%x00%ae", branch, "--")
    people = [line.split("\0") for line in decode(log).split("\n") if "\0" in line]
    if not people:
        with suppress(GitFailed):
            people = [list(current_user(pending.folder))]
    names = {name for name, _ in people}
    emails = {email.lower() for _, email in people}
    aliases = history.aliases
    is_own = aliases["name"].isin(names) | aliases["email"].str.lower().isin(emails - {""})
    return names | set(aliases["author"][is_own])


def _reviewers(history: History, pending: Pending, own: set[str], *, top: int) -> pd.DataFrame:
    """The active people who know the edited files best, other than the changes' own authors.

    ``score`` is a person's mean score in `experts` over those files.
    """
    edited = history.files["path"].isin(pending.edited) & history.files["alive"]
    to_review = edited & ~set_aside(history)  # a line in the changelog needs no expert
    paths = history.files["path"][to_review if to_review.any() else edited].tolist()
    if not paths or not top:
        return make_table(REVIEWERS)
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
    table = table.reset_index().sort_values(
        ["score", "author"], ascending=[False, True], key=by_arrival(history)
    )
    return make_table(REVIEWERS, table.head(top))
