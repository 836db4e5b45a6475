"""The review's first screen: for each question, the row of its table that is most worth acting on, as a sentence.

Findings are about source code, where there is any, and about pairs that still change together.
"""

from __future__ import annotations

import math
import posixpath
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from cochange.analysis.coupling.hidden import stem
from cochange.analysis.prediction.backtest import headline
from cochange.classify.roles import role_of
from cochange.common.defaults import ALPHA
from cochange.common.errors import counted, notes_of
from cochange.common.pages.page import Code, Finding
from cochange.history import last_time
from cochange.reporting.gathering import Review

Parts = Iterator[str]
_STALE_DAYS = 730
_TOP_HOTSPOTS = 20


def _about_code(review: Review, table: pd.DataFrame) -> pd.DataFrame:
    columns = [name for name in ("path", "file_a", "file_b") if name in table]
    return table[
        np.logical_and.reduce([review.code.get_indexer(table[name]) >= 0 for name in columns])
    ]


def _best_pairs(review: Review, table: pd.DataFrame) -> list[Any]:
    """The strongest pairs of code in different folders, the recent ones first."""
    table = _about_code(review, table[table["q_value"] < ALPHA])
    age = (last_time(review.history.commits["time"]) - table["last_shared"]).dt.days
    apart = [
        posixpath.dirname(a) != posixpath.dirname(b)
        for a, b in zip(table["file_a"], table["file_b"], strict=True)
    ]
    strength = table["shared"] * table["jaccard"] * (1 + pd.Series(apart, table.index, int))
    ranked = table.assign(stale=age > _STALE_DAYS, strength=-strength).sort_values(
        ["stale", "strength"], kind="stable"
    )
    return list(ranked.head(50).itertuples())


def _listed(names: list[str]) -> Parts:
    for at, name in enumerate(names):
        yield from ("" if not at else " and " if at == len(names) - 1 else ", ", name)


def _together(pair: Any) -> Parts:
    sides = [(pair.commits_a, pair.file_a), (pair.commits_b, pair.file_b)]
    (commits, rarer), (_, other) = sorted(sides)
    yield from (
        f"{pair.shared:,} of the {commits:,} commits to ",
        Code(rarer),
        " also changed ",
        Code(other),
    )


def _hotspot(review: Review) -> Parts:
    spots = list(
        _about_code(review, review.tables["hotspots"].dropna(subset="score")).head(3).itertuples()
    )
    if spots:
        first = spots[0]
        yield Code(first.path)
        yield f" is the top hotspot in the code: {counted(first.commits, 'commit')} on {counted(first.lines, 'line')}"
        yield f", {first.owner_share:.0%} of them by {first.owner}." if first.authors else "."
    if spots[1:]:
        yield from (" Next: ", *_listed([Code(spot.path) for spot in spots[1:]]), ".")


def _hidden(review: Review) -> Parts:
    table = review.tables.get("hidden")
    if table is not None and (
        best := _best_pairs(review, table := table[table["label"] == "hidden"])
    ):
        yield from (*_together(best[0]), ", yet neither imports or includes the other.")
        if other := next(
            (p for p in best if not {p.file_a, p.file_b} & {best[0].file_a, best[0].file_b}), None
        ):
            yield from (
                " Likewise ",
                Code(other.file_a),
                " and ",
                Code(other.file_b),
                f" ({other.shared:,} commits).",
            )
        yield f" {len(table):,} pairs are hidden in all." * (len(table) > 2)


def _coupling(review: Review) -> Parts:
    table = review.tables["pairs"]
    if table.empty:
        yield notes_of(table)[-1]
        return
    told = {stem(part) for part in _hidden(review) if isinstance(part, Code)}
    best = _best_pairs(review, table)
    unlike = (pair for pair in best if len({stem(pair.file_a), stem(pair.file_b)} - told) == 2)
    real = int((table["q_value"] < ALPHA).sum())
    fallback = next(review.shown_pairs.itertuples(), None) if not real else None
    if pair := next(unlike, best[0] if best else fallback):
        yield from (*_together(pair), ". ")
    yield f"Of {counted(len(table), 'pair')}, {real:,} change{'s' * (real == 1)} together more than by chance."


def _knowledge(review: Review) -> Parts:
    truck = review.tables["truck_factor"]
    if truck.empty:
        return
    names = truck["author"].tolist()
    yield f"The truck factor is {len(truck)}: without "
    yield from _listed(names if len(names) < 5 else [*names[:3], f"{len(names) - 3} others"])
    yield ", over half of the files have no author."
    if gone := int((~truck["active"]).sum()):
        yield f" {gone} of them {'has' if gone == 1 else 'have'} not committed for a year."
    top = _about_code(review, review.at_risk).head(_TOP_HOTSPOTS)
    if len(left := top[top["active_share"] < 0.25]):
        row = left.iloc[0]
        yield from (
            " People who are still active made only ",
            f"{row.active_share:.0%} of the commits to the hotspot ",
            Code(row.path),
            ".",
        )
    elif len(held := top[top["owner_share"] >= 0.75]) and len(top) > 1:
        yield f" In {len(held)} of the top {len(top)} hotspots, one person made at least three quarters of the commits."


def _trend(review: Review) -> Parts:
    before, after = review.crossing
    spots, pairs = (
        _about_code(review, review.tables[name]) for name in ("hotspot_trend", "coupling_trend")
    )
    rising = spots[spots["trend"] == "rising"]
    since = f"Since {review.periods.turn}"
    if not math.isnan(before + after) and (
        review.options.compare or len(rising) or abs(after - before) >= 0.05
    ):
        yield f"{since}, {after:.0%} of commits cross modules, against {before:.0%} before."
        for row in rising[rising["commits_before"] >= 3].head(1).itertuples():
            yield from (
                " ",
                Code(row.path),
                f" is heating up: in {row.share_after:.1%} of commits, from {row.share_before:.1%}.",
            )
        for trend, verb in (("rising", "rose"), ("fading", "fell"))[
            : 2 if review.options.compare else 1
        ]:
            for row in (
                pairs[(pairs["trend"] == trend) & (pairs["shared_before"] > 0)].head(1).itertuples()
            ):
                yield from (" The coupling of ", Code(row.file_a), " and ", Code(row.file_b))
                yield f" {verb} from {row.jaccard_before:.0%} to {row.jaccard_after:.0%}."


def _structure(review: Review) -> Parts:
    if not math.isnan(agreement := review.agreement):
        fit = "closely" if agreement >= 0.7 else "partly" if agreement >= 0.35 else "poorly"
        yield f"The modules match the clusters of change {fit} (agreement {agreement:.2f} of 1). "
    strays = _about_code(review, review.tables["misplaced"])
    for row in (
        strays[[role_of(f"{module}/x.c") == "code" for module in strays["other_module"]]]
        .head(1)
        .itertuples()
        if len(strays)
        else ()
    ):
        yield from (
            Code(row.path),
            " changes with the module ",
            Code(row.other_module),
            f" in {row.with_other:,} commits, and with its own in {row.with_own:,}. ",
        )
    for row in (
        _about_code(review, review.tables["hubs"]).query("partners >= 5").head(1).itertuples()
    ):
        yield from (
            "The largest hub is ",
            Code(row.path),
            f", with {row.partners:,} partners in {counted(row.modules, 'module')}.",
        )


def _functions(review: Review) -> Parts:
    for row in (
        review.tables["function_hotspots"].head(1).itertuples() if review.options.functions else ()
    ):
        yield from (
            Code(row.path),
            f" has {counted(row.commits, 'commit')} on {counted(row.lines, 'line')}",
            f", and a complexity of {row.complexity}.",
        )


def findings(review: Review) -> list[Finding]:
    """The findings, in the order in which they are shown."""
    questions = [
        ("Hotspot", "hotspots", _hotspot(review)),
        ("Hottest function", "functions", _functions(review)),
        ("Hidden dependency", "hidden", _hidden(review)),
        ("Coupling", "pairs", _coupling(review)),
        ("Knowledge", "ownership", _knowledge(review)),
        ("Structure", "structure", _structure(review)),
        ("Trend", "trends", _trend(review)),
        ("Prediction", "method", iter([headline(review.tables["backtest"])])),
    ]
    return [
        Finding(topic, section, said)
        for topic, section, parts in questions
        if (said := tuple(parts))
    ]
