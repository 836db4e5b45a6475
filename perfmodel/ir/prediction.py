"""Each operator's time under a machine's roofs, alone and in its fused kernel.

The peak is that of multiply-adds, at 2 FLOPs an instruction. Other arithmetic is charged by the instructions that it
takes, or a kernel full of divisions and logarithms would be predicted ten times too fast.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol

import numpy as np
import pandas as pd

from perfmodel.cost.values import MATRIX_KINDS, Cost, names
from perfmodel.ir.graph import Node
from perfmodel.units import duration

_BOUNDS = np.array(["overhead", "memory", "compute", None], dtype=object)
# Round figures for vectorised code, in multiply-add instructions for each FLOP that an operator is counted as.
_INSTRUCTIONS = {
    **dict.fromkeys(
        names("div divide true_divide reciprocal remainder fmod floor_divide addcdiv"), 24
    ),
    **dict.fromkeys(names("exp exp2 expm1 exponential exponential_minus_one elu selu celu"), 24),
    **dict.fromkeys(names("sqrt sin cos sine cosine"), 32),
    **dict.fromkeys(
        names("rsqrt log log2 log10 log1p log_plus_one tanh sigmoid logistic silu"), 56
    ),
    **dict.fromkeys(names("erf erfc gelu pow power softplus mish log_sigmoid"), 96),
    **dict.fromkeys(names("softmax _softmax _safe_softmax log_softmax _log_softmax"), 6),
}


class Roofs(Protocol):
    """What a prediction needs of a machine profile."""

    @property
    def label(self) -> str: ...
    def peak_flops(self, dtype: str = ...) -> float | None: ...
    def bandwidth(self) -> float: ...
    def overhead(self) -> float: ...


def _arithmetic_dtype(cost: Cost) -> str:
    """The type that an operator computes in: a comparison of floats gives booleans, but is done on floats."""
    dtypes = [value.dtype for value, _ in cost.writes[:1] + cost.reads if value.dtype]
    return next((dtype for dtype in dtypes if "float" in dtype), dtypes[0] if dtypes else "")


def _peak_flops_for_each(node: Node, cost: Cost) -> int:
    """The FLOPs that the machine could do at its peak in the time of one of this operator's."""
    if cost.kind in MATRIX_KINDS:
        return 1
    exponent = (
        node.inputs[1].constant if node.rule in ("pow", "power") and node.inputs[1:] else None
    )
    return (
        2
        if isinstance(exponent, int | float) and exponent in (2, 3, 4)
        else 2 * _INSTRUCTIONS.get(node.rule, 1)
    )


def _time(
    overhead: np.ndarray, memory: np.ndarray, compute: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    seconds = overhead + np.maximum(memory, compute)
    largest = np.argmax(np.nan_to_num([overhead, memory, compute]), axis=0)
    return seconds, _BOUNDS[np.where(seconds > 0, largest, -1)]


def predict(
    table: pd.DataFrame, operators: Sequence[tuple[Node, Cost]], machine: Roofs, *, whole: bool
) -> tuple[pd.DataFrame, list[str]]:
    """The table with seconds, bound, fused_seconds and fused_bound, and notes on them."""
    flops, moved, fused, runs = (
        table[name].astype("float64").to_numpy()
        for name in ("flops", "bytes", "fused_bytes", "runs")
    )
    dtypes = pd.Series([_arithmetic_dtype(cost) for _, cost in operators], dtype=object)
    effort = flops * [_peak_flops_for_each(node, cost) for node, cost in operators]
    peaks = dtypes.map(
        {dtype: machine.peak_flops(dtype) or np.nan for dtype in dtypes.unique()}
    ).to_numpy("float64")
    # Without a measured peak, only a matrix product's time is in doubt: the rest is done as fast as float32.
    borrowed = np.isnan(peaks) & (table["matrix_flops"] == 0).fillna(False).to_numpy(bool)
    peaks = np.where(borrowed, machine.peak_flops("float32") or np.nan, peaks)
    compute = np.where(
        table["kind"] == "communication", np.nan, np.where(flops == 0, 0, effort / peaks)
    )
    overhead = np.where(table["kind"] == "view", 0, runs * machine.overhead())
    seconds, bound = _time(overhead, moved / machine.bandwidth(), compute)

    kernel = table["kernel"].fillna(0).to_numpy("int64")
    members = np.bincount(kernel)[kernel]
    memory = fused / machine.bandwidth()
    all_memory, all_compute = (np.bincount(kernel, part)[kernel] for part in (memory, compute))
    in_kernel, fused_bound = _time(overhead, all_memory, all_compute)
    # A kernel's time is shared out by each operator's use of whatever bounds the kernel.
    fused_seconds = (
        overhead / members + np.where(all_memory >= all_compute, memory, compute) + 0 * in_kernel
    )
    table = table.assign(
        seconds=seconds,
        bound=pd.array(bound, dtype="str"),
        fused_seconds=fused_seconds,
        fused_bound=pd.array(fused_bound, dtype="str"),
    )
    notes = []
    if lacking := sorted(set(dtypes[np.isnan(peaks) & (flops > 0)]) - {""}):
        notes.append(
            f"The profile has no peak for {', '.join(lacking)}, so those matrix products have no predicted time."
        )
    if whole and len(table) and not np.isnan(seconds + fused_seconds).any():
        parts = [
            f"{duration(time.sum())} {name} (bound by {pd.Series(time).groupby(by).sum().idxmax()})"
            for name, time, by in (
                ("unfused", seconds, bound),
                ("fused", fused_seconds, fused_bound),
            )
            if time.sum() > 0
        ]
        notes.append(f"Predicted on {machine.label}: {' and '.join(parts)}." if parts else "")
    return table, notes
