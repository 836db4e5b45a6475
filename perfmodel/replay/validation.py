"""Shapes on which to check the time model. `measure_machine` runs none of them."""

from __future__ import annotations

import itertools

import numpy as np
import pandas as pd

from cochange.common.notes import note
from perfmodel.kernels.gemm.plan import Layout
from perfmodel.machine.model import Product

FEWEST_SHAPES = 20
_CLEAR_WIN = 0.8  # the correction must leave at most this share of the error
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


def prediction_errors(timings: pd.DataFrame) -> pd.Series:
    """For each row, how far the prediction is from our kernel's time, as a share of that time."""
    return (timings["predicted_seconds"] / timings["numba_seconds"] - 1).abs()


def corrected_errors(timings: pd.DataFrame) -> pd.Series:
    """`prediction_errors` after a correction that was learned from the other shapes."""
    return prediction_errors(timings.assign(predicted_seconds=_corrected(timings)))


def with_correction(timings: pd.DataFrame) -> pd.DataFrame:
    """Add ``corrected_seconds``, which is missing unless the correction wins."""
    if timings["shape"].nunique() < FEWEST_SHAPES or timings["predicted_seconds"].isna().any():
        return timings.assign(corrected_seconds=np.nan)
    corrected = _corrected(timings)
    plain = prediction_errors(timings).median()
    learned = prediction_errors(timings.assign(predicted_seconds=corrected)).median()
    wins = learned < _CLEAR_WIN * plain
    outcome = "given as corrected_seconds" if wins else "no clear gain and is left out"
    note(
        f"The model's median error is {plain:.1%}, and {learned:.1%} with a correction learned "
        f"from the other shapes, which is {outcome}."
    )
    return timings.assign(corrected_seconds=corrected if wins else np.nan)


def _corrected(timings: pd.DataFrame) -> pd.Series:
    from sklearn.ensemble import RandomForestRegressor
    from sklearn.model_selection import GroupKFold, cross_val_predict

    features = np.log(timings[["m", "n", "k"]]).assign(
        nk=timings["layout"] == "nk",
        wide=timings["dtype"] == "float64",
        weights_in_a_byte=timings["n"] * timings["k"] * timings["batch"] / timings["bytes"],
    )
    residuals = np.log(timings["numba_seconds"] / timings["predicted_seconds"])
    forest = RandomForestRegressor(50, min_samples_leaf=3, random_state=0)
    learned = cross_val_predict(
        forest, features, residuals, groups=timings["shape"], cv=GroupKFold(5)
    )
    return timings["predicted_seconds"] * np.exp(learned)
