"""The FLOPs and bytes of benchmarks whose names spell a BLAS matrix product."""

from __future__ import annotations

import re

import numpy as np
import pandas as pd

from cochange.common.schemas import make_table
from perfmodel.regressions.names import function_of

PRODUCTS = {
    "benchmark": "str",
    "routine": "str",
    "dtype": "str",
    "flops": "int64",
    "bytes": "int64",
}

_RUNS_AT_AN_END = 3
_ROUTINE = re.compile(r"(?:(?<![a-z])([sdcz]))?(gem[mv])", re.IGNORECASE)
_SIZE = re.compile(r"(?<![\w.'])\d{1,6}(?![\d.])|(?<=\dx)\d{1,6}(?![\d.])")
_TYPE = re.compile(r"(?<!\w)([sdcz]|float32|float64|complex64|complex128|float|double)(?!\w)")
_DTYPES = {"s": "float32", "d": "float64", "c": "complex64", "z": "complex128"}
_DTYPES |= {"float": "float32", "double": "float64"}
_ELEMENT_BYTES = {"float32": 4, "float64": 8, "complex64": 8, "complex128": 16}


def _sizes(routine: str, numbers: list[int]) -> tuple[int, int, int] | None:
    """m, n and k. One number means square matrices."""
    wanted = 3 if routine == "gemm" else 2
    if len(numbers) == 1:
        numbers = numbers * wanted
    if len(numbers) != wanted or 0 in numbers:
        return None
    if routine == "gemv":
        return numbers[0], 1, numbers[1]
    return numbers[0], numbers[1], numbers[2]


def _product(benchmark: str) -> dict[str, object] | None:
    function = function_of(benchmark)
    routines = _ROUTINE.findall(function)
    if not routines:
        return None
    prefix, routine = (part.lower() for part in routines[-1])
    sizes = _sizes(routine, [int(size) for size in _SIZE.findall(benchmark[len(function) :])])
    types = {_DTYPES.get(name, name) for name in [prefix, *_TYPE.findall(benchmark)] if name}
    if sizes is None or len(types) != 1:
        return None
    m, n, k = sizes
    dtype = types.pop()
    flops_per_term = 8 if dtype.startswith("complex") else 2
    return {
        "benchmark": benchmark,
        "routine": routine,
        "dtype": dtype,
        "flops": flops_per_term * m * n * k,
        "bytes": _ELEMENT_BYTES[dtype] * (m * k + k * n + m * n),
    }


def change_of_rate(results: pd.DataFrame) -> float:
    """From each benchmark's first runs to its last ones, as a geometric mean. 0.1 is 10% faster."""
    by_benchmark = results.groupby("benchmark", observed=True)["seconds"]
    first = by_benchmark.agg(lambda seconds: seconds.head(_RUNS_AT_AN_END).median())
    last = by_benchmark.agg(lambda seconds: seconds.tail(_RUNS_AT_AN_END).median())
    return float(np.expm1(np.log(first / last).mean()))


def products_in(results: pd.DataFrame) -> pd.DataFrame:
    """One row for each GEMM or GEMV benchmark whose name gives its sizes and its type.

    ``time_gemm(400, 'd')``, ``BM_sgemm/64/64/256`` and ``test_gemv[1000-float32]`` all do.
    """
    described = [_product(str(name)) for name in results["benchmark"].unique()]
    rows = [row for row in described if row is not None]
    return make_table(PRODUCTS, pd.DataFrame(rows) if rows else None)
