"""What a branch, the index or the working tree changes, and the commit that those changes start from."""

from __future__ import annotations

import os
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from cochange.common.errors import CochangeError, counted
from cochange.common.source_names import split_source
from cochange.mining.git import remote
from cochange.mining.git.plumbing import RENAME_LIMIT
from cochange.mining.git.repository import (
    GitFailed,
    Repository,
    ask,
    decode,
    find_repository,
    finish_git,
    git_path,
    resolve,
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


def _index(folder: Path) -> Path | None:
    """The index, unless nothing is checked out. During ``git commit -a`` a hook is told of a temporary one."""
    if ask(folder, "rev-parse", "--is-inside-work-tree").strip() != b"true":
        return None
    index = git_path(folder, "--git-path", "index")
    told = Path(os.environ.get("GIT_INDEX_FILE") or index).resolve()
    index = told if told.parent == index.parent else index
    return index if index.is_file() else None


def _in_work_tree(folder: Path, index: Path, *arguments: str) -> bytes:
    """Run git on a copy of the index, with the user's settings: they say what an edit is (line ends, filters)."""
    env = {
        key: value
        for key, value in os.environ.items()
        if not key.startswith("GIT_") or "_CONFIG" in key
    }
    env |= {
        "LC_ALL": "C",
        "GIT_OPTIONAL_LOCKS": "0",
        "GIT_NO_LAZY_FETCH": "1",
        "GIT_ALLOW_PROTOCOL": "none",
    }
    settings = [part for setting in (*_WRITE_NOTHING, *_EDITS_ONLY) for part in ("-c", setting)]
    with tempfile.TemporaryDirectory(prefix="cochange-") as scratch:
        env["GIT_INDEX_FILE"] = shutil.copy2(
            index, os.path.join(scratch, "index")
        )  # git compares times with its own
        return finish_git(
            ["-C", os.fspath(folder), "--no-replace-objects", *settings, *arguments], env=env
        )


def _diff(folder: Path, start: str, end: str, index: Path | None, staged: bool) -> bytes:
    def run(renames: str) -> bytes:
        if index is None:
            return ask(folder, "diff-tree", "-r", *_RAW, renames, start, end, "--")
        flags = ["--no-color", "--ignore-submodules=dirty", *["--cached"] * staged]
        return _in_work_tree(folder, index, "diff", *_RAW, renames, *flags, start, "--")

    try:
        return run("-M")
    except GitFailed:  # a partial clone lacks the contents that inexact renames need
        try:
            return run("-M100%")
        except GitFailed as error:
            raise CochangeError(
                f"git cannot compare the changes: {error}. Run git status for its advice."
            ) from None


def _start(folder: Path, repository: Repository, base: str) -> str:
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


def _read_diff(diff: bytes, source: str, subfolder: str, notes: list[str]) -> Pending:
    edited, added, renamed, outside = [], [], [], 0
    fields = iter(diff.split(b"\0")[:-1])
    for about in fields:
        _, _, old_blob, new_blob, status = about.split()
        old = decode(next(fields))
        new = decode(next(fields)) if status.startswith(b"R") else old
        was_inside, is_inside = old.startswith(subfolder), new.startswith(subfolder)
        old, new = old.removeprefix(subfolder), new.removeprefix(subfolder)
        if not was_inside and not is_inside:
            outside += 1
        elif status == b"A" or not was_inside:
            added.append(new)
        else:
            renamed += [(old, new)] * (is_inside and old != new)
            hashed = int(new_blob, 16) != 0  # git leaves the working tree's files unhashed
            untouched = old_blob == new_blob if hashed else status == b"R100"
            edited += [old] * (not is_inside or not untouched)
    if outside:
        notes.append(f"Not checked: {counted(outside, 'changed file')} outside {subfolder}.")
    return Pending(
        source,
        tuple(sorted({*edited})),
        tuple(sorted(added)),
        tuple(renamed),
        subfolder,
        tuple(notes),
    )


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
    """The changes since the branch left ``base`` (by default, since HEAD), up to the working tree or the index.

    With ``REPO#REV``, or where nothing is checked out, they end at that commit.
    """
    place, rev = split_source(source)
    folder = remote.local_clone(place, cache=cache)[0] if remote.is_url(place) else Path(place)
    if not folder.is_dir():
        raise CochangeError(
            f"{place} is not a repository. check needs a clone; for other sources use suggest."
        )
    repository = find_repository(folder, rev)
    index = None if rev else _index(folder)
    if index is None and (base is None or staged):
        remedy = "Use --base, not --staged." if staged else "Name the branch's start with --base."
        raise CochangeError(
            f"{remote.without_secrets(source)} has no working tree to check. {remedy}"
        )
    start = repository.revision if base is None else _start(folder, repository, base)
    before, notes = f"{folder}#{start}", []
    if index is not None and git_path(folder, "--git-path", "MERGE_HEAD").exists():
        notes.append("A merge is in progress, so the uncommitted changes are not checked.")
        index = None
    if index is not None and not staged:
        others = [
            "ls-files",
            "-z",
            "--others",
            "--exclude-standard",
            "--directory",
            "--no-empty-directory",
        ]
        if untracked := _in_work_tree(folder, index, *others).split(b"\0")[:-1]:
            notes.append(
                f"Not checked: {counted(len(untracked), 'untracked path')}, such as {decode(untracked[0])}. "
                "A new file counts after git add."
            )
    return _read_diff(
        _diff(folder, start, repository.revision, index, staged),
        before,
        repository.subfolder,
        notes,
    )
