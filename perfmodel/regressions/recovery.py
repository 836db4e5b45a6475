"""Whether later steps have undone a step."""

from __future__ import annotations

import numpy as np
import pandas as pd

LEFT_WHEN_RECOVERED = 0.25  # of the step, on a logarithmic scale


def recovered(steps: pd.DataFrame) -> pd.Series:
    """For each step of one suite, whether its series has since come three quarters of the way back.

    Steps of the whole machine are kept apart, since a faster one mends no code. The answer is
    missing for a series that is no longer measured and had not recovered when it ended.
    """
    sizes = np.log(steps["ratio"].to_numpy())
    columns = steps["column"].to_numpy()
    is_undone = np.zeros(len(steps), dtype=bool)
    for rows in steps.groupby(["row", "machine_wide"]).indices.values():
        in_order = rows[np.argsort(columns[rows])]
        for at, row in enumerate(in_order[:-1]):
            share_left = np.cumsum(sizes[in_order[at:]]) / sizes[row]
            is_undone[row] = share_left.min() <= LEFT_WHEN_RECOVERED
    answers = pd.Series(is_undone, index=steps.index, dtype="boolean")
    return answers.where(is_undone | steps["still_measured"])
