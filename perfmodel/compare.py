"""What got slower or faster between two runs, by operator and shape.

Times are compared as 20% trimmed means of their logarithms, with Yuen's interval: a few stalled
calls move neither.
"""

from __future__ import annotations

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from cochange.common.defaults import ALPHA
from cochange.common.errors import CochangeError, counted, notes_of, require_at_least, with_notes
from cochange.common.statistics import q_values
from perfmodel.logs.reading import read_calls
from perfmodel.roofline.workload import numbered, workload_of
from perfmodel.units import duration

KEY = ["operator", "shape", "dtype", "device"]
_TRIM = 0.2
_SHORTEST = 1e-7  # stands in for a time of 0, which has no logarithm
_LEAST_ERROR = 1e-3  # a coarse clock can make all of a shape's times equal


def _summary(calls: pd.DataFrame) -> tuple[pd.DataFrame, int]:
    """Each key's calls, trimmed mean of log time and its variance; and the warm-up calls."""
    key, firsts = numbered(calls, KEY)
    seconds = calls["seconds"].to_numpy()
    warm_up = workload_of(calls).warm_up
    warm_up &= (np.bincount(key, ~warm_up, len(firsts)) > 0)[
        key
    ]  # a shape that ran only then has nothing better
    logs, steady = np.log(np.maximum(seconds[~warm_up], _SHORTEST)), key[~warm_up]
    order = np.lexsort((logs, steady))
    logs, steady = logs[order], steady[order]
    count = np.bincount(steady, minlength=len(firsts))
    cut, starts = (count * _TRIM).astype(int), np.cumsum(count) - count
    low, high = logs[starts + cut], logs[starts + count - cut - 1]
    winsorized = np.clip(logs, low[steady], high[steady])
    sums, kept = np.bincount(steady, winsorized, len(firsts)), count - 2 * cut
    squares = np.bincount(steady, (winsorized - (sums / count)[steady]) ** 2, len(firsts))
    routes = calls.iloc[numbered(calls, [*KEY, "code_path"])[1]][[*KEY, "code_path"]].astype("str")
    routes.attrs = {}
    table = (
        routes.assign(code_path=routes["code_path"] + ", ")
        .groupby(KEY, sort=False, as_index=False)
        .sum()
    )
    return table.assign(
        code_path=table["code_path"].str.removesuffix(", "),
        calls=np.bincount(key, minlength=len(firsts)),
        total=np.bincount(key, seconds, len(firsts)),
        mean=(sums - cut * (low + high)) / kept,
        variance=np.maximum(
            squares / np.where(kept > 1, kept * (kept - 1), np.nan), _LEAST_ERROR**2
        ),
        freedom=kept - 1,
    ), int(warm_up.sum())


def compare_calls(
    before: pd.DataFrame, after: pd.DataFrame, *, threshold: float = 0.05
) -> pd.DataFrame:
    """Compare two runs by operator, shape and dtype. Warm-up calls are set aside.

    Parameters
    ----------
    before, after
        Calls tables, or anything that `read_calls` reads.
    threshold
        The smallest change worth a verdict: 0.05 is a factor of 1.05 either way.

    Returns
    -------
    One row for each operator and shape, with real changes first and the largest of them on top.
    ``change`` is slower, faster, same, unclear (too few or too noisy calls), added or removed.
    ``ratio`` is after over before, with a 95% interval; ``seconds_change`` is the difference for
    one call times the calls.
    """
    require_at_least(0, threshold=threshold)
    before, after = read_calls(before), read_calls(after)
    if before.empty or after.empty:
        raise CochangeError("One of the runs has no calls. Give two tables with calls in them.")
    (old, old_cold), (new, new_cold) = _summary(before), _summary(after)
    both = old.merge(new, on=KEY, how="outer", suffixes=("_before", "_after"))
    shift, variance = (
        both["mean_after"] - both["mean_before"],
        both["variance_before"] + both["variance_after"],
    )
    freedom = variance**2 / sum(
        both[f"variance_{run}"] ** 2 / both[f"freedom_{run}"] for run in ("before", "after")
    )
    margin = stdtrit(freedom, 0.975) * np.sqrt(variance)
    q_value = pd.Series(2 * stdtr(freedom, -shift.abs() / np.sqrt(variance)))
    if (tested := q_value.notna()).any():
        q_value[tested] = q_values(q_value[tested].to_numpy(), int(tested.sum()))
    least = np.log1p(threshold)
    real = (q_value < ALPHA) & (shift.abs() >= least)
    change = np.select(
        [
            both["calls_before"].isna(),
            both["calls_after"].isna(),
            real & (shift > 0),
            real & (shift < 0),
            (shift.abs() <= least) & margin.notna(),
        ],
        ["added", "removed", "slower", "faster", "same"],
        "unclear",
    )
    each = {run: np.exp(both[f"mean_{run}"]) for run in ("before", "after")}
    table = both[KEY[:3]].assign(
        change=pd.array(change, dtype="str"),
        ratio=np.exp(shift),
        ratio_low=np.exp(shift - margin),
        ratio_high=np.exp(shift + margin),
        q_value=q_value,
        seconds_change=((each["after"] - each["before"]) * both["calls_after"])
        .fillna(both["total_after"])
        .fillna(-both["total_before"]),
        **{f"seconds_{run}": seconds for run, seconds in each.items()},
        **{f"calls_{run}": both[f"calls_{run}"].fillna(0).astype("int64") for run in each},
        **{f"code_path_{run}": both[f"code_path_{run}"].fillna("") for run in each},
        device=both["device"],
    )
    rank = table["change"].map(
        {"slower": 0, "faster": 0, "added": 1, "removed": 1, "unclear": 2, "same": 3}
    )
    table = table.iloc[np.lexsort((-table["seconds_change"].abs(), rank))].reset_index(drop=True)
    notes = [
        f"{run}: {note}"
        for run, calls in [("Before", before), ("After", after)]
        for note in notes_of(calls)
    ]
    verdicts = ", ".join(
        f"{count:,} {verdict}"
        for verdict, count in table["change"].value_counts(sort=False).items()
    )
    spent = [
        f"{duration(calls['seconds'].sum())} in {counted(len(calls), 'call')}"
        for calls in (before, after)
    ]
    notes.append(f"From {spent[0]} to {spent[1]}. Shapes: {verdicts}.")
    if old_cold or new_cold:
        notes.append(
            f"Set aside {counted(old_cold, 'warm-up call')} before and {new_cold:,} after."
        )
    if shift.isna().all():
        notes.append("The runs share no operator, shape and dtype, so nothing could be compared.")
    return with_notes(table, *notes)
