"""Shapes on which to check the time model. `measure_machine` runs none of them."""

from __future__ import annotations

import itertools

import numpy as np
import pandas as pd

from perfmodel.kernels.gemm.problem import Layout
from perfmodel.machine.model import Product
from perfmodel.replay.validation import corrected_seconds, prediction_errors

_ROWS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 100, 160, 256, 500)


def unseen_products(seed: int = 0) -> list[Product]:
    """48 products from memory-bound to compute-bound: three for each m, with random n and k."""
    random = np.random.default_rng(seed)
    products = []
    for m in _ROWS:
        either: Layout = "nk" if random.random() < 0.5 else "kn"
        kinds: list[tuple[str, Layout]] = [
            ("float32", "nk"),
            ("float32", "kn"),
            ("float64", either),
        ]
        largest = 5000 if m < 100 else 2500
        for dtype, layout in kinds:
            n, k = np.exp(random.uniform(np.log(500), np.log(largest), 2))
            products.append(Product(dtype, batch=1, m=m, n=int(n), k=int(k), layout=layout))
    return products


def unseen_narrow_products(seed: int = 0) -> list[Product]:
    """The same shapes, in bfloat16, float16, int8 and with int8 weights, in turn."""
    types = itertools.cycle([("bfloat16", ""), ("float16", ""), ("int8", ""), ("bfloat16", "int8")])
    return [
        product._replace(dtype=dtype, weight_dtype=weight_dtype)
        for product, (dtype, weight_dtype) in zip(unseen_products(seed), types, strict=False)
    ]


def corrected_errors(timings: pd.DataFrame) -> pd.Series:
    """`prediction_errors` after a correction that was learned from the other shapes."""
    return prediction_errors(timings.assign(predicted_seconds=corrected_seconds(timings)))
