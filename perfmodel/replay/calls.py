"""Replay a log: each distinct matrix product, with its logged, predicted and measured times."""

from __future__ import annotations

import os
from collections.abc import Sequence

import pandas as pd

from cochange.common.errors import CochangeError, notes_of, require_at_least, with_notes
from perfmodel.kernels.codegen.policy import host_isa, thread_count
from perfmodel.kernels.host import cpu_name
from perfmodel.logs.reading import Source, read_calls
from perfmodel.machine.measuring import measure_machine
from perfmodel.machine.profile import Machine, read_machine
from perfmodel.replay.logged import logged_products, within_limits
from perfmodel.replay.timing import Workspace, memory_budget, time_products
from perfmodel.replay.validation import with_correction

COLUMNS = [
    *("shape", "dtype", "batch", "m", "n", "k", "layout", "fused"),
    *("calls", "flops", "bytes", "threads"),
    *("logged_seconds", "predicted_seconds", "corrected_seconds", "numba_seconds", "numpy_seconds"),
    *("logged_on", "predicted_for", "measured_on"),
]

_QUICK_PROFILE_SECONDS = 4.0


def replay_calls(
    calls: Source | Sequence[Source],
    machine: Machine | str | os.PathLike[str] | None = None,
    *,
    threads: int | None = None,
    memory: float | None = None,
    repeats: int = 5,
    shapes: int = 50,
) -> pd.DataFrame:
    """Run a log's float32 and float64 matrix products here, by `gemm` and by NumPy.

    Parameters
    ----------
    calls
        A calls table, or anything else that `read_calls` takes.
    machine
        The profile that predicts the times, or its file. By default this machine is measured,
        briefly.
    threads
        For both libraries. By default, all.
    memory
        The most bytes to allocate for operands. By default 2 GiB, or half of what is free if that
        is less.
    repeats
        How many turns each library gets on each shape.
    shapes
        Replay this many distinct products at most: those with the most logged time.

    Returns
    -------
    One row for each distinct product, most logged time first. Times are the median seconds of one
    call. ``logged_on``, ``predicted_for`` and ``measured_on`` say which machine each belongs to.
    With 20 shapes or more, ``corrected_seconds`` is the prediction after a learned correction, if
    that wins in cross-validation by shape.
    """
    require_at_least(1, repeats=repeats, shapes=shapes)
    count = thread_count(threads)
    budget = memory_budget(memory)
    profile = None if machine is None else read_machine(machine)
    calls = read_calls(calls)
    notes: list[str] = []
    logged = logged_products(calls, notes)
    logged = within_limits(logged, budget=budget, shapes=shapes, notes=notes)
    if logged.empty:
        remedy = "Replay takes float32 and float64 products."
        raise CochangeError(" ".join(["Nothing in this log can be replayed.", *notes, remedy]))
    if profile is None:
        profile = measure_machine(threads=count, seconds=_QUICK_PROFILE_SECONDS, memory=budget)
    elif (profile.cpu, profile.isa) != (cpu_name(), host_isa().name) or profile.threads < count:
        notes.append(
            f"The predictions are for {profile.label} ({profile.isa}), "
            "which is not what ran the replay."
        )

    products = list(logged["product"])
    space = Workspace(products, budget, count)
    if not space.outlasts_cache:
        notes.append(
            "The memory budget is too small to keep weights out of the cache, "
            "so times may be flattered."
        )
    table = time_products(products, profile, space, rounds=repeats, threads=count)
    hardware = calls.attrs.get("hardware") or "the log's machine"
    table = table.assign(
        calls=logged["calls"],
        logged_seconds=logged["median"],
        logged_on=[
            hardware if device == "cpu" else f"{hardware} ({device})" for device in logged["device"]
        ],
    )
    table, tried = with_correction(table)
    notes.append(tried)
    notes.append(
        f"numba and NumPy ran on {table['measured_on'].iloc[0]}. "
        f"The logged times belong to {hardware}."
    )
    return with_notes(table[COLUMNS], *notes_of(calls), *profile.notes, *notes)
