"""Reading files and folders of benchmark results into one table. No format is known here."""

from __future__ import annotations

import os
import re
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from cochange.common.errors import CochangeError, with_notes
from cochange.common.progress import progress
from cochange.common.schemas import make_table
from cochange.common.sources import PREFIX, example_path
from cochange.common.wording import counted
from perfmodel.regressions import cache as stored
from perfmodel.regressions.hashes import HASH, is_hash
from perfmodel.regressions.ordering import in_commit_order
from perfmodel.regressions.readers import asv_site, reader_of, timing_log
from perfmodel.regressions.readers.contract import Contents, ResultFile
from perfmodel.regressions.tables import RESULTS

if TYPE_CHECKING:
    from cochange import History

MAX_FILES = 200_000
EXAMPLE_SUFFIX = ".results.parquet"
_HIDDEN_FOLDERS_OF_RESULTS = (".benchmarks", ".asv")
_NAMED_IN_A_NOTE = 3
_FORMATS = (
    "asv's results or published site, the JSON of pytest-benchmark or Google Benchmark, "
    "github-action-benchmark's data.js, a CSV of commit, benchmark and seconds, "
    "or timing logs with a commit's hash in their names"
)

SourceName = str | os.PathLike[str]


def read_results(
    source: SourceName | Iterable[SourceName], history: History | None = None, *, cache: bool = True
) -> pd.DataFrame:
    """Read benchmark results that were recorded commit by commit.

    Parameters
    ----------
    source
        Files or folders, or ``example:NAME``. They may hold asv's results or published site, the
        JSON of pytest-benchmark or Google Benchmark, github-action-benchmark's ``data.js``, a table
        of commit, benchmark and seconds, or timing logs with a commit's hash in their names.
    history
        The measured project's History. With it, hashes are spelled in full and the rows follow the
        commit graph. Without it they follow their dates, or else the order in which they came.
    cache
        Keep the table of a large input, and use it again while no file has changed.

    Returns
    -------
    DataFrame
        One row for each measurement: ``commit``, ``benchmark``, ``environment``, ``seconds``,
        ``version`` (of the benchmark's own code, or empty) and ``time`` (the commit's date, if the
        results give one). Damaged files and failed runs are counted in ``attrs["notes"]``.

    Examples
    --------
    >>> import perfmodel as pm
    >>> results = pm.read_results("example:numpy-bench")
    >>> list(results.columns[:4])
    ['commit', 'benchmark', 'environment', 'seconds']
    """
    names = [source] if isinstance(source, str | os.PathLike) else list(source)
    places = [_place(os.fspath(name)) for name in names]
    if not places:
        raise CochangeError("No results were given. Name a file or a folder of them.")
    files = _files_in(places)
    if cache:
        results = stored.load_or_make(places, make=lambda: _read_files(files))
    else:
        results = _read_files(files)
    return in_commit_order(results, history)


def holds_results(source: object) -> bool:
    """Whether a report's input is benchmark results, and not the timing logs of a single run."""
    if isinstance(source, pd.DataFrame):
        return {"commit", "benchmark"} <= set(source.columns)
    if isinstance(source, list | tuple):
        return any(holds_results(one) for one in source)
    if not isinstance(source, str | os.PathLike):
        return False
    path = Path(source).expanduser()
    with suppress(CochangeError):  # the reader of logs will then say what is wrong
        if os.fspath(source).startswith(PREFIX):
            return example_path(os.fspath(source), EXAMPLE_SUFFIX).is_file()
        if path.is_file():
            return reader_of(ResultFile(path)) not in (None, timing_log)
    return path.is_dir()


def _place(name: str) -> Path:
    if name.startswith(PREFIX):
        return example_path(name, EXAMPLE_SUFFIX)
    place = Path(name).expanduser()
    if not name or not place.exists():
        raise CochangeError(f"{name} does not exist. Give a file or a folder of benchmark results.")
    return place


def _files_in(places: list[Path]) -> list[Path]:
    files: dict[Path, Path] = {}  # by their real paths, so that none is read twice
    for place in places:
        for path in _walk(place) if place.is_dir() else [place]:
            files.setdefault(path.resolve(), path)
            if len(files) > MAX_FILES:
                raise CochangeError(
                    f"{place} holds over {MAX_FILES:,} files, the limit. Name the results' folder."
                )
    return list(files.values())


def _in_counting_order(name: str) -> list[str]:
    """A sort key under which run-2 comes before run-10. A leading hash is sorted as text."""
    if HASH.match(name.lower()):
        return [name]
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", name)]


def _walk(top: Path) -> Iterator[Path]:
    for name, folders, files in os.walk(top):
        folder = Path(name)
        if index := asv_site.index_of(folder):
            folders.clear()
            yield index
            continue
        wanted = [one for one in folders if one[0] != "." or one in _HIDDEN_FOLDERS_OF_RESULTS]
        if folder.name == ".asv":  # its other folders hold whole Python environments
            wanted = [one for one in wanted if one == "results"]
        folders[:] = sorted(wanted, key=_in_counting_order)
        for file in sorted(files, key=_in_counting_order):
            if file[0] != "." and (folder / file).is_file():
                yield folder / file


def _read_file(path: Path) -> Contents | None:
    """What a file holds; None if it is in no format that we know."""
    file = ResultFile(path)
    try:
        reader = reader_of(file)
        return None if reader is None else reader.read(file)
    except CochangeError:
        raise
    except KeyError as error:
        raise CochangeError(f"it lacks the field {error}") from None
    except (AttributeError, OverflowError, TypeError, ValueError):
        raise CochangeError("it holds a value of the wrong kind") from None


def _read_files(files: list[Path]) -> pd.DataFrame:
    collected = _Collected()
    damaged = []
    unknown = []
    for path in progress(files, what="Reading results", unit="files"):
        try:
            contents = _read_file(path)
        except CochangeError as error:
            damaged.append(f"{path} ({str(error).rstrip('.')})")
            continue
        if contents is None:
            unknown.append(str(path))
        else:
            collected.add(contents)
    notes = [
        _listed(damaged, "could not be read"),
        _listed(unknown, "held no results that we know"),
        *collected.notes(),
    ]
    if not collected.seconds:
        sentences = ["No benchmark results were found.", *notes, f"Give {_FORMATS}."]
        raise CochangeError(" ".join(sentence for sentence in sentences if sentence))
    return with_notes(collected.table(), *notes)


def _listed(files: list[str], fault: str) -> str:
    if not files:
        return ""
    named = files[:_NAMED_IN_A_NOTE]
    if len(files) > len(named):
        named.append("…")
    return f"{counted(len(files), 'file')} {fault}: {'; '.join(named)}."


class _Codes:
    """A column of recurring text, held as one number a row."""

    def __init__(self) -> None:
        self.code_of: dict[str, int] = {}
        self.codes = array("i")

    def extend(self, texts: Iterable[str]) -> None:
        code_of = self.code_of
        self.codes.extend([code_of.setdefault(text, len(code_of)) for text in texts])

    def column(self, repeats: np.ndarray | int = 1) -> pd.Categorical:
        codes = np.repeat(np.asarray(self.codes), repeats)
        column = pd.Categorical.from_codes(codes, pd.Index(list(self.code_of), dtype="str"))
        return column.reorder_categories(column.categories.sort_values())


class _Collected:
    """The measurements of all files so far, in a form that takes 12 bytes for each value."""

    def __init__(self) -> None:
        self.benchmarks = _Codes()
        self.seconds = array("d")
        self.commits = _Codes()  # these five have one entry for each Measurement
        self.environments = _Codes()
        self.versions = _Codes()
        self.times = array("d")
        self.sizes = array("q")
        self.left_out: Counter[str] = Counter()
        self.benchmark_code: dict[str, str] = {}
        self.readers_notes: dict[str, None] = {}

    def add(self, contents: Contents) -> None:
        measurements = [one for one in contents.measurements if one.benchmarks]
        for measurement in measurements:
            self.benchmarks.extend(map(str, measurement.benchmarks))
            self.seconds.extend(measurement.seconds)
        self.commits.extend(_plain_commit(str(one.run.commit)) for one in measurements)
        self.environments.extend(str(one.run.environment) for one in measurements)
        self.versions.extend(one.version for one in measurements)
        self.times.extend(one.run.time for one in measurements)
        self.sizes.extend(len(one.seconds) for one in measurements)
        self.left_out += contents.left_out
        self.benchmark_code |= contents.benchmark_code
        self.readers_notes |= dict.fromkeys(contents.notes)

    def notes(self) -> list[str]:
        counts = [f"{number:,} that {why}" for why, number in self.left_out.most_common()]
        left_out = f"Values left out: {'; '.join(counts)}." if counts else ""
        return [left_out, *self.readers_notes]

    def table(self) -> pd.DataFrame:
        sizes = np.asarray(self.sizes)
        times = pd.to_datetime(np.floor(self.times), unit="s", utc=True, errors="coerce")
        columns = {
            "commit": self.commits.column(sizes),
            "benchmark": self.benchmarks.column(),
            "environment": self.environments.column(sizes),
            "seconds": np.asarray(self.seconds),
            "version": self.versions.column(sizes),
            "time": times.repeat(sizes),
        }
        results = make_table(RESULTS, columns)
        results.attrs["benchmark_code"] = self.benchmark_code
        return results


def _plain_commit(commit: str) -> str:
    return commit.lower() if is_hash(commit.lower()) else commit
