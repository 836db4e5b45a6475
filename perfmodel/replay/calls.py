"""Replay a log: each distinct matrix product, with its logged, predicted and measured times."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Sequence

import pandas as pd

from cochange.common.errors import CochangeError, require_at_least
from cochange.common.notes import collected, note, pass_on, texts_of
from cochange.common.public import public
from cochange.common.wording import counted, option
from perfmodel.kernels.codegen.policy import host_isa, thread_count
from perfmodel.kernels.host import cpu_name
from perfmodel.logs.reading import Source, read_calls
from perfmodel.machine.logged import logged_products, note_left_out, on_cpu
from perfmodel.machine.model import Product
from perfmodel.machine.reading import read_machine
from perfmodel.machine.roofs import Machine
from perfmodel.machine.savings import possible_changes, summed_savings, time_ratios
from perfmodel.replay.timing import (
    Workspace,
    memory_budget,
    memory_needed,
    sampler_for,
    time_products,
)
from perfmodel.replay.validation import with_correction

COLUMNS = [
    *("shape", "dtype", "batch", "m", "n", "k", "layout", "fused"),
    *("calls", "flops", "bytes", "threads"),
    *("logged_seconds", "predicted_seconds", "corrected_seconds", "numba_seconds", "numpy_seconds"),
    *("logged_on", "predicted_for", "measured_on", "weight_dtype"),
]
MOST_FLOPS = 10**12
"""A single call of more FLOPs than this is left out: with its repeats it would run for minutes."""


@public
def replay_calls(
    calls: Source | Sequence[Source],
    machine: Machine | str | os.PathLike[str] | None = None,
    *,
    threads: int | None = None,
    memory: float | None = None,
    repeats: int = 5,
    shapes: int = 50,
) -> pd.DataFrame:
    """Run a log's matrix products here, each in its own type, by `gemm` and by NumPy.

    Parameters
    ----------
    calls
        A calls table, or anything else that `read_calls` takes.
    machine
        The `Machine` that predicts the times, or its file. By default this one is measured, in
        turns with the products.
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
    pandas.DataFrame
        One row for each distinct product, most logged time first. ``shape``, ``dtype``,
        ``weight_dtype``, ``batch``, ``m``, ``n``, ``k``, ``layout``, ``fused``, ``flops`` and
        ``bytes`` describe it, and ``calls`` counts it. ``logged_seconds``, ``predicted_seconds``,
        ``numba_seconds`` and ``numpy_seconds`` are median times of one call; ``logged_on``,
        ``predicted_for`` and ``measured_on`` say which machine each belongs to. NumPy runs only
        float32 and float64. With 20 shapes or more, ``corrected_seconds`` is the prediction after
        a learned correction, if that wins in cross-validation by shape.

    Examples
    --------
    >>> import perfmodel as pm
    >>> table = pm.replay_calls("example:zendnn", "example:reference", shapes=1, repeats=1)
    >>> table[["shape", "dtype"]].iloc[0].tolist()
    ['1x4096:4096x14336', 'float32']
    """
    require_at_least(1, repeats=repeats, shapes=shapes)
    replay = _Replay(machine, threads=threads, memory=memory)
    calls = read_calls(calls)
    logged = replay.choose(calls, shapes)
    table = replay.time(list(logged["product"]), repeats=repeats, numpy=True)
    hardware = calls.attrs.get("hardware") or "the log's machine"
    table = table.assign(
        calls=logged["calls"],
        logged_seconds=logged["median"],
        logged_on=[
            hardware if device == "cpu" else f"{hardware} ({device})" for device in logged["device"]
        ],
    )
    if table["numpy_seconds"].isna().any():
        note("NumPy has fast products only in float32 and float64, so it ran those.")
    table = with_correction(table)
    note(
        f"numba and NumPy ran on {table['measured_on'].iloc[0]}. "
        f"The logged times belong to {hardware}."
    )
    return table[COLUMNS]


@public
def replay_savings(
    calls: Source | Sequence[Source],
    machine: Machine | str | os.PathLike[str] | None = None,
    *,
    threads: int | None = None,
    memory: float | None = None,
    repeats: int = 5,
    shapes: int = 50,
) -> pd.DataFrame:
    """Check `estimate_savings`, by running each product here as logged and as changed.

    Parameters
    ----------
    calls
        A calls table, or anything else that `read_calls` takes. Only calls on the CPU count.
    machine
        The `Machine` that makes the estimate, or its file. By default this one is measured, in
        turns with the products.
    threads
        How many threads run the products. By default, all.
    memory
        The most bytes to allocate for operands, as in `replay_calls`.
    repeats
        How many turns each form of each product gets.
    shapes
        Take this many distinct products at most: those with the most logged time.

    Returns
    -------
    pandas.DataFrame
        The columns of `estimate_savings`, for the products that were run. In addition,
        ``replayed_saved_seconds`` is the saving by measured ratios in place of predicted ones, and
        ``error`` is how far the estimate is from it, as a share of it.

    Examples
    --------
    >>> import perfmodel as pm
    >>> table = pm.replay_savings("example:zendnn", "example:reference", shapes=1, repeats=1)
    >>> table["change"].tolist()
    ['16 requests at once', '4 requests at once']
    """
    require_at_least(1, repeats=repeats, shapes=shapes)
    replay = _Replay(machine, threads=threads, memory=memory)
    calls = read_calls(calls)
    changes = possible_changes(replay.choose(on_cpu(calls), shapes))
    if changes.empty:
        raise CochangeError(
            "The log has no product with weights that a change of type or batch size applies to."
        )
    products = list(dict.fromkeys([*changes["product"], *changes["changed"]]))
    if memory_needed(products) > replay.budget:
        raise CochangeError(
            f"The batched products need {memory_needed(products) / 1e9:.3g} GB. "
            f"Raise {option('memory')}."
        )
    times = replay.time(products, repeats=repeats, numpy=False)

    def ratios(column: str) -> pd.Series:
        return time_ratios(changes, dict(zip(products, times[column], strict=True)).__getitem__)

    predicted = ratios("predicted_seconds")
    measured = ratios("numba_seconds").where(predicted.notna())
    log_seconds = calls["seconds"].sum()
    table = summed_savings(changes, predicted, log_seconds)
    replayed = summed_savings(changes, measured, log_seconds).set_index("change")["saved_seconds"]
    table["replayed_saved_seconds"] = table["change"].map(replayed).astype(float)
    table["error"] = (table["saved_seconds"] / table["replayed_saved_seconds"] - 1).abs()
    note(
        f"A saving is the logged time × what the change saves gemm on {times['measured_on'][0]}. "
        "The log's library may gain less. The rows are alternatives, so do not add them."
    )
    return table


class _Replay:
    """The limits of one replay."""

    def __init__(
        self,
        machine: Machine | str | os.PathLike[str] | None,
        *,
        threads: int | None,
        memory: float | None,
    ) -> None:
        self.threads = thread_count(threads)
        self.budget = memory_budget(memory)
        self.machine = None if machine is None else read_machine(machine)

    def choose(self, calls: pd.DataFrame, shapes: int) -> pd.DataFrame:
        """The `logged_products` that fit the memory budget, up to this many shapes."""
        with collected() as left_out:
            chosen = self._fitting(logged_products(calls), shapes)
        if chosen.empty:
            remedy = "Replay takes products in float32, float64, bfloat16, float16 and int8."
            raise CochangeError(
                " ".join(["Nothing in this log can be replayed.", *texts_of(left_out), remedy])
            )
        pass_on(left_out)
        return chosen

    def _fitting(self, logged: pd.DataFrame, shapes: int) -> pd.DataFrame:
        chosen: dict[int, Product] = {}
        counts: Counter[str] = Counter()
        seconds: Counter[str] = Counter()
        for index, product, count, total in logged[["product", "calls", "total"]].itertuples():
            if len(chosen) >= shapes:
                why = f"beyond the {counted(shapes, 'shape')} with the most time"
                why += f" (raise {option('shapes')})"
            elif memory_needed([*chosen.values(), product]) > self.budget:
                why = f"too large for the memory budget of {self.budget / 1e9:.3g} GB"
                why += f" (raise {option('memory')})"
            elif product.flops > MOST_FLOPS:
                why = f"over {MOST_FLOPS:.0e} FLOPs each"
            else:
                chosen[index] = product
                continue
            counts[why] += count
            seconds[why] += total
        for why in counts:
            note_left_out(why, counts[why], seconds[why])
        return logged.loc[list(chosen)].reset_index(drop=True)

    def time(self, products: list[Product], *, repeats: int, numpy: bool) -> pd.DataFrame:
        """See `time_products`."""
        machine, threads = self.machine, self.threads
        if machine is not None:
            is_this_cpu = (machine.cpu, machine.isa) == (cpu_name(), host_isa().name)
            if not is_this_cpu or machine.threads < threads:
                note(
                    f"The predictions are for {machine.label} ({machine.isa}), "
                    "which is not what ran the replay."
                )
        space = Workspace(products, self.budget, threads)
        if not space.outlasts_cache:
            note(
                "The memory budget is too small to keep weights out of the cache, "
                "so times may be flattered."
            )
        predictor = machine or sampler_for(products, space, threads=threads)
        table = time_products(
            products, predictor, space, rounds=repeats, threads=threads, numpy=numpy
        )
        if table["predicted_seconds"].isna().any():
            note(
                "The machine file has no rates for some of the types, so it predicts nothing for "
                f"them. Measure again, or leave out {option('machine')}."
            )
        return table
