"""The first screen: how much was judged, and which slowdowns to look into."""

from __future__ import annotations

from collections.abc import Iterator

import pandas as pd

from cochange.common.pages.findings import Code, Finding, Part
from cochange.common.pages.section import Section
from cochange.common.wording import counted, option
from perfmodel.regressions import gate
from perfmodel.regressions.causes import CODE
from perfmodel.regressions.defaults import THRESHOLD
from perfmodel.regressions.detection import MIN_RUNS
from perfmodel.regressions.hashes import short
from perfmodel.reporting.regression_page.subject import EVENT_ANCHOR, HEADLINE_EVENTS, Regressions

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
        yield Finding("Overall", [_overall(self.subject)], rank=0)


def _overall(subject: Regressions) -> str:
    judged = subject.steps.attrs["series_judged"]
    if not judged:
        return f"Nothing could be judged, since no benchmark was measured at {MIN_RUNS} commits."
    commits = counted(subject.results_on_the_line["commit"].nunique(), "measured commit")
    scope = f"In {counted(judged, 'series', 'series')} over {commits}"
    if subject.slowdowns.empty:
        return f"{scope}, no lasting slowdown of {THRESHOLD:.0%} or more was traced to the code."
    ranges = counted(len(subject.slowdowns), "range")
    return (
        f"{scope}, the code made something lastingly slower by {THRESHOLD:.0%} or more in "
        f"{ranges} of commits. "
        f"In {len(subject.open_slowdowns):,} of them, something is still slower."
    )


def findings_on_events(subject: Regressions) -> Iterator[Finding]:
    """The slowdowns that still cost most, and the changes for which no commit is to blame."""
    for _, event in subject.open_slowdowns.head(HEADLINE_EVENTS).iterrows():
        parts = _what_is_slower(subject, event)
        yield Finding("Slowdown", parts, advice=_what_to_do(subject, event))
    outside = subject.events[subject.events["cause"] != CODE]
    if len(outside):
        largest = outside.iloc[0]
        parts = [
            f"Not due to the code: {counted(len(outside), 'event')}. The costliest, event ",
            _link_to(largest),
            f", is set apart because {largest['reason']}.",
        ]
        advice = ["If nearly everything moved at once, check the range for a change of the build."]
        yield Finding("Environment", parts, advice=advice)


def _link_to(event: pd.Series) -> Code:
    return Code(str(event["event"]), link=EVENT_ANCHOR)


def _what_is_slower(subject: Regressions, event: pd.Series) -> list[Part]:
    steps = subject.steps[subject.steps["event"] == event["event"]]
    still_slower = gate.failing(steps).dropna(subset="recovered")
    worst = still_slower.iloc[0]
    parts: list[Part] = [
        Code(worst["benchmark"]),
        f" got {worst['ratio'] - 1:,.0%} slower between ",
    ]
    parts += [Code(short(event["before_commit"])), " and ", Code(short(event["after_commit"]))]
    parts += [" (event ", _link_to(event), f"), and {_until_when(subject, worst)}."]
    if others := still_slower["benchmark"].nunique() - 1:
        parts.append(f" The same goes for {counted(others, 'other benchmark')}, by less.")
    if event["faster"]:
        parts.append(f" The range also holds {counted(event['faster'], 'speed-up')}.")
    return parts


def _until_when(subject: Regressions, step: pd.Series) -> str:
    """An environment may have been retired, so say when it last measured."""
    results = subject.results_on_the_line
    last = results["time"][results["environment"] == step["environment"]].max()
    if pd.isna(last):
        return "had not recovered in its last run"
    return f"had not recovered in its last run, of {last:%Y-%m-%d}"


def _what_to_do(subject: Regressions, event: pd.Series) -> list[Part]:
    suspects = subject.suspects_of(event["event"])
    if suspects is None:
        return [f"Give the repository as {option('history', flag='--repo')} to see the suspects."]
    if suspects.empty:
        return []
    first = suspects.iloc[0]
    if event["commits"] == 1:
        parts: list[Part] = ["Its only commit is ", Code(short(first["commit"]))]
    else:
        parts = [
            f"Of its {event['commits']:,} commits, try ",
            Code(short(first["commit"])),
            f" first ({first['score']:.0%} likely)",
        ]
    if pd.notna(first["ask"]) and first["ask"]:
        parts.append(f"; ask {first['ask']}")
    return [*parts, "."]
