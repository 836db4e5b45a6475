"""`compare_calls`: the table of changes, by operator and shape.

A shape is slower or faster at p under 0.05, or under 0.01 if it has less than 0.5% of the time and
leads no operator that has more. One that has a single call in each of two single runs is not
tested. With under five shapes, single runs are assumed to differ by 10%. If most operators really
changed and the runs are too few to show it, the change passes for drift.
"""

from __future__ import annotations

import os
from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from cochange.common.defaults import ALPHA
from cochange.common.errors import CochangeError, require_at_least
from cochange.common.notes import collected, note, pass_on
from cochange.common.public import public
from cochange.common.statistics import q_values
from cochange.common.wording import counted
from perfmodel.compare.drift import ASSUMED_NOISE, FEW_SHAPES, MOST_DRIFT, Changes, changes_between
from perfmodel.compare.matching import Match, counterparts
from perfmodel.compare.runs import KEY, code_paths, files_named, run_summaries, sizes
from perfmodel.compare.total import change_in_words, resizing_in_words
from perfmodel.logs.reading import Source, read_calls
from perfmodel.units import duration

_ORDER = {"slower": 0, "faster": 0, "added": 0, "removed": 0, "unclear": 1, "same": 2}
_TESTS = ["change", "ratio", "ratio_low", "ratio_high", "q_value", "net_ratio", "p_value"]
_COSTLY_SHARE = 0.005  # of a run's time
_ALPHA_OF_A_SMALL_SHAPE = 0.01  # stricter, since most rows are such and a miss there costs little


class _Side:
    """The runs before, or after. Each table has a row for each shape and a column for each run."""

    def __init__(self, name: str, source: Source | Sequence[Source]) -> None:
        if isinstance(source, str | os.PathLike):
            source = files_named(source)
        with collected() as notes:
            self.calls = calls = read_calls(source)
        pass_on(one._replace(text=f"{name}: {one.text}") for one in notes)
        if calls.empty:
            raise CochangeError("One of the runs has no calls. Give two tables with calls in them.")
        runs = pd.concat(dict(enumerate(run_summaries(calls))), axis=1)
        self.means = runs.xs("mean", axis=1, level=1)
        self.variances = runs.xs("variance", axis=1, level=1)
        self.set_aside = int(runs.xs("set_aside", axis=1, level=1).sum().sum())
        self.runs = self.means.shape[1]
        self.seconds = float(calls["seconds"].sum()) / self.runs
        self.shapes = pd.DataFrame(  # a typical call, and the calls and total of an average run
            {
                "seconds": np.exp(self.means.mean(axis=1)),
                "calls": runs.xs("calls", axis=1, level=1).sum(axis=1) / self.runs,
                "total": runs.xs("seconds", axis=1, level=1).sum(axis=1) / self.runs,
                "code_path": code_paths(calls),
                "sizes": sizes(calls),
            }
        )
        self.shapes["usual"] = self.shapes["seconds"] * self.shapes["calls"]  # if none had stalled
        self.paid_once = self.seconds - self.shapes["total"].sum()

    def take_names(self, matches: list[Match]) -> None:
        """Give each shape the key of its counterpart after. Its own stays in the columns."""
        after = {match.before: match.after for match in matches}
        factor = {match.before: float(match.size_ratio) for match in matches}
        keys = self.shapes.index
        self.shapes = self.shapes.assign(
            shape=keys.get_level_values("shape"),
            dtype=keys.get_level_values("dtype"),
            size_ratio=[factor.get(key, 1.0) for key in keys],
        )
        for table in (self.means, self.variances, self.shapes):
            renamed = [after.get(key, key) for key in table.index]
            table.index = pd.MultiIndex.from_tuples(renamed, names=KEY)

    def in_words(self) -> str:
        """``1.02 s in 452 calls``, of an average run."""
        text = f"{duration(self.seconds)} in {counted(round(len(self.calls) / self.runs), 'call')}"
        return text if self.runs == 1 else f"{text} (the mean of {self.runs} runs)"


@public
def compare_calls(
    before: Source | Sequence[Source], after: Source | Sequence[Source], *, threshold: float = 0.05
) -> pd.DataFrame:
    """Find what got slower or faster, by operator, shape and dtype.

    The unit of the test is the run, not the call. Several runs on each side show how much runs
    differ anyway. With one on each side, that is judged from the other operators. Loading and
    warm-up are set aside. A shape is also found in another type, or at another batch size.

    Parameters
    ----------
    before, after
        A calls table or anything that `read_calls` reads. For several runs: a list with one for
        each, a folder of logs, or a pattern such as ``"old-*.json"``.
    threshold
        The smallest change worth a verdict: 0.05 is a factor of 1.05 either way.

    Returns
    -------
    pandas.DataFrame
        One row for each ``operator``, ``shape``, ``dtype`` and ``device``, with the changes that
        weigh most on top. ``change`` is slower, faster, same, unclear, added or removed.
        ``ratio`` is a call's time after over before, and ``net_ratio`` is that without the
        machine's drift; ``ratio_low`` and ``ratio_high`` are a 95% interval that covers both, and
        ``p_value`` and ``q_value`` are of the net change. ``seconds_change`` is what that adds to
        one run, and ``total_change`` also counts a change in the number of calls. ``seconds_…``
        (of a typical call), ``calls_…`` (in a run) and ``code_path_…`` end in ``before`` and
        ``after``. ``shape_before``, ``dtype_before`` and ``size_ratio`` say what was matched.

    Examples
    --------
    >>> import perfmodel as pm
    >>> calls = pm.read_calls("example:zendnn")
    >>> slowed = calls["shape"] == "8x4096:4096x1024"  # a synthetic regression
    >>> after = calls.assign(seconds=calls["seconds"].mask(slowed, 1.5 * calls["seconds"]))
    >>> pm.compare_calls(calls, after).loc[0, ["shape", "change"]].tolist()
    ['8x4096:4096x1024', 'slower']
    """
    require_at_least(0, threshold=threshold)
    old, new = _Side("Before", before), _Side("After", after)
    same = old.means.index.intersection(new.means.index)
    old.take_names(counterparts(old.shapes, new.shapes))
    shared = old.means.index.intersection(new.means.index)
    is_costly = _is_costly(old.shapes["total"])
    # A new type or size changes times for good reasons, which must not pass for drift or noise.
    kinds = [keys for keys in (same, shared.difference(same)) if len(keys)]
    kinds.sort(key=lambda keys: -new.shapes["total"].loc[keys].sum())
    tested: list[pd.DataFrame] = []
    for keys in kinds:
        changes = _changes(old, new, keys, same_work=keys is same)
        if not tested:
            _note_method(changes, old, new, threshold)
        verdicts = _tests(
            changes,
            threshold,
            is_costly=is_costly.loc[keys].to_numpy(),
            are_single_runs=old.runs == new.runs == 1,
        )
        tested.append(verdicts.set_axis(keys))
    if not tested:
        note("The runs share no operator and shape, so nothing could be compared.")
    tests = pd.concat(tested or [pd.DataFrame(index=shared, columns=_TESTS, dtype=float)])
    is_tested = tests["p_value"].notna()
    if is_tested.any():
        p_values = tests["p_value"][is_tested].to_numpy()
        tests.loc[is_tested, "q_value"] = q_values(p_values, len(p_values))
    _note_chance(tests)
    table = _table(old, new, tests)
    _note_summary(table, old, new, threshold)
    return table


def _is_costly(seconds: pd.Series) -> pd.Series:
    """For each shape, whether it holds much time, or leads an operator that does."""
    least = _COSTLY_SHARE * seconds.sum()
    by_operator = seconds.groupby(level="operator")
    is_costliest = seconds == by_operator.transform("max")
    leads = is_costliest & (by_operator.transform("sum") >= least)
    return (seconds >= least) | leads


def _changes(old: _Side, new: _Side, shared: pd.Index, *, same_work: bool) -> Changes:
    variances = [side.variances.loc[shared].mean(axis=1).to_numpy() for side in (old, new)]
    return changes_between(
        np.hstack([old.means.loc[shared], new.means.loc[shared]]),
        np.arange(old.runs + new.runs) >= old.runs,
        call_variance=np.mean(variances, axis=0),
        operators=pd.factorize(shared.get_level_values("operator"))[0],
        same_work=same_work,
    )


def _tests(
    changes: Changes, threshold: float, *, is_costly: np.ndarray, are_single_runs: bool
) -> pd.DataFrame:
    measured, net = changes.measured, changes.net
    error = np.sqrt(changes.variance)
    margin = stdtrit(changes.freedom, 0.975) * error
    p_value = 2 * stdtr(changes.freedom, -np.abs(net) / error)
    tested = ~np.isnan(p_value)
    least = np.log1p(threshold)
    alpha = np.where(is_costly, ALPHA, _ALPHA_OF_A_SMALL_SHAPE)
    is_real = (p_value < alpha) & (np.abs(net) >= least)
    if are_single_runs:  # what looks like drift may be a real change in all the other shapes
        is_real &= measured * np.sign(net) >= least
    is_same = tested & (np.abs(measured) <= least)
    verdicts = [is_real & (net > 0), is_real & (net < 0), is_same]
    return pd.DataFrame(
        {
            "change": np.select(verdicts, ["slower", "faster", "same"], "unclear"),
            "ratio": np.exp(measured),
            "ratio_low": np.exp(np.minimum(measured, net) - margin),
            "ratio_high": np.exp(np.maximum(measured, net) + margin),
            "q_value": np.nan,  # known only once all shapes are tested
            "net_ratio": np.exp(net),
            "p_value": p_value,
        }
    )


def _table(old: _Side, new: _Side, tests: pd.DataFrame) -> pd.DataFrame:
    both = pd.concat([old.shapes.add_suffix("_before"), new.shapes.add_suffix("_after")], axis=1)
    both = both.join(tests).sort_index().reset_index()
    is_added, is_removed = both["calls_before"].isna(), both["calls_after"].isna()
    change = np.select([is_added, is_removed], ["added", "removed"], both["change"].astype(object))
    of_shared = (both["seconds_after"] - both["seconds_before"]) * both["calls_after"]
    table = both[KEY[:3]].assign(
        change=pd.array(change, dtype="str"),
        **both[["ratio", "ratio_low", "ratio_high", "q_value"]],
        total_change=both["usual_after"].fillna(0) - both["usual_before"].fillna(0),
        seconds_change=of_shared.fillna(both["total_after"]).fillna(-both["total_before"]),
        **both[["seconds_before", "seconds_after"]],
        **np.ceil(both[["calls_before", "calls_after"]].fillna(0)).astype("int64"),
        **both[["code_path_before", "code_path_after"]].fillna(""),
        **both[["device", "net_ratio", "p_value"]],
        **both[["shape_before", "dtype_before"]].astype("str").fillna(""),
        size_ratio=both["size_ratio_before"].mask(is_removed),
    )
    # A change beyond any drift explains the total even where no test is possible.
    more_calls = np.log(both["calls_after"] / both["calls_before"])
    is_large = (np.log(both["ratio"]) + more_calls - more_calls.median()).abs() > MOST_DRIFT
    order = np.lexsort(
        (-table["total_change"].abs(), table["change"].map(_ORDER).mask(is_large, 0))
    )
    return table.iloc[order].reset_index(drop=True)


def _note_summary(table: pd.DataFrame, old: _Side, new: _Side, threshold: float) -> None:
    counts = table["change"].value_counts(sort=False)
    verdicts = ", ".join(f"{count:,} {verdict}" for verdict, count in counts.items())
    change = new.seconds - old.seconds
    is_changed = abs(change) > threshold * old.seconds
    sentences = [
        f"From {old.in_words()} to {new.in_words()}.",
        change_in_words(table, change, paid_once=new.paid_once - old.paid_once)
        if is_changed
        else "",
        resizing_in_words(table),
        f"Shapes: {verdicts}.",
    ]
    note(" ".join(filter(None, sentences)), first=True)
    if old.set_aside or new.set_aside:
        before = counted(old.set_aside, "warm-up call")
        note(f"Set aside {before} before and {new.set_aside:,} after.")


def _note_method(changes: Changes, old: _Side, new: _Side, threshold: float) -> None:
    """What was taken for drift, and how small a change these runs could have shown."""
    overall = f"The typical shape takes {np.exp(changes.overall):.2f} times as long"
    are_single_runs = old.runs == new.runs == 1
    if len(changes.net) < FEW_SHAPES:
        if are_single_runs:
            note(
                f"Too few shapes show how much two runs differ anyway, so {ASSUMED_NOISE:.0%} is "
                "assumed."
            )
    elif changes.overall_is_real:
        note(f"{overall}, by more than the runs differ: the whole program changed.")
    elif are_single_runs and abs(changes.overall) > MOST_DRIFT:
        most = f"{np.exp(MOST_DRIFT):.1f}"
        note(f"{overall}. A factor of {most} is allowed for a drift of the machine (net_ratio).")
    elif abs(changes.overall) >= np.log1p(threshold):
        note(
            f"{overall}. These runs cannot tell that from a drift of the machine, so a shape "
            "counts as changed only if it stands out from the others (net_ratio)."
        )
    margins = stdtrit(changes.freedom, 0.975) * np.sqrt(changes.variance)
    if not np.isnan(margins).all():
        typical = np.expm1(np.nanmedian(margins))
        advice = " Several runs on each side give a real test." if are_single_runs else ""
        note(f"A typical shape's change is known to within {typical:.0%}.{advice}")


def _note_chance(tests: pd.DataFrame) -> None:
    flagged = tests[tests["change"].isin(["slower", "faster"])]
    doubtful = int((flagged["q_value"] >= ALPHA).sum())
    if doubtful:
        note(
            f"Among {counted(len(tests), 'shape')}, some are flagged by chance: {doubtful:,} of "
            f"the {len(flagged):,} flagged could be (q_value is {ALPHA} or more). More runs "
            "settle it."
        )
