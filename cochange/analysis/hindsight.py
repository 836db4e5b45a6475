"""Whether `heat` and `experts` would have told the future better than the all-time measures.

The history is cut a year before its end. Both kinds of measure are worked out from what came before
the cut, and are scored on the year after it. Only files that exist at both times take part.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pandas as pd

from cochange.analysis.hotspots import hotspots
from cochange.analysis.incidence import edits, emptied
from cochange.analysis.people.experts import rank_experts
from cochange.analysis.people.owners import contributions, file_credits
from cochange.analysis.recency import ages
from cochange.classify.kinds import is_chore
from cochange.classify.roles import set_aside
from cochange.common.defaults import ACTIVE_DAYS
from cochange.common.errors import require_at_least
from cochange.common.notes import collected, note
from cochange.common.public import public
from cochange.common.schemas import make_table
from cochange.derived import subset
from cochange.history import SURVIVING, History, HistorySource, as_history

CHECKS = {
    "check": "str",
    "cases": "int64",
    "hits": "int64",
    "baseline_hits": "int64",
    "ratio": "float64",
}
TOP_FILES = 20
Row = tuple[str, int, int, int]


def _as_it_was(history: History, is_later: np.ndarray) -> History:
    """The History without its later commits. Files keep their numbers, and shrink to their past."""
    changes = history.changes
    later = is_later[changes["commit"]]
    files = len(history.files)
    growth = (changes["added"] - changes["deleted"]).fillna(0).to_numpy("int64")
    grown = np.bincount(changes["file"][later], growth[later], minlength=files).astype("int64")
    existed = np.bincount(changes["file"][~later], minlength=files) > 0
    then = history.files.assign(
        alive=history.files["alive"] & existed,
        lines=(history.files["lines"] - grown).clip(lower=0).astype("Int32"),
    )
    # Which lines survive is known only at the end, so the past goes by the lines that were added.
    past = replace(history, files=then, surviving=make_table(SURVIVING))
    return subset(past, commits=~is_later)


def _heat_check(past: History, future: pd.DataFrame) -> Row:
    with collected():  # its notes are about the past
        table = hotspots(past)
    by_heat = table.sort_values("heat", ascending=False, kind="stable")
    hits = future["path"].isin(by_heat["path"].head(TOP_FILES)).sum()
    baseline_hits = future["path"].isin(table["path"].head(TOP_FILES)).sum()
    return "heat", len(future), hits, baseline_hits


def _experts_check(past: History, work: pd.DataFrame) -> Row:
    owners = contributions(past).drop_duplicates("file")
    owners = owners[owners["file"].isin(work["file"])]
    owners = owners.assign(path=past.files["path"].array.take(owners["file"].to_numpy()))
    firsts = rank_experts(past, None, ACTIVE_DAYS).drop_duplicates("path")
    firsts = firsts[firsts["path"].isin(owners["path"])]
    came = work[["path", "author"]].drop_duplicates()
    hits, baseline_hits = (
        len(named.merge(came, on=["path", "author"])) for named in (firsts, owners)
    )
    return "experts", len(owners), hits, baseline_hits


@public
def backtest_recency(history: HistorySource, *, days: int = 365) -> pd.DataFrame:
    """Score `hotspots`' heat and `experts` against the all-time measures, on this history.

    Parameters
    ----------
    history
        A source, or a History from `mine`. Without line counts, only the experts are checked.
    days
        The history is cut so many days before its end, and the rest is what is to be foreseen.

    Returns
    -------
    check, cases, hits, baseline_hits
        ``heat``: the later edits; those to the top 20 files by heat; and those to the top 20 by
        score. ``experts``: the files that people changed later; those that their first expert
        changed; and those that their owner changed.
    ratio
        hits / baseline_hits. Missing if the baseline has none.

    Examples
    --------
    >>> import cochange as cc
    >>> cc.backtest_recency(cc.mine("example:flexflow"), days=180)["check"].tolist()
    ['heat', 'experts']
    """
    history = as_history(history)
    require_at_least(1, days=days)
    is_later = ages(history) < days
    past = _as_it_was(history, is_later)
    takes_part = past.files["alive"].to_numpy() & ~set_aside(history)
    future = edits(history)
    future = future[is_later[future["commit"]] & takes_part[future["file"]]]
    if future.empty:
        cause = f"no file from before the last {days} days changed in them"
        return emptied(make_table(CHECKS), f"Heat and experts cannot be checked: {cause}.")
    future = future.assign(path=history.files["path"].array.take(future["file"].to_numpy()))
    work = future[~is_chore(history)[future["commit"]]].merge(file_credits(history), on="commit")
    rows = [_heat_check(past, future)] if history.provenance.has_lines else []
    rows.append(_experts_check(past, work))
    table = pd.DataFrame(rows, columns=list(CHECKS)[:-1])
    table["ratio"] = table["hits"] / table["baseline_hits"].where(table["baseline_hits"] > 0)
    note(*(_sentence(row, days) for row in rows))
    return make_table(CHECKS, table)


def _sentence(row: Row, days: int) -> str:
    check, cases, hits, baseline_hits = row
    if check == "heat":
        return (
            f"Of the {cases:,} edits in the last {days} days, the top {TOP_FILES} files by earlier "
            f"heat got {hits:,}, and the top {TOP_FILES} by all-time score {baseline_hits:,}."
        )
    return (
        f"Of the {cases:,} files changed in the last {days} days, the earlier first expert changed "
        f"{hits:,}, and the all-time owner {baseline_hits:,}."
    )
