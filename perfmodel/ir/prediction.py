"""Each operator's time under a machine's roofs, alone and in its fused kernel.

A kernel takes one call's overhead, and the longer of its time on memory and on arithmetic. The peak
is that of multiply-adds, at 2 FLOPs an instruction. Other arithmetic is charged by the instructions
that it takes, or a kernel full of divisions and logarithms would be predicted ten times too fast.

The counts are round. That of a division was chosen with one measured kernel in view, so the result
is an estimate. A product in a type that the machine has no peak for gets no time.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol

import numpy as np
import pandas as pd

from cochange.common.notes import note
from perfmodel.cost.values import MATRIX_KINDS, Cost, names
from perfmodel.ir.graph import Node
from perfmodel.units import duration

_BOUNDS = np.array(["overhead", "memory", "compute", None], dtype=object)
# Round figures for vectorised code: multiply-add instructions for each FLOP that is counted.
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
    """What a prediction needs of a machine file."""

    @property
    def label(self) -> str: ...
    def peak_flops(self, dtype: str = ...) -> float | None: ...
    def bandwidth(self) -> float: ...
    def overhead(self) -> float: ...


def _arithmetic_dtype(cost: Cost) -> str:
    """The type that an operator computes in: a comparison of floats is done on floats."""
    dtypes = [value.dtype for value, _ in cost.writes[:1] + cost.reads if value.dtype]
    return next((dtype for dtype in dtypes if "float" in dtype), dtypes[0] if dtypes else "")


def _peak_flops_for_each(node: Node, cost: Cost) -> int:
    """The FLOPs that the machine could do at its peak in the time of one of this operator's."""
    if cost.kind in MATRIX_KINDS:
        return 1
    if node.rule in ("pow", "power") and len(node.inputs) > 1:
        exponent = node.inputs[1].constant
        if isinstance(exponent, int | float) and exponent in (2, 3, 4):
            return 2  # compilers multiply instead
    return 2 * _INSTRUCTIONS.get(node.rule, 1)


def _time(
    overhead: np.ndarray, memory: np.ndarray, compute: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    seconds = overhead + np.maximum(memory, compute)
    largest = np.argmax(np.nan_to_num([overhead, memory, compute]), axis=0)
    return seconds, _BOUNDS[np.where(seconds > 0, largest, -1)]


def _floats(column: pd.Series) -> np.ndarray:
    return column.astype("float64").to_numpy()


def _compute_seconds(
    table: pd.DataFrame, operators: Sequence[tuple[Node, Cost]], machine: Roofs
) -> tuple[np.ndarray, list[str]]:
    """Each operator's time on arithmetic, and the dtypes whose peak is needed and not known."""
    flops = _floats(table["flops"])
    dtypes = pd.Series([_arithmetic_dtype(cost) for _, cost in operators], dtype=object)
    peak_of = {dtype: machine.peak_flops(dtype) or np.nan for dtype in dtypes.unique()}
    peaks = dtypes.map(peak_of).to_numpy("float64")
    # Without a measured peak only a matrix product's time is in doubt: the rest runs as float32.
    has_no_product = (table["matrix_flops"] == 0).fillna(False).to_numpy(bool)
    float32_peak = machine.peak_flops("float32") or np.nan
    peaks = np.where(np.isnan(peaks) & has_no_product, float32_peak, peaks)

    effort = flops * [_peak_flops_for_each(node, cost) for node, cost in operators]
    seconds = np.where(flops == 0, 0, effort / peaks)
    seconds = np.where(table["kind"] == "communication", np.nan, seconds)
    return seconds, sorted(set(dtypes[np.isnan(peaks) & (flops > 0)]) - {""})


def _fused_time(
    kernel: np.ndarray, overhead: np.ndarray, memory: np.ndarray, compute: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Share out each kernel's time by its operators' use of whatever bounds the kernel."""
    members = np.bincount(kernel)[kernel]
    kernel_memory = np.bincount(kernel, memory)[kernel]
    kernel_compute = np.bincount(kernel, compute)[kernel]
    kernel_seconds, bound = _time(overhead, kernel_memory, kernel_compute)
    shares = overhead / members + np.where(kernel_memory >= kernel_compute, memory, compute)
    return np.where(np.isfinite(kernel_seconds), shares, np.nan), bound


def _describe_time(name: str, seconds: np.ndarray, bound: np.ndarray) -> str:
    leading = pd.Series(seconds).groupby(bound).sum().idxmax()
    return f"{duration(seconds.sum())} {name} (bound by {leading})"


def predict(
    table: pd.DataFrame, operators: Sequence[tuple[Node, Cost]], machine: Roofs, *, whole: bool
) -> pd.DataFrame:
    """The table with seconds, bound, fused_seconds and fused_bound."""
    compute, lacking_peaks = _compute_seconds(table, operators, machine)
    overhead = np.where(table["kind"] == "view", 0, _floats(table["runs"]) * machine.overhead())
    seconds, bound = _time(overhead, _floats(table["bytes"]) / machine.bandwidth(), compute)
    fused_seconds, fused_bound = _fused_time(
        kernel=table["kernel"].fillna(0).to_numpy("int64"),
        overhead=overhead,
        memory=_floats(table["fused_bytes"]) / machine.bandwidth(),
        compute=compute,
    )
    table = table.assign(
        seconds=seconds,
        bound=pd.array(bound, dtype="str"),
        fused_seconds=fused_seconds,
        fused_bound=pd.array(fused_bound, dtype="str"),
    )
    if lacking_peaks:
        note(
            f"The machine file has no peak for {', '.join(lacking_peaks)}, "
            "so those matrix products have no predicted time."
        )
    if whole and not np.isnan(seconds + fused_seconds).any():
        ways = [("unfused", seconds, bound), ("fused", fused_seconds, fused_bound)]
        parts = [_describe_time(name, time, by) for name, time, by in ways if time.sum() > 0]
        if parts:
            note(f"Predicted on {machine.label}: {' and '.join(parts)}.")
    return table
