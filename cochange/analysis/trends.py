"""Whether things are getting worse: two periods side by side, and the whole history in steps."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from cochange.analysis.coupling.modules import module_edits
from cochange.analysis.incidence import count_pairs, emptied, incidence
from cochange.classify.roles import set_aside
from cochange.common.defaults import ALPHA, DEPTH, MAX_FILES, MIN_SHARED
from cochange.common.errors import CochangeError, counted, require_at_least, with_notes
from cochange.common.statistics import q_values
from cochange.history import History, last_time
from cochange.mining.git.ancestry import commits_up_to
from cochange.reshape.groups import Components

TREND_DAYS = 365


class Periods(NamedTuple):
    """Masks of the commits before and after, what divides them, and a sentence that names both."""

    masks: tuple[np.ndarray, np.ndarray]
    turn: str
    said: str


def periods(history: History, at: str | None, days: int = TREND_DAYS) -> Periods:
    """The two periods that `coupling_trend` describes."""
    require_at_least(1, days=days)
    if at is not None:
        before = commits_up_to(history, at)
        if before.all() or not before.any():
            side = "after" if before.any() else "before"
            raise CochangeError(
                f"No commit of this history comes {side} {at}, so there is nothing to compare."
            )
        said = f"Before: the {counted(before.sum(), 'commit')} up to {at}. After: the {(~before).sum():,} since."
        return Periods((before, ~before), at, said)
    times = history.commits["time"]
    if times.isna().all():
        return Periods((np.zeros(len(times), bool),) * 2, "", "No commit has a date.")
    last = last_time(times)
    age = (last - times).dt.total_seconds().to_numpy()
    seconds = min(days * 86_400, np.nanmax(age) / 2)
    start, middle = (last - pd.Timedelta(np.timedelta64(int(n * seconds), "s")) for n in (2, 1))
    said = f"Before: {start:%Y-%m-%d} to {middle:%Y-%m-%d}. After: from then to {last:%Y-%m-%d}."
    return Periods(
        ((age >= seconds) & (age <= 2 * seconds), (age >= 0) & (age < seconds)),
        f"{middle:%Y-%m-%d}",
        said,
    )


def _judged(
    table: pd.DataFrame, hits: tuple[np.ndarray, ...], trials: tuple[np.ndarray, ...], name: str
) -> pd.DataFrame:
    """Add each period's rate, and whether it rose or fell by more than chance: a G-test, corrected over the rows."""
    with np.errstate(divide="ignore", invalid="ignore"):
        before, after = hits[0] / trials[0], hits[1] / trials[1]
        pooled = (hits[0] + hits[1]) / (trials[0] + trials[1])
        statistic = 2 * sum(
            special.rel_entr(k, n * pooled) + special.rel_entr(n - k, n * (1 - pooled))
            for k, n in zip(hits, trials, strict=True)
        )
        total = trials[0] + trials[1]
        # Williams' correction keeps the test honest at small counts.
        williams = 1 + (1 / pooled + 1 / (1 - pooled) - 1) * (
            total / trials[0] + total / trials[1] - 1
        ) / (6 * total)
        q = q_values(
            np.nan_to_num(special.chdtrc(1, np.maximum(statistic / williams, 0)), nan=1), len(table)
        )
    trend = np.select(
        [trials[0] == 0, trials[1] == 0, q >= ALPHA, after > before],
        ["new", "idle", "steady", "rising"],
        "fading",
    )
    table = table.assign(
        **{f"{name}_before": before, f"{name}_after": after},
        q_value=q,
        trend=pd.array(trend, dtype="str"),
    )
    order = np.lexsort((np.arange(len(table)), -(hits[0] + hits[1]), q))
    return table.take(order).reset_index(drop=True)


def coupling_trend(
    history: History,
    *,
    at: str | None = None,
    days: int = TREND_DAYS,
    min_shared: int = MIN_SHARED,
    max_files: int = MAX_FILES,
) -> pd.DataFrame:
    """Each pair before and after, the surest change first.

    By default the last ``days`` are set against the ``days`` before them, or the two halves of a shorter history.
    ``at`` names a revision or a date instead: what leads up to it is before, and the rest is after.

    Returns
    -------
    file_a, file_b, shared_before, shared_after, jaccard_before, jaccard_after, q_value
    trend
        ``rising``, ``fading`` or ``steady``; ``new`` or ``idle`` if neither file changed before, or after.
    """
    require_at_least(1, min_shared=min_shared)
    masks, _, said = periods(history, at, days)
    seen = incidence(history, max_files=max_files)
    halves = [seen.matrix[:, np.flatnonzero(mask[seen.commits])] for mask in masks]
    a, b = np.unique(np.hstack([count_pairs(half, min_shared)[:2] for half in halves]), axis=1)
    shared = tuple(np.asarray(half[a].multiply(half[b]).sum(axis=1), "int64") for half in halves)
    either = tuple(
        np.diff(h.indptr)[a] + np.diff(h.indptr)[b] - both
        for h, both in zip(halves, shared, strict=True)
    )
    paths = history.files["path"].array
    table = pd.DataFrame(
        {
            "file_a": paths.take(a),
            "file_b": paths.take(b),
            "shared_before": shared[0],
            "shared_after": shared[1],
        }
    )
    reason = f"No pair reaches --min-shared {min_shared} in either period."
    return emptied(with_notes(_judged(table, shared, either, "jaccard"), said), reason)


def hotspot_trend(
    history: History, *, at: str | None = None, days: int = TREND_DAYS, max_files: int = MAX_FILES
) -> pd.DataFrame:
    """Each file's share of the commits before and after, the surest change first. Periods are as in `coupling_trend`.

    Columns: path, commits_before, commits_after, share_before, share_after, q_value, trend.
    """
    masks, _, said = periods(history, at, days)
    seen = incidence(history, max_files=max_files)
    counted_columns = [mask[seen.commits] & (seen.sizes > 0) for mask in masks]
    before, after = (seen.matrix @ columns.astype("int64") for columns in counted_columns)
    files = np.flatnonzero((before + after > 0) & ~set_aside(history)[0])
    table = pd.DataFrame(
        {
            "path": history.files["path"].array.take(files),
            "commits_before": before[files],
            "commits_after": after[files],
        }
    )
    totals = tuple(np.full(len(files), columns.sum()) for columns in counted_columns)
    return with_notes(_judged(table, (before[files], after[files]), totals, "share"), said)


def _reach(
    history: History, depth: int, components: Components | None, max_files: int
) -> pd.DataFrame:
    """commit, time, files and modules for each commit that edits a living file."""
    _, by_module, _, _, commits = module_edits(history, depth, components, max_files)
    table = pd.DataFrame(
        {
            "commit": commits,
            "time": history.commits["time"].array.take(commits),
            "files": by_module.sum(axis=0),
            "modules": by_module.minimum(1).sum(axis=0),
        }
    )
    return table[table["files"] > 0]


def crossing_shares(
    history: History,
    compared: Periods,
    *,
    depth: int,
    components: Components | None,
    max_files: int,
) -> tuple[float, float]:
    """The share of commits that edit two modules or more, before and after. NaN for a period with none."""
    rows = _reach(history, depth, components, max_files)
    before, after = ((rows["modules"][mask[rows["commit"]]] > 1).mean() for mask in compared.masks)
    return before, after


def timeline(
    history: History,
    *,
    depth: int = DEPTH,
    components: Components | None = None,
    max_files: int = MAX_FILES,
) -> pd.DataFrame:
    """One row for each month, quarter or year that has commits, whichever suits the history's length.

    Columns: start, commits, authors, files_per_commit, and crossing (the share that edit two modules or more).
    """
    rows = _reach(history, depth, components, max_files)
    rows = rows[rows["time"] <= last_time(history.commits["time"])]
    months = (rows["time"].dt.year * 12 + rows["time"].dt.month - 1).to_numpy("int64")
    span = np.ptp(months) if len(months) else 0
    step = 1 if span <= 30 else 3 if span <= 96 else 12
    start = (months // step * step - 1970 * 12).astype("datetime64[M]").astype("datetime64[s]")
    rows = rows.assign(
        start=pd.DatetimeIndex(start).tz_localize("UTC"),
        author=history.commits["author"].array.take(rows["commit"].to_numpy()),
        crossing=rows["modules"] > 1,
    )
    return rows.groupby("start", as_index=False).agg(
        commits=("commit", "size"),
        authors=("author", "nunique"),
        files_per_commit=("files", "mean"),
        crossing=("crossing", "mean"),
    )
