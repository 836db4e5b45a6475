"""The first screen: how much was judged, and which slowdowns to look into."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import PurePosixPath

import numpy as np
import pandas as pd

from cochange.common.pages.findings import Code, Finding, Link, Part
from cochange.common.pages.section import Section
from cochange.common.wording import counted, option
from cochange.git.graph import graph_of
from perfmodel.quantities import BYTES, SECONDS
from perfmodel.regressions.causes import BROKEN, CODE, FAILING, UNCLEAR
from perfmodel.regressions.defaults import THRESHOLD
from perfmodel.regressions.detection import MIN_LEVEL_RUNS, MIN_RUNS
from perfmodel.regressions.gate import why_unconfirmed
from perfmodel.regressions.hashes import short
from perfmodel.regressions.names import function_of
from perfmodel.regressions.suspects.words import words_of
from perfmodel.reporting.regression_page import quotes
from perfmodel.reporting.regression_page.claims import (
    LARGE,
    LEAST_COUNTED,
    WEEKS,
    Claim,
    Ending,
    newest_runs,
    series_of,
)
from perfmodel.reporting.regression_page.subject import Regressions
from perfmodel.units import duration, rate
from perfmodel.views.series import BENCHMARK_ANCHOR, EVENT_ANCHOR

_ONE_OF = {BYTES: "byte", "allocations": "allocation"}
_TOPICS = {CODE: "Slowdown", UNCLEAR: "Unclear", BROKEN: "Broken"}
_MOST_NAMED = 3
_MOST_COMMITS_NAMED = 5
_FEW = 1 / 4  # of the other benchmark functions
_SHORTEST_TELLING_WORD = 4
_EITHER = " Shared code, such as an import at start-up, can do that, and so can a machine."
_SETTLE = "Running both ends back to back on one machine settles whether the range did it."
_TEMPLATE = """\
<h2>Findings</h2>
{{ show.findings(findings) }}
{{ show.notes_of_run() }}
"""


class Findings(Section[Regressions]):
    id = "findings"
    title = "Findings"
    template = _TEMPLATE

    def findings(self) -> Iterator[Finding]:
        if len(self.subject.found.unconfirmed):
            yield _unconfirmed(self.subject)
        yield Finding("Overall", [_overall(self.subject)], rank=1)


def _unconfirmed(subject: Regressions) -> Finding:
    series = subject.found.unconfirmed
    worst = series.iloc[0]
    runs, at_least = ("run", "") if worst["runs"] == 1 else (f"{worst['runs']} runs", "at least ")
    change = quotes.of_unconfirmed(worst).change
    usual, slow = (_amount(worst[side], worst["unit"]) for side in ("before", "after"))
    parts: list[Part] = [
        _name(worst),
        f" was {change} in its last {runs}{_where(subject, worst)}, from ",
        Code(short(worst["run_after"])),
        f" on: {at_least}{slow}, against {usual}.",
        _elsewhere(subject, worst),
        _others(series, "Unusually slow too, by less: {}."),
    ]
    advice = [f"Measure more commits: {why_unconfirmed(worst)}."]
    return Finding("Unconfirmed", parts, rank=0, advice=advice)


def _overall(subject: Regressions) -> str:
    judged = {
        name
        for witness in subject.found.witnesses.values()
        for name in witness.suite.benchmarks[~np.isnan(witness.found.levels).all(axis=1)]
    }
    if not judged:
        return f"Nothing could be judged, since no benchmark was measured at {MIN_RUNS} commits."
    benchmarks = counted(len(subject.benchmarks), "benchmark")
    if len(judged) < len(subject.benchmarks):
        benchmarks = f"the {len(judged):,} of {benchmarks} with enough runs"
    scope = f"In {benchmarks} over {counted(len(subject.timeline.commits), 'measured commit')}"
    events = subject.events[subject.events["cause"].isin(FAILING)]
    text = f"{scope}, no lasting slowdown of {THRESHOLD:.0%} or more was traced to the code."
    if slowdowns := (events["slower"] > 0).sum():
        text = (
            f"{scope}, {counted(slowdowns, 'event')} that may be due to the code "
            f"made something {THRESHOLD:.0%} slower or more."
        )
    standing = subject.standing.groupby("cause")["event"].nunique()
    rest = {
        "Not seen to recover, and due to the code": standing.get(CODE, 0),
        "Not seen to recover, with an unclear cause": standing.get(UNCLEAR, 0),
        "Broken": standing.get(BROKEN, 0),
        "Accepted in the settings": events["accepted"].sum(),
    }
    counts = [f"{what}: {counted(number, 'event')}." for what, number in rest.items() if number]
    return " ".join([text, *counts])


def findings_on_events(subject: Regressions) -> Iterator[Finding]:
    """What still stands, in the table's order, and the changes for which no commit is to blame."""
    for _, event in subject.headlines.iterrows():
        steps = subject.standing[subject.standing["event"] == event["event"]]
        if event["kind"] == BROKEN:
            yield Finding(_TOPICS[BROKEN], _what_broke(subject, steps))
        else:
            claim = subject.claims[event["event"]]
            parts = _what_is_slower(subject, claim)
            yield Finding(_TOPICS[event["kind"]], parts, advice=_what_to_do(subject, claim))
    told = set(subject.headlines["event"])
    if more := [claim for event, claim in subject.claims.items() if event not in told]:
        yield Finding("More", _the_largest_of(more))
    if len(subject.less_plain):
        yield Finding("Less plain", _what_is_less_plain(subject))
    outside = subject.events[~subject.events["cause"].isin(FAILING)]
    if len(outside):
        largest = outside.iloc[0]
        which = "costliest" if largest["slower"] else "largest, a speed-up"
        parts = [
            f"Not due to the code: {counted(len(outside), 'event')}. The {which}, ",
            _link_to(largest),
            f", is put down to the {largest['cause']}: {largest['reason']}.",
        ]
        yield Finding("Set apart", parts)


def _link_to(event: pd.Series) -> Link:
    return Link(f"event {event['event']}", f"{EVENT_ANCHOR}{event['event']}")


def _amount(value: float, unit: str) -> str:
    if unit == BYTES and value >= 1000:
        return rate(value, "B")
    if unit == SECONDS:
        return duration(value)
    return f"{float(f'{value:.4g}'):,.12g} {_ONE_OF.get(unit, unit) if value == 1 else unit}"


def _others(steps: pd.DataFrame, sentence: str) -> str:
    others = steps["benchmark"].nunique() - 1
    return " " + sentence.format(counted(others, "other benchmark")) if others else ""


def _name(step: pd.Series) -> Code:
    return Code(step["benchmark"], link=BENCHMARK_ANCHOR)


def _between(start: str, end: str, event: pd.Series) -> list[Part]:
    return ["between ", Code(short(start)), " and ", Code(short(end)), " (", _link_to(event), ")"]


def _where(subject: Regressions, step: pd.Series) -> str:
    """The step's environment, if its benchmark has others."""
    series = series_of(step["benchmark"], subject.found.witnesses.values())
    is_only = all(witness.suite.environment == step["environment"] for witness, _ in series)
    return "" if is_only or not step["environment"] else f" in {step['environment']}"


def _last_runs(subject: Regressions, ending: Ending, unit: str) -> str:
    """With the date of the last, since the results may be old."""
    date = subject.timeline.dates[ending.commit]
    when = f"a commit dated {date}" if date else short(ending.commit)
    value = _amount(ending.median, unit)
    if len(ending.values) == 1:
        return f"last run, at {when}, gave {value}"
    return f"last {len(ending.values)} runs, up to {when}, gave a median of {value}"


def _elsewhere(subject: Regressions, step: pd.Series) -> str:
    """What another environment last gave for the benchmark, if it has results after the step."""
    series = series_of(step["benchmark"], subject.found.witnesses.values())
    others = [one for one in series if one[0].suite.environment != step["environment"]]
    newest = newest_runs(others) if others else None
    if newest is None or newest.place < subject.timeline.commits.index(step["run_after"]):
        return ""
    return f" In {newest.environment}, its {_last_runs(subject, newest, step['unit'])}."


def _witnesses(step: pd.Series) -> str:
    seen, flat = step["environments_seen"], step["environments_flat"]
    if seen + flat == 1:
        return ""
    stayed = f"; {flat:,} moved far less, or not at all" if flat else ""
    return f" It was seen in {seen:,} of {seen + flat:,} environments{stayed}."


def _what_broke(subject: Regressions, steps: pd.DataFrame) -> list[Part]:
    first = steps.iloc[0]
    return [
        _name(first),
        f" stopped giving results{_where(subject, first)} ",
        *_between(first["run_before"], first["run_after"], first),
        f": {first['reason']}.",
        _elsewhere(subject, first),
        _others(steps, "{} stopped there too."),
    ]


def _the_largest_of(claims: list[Claim]) -> list[Part]:
    parts: list[Part] = [f"{counted(len(claims), 'further plain slowdown')}. The largest:"]
    for claim in sorted(claims, key=lambda claim: -claim.ratio)[:_MOST_NAMED]:
        change = quotes.of_claim(claim).change
        parts += [" ", _name(claim.step), f", {change} in ", _link_to(claim.step), ";"]
    return [*parts[:-1], f". Raise {option('top')} to read of each."]


def _what_is_less_plain(subject: Regressions) -> list[Part]:
    events = counted(subject.less_plain["event"].nunique(), "event")
    text = f"Too small or too unsteady for a headline: {events}."
    if (step := subject.first_less_plain) is None:
        return [text]
    change = f" got {quotes.of_less_plain(step).change}"
    change += ", but not in one clean, lasting step" * bool(step["ratio"] >= 1 + LARGE)
    return [f"{text} Look first at ", _link_to(step), ", where ", _name(step), f"{change}."]


def _what_is_slower(subject: Regressions, claim: Claim) -> list[Part]:
    step = claim.step
    before, after = (_amount(value, step["unit"]) for value in (claim.before, claim.after))
    parts: list[Part] = [
        _name(step),
        f" got {quotes.of_claim(claim).change} ",
        *_between(*claim.measured_ends, step),
        f": {before} became {after}{_where(subject, step)}.{_witnesses(step)}",
    ]
    if claim.measured_ends != (claim.start, claim.end):
        start, end = (Code(short(commit)) for commit in (claim.start, claim.end))
        parts += [" Other runs narrow the range to between ", start, " and ", end, "."]
    parts += [_what_is_left(subject, claim), _what_else_moved(subject.steps, step)]
    if step["reason"] and step["reason"] not in claim.doubt:
        parts.append(f" Note that {step['reason']}.")
    if claim.days_apart >= WEEKS:
        parts.append(f" The runs before and after it were made {claim.days_apart:,.0f} days apart.")
    if claim.doubt:
        parts.append(f" The results alone cannot tell the cause: {claim.doubt}.")
        parts.append(_EITHER * claim.is_shared)
    return parts


def _what_else_moved(steps: pd.DataFrame, step: pd.Series) -> str:
    ends = ["before_commit", "after_commit"]
    others = steps[(steps[ends] == step[ends]).all(axis=1)]
    others = others[others["benchmark"] != step["benchmark"]]
    ways = {"worse": others["ratio"] - 1, "better": 1 - others["ratio"]}
    counts = {way: others["benchmark"][by >= LEAST_COUNTED].nunique() for way, by in ways.items()}
    told = ", ".join(f"{count:,} {way}" for way, count in counts.items() if count)
    return told and f" Other benchmarks with a step of {LEAST_COUNTED:.0%} or more there: {told}."


def _what_is_left(subject: Regressions, claim: Claim) -> str:
    """The last figure of the step's own series, and the benchmark's newest."""
    own, newest, unit = claim.own, claim.newest, claim.step["unit"]
    text = f" Its {_last_runs(subject, own, unit)}"
    if own.values[-1] < (claim.before + own.median) / 2:
        text += f", though the very last gave {_amount(own.values[-1], unit)}"
    if newest is not own:
        is_same = newest.environment == own.environment
        where = "a later version of the benchmark" if is_same else newest.environment
        text += f". In {where}, the {_last_runs(subject, newest, unit)}"
    if (later := len(subject.timeline.commits) - 1 - newest.place) >= MIN_LEVEL_RUNS:
        text += f". It has no result at the {later:,} commits measured since"
    return f"{text}."


def _what_to_do(subject: Regressions, claim: Claim) -> list[Part]:
    """The range's commits that change code are named if they are few. None is guessed."""
    history, edits = subject.history, subject.found.edits
    if history is None or edits is None:
        return [f"Give the repository as {option('history', flag='--repo')} to see the suspects."]
    commits = graph_of(history).between(claim.start, claim.end)
    of_code = history.commits.iloc[commits[edits.changes_code[commits]]]
    if of_code.empty:
        return [_SETTLE]
    if len(of_code) > _MOST_COMMITS_NAMED:
        bisect = f"Bisect its {len(commits):,} commits; the event ranks the suspects."
        return [f"{bisect} {_SETTLE}" if claim.doubt else bisect]
    parts: list[Part] = ["Check its only commit,"]
    if len(commits) > len(of_code):
        parts = [f"Of its {len(commits):,} commits, check what changes code or the build:"]
    elif len(commits) > 1:
        parts = [f"Check its {len(commits)} commits:"]
    named = of_code[["hash", "subject"]].fillna("").to_numpy()
    for commit, title in named:
        parts += [" ", Code(short(commit)), f" “{title}”" * bool(title), ","]
    commit, title = named[0]
    is_blamed = len(named) == 1 and _points_at(claim, title, edits.paths(commits, "source"))
    ask = _who_knows(subject, commit) if is_blamed else ""
    return [*parts[:-1], f"; ask {ask}." if ask else f". {_SETTLE}"]


def _points_at(claim: Claim, title: str, paths: list[str]) -> bool:
    """Whether more speaks for a commit than that its range has no other.

    A second environment saw the step, or few others moved and it is named like the benchmark.
    """
    names = " ".join([title, *(PurePosixPath(path).stem for path in paths)])
    shared = words_of(names) & words_of(function_of(claim.step["benchmark"]))
    is_named = any(len(word) >= _SHORTEST_TELLING_WORD for word in shared)
    is_seen_twice = claim.step["environments_seen"] > 1
    return not claim.doubt and (is_seen_twice or (is_named and claim.others_share <= _FEW))


def _who_knows(subject: Regressions, commit: str) -> str:
    suspects = subject.suspects
    known = [] if suspects is None else suspects["ask"][suspects["commit"] == commit].dropna()
    return next(iter(known), "")
