"""How far the time model is off, and a correction that is learned from its errors."""

from __future__ import annotations

import numpy as np
import pandas as pd

from cochange.common.notes import note

FEWEST_SHAPES = 20
_CLEAR_WIN = 0.8  # the correction must leave at most this share of the error


def prediction_errors(timings: pd.DataFrame) -> pd.Series:
    """For each row, how far the prediction is from our kernel's time, as a share of that time."""
    return (timings["predicted_seconds"] / timings["numba_seconds"] - 1).abs()


def with_correction(timings: pd.DataFrame) -> pd.DataFrame:
    """Add ``corrected_seconds``, which is missing unless the correction wins."""
    if timings["shape"].nunique() < FEWEST_SHAPES or timings["predicted_seconds"].isna().any():
        return timings.assign(corrected_seconds=np.nan)
    corrected = corrected_seconds(timings)
    plain = prediction_errors(timings).median()
    learned = prediction_errors(timings.assign(predicted_seconds=corrected)).median()
    wins = learned < _CLEAR_WIN * plain
    outcome = "given as corrected_seconds" if wins else "no clear gain and is left out"
    note(
        f"The model's median error is {plain:.1%}, and {learned:.1%} with a correction learned "
        f"from the other shapes, which is {outcome}."
    )
    return timings.assign(corrected_seconds=corrected if wins else np.nan)


def corrected_seconds(timings: pd.DataFrame) -> pd.Series:
    """The predictions, each corrected by what the other shapes teach."""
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
