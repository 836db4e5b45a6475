"""The functions that the rows of a link table stand for."""

from __future__ import annotations

import pandas as pd

from cochange import History
from cochange.code.outlines import outlines
from cochange.code.spans import Outline, Span
from perfmodel.link.authors import FUNCTION, credits_of, people_of


def with_function_owners(table: pd.DataFrame, history: History) -> pd.DataFrame:
    """A sorted link table with its functions' people. Where a map gave a line, they are named."""
    placed = table[(table["function"] != "") | table["line"].notna()]
    outline_of = outlines(history, placed["path"], as_compiled=True)
    rows = []
    for row in placed[placed["path"].isin(list(outline_of))].itertuples():
        line = None if pd.isna(row.line) else int(row.line)
        spans = _spans(outline_of[row.path], row.function, line)
        # A profile tells the hottest line, but the first one only stands for the function.
        is_hot = row.split == "measured" and any(line in span.lines[1:] for span in spans)
        for name, lines, *_ in spans:
            rows.append((row.Index, name, row.path, line if is_hot else None, lines[0], lines[-1]))
    if not rows:
        return table

    places = pd.DataFrame(rows, columns=["row", "name", "path", "line", "first_line", "last_line"])
    lengths = places["last_line"] - places["first_line"] + 1
    credits = credits_of(places, history)
    wrote = people_of(credits[credits["circle"] == FUNCTION], places["row"], lengths, history)
    ask = people_of(credits, places["row"], lengths, history)["ask"]
    names = places.groupby("row")["name"].first().reindex(table.index, fill_value="")
    return table.assign(
        function=table["function"].mask(table["function"] == "", names),
        function_owner=wrote["owner"],
        function_owner_share=wrote["owner_share"],
        ask=ask.reindex(table.index).fillna(table["ask"]),
    )


def _spans(outline: Outline, function: str, line: int | None) -> list[Span]:
    """The functions that a row stands for: those of its name, or else the one around its line."""
    if function and (named := outline.named(function, line)):
        return named
    around = outline.at(line or 0)
    return [around] if around else []
