"""Many commits through ``git diff-tree --stdin``, on every core.

Neighbouring commits share most of their objects, so each process gets one contiguous run of them and keeps its delta
cache warm. A process that finishes early takes the second half of the longest run that is left.
"""

from __future__ import annotations

import subprocess
import tempfile
import threading
import uuid
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from cochange.common.process.other_core import cores
from cochange.mining.git.repository import Objects, complaint, start_git

_BATCH, _QUICK_BATCH = 24, 160  # with line counts, and without
_COMMITS_PER_PROCESS = 200
_MOST_PROCESSES = 8  # each holds its own delta cache of 96 MB
# glibc would hand each large blob's memory back to the kernel and fault it in again, which is 7% of git's time.
_KEEP_HEAP = {
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
    "MALLOC_TRIM_THRESHOLD_": str(2**27),
    "MALLOC_TOP_PAD_": str(2**23),
}
_PIPE_BYTES = 8192  # small, so that a process takes work only as fast as it does it


class _Runs:
    """The ranges of questions that each process has yet to take."""

    def __init__(self, count: int, processes: int, batch: int) -> None:
        self._batch = batch
        self._left = [
            range(count * i // processes, count * (i + 1) // processes) for i in range(processes)
        ]
        self._lock = threading.Lock()
        self.stopped = False

    def take(self, process: int) -> range:
        with self._lock:
            left = self._left
            if not left[process]:
                longest = max(range(len(left)), key=lambda i: len(left[i]))
                half = len(left[longest]) // 2
                left[longest], left[process] = left[longest][:half], left[longest][half:]
            batch, left[process] = left[process][: self._batch], left[process][self._batch :]
            return range(0) if self.stopped else batch


def diff_trees(
    objects: Objects,
    questions: Sequence[bytes],
    flags: Sequence[str],
    fields: str,
    advance: Callable[[int], object],
) -> tuple[dict[bytes, bytes], str]:
    """git's answer to each question ``commit [parent]``, and its complaint if it stopped before the last.

    An answer is the commit's ``fields`` in git's pretty format, a NUL, and the diff.
    """
    if not questions:
        return {}, ""
    mark = uuid.uuid4().hex  # no message or path can hold it
    command = [
        "diff-tree",
        "--stdin",
        "-r",
        "-z",
        "--root",
        "--always",
        "--raw",
        "--no-abbrev",
        "--encoding=UTF-8",
    ]
    command += [f"--format={mark}%H{fields}", *flags]
    processes = min(cores(), _MOST_PROCESSES, 1 + len(questions) // _COMMITS_PER_PROCESS)
    runs = _Runs(len(questions), processes, _BATCH if "--numstat" in flags else _QUICK_BATCH)

    def work(number: int) -> tuple[dict[bytes, bytes], str]:
        asked: list[bytes] = []
        with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
            git = start_git(
                command,
                env=objects.env | _KEEP_HEAP,
                stdin=subprocess.PIPE,
                stdout=out,
                stderr=err,
                bufsize=0,
                pipesize=_PIPE_BYTES,
            )
            assert git.stdin is not None
            with suppress(OSError), git.stdin:  # a broken pipe shows in the exit status
                while not objects.interrupted and (batch := runs.take(number)):
                    asked += questions[batch.start : batch.stop]
                    git.stdin.write(b"\n".join(asked[-len(batch) :]) + b"\n")
                    advance(len(batch))
            runs.stopped |= bool(git.wait())
            out.seek(0)
            err.seek(0)
            records = out.read().split(mark.encode())[
                1 : -1 if git.returncode else None
            ]  # the last may be cut off
            size = len(objects.revision)
            answers = {
                q: record[size:]
                for q, record in zip(asked, records, strict=False)
                if record[:size] == q[:size]
            }
            return answers, complaint(err.read()) if len(answers) < len(asked) else ""

    with ThreadPoolExecutor(processes) as pool:
        try:
            parts = list(pool.map(work, range(processes)))
        finally:
            runs.stopped = True
    if objects.interrupted:
        raise KeyboardInterrupt
    return {q: a for answers, _ in parts for q, a in answers.items()}, max(
        failure for _, failure in parts
    )
