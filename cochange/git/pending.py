"""What a branch, the index or the working tree changes, and the commit that it starts from.

The changes run from a *start* to an *end*. The start is HEAD, or the commit where the branch left
its base. The end is the working tree, the index (``staged``), or a commit if nothing is checked
out. History is mined up to the start, so a prediction never sees the changes that it judges.

Unlike the miner, this module runs git with the user's settings, since they say what an edit is
(line ends, filters). It works on a copy of the index, so that nothing is written.
"""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from cochange.common.errors import CochangeError
from cochange.common.sources import is_url, split_source, without_secrets
from cochange.common.wording import counted
from cochange.git import remote
from cochange.git.diffs import RENAME_LIMIT
from cochange.git.repository import (
    GitFailed,
    Repository,
    ask,
    decode,
    find_repository,
    finish_git,
    git_path,
    resolve,
    temporary_folder,
)

_RAW = (
    "--raw",
    "-z",
    "--no-abbrev",
    "--no-ext-diff",
    "--no-textconv",
    "--no-rename-empty",
    f"-l{RENAME_LIMIT}",
)
_UNTRACKED = ("-z", "--others", "--exclude-standard", "--directory", "--no-empty-directory")
_READ_ONLY_VARIABLES = {
    "LC_ALL": "C",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_ALLOW_PROTOCOL": "none",
}
_WRITE_NOTHING = ("core.fsmonitor=false", "core.splitIndex=false", f"core.hooksPath={os.devnull}")
_EDITS_ONLY = ("core.fileMode=false", "diff.autoRefreshIndex=true", "diff.relative=false")


@dataclass(frozen=True)
class Pending:
    """Changes that history does not hold yet. Paths are spelled as in the History of ``source``."""

    source: str  # the repository at the commit before the changes
    edited: tuple[str, ...] = ()  # deleted files too; a renamed file under its old name
    added: tuple[str, ...] = ()
    renamed: tuple[tuple[str, str], ...] = ()  # (old, new), with or without edits
    subfolder: str = ""
    notes: tuple[str, ...] = ()
    folder: str = ""  # where git was asked
    start: str = ""  # the hash of the commit before the changes
    tip: str = ""  # of the last commit among them; ``start`` if none is committed
    # (path as in ``edited``, old blob, new blob). The new one is all zeros if the file was deleted,
    # or if only the working tree holds it.
    blobs: tuple[tuple[str, str, str], ...] = ()


def _index(folder: Path) -> Path | None:
    """The index, unless nothing is checked out."""
    if ask(folder, "rev-parse", "--is-inside-work-tree").strip() != b"true":
        return None
    index = git_path(folder, "--git-path", "index")
    # During `git commit -a`, a hook is told of a temporary index beside the usual one.
    announced = Path(os.environ.get("GIT_INDEX_FILE") or index).resolve()
    if announced.parent == index.parent:
        index = announced
    return index if index.is_file() else None


def _in_work_tree(folder: Path, index: Path, *arguments: str) -> bytes:
    """Run git on a copy of the index, with the user's settings."""
    env = {
        key: value
        for key, value in os.environ.items()
        if not key.startswith("GIT_") or "_CONFIG" in key
    }
    env |= _READ_ONLY_VARIABLES
    command = ["-C", os.fspath(folder), "--no-replace-objects"]
    for setting in (*_WRITE_NOTHING, *_EDITS_ONLY):
        command += ["-c", setting]
    with temporary_folder() as scratch:
        # The copy keeps the index's time, with which git compares the files' times.
        env["GIT_INDEX_FILE"] = shutil.copy2(index, os.path.join(scratch, "index"))
        return finish_git([*command, *arguments], env=env)


def _diff(folder: Path, start: str, end: str, *, index: Path | None, staged: bool) -> bytes:
    """git's raw diff from ``start`` to the index or the working tree; without any, to ``end``."""

    def run(renames: str) -> bytes:
        if index is None:
            return ask(folder, "diff-tree", "-r", *_RAW, renames, start, end, "--")
        flags = ["--no-color", "--ignore-submodules=dirty"]
        if staged:
            flags.append("--cached")
        return _in_work_tree(folder, index, "diff", *_RAW, renames, *flags, start, "--")

    with suppress(GitFailed):  # a partial clone lacks the contents that inexact renames need
        return run("-M")
    try:
        return run("-M100%")
    except GitFailed as error:
        raise CochangeError(
            f"git cannot compare the changes: {error}. Run git status for its advice."
        ) from None


def _branch_point(folder: Path, repository: Repository, base: str) -> str:
    """The commit where the checked revision left ``base``."""
    tip = resolve(folder, base)
    try:
        return ask(folder, "merge-base", tip, repository.revision).decode().strip()
    except GitFailed:
        remedy = (
            "The clone is shallow: run git fetch --unshallow, or check out with fetch-depth: 0."
            if repository.shallow
            else "Give the branch that this one started from."
        )
        raise CochangeError(
            f"{base} and the checked revision have no commit in common. {remedy}"
        ) from None


class _ChangedFile(NamedTuple):
    old: str
    new: str  # the same as ``old``, unless it was renamed
    is_added: bool
    is_edited: bool
    blobs: tuple[str, str]  # old and new


def _changed_files(diff: bytes) -> Iterator[_ChangedFile]:
    fields = iter(diff.split(b"\0")[:-1])
    for header in fields:
        _, _, old_blob, new_blob, status = header.split()
        old = decode(next(fields))
        new = decode(next(fields)) if status.startswith(b"R") else old
        is_hashed = int(new_blob, 16) != 0  # git leaves the working tree's files unhashed
        is_edited = old_blob != new_blob if is_hashed else status != b"R100"
        blobs = old_blob.decode(), new_blob.decode()
        yield _ChangedFile(old, new, is_added=status == b"A", is_edited=is_edited, blobs=blobs)


def _read_diff(diff: bytes, *, source: str, subfolder: str, notes: list[str]) -> Pending:
    """The diff as seen from the subfolder: a move into it adds a file, and a move out deletes."""
    edited: dict[str, tuple[str, str]] = {}
    added, renamed = [], []
    outside = 0
    for file in _changed_files(diff):
        was_inside, is_inside = file.old.startswith(subfolder), file.new.startswith(subfolder)
        old, new = file.old.removeprefix(subfolder), file.new.removeprefix(subfolder)
        if not was_inside and not is_inside:
            outside += 1
        elif file.is_added or not was_inside:
            added.append(new)
        else:
            if is_inside and old != new:
                renamed.append((old, new))
            if file.is_edited or not is_inside:
                edited[old] = file.blobs
    if outside:
        notes = [*notes, f"Not checked: {counted(outside, 'changed file')} outside {subfolder}."]
    return Pending(
        source=source,
        edited=tuple(sorted(edited)),
        added=tuple(sorted(added)),
        renamed=tuple(renamed),
        subfolder=subfolder,
        notes=tuple(notes),
        blobs=tuple((path, *edited[path]) for path in sorted(edited)),
    )


def _untracked_notes(folder: Path, index: Path) -> list[str]:
    untracked = _in_work_tree(folder, index, "ls-files", *_UNTRACKED).split(b"\0")[:-1]
    if not untracked:
        return []
    return [
        f"Not checked: {counted(len(untracked), 'untracked path')}, "
        f"such as {decode(untracked[0])}. A new file counts after git add."
    ]


def _clone_at(place: str, *, cache: bool) -> Path:
    if is_url(place):
        folder, _ = remote.local_clone(place, cache=cache)
        return folder
    if not Path(place).is_dir():
        raise CochangeError(
            f"{place} is not a repository. check needs a clone; for other sources use suggest."
        )
    return Path(place)


def is_unborn(source: str) -> bool:
    """Whether ``source`` is a repository whose current branch awaits its first commit."""
    try:
        branch = decode(ask(source, "symbolic-ref", "HEAD")).strip()
        return not ask(source, "for-each-ref", branch)
    except GitFailed:
        return False


def pending_changes(
    source: str, *, base: str | None = None, staged: bool = False, cache: bool = True
) -> Pending:
    """The changes since the branch left ``base``, or since HEAD, up to the working tree.

    With ``staged`` they end at the index. With ``REPO#REV``, or where nothing is checked out, they
    end at that commit.
    """
    place, rev = split_source(source)
    folder = _clone_at(place, cache=cache)
    repository = find_repository(folder, rev)
    index = None if rev else _index(folder)
    if index is None and (base is None or staged):
        remedy = "Use --base, not --staged." if staged else "Name the branch's start with --base."
        raise CochangeError(f"{without_secrets(source)} has no working tree to check. {remedy}")
    start = repository.revision if base is None else _branch_point(folder, repository, base)
    notes = []
    if index is not None and git_path(folder, "--git-path", "MERGE_HEAD").exists():
        notes.append("A merge is in progress, so the uncommitted changes are not checked.")
        index = None
    if index is not None and not staged:
        notes += _untracked_notes(folder, index)
    diff = _diff(folder, start, repository.revision, index=index, staged=staged)
    pending = _read_diff(
        diff, source=f"{folder}#{start}", subfolder=repository.subfolder, notes=notes
    )
    return replace(pending, folder=str(folder), start=start, tip=repository.revision)
