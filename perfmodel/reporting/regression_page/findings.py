"""The first screen: how much was judged, and which slowdowns to look into."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pandas as pd

from cochange.common.pages.findings import Code, Finding, Link, Part
from cochange.common.pages.section import Section
from cochange.common.wording import counted, option
from perfmodel.regressions.causes import BROKEN, CODE, FAILING, UNCLEAR
from perfmodel.regressions.defaults import THRESHOLD
from perfmodel.regressions.detection import MIN_LEVEL_RUNS, MIN_RUNS
from perfmodel.regressions.hashes import short
from perfmodel.regressions.readers.quantities import BYTES
from perfmodel.regressions.suspects.ranking import NO_CODE
from perfmodel.regressions.tables import SECONDS, how_much
from perfmodel.reporting.regression_page.claims import LEAST_SIZE, Claim
from perfmodel.reporting.regression_page.subject import Regressions
from perfmodel.units import duration, rate
from perfmodel.views.series import BENCHMARK_ANCHOR, EVENT_ANCHOR

_TOPICS = {CODE: "Slowdown", UNCLEAR: "Unclear", BROKEN: "Broken"}
_NEARLY_WHOLE = 0.95
_SMALL = 1.25  # under it, the ranking is poor, and a new release of a dependency is often to blame
_LEAST_SCORE = 0.5  # a suspect that is more likely innocent is not named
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
            yield _unconfirmed(self.subject.found.unconfirmed)
        yield Finding("Overall", [_overall(self.subject)], rank=1)


def _unconfirmed(series: pd.DataFrame) -> Finding:
    worst = series.iloc[0]
    runs = "run" if worst["runs"] == 1 else "two runs"
    change = how_much(worst["ratio"], f"{_worse(worst)} than usual")
    parts: list[Part] = [
        Code(worst["benchmark"], link=BENCHMARK_ANCHOR),
        f" was {change} in its newest {runs}, from ",
        Code(short(worst["after_commit"])),
        " on.",
        _others(series, "The same goes for {}, by less."),
    ]
    advice = [f"Measure again: a new level needs {MIN_LEVEL_RUNS} measured commits."]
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
    events = subject.events
    slowdowns = events[(events["cause"] == CODE) & (events["slower"] > 0)]
    standing = subject.standing.groupby("cause")["event"].nunique()
    if slowdowns.empty:
        text = f"{scope}, no lasting slowdown of {THRESHOLD:.0%} or more was traced to the code."
    else:
        text = (
            f"{scope}, a lasting slowdown of {THRESHOLD:.0%} or more is put down to the code in "
            f"{counted(len(slowdowns), 'range')} of commits. "
            f"In {(slowdowns['still_slower'] > 0).sum():,} of them, something is still slower."
        )
    ended = slowdowns["recovered"].isna() & (slowdowns["still_slower"] == 0)
    rest = {
        "Accepted in the settings": (events["accepted"] & events["cause"].isin(FAILING)).sum(),
        "No longer measured, so perhaps still slower": ended.sum(),
        "Still slower for an unclear cause": standing.get(UNCLEAR, 0),
        "Broken": standing.get(BROKEN, 0),
    }
    counts = [f"{what}: {counted(number, 'event')}." for what, number in rest.items() if number]
    return " ".join([text, *counts])


def findings_on_events(subject: Regressions) -> Iterator[Finding]:
    """What still stands, in the table's order, and the changes for which no commit is to blame."""
    for _, event in subject.headlines.iterrows():
        steps = subject.standing[subject.standing["event"] == event["event"]]
        if event["cause"] == BROKEN:
            yield Finding(_TOPICS[BROKEN], _what_broke(event, steps))
        else:
            claim = subject.claims[event["event"]]
            parts = _what_is_slower(subject, claim, steps)
            yield Finding(_TOPICS[event["cause"]], parts, advice=_what_to_do(subject, event, claim))
    lesser = subject.standing[subject.standing["cause"] != BROKEN]
    lesser = lesser[~lesser["event"].isin(subject.claims)]
    if len(lesser):
        yield Finding("Less plain", _what_is_less_plain(lesser))
    outside = subject.events[~subject.events["cause"].isin(FAILING)]
    if len(outside):
        largest = outside.iloc[0]
        parts = [
            f"Not due to the code: {counted(len(outside), 'event')}. The costliest, ",
            _link_to(largest),
            f", is put down to the {largest['cause']}: {largest['reason']}.",
        ]
        yield Finding("Set apart", parts)


def _link_to(event: pd.Series) -> Link:
    return Link(f"event {event['event']}", f"{EVENT_ANCHOR}{event['event']}")


def _worse(step: pd.Series) -> str:
    return "slower" if step["unit"] == SECONDS else "worse"


def _amount(value: float, unit: str) -> str:
    if unit == BYTES and value >= 1000:
        return rate(value, "B")
    return duration(value) if unit == SECONDS else f"{float(f'{value:.4g}'):,.12g} {unit}"


def _others(steps: pd.DataFrame, sentence: str) -> str:
    others = steps["benchmark"].nunique() - 1
    return " " + sentence.format(counted(others, "other benchmark")) if others else ""


def _between(start: str, end: str, event: pd.Series) -> list[Part]:
    return ["between ", Code(short(start)), " and ", Code(short(end)), " (", _link_to(event), ")"]


def _witnesses(step: pd.Series) -> str:
    seen, flat = step["environments_seen"], step["environments_flat"]
    if seen + flat == 1:
        return ""
    stayed = f"; {flat:,} stayed flat" if flat else ""
    return f" It was seen in {seen:,} of {seen + flat:,} environments{stayed}."


def _what_broke(event: pd.Series, steps: pd.DataFrame) -> list[Part]:
    first = steps.iloc[0]
    name = Code(first["benchmark"], link=BENCHMARK_ANCHOR)
    ending = f": {first['reason']}.{_others(steps, 'The same goes for {}.')}"
    where = _between(event["before_commit"], event["after_commit"], event)
    return [name, " stopped giving results ", *where, ending]


def _what_is_less_plain(steps: pd.DataFrame) -> list[Part]:
    first = steps.iloc[0]
    return [
        f"In {counted(steps['event'].nunique(), 'event')}, what stands is under {LEAST_SIZE:.0%}, "
        "or hard to tell from drift and scatter. The first is ",
        _link_to(first),
        ", where the level of ",
        Code(first["benchmark"], link=BENCHMARK_ANCHOR),
        f" got {how_much(first['ratio'], _worse(first))}.",
    ]


def _what_is_slower(subject: Regressions, claim: Claim, steps: pd.DataFrame) -> list[Part]:
    step = claim.step
    before, after = (_amount(value, step["unit"]) for value in (claim.before, claim.after))
    parts: list[Part] = [
        Code(step["benchmark"], link=BENCHMARK_ANCHOR),
        f" got {how_much(claim.ratio, _worse(step))} ",
        *_between(claim.start, claim.end, step),
        f": {before} became {after}. {_what_is_left(subject, claim)}.{_witnesses(step)}",
        _others(steps, "The range also left {} " + _worse(step) + "."),
    ]
    own = subject.steps[subject.steps["event"] == step["event"]]
    if faster := own["benchmark"][own["ratio"] < 1].nunique():
        parts.append(f" It improved {counted(faster, 'benchmark')}.")
    if step["cause"] == UNCLEAR:
        parts.append(f" It may not be the code: {step['reason']}.")
    elif step["reason"]:
        parts.append(f" Note that {step['reason']}.")
    return parts


def _what_is_left(subject: Regressions, claim: Claim) -> str:
    """With the date of the last run, since the results may be old."""
    step, results = claim.step, subject.results
    date = results["time"][results["commit"] == claim.last_commit].max()
    when = "" if pd.isna(date) else f", up to {date:%Y-%m-%d},"
    is_whole = claim.ratio_last >= claim.ratio**_NEARLY_WHOLE
    left = "not recovered" if is_whole else f"still {how_much(claim.ratio_last, _worse(step))}"
    figure = f"gave {_amount(claim.last, step['unit'])}: {left}"
    if claim.is_superseded:
        is_less = step["ratio_today"] < min(claim.ratio, claim.ratio_last) ** _NEARLY_WHOLE
        since = "a partial recovery" if is_less else "no recovery"
        where = step["environment"] or "that series"
        return f"Its last runs in {where}{when} {figure}. Later series show {since}"
    back = ", though the very last is back at the old level" if claim.is_newest_back else ""
    return f"Its last runs{when} {figure}{back}"


def _event_within(subject: Regressions, event: pd.Series) -> Link | None:
    """A plain slowdown in a part of this range, as a series with fewer gaps would place it."""
    place = subject.timeline.commits.index
    start, end = place(event["before_commit"]), place(event["after_commit"])
    for claim in subject.claims.values():
        first, last = place(claim.start), place(claim.end)
        if start <= first and last <= end and last - first < end - start:
            return _link_to(claim.step)
    return None


def _what_to_do(subject: Regressions, event: pd.Series, claim: Claim) -> list[Part]:
    """A commit is named if it is the only one, or the likely one for a plain step of the source."""
    if subject.suspects is None:
        return [f"Give the repository as {option('history', flag='--repo')} to see the suspects."]
    again = ""
    if event["cause"] == UNCLEAR:
        again = "Measure both ends again on one machine. "
    elif claim.ratio < _SMALL:
        again = "A dependency or the machine can do as much, so measure both ends again. "
    if not claim.is_placed:
        return [f"{again}The runs do not place it more closely, so bisect this range."]
    suspects = subject.suspects[subject.suspects["event"] == event["event"]]
    if suspects.empty or NO_CODE in suspects["reason"].iloc[0]:
        return [again.strip()] if again else []
    first = suspects.iloc[0]
    commit: list[Part] = [Code(short(first["commit"]))]
    if first["subject"]:
        commit.append(f" “{first['subject']}”")
    if event["commits"] == 1:
        knows = pd.notna(first["ask"]) and first["ask"] and not again
        return [f"{again}Its only commit is ", *commit, f"; ask {first['ask']}." if knows else "."]
    bisect = f"{again}Bisect its {event['commits']:,} commits"
    if narrower := _event_within(subject, event):
        return [f"{bisect}. They hold those of ", narrower, ", which may be the same slowdown."]
    if first["score"] < _LEAST_SCORE or again or claim.step["reason"]:
        return [f"{bisect}. The event ranks them, but no guess is safe."]
    return [f"{bisect}. The first guess is ", *commit, "."]
