"""Writing the report on benchmark results."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

import pandas as pd

from cochange.common.pages.draft import Draft
from cochange.common.pages.page import Page
from cochange.common.pages.provenance import history_provenance
from cochange.common.pages.report import Report
from cochange.common.wording import counted
from perfmodel.regressions.ordering import line_up
from perfmodel.regressions.reading import SourceName, read_results
from perfmodel.reporting.regression_page.events import Events, Series
from perfmodel.reporting.regression_page.findings import Findings
from perfmodel.reporting.regression_page.overviews import Method, Products
from perfmodel.reporting.regression_page.subject import Regressions

if TYPE_CHECKING:
    from cochange import History
    from perfmodel.machine import Machine

_SECTIONS = [Findings, Series, Events, Products, Method]
# A figure is whole on a phone, and the one search is that of the view, which knows every benchmark.
_STYLE = "img { min-width: 0; }\n#events input { display: none; }\n"


def report_results(
    source: pd.DataFrame | SourceName | Iterable[SourceName],
    draft: Draft,
    *,
    history: History | None,
    machine: Machine | None,
    top: int | None,
) -> Report:
    """What `perfmodel.report` writes when it is given benchmark results."""
    results = source if isinstance(source, pd.DataFrame) else read_results(source)
    subject = Regressions(timeline=line_up(results, history), machine=machine, top=top)
    _ = subject.steps, subject.suspects  # now, so that their notes stand in view
    provenance = _provenance(subject)
    return draft.write(_SECTIONS, subject, _page(subject), history=history, provenance=provenance)


def _page(subject: Regressions) -> Page:
    commits = counted(len(subject.timeline.commits), "measured commit")
    if dates := [date for date in subject.timeline.dates if date]:
        commits += f", dated {dates[0]} to {dates[-1]}"
    facts = [
        counted(len(subject.benchmarks), "benchmark"),
        commits,
        counted(len(subject.found.witnesses), "environment"),
    ]
    title = "Performance across commits"
    if subject.history is not None:
        title = f"Performance across the history of {subject.history.name}"
    return Page(title=title, subtitle=" · ".join(facts), top=subject.rows, style=_STYLE)


def _provenance(subject: Regressions) -> dict[str, object]:
    return {
        "measurements": len(subject.results),
        "machine": None if subject.machine is None else subject.machine.label,
        "history": None if subject.history is None else history_provenance(subject.history),
        "options": {"top": subject.top},
    }
