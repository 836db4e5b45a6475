"""How long `gemm` takes on a machine, from its measurements and the plan that `gemm` would follow.

A call computes, and it moves bytes. The rate of each was measured on its own: the path's
FLOP/s with its operands in the cache, and the bandwidths. How far the two overlap depends on the
path. A call also pays a fixed overhead, and waits for the thread that takes the last block.

That formula gives the trend. A machine file of version 2 also times a few whole products, its
*anchors*. The formula is scaled by how far it misses the anchors of the same path and type.

Let C be the time to compute with all operands in the cache, from the path's measured rates, with
the unused parts of vectors included. Let M be the weights' bytes over the read bandwidth, plus the
other operands' bytes over the triad bandwidth of the level that holds them.

- dot: (C⁴ + M⁴)^¼: loads and arithmetic overlap well.
- streamed: (C² + M²)^½: they overlap in part.
- packed: (C⁴ + M⁴)^¼ with the weights left out of M, plus the time to pack them.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from perfmodel.kernels.codegen.dtypes import DTYPES, FLOAT32, Precision
from perfmodel.kernels.codegen.instructions import instruction_for
from perfmodel.kernels.gemm.plan import Plan, is_better_transposed, plan_product
from perfmodel.kernels.gemm.problem import Layout, Problem, parts, rounded_up
from perfmodel.kernels.host import ASSUMED_CACHES
from perfmodel.machine.roofs import (
    ANCHOR_ROWS,
    ANCHOR_SIDE,
    NARROW_TYPES,
    PROBED_ROWS,
    Machine,
    figure,
    has_figure,
    instruction_set,
)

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
    weight_dtype: str = ""  # "" if it is the same as ``dtype``

    @property
    def precision(self) -> Precision:
        """The types of the operands."""
        return Precision(DTYPES[self.dtype], DTYPES[self.weight_dtype or self.dtype])

    @property
    def measured_as(self) -> str:
        """The type under which a machine has this product's rates."""
        precision = self.precision
        if precision.is_scaled and precision.sums == FLOAT32:  # A is widened before it is used
            return str(precision._replace(a=FLOAT32))
        return str(precision)

    @property
    def flops(self) -> int:
        """Of the matrix product alone."""
        return 2 * self.batch * self.m * self.n * self.k

    @property
    def weight_bytes(self) -> int:
        """Of the right operand."""
        return self.batch * self.n * self.k * self.precision.b.bytes

    @property
    def result_bytes(self) -> int:
        """Of the result, and so of the factor of a fused product."""
        return self.batch * self.m * self.n * self.precision.result.bytes

    @property
    def other_bytes(self) -> int:
        """Of all operands but the weights."""
        left = self.batch * self.m * self.k * self.precision.a.bytes
        factor = self.result_bytes if self.fused else 0
        return left + self.result_bytes + factor

    @property
    def bytes(self) -> int:
        """Each operand read once, and the result written once."""
        return self.weight_bytes + self.other_bytes


def predict_seconds(machine: Machine, product: Product, threads: int | None = None) -> float:
    """The typical seconds of one call whose weights are not in any cache.

    NaN if the product's type was not measured on the machine.
    """
    dtype = product.measured_as
    if not has_figure(machine, "dot", dtype):
        return math.nan
    plan = _plan(machine, product, threads)
    overhead = figure(machine, "cold_overhead", plan.threads, of="median")
    work = _formula_seconds(machine, product, plan)
    return overhead + work * _anchor_factor(machine, product, plan, overhead)


def _anchor_factor(machine: Machine, product: Product, plan: Plan, overhead: float) -> float:
    """Measured time over the formula's, between the anchors that are nearest in log m."""
    dtype = product.measured_as
    factors = {}
    for m in ANCHOR_ROWS[plan.path]:
        quantity = f"{plan.path}_{m}"
        if has_figure(machine, quantity, dtype, "memory"):
            layout: Layout = "kn" if plan.path == "streamed" else "nk"
            anchor = product._replace(
                batch=1, m=m, n=ANCHOR_SIDE, k=ANCHOR_SIDE, layout=layout, fused=False
            )
            seconds = figure(
                machine, quantity, plan.threads, dtype=dtype, level="memory", of="median"
            )
            formula = _formula_seconds(machine, anchor, _plan(machine, anchor, plan.threads))
            factors[math.log(m)] = max(seconds - overhead, seconds / 2) / formula
    if not factors:
        return 1.0
    return float(np.interp(math.log(_as_run(product).m), list(factors), list(factors.values())))


def _plan(machine: Machine, product: Product, threads: int | None) -> Plan:
    return plan_product(
        _as_run(product),
        isa=instruction_set(machine),
        threads=threads or machine.threads,
        l1_bytes=machine.caches.get("L1", ASSUMED_CACHES["L1"]),
        l2_bytes=machine.caches.get("L2", ASSUMED_CACHES["L2"]),
    )


def _formula_seconds(machine: Machine, product: Product, plan: Plan) -> float:
    """The time of computing and of moving bytes, without the call's overhead."""
    problem = _as_run(product)
    dtype = product.measured_as

    def typical(quantity: str, **which: str) -> float:
        return figure(machine, quantity, plan.threads, of="median", **which)

    level = machine.level_holding(2 * product.other_bytes, threads=plan.threads)
    moving = product.other_bytes / typical("triad", level=level)
    reading = product.weight_bytes / typical("read", level="memory")
    computing = _computing_seconds(machine, problem, plan, dtype)

    if plan.path == "dot":
        seconds = _overlapped(computing, reading + moving, _GOOD_OVERLAP)
    elif plan.path == "streamed":
        seconds = _overlapped(computing, reading + moving, _PARTIAL_OVERLAP)
    else:  # packing and computing alternate
        packed_bytes = product.weight_bytes * parts(problem.m, plan.block_rows)
        way = "pack" if problem.layout == "kn" else "transpose"
        packing = packed_bytes / typical(
            way, level="memory", dtype=dtype if dtype in NARROW_TYPES else ""
        )
        seconds = _overlapped(computing, moving, _GOOD_OVERLAP) + packing
    if product.fused:
        results = product.batch * product.m * product.n
        seconds += results * _ACTIVATION_FLOPS / typical("peak", dtype=problem.precision.sums.name)
    return _imbalance(problem, plan) * seconds


def _as_run(product: Product) -> Problem:
    """The product as `gemm` computes it, which may be transposed."""
    problem = Problem(
        batch=product.batch,
        m=product.m,
        n=product.n,
        k=product.k,
        layout=product.layout,
        precision=product.precision,
    )
    if is_better_transposed(problem):
        return problem._replace(m=problem.n, n=problem.m, layout="nk")
    return problem


def _computing_seconds(machine: Machine, problem: Problem, plan: Plan, dtype: str) -> float:
    """The time with all operands in the cache. It includes the unused parts of vectors.

    A weight costs something for each row of A, and something to load and widen. The path's rates
    for one row and for many tell the two apart.
    """
    batch, m, n, k, _, precision = problem
    isa = instruction_set(machine)
    lanes = isa.lanes(precision.sums)
    if plan.path == "dot":
        vector = lanes * instruction_for(precision, isa).group
        rows = rounded_up(m, plan.tile_rows) + m * _SUMMING_VECTORS * vector / k
    else:
        rows = m * rounded_up(n, lanes) / n

    def seconds_for_a_row(quantity: str) -> float:
        return 2 * batch * n * k / figure(machine, quantity, plan.threads, dtype=dtype, of="median")

    among_many = seconds_for_a_row(plan.path)
    if not has_figure(machine, f"{plan.path}_row", dtype) or rows >= PROBED_ROWS[plan.path]:
        return rows * among_many
    many = PROBED_ROWS[plan.path]
    alone = seconds_for_a_row(f"{plan.path}_row")
    return alone + (many * among_many - alone) * (rows - 1) / (many - 1)


def _imbalance(problem: Problem, plan: Plan) -> float:
    """How many times as long the work takes because some threads have no block at the end."""
    down = parts(problem.m, plan.fewest_rows)
    across = parts(problem.n, plan.block_columns)
    blocks = problem.batch * down * across
    return rounded_up(blocks, plan.threads) / blocks


def _overlapped(first: float, second: float, power: int) -> float:
    """The time of two things at once: their sum at power 1, and the longer one at a high power."""
    return (first**power + second**power) ** (1 / power)
