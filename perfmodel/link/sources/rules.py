"""A map's rules: which calls each covers, and which files they run through."""

from __future__ import annotations

import fnmatch
import operator
import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

TEXT_KEYS = ("operator", "kind", "implementation", "code_path", "dtype", "library", "device")
SIZE_KEYS = ("batch", "m", "n", "k")
SIZE_CONDITION = re.compile(r"\s*(?P<sign><=|>=|<|>|==|=|)\s*(?P<size>\d{1,18})\s*")

_INEQUALITIES = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


@dataclass(frozen=True)
class Target:
    """A file, or a gitignore-style pattern of files, and where in it the operator is."""

    path: str
    function: str = ""
    line: int | None = None
    weight: float = 1
    evidence: str = ""


@dataclass(frozen=True)
class Rule:
    """Calls that match every entry of ``when`` run through ``files``.

    Each entry gives a column of the calls and its alternatives. ``others`` are a search's
    runners-up, which get no time.
    """

    when: Mapping[str, tuple[str, ...]]
    files: tuple[Target, ...]
    others: tuple[Target, ...] = ()

    def __str__(self) -> str:
        return ", ".join(f"{key} {' or '.join(values)}" for key, values in self.when.items())

    def matches(self, calls: pd.DataFrame) -> np.ndarray:
        """Whether the rule covers each row."""
        by_key = []
        for key, alternatives in self.when.items():
            by_alternative = [fits(calls[key], wanted) for wanted in alternatives]
            by_key.append(np.logical_or.reduce(by_alternative))
        return np.logical_and.reduce(by_key)


def fits(column: pd.Series, wanted: str) -> np.ndarray:
    """Whether each value is the one wanted: names by ``*`` and ``?``, sizes by comparison."""
    condition = SIZE_CONDITION.fullmatch(wanted)
    if column.name in SIZE_KEYS and condition:
        compare = _INEQUALITIES.get(condition["sign"], operator.eq)
        return compare(column, int(condition["size"])).fillna(False).to_numpy(bool)
    if "*" not in wanted and "?" not in wanted:
        return (column == wanted).to_numpy(bool)
    pattern = wanted.replace("[", "[[]")  # a bracket in a name is only a bracket
    names = [name for name in column.dropna().unique() if fnmatch.fnmatchcase(name, pattern)]
    return column.isin(names).to_numpy()
