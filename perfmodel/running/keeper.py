"""A program that runs commands, times them, and ends every process that they start.

It reads a line of JSON for each command and answers with one. On Linux it adopts its descendants'
orphans, so neither setsid nor a double fork hides a process from it. Elsewhere it reaches a
command's living descendants and its process group. It stops at the end of its input, and so also
when its parent is killed. `perfmodel.running.processes` is the other side.
"""

from __future__ import annotations

import ctypes
import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from typing import IO

import psutil

_PR_SET_CHILD_SUBREAPER = 36  # see prctl(2)
_LAST_BYTES = 2**20  # of a command's output
_SECONDS_TO_END = 10
_MEMORY_UNIT = 1 if sys.platform == "darwin" else 1024


def _kill_descendants() -> list[psutil.Process]:
    descendants = psutil.Process().children(recursive=True)
    for process in descendants:
        with suppress(psutil.Error):
            process.kill()
    return descendants


def _end_descendants(group: int) -> list[int]:
    """Kill until none is left, since a dying one may have forked. Gives those that would not go."""
    if sys.platform != "win32":
        with suppress(OSError):
            os.killpg(group, signal.SIGKILL)
    deadline = time.monotonic() + _SECONDS_TO_END
    while (left := _kill_descendants()) and time.monotonic() < deadline:
        psutil.wait_procs(left, timeout=0.1)
    return [process.pid for process in left]


def _queued(task: int | str) -> float:
    """The seconds that a thread has been ready to run without a core, where Linux counts them."""
    with suppress(OSError), open(f"/proc/{task}/schedstat", "rb") as counts:
        return int(counts.read().split()[1]) / 1e9
    return 0.0


def _wait_for(process: subprocess.Popen[bytes]) -> dict[str, float]:
    """What the command used, with all descendants that were waited for.

    Orphans that end meanwhile are reaped, since a script may be waiting for them to vanish.
    """
    if sys.platform == "win32":
        process.wait()
        return {}
    usages = []
    queued = 0.0
    if sys.platform == "linux":
        own_wait = _queued("thread-self")  # we too may wait for a core, and so see the end late
        while (ended := os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOWAIT)) is not None:
            if ended.si_pid == process.pid:
                break
            usages.append(os.wait4(ended.si_pid, 0)[2])
        queued = _queued(process.pid) + _queued("thread-self") - own_wait
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    usages.append(usage)
    return {
        "queued": queued,
        "cpu": sum(usage.ru_utime + usage.ru_stime for usage in usages),
        "memory": max(usage.ru_maxrss for usage in usages) * _MEMORY_UNIT,
    }


def _answer(**facts: object) -> None:
    with suppress(OSError):  # the parent is gone
        print(json.dumps(facts), flush=True)


def _follow(
    process: subprocess.Popen[bytes], output: IO[bytes], start: float, timeout: float | None
) -> None:
    # wait(timeout) polls, which would blur the time by up to 50 ms.
    alarm = threading.Timer(timeout or threading.TIMEOUT_MAX, _kill_descendants)
    alarm.start()
    used = _wait_for(process)
    seconds = time.perf_counter() - start
    alarm.cancel()
    alarm.join()
    survivors = _end_descendants(process.pid)
    with output:
        output.seek(max(output.seek(0, os.SEEK_END) - _LAST_BYTES, 0))
        last = output.read().hex()
    _answer(status=process.returncode, seconds=seconds, used=used, output=last, survivors=survivors)


def _start(
    command: str | list[str], folder: str, env: dict[str, str], timeout: float | None
) -> threading.Thread:
    output = tempfile.TemporaryFile()  # noqa: SIM115  # _follow closes it
    start = time.perf_counter()
    process = subprocess.Popen(
        command,
        shell=isinstance(command, str),
        cwd=folder,
        env=env,
        stdin=subprocess.DEVNULL,
        stdout=output,
        stderr=output,
        start_new_session=True,  # so that a script's `kill 0` reaches only its own
    )
    follower = threading.Thread(target=_follow, args=(process, output, start, timeout))
    follower.start()
    return follower


def _end_input(*_: object) -> None:
    os.dup2(os.open(os.devnull, os.O_RDONLY), sys.stdin.fileno())


def main() -> None:
    """Serve until the input ends, or gives an empty line."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, *map(ctypes.c_ulong, (1, 0, 0, 0)))
    for number in signal.Signals:
        if number.name in ("SIGINT", "SIGTERM", "SIGHUP"):
            signal.signal(number, _end_input)
    follower = None
    while request := sys.stdin.readline().strip():
        try:
            follower = _start(**json.loads(request))
        except OSError as error:
            _answer(error=f"{error.strerror}: {error.filename}")
        except ValueError as error:
            _answer(error=str(error))
    sys.stdout = open(os.devnull, "w")  # noqa: SIM115  # a run that we cut short has no answer
    _kill_descendants()
    if follower is not None:
        follower.join()


if __name__ == "__main__":
    main()
