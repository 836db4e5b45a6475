"""Whether things are getting worse: two periods side by side, and the whole history in steps."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse, special

from cochange.analysis.changes import by_change
from cochange.analysis.coupling.modules import module_edits
from cochange.analysis.incidence import change_edits, count_pairs, edits, emptied, incidence_of
from cochange.classify.roles import set_aside
from cochange.common.defaults import ALPHA, MAX_FILES, MIN_SHARED
from cochange.common.errors import CochangeError, require_at_least
from cochange.common.grouping import aggregated
from cochange.common.notes import note
from cochange.common.public import public
from cochange.common.statistics import q_values
from cochange.common.wording import counted, option
from cochange.git.graph import commits_up_to
from cochange.history import History, HistorySource, as_history, last_time
from cochange.reshape.components import Components

TREND_DAYS = 365


class Periods(NamedTuple):
    """Masks of the commits before and after, what divides them, and a sentence naming both."""

    masks: tuple[np.ndarray, np.ndarray]
    turn: str
    said: str


class Rate(NamedTuple):
    """So many hits in so many trials, for each row of a table."""

    hits: np.ndarray
    trials: np.ndarray


def periods(history: History, at: str | None, days: int = TREND_DAYS) -> Periods:
    """The two periods that `coupling_trend` describes."""
    require_at_least(1, days=days)
    if at is not None:
        return _periods_around(history, at)
    return _last_two_periods(history.commits["time"], days)


def _periods_around(history: History, at: str) -> Periods:
    before = commits_up_to(history, at)
    if before.all() or not before.any():
        side = "after" if before.any() else "before"
        raise CochangeError(
            f"No commit of this history comes {side} {at}, so there is nothing to compare."
        )
    said = (
        f"Before: the {counted(before.sum(), 'commit')} up to {at}. "
        f"After: the {(~before).sum():,} since."
    )
    return Periods((before, ~before), at, said)


def _last_two_periods(times: pd.Series, days: int) -> Periods:
    if times.isna().all():
        nothing = np.zeros(len(times), bool)
        return Periods((nothing, nothing), "", "No commit has a date.")
    last = last_time(times)
    age = (last - times).dt.total_seconds().to_numpy()
    length = min(days * 86_400, np.nanmax(age) / 2)
    start = last - pd.Timedelta(np.timedelta64(int(2 * length), "s"))
    middle = last - pd.Timedelta(np.timedelta64(int(length), "s"))
    before = (age >= length) & (age <= 2 * length)
    after = (age >= 0) & (age < length)
    said = f"Before: {start:%Y-%m-%d} to {middle:%Y-%m-%d}. After: from then to {last:%Y-%m-%d}."
    return Periods((before, after), f"{middle:%Y-%m-%d}", said)


def change_p_values(before: Rate, after: Rate) -> np.ndarray:
    """The chance of so large a difference between two equal rates: a two-sided G-test."""
    total = before.trials + after.trials
    with np.errstate(divide="ignore", invalid="ignore"):
        pooled = (before.hits + after.hits) / total
        statistic = 2 * sum(
            special.rel_entr(hits, trials * pooled)
            + special.rel_entr(trials - hits, trials * (1 - pooled))
            for hits, trials in (before, after)
        )
        # Williams' correction keeps the test honest at small counts.
        of_outcomes = 1 / pooled + 1 / (1 - pooled) - 1
        of_periods = total / before.trials + total / after.trials - 1
        williams = 1 + of_outcomes * of_periods / (6 * total)
        p = special.chdtrc(1, np.maximum(statistic / williams, 0))
    return np.nan_to_num(p, nan=1)


def _with_trend(table: pd.DataFrame, before: Rate, after: Rate, name: str) -> pd.DataFrame:
    """Add each period's rate, and whether it rose or fell by more than chance."""
    with np.errstate(divide="ignore", invalid="ignore"):
        rate_before = before.hits / before.trials
        rate_after = after.hits / after.trials
    q = q_values(change_p_values(before, after), len(table))
    trend = np.select(
        [before.trials == 0, after.trials == 0, q >= ALPHA, rate_after > rate_before],
        ["new", "idle", "steady", "rising"],
        "fading",
    )
    table = table.assign(
        **{f"{name}_before": rate_before, f"{name}_after": rate_after},
        q_value=q,
        trend=pd.array(trend, dtype="str"),
        changes_before=before.hits,
        changes_after=after.hits,
    )
    order = np.lexsort((np.arange(len(table)), -(before.hits + after.hits), q))
    return table.take(order).reset_index(drop=True)


def _halves(history: History, rows: pd.DataFrame, compared: Periods) -> list[sparse.csr_array]:
    """The matrix of some edits in each period."""
    seen = incidence_of(history, rows)
    return [seen.matrix[:, np.flatnonzero(mask[seen.commits])] for mask in compared.masks]


def _jaccard(matrix: sparse.csr_array, a: np.ndarray, b: np.ndarray) -> Rate:
    """The columns that edit both files, out of those that edit either."""
    both = np.asarray(matrix[a].multiply(matrix[b]).sum(axis=1), "int64")
    activity = np.diff(matrix.indptr)
    return Rate(hits=both, trials=activity[a] + activity[b] - both)


@public
def coupling_trend(
    history: HistorySource,
    *,
    at: str | None = None,
    days: int = TREND_DAYS,
    min_shared: int = MIN_SHARED,
    max_files: int = MAX_FILES,
) -> pd.DataFrame:
    """Each pair before and after, the surest change first.

    Parameters
    ----------
    history, min_shared, max_files
        As in `pairs`.
    days
        The last so many days are set against as many before them. A shorter history is halved.
    at
        A revision or a date instead: what leads up to it is before, and the rest is after.

    Returns
    -------
    file_a, file_b
    shared_before, shared_after, changes_before, changes_after
        The commits, and the changes, that edit both. A pull request is one change.
    jaccard_before, jaccard_after, q_value
        Of the changes.
    trend
        ``rising``, ``fading`` or ``steady``; ``new`` or ``idle`` if neither file changed before,
        or after.

    Examples
    --------
    >>> import cochange as cc
    >>> "steady" in cc.coupling_trend(cc.mine("example:flexflow"))["trend"].tolist()
    True
    """
    history = as_history(history)
    return pair_trends(history, periods(history, at, days), min_shared, max_files)


def pair_trends(
    history: History, compared: Periods, min_shared: int, max_files: int
) -> pd.DataFrame:
    """`coupling_trend` between two periods."""
    require_at_least(1, min_shared=min_shared)
    halves = _halves(history, edits(history, max_files=max_files), compared)
    a, b = np.unique(np.hstack([count_pairs(half, min_shared)[:2] for half in halves]), axis=1)
    changes = _halves(history, change_edits(history, max_files=max_files), compared)
    before, after = (_jaccard(half, a, b) for half in changes)
    paths = history.files["path"].array
    table = pd.DataFrame(
        {
            "file_a": paths.take(a),
            "file_b": paths.take(b),
            "shared_before": _jaccard(halves[0], a, b).hits,
            "shared_after": _jaccard(halves[1], a, b).hits,
        }
    )
    note(compared.said)
    table = _with_trend(table, before, after, "jaccard")
    return emptied(table, f"No pair reaches {option('min_shared', min_shared)} in either period.")


@public
def hotspot_trend(
    history: HistorySource,
    *,
    at: str | None = None,
    days: int = TREND_DAYS,
    max_files: int = MAX_FILES,
) -> pd.DataFrame:
    """Each file's share of the changes before and after, the surest change first.

    A file that was split or copied from another inherits its commits, so a split is no rise.

    Parameters
    ----------
    history, at, days, max_files
        As in `coupling_trend`.

    Returns
    -------
    path, commits_before, commits_after, changes_before, changes_after
    share_before, share_after, q_value, trend
        Of the changes. A pull request is one.

    Examples
    --------
    >>> import cochange as cc
    >>> "steady" in cc.hotspot_trend(cc.mine("example:flexflow"))["trend"].tolist()
    True
    """
    history = as_history(history)
    return file_trends(history, periods(history, at, days), max_files)


def file_trends(history: History, compared: Periods, max_files: int) -> pd.DataFrame:
    """`hotspot_trend` between two periods."""
    rows = edits(history, max_files=max_files, inherited=True)
    commits = [np.diff(half.indptr).astype("int64") for half in _halves(history, rows, compared)]
    files = np.flatnonzero((commits[0] + commits[1] > 0) & ~set_aside(history))
    before, after = (
        Rate(
            np.diff(half.indptr)[files].astype("int64"),
            np.full(len(files), len(np.unique(half.indices))),
        )
        for half in _halves(history, by_change(history, rows, max_files=max_files), compared)
    )
    table = pd.DataFrame(
        {
            "path": history.files["path"].array.take(files),
            "commits_before": commits[0][files],
            "commits_after": commits[1][files],
        }
    )
    note(compared.said)
    return _with_trend(table, before, after, "share")


def reach(
    history: History, depth: int | None, components: Components | None, rows: pd.DataFrame
) -> pd.DataFrame:
    """commit, time, files and modules for each commit of some `edits` or `change_edits`."""
    modules = module_edits(history, depth, components, rows)
    table = pd.DataFrame(
        {
            "commit": modules.commits,
            "time": history.commits["time"].array.take(modules.commits),
            "files": modules.by_module.sum(axis=0),
            "modules": modules.by_module.minimum(1).sum(axis=0),
        }
    )
    return table[table["files"] > 0]


def _period_starts(times: pd.Series) -> pd.DatetimeIndex:
    """The start of each time's month, quarter or year, whichever suits their span."""
    months = ((times.dt.year - 1970) * 12 + times.dt.month - 1).to_numpy("int64")
    span = np.ptp(months) if len(months) else 0
    if span <= 30:
        step = 1
    elif span <= 96:
        step = 3
    else:
        step = 12
    starts = (months // step * step).astype("datetime64[M]")
    return pd.DatetimeIndex(starts.astype("datetime64[s]")).tz_localize("UTC")


@public
def timeline(
    history: HistorySource,
    *,
    depth: int | None = None,
    components: Components | None = None,
    max_files: int = MAX_FILES,
) -> pd.DataFrame:
    """One row for each month, quarter or year with commits, whichever suits the history's length.

    Parameters
    ----------
    history, max_files
        As in `pairs`.
    depth, components
        What a module is, as in `by_component`.

    Returns
    -------
    start, commits, authors, files_per_commit
    crossing
        The share of the commits that edit two modules or more.
    changes, crossing_changes
        The changes that ended in the period, and their share that does. A pull request is one.

    Examples
    --------
    >>> import cochange as cc
    >>> bool(cc.timeline(cc.mine("example:flexflow"))["start"].is_monotonic_increasing)
    True
    """
    history = as_history(history)
    by_commit, by_changes = (
        reach(history, depth, components, rows(history, max_files=max_files))
        for rows in (edits, change_edits)
    )
    rows = pd.concat([by_commit.assign(is_change=False), by_changes.assign(is_change=True)])
    rows = rows[rows["time"] <= last_time(history.commits["time"])]
    rows = rows.assign(
        start=_period_starts(rows["time"]),
        author=history.commits["author"].array.take(rows["commit"].to_numpy()),
        crossing=rows["modules"] > 1,
    )
    table = aggregated(
        rows[~rows["is_change"]].groupby("start"),
        commits=("commit", "size"),
        authors=("author", "nunique"),
        files_per_commit=("files", "mean"),
        crossing=("crossing", "mean"),
    )
    crossing = rows[rows["is_change"]].groupby("start")["crossing"]
    changes = crossing.size().reindex(table.index, fill_value=0)
    return table.assign(changes=changes, crossing_changes=crossing.mean()).reset_index()
