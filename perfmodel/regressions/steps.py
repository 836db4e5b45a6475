"""The table of steps: where each benchmark got lastingly slower or faster, and why."""

from __future__ import annotations

import os
from dataclasses import dataclass

import numpy as np
import pandas as pd

from cochange.common.errors import CochangeError
from cochange.common.notes import note
from cochange.common.progress import progress
from cochange.common.public import public
from cochange.common.schemas import make_table
from cochange.common.wording import counted, option
from cochange.history import HistorySource, as_history
from perfmodel.regressions import causes, endings, gate
from perfmodel.regressions.defaults import MAX_Q, THRESHOLD
from perfmodel.regressions.detection import MIN_RUNS, PROVED, detect
from perfmodel.regressions.edits import Edits
from perfmodel.regressions.events import number_events
from perfmodel.regressions.inputs import ResultsSource, as_table
from perfmodel.regressions.ordering import Timeline, line_up
from perfmodel.regressions.recovery import judge_recovery
from perfmodel.regressions.series import suite_of
from perfmodel.regressions.settings import Settings, read_settings
from perfmodel.regressions.tables import STEPS, or_zero
from perfmodel.regressions.witnesses import (
    FIRMLY_LOCATED,
    PLACING,
    Witness,
    count_flat,
    place_by_the_densest,
)

_ROUNDING = 1e-9  # levels that differ by less are the same


@dataclass(frozen=True)
class Judgement:
    """All that was found in some results."""

    witnesses: dict[str, Witness]
    steps: pd.DataFrame
    unconfirmed: pd.DataFrame  # see `endings.unconfirmed`; the slowest first
    edits: Edits | None


@public
def find_regressions(
    results: ResultsSource,
    history: HistorySource | None = None,
    *,
    since: str | None = None,
    threshold: float = THRESHOLD,
    max_q: float = MAX_Q,
    config: str | os.PathLike[str] | None = None,
) -> pd.DataFrame:
    """Find where benchmarks got lastingly slower or faster.

    Parameters
    ----------
    results
        What `read_results` takes or returns, or any table of ``commit``, ``benchmark`` and
        ``seconds``.
    history
        The measured project, or its whole History. It orders the commits and tells which ranges
        change no code. Without it, commits follow their dates, or else the order of the rows.
    since
        Only the steps after this revision. ``attrs["verdict"]`` is then ``fail`` if something got
        slower or broke there and stays so, ``undecided`` if nothing could be judged or the newest
        runs are slow, and else ``pass``. ``attrs["fails"]`` is false only for a pass.
    threshold
        The smallest change worth a row: 0.02 is 2%.
    max_q
        The share of all rows that may be expected to be false.
    config
        A file in the format of cochange.toml, whose ``[benchmarks]`` add to the project's own.

    Returns
    -------
    DataFrame
        One row for each step, in the order of the events. ``benchmark``, ``environment`` and
        ``version`` name the series, and ``run_before`` and ``run_after`` are its runs on either
        side. ``before_commit`` and ``after_commit`` bound the narrowest range in which any
        environment saw the step, and ``commits`` counts those in it, merges aside. ``before`` and
        ``after`` are the levels in seconds, and a ``ratio`` above 1 is slower. It is infinite
        for a count that rises from 0. ``q_value`` is the
        expected share of false steps among those at least as probable, and ``located`` the
        probability that the step lies in exactly this range. ``cause`` is ``code``, ``unclear``,
        ``broken``, ``environment``, ``harness`` or ``noise``, with its ``reason``. Steps with the
        same range and cause share an ``event``. ``environments_seen`` and ``environments_flat``
        count those that show the step, and those that would have and do not. ``ratio_today`` is
        the last level over ``before``, a known change of the machine aside, and ``ends_a_dip``
        says that the step only took back a speed-up of under ten runs. ``recovered`` is
        missing if the measurements ended too early to tell. ``accepted`` comes from the settings.
        ``suite_share`` is the weight of the series in its environment's geometric mean.

    Examples
    --------
    >>> import pandas as pd
    >>> import perfmodel as pm
    >>> seconds = [1.00, 1.01, 0.99, 1.00, 1.02, 1.50, 1.49, 1.52, 1.50, 1.51]
    >>> synthetic = pd.DataFrame(dict(commit=list("abcdefghij"), benchmark="sort", seconds=seconds))
    >>> pm.find_regressions(synthetic)[["before_commit", "after_commit", "ratio"]].round(2)
      before_commit after_commit  ratio
    0             e            f    1.5
    """
    if not 0 <= threshold < np.inf:
        raise CochangeError(f"{option('threshold')} must be 0 or more, not {threshold}.")
    if not 0 < max_q <= 1:
        raise CochangeError(f"{option('max_q')} must be above 0 and at most 1, not {max_q}.")
    results = as_table(results)
    timeline = line_up(results, None if history is None else as_history(history, lines=False))
    earlier = set() if since is None else gate.commits_before(since, timeline)
    found = judge(timeline, threshold=threshold, max_q=max_q, config=config)
    steps, newest = found.steps, found.unconfirmed
    if since is not None:
        return gate.steps_since(since, earlier, steps, newest, found.witnesses.values())
    if len(newest):
        note(gate.unconfirmed_in_words(newest), first=True)
    elif steps.empty and (judged := steps.attrs["series_judged"]):
        note(f"No lasting step was found in {counted(judged, 'series', 'series')}.")
    return steps


def judge(
    timeline: Timeline,
    *,
    threshold: float = THRESHOLD,
    max_q: float = MAX_Q,
    config: str | os.PathLike[str] | None = None,
) -> Judgement:
    """The steps in results that are lined up, with their causes and their events."""
    history = timeline.history
    settings = read_settings(history, config)
    settings.note_unused(timeline.results["benchmark"].cat.categories)
    commits = timeline.commits
    witnesses = _hear_witnesses(timeline)
    attrs = timeline.results.attrs | {"series_judged": _count_judged(witnesses)}
    steps = newest = make_table(STEPS)
    edits = None if history is None else Edits(history)
    if witnesses:
        # Steps that are too small or too doubtful for a row still tell of causes and of recovery.
        least = np.log1p(min(threshold, THRESHOLD, *settings.thresholds.values()))
        steps = pd.concat([_steps_of(one, least) for one in witnesses.values()], ignore_index=True)
        steps["q_value"] = _q_values(steps[_is_large(steps, settings, threshold)])
        steps = _in_ranges(_compared(steps, witnesses, max_q), commits, edits)
        judge_recovery(steps, witnesses)
        steps = steps[steps["q_value"] <= max_q]
        newest = endings.unconfirmed(witnesses.values(), steps)
        steps = number_events(steps.assign(accepted=settings.accepted(steps, history)))
        steps = make_table(STEPS, _with_zeros(steps))

        newest = _in_ranges(newest[_is_large(newest, settings, threshold)], commits, edits)
        newest = newest[newest["cause"].isin(causes.BLAMING) & ~settings.accepted(newest, history)]
        newest = _with_zeros(newest.assign(ratio_today=newest["ratio"]))
    steps.attrs = attrs
    newest = newest.sort_values("ratio", ascending=False, kind="stable")
    return Judgement(witnesses, steps, newest, edits)


def _hear_witnesses(timeline: Timeline) -> dict[str, Witness]:
    commits = timeline.commits
    place_of = {commit: place for place, commit in enumerate(commits)}
    environments = [environment for environment, line in timeline.lines.items() if line]
    witnesses = {}
    for environment in progress(environments, what="Finding steps", unit="environments"):
        suite = suite_of(timeline, environment)
        if not len(suite.benchmarks):  # all failed
            continue
        places = np.array([place_of[commit] for commit in suite.commits])
        witnesses[environment] = Witness(
            suite, detect(suite), places, len(commits) - 1 - places[-1]
        )
    return witnesses


def _steps_of(witness: Witness, least: float) -> pd.DataFrame:
    """Each series' steps in the order of its runs, and then the benchmarks that broke."""
    found = witness.found
    rows, columns = np.nonzero(found.steps)
    firsts = witness.last_measured[rows, columns - 1]
    steps = witness.table(
        rows,
        firsts,
        columns,
        before=np.exp(found.levels[rows, firsts]),
        after=np.exp(found.levels[rows, columns]),
        probability=found.steps[rows, columns],
        located=found.jumps[rows, columns].clip(max=1),
        cause=causes.CODE,
    )
    steps = steps[steps["size"].abs() >= max(least, _ROUNDING)].reset_index(drop=True)
    loose = steps[steps["located"] < FIRMLY_LOCATED]
    if len(loose):
        around = list(map(witness.runs_around, loose["row"], loose["column"]))
        steps.loc[loose.index, ["earliest", "latest"]] = witness.places[np.array(around)]
    causes.find_causes(steps, witness.suite, found, least)
    return pd.concat([steps, endings.broken(witness)])


def _is_large(steps: pd.DataFrame, settings: Settings, threshold: float) -> pd.Series:
    least = np.log1p(settings.threshold_of(steps["benchmark"], threshold))
    return (steps["size"].abs() >= least) | (steps["cause"] == causes.BROKEN)


def _q_values(steps: pd.DataFrame) -> pd.Series:
    """For each step, the mean chance of being false among it and all likelier ones."""
    is_found = steps["cause"] != causes.BROKEN  # a failure is certain, and vouches for no step
    doubt = (1 - steps["probability"][is_found]).clip(lower=0).sort_values(kind="stable")
    return doubt.expanding().mean().reindex(steps.index, fill_value=0.0)


def _compared(steps: pd.DataFrame, witnesses: dict[str, Witness], max_q: float) -> pd.DataFrame:
    """The steps with what the other environments say of them."""
    steps["environments_flat"] = count_flat(steps, witnesses)
    causes.excuse_what_others_did_not_see(steps)
    is_believed = (steps["q_value"] <= max_q) | (steps["probability"] >= PROVED)
    believed = steps[is_believed & steps["cause"].isin([*causes.FAILING, causes.NOISE])].copy()
    place_by_the_densest(believed)
    for name in (*PLACING, "cause", "reason"):
        steps.loc[believed.index, name] = believed[name]
    same = [steps["benchmark"], steps["start"], steps["end"], np.sign(steps["size"].fillna(0))]
    steps["environments_seen"] = steps.groupby(same)["environment"].transform("nunique")
    is_repeated = (steps["cause"] == causes.NOISE) & (steps["environments_seen"] > 1)
    steps.loc[is_repeated, ["cause", "reason"]] = causes.CODE, ""
    return steps


def _in_ranges(steps: pd.DataFrame, commits: list[str], edits: Edits | None) -> pd.DataFrame:
    names = np.array(commits, dtype=object)
    steps = steps.assign(
        before_commit=names[steps["start"]],
        after_commit=names[steps["end"]],
        earliest_commit=names[steps["earliest"]],
        latest_commit=names[steps["latest"]],
        commits=pd.NA,
    )
    return (steps if edits is None else edits.judge(steps)).reset_index(drop=True)


def _with_zeros(steps: pd.DataFrame) -> pd.DataFrame:
    """The steps with 0 in place of what stood for it, and so with ratios of 0 or infinity."""
    today = steps["before"] * steps["ratio_today"]
    before, after, today = (
        or_zero(level, steps["zero"]) for level in (steps["before"], steps["after"], today)
    )
    ratio_today = (today / before).mask((today == 0) & (before == 0), 1.0)
    steps = steps.assign(before=before, after=after, ratio=after / before, ratio_today=ratio_today)
    return steps[(before > 0) | (after > 0)]


def _count_judged(witnesses: dict[str, Witness]) -> int:
    """The series that are long enough. Notes tell of the others."""
    judged = measured = versions = 0
    for witness in witnesses.values():
        names = witness.suite.benchmarks[witness.last_measured[:, -1] >= 0]
        judged += int((~np.isnan(witness.found.levels)).any(axis=1).sum())
        measured += len(names)
        versions += len(names) - len(set(names))
    if measured > judged:
        short = counted(measured - judged, "series", "series")
        note(
            f"Too short to judge, with under {MIN_RUNS} measured commits: {short} of {measured:,}."
        )
    if versions:
        note(
            f"Benchmarks' own code changed, which gives {counted(versions, 'further version')}. "
            "Each version is a series of its own, so no step is sought between two."
        )
    return judged
