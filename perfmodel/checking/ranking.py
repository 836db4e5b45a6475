"""Where the added time begins.

Self time points at whatever is called most, and total time at ``main``. So each stack's time goes
to the innermost function on it that could be the cause, and a function's *credit* is what it gains
from one profile to the next. A function that is only called more often cannot be the cause: its
callers are. That is done twice, among the edited functions and among all, and the *score* is a
weighted sum of both credits, as parts of all the time that was added.

A new function has no earlier time, so code that merely moved into it would seem added. It
therefore shares in the net gain of the older function that it runs under, its *host*; unless the
host gained by calling itself more often.

Time that is added under no edit must come from one that has returned by then, as when it sets a
flag or builds a table. Only the diff can point at those, so they share that credit.
"""

from __future__ import annotations

import numpy as np
import pandas as pd

from perfmodel.checking.edits import TOP_LEVEL, Edits, Function
from perfmodel.checking.sides import Count, Side
from perfmodel.profiles.profile import paying_frames

_WEIGHT_OF_EDITS = 0.6
_LEAST_SHARE = 0.002  # of a profile: sampling cannot tell less from nothing
_LIKELIER = 3  # for each sign that an edit bears on the added time
_NOBODY = 0  # the number of all that is outside the repository


def rank(edits: Edits, before: Side, after: Side) -> pd.DataFrame:
    """function, before, after, under_edit, begins, from_afar and score; the highest score first.

    ``before`` and ``after`` are total times. The others are parts of the added time.
    """
    seen = {function for side in (before, after) for function in side.functions if function}
    functions = sorted(seen | edits.edited.keys())
    number = {function: at for at, function in enumerate(functions, 1)}
    numbers = [
        np.array([number[one] if one else _NOBODY for one in side.functions])
        for side in (before, after)
    ]
    table = pd.DataFrame({"function": pd.Series(functions, range(1, len(number) + 1), object)})
    for name, side, of_frames in zip(("before", "after"), (before, after), numbers, strict=True):
        table[name] = pd.Series(side.profile.sums(of_frames).total).reindex(table.index).fillna(0)

    least = _LEAST_SHARE * before.profile.weight
    is_one_sided = np.array([one in edits.new or one in edits.removed for one in functions], bool)
    is_edited = is_one_sided | np.array([one in edits.edited for one in functions], bool)
    growths = table["after"] / (table["before"] + least)
    counts = [(before.calls.get(one, Count()), after.calls.get(one, Count())) for one in functions]
    (calls_before, outer_before), (calls_after, outer_after) = np.reshape(
        counts, (-1, 2, 2)
    ).transpose(1, 2, 0)
    can_be_cause = is_one_sided | ~_calls_explain(outer_before, outer_after, growths)
    repeats_itself = np.flatnonzero(_calls_explain(calls_before, calls_after, growths)) + 1

    def credit(payers: np.ndarray) -> pd.Series:
        gains = _gains((before, after), numbers, payers & ~is_one_sided, payers)
        payer = gains["payer"].mask(gains["host"].isin(repeats_itself), gains["host"])
        shares = gains["gain"].groupby(payer).sum() / (gains["gain"].sum() or 1)
        return shares.reindex([_NOBODY, *table.index], fill_value=0.0)

    under_edit = credit(can_be_cause & is_edited)
    table = table.assign(under_edit=under_edit, begins=credit(can_be_cause))
    odds = _odds_from_afar(table, edits, after)
    table["from_afar"] = under_edit[_NOBODY] * odds / (odds.sum() or 1)
    by_the_diff = table["under_edit"] + table["from_afar"]
    table["score"] = _WEIGHT_OF_EDITS * by_the_diff + (1 - _WEIGHT_OF_EDITS) * table["begins"]

    table = table.assign(odds=odds, added=table["after"] - table["before"])
    table = table[(table["score"] > 0) | (table["added"] > 0) | (odds > 0)]
    table = table.sort_values(["score", "odds", "added"], ascending=False, kind="stable")
    return table.drop(columns=["odds", "added"]).reset_index(drop=True)


def _calls_explain(before: np.ndarray, after: np.ndarray, growths: pd.Series) -> np.ndarray:
    """Whether a function's calls have grown by more than its time for each."""
    return (after > before) & (after >= before * np.sqrt(growths.to_numpy()))


def _gains(
    sides: tuple[Side, Side], numbers: list[np.ndarray], hosts: np.ndarray, payers: np.ndarray
) -> pd.DataFrame:
    """The gain of each payer under each host. Together they get what it gained on balance."""
    parts = []
    for sign, side, of_frames in zip((-1, 1), sides, numbers, strict=True):
        for batch in side.profile.batches():
            part = {"gain": sign * batch.weights}
            for name, marked in (("host", hosts), ("payer", payers)):
                is_marked = np.append(False, marked)[of_frames]
                innermost = paying_frames(batch, is_marked)
                part[name] = np.where(is_marked[innermost], of_frames[innermost], _NOBODY)
            parts.append(pd.DataFrame(part))
    gains = pd.concat(parts).groupby(["host", "payer"])["gain"].sum()
    on_balance = gains.groupby("host").transform("sum").clip(lower=0)
    gains = gains.clip(lower=0)
    shared = (on_balance * gains / gains.groupby("host").transform("sum")).fillna(0)
    return shared.reset_index()


def _odds_from_afar(table: pd.DataFrame, edits: Edits, after: Side) -> pd.Series:
    """How likely each edit is to have slowed code that does not run under it."""
    hot_files = {function.path for function in table.nlargest(1, "begins")["function"]}

    def odds(function: Function, seconds: float) -> float:
        count = after.calls.get(function)
        has_run = seconds > 0 or bool(count and count.calls)
        may_have_run = count is None and function.path in after.product
        if function not in edits.edited or not (has_run or may_have_run):
            return 0.0
        is_older_function = function.name != TOP_LEVEL and function not in edits.new
        return _LIKELIER ** (has_run + (function.path in hot_files) + 2 * is_older_function)

    return pd.Series(map(odds, table["function"], table["after"]), table.index, float)
