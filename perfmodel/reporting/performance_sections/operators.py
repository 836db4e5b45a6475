"""The log's time by operator and by shape."""

from __future__ import annotations

from functools import cached_property

import pandas as pd

from cochange.common.errors import counted
from cochange.common.pages.findings import Code, Finding, Part
from cochange.common.pages.section import Section
from cochange.common.pages.tables import PATH, TEXT, Column, Table
from perfmodel.reporting.look import BANDWIDTH, CALLS, DURATION, FLOP_RATE, TIME_SPENT
from perfmodel.reporting.performance_subject import Performance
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
    Column("shape", "Shape", PATH),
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
        return _summed(self.subject.assessed, ["operator"])

    def tables(self) -> list[Table]:
        shapes = _summed(self.subject.assessed, ["operator", "code_path", "dtype", "shape"])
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
        parts += [". ", self._loss_in_words()]
        return [Finding("Overall", parts, rank=10)]

    def _loss_in_words(self) -> str:
        if self.operators["seconds_lost"].isna().all():
            return "No call has a known cost and time, so nothing can be said of lost time."
        lost = self.subject.seconds_lost
        if lost > 0:
            saving = f"{duration(lost)} ({lost / self.subject.seconds:.0%})"
            return f"At the best attainable rates they would take {saving} less."
        return "None is slower than the best attainable rates allow."


def _summed(assessed: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """Calls summed by ``keys``, the most time first.

    Each rate is over the time of only those calls whose part in it is known.
    """
    seconds = assessed["seconds"]
    calls = assessed.astype({"flops": float, "bytes": float}).assign(
        seconds_judged=seconds.where(assessed["seconds_lost"].notna()),
        seconds_with_flops=seconds.where(assessed["flops"].notna()),
        seconds_with_bytes=seconds.where(assessed["bytes"].notna()),
    )
    groups = calls.groupby(keys)
    sums = groups[["seconds", "seconds_lost", "flops", "bytes"]].sum(min_count=1)
    known = groups[["seconds_judged", "seconds_with_flops", "seconds_with_bytes"]].sum(min_count=1)
    known = known.where(known > 0)
    table = sums[["seconds", "seconds_lost"]].assign(
        share=sums["seconds"] / seconds.sum(),
        calls=groups.size(),
        median_seconds=groups["seconds"].median(),
        efficiency=1 - sums["seconds_lost"] / known["seconds_judged"],
        flops_per_second=sums["flops"] / known["seconds_with_flops"],
        bytes_per_second=sums["bytes"] / known["seconds_with_bytes"],
    )
    return table.sort_values("seconds", ascending=False, kind="stable").reset_index()
