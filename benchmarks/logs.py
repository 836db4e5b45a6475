"""How fast logs stream, and in how much memory.

The logs are synthetic repeats, written to a temporary folder.

Usage: python benchmarks/logs.py [GIGABYTES]
"""

from __future__ import annotations

import subprocess
import sys
import tempfile
from pathlib import Path

from turns import in_turns, verdict

import perfmodel as pm

SAMPLES = Path(__file__).resolve().parent.parent / "tests" / "samples"
MEGABYTE = 10**6
TARGET_MEGABYTES_A_SECOND = 70

# The peak memory of a command, in bytes, from a fresh parent: a child's figure starts at its
# parent's.
PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
unit = 1 if sys.platform == "darwin" else 1024
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * unit)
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


def write(path: Path, text: str, size: float) -> float:
    """Repeat ``text`` up to ``size`` bytes. Returns the megabytes written."""
    with path.open("w", encoding="utf-8", newline="\n") as file:
        for _ in range(int(size // len(text.encode())) + 1):
            file.write(text)
    return path.stat().st_size / MEGABYTE


def count_lines(path: Path) -> int:
    """The least that any Python reader does."""
    with path.open(encoding="utf-8") as file:
        return sum(1 for _ in file)


def peak_bytes(command: list[str]) -> int:
    """The most memory that a command uses."""
    watcher = [sys.executable, "-c", PEAK]
    return int(subprocess.run([*watcher, *command], capture_output=True, check=True).stdout)


def main() -> None:
    gigabytes = float(sys.argv[1]) if len(sys.argv) > 1 else 1.0
    logs = {
        "ZenDNN 5.1, all modules": old_log(19, details=True),
        "ZenDNN 5.1, execute lines only": old_log(0, details=False),
        "ZenDNN 5.2": (SAMPLES / "zendnn_new.log").read_text(encoding="utf-8"),
        "oneDNN": (SAMPLES / "onednn_v1.log").read_text(encoding="utf-8"),
        "MKL": (SAMPLES / "mkl_verbose.log").read_text(encoding="utf-8"),
    }
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "run.log"
        for name, text in logs.items():
            size = write(path, text, 30 * MEGABYTE)
            seconds = in_turns(
                {"ours": lambda: pm.read_calls(path), "lines": lambda: count_lines(path)}
            )
            print(f"{name}: counting its lines runs at {size / min(seconds['lines']):.0f} MB/s")
            speed = size / min(seconds["ours"])
            verdict(f"{name}, MB/s", speed, at_least=TARGET_MEGABYTES_A_SECOND)
        if sys.platform == "win32":
            return
        jobs = {
            "ZenDNN 5.1, all modules": [["calls", "--format", "csv"], ["findings"]],
            "ZenDNN 5.1, execute lines only": [["findings"]],
        }
        for name, commands in jobs.items():
            write(path, logs[name], gigabytes * 1000 * MEGABYTE)
            for command in commands:
                peak = peak_bytes([sys.executable, "-m", "perfmodel", *command, str(path)])
                verdict(f"{name}, {gigabytes:g} GB, peak GB of {command[0]}", peak / 1e9, at_most=1)


if __name__ == "__main__":
    main()
