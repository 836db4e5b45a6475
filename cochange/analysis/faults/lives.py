"""Where the faults of the last years were written, how long they lived, and whether that rises."""

from __future__ import annotations

import numpy as np
import pandas as pd

from cochange.analysis.faults.places import is_living_code
from cochange.analysis.trends import Rate, change_p_values
from cochange.classify.kinds import fix_kinds
from cochange.common.defaults import ALPHA
from cochange.common.grouping import aggregated
from cochange.faults.finding import find_causes, lifetimes
from cochange.history import History

MOST_FIXES = 600  # so that tracing takes a few seconds at most


def _origins(history: History, faults: pd.DataFrame) -> pd.Series:
    """By fix, the living code that its cause wrote: a fixed file if any, and then the most."""
    changes = history.changes.loc[:, ["commit", "file", "added"]]
    changes = changes[is_living_code(history)[changes["file"]]]
    written = faults[["commit", "cause_row"]].merge(changes.rename(columns={"commit": "cause_row"}))
    written = written.merge(changes[["commit", "file"]], how="left", indicator="is_fixed")
    written["is_fixed"] = written["is_fixed"] == "both"
    written = written.sort_values(["is_fixed", "added", "file"], na_position="first")
    return written.groupby("commit")["file"].last()


def faults_of(history: History, work: pd.DataFrame) -> pd.DataFrame:
    """commit, year, cause, days and file, for the bug fixes of `work_on_code`, or a sample of them.

    ``file`` is where the fault was written. It is missing if that is unknown, or gone.
    """
    fixes = work[fix_kinds(history)[work["first"]] == "bug"].sort_values("first")
    fixes = fixes.drop_duplicates("commit").set_index("first")["year"]
    # By hash, the sample is even, and mostly the same after new commits.
    chosen = history.commits["hash"][fixes.index].sort_values().index[:MOST_FIXES]
    faults = find_causes(history, np.sort(chosen.to_numpy()))
    commits = history.commits.drop_duplicates("hash").set_index("hash")
    faults["cause_row"] = faults["cause"].map(commits["commit"]).fillna(-1).astype("int32")
    faults["days"] = lifetimes(history, faults)
    faults["year"] = faults["commit"].map(fixes)
    faults["file"] = faults["commit"].map(_origins(history, faults))
    return faults[["commit", "year", "cause", "days", "file"]]


def written_in(faults: pd.DataFrame, places: pd.Series) -> pd.DataFrame:
    """Each place's part of the faults whose origin is known, and their median days."""
    known = faults.dropna(subset="file")
    days = known["days"].groupby(places.array.take(known["file"].to_numpy(int)))
    return pd.DataFrame({"written_share": days.size() / len(known), "median_days": days.median()})


def by_year(work: pd.DataFrame, faults: pd.DataFrame) -> pd.DataFrame:
    """changes, fixes, fix_share, causes and median_days, indexed by year. The last comes first."""
    is_fix = aggregated(work.groupby("commit"), year=("year", "min"), is_fix=("is_fix", "any"))
    table = is_fix.groupby("year")["is_fix"].agg(changes="size", fixes="sum", fix_share="mean")
    days = faults.groupby("year")["days"]
    causes = days.count().reindex(table.index, fill_value=0)
    return table.assign(causes=causes, median_days=days.median())


def direction(counts: pd.Series, totals: pd.Series) -> str | None:
    """rising, falling or steady, from year 1 to year 0. None if one of them has nothing."""
    counts, totals = (one.reindex([1, 0], fill_value=0).to_numpy() for one in (counts, totals))
    if not totals.all():
        return None
    if change_p_values(Rate(counts[:1], totals[:1]), Rate(counts[1:], totals[1:]))[0] >= ALPHA:
        return "steady"
    return "rising" if counts[1] / totals[1] > counts[0] / totals[0] else "falling"


def direction_of_lives(faults: pd.DataFrame) -> str | None:
    """By the part of each year's faults that lived longer than the median of both years."""
    known = faults[faults["year"] < 2].dropna(subset="days")
    is_old = (known["days"] > known["days"].median()).groupby(known["year"])
    return direction(is_old.sum(), is_old.size())
