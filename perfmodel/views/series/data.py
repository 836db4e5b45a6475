"""What view.js draws. A *place* is a commit's number among those of all environments.

``commits``       ``hash``, ``date`` and ``subject`` by place, and what they are ``dated_by``
``environments``  each one's ``name``, the ``places`` of its runs, and the lines of its whole suite
``benchmarks``    their names
``series``        each one's ``benchmark``, ``environment`` and ``unit``, its ``values`` from the
                  run ``first`` on, its ``levels`` as (run, value), the runs that ``failed``,
                  and the value that stands for ``zero``, if it has one
``steps``         by column, each with its ``series`` and the places of its runs on either side
``events``        by number: a ``summary``, the range, the ``leading`` steps and the ``suspects``
``quotes``        what the findings say: a ``benchmark``, its ``environment``, the ``change`` in
                  words, the places of its ends, and its ``event``, if it has one

A value takes two letters, as one of 4,095 steps between the logarithms ``low`` and ``high``.
"""

from __future__ import annotations

import string
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from cochange.common.escaping import printable
from cochange.common.wording import counted
from cochange.git.graph import graph_of
from perfmodel.regressions.causes import BROKEN, CODE
from perfmodel.regressions.hashes import short
from perfmodel.regressions.names import function_of
from perfmodel.regressions.tables import bounded

if TYPE_CHECKING:
    from perfmodel.regressions.ordering import Timeline
    from perfmodel.regressions.steps import Judgement
    from perfmodel.regressions.witnesses import Witness

_LETTERS = np.frombuffer((string.ascii_letters + string.digits + "-_").encode(), np.uint8)
_GAP = len(_LETTERS) ** 2 - 1
_SUBJECT_LETTERS = 100
_LEADING_STEPS = 3


class Quote(NamedTuple):
    """What a finding says of a step, or of a series' newest runs. Their chart leads with it."""

    step: pd.Series
    change: str
    ends: tuple[str, str]  # the commits between which it was measured


def series_data(
    timeline: Timeline,
    found: Judgement,
    events: pd.DataFrame,
    suspects: pd.DataFrame | None,
    quotes: Sequence[Quote] = (),
) -> dict[str, object]:
    """All series, steps and events, and the suspects of those events that were ranked."""
    witnesses = list(found.witnesses.values())
    names = sorted({name for witness in witnesses for name in witness.suite.benchmarks})
    number_of = {name: number for number, name in enumerate(names)}
    place_of = {commit: place for place, commit in enumerate(timeline.commits)}
    steps = found.steps.reset_index(drop=True)
    steps.attrs = {}  # pandas would copy them in every operation
    steps = steps.assign(
        start=steps["run_before"].map(place_of), end=steps["run_after"].map(place_of)
    )
    series: list[dict[str, object]] = []
    step_series = np.zeros(len(steps), dtype=int)
    for number, witness in enumerate(witnesses):
        is_own = (steps["environment"] == witness.suite.environment).to_numpy()
        known = pd.MultiIndex.from_arrays([witness.suite.benchmarks, witness.suite.versions])
        wanted = pd.MultiIndex.from_frame(steps.loc[is_own, ["benchmark", "version"]])
        step_series[is_own] = len(series) + known.get_indexer(wanted)
        series += _series(witness, number, number_of)
    return {
        "commits": _commits(timeline),
        "environments": [_environment(witness, steps) for witness in witnesses],
        "benchmarks": list(map(printable, names)),
        "series": series,
        "steps": {
            "series": step_series.tolist(),
            **{name: steps[name].tolist() for name in ("event", "start", "end", "cause")},
            **{name: _rounded(steps[name]) for name in ("before", "after", "located")},
            "recovered": steps["recovered"].to_numpy(object, na_value=None).tolist(),
        },
        "events": _events(events, steps, suspects, place_of),
        "quotes": [
            {
                "benchmark": number_of[step["benchmark"]],
                "environment": list(found.witnesses).index(step["environment"]),
                "change": change,
                "start": place_of[start],
                "end": place_of[end],
                "event": int(step["event"]) if "event" in step else None,
            }
            for step, change, (start, end) in quotes
        ],
    }


def _rounded(values: pd.Series | np.ndarray) -> list[float | None]:
    return [None if np.isnan(value) else float(f"{value:.5g}") for value in values.tolist()]


def _commits(timeline: Timeline) -> dict[str, object]:
    commits, history = timeline.commits, timeline.history
    subjects = [""] * len(commits)
    if history is not None:
        rows = list(map(graph_of(history).require, commits))
        subjects = history.commits["subject"].take(rows).fillna("").tolist()
    return {
        "hash": [printable(short(commit)) for commit in commits],
        "date": timeline.dates.tolist(),
        "dated_by": "the results" if history is None else "the repository",
        "subject": [printable(subject[:_SUBJECT_LETTERS]) for subject in subjects],
    }


def _environment(witness: Witness, steps: pd.DataFrame) -> dict[str, object]:
    """With what the steps so far have done to the suite's geometric mean, as levels."""
    own = steps[(steps["environment"] == witness.suite.environment) & (steps["cause"] != BROKEN)]
    runs = np.searchsorted(witness.places, own["end"])
    sizes = (np.log(bounded(own["ratio"])) * own["suite_share"]).to_numpy()
    is_code = (own["cause"] == CODE).to_numpy()
    lines = {
        name: _levels(np.bincount(runs[chosen], sizes[chosen], len(witness.places)).cumsum())
        for name, chosen in {"code": is_code, "other": ~is_code}.items()
    }
    return {
        "name": printable(witness.suite.environment),
        "places": witness.places.tolist(),
        **lines,
    }


def _levels(logarithms: np.ndarray) -> list[tuple[int, float | None]]:
    runs = np.flatnonzero(~np.isnan(logarithms))
    runs = runs[np.diff(logarithms[runs], prepend=np.inf) != 0]
    return list(zip(runs.tolist(), _rounded(np.exp(logarithms[runs])), strict=True))


def _series(
    witness: Witness, environment: int, number_of: dict[str, int]
) -> list[dict[str, object]]:
    suite = witness.suite
    values = suite.log_values
    low, high = (np.nan_to_num(extreme.reduce(values, axis=1)) for extreme in (np.fmin, np.fmax))
    shares = (values - low[:, None]) / np.maximum(high - low, 1e-12)[:, None]
    codes = np.nan_to_num(np.round(shares * (_GAP - 1)), nan=_GAP).astype(np.int16)
    letters = _LETTERS[np.stack(np.divmod(codes, len(_LETTERS)), axis=-1)]
    firsts, lasts = witness.first_measured.tolist(), witness.last_measured[:, -1].tolist()
    return [
        {
            "benchmark": number_of[benchmark],
            "environment": environment,
            "unit": printable(suite.units[row]),
            "first": firsts[row],
            **({} if np.isnan(suite.zeros[row]) else {"zero": suite.zeros[row]}),
            "low": round(low[row], 5),
            "high": round(high[row], 5),
            "values": letters[row, firsts[row] : lasts[row] + 1].tobytes().decode(),
            "levels": _levels(witness.found.levels[row]),
            "failed": np.flatnonzero(suite.failed[row]).tolist(),
        }
        for row, benchmark in enumerate(suite.benchmarks)
    ]


def _events(
    events: pd.DataFrame,
    steps: pd.DataFrame,
    suspects: pd.DataFrame | None,
    place_of: dict[str, int],
) -> dict[int, dict[str, object]]:
    described: dict[int, dict[str, object]] = {}
    rows_of = steps.groupby("event").indices
    functions = steps["benchmark"].map(function_of).to_numpy()
    for event in events.to_dict("records"):
        rows = rows_of[event["event"]][:: 1 if event["slower"] or not event["faster"] else -1]
        one_of_each = rows[np.sort(np.unique(functions[rows], return_index=True)[1])]
        described[event["event"]] = {
            "summary": printable(_summary(event)),
            "start": place_of[event["before_commit"]],
            "end": place_of[event["after_commit"]],
            "leading": list(dict.fromkeys([*one_of_each.tolist(), *rows.tolist()]))[
                :_LEADING_STEPS
            ],
        }
    for number, own in () if suspects is None else suspects.groupby("event"):
        texts = own.assign(commit=own["commit"].map(short), score=own["score"].map("{:.0%}".format))
        texts = texts[["commit", "score", "subject", "reason", "ask"]].fillna("")
        described[int(str(number))]["suspects"] = texts.map(printable).to_numpy().tolist()
    return described


def _summary(event: dict) -> str:
    slower = counted(event["slower"], "series", "series")
    sentences = [f"{slower} got slower and {event['faster']:,} faster."]
    if event["cause"] == BROKEN:
        sentences = [f"{counted(event['benchmarks'], 'benchmark')} stopped giving results."]
    if pd.notna(event["commits"]):
        sentences.append(f"The range holds {counted(event['commits'], 'commit')}, merges aside.")
    if event["environments_seen"] + event["environments_flat"] > 1:
        seen = counted(event["environments_seen"], "environment")
        flat = f"; {event['environments_flat']:,} stayed flat" * bool(event["environments_flat"])
        sentences.append(f"It was seen in {seen}{flat}.")
    if event["reason"]:
        sentences.append(f"Its cause is “{event['cause']}”: {event['reason']}.")
    if event["accepted"]:
        sentences.append("The settings accept it.")
    return " ".join(sentences)
