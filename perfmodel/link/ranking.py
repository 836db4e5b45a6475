"""A link table summed by file and by person."""

from __future__ import annotations

import pandas as pd

from perfmodel.link.tables import (
    FILE_FACTS,
    RECURRING,
    UNMAPPED,
    efficiency_of,
    require_link_columns,
)

NOBODY = "(nobody active)"

_SUMS = ["seconds_lost", "seconds", "share"]
_PARTS_OF_LOST = [RECURRING, "seconds_lost_once"]
_TIE_DECIMALS = 12  # times that differ only by rounding are a tie, which the name breaks


def by_file(links: pd.DataFrame) -> pd.DataFrame:
    """One row for each path of a link table, the most recurring loss first.

    ``ask`` is that of the file's costliest function.
    """
    require_link_columns(
        links, "path", *_SUMS, *_PARTS_OF_LOST, "seconds_judged", "split", *FILE_FACTS
    )
    groups = links.groupby("path")
    table = groups[_SUMS].sum(min_count=1)
    table["efficiency"] = efficiency_of(groups[[RECURRING, "seconds_judged"]].sum(min_count=1))
    names = groups[["operator", "function"]].agg(_distinct_names)
    names = names.set_axis(["operators", "functions"], axis=1)
    facts = groups[list(FILE_FACTS)].first()
    table = table.join(names).join(facts)
    table["split"] = groups["split"].agg(_distinct_names)
    return _by_lost_time(table.join(groups[_PARTS_OF_LOST].sum(min_count=1)))


def by_person(links: pd.DataFrame) -> pd.DataFrame:
    """One row for each person to ask, with the time in the code that they know best.

    Unmapped time has no row.
    """
    mapped = links[links["path"] != UNMAPPED]
    groups = mapped.assign(ask=mapped["ask"].fillna(NOBODY)).groupby("ask")
    table = groups[_SUMS].sum(min_count=1)
    table["files"] = groups["path"].agg(_distinct_names)
    return _by_lost_time(table.join(groups[_PARTS_OF_LOST].sum(min_count=1)))


def _distinct_names(names: pd.Series) -> str:
    return ", ".join(dict.fromkeys(name for name in names.dropna() if name))


def _by_lost_time(table: pd.DataFrame) -> pd.DataFrame:
    """A table that is indexed by name, with the name as its first column, in its final order."""
    table = table.reset_index()
    keys = table[[RECURRING, "seconds"]].round(_TIE_DECIMALS).assign(name=table.iloc[:, 0])
    order = keys.sort_values([RECURRING, "seconds", "name"], ascending=[False, False, True])
    return table.loc[order.index].reset_index(drop=True)
