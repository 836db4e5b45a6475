"""The events by cost, and for each its series, its steps and its suspects."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import pandas as pd

from cochange.common.pages.figures import Figure
from cochange.common.pages.findings import Finding
from cochange.common.pages.section import Section
from cochange.common.pages.tables import COUNT, PATH, PERCENT, TEXT, Column, Form, Table
from cochange.common.wording import counted, option
from perfmodel.regressions.causes import CODE
from perfmodel.regressions.events import leading_steps
from perfmodel.regressions.hashes import short
from perfmodel.reporting.regression_page.findings import findings_on_events
from perfmodel.reporting.regression_page.subject import EVENT_ANCHOR, Regressions
from perfmodel.units import duration

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SERIES_DRAWN = 3
_STEPS_LISTED = 5
_CHANGE = Form(lambda ratio: f"{ratio - 1:+,.0%}")
_COST = Form("{:.2%}".format)
_COMMIT = Form(short, "text")

_EVENT_COLUMNS = [
    Column("event", "Event", Form(str, link=EVENT_ANCHOR)),
    Column("cost", "Cost", _COST),
    Column("cause", "Cause", TEXT),
    Column("slower", "Slower", COUNT),
    Column("still_slower", "Still slower", COUNT),
    Column("faster", "Faster", COUNT),
    Column("worst_benchmark", "Moved most", PATH),
    Column("worst_ratio", "By", _CHANGE),
    Column("after_commit", "Up to", _COMMIT),
    Column("commits", "Commits", COUNT),
]
_STEP_COLUMNS = [
    Column("benchmark", "Benchmark", PATH),
    Column("before", "Before", Form(duration)),
    Column("after", "After", Form(duration)),
    Column("ratio", "Change", _CHANGE),
    Column("located", "In this range", PERCENT),
    Column("recovered", "Recovered", TEXT),
]
_ENVIRONMENT = Column("environment", "Environment", PATH)
_SUSPECT_COLUMNS = [
    Column("commit", "Commit", _COMMIT),
    Column("score", "Likelihood", PERCENT),
    Column("subject", "Subject", TEXT),
    Column("reason", "Why", TEXT),
    Column("ask", "Ask", TEXT),
]

_TEMPLATE = """\
<h2>Events by cost</h2>
<p>An event is the steps that share a range of commits. Its cost is how far its slowdowns raise \
the geometric mean of all benchmarks' times. Each number leads to the event's series.\
{% if left_out %} {{ left_out }}{% endif %}</p>
{{ show.table(tables.shown_events) }}
{% for detail in details %}
<h3 id="event-{{ detail.number }}" tabindex="-1">{{ detail.heading }}</h3>
<p>{{ detail.summary }}</p>
{{ show.figure(figures[detail.figure]) }}
{{ show.table(tables[detail.steps]) }}
{% if detail.suspects in tables %}
<h4>Suspects</h4>
{{ show.table(tables[detail.suspects]) }}
{% endif %}
<p class="caption"><a href="#events">Back to the events</a></p>
{% endfor %}
"""


class _Detail(NamedTuple):
    """One event's words, and the names of its figure and tables."""

    number: int
    heading: str
    summary: str
    figure: str
    steps: str
    suspects: str


class Events(Section[Regressions]):
    id = "events"
    title = "Events"
    template = _TEMPLATE

    def is_shown(self) -> bool:
        return len(self.subject.events) > 0

    def figures(self) -> Iterator[Figure]:
        subject = self.subject
        for number in subject.shown_events["event"]:
            drawn = leading_steps(subject.steps[subject.steps["event"] == number], _SERIES_DRAWN)
            results = _enough_to_draw(subject.results_on_the_line, drawn)
            steps = subject.steps[subject.steps["benchmark"].isin(drawn["benchmark"])]
            caption = "Dots are measurements, lines are levels, and the grey band is the range."
            if len(subject.timeline.lines) > 1:
                caption += f" The environment is {drawn['environment'].iloc[0]}."
            yield Figure(f"event-{number}", partial(_draw, results, steps, number), caption)

    def tables(self) -> Iterator[Table]:
        subject = self.subject
        shown = subject.shown_events
        yield Table("steps", subject.steps)
        yield Table("events", subject.events)
        if subject.suspects is not None:
            yield Table("suspects", subject.suspects)
        columns = [one for one in _EVENT_COLUMNS if shown[one.name].notna().any()]
        yield _view("shown_events", shown, columns, of="events", limit=len(shown))
        step_columns = _STEP_COLUMNS
        if len(subject.timeline.lines) > 1:
            step_columns = [*_STEP_COLUMNS, _ENVIRONMENT]
        for number in shown["event"]:
            steps = subject.steps[subject.steps["event"] == number]
            steps = steps.sort_values("ratio", ascending=bool(steps["ratio"].max() < 1))
            yield _view(f"steps-{number}", steps, step_columns, of="steps", limit=_STEPS_LISTED)
            suspects = subject.suspects_of(number)
            if suspects is not None and len(suspects):
                columns = [one for one in _SUSPECT_COLUMNS if suspects[one.name].astype(bool).any()]
                yield _view(f"suspects-{number}", suspects, columns, of="suspects")

    def findings(self) -> Iterator[Finding]:
        return findings_on_events(self.subject)

    def values(self) -> dict[str, object]:
        shown = self.subject.shown_events
        left_out = ""
        if len(shown) < len(self.subject.events):
            left_out = (
                f"The page shows {len(shown):,} of {len(self.subject.events):,} events. "
                f"events.csv has them all, and {option('top')} shows more."
            )
        return {"details": [_detail(event) for _, event in shown.iterrows()], "left_out": left_out}


def _view(
    name: str, rows: pd.DataFrame, columns: list[Column], *, of: str, limit: int | None = None
) -> Table:
    """Some rows of the saved table ``of``."""
    return Table(name, rows, columns, limit=limit, saved=False, link_to=of)


def _enough_to_draw(results: pd.DataFrame, drawn: pd.DataFrame) -> pd.DataFrame:
    """The drawn series, and one row of every run, so that little is sent to the drawing process."""
    measured = results[results["environment"] == drawn["environment"].iloc[0]]
    return measured[
        measured["benchmark"].isin(drawn["benchmark"]) | ~measured["commit"].duplicated()
    ]


def _draw(results: pd.DataFrame, steps: pd.DataFrame, number: int) -> Axes:
    from perfmodel.plot import histories

    return histories.event(results, steps, number, top=_SERIES_DRAWN)


def _detail(event: pd.Series) -> _Detail:
    number = event["event"]
    commits = f"{short(event['before_commit'])}..{short(event['after_commit'])}"
    summary = (
        f"{counted(event['slower'], 'series', 'series')} got slower and {event['faster']:,} faster."
    )
    if pd.notna(event["commits"]):
        summary += f" The range holds {counted(event['commits'], 'commit')}, merges aside."
    if event["cause"] != CODE:
        summary += f" The cause is the environment: {event['reason']}."
    return _Detail(
        number=number,
        heading=f"Event {number}: {commits}",
        summary=summary,
        figure=f"event-{number}",
        steps=f"steps-{number}",
        suspects=f"suspects-{number}",
    )
