"""Loops that do one thing as fast as the machine can: multiply-adds, reads, or the STREAM triad.

A probe with one share for each thread waits for the slowest core, so on a shared host `gemm` would
beat it. The peak is therefore cut into many shares, and memory is read both ways.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import Generic, NamedTuple

import numpy as np

from perfmodel.kernels.codegen.dtypes import DTYPES, FLOAT32, Precision
from perfmodel.kernels.codegen.instructions import Instruction, instruction_for
from perfmodel.kernels.codegen.native import (
    aligned_bytes,
    call,
    fetch_add,
    micro_kernel,
    read_record,
)
from perfmodel.kernels.codegen.policy import host_isa
from perfmodel.kernels.codegen.tiles import ISAS, LINE_BYTES, Isa
from perfmodel.kernels.codegen.vectors import Code, Field, Int
from perfmodel.kernels.codegen.words import multiply_add
from perfmodel.kernels.pool import run

_PAGE = 4096
_SLICE = 2**25  # the bytes that a thread moves in one run from memory
_STEP = 8 * LINE_BYTES  # what a memory loop handles in one turn
_SHARES_FOR_A_THREAD = 32
_READ_SUMS = 8
_WAYS_TO_READ = (
    {"streams": 1, "ahead": 0, "level": 0},
    {"streams": 2, "ahead": 0, "level": 0},
    {"streams": 8, "ahead": 0, "level": 0},
    {"streams": 4, "ahead": 2048, "level": 1},
    {"streams": 8, "ahead": 1024, "level": 2},
)


class Probe(NamedTuple):
    """Something to time, and the FLOPs or bytes of one run."""

    run: Callable[[], object]
    amount: float
    result: np.ndarray | None = None  # what each share computed
    prepare: Callable[[], object] = lambda: None  # before each run, and not timed


class Loop(NamedTuple, Generic[Field]):
    """One share of a probe."""

    data: Field
    length: Field
    repeats: Field
    result: Field


class _Job(NamedTuple):
    taken: int = 0  # the counter of shares beyond each thread's own: it must come first
    shares: int = 0
    threads: int = 0
    kernel: int = 0
    data: int = 0
    data_bytes: int = 0  # for each share
    result: int = 0
    length: int = 0
    repeats: int = 0


def _run_loop(address: int, share: int) -> None:
    job = read_record(address, _Job)
    while share < job.shares:
        loop = Loop(
            data=job.data + share * job.data_bytes,
            length=job.length,
            repeats=job.repeats,
            result=job.result + share * _PAGE,
        )
        call(job.kernel, loop)
        share = job.threads + fetch_add(address, 1)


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
def read(code: Code, loop: Loop[Int], *, streams: int, ahead: int, level: int) -> None:
    """Sum ``length`` bytes as several streams, prefetching into a ``level`` unless that is 0."""
    stream_bytes = loop.length // streams
    stream_step = _STEP // streams
    sums = [code.variable() for _ in range(_READ_SUMS)]
    with code.loop(0, loop.repeats), code.loop(0, stream_bytes, stream_step) as position:
        for total, offset in zip(itertools.cycle(sums), range(0, _STEP, code.isa.vector_bytes)):
            stream, into_step = divmod(offset, stream_step)
            place = loop.data + stream_bytes * stream + position + into_step
            if level and offset % LINE_BYTES == 0:
                code.prefetch(place + ahead, level)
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


def _probe(
    kernel: int, data: np.ndarray, threads: int, *, length: int, repeats: int, amount: float
) -> Probe:
    """``data`` has one row for each share, and ``amount`` is that of one share and repeat.

    An empty run prepares it: bringing Python back into the cache can take a twentieth of the time.
    """
    result = aligned_bytes(len(data) * _PAGE).view(data.dtype).reshape(len(data), -1)
    result[...] = 0
    job = _Job(
        shares=len(data),
        threads=threads,
        kernel=kernel,
        data=data.ctypes.data,
        data_bytes=data.strides[0],
        result=result.ctypes.data,
        length=length,
        repeats=repeats,
    )
    record = np.array(job, np.int64)

    def start(_: object = (data, result)) -> None:  # keeps alive what the record points to
        record[0] = 0
        run(_run_loop, record, threads)

    return Probe(start, len(data) * repeats * amount, result, idle_probe(threads).run)


def peak_probe(dtype: str, threads: int, count: int = 2**13) -> Probe:
    """The multiply-adds that `gemm` uses for this type, counted as 2 FLOPs for each element."""
    isa = host_isa()
    instruction = instruction_for(Precision(DTYPES[dtype], DTYPES[dtype]), isa)
    sums = instruction.sums
    shares = threads * _SHARES_FOR_A_THREAD
    data = np.full((shares, _PAGE // sums.bytes), 0.5 if sums.is_float else 1, sums.name)
    flops = 2 * count * _chains(isa) * isa.lanes(sums) * instruction.group
    kernel = multiply_adds.address(isa, sums, instruction=instruction)
    return _probe(kernel, data, threads, length=count, repeats=1, amount=flops)


def _shares(memory: np.ndarray, shares: int, size: int) -> np.ndarray:
    return memory[: shares * size // memory.itemsize].reshape(shares, -1)


def read_probes(
    memory: np.ndarray, threads: int, size: int, traffic: int, *, cuts: int = 1
) -> list[Probe]:
    """Ways to read about ``size`` bytes of float32 in each thread until ``traffic`` is reached.

    Machines differ on which is the fastest. Each thread's bytes are cut into ``cuts`` shares.
    """
    length = size // cuts // _STEP * _STEP
    data = _shares(memory, threads * cuts, length)
    repeats = max(1, traffic // (cuts * length))
    isa = host_isa()
    kernels = [read.address(isa, FLOAT32, **way) for way in _WAYS_TO_READ]
    if isa.name == "avx512":  # Zen 4 reads memory a little faster in half vectors
        kernels.append(read.address(ISAS["avx2"], FLOAT32, **_WAYS_TO_READ[0]))
    return [
        _probe(kernel, data, threads, length=length, repeats=repeats, amount=length)
        for kernel in kernels
    ]


def triad_probe(
    memory: np.ndarray, threads: int, size: int, traffic: int, scalar: int = 3
) -> Probe:
    """Counted as STREAM does: two reads and a write, without the read that a write may cause.

    A ``scalar`` of 0 costs the same, and keeps memory fit to be read as numbers of other types.
    """
    third = size // 3 // _STEP * _STEP
    data = _shares(memory, threads, 3 * third)
    kernel = triad.address(host_isa(), FLOAT32, scalar=scalar)
    repeats = max(1, traffic // size)
    return _probe(kernel, data, threads, length=third, repeats=repeats, amount=3 * third)


def memory_probes(memory: np.ndarray, threads: int) -> tuple[list[Probe], Probe]:
    """The ways to read, and the triad, out of cache.

    Each run takes the next slice of ``memory``, whichever probe ran last. Slices keep a run short
    enough to fit between two interruptions.
    """
    size = min(_SLICE, memory.nbytes // threads // _PAGE * _PAGE)
    length = threads * size // memory.itemsize
    slices = memory[: memory.size // length * length].reshape(-1, length)
    probes_by_slice = [
        [
            *read_probes(part, threads, size, 0),
            *read_probes(part, threads, size, 0, cuts=_SHARES_FOR_A_THREAD),
            triad_probe(part, threads, size, 0, scalar=0),
        ]
        for part in slices
    ]
    turns = itertools.cycle(probes_by_slice)

    def rotating(way: int) -> Probe:
        return probes_by_slice[0][way]._replace(run=lambda: next(turns)[way].run(), result=None)

    *reads, rotating_triad = map(rotating, range(len(probes_by_slice[0])))
    return reads, rotating_triad


def idle_probe(threads: int) -> Probe:
    """Start the threads, and give them nothing to do."""
    job = np.array(_Job(), np.int64)
    return Probe(lambda: run(_run_loop, job, threads), 0)
