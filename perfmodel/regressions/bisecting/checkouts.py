"""Building and timing revisions, each in a scratch clone of its own."""

from __future__ import annotations

import math
import re
import shutil
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from cochange.common.errors import CochangeError
from perfmodel.regressions.bisecting.revisions import Revisions
from perfmodel.regressions.git import GitError, git, without_git_pointers

_LAST_BYTES = 2**20  # of a command's output, which is all that is searched for its time
_LONGEST_QUOTE = 200

Command = str | Sequence[str]
"""Text runs in the shell, and a list runs as it is."""


class Untestable(Exception):
    """A revision could not be checked out, built or timed."""

    def __init__(self, commit: str, reason: str) -> None:
        super().__init__(reason)
        self.commit = commit


@dataclass(frozen=True)
class Recipe:
    """What to do at each revision."""

    command: Command
    build: Command | None = None
    metric: str | None = None  # a regular expression whose group is the time in the output
    timeout: float | None = None
    env: Mapping[str, str] = field(default_factory=dict, repr=False)

    def __post_init__(self) -> None:
        if not "".join(self.command).strip():
            raise CochangeError("Give the command to time, as in: -- python benchmark.py")
        if self.timeout is not None and not 0 < self.timeout < threading.TIMEOUT_MAX:
            raise CochangeError(f"timeout (--timeout) must be above 0 seconds, not {self.timeout}.")
        try:
            has_one_group = self.metric is None or re.compile(self.metric).groups == 1
        except re.error as error:
            raise CochangeError(f"metric (--metric) is no regular expression: {error}.") from None
        if not has_one_group:
            raise CochangeError(
                "metric (--metric) needs one group around the number, as in 'took ([0-9.]+)'."
            )


class _Failed(Exception):
    """A command did not give a time. The message completes "the command …"."""


def _kill_with_children(process: subprocess.Popen[bytes]) -> None:
    import psutil

    with suppress(psutil.Error):
        for child in psutil.Process(process.pid).children(recursive=True):
            with suppress(psutil.Error):
                child.kill()
    process.kill()


def _run(
    command: Command, folder: Path, env: Mapping[str, str], timeout: float | None = None
) -> tuple[float, str]:
    """The seconds that a command took, and the end of its output."""
    with tempfile.TemporaryFile() as output:
        start = time.perf_counter()
        try:
            process = subprocess.Popen(
                command,
                shell=isinstance(command, str),
                cwd=folder,
                env=without_git_pointers(env) | {"PWD": str(folder)},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        except OSError as error:
            raise _Failed(f"could not start ({error.strerror}: {error.filename})") from None
        # wait(timeout) polls, which would blur the time by up to 50 ms.
        alarm = threading.Timer(timeout or threading.TIMEOUT_MAX, _kill_with_children, [process])
        try:
            alarm.start()
            status = process.wait()
            seconds = time.perf_counter() - start
        finally:
            alarm.cancel()
            if process.poll() is None:
                _kill_with_children(process)
                process.wait()
        output.seek(max(output.seek(0, 2) - _LAST_BYTES, 0))
        text = output.read().decode(errors="replace")

    if status == -signal.SIGINT:
        raise KeyboardInterrupt  # which is no fault of this revision
    if status and timeout and seconds >= timeout:
        raise _Failed(f"took over {timeout:g} s")
    if status:
        last_line = text.strip().rpartition("\n")[2][-_LONGEST_QUOTE:]
        raise _Failed(f"exited with {status}" + (f" ({last_line})" if last_line else ""))
    return seconds, text


def _printed_time(metric: str, output: str) -> float:
    matches = re.findall(metric, output, re.MULTILINE)
    if not matches:
        raise _Failed("printed nothing that matches the metric")
    with suppress(ValueError):
        if 0 < float(matches[-1]) < math.inf:
            return float(matches[-1])
    raise _Failed(f"printed {matches[-1][:_LONGEST_QUOTE]!r}, which is no number above 0")


class Checkouts:
    """Clones under ``folder`` that borrow the repository's objects. A build is made once."""

    def __init__(self, revisions: Revisions, recipe: Recipe, folder: Path) -> None:
        self._revisions = revisions
        self._recipe = recipe
        self._folder = folder
        self._warmed_up: set[str] = set()

    def keep_only(self, commits: Collection[str]) -> None:
        """Free the disk of all other revisions."""
        for place in self._folder.glob("*"):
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
        shutil.rmtree(self._folder / commit, ignore_errors=True)

    def _built_mark(self, commit: str) -> Path:
        return self._folder / commit / "built"

    def _clone(self, commit: str) -> Path:
        return self._folder / commit / "clone"

    def _prepare(self, commit: str) -> None:
        if self._built_mark(commit).exists():
            return
        self._remove(commit)  # what an interrupted build left
        clone = self._clone(commit)
        clone.mkdir(parents=True)
        try:
            source = str(self._revisions.git_folder)
            git(clone, "clone", "--quiet", "--shared", "--no-checkout", "--", source, ".")
            git(clone, "checkout", "--quiet", "--detach", commit)
            if git(clone, "ls-files", "--deleted"):
                raise GitError("the repository lacks some of its files")
        except GitError as error:
            raise Untestable(commit, f"it cannot be checked out ({error})") from None
        if self._recipe.build:
            try:
                _run(self._recipe.build, clone / self._revisions.subfolder, self._recipe.env)
            except _Failed as failure:
                raise Untestable(commit, f"the build {failure}") from None
        self._built_mark(commit).touch()

    def _time(self, commit: str) -> float:
        recipe = self._recipe
        folder = self._clone(commit) / self._revisions.subfolder
        try:
            seconds, output = _run(recipe.command, folder, recipe.env, recipe.timeout)
            return _printed_time(recipe.metric, output) if recipe.metric else seconds
        except _Failed as failure:
            raise Untestable(commit, f"the command {failure}") from None
