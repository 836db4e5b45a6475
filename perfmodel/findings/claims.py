"""What a rule yields, and the phrases that its evidence is made of."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pandas as pd

from cochange.common.wording import counted
from perfmodel.units import duration, percent, rate


class Claim(NamedTuple):
    """Some shapes, what they have in common, and the figures that show it."""

    cause: str
    title: str
    shapes: pd.Index
    evidence: str
    change: str = ""  # the advice
    saved: np.ndarray | None = None  # by that, in each call
    amounts: tuple[str, ...] = ()  # the sentences of the evidence on how much all its calls lose

    def with_amount(self, sentence: str) -> Claim:
        """The claim with one more of those sentences."""
        return self._replace(evidence=self.evidence + sentence, amounts=(*self.amounts, sentence))

    def evidence_for_a_part(self) -> str:
        """The evidence, for a row that counts only some of the calls."""
        evidence = self.evidence
        for sentence in self.amounts:
            evidence = evidence.replace(sentence, "")
        return f"In the whole log: {evidence}"


def span(values: pd.Series) -> str:
    """``"2.3 to 3.9"``, or one number if both ends read the same."""
    low, high = (
        f"{end:.1f}" if end < 20 else f"{end:,.0f}" for end in (values.min(), values.max())
    )
    return low if low == high else f"{low} to {high}"


def calls_of(shapes: pd.DataFrame) -> str:
    """``"64 calls"``, without the stalled ones that go to a finding of their own."""
    return counted(int(shapes["kept"].sum()), "call")


def usual_seconds(shapes: pd.DataFrame) -> pd.Series:
    """Each shape's recurring time, if none of its calls had stalled."""
    return shapes["steady"] * shapes["median"]


def efficiency_of(shapes: pd.DataFrame) -> float:
    """Attainable over usual time, of shapes that were judged."""
    return float(np.average(shapes["efficiency"], weights=usual_seconds(shapes) + 1e-300))


def pace_of(shapes: pd.DataFrame) -> str:
    """The rate that matters for these shapes, and how it stands against the ceiling."""
    shapes = shapes[shapes["efficiency"].notna()]
    if shapes.empty:
        return "a rate that cannot be judged"
    spent = usual_seconds(shapes)
    if spent[shapes["bound"] == "compute"].sum() > spent.sum() / 2:
        cost, unit = "flops", "FLOP/s"
    else:
        cost, unit = "bytes", "B/s"
    achieved = rate((shapes["steady"] * shapes[cost]).sum() / spent.sum(), unit)
    return f"{achieved} on average, {percent(efficiency_of(shapes))} of the attainable rate"


def path_of(shapes: pd.DataFrame) -> str:
    """``"gemm:jit (float32 matmul)"``."""
    first = shapes.iloc[0]
    details = " ".join(word for word in (first["dtype"], first["kind"]) if word)
    return f"{first['code_path']} ({details})"


def cache_caveat(shapes: pd.DataFrame) -> str:
    """A sentence for shapes whose roof comes from smaller calls, or ""."""
    lost = shapes["lost"].clip(lower=0).sum()
    least_lost = (
        (shapes["steady"] * (shapes["median"] - shapes["cache_discounted"])).clip(lower=0).sum()
    )
    if not 0 < least_lost < 0.97 * lost:
        return ""
    return (
        " The attainable rate is that of smaller calls. If those ran from cache, the loss is "
        f"still {duration(least_lost)} or more."
    )
