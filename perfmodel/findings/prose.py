"""The verdict and the findings as text. In a table, evidence would run off the screen."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator

import pandas as pd

from cochange.common.escaping import printable
from cochange.common.wording import listing, worded
from perfmodel.findings.losses import Cut, judge
from perfmodel.findings.options import options_worth_trying
from perfmodel.roofline.fitted import Roofline, machine_of
from perfmodel.units import duration

_WIDTH = 100
_INDENT = " " * 10
_OPERATORS_WIDTH = 200
_MODULES_NAMED = 3


def in_prose(
    calls: pd.DataFrame,
    roof: Roofline,
    *,
    phase: str | None = None,
    module: str | None = None,
    by: Cut | None = None,
    top: int | None = None,
) -> str:
    """What the ``findings`` command prints."""
    findings, verdict, recurs = judge(calls, roof, phase=phase, module=module, by=by)
    headline = (verdict.coverage(), verdict.loss(), verdict.descheduled(), verdict.yardstick)
    lines = [_paragraph(sentence) for sentence in headline if sentence]
    lines += _told(findings[~findings["one_off"]].iloc[:top], by)
    if verdict.one_off:
        lines += [f"\n{verdict.paid_once()}", *_told(findings[findings["one_off"]].iloc[:top], by)]
    options = options_worth_trying(calls, recurs, machine_of(roof), findings)
    if options:
        replay = worded(command="replay --savings", python="pm.replay_savings")
        lines.append(f"\nAlternatives, which do not add up. `{replay}` measures them.")
    for option in options:
        lines += [f"\n{_INDENT}{option.title}", _paragraph(option.evidence, _INDENT)]
    return "\n".join(lines)


def _paragraph(text: str, indent: str = "") -> str:
    filled = textwrap.fill(printable(text), _WIDTH - len(indent), break_on_hyphens=False)
    return textwrap.indent(filled, indent)


def _told(findings: pd.DataFrame, by: str | None) -> Iterator[str]:
    seen = set()
    for row in findings.to_dict("records"):
        where = f"[{row[by] or f'no {by}'}] " if by else ""
        seconds, title = row["seconds_lost"], where + row["finding"]
        if pd.notna(row["seconds_saved"]):
            seconds = row["seconds_saved"]
        yield f"\n{duration(seconds):>8}  {printable(title)}"
        if row["advice"]:
            yield _paragraph(f"{row['advice']} That should save {duration(seconds)}.", _INDENT)
        if row["finding"] not in seen:
            yield _paragraph(row["evidence"], _INDENT)
        seen.add(row["finding"])
        if row["modules"] and by != "module":
            modules = listing(row["modules"].split(", "), limit=_MODULES_NAMED)
            yield _paragraph(f"In: {modules}", _INDENT)
        else:
            operators = textwrap.shorten(row["operators"], _OPERATORS_WIDTH, placeholder=" …")
            yield _paragraph(f"In: {operators}", _INDENT)
