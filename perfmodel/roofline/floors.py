"""The least roofs that the hardware named in a log can have.

The figures are those of a slow model of each kind, so a call far under them is slow on any.
"""

from __future__ import annotations

import re
from typing import NamedTuple

import pandas as pd

from cochange.common.wording import counted
from perfmodel.cost import dtype_bits

_CPU_HERTZ = 2e9
_THREADS_A_CORE = 2
_CPU_BANDWIDTH = 5e9
# The float32 FLOPs of a cycle, with one unit for vectors. The first name that the log has counts.
_FLOPS_A_CYCLE = {r"AVX[- ]?512|AVX ?10": 32, r"AVX2": 16, r"AVX|SSE|AArch64|Intel\(R\) 64|GHz": 8}
_HAS_INSTRUCTIONS = {"bfloat16": r"bfloat16|BF16|AVX ?10|AMX", "float16": r"(?<!b)float16|FP16"}
_MULTIPROCESSOR_FLOPS = 64 * 2 * 1e9  # 64 lanes of multiply-adds at 1 GHz
_MULTIPROCESSOR_BANDWIDTH = 3e9
_GPU_FLOAT64_SHARE = 1 / 64


class Floor(NamedTuple):
    """What a device attains at least, and the log's words for it."""

    device: str
    label: str
    float32_flops: float
    bandwidth: float

    def peak(self, dtype: str) -> float:
        """FLOP/s. A narrower type can always be widened to float32."""
        if dtype == "complex64" or (dtype_bits(dtype) or 0) < 64:
            return self.float32_flops
        return self.float32_flops * (0.5 if self.device == "cpu" else _GPU_FLOAT64_SHARE)


def floor_of(calls: pd.DataFrame) -> Floor | None:
    """The floor that a log's ``attrs`` imply, if they name a GPU's size or an instruction set."""
    hardware = calls.attrs.get("hardware", "")
    if count := calls.attrs.get("multiprocessors"):
        label = f"{hardware} with {counted(count, 'multiprocessor')}"
        return Floor("gpu", label, count * _MULTIPROCESSOR_FLOPS, count * _MULTIPROCESSOR_BANDWIDTH)
    widths = [flops for name, flops in _FLOPS_A_CYCLE.items() if re.search(name, hardware)]
    if not widths or "; " in hardware:  # joined logs may name several
        return None
    threads = calls.attrs.get("threads")
    label = f"{hardware} on {counted(threads, 'thread')}" if threads else f"one core of {hardware}"
    cores = max(1, (threads or 1) // _THREADS_A_CORE)
    return Floor("cpu", label, cores * widths[0] * _CPU_HERTZ, _CPU_BANDWIDTH)


def lacks_instructions(hardware: str, dtype: str) -> bool:
    """Whether a library's words for an x86 processor show that it cannot multiply in this type."""
    if dtype not in _HAS_INSTRUCTIONS or not re.search("AVX|SSE", hardware):
        return False
    return not re.search(_HAS_INSTRUCTIONS[dtype], hardware)
