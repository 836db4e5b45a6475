"""Loops that do one thing as fast as the machine can: multiply-adds, reads, or the STREAM triad."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from perfmodel.kernels.codegen.native import aligned_bytes, call, micro_kernel, read_record
from perfmodel.kernels.codegen.policy import host_isa
from perfmodel.kernels.codegen.tiles import ITEM_BYTES, LINE_BYTES
from perfmodel.kernels.codegen.vectors import Code, Int
from perfmodel.kernels.pool import run

_PAGE = 4096
_SLICE = 2**25  # the bytes that a thread moves in one run from memory
_STEP = 8 * LINE_BYTES  # what a memory loop handles in one turn
_AHEAD_BYTES = 1024


class Probe(NamedTuple):
    """Something to time, and the FLOPs or bytes of one run. ``result`` is what each thread computed."""

    run: Callable[[], object]
    amount: float
    result: np.ndarray | None = None
    prepare: Callable[[], object] = lambda: None  # before each run, and not timed


class _Loop(NamedTuple):
    kernel: int
    data: int
    data_bytes: int  # for each thread
    result: int
    length: int
    repeats: int


def _work(address: int, thread: int) -> None:
    loop = read_record(address, _Loop)
    if loop.kernel:
        call(
            loop.kernel,
            (
                loop.data + thread * loop.data_bytes,
                loop.length,
                loop.repeats,
                loop.result + thread * _PAGE,
            ),
        )


def _chains(registers: int) -> int:
    """Enough independent sums to hide the latency of a multiply-add on every port."""
    return registers * 3 // 4


def multiply_adds(code: Code, data: Int, count: Int, repeats: Int, result: Int) -> None:
    """``s = s * x + x``, ``count`` times in each chain, with nothing but registers."""
    size, builder = code.isa.vector_bytes, code.builder
    x = code.load(data)
    sums = [
        code.variable(code.load(data + size * (chain + 1)))
        for chain in range(_chains(code.isa.registers))
    ]
    with code.loop(0, count * repeats):
        for total in sums:
            builder.store(code.fma(builder.load(total), x, x), total)
    for chain, total in enumerate(sums):
        code.store(result + size * chain, builder.load(total))


def read(
    code: Code, streams: int, ahead: int, data: Int, size: Int, repeats: Int, result: Int
) -> None:
    """Sum ``size`` bytes as several streams side by side, prefetching ``ahead`` bytes on unless that is 0."""
    builder, length, step = code.builder, size // streams, _STEP // streams
    sums = [code.variable(code.constant(0)) for _ in range(8)]
    with code.loop(0, repeats), code.loop(0, length, step) as position:
        for index, offset in enumerate(range(0, _STEP, code.isa.vector_bytes)):
            place, total = (
                data + length * (offset // step) + position + offset % step,
                sums[index % len(sums)],
            )
            if ahead and offset % LINE_BYTES == 0:
                code.prefetch(place + ahead, 2)
            builder.store(builder.fadd(builder.load(total), code.load(place)), total)
    for index, total in enumerate(sums):
        code.store(result + code.isa.vector_bytes * index, builder.load(total))


def triad(code: Code, data: Int, size: Int, repeats: Int) -> None:
    """``a = b + 3 * c`` on three arrays of ``size`` bytes that lie one after another."""
    with code.loop(0, repeats), code.loop(0, size, _STEP) as position:
        for offset in range(0, _STEP, code.isa.vector_bytes):
            a = data + position + offset
            code.store(
                a, code.fma(code.load(a + size * 2), code.constant(3.0), code.load(a + size))
            )


def _probe(kernel: int, data: np.ndarray, count: int, repeats: int, amount: float) -> Probe:
    """``data`` has one row for each thread."""
    threads = len(data)
    result = aligned_bytes(threads * _PAGE).view(data.dtype).reshape(threads, -1)
    result[...] = 0

    def start() -> None:
        loop = _Loop(kernel, data.ctypes.data, data.strides[0], result.ctypes.data, count, repeats)
        run(_work, np.array(loop, np.int64), threads)

    return Probe(start, threads * repeats * amount, result)


def peak_probe(dtype: str, threads: int, count: int = 2**18) -> Probe:
    """Multiply-adds, counted as 2 FLOPs each."""
    isa = host_isa()
    data = np.full((threads, _PAGE // ITEM_BYTES[dtype]), 0.5, dtype)
    flops = 2 * count * _chains(isa.registers) * isa.vector_bytes // data.itemsize
    return _probe(micro_kernel(multiply_adds, isa, dtype), data, count, 1, flops)


def _shares(memory: np.ndarray, threads: int, size: int) -> np.ndarray:
    return memory[: threads * size // memory.itemsize].reshape(threads, -1)


def read_probes(memory: np.ndarray, threads: int, size: int, traffic: int) -> list[Probe]:
    """Ways to read about ``size`` bytes of float32 in each thread until ``traffic`` is reached. Machines differ on
    which is the fastest."""
    size = size // _STEP * _STEP
    data, repeats = _shares(memory, threads, size), max(1, traffic // size)
    kernels = [
        micro_kernel(read, host_isa(), "float32", *way)
        for way in [(1, 0), (8, 0), (8, _AHEAD_BYTES)]
    ]
    return [_probe(kernel, data, size, repeats, size) for kernel in kernels]


def triad_probe(memory: np.ndarray, threads: int, size: int, traffic: int) -> Probe:
    """Counted as STREAM does: two reads and a write, without the read that a write may cause."""
    third = size // 3 // _STEP * _STEP
    data, repeats = _shares(memory, threads, 3 * third), max(1, traffic // size)
    return _probe(micro_kernel(triad, host_isa(), "float32"), data, third, repeats, 3 * third)


def memory_probes(memory: np.ndarray, threads: int) -> tuple[list[Probe], Probe]:
    """The ways to read, and the triad, out of cache. Each run takes the next slice of ``memory``, whichever probe ran
    last. Slices keep a run short enough to fit between two interruptions."""
    size = min(_SLICE, memory.nbytes // threads // _PAGE * _PAGE)
    length = threads * size // memory.itemsize
    slices = memory[: memory.size // length * length].reshape(-1, length)
    each = [
        [*read_probes(part, threads, size, 0), triad_probe(part, threads, size, 0)]
        for part in slices
    ]
    turns = itertools.cycle(each)

    def rotating(way: int) -> Probe:
        return Probe(lambda: next(turns)[way].run(), each[0][way].amount)

    *reads, triads = map(rotating, range(len(each[0])))
    return reads, triads


def idle_probe(threads: int) -> Probe:
    """Start the threads, and give them nothing to do."""
    job = np.zeros(len(_Loop._fields), np.int64)
    return Probe(lambda: run(_work, job, threads), 0)
