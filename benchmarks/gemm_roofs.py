"""gemm as a share of its roof: the lesser of the read bandwidth and the peak.

    python benchmarks/gemm_roofs.py [one_row] [few_rows] [squares] [--unseen]

On a shared host the roofs move within seconds. So each short round runs every probe and every
product, and a share is the median over rounds. The bandwidth is that of the fastest way to read.
"""

import time
from statistics import geometric_mean

import numpy as np
from gemm_setup import SQUARES, THREADS, WEIGHTS, chosen, start
from turns import verdict

from perfmodel.kernels import probes
from perfmodel.kernels.codegen.native import aligned_bytes
from perfmodel.machine.measuring import beyond_cache
from perfmodel.machine.model import Product
from perfmodel.machine.quantities import fill_with_numbers
from perfmodel.replay.timing import Workspace, memory_budget, with_numba

ROUNDS = 21
TURN_BYTES = 2**25  # of weights, in calls that follow one another as in a model
multiply = with_numba(THREADS)


def rate_of(probe):
    probe.prepare()
    began = time.perf_counter()
    probe.run()
    return probe.amount / (time.perf_counter() - began)


def seconds_of(product, space, *, cold):
    """Of one call, after one that is not counted. If ``cold``, no weights are in a cache."""
    first = space.operands(product)
    count = -(-TURN_BYTES // product.weight_bytes)
    calls = [space.operands(product) for _ in range(count)] if cold else [first]
    multiply(first)
    began = time.perf_counter()
    for operands in calls:
        multiply(operands)
    return (time.perf_counter() - began) / len(calls)


def shares_of_roof(rows, *, cold=True):
    """Print each row's products, and return its mean. The peak that counts is float32's."""
    space = Workspace([one for row in rows.values() for one in row], memory_budget(), THREADS)
    memory = aligned_bytes(beyond_cache(THREADS), 4096)  # apart, or probes would fetch the weights
    fill_with_numbers(memory)
    readers, _ = probes.memory_probes(memory.view(np.float32), THREADS)
    roofs = [*readers, probes.peak_probe("float32", THREADS)]
    shares = []
    for name, products in rows.items():
        rates, seconds = [], []
        for _ in range(ROUNDS):
            rates.append([rate_of(probe) for probe in roofs])
            seconds.append([seconds_of(product, space, cold=cold) for product in products])
        *reads, peak = np.transpose(rates)
        read = max(reads, key=np.median)
        least = [np.maximum(one.bytes / read, one.flops / peak) for one in products]
        row = np.median(np.transpose(least) / seconds, axis=0)
        shares.append(geometric_mean(row))
        print(
            f"{name:14}",
            *(f"{share:4.0%}" for share in row),
            f"| {shares[-1]:.1%} of {np.median(read) / 1e9:.0f} GB/s",
            f"or {np.median(peak) / 1e9:.0f} GFLOP/s",
        )
    return dict(zip(rows, shares, strict=True))


def one_row():
    rows = {}
    for name in "float32", "bfloat16", "float16", "int8", "bfloat16*int8":
        dtype, _, weights = name.partition("*")
        rows[name] = [Product(dtype, 1, 1, n, k, weight_dtype=weights) for n, k in WEIGHTS]
    for name, share in shares_of_roof(rows).items():
        verdict(f"{name} at m=1, geometric mean", share, at_least=0.92)


def few_rows():
    rows = {f"m={m}": [Product("float32", 1, m, n, k) for n, k in WEIGHTS] for m in range(2, 9)}
    share = geometric_mean(shares_of_roof(rows).values())
    verdict("float32 at m=2 to 8, geometric mean", share, at_least=0.93)


def squares():
    rows = {size: [Product("float32", 1, size, size, size, "kn")] for size in SQUARES}
    share = geometric_mean(shares_of_roof(rows, cold=False).values())
    verdict("float32 squares, geometric mean", share, at_least=0.95)


if __name__ == "__main__":
    start()
    parts = {part.__name__: part for part in (one_row, few_rows, squares)}
    for name in chosen(parts):
        parts[name]()
