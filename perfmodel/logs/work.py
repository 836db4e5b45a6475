"""What one call computes, whatever the log that tells of it."""

from __future__ import annotations

from typing import NamedTuple


class Work(NamedTuple):
    """A row of the calls table without its time. None stands for unknown."""

    operator: str
    kind: str
    dtype: str
    shape: str
    implementation: str = ""
    code_path: str = ""
    batch: int | None = None
    m: int | None = None
    n: int | None = None
    k: int | None = None
    matrix_flops: int | None = None
    flops: int | None = None
    bytes: int | None = None
    library: str = ""
    device: str = "cpu"
    weight_dtype: str = ""
    phase: str = ""
    module: str = ""


def matmul_shape(batch: int, m: int, n: int, k: int) -> str:
    """A product's shape as oneDNN spells it, source then weights: ``8x4096:4096x1024``."""
    lead = "" if batch == 1 else f"{batch}x"
    return f"{lead}{m}x{k}:{lead}{k}x{n}"


def path_name(*marks: str, transa: bool = False, transb: bool = False) -> str:
    """A code path's name, from whatever marks it in the log. Empty marks are left out."""
    words = [mark for mark in marks if mark]
    if transa:
        words.append("transa")
    if transb:
        words.append("transb")
    return " ".join(words)
