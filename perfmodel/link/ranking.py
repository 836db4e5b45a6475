"""A link table summed by file and by person, and what it says in sentences."""

from __future__ import annotations

import pandas as pd

from cochange.errors import CochangeError, counted
from perfmodel.link.tables import FILE_FACTS, UNMAPPED
from perfmodel.units import duration

NOBODY = "(nobody active)"
_SUMS = ["seconds_lost", "seconds", "share"]


def _joined(names: pd.Series) -> str:
    return ", ".join(dict.fromkeys(filter(None, names.dropna())))


def _ranked(table: pd.DataFrame) -> pd.DataFrame:
    table = table.reset_index()
    order = table[["seconds_lost", "seconds"]].round(12).assign(name=table.iloc[:, 0])
    return table.loc[order.sort_values(list(order), ascending=[False, False, True]).index].reset_index(drop=True)


def by_file(links: pd.DataFrame) -> pd.DataFrame:
    """One row for each path of a link table, the most lost time first. ``ask`` is that of its costliest function."""
    if absent := [name for name in ("path", *_SUMS, *FILE_FACTS) if name not in links]:
        raise CochangeError(f"The table has no column {absent[0]!r}. Give what link_owners returns for a timing log.")
    judged = links["seconds"].where(links["seconds_lost"].notna())
    groups = links.assign(judged=judged).groupby("path")
    table = groups[_SUMS].sum(min_count=1)
    table["efficiency"] = 1 - table["seconds_lost"] / groups["judged"].sum(min_count=1)
    names = groups[["operator", "function"]].agg(_joined).set_axis(["operators", "functions"], axis=1)
    return _ranked(table.join(names).join(groups[list(FILE_FACTS)].first()))


def by_person(links: pd.DataFrame) -> pd.DataFrame:
    """One row for each person to ask, with the time in the code that they know best. Unmapped time has no row."""
    mapped = links[links["path"] != UNMAPPED]
    groups = mapped.assign(ask=mapped["ask"].fillna(NOBODY)).groupby("ask")
    return _ranked(groups[_SUMS].sum(min_count=1).assign(files=groups["path"].agg(_joined)))


def headlines(links: pd.DataFrame) -> list[str]:
    """Where the lost time sits and who to ask, in a few sentences."""
    files = by_file(links)
    unmapped, files = files[files["path"] == UNMAPPED], files[files["path"] != UNMAPPED]
    if files.empty:
        return ["None of the log's time could be tied to a source file. Give the operators' repository, or a map."]
    measure, words = ("seconds_lost", "lost time") if files["seconds_lost"].sum() > 0 else ("seconds", "time")
    top = files.iloc[0]
    level = files[files[measure] >= 0.95 * top[measure]]
    if len(level) > 1:
        people = [name for name in dict.fromkeys(level["ask"].dropna())][:4]
        names = ", ".join(path.rpartition("/")[2] for path in level["path"].head(4)) + ", …" * (len(level) > 4)
        where = f"{duration(level[measure].sum())} of {words} runs through {len(level)} files: {names}."
    else:
        people = [top["ask"]] if pd.notna(top["ask"]) else []
        function = f" ({top['functions']})" if top["functions"] else ""
        where = f"The most {words}, {duration(top[measure])}, is in {top['path']}{function}."
    sentences = [
        f"{where} Who to ask: {', '.join(people)}." if people else f"{where} No active person knows that code."
    ]
    if len(gone := files[~files["owner_active"].fillna(True) & (files[measure] > 0)]):
        share = gone[measure].sum() / (files[measure].sum() + unmapped[measure].sum())
        sentences.append(
            f"{share:.1%} of the {words} is in {counted(len(gone), 'file')} whose main author is no longer active, "
            f"{'above all ' * (len(gone) > 1)}{gone['path'].iloc[0]}."
        )
    if len(unmapped):
        sentences.append(f"{unmapped['share'].sum():.1%} of the log's time is tied to no file.")
    return sentences + [links.attrs["caveat"]] * bool(links.attrs.get("caveat"))
