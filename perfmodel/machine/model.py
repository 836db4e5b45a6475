"""How long `gemm` takes on a machine, from its profile and the plan that `gemm` would follow.

A call computes, and it moves bytes. The profile gives the rate of each on its own: the path's
FLOP/s with its operands in the cache, and the bandwidths. How far the two overlap depends on the
path. A call also pays a fixed overhead, and waits for the thread that takes the last block.
"""

from __future__ import annotations

from typing import NamedTuple

from perfmodel.kernels.codegen.dtypes import DTYPES
from perfmodel.kernels.codegen.tiles import ISAS
from perfmodel.kernels.gemm.plan import (
    Layout,
    Plan,
    Problem,
    is_better_transposed,
    parts,
    plan_product,
    rounded_up,
)
from perfmodel.kernels.host import ASSUMED_CACHES
from perfmodel.machine.profile import Machine, figure

_SUMMING_VECTORS = 12  # multiply-adds that the dot path could do while it stores one result
_ACTIVATION_FLOPS = 80  # what one SiLU·multiply costs
_GOOD_OVERLAP = 4
_PARTIAL_OVERLAP = 2


class Product(NamedTuple):
    """``batch`` products of m×k by k×n. The layout tells if the weights are stored n×k or k×n."""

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
        return self.batch * self.n * self.k * DTYPES[self.dtype].bytes

    @property
    def result_bytes(self) -> int:
        """Of the result, and so of the factor of a fused product."""
        return self.batch * self.m * self.n * DTYPES[self.dtype].bytes

    @property
    def other_bytes(self) -> int:
        """Of all operands but the weights."""
        left = self.batch * self.m * self.k * DTYPES[self.dtype].bytes
        factor = self.result_bytes if self.fused else 0
        return left + self.result_bytes + factor

    @property
    def bytes(self) -> int:
        """Each operand read once, and the result written once."""
        return self.weight_bytes + self.other_bytes


def predict_seconds(machine: Machine, product: Product, threads: int | None = None) -> float:
    """The typical seconds of one call whose weights are not in any cache."""
    problem = _as_run(product)
    plan = plan_product(
        problem,
        isa=ISAS[machine.isa],
        threads=threads or machine.threads,
        l2_bytes=machine.caches.get("L2", ASSUMED_CACHES["L2"]),
    )

    def typical(quantity: str, **which: str) -> float:
        return figure(machine, quantity, plan.threads, of="median", **which)

    level = machine.level_holding(2 * product.other_bytes, threads=plan.threads)
    moving = product.other_bytes / typical("triad", level=level)
    reading = product.weight_bytes / typical("read", level="memory")
    computing = _padded_flops(machine, problem, plan) / typical(plan.path, dtype=product.dtype)

    if plan.path == "dot":
        seconds = _overlapped(computing, reading + moving, _GOOD_OVERLAP)
    elif plan.path == "streamed":
        seconds = _overlapped(computing, reading + moving, _PARTIAL_OVERLAP)
    else:  # packing and computing alternate
        packed_bytes = product.weight_bytes * parts(problem.m, plan.block_rows)
        way = "pack" if problem.layout == "kn" else "transpose"
        packing = packed_bytes / typical(way, level="memory")
        seconds = _overlapped(computing, moving, _GOOD_OVERLAP) + packing
    if product.fused:
        results = product.batch * product.m * product.n
        seconds += results * _ACTIVATION_FLOPS / typical("peak", dtype=product.dtype)
    return typical("cold_overhead") + _imbalance(problem, plan) * seconds


def _as_run(product: Product) -> Problem:
    """The product as `gemm` computes it, which may be transposed."""
    dtype, batch, m, n, k, layout, _ = product
    if is_better_transposed(m, n, k):
        m, n, layout = n, m, "nk"
    return Problem(batch=batch, m=m, n=n, k=k, layout=layout, dtype=DTYPES[dtype])


def _padded_flops(machine: Machine, problem: Problem, plan: Plan) -> int:
    """The FLOPs that the kernel spends, with those on the unused parts of its vectors."""
    batch, m, n, k, _, dtype = problem
    lanes = ISAS[machine.isa].lanes(dtype)
    if plan.path == "dot":
        return 2 * batch * n * (rounded_up(m, plan.tile_rows) * k + m * _SUMMING_VECTORS * lanes)
    return 2 * batch * m * rounded_up(n, lanes) * k


def _imbalance(problem: Problem, plan: Plan) -> float:
    """How many times as long the work takes because some threads have no block at the end."""
    down = parts(problem.m, plan.block_rows)
    across = parts(problem.n, plan.block_columns)
    blocks = problem.batch * down * across
    return rounded_up(blocks, plan.threads) / blocks


def _overlapped(first: float, second: float, power: int) -> float:
    """The time of two things at once: their sum at power 1, and the longer one at a high power."""
    return (first**power + second**power) ** (1 / power)
