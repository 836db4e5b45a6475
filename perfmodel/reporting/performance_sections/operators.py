"""The log's time by operator and by shape."""

from __future__ import annotations

from functools import cached_property

import pandas as pd

from cochange.common.pages.findings import Code, Finding, Part
from cochange.common.pages.section import Section
from cochange.common.pages.tables import PATH, TEXT, Column, Table
from cochange.common.wording import counted
from perfmodel.reporting.look import (
    BANDWIDTH,
    CALLS,
    DURATION,
    FLOP_RATE,
    SHAPES_IN_WORDS,
    TIME_SPENT,
    AnchoredFinding,
)
from perfmodel.reporting.performance_subject import Performance, summed
from perfmodel.units import duration

_TEMPLATE = """\
<h2>Operators</h2>
{{ show.table(tables.operators) }}
<h3>Shapes</h3>
{{ show.table(tables.shapes) }}
"""
_OPERATOR = Column("operator", "Operator", PATH)
_OPERATOR_COLUMNS = [
    _OPERATOR,
    CALLS,
    *TIME_SPENT,
    Column("flops_per_second", "Rate", FLOP_RATE),
    Column("bytes_per_second", "Traffic", BANDWIDTH),
]
_SHAPE_COLUMNS = [
    _OPERATOR,
    Column("shape", "Shape", PATH, SHAPES_IN_WORDS),
    Column("code_path", "Code path", TEXT),
    CALLS,
    Column("median_seconds", "Median call", DURATION),
    *TIME_SPENT,
]


class Operators(Section[Performance]):
    id = "operators"
    title = "Operators"
    template = _TEMPLATE

    @cached_property
    def operators(self) -> pd.DataFrame:
        return summed(self.subject.assessed, ["operator"])

    def tables(self) -> list[Table]:
        shapes = summed(self.subject.assessed, ["operator", "code_path", "dtype", "shape"])
        return [
            Table("operators", self.operators, _OPERATOR_COLUMNS),
            Table("shapes", shapes, _SHAPE_COLUMNS),
        ]

    def findings(self) -> list[Finding]:
        seconds = self.subject.seconds
        calls = counted(len(self.subject.calls), "call")
        parts: list[Part] = [f"{calls} took {duration(seconds)}"]
        if len(self.operators) > 1 and seconds > 0:
            busiest = self.operators.iloc[0]
            parts += [f", {busiest['share']:.0%} of it in ", Code(busiest["operator"])]
        verdict = self.subject.verdict
        parts += [f". {verdict.coverage()} {verdict.loss()}"]
        findings = [Finding("Overall", parts, rank=10)]
        if verdict.yardstick:
            told = AnchoredFinding("Held against", [verdict.yardstick], rank=24, anchor="method")
            findings.append(told)
        return findings
