"""What a branch, the index or the working tree changes, and the commit that it starts from.

The changes run from a *start* to an *end*. The start is HEAD, or the commit where the branch left
its base. The end is the working tree, the index (``staged``), or a commit if nothing is checked
out. History is mined up to the start, so a prediction never sees the changes that it judges.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from cochange.common.errors import CochangeError
from cochange.common.notes import note
from cochange.common.sources import PREFIX, is_url, locate, split_source, without_secrets
from cochange.common.wording import counted, option
from cochange.git import remote
from cochange.git.diffs import RENAME_LIMIT
from cochange.git.repository import (
    GitFailed,
    Objects,
    Repository,
    ask,
    borrow,
    decode,
    find_repository,
    git_path,
    resolve,
)
from cochange.git.snapshot import MAX_SOURCE_BYTES, read_blobs
from cochange.git.worktree import WorkTree, index_of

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


@dataclass(frozen=True)
class Pending:
    """Changes that history does not hold yet. Paths are spelled as in the History of ``source``."""

    source: str  # the repository at the commit before the changes
    edited: tuple[str, ...] = ()  # deleted files too; a renamed file under its old name
    added: tuple[str, ...] = ()
    renamed: tuple[tuple[str, str], ...] = ()  # (old, new), with or without edits
    subfolder: str = ""
    folder: str = ""  # where git was asked
    start: str = ""  # the hash of the commit before the changes
    tip: str = ""  # of the last commit among them; ``start`` if none is committed
    # (path as in ``edited``, old blob, new blob). The new one is all zeros if the file was deleted,
    # or if only the working tree holds it.
    blobs: tuple[tuple[str, str, str], ...] = ()
    written: tuple[tuple[str, str], ...] = ()  # (new path, new blob) of all but the deleted files
    removed: tuple[str, ...] = ()  # the paths that are gone: deleted, or renamed


def _diff(objects: Objects, start: str, tree: WorkTree | None, *, staged: bool) -> bytes:
    """git's raw diff from ``start`` to the index or the working tree, or else to the revision."""

    def run(renames: str) -> bytes:
        if tree is None:
            return objects.run("diff-tree", "-r", *_RAW, renames, start, objects.revision, "--")
        return tree.diff(*_RAW, renames, *(["--cached"] if staged else []), start, "--")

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
    is_deleted: bool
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
        yield _ChangedFile(old, new, status == b"A", status == b"D", is_edited, blobs)


def _read_diff(diff: bytes, *, source: str, subfolder: str) -> Pending:
    """The diff as seen from the subfolder: a move into it adds a file, and a move out deletes."""
    edited: dict[str, tuple[str, str]] = {}
    added, renamed, written, removed = [], [], [], []
    outside = 0
    for file in _changed_files(diff):
        was_inside, is_inside = file.old.startswith(subfolder), file.new.startswith(subfolder)
        old, new = file.old.removeprefix(subfolder), file.new.removeprefix(subfolder)
        if is_inside and not file.is_deleted:
            written.append((new, file.blobs[1]))
        if was_inside and (file.is_deleted or file.old != file.new):
            removed.append(old)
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
        note(f"Not checked: {counted(outside, 'changed file')} outside {subfolder}.")
    return Pending(
        source=source,
        edited=tuple(sorted(edited)),
        added=tuple(sorted(added)),
        renamed=tuple(renamed),
        subfolder=subfolder,
        blobs=tuple((path, *edited[path]) for path in sorted(edited)),
        written=tuple(written),
        removed=tuple(removed),
    )


def _in_work_tree(path: Path) -> bytes | None:
    with suppress(OSError):
        if path.is_file() and not path.is_symlink():
            with path.open("rb") as file:
                return file.read(MAX_SOURCE_BYTES)
    return None


def new_contents(
    pending: Pending, objects: Objects, wanted: Callable[[str], object]
) -> dict[str, bytes | None]:
    """What the changes leave in the wanted files, by new path. None if it cannot be read."""
    blobs = {path: blob.encode() for path, blob in pending.written if wanted(path)}
    hashed = [blob for blob in blobs.values() if int(blob, 16)]
    stored = {blob: head for blob, head, _ in read_blobs(objects, hashed)}
    return {
        path: stored.get(blob) if int(blob, 16) else _in_work_tree(Path(pending.folder, path))
        for path, blob in blobs.items()
    }


def _note_doubts(tree: WorkTree, pending: Pending) -> None:
    """Say what the working tree holds that could not be judged."""
    if untracked := tree.run("ls-files", *_UNTRACKED).split(b"\0")[:-1]:
        note(
            f"Not checked: {counted(len(untracked), 'untracked path')}, "
            f"such as {decode(untracked[0])}. A new file counts after git add."
        )
    if unfiltered := tree.unfiltered([path for path, _, new in pending.blobs if not int(new, 16)]):
        note(
            f"A filter that the clone's own settings name is never run, so "
            f"{counted(len(unfiltered), 'file')} may only seem edited, such as {unfiltered[0]}. "
            f"After git add, {option('staged', True)} is exact."
        )


def _clone_at(place: str, *, cache: bool) -> Path:
    if is_url(place):
        return remote.local_clone(place, cache=cache)
    advice = "check needs a clone; for other sources use suggest."
    if place.startswith(PREFIX) or not (folder := locate(place, advice=advice).path).is_dir():
        raise CochangeError(f"{place} is not a repository. {advice}")
    return folder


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
    index = None if rev else index_of(folder)
    if index is None and (base is None or staged):
        remedy = f"Name the branch's start with {option('base')}."
        if staged:
            remedy = f"Use {option('base')}, not {option('staged')}."
        raise CochangeError(f"{without_secrets(source)} has no working tree to check. {remedy}")
    start = repository.revision if base is None else _branch_point(folder, repository, base)
    if index is not None and git_path(folder, "--git-path", "MERGE_HEAD").exists():
        note("A merge is in progress, so the uncommitted changes are not checked.")
        index = None
    with borrow(repository) as objects:
        tree = None if index is None else WorkTree(folder, index, objects)
        diff = _diff(objects, start, tree, staged=staged)
        pending = _read_diff(diff, source=f"{folder}#{start}", subfolder=repository.subfolder)
        if tree is not None and not staged:
            _note_doubts(tree, pending)
    return replace(pending, folder=str(folder), start=start, tip=repository.revision)
