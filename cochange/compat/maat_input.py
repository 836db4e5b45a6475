"""The rows that code-maat's analyses start from: a log's lines, after the options -g, -t and -p.

Paths and names are taken as the log spells them. No rename is followed and no alias is merged.
"""

from __future__ import annotations

import os
import re
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import regex

from cochange.common.errors import CochangeError
from cochange.common.notes import note
from cochange.common.patterns import Searcher, expression
from cochange.common.schemas import make_table
from cochange.common.sources import locate
from cochange.common.textfiles import read_text
from cochange.common.wording import counted, option
from cochange.mining.logfile import read_log
from cochange.reshape.groupfiles import composed, read_teams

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


Layer = tuple[regex.Pattern[str], str]


def read_rows(
    log: File,
    *,
    groups: File | None = None,
    days: int | None = None,
    teams: File | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """The log's rows, in its order. Without ``encoding``, the log's own is detected."""
    rows = _log_rows(locate(log).path) if encoding is None else _decoded_log_rows(log, encoding)
    if groups is not None:
        rows, outside = _in_layers(rows, _read_layers(groups))
        if outside:
            note(f"Left out {counted(outside, 'path')} in no group.")
    if days is not None:
        rows = _in_windows(rows, days)
    if teams is not None:
        team_of = read_teams(teams)
        authors = [team_of.get(composed(name), name) for name in rows["author"].tolist()]
        rows["author"] = pd.array(authors, dtype="str")
    return rows


def _log_rows(log: File) -> pd.DataFrame:
    entries = read_log(log)
    records = []
    for entry in entries:
        moment = entry.moment
        if moment is None:
            raise CochangeError(
                f"Cannot read the date of commit {entry.hash}. Write the log with --date=short."
            )
        date = moment.date().isoformat()
        message = next(filter(None, entry.message), "-")
        for added, deleted, path in entry.files:
            records.append((entry.name, entry.hash, date, path, message, added, deleted))
    return make_table(_ROWS, pd.DataFrame(records, columns=list(_ROWS), dtype=object))


def _decoded_log_rows(log: File, encoding: str) -> pd.DataFrame:
    """`_log_rows` of a copy in UTF-8."""
    path, name, _ = locate(log)
    with tempfile.TemporaryDirectory(prefix="cochange-") as folder:
        copy = Path(folder, "log")
        try:
            with open(path, encoding=encoding) as text, copy.open("w", encoding="utf-8") as target:
                shutil.copyfileobj(text, target)
            return _log_rows(copy)
        except CochangeError as error:
            raise CochangeError(str(error).replace(str(copy), f"{name}, as {encoding},")) from None
        except UnicodeError:
            raise CochangeError(
                f"{name} is not in {encoding}. Check {option('input_encoding')}."
            ) from None
        except LookupError:
            raise CochangeError(
                f"There is no encoding {encoding!r}. Give one such as UTF-16BE or ISO-8859-1."
            ) from None
        except OSError as error:
            raise CochangeError(f"Cannot read {name} as {encoding}: {error.strerror}.") from None


def _layer(line: str) -> Layer:
    where, arrow, name = (part.strip() for part in line.replace("\xa0", " ").rpartition("=>"))
    if not (where and arrow and name):
        raise CochangeError("it is not of the form: folder => name.")
    if where.startswith("^"):
        return expression(where), name
    return expression(f"^{re.escape(where.rstrip('/'))}/"), name


def _read_layers(path: File) -> list[Layer]:
    layers = []
    for number, line in enumerate(read_text(locate(path).path, limit=2**22).split("\n"), 1):
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        try:
            layers.append(_layer(line))
        except CochangeError as error:
            raise CochangeError(
                f"Cannot read line {number} of {os.fspath(path)}: {error}"
            ) from None
    return layers


def _in_layers(rows: pd.DataFrame, layers: list[Layer]) -> tuple[pd.DataFrame, int]:
    """The rows with each path replaced by its first layer, and how many paths lie in none."""
    outside = rows["entity"].unique().tolist()
    layer_of: dict[str, str] = {}
    searcher = Searcher()
    for pattern, name in layers:
        hits = zip(outside, searcher.search(pattern, outside), strict=True)
        layer_of |= {path: name for path, hit in hits if hit}
        outside = [path for path in outside if path not in layer_of]
    rows = rows.assign(entity=rows["entity"].map(layer_of)).dropna(subset="entity")
    return make_table(_ROWS, rows), len(outside)


def _in_windows(rows: pd.DataFrame, days: int) -> pd.DataFrame:
    """Each run of ``days`` days as one commit, named after its last busy day. The runs overlap."""
    if rows.empty:
        return rows
    rows = rows.sort_values("date", kind="stable")
    day = rows["date"].to_numpy(str).astype("datetime64[D]").astype("int64")
    entity, _ = rows["entity"].factorize()
    taken = [np.empty(0, int)]
    named_after = [np.empty(0, int)]
    for start in range(day[0], day[-1] - days + 2):
        low, high = np.searchsorted(day, [start, start + days])
        _, first_of_each = np.unique(entity[low:high], return_index=True)
        taken.append(low + np.sort(first_of_each))
        named_after.append(np.full(len(first_of_each), high - 1))
    names = rows["date"].array.take(np.concatenate(named_after))
    return rows.take(np.concatenate(taken)).assign(rev=names).reset_index(drop=True)
