"""The review in short: the line under its title, and summary.md."""

from __future__ import annotations

from collections.abc import Sequence

from cochange.common.escaping import markdown_text
from cochange.common.pages.findings import Finding
from cochange.common.tables import render_table
from cochange.common.wording import counted
from cochange.history import History
from cochange.reporting.subject import Review

_ROWS = 10
_HASH_DIGITS = 12
_HOTSPOT_COLUMNS = ["path", "heat", "recent_changes", "changes", "lines", "ask"]
_PAIR_COLUMNS = [
    "file_a",
    "file_b",
    "shared_changes",
    "recent_changes",
    "changes_a",
    "changes_b",
    "q_value",
]


def history_in_a_line(history: History) -> str:
    """The size, dates and revisions of a history."""
    commits = counted(len(history.commits), "commit")
    times = history.commits["time"].dropna()
    if len(times):
        commits += f", {times.min():%Y-%m-%d} to {times.max():%Y-%m-%d} (UTC)"
    facts = [
        commits,
        counted(int(history.files["alive"].sum()), history.provenance.unit),
        counted(history.credits["author"].nunique(), "author"),
    ]
    for source in history.provenance.sources:
        if source.revision:
            facts.append(f"revision {source.revision[:_HASH_DIGITS]}")
    return " · ".join(facts)


def markdown_summary(review: Review, findings: Sequence[Finding], notes: Sequence[str]) -> str:
    """The findings and the first rows of the main tables, for a pull request or a wiki."""
    hotspots = review.with_people_to_ask(review.hotspots.head(_ROWS))[_HOTSPOT_COLUMNS].round(1)
    pairs = review.shown_pairs.sort_values("recent_changes", ascending=False, kind="stable")
    pairs = pairs.head(_ROWS)[_PAIR_COLUMNS]
    pairs = pairs.assign(q_value=pairs["q_value"].map("{:.1g}".format))
    blocks = [
        f"# Architecture review of {markdown_text(review.history.name)}",
        history_in_a_line(review.history),
        "\n".join(f"- **{finding.topic}.** {finding.markdown}" for finding in findings),
        "## Hotspots",
        render_table(hotspots, "markdown"),
        "## Pairs",
        render_table(pairs, "markdown"),
        "## What was left out",
        "\n".join(f"- {markdown_text(note)}" for note in [*review.filtered_out, *notes]),
    ]
    return "\n\n".join(block.rstrip() for block in blocks) + "\n"
