"""Who knows each function of a link table, by `git blame`."""

from __future__ import annotations

import pandas as pd

from cochange import History, blame_lines
from cochange.code.outlines import Outline, Span, outlines
from cochange.common.errors import with_notes
from cochange.common.wording import counted, listing
from perfmodel.link.tables import RECURRING

MAX_BLAMED_FILES = 20
"""Only this many files are blamed, those with most lost time. Blame takes up to seconds a file."""


def with_function_owners(table: pd.DataFrame, history: History) -> pd.DataFrame:
    """Fill in a link table's function owners, in place, and return it.

    Where a map gave only a line, the function is named. ``ask`` becomes the active person who
    wrote its hottest line, if a profile tells which that is, or else most of the function. Blame
    looks through clean-up commits.
    """
    placed = table[(table["function"] != "") | table["line"].notna()]
    paths = _paths_by_lost_time(placed)
    outline_of = outlines(history, paths[:MAX_BLAMED_FILES])

    spans_by_row: dict[int, list[Span]] = {}
    wanted: dict[str, list[range]] = {}
    for row in placed[placed["path"].isin(list(outline_of))].itertuples():
        line = None if pd.isna(row.line) else int(row.line)
        spans = _spans(outline_of[row.path], row.function, line)
        spans_by_row[row.Index] = spans
        wanted.setdefault(row.path, []).extend(span.lines for span in spans)
    wanted = {path: list(dict.fromkeys(ranges)) for path, ranges in wanted.items()}

    blamed = blame_lines(history, wanted, skip_chores=True)
    for row_number, spans in spans_by_row.items():
        _fill_row(table, row_number, spans, blamed)
    return with_notes(table, *_notes(wanted, blamed, skipped=len(paths) - MAX_BLAMED_FILES))


def _paths_by_lost_time(links: pd.DataFrame) -> list[str]:
    times = [RECURRING, "seconds"]
    sums = links.groupby("path")[times].sum()
    return sums.sort_values(times, ascending=False).index.tolist()


def _spans(outline: Outline, function: str, line: int | None) -> list[Span]:
    """The functions that a row stands for: those of its name, or else the one around its line."""
    if function and (named := outline.named(function, line)):
        return named
    around = outline.at(line or 0)
    return [around] if around else []


def _fill_row(table: pd.DataFrame, row: int, spans: list[Span], blamed: pd.DataFrame) -> None:
    if spans and not table.at[row, "function"]:
        table.at[row, "function"] = spans[0].name

    numbers: list[int] = []
    for span in spans:
        numbers.extend(span.lines)
    lines = blamed[(blamed["path"] == table.at[row, "path"]) & blamed["line"].isin(numbers)]
    people = lines.groupby("author").agg(lines=("share", "sum"), active=("active", "first"))
    if people.empty:
        return
    people = people.sort_values("lines", ascending=False, kind="stable")
    table.at[row, "function_owner"] = people.index[0]
    table.at[row, "function_owner_share"] = people["lines"].iloc[0] / lines["line"].nunique()
    active = people.index[people["active"].to_numpy(bool)]
    if len(active):
        table.at[row, "ask"] = active[0]

    line = table.at[row, "line"]
    is_measured = table.at[row, "split"] == "measured" and pd.notna(line)
    if is_measured and line != spans[0].lines[0]:  # the first line only stands for the function
        hot = lines[(lines["line"] == line) & lines["active"].fillna(False)]
        if len(hot):
            table.at[row, "ask"] = hot["author"].iloc[0]


def _notes(wanted: dict[str, list[range]], blamed: pd.DataFrame, *, skipped: int) -> list[str]:
    notes = []
    asked = {path for path, ranges in wanted.items() if ranges}
    if failed := sorted(asked - set(blamed["path"])):
        notes.append(f"git blame failed on {listing(failed)}: the clone lacks earlier versions.")
    if skipped > 0:
        notes.append(
            f"Functions' owners were not looked up in the last {counted(skipped, 'file')}."
        )
    return notes
