"""Loops that do one thing as fast as the machine can: multiply-adds, reads, or the STREAM triad."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import Generic, NamedTuple

import numpy as np

from perfmodel.kernels.codegen.dtypes import DTYPES, FLOAT32, Precision
from perfmodel.kernels.codegen.instructions import Instruction, instruction_for
from perfmodel.kernels.codegen.native import aligned_bytes, call, micro_kernel, read_record
from perfmodel.kernels.codegen.policy import host_isa
from perfmodel.kernels.codegen.tiles import LINE_BYTES, Isa
from perfmodel.kernels.codegen.vectors import Code, Field, Int
from perfmodel.kernels.codegen.words import multiply_add
from perfmodel.kernels.pool import run

_PAGE = 4096
_SLICE = 2**25  # the bytes that a thread moves in one run from memory
_STEP = 8 * LINE_BYTES  # what a memory loop handles in one turn
_READ_SUMS = 8
_WAYS_TO_READ = (
    {"streams": 1, "ahead": 0},
    {"streams": 8, "ahead": 0},
    {"streams": 8, "ahead": 1024},
)


class Probe(NamedTuple):
    """Something to time, and the FLOPs or bytes of one run."""

    run: Callable[[], object]
    amount: float
    result: np.ndarray | None = None  # what each thread computed
    prepare: Callable[[], object] = lambda: None  # before each run, and not timed


class Loop(NamedTuple, Generic[Field]):
    """One thread's part of a probe."""

    data: Field
    length: Field
    repeats: Field
    result: Field


class _Job(NamedTuple):
    kernel: int = 0
    data: int = 0
    data_bytes: int = 0  # for each thread
    result: int = 0
    length: int = 0
    repeats: int = 0


def _run_loop(address: int, thread: int) -> None:
    job = read_record(address, _Job)
    if job.kernel:
        loop = Loop(
            data=job.data + thread * job.data_bytes,
            length=job.length,
            repeats=job.repeats,
            result=job.result + thread * _PAGE,
        )
        call(job.kernel, loop)


def _chains(isa: Isa) -> int:
    """Enough independent sums to hide the latency of a multiply-add on every port."""
    return isa.registers * 3 // 4


@micro_kernel(Loop)
def multiply_adds(code: Code, loop: Loop[Int], *, instruction: Instruction) -> None:
    """``s = s · x + x``, ``length`` times in each chain, with nothing but registers.

    The sum is also an operand, or the compiler would take the product out of the loop.
    """
    size = code.isa.vector_bytes
    x = code.load(loop.data)
    starts = [code.load(loop.data + size * (chain + 1)) for chain in range(_chains(code.isa))]
    sums = [code.variable(start) for start in starts]
    with code.loop(0, loop.length * loop.repeats):
        for total in sums:
            total.value = multiply_add(code, instruction, total.value, x, x)
    for chain, total in enumerate(sums):
        code.store(loop.result + size * chain, total.value)


@micro_kernel(Loop)
def read(code: Code, loop: Loop[Int], *, streams: int, ahead: int) -> None:
    """Sum ``length`` bytes as several streams, prefetching ``ahead`` bytes on unless that is 0."""
    stream_bytes = loop.length // streams
    stream_step = _STEP // streams
    sums = [code.variable() for _ in range(_READ_SUMS)]
    with code.loop(0, loop.repeats), code.loop(0, stream_bytes, stream_step) as position:
        for total, offset in zip(itertools.cycle(sums), range(0, _STEP, code.isa.vector_bytes)):
            stream, into_step = divmod(offset, stream_step)
            place = loop.data + stream_bytes * stream + position + into_step
            if ahead and offset % LINE_BYTES == 0:
                code.prefetch(place + ahead, level=2)
            total.value = code.add(total.value, code.load(place))
    for index, total in enumerate(sums):
        code.store(loop.result + code.isa.vector_bytes * index, total.value)


@micro_kernel(Loop)
def triad(code: Code, loop: Loop[Int], *, scalar: int) -> None:
    """``a = b + scalar * c`` on three arrays of ``length`` bytes, one after another."""
    with code.loop(0, loop.repeats), code.loop(0, loop.length, _STEP) as position:
        for offset in range(0, _STEP, code.isa.vector_bytes):
            place = loop.data + position + offset
            c = code.load(place + loop.length * 2)
            b = code.load(place + loop.length)
            code.store(place, code.fma(c, code.constant(float(scalar)), b))


def _probe(kernel: int, data: np.ndarray, *, length: int, repeats: int, amount: float) -> Probe:
    """``data`` has one row for each thread, and ``amount`` is that of one thread and repeat."""
    threads = len(data)
    result = aligned_bytes(threads * _PAGE).view(data.dtype).reshape(threads, -1)
    result[...] = 0

    def start() -> None:
        job = _Job(
            kernel=kernel,
            data=data.ctypes.data,
            data_bytes=data.strides[0],
            result=result.ctypes.data,
            length=length,
            repeats=repeats,
        )
        run(_run_loop, np.array(job, np.int64), threads)

    return Probe(start, threads * repeats * amount, result)


def peak_probe(dtype: str, threads: int, count: int = 2**18) -> Probe:
    """The multiply-adds that `gemm` uses for this type, counted as 2 FLOPs for each element."""
    isa = host_isa()
    instruction = instruction_for(Precision(DTYPES[dtype], DTYPES[dtype]), isa)
    sums = instruction.sums
    data = np.full((threads, _PAGE // sums.bytes), 0.5 if sums.is_float else 1, sums.name)
    flops = 2 * count * _chains(isa) * isa.lanes(sums) * instruction.group
    kernel = multiply_adds.address(isa, sums, instruction=instruction)
    return _probe(kernel, data, length=count, repeats=1, amount=flops)


def _shares(memory: np.ndarray, threads: int, size: int) -> np.ndarray:
    return memory[: threads * size // memory.itemsize].reshape(threads, -1)


def read_probes(memory: np.ndarray, threads: int, size: int, traffic: int) -> list[Probe]:
    """Ways to read about ``size`` bytes of float32 in each thread until ``traffic`` is reached.

    Machines differ on which is the fastest.
    """
    size = size // _STEP * _STEP
    data = _shares(memory, threads, size)
    repeats = max(1, traffic // size)
    kernels = [read.address(host_isa(), FLOAT32, **way) for way in _WAYS_TO_READ]
    return [_probe(kernel, data, length=size, repeats=repeats, amount=size) for kernel in kernels]


def triad_probe(
    memory: np.ndarray, threads: int, size: int, traffic: int, scalar: int = 3
) -> Probe:
    """Counted as STREAM does: two reads and a write, without the read that a write may cause.

    A ``scalar`` of 0 costs the same, and keeps memory fit to be read as numbers of other types.
    """
    third = size // 3 // _STEP * _STEP
    data = _shares(memory, threads, 3 * third)
    kernel = triad.address(host_isa(), FLOAT32, scalar=scalar)
    return _probe(kernel, data, length=third, repeats=max(1, traffic // size), amount=3 * third)


def memory_probes(memory: np.ndarray, threads: int) -> tuple[list[Probe], Probe]:
    """The ways to read, and the triad, out of cache.

    Each run takes the next slice of ``memory``, whichever probe ran last. Slices keep a run short
    enough to fit between two interruptions.
    """
    size = min(_SLICE, memory.nbytes // threads // _PAGE * _PAGE)
    length = threads * size // memory.itemsize
    slices = memory[: memory.size // length * length].reshape(-1, length)
    probes_by_slice = [
        [*read_probes(part, threads, size, 0), triad_probe(part, threads, size, 0, scalar=0)]
        for part in slices
    ]
    turns = itertools.cycle(probes_by_slice)

    def rotating(way: int) -> Probe:
        return Probe(lambda: next(turns)[way].run(), probes_by_slice[0][way].amount)

    reads = [rotating(way) for way in range(len(_WAYS_TO_READ))]
    return reads, rotating(len(_WAYS_TO_READ))


def idle_probe(threads: int) -> Probe:
    """Start the threads, and give them nothing to do."""
    job = np.array(_Job(), np.int64)
    return Probe(lambda: run(_run_loop, job, threads), 0)
