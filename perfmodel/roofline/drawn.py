"""Which roofs a chart of a log shows."""

from __future__ import annotations

import pandas as pd

from perfmodel.roofline.fitted import Roofline

_LEAST_SHARE = 0.01


def main_ceilings(roof: Roofline) -> pd.DataFrame:
    """`Roofline.ceilings`, less the mere lower bounds of types that take next to no time.

    A few sums of indices show nothing of what the processor can do in int64.
    """
    spent = roof.groups.groupby(["device", "dtype"])["seconds"].sum()
    ceilings = roof.ceilings
    seconds = ceilings.join(spent, on=["device", "dtype"])["seconds"]
    matters = ceilings["peak_reached"] | (seconds >= _LEAST_SHARE * spent.sum())
    return ceilings[matters]
