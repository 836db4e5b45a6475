"""What a change of type or batch size could save, in words.

These are alternatives to each other and are no lost time, so they stand apart from the findings.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pandas as pd

from cochange.common.notes import collected
from cochange.common.wording import counted
from perfmodel.findings.advice import DESCHEDULED
from perfmodel.machine import Machine
from perfmodel.machine.savings import estimate_savings
from perfmodel.units import duration, percent

_LEAST_SHARE = 0.05
_TOLD_OF_A_KIND = 2
_VERB_AND_PRICE = {
    "type": ("Running in", "Check the model's accuracy first."),
    "batch": ("Serving", "Each request then waits longer."),
}


class Option(NamedTuple):
    """A change, and the figures behind its saving."""

    title: str
    evidence: str


def options_worth_trying(
    calls: pd.DataFrame, recurs: np.ndarray, machine: Machine | None, findings: pd.DataFrame
) -> list[Option]:
    """The largest savings that a machine's roofs predict in the calls that recur, or none.

    They take the logged times for sound, so there are none beside advice or on a busy machine.
    """
    if machine is None or ((findings["advice"] != "") | (findings["cause"] == DESCHEDULED)).any():
        return []
    with collected():  # what the estimate leaves out, the findings beside it still count
        savings = estimate_savings(calls[recurs], machine)
    is_lacking = np.array([machine.lacks(change.split()[0]) for change in savings["change"]], bool)
    large = savings[(savings["saved_share"] >= _LEAST_SHARE) & ~is_lacking]
    options = []
    for row in large.groupby("kind").head(_TOLD_OF_A_KIND).itertuples():
        verb, price = _VERB_AND_PRICE[row.kind]
        evidence = (
            f"{counted(row.calls, 'product')} with weights take {duration(row.logged_seconds)}. "
            f"The same work would take about {duration(row.saved_seconds)} less, if the library "
            f"gains as much as our kernels do on {machine.label}. {price}"
        )
        options.append(
            Option(f"{verb} {row.change} could save {percent(row.saved_share)}", evidence)
        )
    return options
