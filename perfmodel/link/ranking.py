"""A link table summed by file and by person."""

from __future__ import annotations

import pandas as pd

from cochange.common.errors import CochangeError
from perfmodel.link.tables import FILE_FACTS, UNMAPPED

NOBODY = "(nobody active)"
_SUMS = ["seconds_lost", "seconds", "share"]


def _joined(names: pd.Series) -> str:
    return ", ".join(dict.fromkeys(filter(None, names.dropna())))


def _ranked(table: pd.DataFrame) -> pd.DataFrame:
    table = table.reset_index()
    order = table[["seconds_lost", "seconds"]].round(12).assign(name=table.iloc[:, 0])
    return table.loc[
        order.sort_values(list(order), ascending=[False, False, True]).index
    ].reset_index(drop=True)


def by_file(links: pd.DataFrame) -> pd.DataFrame:
    """One row for each path of a link table, the most lost time first. ``ask`` is that of its costliest function."""
    if absent := [name for name in ("path", *_SUMS, *FILE_FACTS) if name not in links]:
        raise CochangeError(
            f"The table has no column {absent[0]!r}. Give what link_owners returns for a timing log."
        )
    judged = links["seconds"].where(links["seconds_lost"].notna())
    groups = links.assign(judged=judged).groupby("path")
    table = groups[_SUMS].sum(min_count=1)
    table["efficiency"] = 1 - table["seconds_lost"] / groups["judged"].sum(min_count=1)
    names = (
        groups[["operator", "function"]].agg(_joined).set_axis(["operators", "functions"], axis=1)
    )
    return _ranked(table.join(names).join(groups[list(FILE_FACTS)].first()))


def by_person(links: pd.DataFrame) -> pd.DataFrame:
    """One row for each person to ask, with the time in the code that they know best. Unmapped time has no row."""
    mapped = links[links["path"] != UNMAPPED]
    groups = mapped.assign(ask=mapped["ask"].fillna(NOBODY)).groupby("ask")
    return _ranked(groups[_SUMS].sum(min_count=1).assign(files=groups["path"].agg(_joined)))
