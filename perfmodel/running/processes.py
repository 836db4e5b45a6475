"""Running the user's commands, so that no process outlives its run. `keeper` sees to that."""

from __future__ import annotations

import json
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, NoReturn

from cochange.common.errors import CochangeError
from cochange.common.textfiles import to_text
from cochange.common.wording import listing

LONGEST_QUOTE = 200

Command = str | Sequence[str]
"""Text runs in the shell, and a list runs as it is."""


class RunFailed(Exception):
    """A command did not give a time. The message completes "the command …"."""


class Run(NamedTuple):
    """A command that ended well."""

    seconds: float
    output: bytes  # its last megabyte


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
        run = Run(answer["seconds"], bytes.fromhex(answer["output"]))
        if timeout and run.seconds >= timeout:
            raise RunFailed(f"took over {timeout:g} s")
        if status := answer["status"]:
            last_line = to_text(run.output).strip().rpartition("\n")[2][-LONGEST_QUOTE:]
            raise RunFailed(f"exited with {status}" + (f" ({last_line})" if last_line else ""))
        return run


@contextmanager
def open_runner() -> Iterator[Runner]:
    """A `Runner`. However the block ends, the command that is running ends first."""
    program = [sys.executable, "-P", str(Path(__file__).with_name("keeper.py"))]
    pipe = subprocess.PIPE
    with _unwinding_on_signals():
        # In a session of its own, it survives a signal to our process group, and can tidy up.
        keeper = subprocess.Popen(program, stdin=pipe, stdout=pipe, start_new_session=True)
        try:
            yield Runner(keeper)
        finally:
            keeper.communicate(b"\n")


@contextmanager
def _unwinding_on_signals() -> Iterator[None]:
    """Let a SIGTERM or SIGHUP that would end this process do so only after the block's clean-up."""
    is_main_thread = threading.current_thread() is threading.main_thread()
    named = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP")]
    fatal = [one for one in named if is_main_thread and signal.getsignal(one) == signal.SIG_DFL]
    received = []

    def unwind(number: int, frame: object) -> NoReturn:
        received.append(number)
        raise SystemExit(128 + number)

    for number in fatal:
        signal.signal(number, unwind)
    try:
        yield
    finally:
        for number in fatal:
            signal.signal(number, signal.SIG_DFL)
        if received:
            signal.raise_signal(received[0])
