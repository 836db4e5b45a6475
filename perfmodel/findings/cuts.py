"""Choosing the calls of one phase of a run, or of one module of a model."""

from __future__ import annotations

import numpy as np
import pandas as pd

from cochange.common.errors import CochangeError
from cochange.common.wording import listing

CUTS = ("phase", "module")
_NAMES_LISTED = 12
_HOW_TO_RECORD = {
    "phase": "In PyTorch, wrap each phase in torch.profiler.record_function.",
    "module": "In PyTorch, profile with with_stack=True and with_modules=True.",
}


def names_of(calls: pd.DataFrame, column: str) -> list[str]:
    """The phases or modules that the log names, in order of first sight."""
    if column not in calls:
        return []
    return [name for name in calls[column].dropna().unique() if name]


def require_names(calls: pd.DataFrame, column: str) -> list[str]:
    """`names_of`, refusing a log that has none."""
    names = names_of(calls, column)
    if not names:
        raise CochangeError(f"The log names no {column}. {_HOW_TO_RECORD[column]}")
    return names


def chosen_calls(calls: pd.DataFrame, *, phase: str | None, module: str | None) -> np.ndarray:
    """For each call, whether it is in this phase and in or under this module. None means any."""
    chosen = np.ones(len(calls), bool)
    for column, wanted in (("phase", phase), ("module", module)):
        if wanted is None:
            continue
        names = require_names(calls, column)
        matching = [name for name in names if _holds(name, wanted)]
        if not matching:
            listed = listing(names, limit=_NAMES_LISTED)
            raise CochangeError(f"The log has no {column} {wanted!r}. It has: {listed}.")
        chosen &= calls[column].isin(matching).to_numpy()
    if len(calls) and not chosen.any():
        raise CochangeError(f"No call of the module {module!r} is in the phase {phase!r}.")
    return chosen


def _holds(name: str, wanted: str) -> bool:
    """Whether ``wanted`` is some whole parts of a dotted name, as ``mlp`` is of ``0.mlp.up``."""
    return f".{wanted}." in f".{name}."


def cut_in_words(*, phase: str | None, module: str | None) -> str:
    """``"the phase decode"``, or "" for the whole log."""
    named = [
        f"the {column} {name}" for column, name in zip(CUTS, (phase, module), strict=True) if name
    ]
    return " and ".join(named)
