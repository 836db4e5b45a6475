"""What to do at each revision, and what else its times depend on."""

from __future__ import annotations

import os
import platform
import re
import shutil
import sys
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, get_args

from cochange.common.errors import CochangeError
from cochange.common.textfiles import to_text
from cochange.common.wording import option
from perfmodel.running.metric import printed_value
from perfmodel.running.processes import Command, Run

Measure = Literal["time", "wall", "cpu", "memory", "instructions"]

_LEAST_VALUE = 1e-6  # a coarse clock may give 0, which has no logarithm
# These only tell one terminal or login from the next.
_OF_THE_TERMINAL = re.compile(
    r"_|(OLD)?PWD|SHLVL|STY|WINDOW(ID)?|LINES|COLUMNS|GPG_TTY|(SSH|TMUX|XDG_SESSION).*|.*_SESSION_ID"
)
_REDIRECTION = re.compile(r""">+\s*("[^"]*"|'[^']*'|[^\s;&|)]+)""")
_WORD = re.compile(r"""[^\s;&|()<>=:'"`]+""")
_QUOTED = re.compile(r"""(["'])(.*?)\1""")


@dataclass(frozen=True)
class Recipe:
    """A command to time, and how to build for it."""

    command: Command
    build: Command | None = None
    measure: Measure = "time"
    results: str | None = None  # a file in which the command writes many benchmarks' times
    metric: str | None = None  # a regular expression whose group is the time in the output
    timeout: float | None = None
    env: Mapping[str, str] = field(default_factory=dict, repr=False)

    def __post_init__(self) -> None:
        for name in ("command", "build"):  # a list may hold paths and numbers
            if not isinstance(words := getattr(self, name) or "", str):
                object.__setattr__(self, name, [str(word) for word in words])
        if not "".join(self.command).strip():
            raise CochangeError("Give the command to time, such as python benchmark.py.")
        if self.timeout is not None and not 0 < self.timeout < threading.TIMEOUT_MAX:
            raise CochangeError(f"{option('timeout')} must be above 0 seconds, not {self.timeout}.")
        self._check_measure()
        try:
            has_one_group = self.metric is None or re.compile(self.metric).groups == 1
        except re.error as error:
            raise CochangeError(f"{option('metric')} is no regular expression: {error}.") from None
        if not has_one_group:
            raise CochangeError(
                f"{option('metric')} needs one group around the number, as in 'took ([0-9.]+)'."
            )

    def _check_measure(self) -> None:
        if self.measure not in get_args(Measure):
            choices = ", ".join(get_args(Measure))
            raise CochangeError(f"{option('measure')} must be one of {choices}.")
        if sys.platform == "win32" and self.measure not in ("time", "wall"):
            raise CochangeError("On Windows, only time can be measured.")
        if (self.measure != "time") + bool(self.metric) + bool(self.results) > 1:
            names = ", ".join(map(option, ("measure", "metric", "results")))
            raise CochangeError(f"Give only one of {names}.")
        if self.results and (Path(self.results).anchor or ".." in Path(self.results).parts):
            raise CochangeError(
                f"{option('results')} is deleted before each run, so it must be a relative path "
                "inside the folder in which the command runs."
            )

    @property
    def quantity(self) -> str:
        """What is measured, in words."""
        return {"wall": "wall time", "cpu": "CPU time"}.get(self.measure, self.measure)

    @property
    def words(self) -> set[str]:
        """Whatever in the command may name a file that it reads."""
        return _words_in(self.command)

    def value_of(self, run: Run) -> float:
        """The number that the metric finds; without one, what the system measured."""
        if not self.metric:
            used = {"wall": run.seconds, "cpu": run.cpu, "memory": run.memory}
            return max(used.get(self.measure, run.own_seconds), _LEAST_VALUE)
        return printed_value(self.metric, to_text(run.output))

    def surroundings(self) -> list[object]:
        """The machine, the variables, and the state of the outside files that the commands name."""
        variables = [item for item in self.env.items() if not _OF_THE_TERMINAL.fullmatch(item[0])]
        words = self.words | _words_in(self.build or "")
        files = {path for word in words for path in self._files_behind(word)}
        stamps = [(str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in files]
        return [platform.node(), sorted(variables), sorted(stamps)]

    def _files_behind(self, word: str) -> list[Path]:
        """The file or program that a word names, and the packages installed beside a program."""
        word = re.sub(r"\$\{?(\w+)\}?", lambda match: self.env.get(match[1], ""), word)
        word = os.path.expanduser(word)
        if os.path.isabs(word) and os.path.isfile(word):
            found = Path(word)
        elif os.sep not in word and (program := shutil.which(word, path=self.env.get("PATH"))):
            found = Path(program)
        else:
            return []
        return [found, *found.parent.parent.glob("lib/python*/site-packages")]


def _words_in(command: Command) -> set[str]:
    """Whatever may name a file that the command reads. One that it writes with ``>`` does not."""
    words = set()
    for part in [command] if isinstance(command, str) else command:
        text = _REDIRECTION.sub(" ", part)
        words |= {part, *_WORD.findall(text), *(quoted for _, quoted in _QUOTED.findall(text))}
    return words
