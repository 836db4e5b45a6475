"""Keeping the table of a large set of results, so that it is parsed only once."""

from __future__ import annotations

import hashlib
import io
from collections.abc import Callable
from pathlib import Path

import pandas as pd

from cochange.common.cache_folder import cache_folder
from cochange.common.notes import Note, overheard, pass_on
from cochange.common.process import other_core
from cochange.common.sources import Place
from cochange.git.cache import Store, digest
from perfmodel.regressions.readers import files_behind
from perfmodel.regressions.tables import RESULTS

MIN_ROWS = 50_000  # a smaller table is read again in a moment


def _checksum(path: Path) -> str | None:
    try:
        with path.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()
    except OSError:
        return None


def _key(files: list[Place]) -> str:
    """A digest of all that the table depends on: the files' names and bytes, and our own code."""
    own_code = sorted(Path(__file__).parents[1].rglob("*.py"))
    inputs = files_behind([file.path for file in files])
    return digest(
        [path.stat().st_mtime_ns for path in own_code],
        [file.name for file in files],
        [(str(path.absolute()), _checksum(path)) for path in inputs],
    )


def load_or_make(files: list[Place], make: Callable[[list[Place]], pd.DataFrame]) -> pd.DataFrame:
    """The results in these files and their notes, from the cache if it holds them."""
    if not all(file.path.is_file() for file in files):  # a pipe can be read only once
        return make(files)
    store = Store(cache_folder() / "results")
    key = _key(files)
    if content := store.result(key):
        kept = pd.read_parquet(io.BytesIO(content))
        pass_on(Note(*fields) for fields in kept.attrs.pop("notes"))
        return kept.astype(RESULTS)
    with overheard() as notes:
        results = make(files)

    def keep() -> None:
        if _key(files) == key:  # no file changed while it was read
            store.keep(key, kept.to_parquet(index=False))

    if len(results) >= MIN_ROWS:
        kept = results.copy(deep=False)
        kept.attrs["notes"] = list(dict.fromkeys(notes))
        other_core.meanwhile(keep)
    return results
