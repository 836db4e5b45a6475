"""gemm in one type, against the fastest of NumPy, PyTorch and ONNX Runtime on each shape.

    python benchmarks/gemm_types.py [TYPE...] [--unseen]    # by default all five, a minute each

The weights have the example log's shapes, and are stored n×k. Each library passes through so many
of them that none is in a cache. Times are medians over turns; "inf" marks a peer that a
small trial found hopeless. It needs the ``oracles`` extra. `gemm_setup` tells how to hold all to
AVX2. Without VNNI some peers' int8 sums saturate: then we are also held against the exact ones.
"""

import functools
import itertools
import math
import time
from collections import defaultdict
from statistics import geometric_mean, median

import numpy as np
from gemm_peers import PEERS, SCALE, saturates
from gemm_setup import SQUARES, WEIGHTS, chosen, start
from turns import verdict

import perfmodel as pm
from perfmodel.kernels.codegen.dtypes import PRECISIONS
from perfmodel.kernels.codegen.native import aligned_bytes
from perfmodel.kernels.codegen.policy import host_isa
from perfmodel.kernels.host import cache_size
from perfmodel.machine.quantities import fill_with_numbers

FEW_ROWS = [2, 5, 8, 12, 16]
ROWS = [1, *FEW_ROWS, 64]
KINDS_OF_PEER = ["peer", "exact peer"]
ROUNDS = 4
PAUSE = 0.12  # for the last library's threads to stop spinning
HOPELESS = 4  # a peer this many times slower than another is not timed with that many rows
OVER_FLOAT32 = {"bfloat16": {1: 1.7, 5: 1.2}, "int8": {1: 3, 5: 1.8}}


def numbers(shape, dtype):
    array = aligned_bytes(int(np.prod(shape)) * np.dtype(dtype).itemsize).view(dtype)
    fill_with_numbers(array)
    return array.reshape(shape)


def cold_stack(n, k, dtype):
    count = -(-6 * cache_size("L3") // (n * k * np.dtype(dtype).itemsize))
    stack = numbers((count, n, k), dtype)
    stack[:, 0, 0] = np.arange(count)  # ONNX Runtime would keep equal weights only once
    return stack


@functools.cache
def exact_peers(name):
    inexact = [peer for peer in PEERS[name] if name == "int8" and saturates(peer)]
    for peer in inexact:
        print(f"{peer.__name__} saturates here")
    return [peer for peer in PEERS[name] if peer not in inexact]


@functools.cache
def worthy_peers(name, m):
    """The peers that a small trial leaves in the race. Some are a hundred times slower."""
    precision = PRECISIONS[name]
    stack, a = numbers((1, 512, 1024), precision.b.name), numbers((m, 1024), precision.a.name)
    seconds = {}
    for peer in 2 * PEERS[name]:  # one stalled trial must not take a rival out of the race
        run = peer(stack)(a)
        trials = []
        while len(trials) < 3 or sum(trials) < PAUSE:  # woken threads may share a core at first
            trials.append(seconds_of(run))
        seconds[peer] = min(*trials, seconds.get(peer, math.inf))
        time.sleep(PAUSE)
    best = min(seconds[peer] for peer in exact_peers(name))
    return [peer for peer in seconds if seconds[peer] < HOPELESS * best]


def ours(stack, *, scaled=False):
    weights = [w.T for w in stack]
    scales = np.full(stack.shape[1], SCALE, "float32") if scaled else None
    return lambda a: lambda: [pm.gemm(a, w, scales=scales) for w in weights]


def seconds_of(run):
    began = time.perf_counter()
    run()
    return time.perf_counter() - began


def race(passes, peers):
    """The median seconds of each of ``passes[library][shape]``, without the first round."""
    samples = defaultdict(lambda: defaultdict(list))
    for _ in range(ROUNDS):
        for library, shapes in passes.items():
            if library in peers:
                time.sleep(PAUSE)
            next(iter(shapes.values()))()  # wakes the threads
            for shape, run in shapes.items():
                samples[library][shape].append(seconds_of(run))
        time.sleep(PAUSE)
    return {
        library: {shape: median(times[1:]) for shape, times in shapes.items()}
        for library, shapes in samples.items()
    }


def compare(name, stack, rows, *, beside=None):
    """Print the times of one product by each library. Return them, and the best peers'."""
    precision = PRECISIONS[name]
    count, n, k = stack.shape
    activations = {m: numbers((m, k), precision.a.name) for m in rows}
    ways = {"ours": (ours(stack, scaled=precision.is_scaled), rows)}
    for peer in PEERS[name]:
        its_rows = [m for m in rows if peer in worthy_peers(name, m)]
        if its_rows:
            ways[peer.__name__] = peer(stack), its_rows
    passes = {
        library: {m: for_activations(activations[m]) for m in its_rows}
        for library, (for_activations, its_rows) in ways.items()
    }
    peers = list(ways)[1:]
    seconds = race((beside or {}) | passes, peers)
    print(f"\n{f'{name} {n}×{k}, ms at m =':34}", *(f"{m:8}" for m in rows))
    for library in ways:
        seconds[library] = {m: seconds[library].get(m, math.inf) / count for m in rows}
        print(f"{library:34}", *(f"{1e3 * time:8.3f}" for time in seconds[library].values()))
    exact = [peer.__name__ for peer in exact_peers(name) if peer.__name__ in peers]
    for kind, libraries in ("peer", peers), ("exact peer", exact):
        seconds[kind] = {m: min(seconds[library][m] for library in libraries) for m in rows}
    return seconds


def on_logged_weights(name):
    ratios = defaultdict(list)
    for n, k in WEIGHTS:
        stack = cold_stack(n, k, PRECISIONS[name].b.name)
        wide = cold_stack(n, k, "float32")
        beside = {"float32": {m: ours(wide)(numbers((m, k), "float32")) for m in (1, 5)}}
        seconds = compare(name, stack, ROWS, beside=beside)
        mine = seconds["ours"]
        for kind, m in itertools.product(KINDS_OF_PEER, ROWS):
            ratios[kind, m].append(seconds[kind][m] / mine[m])
        for m, time_of_pass in seconds["float32"].items():
            ratios["float32", m].append(time_of_pass / len(wide) / mine[m])
        if name == "bfloat16":
            ratios["PyTorch"].append(seconds["torch_linear"][8] / mine[8])
    return ratios


def on_squares(name):
    ratios = defaultdict(list)
    for size in SQUARES[::2]:
        seconds = compare(name, numbers((1, size, size), PRECISIONS[name].b.name), [size])
        for kind in KINDS_OF_PEER:
            ratios[kind].append(seconds[kind][size] / seconds["ours"][size])
    return ratios


def judge(name):
    def report(what, each, at_least):
        text = f"{name}, {what} ({min(each):.2f} to {max(each):.2f}), geometric mean"
        verdict(text, geometric_mean(each), at_least=at_least)

    ratios = on_logged_weights(name)
    squares = on_squares(name) if name != "float32" else {}
    print()
    for m, target in OVER_FLOAT32.get(name, {}).items():
        report(f"m={m} over our float32", ratios["float32", m], target)
    if name == "bfloat16" and host_isa().name == "avx2":
        report("m=8 over PyTorch, with AVX2", ratios["PyTorch"], 3)
    for kind in KINDS_OF_PEER if exact_peers(name) != PEERS[name] else ["peer"]:
        for m in FEW_ROWS:
            report(f"m={m} over the {kind}", ratios[kind, m], 1)
        if squares:
            report(f"m=64 over the {kind}", ratios[kind, 64], 0.9)
            report(f"squares over the {kind}", squares[kind], 0.9)


if __name__ == "__main__":
    start()
    for name in chosen(PEERS):
        judge(name)
