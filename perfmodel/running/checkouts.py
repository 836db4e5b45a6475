"""Building and timing revisions, each in a scratch clone of its own."""

from __future__ import annotations

import shutil
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from cochange.git.repository import GitFailed, Repository
from cochange.git.scratch import check_out, without_git_pointers
from perfmodel.running.processes import Command, Run, RunFailed, Runner
from perfmodel.running.recipe import Recipe


class Untestable(Exception):
    """A revision could not be checked out, built or timed."""

    def __init__(self, commit: str, reason: str) -> None:
        super().__init__(reason)
        self.commit = commit


@dataclass
class Checkouts:
    """Clones under ``folder`` that borrow the repository's objects. A build is made once."""

    repository: Repository
    recipe: Recipe
    runner: Runner
    folder: Path
    _warmed_up: set[str] = field(default_factory=set)

    def keep_only(self, commits: Collection[str]) -> None:
        """Free the disk of all other revisions."""
        for place in self.folder.glob("*"):
            if place.name not in commits:
                self._remove(place.name)

    def seconds(self, commit: str) -> float:
        """Time the command once. A revision's first run, which fills caches, does not count."""
        if commit not in self._warmed_up:
            self._prepare(commit)
            self._time(commit)
            self._warmed_up.add(commit)
        return self._time(commit)

    def _remove(self, commit: str) -> None:
        self._warmed_up.discard(commit)
        self._built_mark(commit).unlink(missing_ok=True)
        shutil.rmtree(self.folder / commit, ignore_errors=True)

    def _built_mark(self, commit: str) -> Path:
        return self.folder / commit / "built"

    def _clone(self, commit: str) -> Path:
        return self.folder / commit / "clone"

    def _prepare(self, commit: str) -> None:
        if self._built_mark(commit).exists():
            return
        self._remove(commit)  # what an interrupted build left
        try:
            check_out(self.repository, commit, self._clone(commit))
            if self.recipe.build:
                self._run(commit, self.recipe.build)
        except GitFailed as error:
            raise Untestable(commit, f"it cannot be checked out ({error})") from None
        except RunFailed as failure:
            raise Untestable(commit, f"the build {failure}") from None
        self._built_mark(commit).touch()

    def _time(self, commit: str) -> float:
        try:
            return self.recipe.time_of(self._run(commit, self.recipe.command, self.recipe.timeout))
        except RunFailed as failure:
            raise Untestable(commit, f"the command {failure}") from None

    def _run(self, commit: str, command: Command, timeout: float | None = None) -> Run:
        folder = self._clone(commit) / self.repository.subfolder
        env = without_git_pointers(self.recipe.env) | {"PWD": str(folder)}
        return self.runner.run(command, folder, env, timeout)
