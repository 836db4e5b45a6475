"""Many commits through ``git diff-tree --stdin``, on every core.

Neighbouring commits share most of their objects, so each process gets one contiguous run of them
and keeps its delta cache warm. A process that finishes early takes the second half of the longest
run that is left.
"""

from __future__ import annotations

import os
import re
import subprocess
import tempfile
import threading
import uuid
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import chain
from typing import IO

from cochange.common.process.other_core import cores
from cochange.git.repository import Objects, complaint, start_git

_DIFF_TREE = ("diff-tree", "--stdin", "-r", "-z", "--root", "--always", "--raw", "--no-abbrev")
_BATCH_WITH_LINES = 24  # commits that a process takes at a time
_BATCH_WITHOUT_LINES = 160
_COMMITS_PER_PROCESS = 200
_MOST_PROCESSES = 8  # each holds its own delta cache of 96 MB
_MOST_OUTPUT = 2**26  # a process that has printed this much makes way for another
_PROBE_BYTES = 2**16
_PIPE_BYTES = 8192  # small, so that a process takes work only as fast as it does it


Reduce = Callable[[bytes, list[int], list[int]], list[bytes]]
"""Takes git's output, and the start and end of each answer in it. Gives what is to be kept."""


def as_printed(output: bytes, starts: list[int], ends: list[int]) -> list[bytes]:
    """The `Reduce` that keeps everything."""
    return [output[start:end] for start, end in zip(starts, ends, strict=True)]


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
        """The process's next batch. It is empty when no work is left."""
        with self._lock:
            left = self._left
            if not left[process]:
                longest = max(range(len(left)), key=lambda other: len(left[other]))
                half = len(left[longest]) // 2
                left[process] = left[longest][half:]
                left[longest] = left[longest][:half]
            batch = left[process][: self._batch]
            left[process] = left[process][self._batch :]
            return range(0) if self.stopped else batch


def diff_trees(
    objects: Objects,
    questions: Sequence[bytes],
    flags: Sequence[str],
    fields: str = "",
    advance: Callable[[int], object] = lambda count: None,
    reduce: Reduce = as_printed,
) -> tuple[dict[bytes, bytes], str]:
    """git's answer to each question ``commit [parent]``, and its complaint if it stopped early.

    An answer is the commit's ``fields`` in git's pretty format, a NUL, and the diff. ``advance`` is
    told how many more questions git has taken.
    """
    if not questions:
        return {}, ""
    processes = min(cores(), _MOST_PROCESSES, 1 + len(questions) // _COMMITS_PER_PROCESS)
    batch_size = _BATCH_WITH_LINES if "--patch" in flags else _BATCH_WITHOUT_LINES
    runs = _Runs(len(questions), processes, batch_size)

    def batches(process: int) -> Iterator[Sequence[bytes]]:
        while not objects.interrupted and (batch := runs.take(process)):
            yield questions[batch.start : batch.stop]
            advance(len(batch))

    def work(process: int) -> tuple[dict[bytes, bytes], str]:
        answers: dict[bytes, bytes] = {}
        waiting = batches(process)
        for batch in waiting:
            more, failure = _one_process(objects, chain([batch], waiting), flags, fields, reduce)
            answers |= more
            if failure:
                runs.stopped = True
                return answers, failure
        return answers, ""

    with ThreadPoolExecutor(processes) as pool:
        try:
            parts = list(pool.map(work, range(processes)))
        finally:
            runs.stopped = True
    if objects.interrupted:
        raise KeyboardInterrupt
    all_answers: dict[bytes, bytes] = {}
    for answers, _ in parts:
        all_answers |= answers
    return all_answers, max(failure for _, failure in parts)


def _one_process(
    objects: Objects,
    batches: Iterator[Sequence[bytes]],
    flags: Sequence[str],
    fields: str,
    reduce: Reduce,
) -> tuple[dict[bytes, bytes], str]:
    """Feed batches to one git. Return its answers, and its complaint if any is missing."""
    mark = uuid.uuid4().hex  # starts each answer; no message or path can hold it
    command = [*_DIFF_TREE, "--encoding=UTF-8", f"--format={mark}%H{fields}", *flags]
    asked: list[bytes] = []
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        git = start_git(
            command,
            env=objects.env,
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=errors,
            bufsize=0,
            pipesize=_PIPE_BYTES,
        )
        assert git.stdin is not None
        with suppress(OSError), git.stdin:  # a broken pipe shows in the exit status
            for batch in batches:
                asked += batch
                git.stdin.write(b"\n".join(batch) + b"\n")
                if os.fstat(output.fileno()).st_size > _MOST_OUTPUT:
                    break
        failed = git.wait() != 0
        if failed:
            _require_room(output)
        output.seek(0)
        printed = output.read()
        bounds = [found.start() for found in re.finditer(mark.encode(), printed)]
        if not failed:  # or else the last answer may be cut off
            bounds.append(len(printed))
        hash_size = len(objects.revision)
        starts = [bound + len(mark) + hash_size for bound in bounds[:-1]]
        kept = reduce(printed, starts, bounds[1:])
        answers = {
            question: answer
            for question, start, answer in zip(asked, starts, kept, strict=False)
            if printed[start - hash_size : start] == question[:hash_size]
        }
        errors.seek(0)
        return answers, complaint(errors.read()) if len(answers) < len(asked) else ""


def _require_room(output: IO[bytes]) -> None:
    """Raise the disk's own error if git stopped for lack of space. It could not write that down."""
    end = output.seek(0, os.SEEK_END)
    output.write(bytes(_PROBE_BYTES))
    output.flush()
    output.truncate(end)
