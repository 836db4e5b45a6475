"""The code that needs more fixes than its size and its activity explain.

The fixes of a file are taken as Poisson, with a mean that is a product of powers of its lines and
of its other changes, fitted to the project itself. Fixes come in bursts, so the test allows for as
much scatter as the project's ordinary files show. A file whose few changes all happen to be fixes
would still pass for quiet code with many, so its share of fixes must beat the project's too.
"""

from __future__ import annotations

import numpy as np
import pandas as pd

from cochange.analysis.changes import by_change
from cochange.analysis.incidence import edits
from cochange.analysis.recency import RECENT_DAYS, ages
from cochange.classify.kinds import fix_kinds, is_chore
from cochange.classify.roles import roles
from cochange.common.defaults import ALPHA
from cochange.common.statistics import q_values
from cochange.history import History

YEARS = 3
LEAST_FIXES, LEAST_EXCESS = 5, 2
_USUAL_POWERS = (0.3, 0.7)  # of lines and of changes: a history with few fixes stays near these
_PULL = 10
_STEPS = 30
_ORDINARY = 0.95  # the part of the places whose scatter is measured


def is_living_code(history: History) -> np.ndarray:
    """By file."""
    return history.files["alive"].to_numpy() & (roles(history) == "code")


def work_on_code(history: History, max_files: int) -> pd.DataFrame:
    """commit, first, file, is_fix and year, for each change to living code in the last `YEARS`.

    Year 0 is the last. ``commit`` is a change's lead, and ``first`` its first commit to the file.
    That one decides, so what mends a pull request from within is no fix.
    """
    rows = edits(history, max_files=max_files)
    commits, years = rows["commit"].to_numpy(), (ages(history) // RECENT_DAYS).astype(int)
    rows = rows.assign(first=commits, is_fix=fix_kinds(history)[commits] != "", year=years[commits])
    is_work = (rows["year"] < YEARS) & ~is_chore(history)[commits]
    rows = by_change(history, rows[is_work & is_living_code(history)[rows["file"]]])
    return rows[["commit", "first", "file", "is_fix", "year"]]


def _expected(fixes: np.ndarray, lines: np.ndarray, changes: np.ndarray) -> np.ndarray:
    """A Poisson regression by Newton's method."""
    terms = np.log1p(np.column_stack([lines, changes]))
    terms = np.column_stack([terms - terms.mean(axis=0), np.ones(len(fixes))])
    usual, pull = np.array([*_USUAL_POWERS, 0]), np.diag([_PULL, _PULL, 0])
    powers = np.array([*_USUAL_POWERS, np.log(fixes.sum() / np.exp(terms @ usual).sum())])
    for _ in range(_STEPS):
        means = np.exp(terms @ powers)
        slope = terms.T @ (fixes - means) - pull @ (powers - usual)
        powers += np.linalg.solve(terms.T * means @ terms + pull, slope).clip(-0.5, 0.5)
    return np.exp(terms @ powers)


def _scatter(fixes: np.ndarray, expected: np.ndarray) -> float:
    """The variance over the mean, without the places that stand out most. At least 1."""
    squares = np.sort(((fixes - expected) ** 2 / expected)[expected >= 1])
    ordinary = squares[: int(_ORDINARY * len(squares))]
    return max(ordinary.mean() / 0.76, 1) if len(ordinary) else 1  # 0.76 is that mean of a χ²


def fixes_by_place(history: History, work: pd.DataFrame, places: pd.Series) -> pd.DataFrame:
    """lines, changes, fixes, recent_fixes, expected, q_value and stands_out, indexed by place.

    ``places`` names the place of each file, such as its path or its module. ``changes`` are those
    of `work_on_code` that are no fixes. A place of unknown size has no expectation.
    """
    code = is_living_code(history)
    table = history.files["lines"][code].groupby(places[code]).sum(min_count=1).to_frame("lines")
    work = work.assign(place=places.array.take(work["file"].to_numpy()))
    work = work.sort_values("first").drop_duplicates(["place", "commit"])
    is_fix, is_recent = work["is_fix"], work["year"] == 0
    counted = {"changes": ~is_fix, "fixes": is_fix, "recent_fixes": is_fix & is_recent}
    counts = pd.DataFrame(counted).groupby(work["place"]).sum().reindex(table.index, fill_value=0)
    table = table.assign(**counts, expected=np.nan, q_value=np.nan)

    known = table.dropna(subset="lines")
    fixes, lines, others = known[["fixes", "lines", "changes"]].to_numpy(float).T
    if fixes.any():
        from scipy.special import betainc, gammainc  # most runs of `check` do without

        expected = _expected(fixes, lines, others)
        scatter = _scatter(fixes, expected)
        by_count = gammainc(fixes / scatter, expected / scatter)
        by_share = betainc(
            fixes / scatter, others / scatter + 1, fixes.sum() / (fixes + others).sum()
        )
        p = np.where(fixes > 0, np.maximum(by_count, by_share), 1)
        table.loc[known.index, "expected"] = expected
        is_tested = fixes + others >= LEAST_FIXES  # no other place could stand out
        table.loc[known.index[is_tested], "q_value"] = q_values(p[is_tested], is_tested.sum())
    is_many = table["fixes"] >= np.maximum(LEAST_FIXES, LEAST_EXCESS * table["expected"])
    return table.assign(stands_out=is_many & (table["q_value"] < ALPHA))
