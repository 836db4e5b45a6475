"""Commands that time this machine."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Annotated

from cyclopts import Parameter

import perfmodel as pm
from cochange.common.cli.running import STDOUT, Output, say
from cochange.common.errors import CochangeError
from cochange.common.output import atomic_file
from cochange.common.tables import BY_SUFFIX
from perfmodel.cli.logs import Logs, guard

Threads = Annotated[
    int | None, Parameter(help="How many threads. By default, all that this process may use.")
]
_TABLE_SUFFIXES = BY_SUFFIX.keys() - {".json"}


def machine(*, threads: Threads = None, seconds: float = 25.0, output: Output = STDOUT) -> None:
    """Measure peak FLOP/s, bandwidths and call overhead, and save the profile that --machine takes.

    The profile goes to -o FILE.json, or else to the cache folder. With --format, or a suffix such as .csv, -o gets the
    table instead.

    Parameters
    ----------
    seconds
        How long to sample for.
    """
    from cochange.common.cache_folder import cache_folder

    path = output.output
    if path is not None and output.format is None and path.suffix.lower() not in _TABLE_SUFFIXES:
        with atomic_file(
            path
        ) as partial:  # a place that cannot be written is refused before the long work
            profile = pm.measure_machine(threads=threads, seconds=seconds)
            profile.save(partial)
        output = replace(output, output=None)
    else:
        if path is None and output.format == "parquet":
            raise CochangeError("The parquet format cannot be printed. Name a file with -o.")
        profile, path = (
            pm.measure_machine(threads=threads, seconds=seconds),
            cache_folder() / "machine.json",
        )
        try:
            profile.save(path)
        except CochangeError:
            say(
                f"Cannot write to {path.parent}, so the profile was not saved. Name a file with -o."
            )
            path = None
    output.show(profile.table)
    if path is not None:
        say(
            f"Saved the profile of {profile.label} as {path}. Give it to fit, report, cost or replay with --machine."
        )


def _bytes(size: str) -> float:
    found = re.fullmatch(r"(\d+\.?\d*|\.\d+) ?([kmgt])(i?)b?", size.strip().lower())
    if not found:
        raise CochangeError(
            f"--memory must be a size with a unit, such as 500MB or 4GiB, not {size!r}."
        )
    return float(found[1]) * (1024 if found[3] else 1000) ** ("kmgt".index(found[2]) + 1)


def replay(
    logs: Logs,
    /,
    *,
    machine: str | None = None,
    threads: Threads = None,
    memory: str | None = None,
    repeats: int = 5,
    shapes: int = 50,
    output: Output = STDOUT,
) -> None:
    """Run a log's matrix products here: for each shape the logged, predicted, numba and NumPy seconds of a call.

    Parameters
    ----------
    machine
        The profile that predicts the times. By default this machine is measured, briefly.
    memory
        The most to allocate for operands, such as 500MB. By default 2GiB, or half of what is free.
    repeats
        How many turns each library gets on each shape.
    shapes
        Replay only this many shapes: those with the most logged time.
    """
    guard(output, [*logs, machine])
    budget = None if memory is None else _bytes(memory)
    table = pm.replay_calls(
        logs, machine, threads=threads, memory=budget, repeats=repeats, shapes=shapes
    )
    if output.output is None and output.format in (
        None,
        "table",
    ):  # the notes name the machines, and shape the sizes
        table = table.drop(
            columns=[
                *"mnk",
                "batch",
                "flops",
                "bytes",
                "threads",
                *table.filter(regex="_(on|for)$"),
            ]
        )
    output.show(table)
