"""The performance report's findings, in plain sentences."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import pandas as pd

from cochange.common.errors import counted
from cochange.common.pages.page import Code, Finding
from perfmodel.link.tables import UNMAPPED
from perfmodel.reporting.gathering import Performance
from perfmodel.units import duration

_LOSSES_TOLD = 4
_SMALLEST_LOSS = 0.01  # of the log's time
_FILES_TOLD = 4
_LEVEL = 0.95  # files this close to the first share its place


def _codes(names: Iterable[str]) -> list[str]:
    parts: list[str] = []
    for name in names:
        parts += [", ", Code(name)]
    return parts[1:]


def _overall(found: Performance) -> Finding:
    operators, seconds, lost = found.tables["operators"], found.seconds, found.seconds_lost
    parts: list[str] = [f"{counted(len(found.calls), 'call')} took {duration(seconds)}"]
    if len(operators) > 1 and seconds > 0:
        parts += [
            f", {operators['share'].iloc[0]:.0%} of it in ",
            Code(operators["operator"].iloc[0]),
        ]
    if operators["seconds_lost"].isna().all():
        parts.append(". No call has a known cost and time, so nothing can be said of lost time.")
    elif lost > 0:
        parts.append(
            f". At the best attainable rates they would take {duration(lost)} ({lost / seconds:.0%}) less."
        )
    else:
        parts.append(". None is slower than the best attainable rates allow.")
    return Finding("Overall", "operators", tuple(parts))


def _losses(found: Performance) -> Iterator[Finding]:
    table = found.tables["findings"]
    large = table[(table["seconds_lost"] >= _SMALLEST_LOSS * found.seconds) | (table.index == 0)]
    for row in large.head(_LOSSES_TOLD).itertuples():
        yield Finding(
            f"{duration(row.seconds_lost)} lost", "losses", (f"{row.finding}. {row.evidence}",)
        )


def _where(found: Performance, files: pd.DataFrame, measure: str, words: str) -> Finding:
    level = files[files[measure] >= _LEVEL * files[measure].iloc[0]]
    told, spent = level.head(_FILES_TOLD), duration(level[measure].sum())
    if len(level) > 1:
        parts = [
            f"{spent} of the {words} runs through {len(level):,} files: ",
            *_codes(told["path"]),
        ]
        parts.append(", …" if len(level) > len(told) else ".")
    else:
        function = told["functions"].item()
        parts = [f"The most {words}, {spent}, is in ", Code(told["path"].item())]
        parts += [" (", Code(function), ")."] if function else ["."]
    if found.history is None:
        return Finding("Where", "code", tuple(parts))
    names = told["ask"].dropna().unique()
    people = ("; " if any("," in name for name in names) else ", ").join(names)
    parts.append(f" Ask {people}." if people else " No active person knows that code.")
    return Finding("Who to ask", "code", tuple(parts))


def _link(found: Performance) -> Iterator[Finding]:
    every = found.tables["files"]
    files, unmapped = every[every["path"] != UNMAPPED], every[every["path"] == UNMAPPED]
    if files.empty:
        advice = "None of the log's time could be tied to a source file. Give the operators' own repository, or a map."
        yield Finding("Who to ask", "code", (advice,))
        return
    measure, words = (
        ("seconds_lost", "lost time") if files["seconds_lost"].sum() > 0 else ("seconds", "time")
    )
    files = files.fillna({measure: 0}).sort_values(measure, ascending=False, kind="stable")
    yield _where(found, files, measure, words)
    gone = files[~files["owner_active"].fillna(True)]
    if (
        gone[measure].sum() > 0
        and (share := gone[measure].sum() / every[measure].sum()) >= _SMALLEST_LOSS
    ):
        lead = f"{share:.0%} of the {words} is in {counted(len(gone), 'file')} whose top author is no longer active"
        names = _codes(gone["path"].head(_FILES_TOLD))
        yield Finding(
            "Knowledge at risk",
            "code",
            (f"{lead}: ", *names, ", …" if len(gone) > _FILES_TOLD else "."),
        )
    if "partners" in found.tables:
        along = files[["path"]].head(_FILES_TOLD).merge(found.tables["partners"])
        for row in (
            along.sort_values("confidence", ascending=False, kind="stable").head(1).itertuples()
        ):
            lead = f"{row.shared:,} of the {row.commits:,} commits to "
            yield Finding(
                "Changes along",
                "coupling",
                (lead, Code(row.path), " also change ", Code(row.partner), "."),
            )
    if len(unmapped) and found.seconds > 0:
        told = f"{duration(unmapped['seconds'].item())} ({unmapped['share'].item():.1%}) is tied to no file."
        yield Finding("Unmapped", "code", (told,))
    if found.correlation is not None:
        yield Finding("Ownership and speed", "statistics", (found.correlation.summary[0],))
    if found.map is not None and found.map.note:
        yield Finding("Caveat", "code", (found.map.note,))


def findings(found: Performance) -> list[Finding]:
    """What a reader should know first."""
    return [_overall(found), *_losses(found), *(_link(found) if "files" in found.tables else ())]
