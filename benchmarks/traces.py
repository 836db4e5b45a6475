"""Reading traces of PyTorch or ONNX Runtime, beside Python's ``json.load`` of the same files.

Usage: python benchmarks/traces.py TRACE...

Each run is a process of its own, and its imports are not timed. The first read in a process also
loads the models that tell a file's encoding, so a small file is read again.
"""

from __future__ import annotations

import subprocess
import sys
from pathlib import Path

import numpy as np
from turns import verdict

CONTENDERS = {
    "json.load": ("import json", "json.load(open(sys.argv[1], encoding='utf-8'))"),
    "read_calls": ("from perfmodel import read_calls", "read_calls(sys.argv[1])"),
}
PROGRAM = """
import resource, sys, time
{}
unit = 1 if sys.platform == "darwin" else 1024
for _ in range(int(sys.argv[2])):
    start = time.perf_counter()
    kept = {}
    seconds = time.perf_counter() - start
    print(seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit)
    del kept
"""
LARGE_MEGABYTES = 100  # from which one read is enough


def measured(contender: str, trace: Path, reads: int) -> np.ndarray:
    """For each read in one process, its seconds and the peak bytes so far."""
    command = [sys.executable, "-c", PROGRAM.format(*CONTENDERS[contender]), str(trace), str(reads)]
    printed = subprocess.run(command, capture_output=True, check=True, text=True).stdout
    return np.loadtxt(printed.splitlines(), ndmin=2)


def main() -> None:
    for trace in map(Path, sys.argv[1:]):
        megabytes = trace.stat().st_size / 1e6
        rounds, reads = (3, 2) if megabytes < LARGE_MEGABYTES else (1, 1)
        runs = [[measured(name, trace, reads) for name in CONTENDERS] for _ in range(rounds)]
        floor, ours = np.median(runs, axis=0)
        print(f"{trace.name}, {megabytes:.0f} MB")
        for name, (seconds, peak) in zip(CONTENDERS, (floor[0], ours[0]), strict=True):
            print(f"  {name}: {seconds:.2f} s, {peak / 1e9:.2f} GB")
        for read, ratio in zip(("first", "second"), ours[:, 0] / floor[:, 0], strict=False):
            verdict(f"  the {read} read, over json.load", ratio, at_most=1)


if __name__ == "__main__":
    main()
