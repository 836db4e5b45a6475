"""What has become better or worse since an earlier revision.

A share of the changes is a sample, so its difference has a 95% interval, and a verdict only if
that excludes 0. What is counted in the two revisions themselves is exact.
"""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from cochange.analysis.changes import by_change
from cochange.analysis.incidence import edits
from cochange.analysis.recency import RECENT_DAYS, ages
from cochange.analysis.trends import Periods, periods, reach
from cochange.classify.kinds import fix_kinds, is_chore
from cochange.common.statistics import wilson_interval
from cochange.common.wording import counted
from cochange.git.graph import is_date
from cochange.history import History
from cochange.mining.rewind import rewound_to
from cochange.reshape.components import Components
from cochange.reshape.configuration import remade
from cochange.reshape.selection import select

_MARGIN = 0.01  # changes come in bursts, so an interval that only just clears 0 shows nothing
_FEWEST_CHANGES = 10  # with fewer, the interval is too rough for a verdict
_LEAST_DIFFERENCE = 0.05  # of an exact count, as a part of what it was


class Measure(NamedTuple):
    """Something of which less is better, before and after. ``basis`` says what was counted."""

    measure: str
    basis: str
    before: float = np.nan
    after: float = np.nan
    low: float = np.nan  # of after − before; missing for an exact count
    high: float = np.nan
    verdict: str = "not checked"


def comparable_periods(history: History, at: str) -> Periods:
    """The commits since ``at``, and those of as long a time before it, but at least a year.

    All that came before would set today's work against that of another age.
    """
    before, after = periods(history, at).masks
    age = ages(history)
    since = age[before].min()
    days = round(max(RECENT_DAYS, since))
    before = before & (age < since + days)
    said = (
        f"Before: the {counted(before.sum(), 'commit')} of the {days:,} days up to {at}. "
        f"After: the {after.sum():,} since."
    )
    return Periods((before, after), at, said)


def as_it_was(history: History, at: str) -> History:
    """The History at a revision or a date, with today's settings."""
    if is_date(at):
        return select(history, until=at)
    rewind = partial(rewound_to, at=at)
    return rewind(history) if history.provenance.grouped else remade(history, rewind)


def paths_today(then: History, now: History) -> pd.Series:
    """For each path that lived then, that file's path today. Missing if it is gone."""

    def spellings(history: History) -> pd.DataFrame:
        changes = history.changes
        last_paths = history.files["path"].where(history.files["alive"])
        return changes[["path"]].assign(
            hash=history.commits["hash"].array.take(changes["commit"].to_numpy()),
            last=last_paths.array.take(changes["file"].to_numpy()),
        )

    earlier = spellings(then).dropna(subset="last").drop_duplicates("last", keep="last")
    both = earlier.merge(spellings(now), on=["hash", "path"], suffixes=("_then", "_now"))
    living = now.files["path"][now.files["alive"]]
    followed = both.dropna().drop_duplicates("last_then").set_index("last_then")["last_now"]
    return followed.combine_first(living.set_axis(living).drop_duplicates())


def share_measure(name: str, before: pd.Series, after: pd.Series) -> Measure:
    """Two shares of true values, with Newcombe's interval of their difference."""
    basis = f"{before.sum():,} of {counted(len(before), 'change')} before, "
    basis += f"{after.sum():,} of {len(after):,} after"
    if before.empty or after.empty:
        return Measure(name, basis)
    first, second = before.mean(), after.mean()
    low_first, high_first = wilson_interval(first, len(before))
    low_second, high_second = wilson_interval(second, len(after))
    low = second - first - np.hypot(second - low_second, high_first - first)
    high = second - first + np.hypot(high_second - second, first - low_first)
    verdict = "worse" if low > _MARGIN else "better" if high < -_MARGIN else "could be chance"
    if min(len(before), len(after)) < _FEWEST_CHANGES:
        verdict = "could be chance"
    return Measure(name, basis, first, second, low, high, verdict)


def count_measure(name: str, basis: str, before: int, after: int) -> Measure:
    """Two exact counts."""
    verdict = "worse" if after > before else "better"
    if abs(after - before) <= _LEAST_DIFFERENCE * before:
        verdict = "much the same"
    return Measure(name, basis, before, after, verdict=verdict)


def work_measures(
    history: History,
    compared: Periods,
    code: pd.Index,
    *,
    depth: int,
    components: Components | None,
    max_files: int,
) -> tuple[Measure, Measure]:
    """Of the changes to the paths of ``code``, the fixes, and those that cross modules."""
    rows = edits(history, max_files=max_files)
    is_code = history.files["path"].isin(code).to_numpy()
    rows = rows[is_code[rows["file"]] & ~is_chore(history)[rows["commit"]]]
    rows = rows.assign(is_fix=fix_kinds(history)[rows["commit"]] == "bug")
    rows = by_change(history, rows, max_files=max_files)
    fixes = rows.groupby("commit")["is_fix"].first()  # later commits mend the change itself
    crossing = reach(history, depth, components, rows).set_index("commit")["modules"] > 1

    def measure(name: str, holds: pd.Series) -> Measure:
        return share_measure(name, *(holds[mask[holds.index]] for mask in compared.masks))

    fixed = measure("changes that are fixes by their messages", fixes)
    if not fixes.any():
        fixed = Measure(fixed.measure, "no commit says that it is one")
    return fixed, measure("changes that cross modules", crossing)
