"""Running the user's commands, so that no process outlives its run. `keeper` sees to that."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from cochange.common.errors import CochangeError
from cochange.common.process.children import stoppable
from cochange.common.textfiles import to_text
from cochange.common.wording import listing

LONGEST_QUOTE = 200

Command = str | Sequence[str]
"""Text runs in the shell, and a list runs as it is."""


def as_words(command: Command) -> list[str]:
    """The command as the arguments of a program that runs it."""
    return ["/bin/sh", "-c", command] if isinstance(command, str) else list(command)


class RunFailed(Exception):
    """A command did not give a time. The message completes "the command …"."""


class Run(NamedTuple):
    """A command that ended well."""

    seconds: float
    output: bytes  # its last megabyte
    queued: float = 0  # of the seconds, those in which its main thread waited for a core
    cpu: float = 0  # Windows tells neither of these
    memory: float = 0  # the peak of its largest process, in bytes

    @property
    def own_seconds(self) -> float:
        """The seconds less the wait for a core, but for the wait that its own threads caused."""
        cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
        return max(self.seconds - self.queued, min(self.cpu / cores, self.seconds))


class Runner:
    """Runs one command at a time. Make one with `open_runner`."""

    def __init__(self, keeper: subprocess.Popen[bytes]) -> None:
        self._keeper = keeper

    def run(
        self, command: Command, folder: Path, env: Mapping[str, str], timeout: float | None = None
    ) -> Run:
        """Time a command. When this returns, all that it started has ended."""
        requests, answers = self._keeper.stdin, self._keeper.stdout
        assert requests is not None and answers is not None
        request = {"command": command, "folder": str(folder), "env": dict(env), "timeout": timeout}
        requests.write(json.dumps(request).encode() + b"\n")
        requests.flush()
        line = answers.readline()
        if not line:
            raise CochangeError("The run was stopped from outside. Run this again to resume.")

        answer = json.loads(line)
        if "error" in answer:
            raise RunFailed(f"could not start ({answer['error']})")
        if answer["survivors"]:
            raise CochangeError(
                "The command left processes that cannot be ended, and would disturb later runs: "
                f"{listing(list(map(str, answer['survivors'])))}. End them, and run this again."
            )
        run = Run(answer["seconds"], bytes.fromhex(answer["output"]), **answer["used"])
        if timeout and run.seconds >= timeout:
            raise RunFailed(f"took over {timeout:g} s")
        if status := answer["status"]:
            lines = to_text(run.output).strip().split("\n")
            errors = [line for line in lines if "error:" in line.lower()]  # a compiler prints on
            quote = (errors or lines)[-1].strip()[-LONGEST_QUOTE:]
            raise RunFailed(f"exited with {status}" + (f" ({quote})" if quote else ""))
        return run


@contextmanager
def open_runner() -> Iterator[Runner]:
    """A `Runner`. However the block ends, the command that is running ends first."""
    program = [sys.executable, "-P", str(Path(__file__).with_name("keeper.py"))]
    pipe = subprocess.PIPE
    with stoppable():
        # In a session of its own, it survives a signal to our process group, and can tidy up.
        keeper = subprocess.Popen(program, stdin=pipe, stdout=pipe, start_new_session=True)
        try:
            yield Runner(keeper)
        finally:
            keeper.communicate(b"\n")
