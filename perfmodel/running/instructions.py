"""Counting a command's instructions: by the processor's counters, or else under valgrind."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from cochange.common.errors import CochangeError
from cochange.common.notes import note
from cochange.common.wording import option
from perfmodel.running.processes import Command, Run, RunFailed, as_words

Runs = Callable[[Command], Run]
Counter = Callable[[Runs, Command, Path], float]
"""Runs a command, with an empty folder for what it writes, and gives the count."""


def _by_perf(run: Runs, command: Command, folder: Path) -> float:
    output = str(folder / "perf")
    run(["perf", "stat", "-x,", "-e", "instructions:u", "-o", output, "--", *as_words(command)])
    return _sum_of(rb"^(\d+),", folder)  # a line for each kind of core


def _by_valgrind(run: Runs, command: Command, folder: Path) -> float:
    options = ["--tool=cachegrind", "--cache-sim=no", "--trace-children=yes"]
    output = f"--cachegrind-out-file={str(folder).replace('%', '%%')}/%p"
    run(["valgrind", *options, output, f"--log-file={os.devnull}", *as_words(command)])
    return _sum_of(rb"^summary: (\d+)", folder)  # a file for each process


def _sum_of(pattern: bytes, folder: Path) -> float:
    count = 0
    for file in folder.iterdir():
        count += sum(map(int, re.findall(pattern, file.read_bytes(), re.MULTILINE)))
        file.unlink()
    if not count:
        raise RunFailed("gave no count of instructions")
    return count


def counter_for(run: Runs, folder: Path) -> Counter:
    """The first way of counting that works on this machine."""
    with suppress(RunFailed):
        _by_perf(run, ["true"], folder)
        return _by_perf
    with suppress(RunFailed):
        _by_valgrind(run, ["true"], folder)
        note("perf cannot count instructions here, so valgrind does, which is far slower.")
        return _by_valgrind
    raise CochangeError(
        "Neither perf stat nor valgrind can count instructions here. "
        f"Install valgrind, or use {option('measure', 'cpu')}."
    )
