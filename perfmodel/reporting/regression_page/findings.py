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
from perfmodel.regressions.suspects.ranking import NO_CODE
from perfmodel.regressions.tables import SECONDS
from perfmodel.regressions.witnesses import FIRMLY_LOCATED
from perfmodel.reporting.regression_page.subject import Regressions
from perfmodel.views.series import BENCHMARK_ANCHOR, EVENT_ANCHOR

_TOPICS = {CODE: "Slowdown", UNCLEAR: "Unclear", BROKEN: "Broken"}
_NEARLY_WHOLE = 0.9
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
    parts: list[Part] = [
        Code(worst["benchmark"], link=BENCHMARK_ANCHOR),
        f" was {worst['ratio'] - 1:,.0%} {_worse(worst)} than usual in its newest {runs}, from ",
        Code(short(worst["after_commit"])),
        " on.",
        _others(series),
    ]
    advice = [f"Measure again: a new level needs {MIN_LEVEL_RUNS} measured commits."]
    return Finding("Unconfirmed", parts, rank=0, advice=advice)


def _overall(subject: Regressions) -> str:
    judged = subject.steps.attrs["series_judged"]
    if not judged:
        return f"Nothing could be judged, since no benchmark was measured at {MIN_RUNS} commits."
    commits = counted(len(subject.timeline.commits), "measured commit")
    scope = f"In {counted(judged, 'series', 'series')} over {commits}"
    events = subject.events
    slowdowns = events[(events["cause"] == CODE) & (events["slower"] > 0)]
    standing = subject.standing.groupby("cause")["event"].nunique()
    if slowdowns.empty:
        text = f"{scope}, no lasting slowdown of {THRESHOLD:.0%} or more was traced to the code."
    else:
        text = (
            f"{scope}, the code made something lastingly slower by {THRESHOLD:.0%} or more in "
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
            parts = _what_is_slower(subject, event, steps)
            yield Finding(_TOPICS[event["cause"]], parts, advice=_what_to_do(subject, event, steps))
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


def _how_much(ratio: float) -> str:
    return f"{ratio - 1:,.0%}" if ratio < 100 else f"{ratio:,.0f} times"


def _others(steps: pd.DataFrame, how: str = ", by less") -> str:
    others = steps["benchmark"].nunique() - 1
    return f" The same goes for {counted(others, 'other benchmark')}{how}." if others else ""


def _in_its_range(event: pd.Series, *, is_firm: bool = True) -> list[Part]:
    before, after = (Code(short(event[name])) for name in ("before_commit", "after_commit"))
    between = "between " if is_firm else "roughly between "
    return [between, before, " and ", after, " (", _link_to(event), ")"]


def _witnesses(step: pd.Series) -> str:
    seen, flat = step["environments_seen"], step["environments_flat"]
    if seen + flat == 1:
        return ""
    stayed = f"; {flat:,} stayed flat" if flat else ""
    return f" It was seen in {seen:,} of {seen + flat:,} environments{stayed}."


def _what_broke(event: pd.Series, steps: pd.DataFrame) -> list[Part]:
    first = steps.iloc[0]
    name = Code(first["benchmark"], link=BENCHMARK_ANCHOR)
    ending = f": {first['reason']}.{_others(steps, how='')}"
    return [name, " stopped giving results ", *_in_its_range(event), ending]


def _what_is_slower(subject: Regressions, event: pd.Series, steps: pd.DataFrame) -> list[Part]:
    worst = steps.loc[np.minimum(steps["ratio"], steps["ratio_today"]).idxmax()]
    parts: list[Part] = [
        Code(worst["benchmark"], link=BENCHMARK_ANCHOR),
        f" got {_how_much(worst['ratio'])} {_worse(worst)} ",
        *_in_its_range(event, is_firm=steps["located"].max() >= FIRMLY_LOCATED),
        f", and {_what_is_left(subject, worst)}.{_witnesses(worst)}{_others(steps)}",
    ]
    if event["faster"]:
        parts.append(f" The range also holds {counted(event['faster'], 'improvement')}.")
    if event["cause"] == UNCLEAR:
        parts.append(f" It may not be the code: {worst['reason']}.")
    return parts


def _what_is_left(subject: Regressions, step: pd.Series) -> str:
    """With the date of the last run, since the results may be old. Later slowdowns do not count."""
    is_whole = step["ratio_today"] >= step["ratio"] ** _NEARLY_WHOLE
    left = (
        "had not recovered"
        if is_whole
        else f"was still {_how_much(step['ratio_today'])} {_worse(step)}"
    )
    results = subject.results
    last = results["time"][results["benchmark"] == step["benchmark"]].max()
    return f"{left} in its last run" + ("" if pd.isna(last) else f", of {last:%Y-%m-%d}")


def _what_to_do(subject: Regressions, event: pd.Series, steps: pd.DataFrame) -> list[Part]:
    if subject.suspects is None:
        return [f"Give the repository as {option('history', flag='--repo')} to see the suspects."]
    suspects = subject.suspects[subject.suspects["event"] == event["event"]]
    if suspects.empty:
        return []
    first = suspects.iloc[0]
    commit: list[Part] = [Code(short(first["commit"]))]
    if first["subject"]:
        commit.append(f" “{first['subject']}”")
    if event["cause"] == UNCLEAR:  # so nobody is to be asked yet
        if NO_CODE in first["reason"]:
            return ["Measure this range and those beside it again, on one machine."]
        return ["Measure both ends on one machine. If they differ, start with ", *commit, "."]
    ask = f"; ask {first['ask']}" if pd.notna(first["ask"]) and first["ask"] else ""
    if steps["located"].max() < FIRMLY_LOCATED:
        return ["The step may lie in a range beside this one. Here, try ", *commit, " first."]
    if event["commits"] == 1:
        return ["Its only commit is ", *commit, f"{ask}."]
    likely = f" first ({first['score']:.0%} likely){ask}."
    return [f"Of its {event['commits']:,} commits, try ", *commit, likely]
