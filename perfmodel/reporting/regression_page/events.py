"""The view of any benchmark or event, and the table of events."""

from __future__ import annotations

from collections.abc import Iterator
from math import inf

from cochange.common.pages.findings import Finding
from cochange.common.pages.section import Section
from cochange.common.pages.tables import COUNT, PATH, TEXT, Column, Form, Table
from perfmodel.regressions.hashes import short
from perfmodel.reporting.regression_page.findings import findings_on_events
from perfmodel.reporting.regression_page.quotes import all_quotes
from perfmodel.reporting.regression_page.subject import Regressions
from perfmodel.views import embedded
from perfmodel.views.series import BENCHMARK_ANCHOR, EVENT_ANCHOR, series_data

_COST = Form("{:.2%}".format)
_CHANGE = Form(lambda ratio: "from 0" if ratio == inf else f"{ratio - 1:+,.0%}")
_COLUMNS = [
    Column("event", "Event", Form(str, link=EVENT_ANCHOR)),
    Column("cause", "Cause", TEXT),
    Column("worst_benchmark", "Moved most", PATH._replace(link=BENCHMARK_ANCHOR)),
    Column(
        "worst_ratio", "By", _CHANGE, "Between whole levels, in the environment that moved most."
    ),
    Column("cost_today", "Cost today", _COST),
    Column("cost", "Cost then", _COST),
    Column("slower", "Slower", COUNT),
    Column("still_slower", "Still slower", COUNT),
    Column("faster", "Faster", COUNT),
    Column("after_commit", "Up to", Form(short, "text")),
    Column("commits", "Commits", COUNT),
]
_WITNESSES = [
    Column("environments_seen", "Seen in", COUNT, "The environments that show it."),
    Column("environments_flat", "Flat in", COUNT, "Those that would have, and do not."),
]


class Series(Section[Regressions]):
    id = "series"
    title = "Benchmarks"
    template = "<h2>Benchmarks</h2>\n{{ view }}\n"

    def values(self) -> dict[str, object]:
        subject = self.subject
        quotes = list(all_quotes(subject))
        data = series_data(
            subject.timeline, subject.found, subject.events, subject.suspects, quotes
        )
        return {"view": embedded("series", data)}


class Events(Section[Regressions]):
    id = "events"
    title = "Events"
    template = """\
<h2>Events</h2>
<p>An event is the steps that share a range of commits and a cause. Its cost is how far its \
slowdowns raise the geometric mean of all benchmarks' times. What still stands comes first, by \
its cause and its cost today.\
{% if has_suspects %} The first {{ top }} have suspects, and {{ option("top") }} ranks more.\
{% endif %}</p>
{{ show.table(tables.events) }}
"""

    def is_shown(self) -> bool:
        return len(self.subject.events) > 0

    def tables(self) -> Iterator[Table]:
        subject = self.subject
        yield Table("steps", subject.steps)
        columns = _COLUMNS + _WITNESSES * (len(subject.found.witnesses) > 1)
        known = [one for one in columns if subject.events[one.name].notna().any()]
        yield Table("events", subject.events, known)
        if subject.suspects is not None:
            yield Table("suspects", subject.suspects)

    def findings(self) -> Iterator[Finding]:
        return findings_on_events(self.subject)

    def values(self) -> dict[str, object]:
        subject = self.subject
        return {"has_suspects": subject.history is not None and len(subject.events) > subject.rows}
