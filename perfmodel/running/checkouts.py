"""Building and measuring revisions, each in a scratch clone of its own."""

from __future__ import annotations

import os
import shutil
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import TypedDict

from cochange.git.repository import GitFailed, Repository
from cochange.git.scratch import check_out, without_git_pointers
from perfmodel.running.instructions import Counter, counter_for
from perfmodel.running.processes import Command, Run, RunFailed, Runner
from perfmodel.running.recipe import Recipe
from perfmodel.running.uncommitted import Uncommitted
from perfmodel.running.watching import Job, copies_imported, in_front, watched

WHOLE = ""
"""The name of the one value of a command that writes no benchmarks."""


class Reading(TypedDict):
    """What one run gave."""

    values: dict[str, float]  # by benchmark
    seconds: float  # these two are of the whole command, whatever is measured
    cpu: float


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
    uncommitted: Uncommitted | None = None
    lent_files: Mapping[str, tuple[int, bytes]] = field(default_factory=dict)  # mode and content
    read_results: Callable[[Path], dict[str, float]] | None = None
    _warmed_up: set[str] = field(default_factory=set)
    _python_roots: dict[str, list[Path]] = field(default_factory=dict)

    def keep_only(self, commits: Collection[str]) -> None:
        """Free the disk of all other revisions."""
        for place in self.folder.glob("*"):
            if place.name not in commits:
                self._remove(place.name)

    def reading(self, commit: str) -> Reading:
        """Measure the command once."""
        self.make_ready(commit)
        try:
            return self._reading(commit)
        except RunFailed as failure:
            raise Untestable(commit, f"the command {failure}") from None

    def make_ready(self, commit: str) -> None:
        """Build a revision, and make its first run, which fills caches and does not count."""
        if commit in self._warmed_up:
            return
        self._prepare(commit)
        try:
            self._run_on_own_code(commit)
        except RunFailed as failure:
            raise Untestable(commit, f"the command {failure}") from None
        self._warmed_up.add(commit)

    def run(
        self,
        commit: str,
        command: Command,
        *,
        timeout: float | None = None,
        env: Mapping[str, str] | None = None,
    ) -> Run:
        """Run any command in a revision's clone."""
        return self.runner.run(command, self._workplace(commit), env or self._env(commit), timeout)

    def watch(self, commit: str, job: Job, timeout: float | None = None) -> Path:
        """Run the command under `watcher`, and give the folder of what that wrote."""
        folder = self.empty_folder(commit)
        command, env = watched(self.recipe.command, self._env(commit), job, folder)
        self.run(commit, command, timeout=timeout, env=env)
        return folder

    def empty_folder(self, commit: str) -> Path:
        """A new folder beside a revision's clone, which goes when the clone does."""
        folder = self.folder / commit / f"output-{len(os.listdir(self.folder / commit))}"
        folder.mkdir()
        return folder

    def _remove(self, commit: str) -> None:
        self._warmed_up.discard(commit)
        self._built_mark(commit).unlink(missing_ok=True)
        shutil.rmtree(self.folder / commit, ignore_errors=True)

    def _built_mark(self, commit: str) -> Path:
        return self.folder / commit / "built"

    def _clone(self, commit: str) -> Path:
        return self.folder / commit / "clone"

    def _workplace(self, commit: str) -> Path:
        return self._clone(commit) / self.repository.subfolder

    def _env(self, commit: str) -> dict[str, str]:
        env = without_git_pointers(self.recipe.env) | {"PWD": str(self._workplace(commit))}
        return in_front(env, self._python_roots.get(commit, []))

    def _prepare(self, commit: str) -> None:
        if self._built_mark(commit).exists():
            return
        self._remove(commit)  # what an interrupted build left
        try:
            self._check_out(commit)
            if self.recipe.build:
                self.run(commit, self.recipe.build)
        except GitFailed as error:
            raise Untestable(commit, f"it cannot be checked out ({error})") from None
        except RunFailed as failure:
            raise Untestable(commit, f"the build {failure}") from None
        self._built_mark(commit).touch()

    def _check_out(self, commit: str) -> None:
        clone = self._clone(commit)
        if self.uncommitted is not None and commit == self.uncommitted.commit:
            self.uncommitted.check_out(self.repository, clone)
        else:
            check_out(self.repository, commit, clone)
        for path, (mode, content) in self.lent_files.items():
            target = clone / path
            if not os.path.lexists(target) and target.resolve().is_relative_to(clone.resolve()):
                target.parent.mkdir(parents=True, exist_ok=True)
                target.write_bytes(content)
                target.chmod(mode)

    def _run_on_own_code(self, commit: str) -> None:
        """Where Python imports another copy of the project, put the clone's in front of it.

        An editable install would otherwise give every revision the same code, and the same time.
        """
        tops = [self._workplace(commit), self._clone(commit)]

        def copies() -> dict[str, Path]:
            return copies_imported(self.watch(commit, "imports", self.recipe.timeout), tops)

        if found := copies():
            self._python_roots[commit] = sorted(set(found.values()))
            if found := copies():
                raise RunFailed(f"imports {min(found)}, and not the clone's copy of it")

    def _delete(self, commit: str, results: Path) -> None:
        """An earlier run's results must not pass for this one's."""
        if self._workplace(commit).resolve() not in results.resolve().parents:
            raise RunFailed(f"would write {self.recipe.results} outside its own folder")
        if results.is_dir():
            shutil.rmtree(results)
        results.unlink(missing_ok=True)

    @cached_property
    def _counter(self) -> Counter:
        commit = min(self._warmed_up)
        return counter_for(partial(self.run, commit), self.empty_folder(commit))

    def _reading(self, commit: str) -> Reading:
        recipe = self.recipe
        run_here = partial(self.run, commit, timeout=recipe.timeout)
        if recipe.results:
            self._delete(commit, self._workplace(commit) / recipe.results)
        run = run_here(recipe.command)
        if recipe.results and self.read_results:
            values = self.read_results(self._workplace(commit) / recipe.results)
        elif recipe.measure == "instructions":
            values = {WHOLE: self._counter(run_here, recipe.command, self.empty_folder(commit))}
        else:
            values = {WHOLE: recipe.value_of(run)}
        return Reading(values=values, seconds=run.own_seconds, cpu=run.cpu)
