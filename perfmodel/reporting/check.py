"""What `check` found, for a reader: in a terminal, in a pull request, or as a page."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import pandas as pd

from cochange.common.escaping import markdown_text, printable
from cochange.common.tables import render_table
from cochange.common.wording import listing
from perfmodel.checking.answer import Checked
from perfmodel.checking.explaining import LEAST_SCORE, UNCOMMITTED
from perfmodel.regressions.hashes import short
from perfmodel.units import duration

_SUSPECTS = 3
_BENCHMARKS = 10
_WIDTH = 100


class Suspect(NamedTuple):
    """A row of the table, in words."""

    function: str
    place: str
    facts: str
    diff: str


def suspects_in(functions: pd.DataFrame, top: int | None) -> list[Suspect]:
    """The first ``top`` rows; by default, the few that matter."""
    rows = functions.head(top or _SUSPECTS)
    if top is None:
        rows = rows[(rows["score"] >= LEAST_SCORE) | (rows.index == 0)]
    known = rows.astype(object).where(rows.notna(), None)
    return [
        Suspect(
            function=printable(row["function"]),
            place=printable(row["path"] + (f":{row['line']}" if row["line"] else "")),
            facts=printable(" ".join(_facts(row))),
            diff="\n".join(map(printable, (row["diff"] or "").split("\n"))),
        )
        for row in known.to_dict("records")
    ]


def _facts(row: dict[Any, Any]) -> Iterator[str]:
    yield row["reason"]
    figures = []
    if row["seconds_after"] or row["seconds_before"]:
        seconds = row["seconds_before"], row["seconds_after"]
        figures.append(" → ".join(duration(one) if one else "Too brief to see" for one in seconds))
    if row["calls_before"] is not None and row["calls_after"] is not None:
        figures.append(f"{row['calls_before']:,} → {row['calls_after']:,} calls")
    if figures:
        yield ", ".join(figures) + "."
    if row["was"]:
        yield f"It was {row['was']}."
    if row["commit"]:
        lines = textwrap.shorten(row["changed_lines"], 40, placeholder=" …")
        yield f"Changed: {'line' if lines.isdigit() else 'lines'} {lines}."
        others = [short(commit) for commit in row["other_commits"].split()]
        also = f", and others are from {listing(others, limit=3)}" if others else ""
        source = (
            "not yet committed" if row["commit"] == UNCOMMITTED else f"from {short(row['commit'])}"
        )
        yield f"Line {row['line']} is {source}{also}."
    if row["ask"]:
        yield f"Ask {row['ask'].rstrip('.')}."


def benchmarks_in(checked: Checked) -> pd.DataFrame:
    """Those that are slower or unclear, if the command wrote several."""
    rows = [
        (one.name, duration(one.before), duration(one.after), str(one.ratio), one.verdict)
        for one in checked.measured
        if one.verdict != "not slower" and len(checked.measured) > 1
    ]
    return pd.DataFrame(rows, columns=["benchmark", "before", "after", "ratio", "verdict"])


def suspects_as_text(functions: pd.DataFrame, top: int | None) -> str:
    """A paragraph for each, after an empty line."""
    text = ""
    for number, suspect in enumerate(suspects_in(functions, top), 1):
        body = "\n".join(filter(None, [textwrap.fill(suspect.facts, _WIDTH - 3), suspect.diff]))
        text += f"\n{number}. {suspect.function}  {suspect.place}\n{textwrap.indent(body, '   ')}\n"
    return text


def as_text(checked: Checked, top: int | None) -> str:
    """For a terminal."""
    text = printable(checked.headline) + "\n"
    if len(benchmarks := benchmarks_in(checked)):
        text += "\n" + render_table(benchmarks.head(top or _BENCHMARKS), "table")
    return text + suspects_as_text(checked.explanation.functions, top)


def as_markdown(checked: Checked, top: int | None, notes: Sequence[str]) -> str:
    """For a pull request, whose readers do not see stderr."""
    verdict, _, figures = checked.headline.partition(": ")
    parts = [f"**{markdown_text(verdict)}:** {markdown_text(figures)}"]
    if len(benchmarks := benchmarks_in(checked)):
        parts.append(render_table(benchmarks.head(top or _BENCHMARKS), "markdown").rstrip())
    for number, suspect in enumerate(suspects_in(checked.explanation.functions, top), 1):
        function, place, facts = map(markdown_text, suspect[:3])
        parts.append(f"**{number}. {function}**, {place}\n\n{facts}")
        if suspect.diff:
            fence = "```" + max(re.findall("`+", suspect.diff), key=len, default="")
            parts.append(f"{fence}diff\n{suspect.diff}\n{fence}")
    parts += [f"Note: {markdown_text(text)}" for text in notes]
    return "\n\n".join(parts) + "\n"
