"""Shapes on which to check the time model. `measure_machine` runs none of them."""

from __future__ import annotations

import numpy as np
import pandas as pd

from perfmodel.machine.model import Product

FEWEST_SHAPES = 20
_CLEAR_WIN = 0.8
_ROWS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 100, 160, 256, 500)


def unseen_products(seed: int = 0) -> list[Product]:
    """48 products from memory-bound to compute-bound: three for each number of rows, with the rest drawn at random."""
    random = np.random.default_rng(seed)
    products = []
    for m in _ROWS:
        for dtype, stored_nk in (
            ("float32", True),
            ("float32", False),
            ("float64", random.random() < 0.5),
        ):
            n, k = (
                int(size)
                for size in np.exp(
                    random.uniform(np.log(500), np.log(5000 if m < 100 else 2500), 2)
                )
            )
            products.append(Product(dtype, 1, m, n, k, "nk" if stored_nk else "kn"))
    return products


def prediction_errors(timings: pd.DataFrame) -> pd.Series:
    """For each row, how far the prediction is from our kernel's time, as a share of that time."""
    return (timings["predicted_seconds"] / timings["numba_seconds"] - 1).abs()


def corrected_errors(timings: pd.DataFrame) -> pd.Series:
    """`prediction_errors` after a learned correction, each from a model that saw no timing of that shape."""
    return prediction_errors(timings.assign(predicted_seconds=_corrected(timings)))


def with_correction(timings: pd.DataFrame) -> tuple[pd.DataFrame, str]:
    """Add ``corrected_seconds``, which is missing unless the correction wins, and say what came of trying it."""
    if timings["shape"].nunique() < FEWEST_SHAPES:
        return timings.assign(corrected_seconds=np.nan), ""
    corrected = _corrected(timings)
    plain, learned = (
        prediction_errors(t).median()
        for t in (timings, timings.assign(predicted_seconds=corrected))
    )
    wins = learned < _CLEAR_WIN * plain
    note = (
        f"The model's median error is {plain:.1%}, and {learned:.1%} with a correction learned from the other shapes, "
        f"which is {'given as corrected_seconds' if wins else 'no clear gain and is left out'}."
    )
    return timings.assign(corrected_seconds=corrected if wins else np.nan), note


def _corrected(timings: pd.DataFrame) -> pd.Series:
    from sklearn.ensemble import RandomForestRegressor
    from sklearn.model_selection import GroupKFold, cross_val_predict

    features = np.log(timings[["m", "n", "k"]]).assign(
        nk=timings["layout"] == "nk", wide=timings["dtype"] == "float64"
    )
    residuals = np.log(timings["numba_seconds"] / timings["predicted_seconds"])
    forest = RandomForestRegressor(50, min_samples_leaf=3, random_state=0)
    learned = cross_val_predict(
        forest, features, residuals, groups=timings["shape"], cv=GroupKFold(5)
    )
    return timings["predicted_seconds"] * np.exp(learned)
