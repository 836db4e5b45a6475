"""Timing products as a model meets them: each call gets weights that no recent call touched."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from cochange.common.errors import CochangeError
from cochange.common.progress import progress
from cochange.common.wording import option
from perfmodel.kernels.codegen.native import aligned_bytes
from perfmodel.kernels.codegen.tiles import LINE_BYTES
from perfmodel.kernels.gemm.matmul import gemm
from perfmodel.kernels.gemm.problem import rounded_up
from perfmodel.kernels.host import cache_size, cpu_name, free_memory
from perfmodel.logs.work import matmul_shape
from perfmodel.machine.measuring import Sampler, beyond_cache
from perfmodel.machine.model import Product, predict_seconds
from perfmodel.machine.quantities import fill_with_numbers
from perfmodel.machine.roofs import NARROW_TYPES, WIDE_TYPES, Machine, machine_label

_PAUSE_SECONDS = 0.2  # OpenBLAS's threads spin for about half of this after a call
_TURN_SECONDS = 0.01
_MOST_CALLS_IN_A_TURN = 20
_DEFAULT_BUDGET = 2**31
_SLACK = 8 * LINE_BYTES  # for aligning the operands
_PATTERN_SIZE = 2**15
_SCALE = 0.01


class Operands(NamedTuple):
    """What a contender multiplies. ``factor`` is None without SiLU·multiply."""

    a: np.ndarray
    b: np.ndarray
    factor: np.ndarray | None
    out: np.ndarray
    scales: np.ndarray | None = None  # for int8 weights that stand for floats


Contender = Callable[[Operands], object]


def memory_budget(memory: float | None = None) -> int:
    """The bytes that a replay may allocate: what was asked for, but never more than is free."""
    if memory is None:
        return min(_DEFAULT_BUDGET, free_memory() // 2)
    if not memory > 0:
        raise CochangeError(f"{option('memory')} must be over 0, not {memory:g}.")
    return int(min(memory, free_memory() * 0.9))


def memory_needed(products: Sequence[Product]) -> int:
    """The least memory in which a `Workspace` can hold each of these in turn.

    It includes room for one temporary result, which NumPy's SiLU needs.
    """
    weights = max(product.weight_bytes for product in products)
    others = max(product.other_bytes + product.result_bytes for product in products)
    return weights + others + 2 * _SLACK


class Workspace:
    """One ring of weights for all products, and one place for their other operands.

    Together they take ``memory`` bytes at most.
    """

    def __init__(self, products: Sequence[Product], memory: int, threads: int) -> None:
        spare = memory - memory_needed(products)
        ring = max(product.weight_bytes for product in products) + min(beyond_cache(threads), spare)
        others = max(product.other_bytes for product in products)
        self.outlasts_cache = ring >= 4 * cache_size("L3")
        self.ring = aligned_bytes(rounded_up(ring, LINE_BYTES))
        fill_with_numbers(self.ring)
        self._position = 0
        self._others = aligned_bytes(rounded_up(others, 8) + _SLACK)
        self._current: tuple[Product, Operands] | None = None

    def operands(self, product: Product) -> Operands:
        """Operands for one call, with the weights that were used longest ago."""
        weights = self._next_weights(product)
        if self._current is None or self._current[0] != product:
            self._current = product, self._fresh_operands(product, weights)
        return self._current[1]._replace(b=weights)

    def _next_weights(self, product: Product) -> np.ndarray:
        if self._position + product.weight_bytes > self.ring.size:
            self._position = 0
        weights = self.ring[self._position :][: product.weight_bytes].view(product.precision.b.name)
        self._position += rounded_up(product.weight_bytes, LINE_BYTES)
        if product.layout == "nk":
            return weights.reshape(_shape(product, product.n, product.k)).mT
        return weights.reshape(_shape(product, product.k, product.n))

    def _fresh_operands(self, product: Product, weights: np.ndarray) -> Operands:
        free = self._others

        def take(columns: int, dtype: str) -> np.ndarray:
            nonlocal free
            numbers = free.view(dtype)[: product.batch * product.m * columns]
            free = free[rounded_up(numbers.nbytes, LINE_BYTES) :]
            return _fill(numbers).reshape(_shape(product, product.m, columns))

        precision = product.precision
        return Operands(
            a=take(product.k, precision.a.name),
            b=weights,
            out=take(product.n, precision.result.name),
            factor=take(product.n, precision.result.name) if product.fused else None,
            scales=np.full(product.n, _SCALE, precision.sums.name) if precision.is_scaled else None,
        )


def _shape(product: Product, rows: int, columns: int) -> tuple[int, ...]:
    return (rows, columns) if product.batch == 1 else (product.batch, rows, columns)


def _fill(numbers: np.ndarray) -> np.ndarray:
    """Ordinary activations."""
    largest = 127 if numbers.dtype.kind == "i" else 0.01
    pattern = np.random.default_rng(0).uniform(-largest, largest, min(numbers.size, _PATTERN_SIZE))
    pattern = pattern.astype(numbers.dtype)
    whole = numbers.size // pattern.size * pattern.size
    numbers[:whole].reshape(-1, pattern.size)[...] = pattern
    numbers[whole:] = pattern[: numbers.size - whole]
    return numbers


def with_numpy(operands: Operands) -> None:
    """The same work by NumPy, for the types that it has a BLAS for."""
    a, b, factor, out, _ = operands
    np.matmul(a, b, out=out)
    if factor is not None:
        denominator = np.negative(out)
        np.exp(denominator, out=denominator)
        denominator += 1
        out /= denominator
        out *= factor


def with_numba(threads: int) -> Contender:
    """The work by `gemm`."""
    return lambda operands: gemm(
        operands.a,
        operands.b,
        scales=operands.scales,
        silu_mul=operands.factor,
        out=operands.out,
        threads=threads,
    )


def time_in_turns(
    products: Sequence[Product],
    contenders: Mapping[str, Contender],
    space: Workspace,
    *,
    rounds: int,
    threads: int,
    sampler: Sampler | None = None,
) -> pd.DataFrame:
    """The median seconds of each product (rows) by each contender (columns).

    The probes of a ``sampler`` take turns with them, and so meet the same load on the host.
    NumPy gets only float32 and float64. For other types it has plain loops, which take minutes.
    """
    seconds: dict[str, list[list[float]]] = {name: [[] for _ in products] for name in contenders}
    turns = [
        (name, index)
        for name, run in contenders.items()
        for index, product in enumerate(products)
        if run is not with_numpy or str(product.precision) in WIDE_TYPES
    ]
    previous = ""
    with threadpool_limits(threads, user_api="blas"), np.errstate(all="ignore"):
        for name, index in progress(turns * rounds, what="Timing", unit="turns"):
            if name != previous:
                time.sleep(_PAUSE_SECONDS)
            previous = name
            if sampler is not None and name == turns[0][0]:
                sampler.take_part_of_a_round(1 / len(products))
            seconds[name][index] += _take_turn(contenders[name], products[index], space)
    return pd.DataFrame({name: list(map(_median, each)) for name, each in seconds.items()})


def _median(seconds: list[float]) -> float:
    return float(np.median(seconds)) if seconds else math.nan


def _take_turn(run: Contender, product: Product, space: Workspace) -> list[float]:
    """The seconds of a few calls."""
    run(space.operands(product))  # compiles, wakes the threads and maps the pages
    deadline = time.perf_counter() + _TURN_SECONDS
    seconds = []
    for _ in range(_MOST_CALLS_IN_A_TURN):
        operands = space.operands(product)
        start = time.perf_counter()
        run(operands)
        end = time.perf_counter()
        seconds.append(end - start)
        if end > deadline:
            break
    return seconds


def describe(products: Sequence[Product]) -> pd.DataFrame:
    """The columns that say what each product is."""
    rows = [
        {
            "shape": matmul_shape(product.batch, product.m, product.n, product.k),
            **product._asdict(),
            "weight_dtype": product.precision.b.name,
            "flops": product.flops,
            "bytes": product.bytes,
        }
        for product in products
    ]
    return pd.DataFrame(rows)


def sampler_for(products: Sequence[Product], space: Workspace, *, threads: int) -> Sampler:
    """The probes that the time model needs for these products. They read the ring of weights."""
    needed = {product.measured_as for product in products}
    types = [*WIDE_TYPES, *(dtype for dtype in NARROW_TYPES if dtype in needed)]
    return Sampler(threads=threads, numbers=space.ring.view(np.float32), types=types)


def time_products(
    products: Sequence[Product],
    machine: Machine | Sampler,
    space: Workspace,
    *,
    rounds: int,
    threads: int,
    numpy: bool = True,
) -> pd.DataFrame:
    """Each product's predicted time, and its time here by `gemm` and by NumPy.

    The prediction is for ``machine``. If that is a `Sampler`, it is measured meanwhile, in turns.
    """
    contenders = {"numba_seconds": with_numba(threads)}
    if numpy:
        contenders["numpy_seconds"] = with_numpy
    sampler = machine if isinstance(machine, Sampler) else None
    measured = time_in_turns(
        products, contenders, space, rounds=rounds, threads=threads, sampler=sampler
    )
    roofs = machine.machine() if isinstance(machine, Sampler) else machine
    modelled = min(threads, roofs.threads)
    return describe(products).assign(
        threads=threads,
        predicted_seconds=[predict_seconds(roofs, product, modelled) for product in products],
        **measured,
        predicted_for=machine_label(roofs.cpu, modelled),
        measured_on=machine_label(cpu_name(), threads),
    )
