"""Commands that time this machine."""

from __future__ import annotations

import re
import sys
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

import perfmodel as pm
from cochange.common.cli.running import STDOUT, Output
from cochange.common.errors import CochangeError
from cochange.common.notes import note
from cochange.common.output import atomic_file
from cochange.common.tables import BY_SUFFIX
from perfmodel.cli.options import Logs

if TYPE_CHECKING:
    import pandas as pd

Threads = Annotated[
    int | None, Parameter(help="How many threads. By default, all that this process may use.")
]
_TABLE_SUFFIXES = BY_SUFFIX.keys() - {".json"}
# The shape repeats the sizes, and the notes name the machines.
_NOT_ON_SCREEN = ["m", "n", "k", "batch", "flops", "bytes", "threads", "weight_dtype"]
_MACHINE_COLUMNS = "_(on|for)$"
_ROOFS = ["peak", "read", "triad", "overhead"]  # the other quantities serve the time model


def machine(*, threads: Threads = None, seconds: float = 25.0, output: Output = STDOUT) -> None:
    """Measure peak FLOP/s, bandwidths and call overhead, and save them for --machine.

    The machine file goes to -o FILE.json, or else to the cache folder. With --format, or a suffix
    such as .csv, -o gets the table instead. A terminal shows only the roofs.

    Parameters
    ----------
    seconds
        How long to take.
    """
    from perfmodel.machine.kept import keep

    path = output.output
    if path is not None and output.format is None and path.suffix.lower() not in _TABLE_SUFFIXES:
        # A place that cannot be written is refused before the long work.
        with atomic_file(path) as partial:
            measured = pm.measure_machine(threads=threads, seconds=seconds)
            measured.save(partial)
        output = replace(output, output=None)
    else:
        if path is None and output.format == "parquet":
            raise CochangeError("The parquet format cannot be printed. Name a file with -o.")
        measured = pm.measure_machine(threads=threads, seconds=seconds)
        path = keep(measured)
    table = measured.table
    if output.is_on_screen and sys.stdout.isatty():
        table = table[table["quantity"].isin(_ROOFS)]
    output.show(table)
    if path is not None:
        note(
            f"Saved the roofs of {measured.label} as {path}. "
            "Give that to findings, report, fit, cost or replay with --machine."
        )


def _bytes(size: str) -> float:
    found = re.fullmatch(r"(\d+\.?\d*|\.\d+) ?([kmgt])(i?)b?", size.strip().lower())
    if not found:
        raise CochangeError(
            f"--memory must be a size with a unit, such as 500MB or 4GiB, not {size!r}."
        )
    number, prefix, is_binary = found.groups()
    base = 1024 if is_binary else 1000
    power = "kmgt".index(prefix) + 1
    return float(number) * base**power


def replay(
    logs: Logs,
    /,
    *,
    machine: str | None = None,
    threads: Threads = None,
    memory: str | None = None,
    repeats: int = 5,
    shapes: int = 50,
    savings: bool = False,
    output: Output = STDOUT,
) -> None:
    """Run a log's matrix products here, each in its own type.

    For each shape it gives the logged, predicted, numba and NumPy seconds of a call.

    Parameters
    ----------
    machine
        The machine file that predicts the times. By default this machine is measured meanwhile.
    memory
        The most to allocate for operands, such as 500MB. By default 2GiB, or half of what is free.
    repeats
        How many turns each library gets on each shape.
    shapes
        Replay only this many shapes: those with the most logged time.
    savings
        Show instead what a narrower type or a larger batch would save, estimated and replayed.
    """
    budget = None if memory is None else _bytes(memory)
    run = pm.replay_savings if savings else pm.replay_calls
    table = run(logs, machine, threads=threads, memory=budget, repeats=repeats, shapes=shapes)
    if output.is_on_screen and not savings:
        table = _for_screen(table)
    output.show(table)


def _for_screen(table: pd.DataFrame) -> pd.DataFrame:
    """The replay's table with fewer columns. Weights of another type are named with the dtype."""
    differs = table["weight_dtype"] != table["dtype"]
    table = table.assign(dtype=table["dtype"] + ("*" + table["weight_dtype"]).where(differs, ""))
    return table.drop(columns=[*_NOT_ON_SCREEN, *table.filter(regex=_MACHINE_COLUMNS)])
