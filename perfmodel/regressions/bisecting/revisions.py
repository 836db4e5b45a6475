"""The questions that a bisection asks of git. The user's repository is only read."""

from __future__ import annotations

import os
from pathlib import Path

import cochange as cc
from cochange.common.errors import CochangeError
from perfmodel.regressions.git import GitError, git


class Revisions:
    """The commit graph of a folder's repository, or of the cached clone of a URL."""

    def __init__(self, source: str | os.PathLike[str]) -> None:
        self._folder = Path(source).expanduser()
        if not self._folder.is_dir():
            history = cc.mine(os.fspath(source), lines=False)
            history.require_contents("Bisecting")
            self._folder = Path(history.provenance.sources[0].location)
        try:
            common = git(self._folder, "rev-parse", "--git-common-dir")
        except GitError as error:
            raise CochangeError(f"Cannot bisect in {source}: {error}") from None
        self.git_folder = (self._folder / common).resolve()
        self.subfolder = git(self._folder, "rev-parse", "--show-prefix")

    def resolve(self, name: str) -> str:
        """The full hash of a revision."""
        try:
            named = git(self._folder, "rev-parse", "--verify", "--end-of-options", name)
            return git(self._folder, "rev-parse", "--verify", f"{named}^{{commit}}")
        except GitError:
            raise CochangeError(
                f"{self._folder} has no revision {name!r}. Give a branch, a tag or a commit."
            ) from None

    def parents(self, commit: str) -> list[str]:
        """The first parent first."""
        return git(self._folder, "rev-parse", f"{commit}^@").split()

    def fork_point(self, first: str, second: str) -> str | None:
        """The latest commit that leads to both, if there is one."""
        try:
            return git(self._folder, "merge-base", first, second)
        except GitError:
            return None

    def line(self, old: str, new: str) -> list[str]:
        """A chain of parents from ``old`` to ``new``, by first parents where possible."""
        listing = git(self._folder, "rev-list", "--ancestry-path", "--parents", new, f"^{old}")
        rows = [row.split() for row in listing.splitlines()]
        parents = {commit: its_parents for commit, *its_parents in rows}
        line = [new]
        while line[-1] != old:
            line.append(next(one for one in parents[line[-1]] if one in parents or one == old))
        return line[::-1]

    def authors_and_subjects(self, commits: list[str]) -> list[tuple[str, str]]:
        """For each of the commits."""
        described = []
        for commit in commits:
            text = git(self._folder, "rev-list", "-1", "--format=%x00%aN%x00%s", commit)
            _, author, subject = text.split("\0")
            described.append((author, subject))
        return described
