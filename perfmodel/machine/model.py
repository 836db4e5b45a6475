"""How long `gemm` takes on a machine, from its profile and the plan that `gemm` would follow."""

from __future__ import annotations

from typing import NamedTuple

from perfmodel.kernels.codegen.tiles import ISAS, ITEM_BYTES
from perfmodel.kernels.gemm.plan import (
    Layout,
    is_better_transposed,
    parts,
    plan_product,
    rounded_up,
)
from perfmodel.kernels.host import ASSUMED_CACHES
from perfmodel.machine.profile import Machine, figure

_SUMMING_FLOPS = (
    24  # vectors of multiply-adds that the dot path could do while it sums and stores one result
)
_ACTIVATION_FLOPS = 80  # likewise, in FLOPs, for one SiLU·multiply


class Product(NamedTuple):
    """``batch`` products of m×k by k×n. The layout is ``nk`` if the weights are stored n×k, else ``kn``."""

    dtype: str
    batch: int
    m: int
    n: int
    k: int
    layout: Layout = "nk"
    fused: bool = False

    @property
    def flops(self) -> int:
        """Of the matrix product alone."""
        return 2 * self.batch * self.m * self.n * self.k

    @property
    def weight_bytes(self) -> int:
        """Of the right operand."""
        return self.batch * self.n * self.k * ITEM_BYTES[self.dtype]

    @property
    def bytes(self) -> int:
        """Each operand read once, and the result written once."""
        return (
            self.weight_bytes
            + self.batch * self.m * (self.k + self.n * (1 + self.fused)) * ITEM_BYTES[self.dtype]
        )


def _overlapped(first: float, second: float, power: int) -> float:
    """The time of two things at once: their sum at power 1, and nearer the longer one the better they overlap."""
    return (first**power + second**power) ** (1 / power)


def predict_seconds(machine: Machine, product: Product, threads: int | None = None) -> float:
    """The typical seconds of one call whose weights are not in any cache."""
    dtype, batch, m, n, k, layout, fused = product
    isa, item = ISAS[machine.isa], ITEM_BYTES[dtype]
    lanes = isa.vector_bytes // item
    if is_better_transposed(m, n, k):
        m, n, layout = n, m, "nk"
    l2_bytes = machine.caches.get("L2", ASSUMED_CACHES["L2"])
    plan = plan_product(batch, m, n, k, layout, dtype, isa, threads or machine.threads, l2_bytes)

    def typical(quantity: str, **which: str) -> float:
        return figure(machine, quantity, plan.threads, of="median", **which)

    blocks = batch * parts(m, plan.block_rows) * parts(n, plan.block_columns)
    waiting = (
        rounded_up(blocks, plan.threads) / blocks
    )  # some threads have no block in the last round
    others = product.bytes - product.weight_bytes
    level = machine.level_holding(2 * others, threads=plan.threads)
    moving = others / typical("triad", level=level)
    reading = product.weight_bytes / typical("read", level="memory")
    flops_per_second = typical(plan.path, dtype=dtype)

    if plan.path == "dot":
        flops = (
            2 * batch * n * (rounded_up(m, plan.tile_rows) * k + m * _SUMMING_FLOPS * lanes // 2)
        )
        seconds = _overlapped(flops / flops_per_second, reading + moving, 4)
    else:
        computing = 2 * batch * m * rounded_up(n, lanes) * k / flops_per_second
        if plan.path == "streamed":
            seconds = _overlapped(computing, reading + moving, 2)
        else:  # packing and computing alternate
            packing = typical("pack" if layout == "kn" else "transpose", level="memory")
            seconds = (
                _overlapped(computing, moving, 4)
                + product.weight_bytes * parts(m, plan.block_rows) / packing
            )
    if fused:
        seconds += batch * m * n * _ACTIVATION_FLOPS / typical("peak", dtype=dtype)
    return typical("cold_overhead") + waiting * seconds
