"""The working tree as a commit, which exists only in a folder of our own.

git is not shown the repository's objects while it writes these. It would otherwise renew the time
of any that are there already, and so write to the repository.
"""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path

from cochange.common.errors import CochangeError
from cochange.common.notes import note
from cochange.common.wording import counted, listing
from cochange.git.repository import Objects, Repository, borrow, decode, finish_git
from cochange.git.scratch import check_out
from cochange.git.worktree import WorkTree

MAX_UNTRACKED_BYTES = 256 * 2**20

_ALTERNATES = "objects/info/alternates"
_COMMIT = "tree {tree}\nparent {parent}\nauthor - <> 0 +0000\ncommitter - <> 0 +0000\n\nEdits\n"


@dataclass(frozen=True)
class Uncommitted:
    """A commit on top of ``parent``, whose new objects are in the folder ``objects``."""

    commit: str
    parent: str
    objects: Path

    def lend_to(self, git_folder: Path) -> None:
        """Let a git folder of our own read the commit."""
        with (git_folder / _ALTERNATES).open("ab") as alternates:
            alternates.write(os.fsencode(self.objects.as_posix()) + b"\n")

    def check_out(self, repository: Repository, folder: Path) -> None:
        """Make a clone at the commit in a new folder."""
        check_out(repository, self.parent, folder)
        self.lend_to(folder / ".git")
        finish_git(["-C", os.fspath(folder), "checkout", "--quiet", "--detach", self.commit])


def uncommitted_edits(
    top: Path, index: Path, repository: Repository, store: Path
) -> Uncommitted | None:
    """The edits, and the new files that git does not ignore. None if there are neither."""
    with borrow(repository) as objects:
        tree = WorkTree(top, index, objects)
        names = ["--name-only", "--no-renames", "-z"]
        untracked = _untracked(tree, top)
        if not untracked and not tree.diff(*names, repository.revision, "--"):
            return None
        paths = tree.diff(*names) + b"".join(path + b"\0" for path in untracked)
        commit = _write_commit(objects, tree, paths)
        (objects.folder / "objects").rename(store)
    return Uncommitted(commit, repository.revision, store)


def _untracked(tree: WorkTree, top: Path) -> list[bytes]:
    listed = tree.run("ls-files", "-z", "--others", "--exclude-standard").split(b"\0")[:-1]
    files = [path for path in listed if not path.endswith(b"/")]  # not other repositories
    names = listing([decode(path) for path in files], limit=3)
    if sum((top / os.fsdecode(path)).lstat().st_size for path in files) > MAX_UNTRACKED_BYTES:
        raise CochangeError(
            f"The untracked files ({names}) pass the limit of {MAX_UNTRACKED_BYTES >> 20} MB. "
            "List those that the command does not need in .gitignore or .git/info/exclude."
        )
    if files:
        note(f"The working tree includes {counted(len(files), 'untracked file')}: {names}.")
    return files


def _write_commit(objects: Objects, tree: WorkTree, paths: bytes) -> str:
    (objects.folder / _ALTERNATES).unlink()
    with_modes = ["-c", f"core.fileMode={os.name == 'posix'}"]
    update = ["update-index", "--add", "--remove", "--replace", "-z", "--stdin"]
    tree.run(*with_modes, *update, input=paths)
    root = tree.run("write-tree", "--missing-ok").decode().strip()
    text = _COMMIT.format(tree=root, parent=objects.revision).encode()
    return objects.run("hash-object", "-t", "commit", "-w", "--stdin", input=text).decode().strip()
