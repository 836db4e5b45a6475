"""Keeping the table of a large set of results, so that it is parsed only once."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

import pandas as pd

from cochange.common.cache_folder import cache_folder
from cochange.common.errors import CochangeError
from cochange.common.output import atomic_file
from cochange.common.schemas import make_table
from perfmodel.regressions.tables import RESULTS

MIN_ROWS = 50_000  # a smaller table is read again in a moment
_STAMP = "made_from"


def _files_under(place: Path) -> Iterator[Path]:
    if not place.is_dir():
        yield place
    for folder, folders, files in os.walk(place):
        folders[:] = sorted(name for name in folders if name not in (".git", "env"))
        for name in sorted(files):
            yield Path(folder, name)


def _stamp(places: list[Path]) -> str:
    """A digest that changes with any file of the input, and with the code that reads it."""
    own_code = sorted(Path(__file__).parents[1].rglob("*.py"))
    inputs = [path for place in places for path in _files_under(place)]
    suite_lists = [place.absolute().parent / "benchmarks.json" for place in places]
    digest = hashlib.sha256()
    for path in [*own_code, *inputs, *suite_lists]:
        with suppress(OSError):
            status = path.stat()
            digest.update(repr((str(path), status.st_size, status.st_mtime_ns)).encode())
    return digest.hexdigest()


def load_or_make(places: list[Path], *, make: Callable[[], pd.DataFrame]) -> pd.DataFrame:
    """The results at these places, from the cache if it holds them. Failures of the cache pass."""
    if not all(place.is_dir() or place.is_file() for place in places):
        return make()
    key = hashlib.sha256(repr([str(place.resolve()) for place in places]).encode()).hexdigest()
    path = cache_folder() / "results" / f"{key[:24]}.parquet"
    stamp = _stamp(places)
    with suppress(OSError, ValueError, KeyError):
        kept = pd.read_parquet(path)
        if kept.attrs.pop(_STAMP) == stamp:
            results = make_table(RESULTS, kept)
            results.attrs = kept.attrs | {"notes": tuple(kept.attrs["notes"])}
            return results
    results = make()
    if len(results) >= MIN_ROWS:
        stamped = results.copy(deep=False)
        stamped.attrs[_STAMP] = stamp
        with suppress(CochangeError), atomic_file(path) as partial:
            stamped.to_parquet(partial, index=False)
    return results
