"""gemm against NumPy's OpenBLAS and PyTorch; the probes against gemm; the time model; the savings.

    python benchmarks/gemm.py [eight_rows] [one_row] [squares] [time_model] [savings] [--unseen]

The peer is whichever installed library is faster on each shape. Times are medians, on the same
threads and the same operands. `gemm_setup` tells how to hold all to AVX2.
"""

import importlib.util
import sys
import time
from pathlib import Path
from statistics import geometric_mean, median
from typing import NamedTuple

from gemm_setup import SQUARES, THREADS, WEIGHTS, chosen, start
from turns import verdict

from perfmodel.kernels import probes
from perfmodel.machine.model import Product
from perfmodel.replay.calls import replay_savings
from perfmodel.replay.timing import (
    Workspace,
    memory_budget,
    sampler_for,
    time_products,
    with_numba,
    with_numpy,
)
from perfmodel.replay.validation import prediction_errors

sys.path.append(str(Path(__file__).resolve().parents[1] / "paper"))
from experiments.validation import unseen_narrow_products, unseen_products

ROUNDS = 7
PAUSES = {"NumPy": 0.15}  # OpenBLAS spins for 0.1 s after a call, OpenMP for a few milliseconds


class Race(NamedTuple):
    ratios: list  # for each product, our rate over the peer's
    seconds: dict  # by product, then by library
    probe_rates: list  # the samples of each probe


def libraries():
    found = {"numba": with_numba(THREADS), "NumPy": with_numpy}
    if importlib.util.find_spec("torch"):
        import torch

        torch.set_num_threads(THREADS)
        found["PyTorch"] = lambda x: torch.mm(
            torch.from_numpy(x.a), torch.from_numpy(x.b), out=torch.from_numpy(x.out)
        )
    return found


def samples(run, arguments=tuple):
    """The seconds of a few calls, after one that is not counted."""
    run(*arguments())
    seconds = []
    while len(seconds) < 2 or (sum(seconds) < 0.02 and len(seconds) < 20):
        given = arguments()
        began = time.perf_counter()
        run(*given)
        seconds.append(time.perf_counter() - began)
    return seconds


def operand_source(products, *, cold):
    """A function that gives a product's operands: with new weights each time, if ``cold``."""
    if cold:
        return Workspace(products, memory_budget(), THREADS).operands
    fixed = {}
    for product in products:
        fixed[product] = Workspace([product], 5 * product.bytes // 2, THREADS).operands(product)
    return fixed.get


def race(title, products, *, cold, probes_beside=()):
    """Time each library in turns, and print its rates."""
    contenders = libraries()
    operands_of = operand_source(products, cold=cold)
    seconds = {product: {name: [] for name in contenders} for product in products}
    probe_rates = [[] for _ in probes_beside]
    for _ in range(ROUNDS):
        for probe, rates in zip(probes_beside, probe_rates, strict=True):
            rates += [probe.amount / each for each in samples(probe.run)]
        for name, run in contenders.items():
            for product in products:
                seconds[product][name] += samples(run, lambda p=product: [operands_of(p)])
            time.sleep(PAUSES.get(name, 0.03))

    print(f"\n{title:38}", *(f"{name:>8}" for name in contenders), "(GFLOP/s)  × peer")
    ratios = []
    for product, times in seconds.items():
        rates = [product.flops / median(each) / 1e9 for each in times.values()]
        ratios.append(rates[0] / max(rates[1:]))
        name = f"{product.dtype} {product.m}×{product.n}×{product.k}"
        print(f"{name:38}", *(f"{rate:8.1f}" for rate in rates), f"{ratios[-1]:17.2f}")
    return Race(ratios, seconds, probe_rates)


def eight_rows():
    products = [Product("float32", 1, 8, n, k) for n, k in WEIGHTS]
    result = race("m=8, weights n×k, not in cache", products, cold=True)
    verdict("m=8 over the peer, geometric mean", geometric_mean(result.ratios), at_least=2.5)
    over_numpy = [median(each["NumPy"]) / median(each["numba"]) for each in result.seconds.values()]
    verdict("m=8 over NumPy, geometric mean", geometric_mean(over_numpy), at_least=2.8)


def one_row():
    products = [Product("float32", 1, 1, n, k) for n, k in WEIGHTS]
    result = race("m=1, weights n×k, not in cache", products, cold=True)
    verdict("m=1 over the peer, geometric mean", geometric_mean(result.ratios), at_least=1)


def squares():
    for dtype in "float32", "float64":
        products = [Product(dtype, 1, size, size, size, "kn") for size in SQUARES]
        peak = probes.peak_probe(dtype, THREADS)
        result = race(f"Square, {dtype}", products, cold=False, probes_beside=[peak])
        ratio = geometric_mean(result.ratios)
        verdict(f"{dtype} squares over the peer, geometric mean", ratio, at_least=1.05)
        best = max(
            product.flops / min(seconds)
            for product, times in result.seconds.items()
            for seconds in times.values()
        )
        margin = max(result.probe_rates[0]) / best
        verdict(f"Peak probe over the best single {dtype} GEMM", margin, at_least=1)


def time_model():
    """The machine is measured in turns with the shapes, as `replay` does without --machine."""
    wide, narrow = unseen_products(seed=2), unseen_narrow_products(seed=3)
    products = wide + narrow
    space = Workspace(products, memory_budget(), THREADS)
    sampler = sampler_for(products, space, threads=THREADS)
    table = time_products(products, sampler, space, rounds=5, threads=THREADS, numpy=False)
    print()
    for name, rows in ("float32 and float64", table[: len(wide)]), ("narrow", table[len(wide) :]):
        error = prediction_errors(rows).median()
        verdict(f"Median prediction error on {len(rows)} unseen {name} shapes", error, at_most=0.1)


def savings():
    table = replay_savings("example:zendnn")
    print(table.to_string(index=False))
    verdict("Estimated savings on the example log, worst error", table["error"].max(), at_most=0.15)


if __name__ == "__main__":
    libraries()  # loads them
    start()
    parts = {part.__name__: part for part in (eight_rows, one_row, squares, time_model, savings)}
    for name in chosen(parts):
        parts[name]()
