"""Reading files and folders of benchmark results into one table. No format is known here."""

from __future__ import annotations

import os
import re
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

from cochange.common.errors import CochangeError
from cochange.common.notes import note
from cochange.common.progress import progress
from cochange.common.public import public
from cochange.common.readers import (
    choose,
    open_input,
    refusal,
)
from cochange.common.schemas import make_table
from cochange.common.sources import Place, SourceName, locate, mark_as_read
from cochange.common.wording import counted, listing
from cochange.history import HistorySource, as_history
from perfmodel.regressions import cache as stored
from perfmodel.regressions.hashes import HASH, is_hash
from perfmodel.regressions.ordering import in_commit_order
from perfmodel.regressions.readers import READERS, asv_site, files_behind, timing_log
from perfmodel.regressions.readers.contents import Contents
from perfmodel.regressions.tables import RESULTS, checked_results
from perfmodel.text_cleanup import plain_names

MAX_FILES = 200_000
EXAMPLE_SUFFIX = ".results.parquet"
_HIDDEN_FOLDERS_OF_RESULTS = (".benchmarks", ".asv")
_NAMED_IN_A_NOTE = 3


@public
def read_results(
    source: SourceName | Iterable[SourceName] | pd.DataFrame,
    history: HistorySource | None = None,
    *,
    cache: bool = True,
) -> pd.DataFrame:
    """Read benchmark results that were recorded commit by commit.

    Parameters
    ----------
    source
        Files or folders, or ``example:NAME``. They may hold asv's results or published site, the
        JSON of pytest-benchmark or Google Benchmark, github-action-benchmark's ``data.js``, a table
        of commit, benchmark and seconds, or timing logs with a commit's hash in their names.
        Or a DataFrame of commit, benchmark and seconds.
    history
        The measured project's History, or a source for it. With it, hashes are spelled in full and
        the rows follow the commit graph. Without it they follow their dates, or else the order in
        which they came.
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
    if isinstance(source, pd.DataFrame):
        results = checked_results(source)
    else:
        files = _files_in([source] if isinstance(source, str | os.PathLike) else list(source))
        for path in files_behind([file.path for file in files]):
            mark_as_read(path)
        results = stored.load_or_make(files, _read_files) if cache else _read_files(files)
    return in_commit_order(results, None if history is None else as_history(history, lines=False))


def holds_results(source: object) -> bool:
    """Whether a report's input is benchmark results, and not the timing logs of a single run."""
    if isinstance(source, pd.DataFrame):
        return {"commit", "benchmark"} <= set(source.columns)
    if isinstance(source, list | tuple):
        return any(holds_results(one) for one in source)
    if not isinstance(source, str | os.PathLike):
        return False
    with suppress(CochangeError):  # the reader of logs will then say what is wrong
        place = locate(source, example=EXAMPLE_SUFFIX)
        if not place.path.is_file():
            return place.path.is_dir()
        with open_input(place, clean=plain_names) as file:
            reader = choose(READERS, file)
        return reader not in (None, timing_log.READER, timing_log.TRACE_READER)
    return False


def _files_in(sources: list[SourceName]) -> list[Place]:
    """Each file, named from the file or folder that the user gave and not from further up."""
    if not sources:
        raise CochangeError("No results were given. Name a file or a folder of them.")
    files: dict[Path, Place] = {}  # by their real paths, so that none is read twice
    for source in sources:
        advice = "Give a file or a folder of benchmark results."
        top = locate(source, example=EXAMPLE_SUFFIX, advice=advice)
        for path in _walk(top.path) if top.path.is_dir() else [top.path]:
            name = (top.name / path.relative_to(top.path)).as_posix()
            files.setdefault(path.resolve(), Place(path, name, name))
            if len(files) > MAX_FILES:
                raise CochangeError(
                    f"{top.given} holds over {MAX_FILES:,} files, the limit. "
                    "Name the results' folder."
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


def _read_file(place: Place) -> Contents | None:
    """What a file holds; None if it is in no format that we know."""
    try:
        with open_input(place, clean=plain_names) as file:
            reader = choose(READERS, file)
            return None if reader is None else reader.read(file)
    except CochangeError as error:
        raise CochangeError(str(error).replace(str(place.path), place.name)) from None
    except KeyError as error:
        raise CochangeError(f"it lacks the field {error}") from None
    except (AttributeError, OverflowError, TypeError, ValueError):
        raise CochangeError("it holds a value of the wrong kind") from None


def _read_files(files: list[Place]) -> pd.DataFrame:
    measurements = _Measurements()
    damaged = []
    unknown = []
    for file in progress(files, what="Reading results", unit="files"):
        try:
            contents = _read_file(file)
        except CochangeError as error:
            damaged.append(f"{file.name} ({str(error).rstrip('.')})")
            continue
        if contents is None:
            unknown.append(file.name)
        else:
            measurements.add(contents)
    left_out = [
        _note_on(damaged, "could not be read"),
        _note_on(unknown, "held no results that we know"),
        measurements.left_out_note(),
    ]
    if not measurements.seconds:
        sentences = ["No benchmark results were found.", *left_out]
        raise refusal(" ".join(filter(None, sentences)), READERS)
    note(*left_out)
    return measurements.table()


def _note_on(files: list[str], fault: str) -> str:
    named = listing(files, "; ", limit=_NAMED_IN_A_NOTE)
    return f"{counted(len(files), 'file')} {fault}: {named}." if files else ""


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


class _Measurements:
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

    def left_out_note(self) -> str:
        counts = [f"{number:,} that {why}" for why, number in self.left_out.most_common()]
        return f"Values left out: {'; '.join(counts)}." if counts else ""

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
