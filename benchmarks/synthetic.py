"""Synthetic inputs of any size, for doors.py.

python benchmarks/synthetic.py NAME SIZE PATH
"""

from __future__ import annotations

import json
import random
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from fusion import chain

import perfmodel as pm

SAMPLES = Path(__file__).resolve().parent.parent / "tests" / "samples"
MEGABYTE = 10**6
FUNCTIONS = 20_000  # in a profile
TRUNKS = 2_000  # its different stacks, below their last three frames
RUNS = 1_000  # of each benchmark
WORKLOAD = """\
import time

def spin(seconds):
    end = time.process_time() + seconds
    while time.process_time() < end:
        sum(range(1000))

spin({})
"""


def old_log(chatter: int, details: bool) -> str:
    """The example's calls as ZenDNN 5.1 prints them, each with ``chatter`` other lines.

    The original log has 19.
    """
    # A progress bar and a traceback make every chunk take the slow ways through the clean-up, as in
    # the original.
    lines = []
    if chatter:
        lines += ["Loading: 100%|██████| ✓", '  File "<string>", line 1, in <module> & ^^^^']
    for call in pm.read_calls("example:zendnn").itertuples():
        m, n, k, ms = call.m, call.n, call.k, call.seconds * 1e3
        lines += ["[CORE:V0][0.000144] Memory desc init by tag [zendnn_memory]"] * chatter
        if details:
            lines.append(
                "[PROF:V0][0.001080] zenMatMul_gemm auto_tuner=False Layout=CblasRowMajor, "
                f"transa=CblasNoTrans, transb=CblasTrans, m={m} k={k} n={n} lda={k} ldb={k} "
                f"ldc={n} alpha=1 beta=0 relu=0 gelu=0 algo_type=3 weight_caching=True "
                f"Time={ms:.3f}ms graph_exe_count=-1 weight_address={call.Index:#x}"
            )
        lines.append(
            f"[PROF:I][0.014200] zendnn_primitive_execute,cpu,plugin_op:{call.operator},matmul,"
            "zendnn,undef,src_f32::blocked:ab:f0 wei_f32::blocked:ba:f0 dst_f32::blocked:ab:f0,,,"
            f"{m}x{k}:{k}x{n}:{m}x{n},{ms:g},ms"
        )
    return "\n".join(lines) + "\n"


def repeated(text: str, path: Path, megabytes: int) -> None:
    with path.open("w", encoding="utf-8", newline="\n") as file:
        for _ in range(megabytes * MEGABYTE // len(text.encode()) + 1):
            file.write(text)


def zendnn_log(path: Path, megabytes: int, *, chatter: int = 0) -> None:
    repeated(old_log(chatter, details=chatter > 0), path, megabytes)


def sample_log(name: str, path: Path, megabytes: int) -> None:
    repeated((SAMPLES / name).read_text(encoding="utf-8"), path, megabytes)


def trace(path: Path, megabytes: int) -> None:
    """A recorded training step of PyTorch's, again and again, at a varying pace."""
    sample = json.loads((SAMPLES / "torch_trace.json").read_bytes())
    step = [event for event in sample["traceEvents"] if event.get("cat") == "cpu_op"]
    first = min(event["ts"] for event in step)
    length = max(event["ts"] + event["dur"] for event in step) - first
    chance = random.Random(0)
    with path.open("w") as file:
        written, clock, before = 0, first, '{"schemaVersion": 1, "traceEvents": [\n'
        while written < megabytes * MEGABYTE:
            pace = chance.uniform(0.9, 1.1)
            for event in step:
                start, duration = clock + (event["ts"] - first) * pace, event["dur"] * pace
                moved = event | {"ts": round(start, 3), "dur": round(duration, 3)}
                written += file.write(before + json.dumps(moved))
                before = ",\n"
            clock += 2 * length
        file.write("\n]}\n")


def frame_lines(chance: random.Random) -> list[str]:
    """Five addresses in each function."""
    lines = []
    for number in range(FUNCTIONS):
        for offset in chance.sample(range(4096), 5):
            symbol = f"solver::Stage{number // 20}::step_{number % 20}+{offset:#x}"
            lines.append(f"\t{number * 4096 + offset:16x} {symbol} (/opt/solver/libsolver.so)\n")
    return lines


def perf_script(path: Path, megabytes: int, *, with_stacks: bool = True) -> None:
    """A hard case: a different period in each sample, and few stacks that are alike."""
    chance = random.Random(0)
    lines = frame_lines(chance)
    trunks = ["".join(chance.choices(lines, k=chance.randint(5, 30))) for _ in range(TRUNKS)]
    with path.open("w") as file:
        written, clock = 0, 1000.0
        while written < megabytes * MEGABYTE:
            clock += 0.00025
            heading = f"solver 4242 [003] {clock:12.6f}: {chance.randrange(10**6):10} cycles:P: "
            if with_stacks:
                leaves = "".join(chance.choices(lines, k=3))
                written += file.write(f"{heading}\n{leaves}{chance.choice(trunks)}\n")
            else:
                written += file.write(f"          {heading} {chance.choice(lines)[1:]}")


def results(path: Path, megabytes: int) -> None:
    """A CSV with 2% of noise, in which one benchmark in ten gets 20% slower at some commit."""
    chance = np.random.default_rng(0)
    benchmarks = megabytes * MEGABYTE // (80 * RUNS)  # a row has about 80 bytes
    run, benchmark = np.indices((RUNS, benchmarks)).reshape(2, -1)
    is_slower = run >= chance.integers(10 * RUNS, size=benchmarks)[benchmark]
    commits = np.array([chance.bytes(20).hex() for _ in range(RUNS)], object)
    names = np.array([f"suite.Class{n // 4}.time_case({n % 4})" for n in range(benchmarks)], object)
    seconds = chance.lognormal(-7, 0.02, len(run)) * np.where(is_slower, 1.2, 1)
    table = pd.DataFrame(
        {"commit": commits[run], "benchmark": names[benchmark], "seconds": seconds}
    )
    table.to_csv(path, index=False, float_format="%.6g")


def graph(path: Path, operators: int) -> None:
    path.write_text(chain("hlo", operators))


def fast_import(folder: Path, stream: list[str]) -> None:
    subprocess.run(["git", "init", "--quiet", "--bare", "-b", "main", folder], check=True)
    subprocess.run(
        ["git", "-C", folder, "fast-import", "--quiet"], input="".join(stream).encode(), check=True
    )


def repository(folder: Path, commits: int) -> None:
    """One file for every 20 commits, in folders of 50.

    A commit edits a few neighbours, and each tenth is a merge.
    """
    rng = random.Random(0)
    stream = []
    for mark in range(1, commits + 1):
        who = rng.randrange(200)
        committer = f"synthetic{who} <{who}@example.org> {10**9 + 600 * mark} +0000"
        stream.append(f"commit refs/heads/main\nmark :{mark}\ncommitter {committer}\ndata 0\n")
        if mark % 10 == 0:
            stream.append(f"from :{mark - 2}\nmerge :{mark - 1}\n{stream[-2]}")
            continue
        first = rng.randrange(commits // 20)
        files = [first + step for step in rng.sample(range(8), rng.randint(1, 4))]
        stream.append(
            "".join(
                f"M 100644 inline p{n // 1000}/m{n // 50}/f{n}.py\ndata <<.\n{n}\n{mark}\n.\n"
                for n in files
            )
        )
    fast_import(folder, stream)


def workload(folder: Path, milliseconds: int) -> None:
    """A repository of 17 commits, whose work.py gets half as slow again in the twelfth."""
    stream = []
    for number in range(17):
        seconds = milliseconds / 1000 * (1.5 if number >= 11 else 1)
        stream.append(
            "commit refs/heads/main\n"
            f"committer synthetic <synthetic@example.org> {10**9 + number} +0000\ndata 0\n"
            f"M 100644 inline work.py\ndata <<.\n{WORKLOAD.format(seconds)}# {number}\n.\n"
        )
    fast_import(folder, stream)


WRITERS = {
    "zendnn": zendnn_log,
    "zendnn-verbose": partial(zendnn_log, chatter=19),
    "onednn": partial(sample_log, "onednn_v1.log"),
    "mkl": partial(sample_log, "mkl_verbose.log"),
    "trace": trace,
    "perf": perf_script,
    "perf-flat": partial(perf_script, with_stacks=False),
    "csv": results,
    "hlo": graph,
    "commits": repository,
    "spin": workload,
}

if __name__ == "__main__":
    name, size, path = sys.argv[1:]
    WRITERS[name](Path(path), int(size))
