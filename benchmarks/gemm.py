"""gemm against NumPy's OpenBLAS and, if it is installed, PyTorch; the probes against gemm; and the time model.

The peer is whichever library is faster on each shape. Times are medians, on the same threads and the same operands.
To try the AVX2 tiles on an AVX-512 machine, with the peers held to AVX2 too:

    NUMBA_CPU_NAME=haswell NUMBA_CPU_FEATURES=+avx,+avx2,+fma OPENBLAS_CORETYPE=Haswell \\
    MKL_ENABLE_INSTRUCTIONS=AVX2 python benchmarks/gemm.py
"""

import importlib.util
import statistics
import time

import numpy as np
from threadpoolctl import threadpool_info, threadpool_limits
from turns import verdict

import perfmodel as pm
from perfmodel.kernels import probes
from perfmodel.kernels.codegen.native import aligned_bytes
from perfmodel.kernels.codegen.policy import host_isa, thread_count
from perfmodel.machine.measuring import beyond_cache
from perfmodel.machine.model import Product
from perfmodel.replay.timing import Workspace, memory_budget, time_products, with_numba, with_numpy
from perfmodel.replay.validation import corrected_errors, prediction_errors, unseen_products

WEIGHTS = [(1024, 4096), (4096, 4096), (14336, 4096), (4096, 14336)]
THREADS = thread_count()
ROUNDS = 7
PAUSES = {"NumPy": 0.15}  # OpenBLAS spins for 0.1 s after a call, OpenMP for a few milliseconds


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
        start = time.perf_counter()
        run(*given)
        seconds.append(time.perf_counter() - start)
    return seconds


def race(title, products, *, cold, probes_beside=()):
    """Print each library's rate. Return the ratios to the peer, each library's times, and the probes' rates."""
    contenders, space = libraries(), Workspace(products, memory_budget(), THREADS)
    seconds = {product: {name: [] for name in contenders} for product in products}
    probe_rates = [[] for _ in probes_beside]
    fixed = {
        product: Workspace([product], 5 * product.bytes // 2, THREADS).operands(product)
        for product in products
        if not cold
    }
    for _ in range(ROUNDS):
        for name, run in contenders.items():
            for product in products:
                seconds[product][name] += samples(
                    run, lambda p=product: [fixed.get(p) or space.operands(p)]
                )
            for probe, rates in zip(
                probes_beside if name == "numba" else (), probe_rates, strict=False
            ):
                rates += [probe.amount / each for each in samples(probe.run)]
            time.sleep(PAUSES.get(name, 0.03))
    print(f"\n{title:38}", *(f"{name:>8}" for name in contenders), "(GFLOP/s)  × peer")
    ratios = []
    for product, times in seconds.items():
        rates = [product.flops / statistics.median(each) / 1e9 for each in times.values()]
        ratios.append(rates[0] / max(rates[1:]))
        name = f"{product.dtype} {product.m}×{product.n}×{product.k}"
        print(f"{name:38}", *(f"{rate:8.1f}" for rate in rates), f"{ratios[-1]:17.2f}")
    return ratios, seconds, probe_rates


def main():
    threadpool_limits(THREADS, user_api="blas")
    theirs = ", ".join(pool.get("architecture", pool["internal_api"]) for pool in threadpool_info())
    print(
        f"Kernels: ours for {host_isa().name}; NumPy's for {theirs}, which OPENBLAS_CORETYPE can hold back"
    )
    ratios, _, _ = race(
        "m=8, weights n×k, not in cache", [Product("float32", 1, 8, *w) for w in WEIGHTS], cold=True
    )
    verdict("m=8 over the peer, geometric mean", statistics.geometric_mean(ratios), at_least=2.5)

    memory = aligned_bytes(beyond_cache(THREADS), 4096).view(np.float32)
    memory[...] = 1
    readers, _ = probes.memory_probes(memory, THREADS)
    products = [Product("float32", 1, 1, *w) for w in [*WEIGHTS, (32000, 4096)]]
    ratios, seconds, rates = race(
        "m=1, weights n×k, not in cache", products, cold=True, probes_beside=readers
    )
    bandwidth = max(map(statistics.median, rates))
    shares = [
        p.bytes / statistics.median(times["numba"]) / bandwidth for p, times in seconds.items()
    ]
    print(
        f"Read bandwidth {bandwidth / 1e9:.1f} GB/s; our shares of it:",
        *(f"{share:.0%}" for share in shares),
    )
    verdict("m=1 over the peer, geometric mean", statistics.geometric_mean(ratios), at_least=1)
    verdict(
        "m=1 over the read bandwidth, geometric mean",
        statistics.geometric_mean(shares),
        at_least=0.9,
    )

    ratios, best, peaks = [], {}, {}
    for dtype in "float32", "float64":
        products = [
            Product(dtype, 1, size, size, size, "kn") for size in (512, 768, 1024, 1536, 2048)
        ]
        peak = probes.peak_probe(dtype, THREADS)
        found, seconds, (rates,) = race(
            f"Square, {dtype}", products, cold=False, probes_beside=[peak]
        )
        ratios, peaks[dtype] = ratios + found, max(rates)
        best[dtype] = max(
            p.flops / min(each) for p, times in seconds.items() for each in times.values()
        )
    verdict(
        "Square over the peer, geometric mean", statistics.geometric_mean(ratios), at_least=0.95
    )
    for dtype, rate in best.items():
        verdict(f"Peak probe over the best single {dtype} GEMM", peaks[dtype] / rate, at_least=1)

    machine = pm.measure_machine(seconds=15)
    print("", machine, sep="\n")
    products = unseen_products(seed=2)
    table = time_products(
        products, machine, Workspace(products, memory_budget(), THREADS), rounds=5, threads=THREADS
    )
    verdict(
        f"Median prediction error on {len(table)} unseen shapes",
        prediction_errors(table).median(),
        at_most=0.1,
    )
    print(
        f"With a learned correction, cross-validated by shape: {corrected_errors(table).median():.3g}"
    )


if __name__ == "__main__":
    main()
