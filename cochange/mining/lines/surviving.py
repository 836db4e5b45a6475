"""The lines that stand at the revision, in a History's terms."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pandas as pd

from cochange.common.schemas import make_table
from cochange.git.repository import decode
from cochange.history import SURVIVING, History, Source
from cochange.mining.lines.history import LineHistory


def living_files(
    history: History, source: Source, lines: LineHistory
) -> Iterator[tuple[int, np.ndarray]]:
    """The row in ``files`` and the lines of each of the source's living text files, if known."""
    living = history.files[history.files["alive"] & (history.files["kind"] == "text")]
    file_at = dict(zip(living["path"].tolist(), living["file"].tolist(), strict=True))
    for path, own_lines in lines.files():
        spelled = decode(path)
        file = file_at.get(source.prefix + spelled.removeprefix(source.subfolder))
        if file is not None and spelled.startswith(source.subfolder):
            yield file, own_lines


def commit_rows(history: History, source: Source, lines: LineHistory) -> np.ndarray:
    """By commit of ``lines``, and last for an unknown one: its row in ``commits``, or -1."""
    own = history.commits[history.commits["repository"] == source.name].drop_duplicates("hash")
    places = pd.Index(own["hash"]).get_indexer(pd.Index(lines.hashes.astype(str), dtype="str"))
    return np.append(own["commit"].to_numpy(), -1)[np.append(places, -1)]


def surviving_table(history: History, source: Source, lines: LineHistory) -> pd.DataFrame:
    """The source's rows of ``History.surviving``."""
    found = dict(living_files(history, source, lines))
    if not found:
        return make_table(SURVIVING)
    standing = np.concatenate(list(found.values()))
    files = np.repeat(list(found), [len(own_lines) for own_lines in found.values()])
    rows = commit_rows(history, source, lines)

    def counts(origins: np.ndarray) -> pd.Series:
        commits = rows[lines.commits_of(origins)]
        keys, times = np.unique((commits << 32 | files)[commits >= 0], return_counts=True)
        return pd.Series(times, keys)

    blamed = counts(lines.blamed(standing, lines.is_ignored))
    formatting = history.diffs["commit"][history.diffs["kind"] == "formatting"]
    written = counts(lines.origins(standing, lines.is_ignored | np.isin(rows[:-1], formatting)))
    table = pd.DataFrame({"lines": blamed, "written": written}).fillna(0)
    keys = table.index.to_numpy("int64")
    return make_table(SURVIVING, table.assign(commit=keys >> 32, file=keys & 0xFFFFFFFF))
