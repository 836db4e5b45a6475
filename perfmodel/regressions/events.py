"""Events: the steps that share a range of commits and a cause."""

from __future__ import annotations

import numpy as np
import pandas as pd

from cochange.common.public import public
from cochange.common.schemas import make_table
from cochange.history import HistorySource
from perfmodel.regressions.causes import BROKEN, FAILING
from perfmodel.regressions.defaults import LEFT_WHEN_RECOVERED
from perfmodel.regressions.inputs import ResultsSource, as_steps
from perfmodel.regressions.names import function_of
from perfmodel.regressions.tables import EVENTS, bounded, require_steps

_SAME_EVENT = ["before_commit", "after_commit", "cause"]


def is_open(steps: pd.DataFrame) -> pd.Series:
    """Whether each step is a slowdown or a failure that is not known to have recovered."""
    return ~(steps["ratio"] < 1) & ~steps["recovered"].fillna(False).astype(bool)


def may_stand(steps: pd.DataFrame) -> pd.Series:
    """Whether each step is a slowdown or a failure of which much was left when last measured."""
    is_small = steps["ratio_today"] <= bounded(steps["ratio"]) ** LEFT_WHEN_RECOVERED
    is_bygone = (steps["cause"] == BROKEN) & steps["recovered"].isna()  # in a retired environment
    return is_open(steps) & ~is_small & ~steps["ends_a_dip"] & ~is_bygone


def stands_today(steps: pd.DataFrame) -> pd.Series:
    """Whether each step `may_stand`, and is followed until today."""
    return may_stand(steps) & steps["recovered"].notna()


def _log_cost(steps: pd.DataFrame, ratios: pd.Series, events: pd.Series) -> pd.Series:
    """By event: how far its slowdowns raise the suite's log mean, in the worst environment."""
    raised = np.log(ratios).clip(lower=0) * steps["suite_share"]
    by_environment = raised.groupby([events, steps["environment"]]).sum()
    return by_environment.groupby(level=0).max()


def _ratios_today(steps: pd.DataFrame) -> pd.Series:
    return np.minimum(steps["ratio"], steps["ratio_today"]).where(stands_today(steps), 1)


def number_events(steps: pd.DataFrame) -> pd.DataFrame:
    """The steps with their events, sorted.

    What still stands comes first, by its cause, and then by what it costs today. A step counts only
    by the share of the environments that saw it.
    """
    ranges = steps.groupby(_SAME_EVENT).ngroup()
    belief = steps["environments_seen"] / (steps["environments_seen"] + steps["environments_flat"])
    can_fail = steps["cause"].isin(FAILING)
    stands = can_fail & stands_today(steps) & ~steps["accepted"]
    urgency = pd.Series(-pd.Index(FAILING).get_indexer(steps["cause"]), steps.index).where(stands)
    ranking = pd.DataFrame(
        {
            "urgency": urgency.groupby(ranges).max(),
            "can_fail": can_fail.groupby(ranges).first(),
            "today": _log_cost(steps, (_ratios_today(steps) ** belief).where(stands, 1), ranges),
            "cost": _log_cost(steps, steps["ratio"] ** belief, ranges),
            "size": np.log(steps["ratio"]).abs().fillna(1).groupby(ranges).sum(),
        }
    ).round(12)
    order = ranking.sort_values(list(ranking), ascending=False, kind="stable").index
    numbered = steps.assign(event=order.get_indexer(ranges) + 1)
    keys = ["event", "ratio", "benchmark", "environment", "version"]
    return numbered.sort_values(keys, ascending=[True, False, True, True, True])


def leading_steps(steps: pd.DataFrame, top: int) -> pd.DataFrame:
    """The steps that stand for one event: its worst, of different functions where it has them."""
    if steps.empty:
        return steps
    ranked = steps.sort_values("ratio", ascending=bool(steps["ratio"].max() < 1), kind="stable")
    ranked = ranked[ranked["environment"] == ranked["environment"].iloc[0]]
    place_in_function = ranked.groupby(ranked["benchmark"].map(function_of)).cumcount()
    return ranked.iloc[np.argsort(place_in_function.to_numpy(), kind="stable")[:top]]


@public
def regression_events(steps: ResultsSource, history: HistorySource | None = None) -> pd.DataFrame:
    """Gather the steps that share a range of commits and a cause.

    Parameters
    ----------
    steps
        What `find_regressions` returns, or the results that it takes.
    history
        The measured project, for finding the steps in results.

    Returns
    -------
    DataFrame
        One row for each ``event``. ``benchmarks`` counts the benchmarks that moved, and ``ratio``
        is the geometric mean of their ratios. ``slower``, ``still_slower`` and ``faster`` count
        steps. ``cost`` is the share by which the slowdowns alone raise the geometric mean of all
        benchmarks, and ``cost_today`` the same for those that are still slower.
        ``recovered`` says whether all slowdowns (or, without any, all speed-ups) were
        undone since. ``worst_benchmark`` and ``worst_ratio`` give the highest ratio, or the lowest
        if nothing got slower. ``commits``, ``cause``, ``reason``, ``before_commit`` and
        ``after_commit`` are those of the steps. ``environments_seen`` counts those with a step in
        it, and ``environments_flat`` those that show none of its slowdowns. ``accepted`` says
        whether the settings accept them all.

    Examples
    --------
    >>> import perfmodel as pm
    >>> events = pm.regression_events("example:numpy-bench")
    >>> events["event"].tolist()[:3]
    [1, 2, 3]
    """
    steps = as_steps(steps, history)
    require_steps(steps)
    steps = steps.reset_index(drop=True)
    steps.attrs = {}  # pandas would copy them in every operation
    event, ratios = steps["event"], steps["ratio"]
    steps = steps.assign(ratio=bounded(ratios), ratio_today=bounded(steps["ratio_today"]))
    is_slower = steps["ratio"] > 1
    size = np.log(steps["ratio"])
    leading = steps[is_slower | ~is_slower.groupby(event).transform("any")]
    by_event = leading.groupby("event")
    worst = steps.loc[size[leading.index].abs().fillna(0).groupby(leading["event"]).idxmax()]
    table = worst.set_index("event").assign(
        worst_benchmark=worst["benchmark"].to_numpy(),
        worst_ratio=ratios[worst.index].to_numpy(),
        benchmarks=steps.groupby("event")["benchmark"].nunique(),
        ratio=np.exp(size.groupby(event).mean()),
        cost=np.expm1(_log_cost(steps, steps["ratio"], event)),
        cost_today=np.expm1(_log_cost(steps, _ratios_today(steps), event)),
        slower=is_slower.groupby(event).sum(),
        still_slower=(is_slower & stands_today(steps)).groupby(event).sum(),
        faster=(steps["ratio"] < 1).groupby(event).sum(),
        recovered=by_event["recovered"].all(skipna=False),
        accepted=by_event["accepted"].all(),
        environments_seen=steps.groupby("event")["environment"].nunique(),
        environments_flat=by_event["environments_flat"].min(),
    )
    return make_table(EVENTS, table.reset_index())
