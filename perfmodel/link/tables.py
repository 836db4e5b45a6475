"""The tables that the link gives. Each adds up: no second, FLOP or byte is in two rows."""

from __future__ import annotations

import pandas as pd

from cochange.common.arguments import has_columns
from cochange.common.errors import CochangeError
from cochange.common.notes import notes_of

UNMAPPED = "(unmapped)"
"""The path of whatever was tied to no file."""

RECURRING = "seconds_lost_recurring"
"""The column of lost time by which code is ranked. It leaves out warm-up and loading."""

CAVEAT = "Caveat: "
"""How the note begins that holds a map's own note. Figures show it too."""

FILE_FACTS = {
    "owner": "str",  # the file's top author
    "owner_share": "float64",
    "owner_active": "boolean",
    "ask": "str",  # who knows the code best among those still active; missing if nobody does
    "authors": "Int64",
    "minor_contributors": "Int64",
    "fragmentation": "float64",
    "active_share": "float64",
    "hotspot_score": "Int64",
    "commits": "Int64",
    "lines": "Int64",
    "churn": "Int64",  # lines added and deleted
    "changes_with": "str",  # the files that usually change when this one does
}

# One row for each operator, implementation, dtype, file and function; the most `RECURRING` first.
LINKS = {
    "operator": "str",
    "implementation": "str",
    "dtype": "str",
    "path": "str",
    "function": "str",
    "line": "Int64",
    "seconds": "float64",  # this row's part of the calls' time
    "share": "float64",  # of the log's total
    "seconds_lost": "float64",
    "efficiency": "float64",  # of the calls that recur
    **FILE_FACTS,
    "function_owner": "str",  # who last changed most of the function's lines
    "function_owner_share": "float64",
    "flops": "float64",
    "bytes": "float64",
    "evidence": "str",
    "split": "str",  # what this row's part rests on: whole, guess, map or measured
    RECURRING: "float64",
    "seconds_lost_once": "float64",  # the rest of seconds_lost
    "seconds_judged": "float64",  # in the calls that recur and whose roof is known
}

# One row for each operator and source line of an IR graph; costliest first.
LINE_LINKS = {
    "operator": "str",
    "path": "str",
    "line": "Int64",
    "function": "str",
    "count": "int64",
    "flops": "Int64",
    "bytes": "Int64",
    "seconds": "float64",  # predicted, and only with a machine
    "seconds_lost": "float64",  # what fusion would save
    "share": "float64",  # of the predicted time if there is one, else of the FLOPs
    "owner": "str",  # who last changed the line
    "owner_active": "boolean",
    "ask": "str",
    "commit": "str",
    "file_owner": "str",
    "file_owner_share": "float64",
    "hotspot_score": "Int64",
    "source_file": "str",  # as the IR spells it
}


def efficiency_of(sums: pd.DataFrame) -> pd.Series:
    """Attainable over actual time in the calls that recur, for link rows or sums of them."""
    return (1 - sums[RECURRING] / sums["seconds_judged"]).clip(lower=0)


def caveats(table: pd.DataFrame) -> list[str]:
    """What the maps behind a table say of themselves."""
    return [text.removeprefix(CAVEAT) for text in notes_of(table) if text.startswith(CAVEAT)]


def require_link_columns(links: pd.DataFrame, *columns: str) -> None:
    """Refuse a table that lacks one of these columns of a timing log's link table."""
    for name in columns:
        if not has_columns(links, name):
            raise CochangeError(
                f"The table has no column {name!r}. Give what link_owners returns for a timing log."
            )
