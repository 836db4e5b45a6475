"""The rows that code-maat's analyses start from: one for each line of a log, after its -g, -t and -p options.

Paths and names are taken as the log spells them. No rename is followed and no alias is merged.
"""

from __future__ import annotations

import os
import re

import numpy as np
import pandas as pd

from cochange.common.errors import CochangeError, counted, with_notes
from cochange.common.schemas import make_table
from cochange.common.textfiles import read_text
from cochange.mining.logfile import read_log
from cochange.reshape.groupfiles import read_teams

_ROWS = {
    "author": "str",
    "rev": "str",
    "date": "str",
    "entity": "str",
    "message": "str",
    "loc-added": "Int64",
    "loc-deleted": "Int64",
}
File = str | os.PathLike[str]


def read_rows(
    log: File, *, groups: File | None = None, days: int | None = None, teams: File | None = None
) -> pd.DataFrame:
    """The log's rows, in its order."""
    entries, notes = read_log(log)
    records = []
    for entry in entries:
        if (moment := entry.moment) is None:
            raise CochangeError(
                f"Cannot read the date of commit {entry.hash}. Write the log with --date=short."
            )
        about = (entry.name, entry.hash, moment.date().isoformat())
        message = next(filter(None, entry.message), "-")
        records += [(*about, path, message, added, deleted) for added, deleted, path in entry.files]
    rows = make_table(_ROWS, pd.DataFrame(records, columns=list(_ROWS), dtype=object))
    if groups is not None:
        layers = _read_layers(groups)
        layer_of = {
            path: next((n for p, n in layers if p.search(path)), None)
            for path in rows["entity"].unique()
        }
        if outside := sum(layer is None for layer in layer_of.values()):
            notes.append(f"Left out {counted(outside, 'path')} in no group.")
        rows = make_table(
            _ROWS, rows.assign(entity=rows["entity"].map(layer_of)).dropna(subset="entity")
        )
    if days is not None:
        rows = _in_windows(rows, days)
    if teams is not None:
        team_of = read_teams(teams)
        rows["author"] = pd.array(
            [team_of.get(name, name) for name in rows["author"].tolist()], dtype="str"
        )
    return with_notes(rows, *notes)


def _read_layers(path: File) -> list[tuple[re.Pattern[str], str]]:
    layers = []
    for number, line in enumerate(read_text(path, limit=2**22).split("\n"), 1):
        where, arrow, name = (part.strip() for part in line.replace("\xa0", " ").rpartition("=>"))
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        try:
            if not (where and arrow and name):
                raise re.error("it is not of the form: folder => name")
            layers.append(
                (
                    re.compile(where if where[0] == "^" else f"^{re.escape(where.rstrip('/'))}/"),
                    name,
                )
            )
        except re.error as error:
            raise CochangeError(
                f"Cannot read line {number} of {os.fspath(path)}: {error}."
            ) from None
    return layers


def _in_windows(rows: pd.DataFrame, days: int) -> pd.DataFrame:
    """Each run of ``days`` days as one change set, named after its last day with a commit. The runs overlap."""
    rows = rows.sort_values("date", kind="stable")
    day = rows["date"].to_numpy(str).astype("datetime64[D]").astype("int64")
    entity = rows["entity"].factorize()[0]
    taken, named = [np.empty(0, int)], [np.empty(0, int)]
    for start in range(day[0], day[-1] - days + 2) if len(day) else ():
        low, high = np.searchsorted(day, [start, start + days])
        taken.append(low + np.sort(np.unique(entity[low:high], return_index=True)[1]))
        named.append(np.full(len(taken[-1]), high - 1))
    return (
        rows.take(np.concatenate(taken))
        .assign(rev=rows["date"].array.take(np.concatenate(named)))
        .reset_index(drop=True)
    )
