"""One repository of a corpus, mined in a process of its own, wherever joblib or Dask runs the job.

So a repository that exhausts memory, crashes or hangs takes nothing else with it, and its clone
goes when the job ends. The result travels as bytes: a worker needs no disk in common with the
caller.
"""

from __future__ import annotations

import json
import math
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from filelock import BaseFileLock, FileLock

import cochange
from cochange.common.errors import CochangeError
from cochange.common.process.collector import as_a_program
from cochange.common.process.startup import reuse_freed_memory
from cochange.common.sources import without_secrets
from cochange.common.textfiles import to_text
from cochange.mining.corpus.state import state_of

_CLEANINGS = 3
_POLL_SECONDS = 0.2

Cells = dict[str, str | int | None]  # a row of the summary
Outcome = tuple[Cells, bytes]  # with the saved history


@dataclass(frozen=True)
class Job:
    """What to mine, and how. It holds no password, since it is written down and sent away."""

    source: str
    lines: bool
    anonymize: bool
    timeout: float | None
    kept: str | None = None  # the source's state when its history was saved, if one was
    timeout_option: str = "timeout"  # as the caller spells it
    cache: bool = False


def failure(reason: str) -> Outcome:
    """The outcome of a repository that could not be mined."""
    return {"status": "failed", "reason": without_secrets(reason)}, b""


def run_job(job: Job, is_abandoned: Callable[[], bool], login: Mapping[str, str]) -> Outcome:
    """Mine in a child process. Whatever goes wrong there is an outcome, not an exception.

    ``login`` holds further variables for it. Besides ok and failed, the status can be ``kept``: the
    saved history is up to date, or, with a reason, the source could not be asked.
    """
    deadline = time.monotonic() + (job.timeout or math.inf)
    with tempfile.TemporaryDirectory(prefix="cochange-corpus-", ignore_cleanup_errors=True) as name:
        scratch = Path(name)
        (scratch / "job").write_text(json.dumps(asdict(job)), encoding="utf-8")
        with _lifeline(scratch), _start(scratch, login) as child:
            try:
                while child.poll() is None:
                    if is_abandoned():
                        return failure("The run was stopped.")
                    if time.monotonic() > deadline:
                        advice = f"Raise {job.timeout_option}."
                        return failure(f"Not done after {job.timeout:g} seconds. {advice}")
                    with suppress(subprocess.TimeoutExpired):
                        child.wait(_POLL_SECONDS)
            finally:
                _end(child)
        return _outcome(scratch, child.returncode)


def _lifeline(scratch: Path) -> BaseFileLock:
    """A lock that the parent holds while the job runs. The system frees it when the parent dies.

    A pipe would do, but a thread that is blocked in reading one can deadlock imports on Windows.
    """
    return FileLock(scratch / "lifeline")


def _start(scratch: Path, login: Mapping[str, str]) -> subprocess.Popen[bytes]:
    """Run this module on the job in ``scratch``, with the same cochange as ours."""
    search_path = [str(Path(cochange.__file__).parent.parent)]
    if inherited := os.environ.get("PYTHONPATH"):
        search_path.append(inherited)
    places = {"TMPDIR": str(scratch), "PYTHONPATH": os.pathsep.join(search_path)}
    with (scratch / "log").open("wb") as log:
        return subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, str(scratch)],
            env={**os.environ, **login, **places},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )


def _outcome(scratch: Path, status: int) -> Outcome:
    if status < 0:
        return failure(f"Mining was killed by signal {-status}, perhaps for lack of memory.")
    if status:
        last_line = to_text((scratch / "log").read_bytes()).strip().rpartition("\n")[2]
        return failure(f"Mining ended with status {status}: {last_line}")
    cells = json.loads((scratch / "cells").read_text(encoding="utf-8"))
    saved = (scratch / "history").read_bytes() if cells["status"] == "ok" else b""
    return cells, saved


def _end(child: subprocess.Popen[bytes]) -> None:
    """End a job's process and every git that it started."""
    with suppress(OSError):
        if os.name == "posix":
            os.killpg(child.pid, signal.SIGKILL)
        else:
            child.kill()


def _end_with_parent(scratch: Path, ending: threading.Lock) -> None:
    _lifeline(scratch).acquire(poll_interval=_POLL_SECONDS)
    with ending:
        if os.name == "posix":
            os.killpg(os.getpid(), signal.SIGTERM)  # stops git, and leaves this process to clean up
        for _ in range(_CLEANINGS):  # a git that is just ending may write once more
            shutil.rmtree(scratch, ignore_errors=True)
            time.sleep(0.05)
        os._exit(1)


def _mine(job: Job, target: Path) -> Cells:
    try:
        state = state_of(job.source)  # first, so that a push meanwhile is seen by the next run
    except (CochangeError, OSError) as error:
        if job.kept is not None:
            return {"status": "kept", "reason": f"The saved history may be out of date: {error}"}
        state = ""  # mining will say what is wrong
    if state and state == job.kept:
        return {"status": "kept"}
    try:
        history = cochange.mine(job.source, lines=job.lines, cache=job.cache)
    except (CochangeError, OSError) as error:
        return failure(str(error))[0]
    if job.anonymize:
        history = cochange.anonymize(history)
    cochange.save(history, target)
    times = history.commits["time"].dropna()
    return {
        "status": "ok",
        "commits": len(history.commits),
        "files": int(history.files["alive"].sum()),
        "authors": history.credits["author"].nunique(),
        "first_commit": times.min().isoformat() if len(times) else None,
        "last_commit": times.max().isoformat() if len(times) else None,
        "revision": " ".join(source.revision for source in history.provenance.sources),
        "notes": " ".join(history.notes),
        "state": state,
    }


def _main(scratch: Path) -> None:
    ending = threading.Lock()

    def exit_unless_cleaning(*_: object) -> None:
        if not ending.locked():
            os._exit(1)

    signal.signal(signal.SIGTERM, exit_unless_cleaning)
    threading.Thread(target=_end_with_parent, args=[scratch, ending], daemon=True).start()
    try:
        job = Job(**json.loads((scratch / "job").read_text(encoding="utf-8")))
        (scratch / "cells").write_text(
            json.dumps(_mine(job, scratch / "history")), encoding="utf-8"
        )
    finally:
        with ending:  # a clean-up that has begun must finish
            pass


if __name__ == "__main__":
    reuse_freed_memory()
    with as_a_program():
        _main(Path(sys.argv[1]))
