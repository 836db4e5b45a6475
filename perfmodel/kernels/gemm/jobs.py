"""The record of a product that all threads read, and how a thread takes its next block of it."""

from __future__ import annotations

from typing import NamedTuple

from perfmodel.kernels.codegen.native import atomic_load, fetch_add, inlined, read_record


class Call(NamedTuple):
    """What differs from one call to the next: the addresses, and how far the threads have got."""

    taken: int  # the counter of blocks: it must come first
    job: int
    a: int
    b: int
    c: int
    factor: int  # laid out like C
    scales: int
    scratch: int


class Job(NamedTuple):
    """What is the same for all products of equal types, shapes and strides.

    Sizes are in elements and strides in bytes. The rows of A and C are contiguous. In memory, an
    `Axis` for each axis of the batch follows, the fastest first.
    """

    driver: int = 0
    threads: int = 0
    batch: int = 0
    axes: int = 0
    m: int = 0
    n: int = 0
    k: int = 0
    a_item: int = 0
    a_row: int = 0
    b_row: int = 0
    b_column: int = 0
    c_item: int = 0
    word: int = 0  # the bytes of a word, and so of a sum
    group: int = 0  # the elements in a word
    # The plan.
    block_rows: int = 0
    block_columns: int = 0
    block_depth: int = 0
    tile_rows: int = 0
    tile_columns: int = 0
    claim: int = 1  # how many blocks a thread takes at once
    most_joined: int = 0  # how many columns of blocks it may join into one block; 0 for no joining
    ahead: int = 0  # the bytes by which the streamed path prefetches
    # Each thread's scratch starts with the panels of B. The words of A and the sums lie further in.
    scratch_bytes: int = 0
    words_start: int = 0
    words_row: int = 0
    sums_start: int = 0
    sums_row: int = 0  # 0 if the sums are kept in C
    # The addresses of the micro-kernels. Each is 0 if there is nothing for it to do.
    multiply: int = 0
    pack_a: int = 0
    pack_b: int = 0
    finish: int = 0


class Axis(NamedTuple):
    """One axis of a batch."""

    size: int
    a_step: int
    b_step: int


_JOB_BYTES = 8 * len(Job._fields)
_AXIS_BYTES = 8 * len(Axis._fields)


class Block(NamedTuple):
    """A block of C, where its operands start, and where its thread keeps what it works on."""

    following: int  # the number of the block after it
    claimed: int  # the number at which this thread's claim ends
    rows: int  # 0 if no block is left
    columns: int
    a: int
    b: int
    c: int
    c_row: int
    factor: int
    scales: int
    panels: int
    words: int
    sums: int
    sums_row: int


@inlined
def parts(size: int, part: int) -> int:
    """How many parts of this size cover ``size``."""
    return (size + part - 1) // part


@inlined
def job_of(address: int) -> Job:
    """The job of the `Call` at this address."""
    return read_record(read_record(address, Call).job, Job)


@inlined
def next_block(address: int, thread: int, number: int, claimed: int) -> Block:
    """A block that no other thread has. This thread's last block tells what it still claims."""
    call = read_record(address, Call)
    job = read_record(call.job, Job)
    if number >= claimed:
        claim = _shrinking_claim(job, atomic_load(address)) if job.most_joined else job.claim
        number = fetch_add(address, claim)
        claimed = number + claim

    product, top, left, tall, wide = number, 0, 0, 1, 1
    if job.block_rows < job.m or job.block_columns < job.n:
        down = parts(job.m, job.block_rows)
        product, within = divmod(number, down * parts(job.n, job.block_columns))
        top = within % down * job.block_rows
        left = within // down * job.block_columns
        if job.most_joined:  # the largest rectangle with which the claim starts
            tall = min(claimed - number, down - within % down)
            wide = (claimed - number) // down if tall == down else 1
    a_offset, b_offset = _batch_offsets(call.job, job.axes, product)
    c_row = job.n * job.c_item
    into_c = (product * job.m + top) * c_row + left * job.c_item
    scratch = call.scratch + thread * job.scratch_bytes
    return Block(
        following=number + tall * wide,
        claimed=claimed,
        rows=min(tall * job.block_rows, job.m - top) if product < job.batch else 0,
        columns=min(wide * job.block_columns, job.n - left),
        a=call.a + a_offset + top * job.a_row,
        b=call.b + b_offset + left * job.b_column,
        c=call.c + into_c,
        c_row=c_row,
        factor=call.factor + into_c,
        scales=call.scales + left * job.word,
        panels=scratch,
        words=scratch + job.words_start,
        sums=scratch + job.sums_start if job.sums_row else call.c + into_c,
        sums_row=job.sums_row if job.sums_row else c_row,
    )


@inlined
def _shrinking_claim(job: Job, taken: int) -> int:
    """Large blocks are faster, and small ones let the threads end together."""
    down = parts(job.m, job.block_rows)
    share = max(1, parts(down * parts(job.n, job.block_columns) - taken, job.threads + 1))
    return min(share // down, job.most_joined) * down if share >= down else share


@inlined
def _batch_offsets(job_address: int, axes: int, product: int) -> tuple[int, int]:
    """How many bytes into A and B the matrices of one product of a batch start."""
    a_offset = b_offset = 0
    for number in range(axes):
        axis = read_record(job_address + _JOB_BYTES + number * _AXIS_BYTES, Axis)
        index = product
        if number + 1 < axes:
            product, index = divmod(product, axis.size)
        a_offset += index * axis.a_step
        b_offset += index * axis.b_step
    return a_offset, b_offset
