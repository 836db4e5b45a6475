"""The repacking experiment: what does it cost a matrix-vector product to pack on every call?

A library can repack in two ways. It can pack all of the weights into panels and then multiply, so
that the copy travels to memory and back. Or it can pack and multiply block by block, so that the
copy stays in the cache.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd

from cochange.common.errors import CochangeError, require_at_least
from perfmodel.kernels.codegen.dtypes import FLOAT32
from perfmodel.kernels.codegen.policy import host_isa, thread_count
from perfmodel.kernels.gemm.launch import multiply_repacking, row_major
from perfmodel.kernels.gemm.matmul import gemm
from perfmodel.kernels.host import cpu_name
from perfmodel.machine.model import Product
from perfmodel.machine.roofs import machine_label
from perfmodel.replay.timing import (
    Contender,
    Operands,
    Workspace,
    memory_budget,
    memory_needed,
    time_in_turns,
    with_numba,
)

PREFILL_ROWS = 8
_WIDEST_PANEL = 64


def contenders(most_weights: int, threads: int) -> dict[str, Contender]:
    """The ways to multiply, for float32 weights of at most this many elements."""
    isa = host_isa()
    width = isa.tile_columns(FLOAT32)
    buffer = np.ones(most_weights, np.float32)  # reused and already mapped, as a library's pool is

    def whole(operands: Operands) -> None:
        a, b, out = operands.a, operands.b, operands.out
        panels = b.T.reshape(-1, width, len(b)).mT
        packed = row_major(
            panels, out=buffer[: b.size].reshape(panels.shape), threads=threads, isa=isa
        )
        gemm(a, packed, out=out.reshape(-1, 1, width), threads=threads)

    def blockwise(operands: Operands) -> None:
        multiply_repacking(operands.a, operands.b, operands.out, threads, isa)

    return {"direct": with_numba(threads), "repack_whole": whole, "repack_blocks": blockwise}


def time_repacking(
    weights: Sequence[tuple[int, int]], *, threads: int | None = None, repeats: int = 7
) -> pd.DataFrame:
    """The median seconds of each way to do m=1, and of m=8, on float32 weights ``(n, k)``."""
    require_at_least(1, repeats=repeats)
    if not len(weights) or any(n < 1 or k < 1 or n % _WIDEST_PANEL for n, k in weights):
        raise CochangeError(
            f"Give weights as (n, k) pairs, with each n a multiple of {_WIDEST_PANEL}."
        )
    count = thread_count(threads)
    products = [Product("float32", batch=1, m=PREFILL_ROWS, n=n, k=k) for n, k in weights]
    largest = max(products, key=lambda product: product.weight_bytes)
    budget = memory_budget() - largest.weight_bytes
    if memory_needed(products) > budget:
        raise CochangeError(
            f"Weights of {largest.n}×{largest.k} and their copy do not fit in memory. "
            "Use smaller ones."
        )

    def first_row(run: Contender) -> Contender:
        return lambda operands: run(operands._replace(a=operands.a[:1], out=operands.out[:1]))

    ways = {name: first_row(run) for name, run in contenders(largest.n * largest.k, count).items()}
    ways["prefill"] = with_numba(count)
    seconds = time_in_turns(
        products, ways, Workspace(products, budget, count), rounds=repeats, threads=count
    )
    table = pd.DataFrame(list(weights), columns=["n", "k"]).join(seconds.add_suffix("_seconds"))
    return table.assign(measured_on=machine_label(cpu_name(), count))


def repacking_ratios(timings: pd.DataFrame, replay: pd.DataFrame) -> pd.DataFrame:
    """How many times as long the repacked m=1 call takes, beside the log's ratio of m=1 to m=8.

    The log has no direct m=1 call, so ``whole_over_prefill`` is the figure that matches its ratio.
    """
    plain = replay[~replay["fused"] & (replay["batch"] == 1)]
    logged = plain.pivot_table(index=["n", "k"], columns="m", values="logged_seconds")
    logged = logged.reindex(columns=[1, PREFILL_ROWS])
    logged_ratio = (logged[1] / logged[PREFILL_ROWS]).rename("logged")
    ratios = timings[["n", "k"]].join(logged_ratio, on=["n", "k"])
    return ratios.assign(
        whole_over_prefill=timings["repack_whole_seconds"] / timings["prefill_seconds"],
        whole_over_direct=timings["repack_whole_seconds"] / timings["direct_seconds"],
        blocks_over_direct=timings["repack_blocks_seconds"] / timings["direct_seconds"],
    )
