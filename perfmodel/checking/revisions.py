"""The questions that `check` and `bisect` ask of git. The user's repository is only read.

They go to git and not to a History, which may leave commits out and ends at one revision.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from cochange.common.errors import CochangeError
from cochange.common.sources import split_source
from cochange.common.textfiles import to_text
from cochange.git.repository import (
    GitFailed,
    Objects,
    Repository,
    borrow,
    find_repository,
    git_path,
    resolve_from,
    temporary_folder,
)
from cochange.git.worktree import index_of
from cochange.history import HistorySource, as_history
from perfmodel.running.uncommitted import Uncommitted, uncommitted_edits


@dataclass(frozen=True)
class Revisions:
    """The commits of a repository, by their full hashes."""

    objects: Objects

    def parents(self, commit: str) -> list[str]:
        """The first parent first."""
        return self.objects.run("rev-parse", f"{commit}^@").decode().split()

    def fork_point(self, first: str, second: str) -> str | None:
        """The latest commit that leads to both, if there is one."""
        try:
            return self.objects.run("merge-base", first, second).decode().strip()
        except GitFailed:
            return None

    def line(self, old: str, new: str) -> list[str]:
        """A chain of parents from ``old`` to ``new``, by first parents where possible."""
        listing = self.objects.run("rev-list", "--ancestry-path", "--parents", new, f"^{old}")
        rows = [row.split() for row in listing.decode().splitlines()]
        parents = {commit: its_parents for commit, *its_parents in rows}
        line = [new]
        while line[-1] != old:
            line.append(next(one for one in parents[line[-1]] if one in parents or one == old))
        return line[::-1]

    def author_and_subject(self, commit: str) -> list[str]:
        """The author is named as by the mailmap of the repository's revision."""
        mailmap = f"mailmap.blob={self.objects.revision}:.mailmap"
        text = self.objects.run("-c", mailmap, "rev-list", "-1", "--format=%x00%aN%x00%s", commit)
        return to_text(text).removesuffix("\n").split("\0")[1:]

    def writers(self, old: str, new: str, path: str) -> dict[int, str]:
        """The commit that wrote each of a file's lines that were written after ``old``.

        Under 0 is the last commit to change the file, for where lines were only deleted.
        """
        since = [f"{old}..{new}", "--", path]
        blamed = self.objects.run("blame", "--porcelain", *since)
        changes = self.objects.run("--literal-pathspecs", "rev-list", *since).decode().split()
        earlier = set(re.findall(rb"(?m)^(\w+) \d+ \d+.*\n(?:[^\t].*\n)*?boundary$", blamed))
        lines = re.findall(rb"(?m)^(\w{40,}) \d+ (\d+)", blamed)
        written = {int(line): commit.decode() for commit, line in lines if commit not in earlier}
        return {0: changes[0] if changes else new} | written


@dataclass(frozen=True)
class Change:
    """Two revisions of a repository. The newer may be its uncommitted edits."""

    repository: Repository
    revisions: Revisions
    old: str
    new: str
    uncommitted: Uncommitted | None = None
    working_tree: Path | None = None  # its top, if the user named a folder in it


def repository_of(repo: HistorySource) -> tuple[Repository, Path | None]:
    """The repository behind a source; and its folder, if that was named with no revision."""
    if isinstance(repo, str | os.PathLike):
        place, rev = split_source(os.fspath(repo))
        if (folder := Path(place).expanduser()).is_dir():
            return find_repository(folder, rev), None if rev else folder
    history = as_history(repo, lines=False)
    history.require_contents("Running a command")
    source, *others = history.provenance.sources
    if others:
        raise CochangeError(f"This takes one repository, and {history.name} are several.")
    return Repository(source.name, Path(source.location), source.subfolder, source.revision), None


def commit_of(repository: Repository, rev: str) -> str:
    """The full hash that a name has in a repository."""
    return resolve_from(repository.folder, rev, head=repository.revision, name=repository.name)


@contextmanager
def open_change(repo: HistorySource, base: str, head: str | None) -> Iterator[Change]:
    """From where a branch left ``base``, to ``head`` or else to the working tree."""
    repository, folder = repository_of(repo)
    tip = commit_of(repository, head or "HEAD")
    with borrow(repository) as objects, temporary_folder() as store:
        revisions = Revisions(objects)
        fork = revisions.fork_point(commit_of(repository, base), tip)
        if fork is None:
            raise CochangeError(
                f"{base} and {head or 'HEAD'} share no history. If the clone is shallow, run "
                "git fetch --unshallow, or check out with fetch-depth: 0."
            )
        top = edits = None
        if folder is not None and (index := index_of(folder)):
            top = git_path(folder, "--show-toplevel")
            edits = None if head else uncommitted_edits(top, index, repository, store / "objects")
        if edits is not None:
            edits.lend_to(objects.folder)
        yield Change(repository, revisions, fork, edits.commit if edits else tip, edits, top)
