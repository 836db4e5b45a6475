"""What a rule yields, and the phrases that its evidence is made of."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pandas as pd

from cochange.common.wording import counted
from perfmodel.units import duration, percent, rate


class Claim(NamedTuple):
    """Some works, what they have in common, and the figures that show it."""

    cause: str
    title: str
    works: pd.Index
    evidence: str


def span(values: pd.Series) -> str:
    """``"2.3 to 3.9"``, or one number if both ends read the same."""
    low, high = (
        f"{end:.1f}" if end < 20 else f"{end:,.0f}" for end in (values.min(), values.max())
    )
    return low if low == high else f"{low} to {high}"


def calls_of(works: pd.DataFrame) -> str:
    """``"64 calls"``."""
    return counted(int(works["steady"].sum()), "call")


def usual_seconds(works: pd.DataFrame) -> pd.Series:
    """Each work's recurring time, if none of its calls had stalled."""
    return works["steady"] * works["median"]


def efficiency_of(works: pd.DataFrame) -> float:
    """Attainable over usual time, of works that were judged."""
    return float(np.average(works["efficiency"], weights=usual_seconds(works) + 1e-300))


def pace_of(works: pd.DataFrame) -> str:
    """The rate that matters for these works, and how it stands against the ceiling."""
    works = works[works["efficiency"].notna()]
    if works.empty:
        return "a rate that cannot be judged"
    spent = usual_seconds(works)
    if spent[works["bound"] == "compute"].sum() > spent.sum() / 2:
        cost, unit = "flops", "FLOP/s"
    else:
        cost, unit = "bytes", "B/s"
    achieved = rate((works["steady"] * works[cost]).sum() / spent.sum(), unit)
    return f"{achieved} on average, {percent(efficiency_of(works))} of the attainable rate"


def path_of(works: pd.DataFrame) -> str:
    """``"gemm:jit (float32 matmul)"``."""
    first = works.iloc[0]
    details = " ".join(word for word in (first["dtype"], first["kind"]) if word)
    return f"{first['code_path']} ({details})"


def cache_caveat(works: pd.DataFrame) -> str:
    """A sentence for works whose roof comes from smaller calls, or ""."""
    lost = works["lost"].clip(lower=0).sum()
    surely_lost = (works["steady"] * (works["median"] - works["surely"])).clip(lower=0).sum()
    if not 0 < surely_lost < 0.97 * lost:
        return ""
    return (
        " The attainable rate is that of smaller calls. If those ran from cache, the loss is "
        f"still {duration(surely_lost)} or more."
    )
