"""Replay a log: each distinct matrix product once, with its logged, predicted and measured times side by side."""

from __future__ import annotations

import os
from collections import Counter
from typing import Any

import pandas as pd

from cochange.common.errors import CochangeError, counted, notes_of, require_at_least, with_notes
from perfmodel.kernels.codegen.policy import host_isa, thread_count
from perfmodel.kernels.codegen.tiles import ITEM_BYTES
from perfmodel.kernels.host import cpu_name
from perfmodel.logs.reading import read_calls
from perfmodel.machine.measuring import measure_machine
from perfmodel.machine.model import Product
from perfmodel.machine.profile import Machine, read_machine
from perfmodel.replay.timing import Workspace, memory_budget, memory_needed, time_products
from perfmodel.replay.validation import with_correction
from perfmodel.units import duration

COLUMNS = [
    *(
        "shape",
        "dtype",
        "batch",
        "m",
        "n",
        "k",
        "layout",
        "fused",
        "calls",
        "flops",
        "bytes",
        "threads",
    ),
    *("logged_seconds", "predicted_seconds", "corrected_seconds", "numba_seconds", "numpy_seconds"),
    *("logged_on", "predicted_for", "measured_on"),
]
MOST_FLOPS = 10**12
"""A single call of more FLOPs than this is left out: with its repeats it would run for minutes."""

_QUICK_PROFILE_SECONDS = 4.0
_SIZES = ["batch", "m", "n", "k"]


def replay_calls(
    calls: Any,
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
        The profile that predicts the times, or its file. By default this machine is measured, briefly.
    threads
        For both libraries. By default, all.
    memory
        The most bytes to allocate for operands. By default 2 GiB, or half of what is free if that is less.
    repeats
        How many turns each library gets on each shape.
    shapes
        Replay this many distinct products at most: those with the most logged time.

    Returns
    -------
    One row for each distinct product, most logged time first. Times are the median seconds of one call.
    ``logged_on``, ``predicted_for`` and ``measured_on`` say which machine each belongs to. With 20 shapes or more,
    ``corrected_seconds`` is the prediction after a learned correction, if that wins in cross-validation by shape.
    """
    require_at_least(1, repeats=repeats, shapes=shapes)
    count, budget = thread_count(threads), memory_budget(memory)
    profile = None if machine is None else read_machine(machine)
    calls = read_calls(calls)
    notes: list[str] = []
    logged = _within_limits(_logged_products(calls, notes), budget, shapes, notes)
    if logged.empty:
        raise CochangeError(
            " ".join(
                [
                    "Nothing in this log can be replayed.",
                    *notes,
                    "Replay takes float32 and float64 products.",
                ]
            )
        )
    if profile is None:
        profile = measure_machine(threads=count, seconds=_QUICK_PROFILE_SECONDS, memory=budget)
    elif (profile.cpu, profile.isa) != (cpu_name(), host_isa().name) or profile.threads < count:
        notes.append(
            f"The predictions are for {profile.label} ({profile.isa}), which is not what ran the replay."
        )

    products = list(logged["product"])
    space = Workspace(products, budget, count)
    if not space.outlasts_cache:
        notes.append(
            "The memory budget is too small to keep weights out of the cache, so times may be flattered."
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
        f"numba and NumPy ran on {table['measured_on'].iloc[0]}. The logged times belong to {hardware}."
    )
    return with_notes(table[COLUMNS], *notes_of(calls), *profile.notes, *notes)


def _left_out(what: str, calls: int, seconds: float) -> str:
    return f"Left out {counted(calls, 'call')} ({duration(seconds)} in the log): {what}."


def _logged_products(calls: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """One row for each distinct product and device: product, device, calls, median, total."""
    sized = (calls[_SIZES].fillna(0) > 0).all(axis=1)
    for what, unfit in {
        "not a matrix product": calls["kind"] != "matmul",
        "neither float32 nor float64": (calls["kind"] == "matmul")
        & ~calls["dtype"].isin(list(ITEM_BYTES)),
        "of unknown or zero size": (calls["kind"] == "matmul")
        & calls["dtype"].isin(list(ITEM_BYTES))
        & ~sized,
    }.items():
        if unfit.any():
            notes.append(_left_out(what, int(unfit.sum()), calls.loc[unfit, "seconds"].sum()))
    kept = calls[(calls["kind"] == "matmul") & calls["dtype"].isin(list(ITEM_BYTES)) & sized]

    post_ops = kept["shape"].str.replace(r"^[^+]*", "", regex=True)
    fused = post_ops.str.contains("swish|silu") & post_ops.str.contains("mul")
    if plain := int(((post_ops != "") & ~fused).sum()):
        notes.append(
            f"{counted(plain, 'call')} had a bias or post-ops other than SiLU·multiply, and ran without them."
        )
    if turned := int((kept["code_path"].str.contains(r"\btransa\b") & (kept["m"] > 1)).sum()):
        notes.append(
            f"{counted(turned, 'call')} had a transposed left operand, and ran with a plain one."
        )
    sides = kept["shape"].str.extract(r"^([\dx]*?)\d+x\d+:([\dx]*?)\d+x\d+(?: |$)").dropna()
    if shared := int((sides[0] != sides[1]).sum()):
        notes.append(
            f"{counted(shared, 'call')} shared an operand across a batch, and ran with one for each product."
        )
    layout = kept["code_path"].str.contains(r"\btransb\b").map({True: "nk", False: "kn"})
    groups = kept.assign(layout=layout, fused=fused).groupby([*Product._fields, "device"])[
        "seconds"
    ]
    logged = groups.agg(calls="size", median="median", total="sum").reset_index()
    products = [Product(**fields) for fields in logged[list(Product._fields)].to_dict("records")]
    logged["product"] = pd.Series(products, dtype=object)
    return logged.sort_values("total", ascending=False, kind="stable")


def _within_limits(
    logged: pd.DataFrame, budget: int, shapes: int, notes: list[str]
) -> pd.DataFrame:
    chosen: list[Product] = []
    kept, calls, seconds = [], Counter[str](), Counter[str]()
    for index, product, count, total in logged[["product", "calls", "total"]].itertuples():
        if len(chosen) >= shapes:
            why = f"beyond the {counted(shapes, 'shape')} with the most time (raise --shapes)"
        elif memory_needed([*chosen, product]) > budget:
            why = f"too large for the memory budget of {budget / 1e9:.3g} GB (raise --memory)"
        elif product.flops > MOST_FLOPS:
            why = f"over {MOST_FLOPS:.0e} FLOPs each"
        else:
            chosen.append(product)
            kept.append(index)
            continue
        calls[why] += count
        seconds[why] += total
    notes += [_left_out(why, calls[why], seconds[why]) for why in calls]
    return logged.loc[kept].reset_index(drop=True)
