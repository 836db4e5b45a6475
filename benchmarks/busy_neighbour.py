"""Whether the time claimed as lost holds, in logs of only long calls on a shared core.

Usage: python benchmarks/busy_neighbour.py FOLDER [SEED]

NumPy products of random shapes, and one that is really slow, run on one core beside 0, 1 or 3 busy
processes, or beside one that works in bursts. The log has their wall times. The truth is the loss
in the same calls' CPU times. Logs that the folder already has are used again. Linux only.
"""

from __future__ import annotations

import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import perfmodel as pm

BUSY = "while True: pass"
BURSTS = """
import random, time
while True:
    end = time.time() + random.random() / 10
    while time.time() < end: pass
    time.sleep(random.random() / 10)
"""
NEIGHBOURS = {"alone": [], "bursts": [BURSTS], "one": [BUSY], "three": [BUSY] * 3}
SHAPES, REPEATS = 6, 8
SLOWDOWN = 3


def recorded(seed: int, neighbours: list[str]) -> pd.DataFrame:
    """The calls, of about 1.5 to 25 ms. The first shape does its work `SLOWDOWN` times."""
    dice = np.random.default_rng(seed)
    sizes = 16 * np.exp(
        dice.uniform(np.log(28), np.log(70), (SHAPES, 1)) + dice.normal(0, 0.1, (SHAPES, 3))
    ).astype(int)
    operands = [
        (np.ones((m, k), "f"), np.ones((k, n), "f"), np.ones((m, n), "f")) for m, n, k in sizes
    ]
    others = [subprocess.Popen([sys.executable, "-S", "-c", program]) for program in neighbours]
    rows = []
    try:
        for shape in list(range(SHAPES)) * REPEATS:
            wall, cpu = time.perf_counter(), time.thread_time()
            for _ in range(1 if shape else SLOWDOWN):
                np.matmul(*operands[shape])
            rows.append((*sizes[shape], time.perf_counter() - wall, time.thread_time() - cpu))
    finally:
        for other in others:
            other.kill()
            other.wait()
    return pd.DataFrame(rows, columns=["m", "n", "k", "seconds", "cpu"])


def recurring_loss(calls: pd.DataFrame) -> float:
    """The seconds that the findings claim."""
    losses = pm.find_losses(calls)
    return float(losses["seconds_lost"][~losses["one_off"]].sum())


def main() -> None:
    folder, first_seed = Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 0
    folder.mkdir(parents=True, exist_ok=True)
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})  # the neighbours inherit it
    threadpool_limits(1)
    for name, neighbours in NEIGHBOURS.items():
        shares = []
        for seed in range(first_seed, first_seed + 3):
            path = folder / f"{name}-{seed}.csv"
            if not path.exists():
                recorded(seed, neighbours).to_csv(path, index=False)
            log = pd.read_csv(path)
            calls = pm.read_calls(log.drop(columns="cpu"))
            truth = recurring_loss(calls.assign(cpu_seconds=log["cpu"]))
            shares.append(f"{recurring_loss(calls) / truth:.2f}")
        print(f"{name}: the claimed loss is {', '.join(shares)} times the true one")


if __name__ == "__main__":
    main()
