"""Reading files and folders of benchmark results into one table. No format is known here."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

import pandas as pd
import pyarrow as pa

from cochange.common.arguments import texts_in
from cochange.common.errors import CochangeError
from cochange.common.notes import note
from cochange.common.progress import progress
from cochange.common.public import public
from cochange.common.readers import choose, open_input, refusal
from cochange.common.sources import Place, SourceName, locate, mark_as_read
from cochange.common.wording import counted, listing
from cochange.history import HistorySource, as_history
from perfmodel.regressions import cache as stored
from perfmodel.regressions.hashes import HASH, hashes_in
from perfmodel.regressions.ordering import in_commit_order
from perfmodel.regressions.readers import (
    ALL_READERS,
    LOG_READERS,
    READERS,
    files_behind,
    standing_for,
)
from perfmodel.regressions.readers.columns import read_columns
from perfmodel.regressions.readers.contents import Contents
from perfmodel.regressions.readers.gathering import Gathering
from perfmodel.regressions.tables import RESULTS, whole_results
from perfmodel.text_cleanup import plain_names

MAX_FILES = 200_000
EXAMPLE_SUFFIX = ".results.parquet"
_HIDDEN_FOLDERS_OF_RESULTS = (".benchmarks", ".asv")
_NAMED_IN_A_NOTE = 3
_FILES_LOOKED_AT = 5
_USUAL_HASH_DIGITS = {7, 8, 40}


@public
def read_results(
    source: SourceName | Iterable[SourceName] | pd.DataFrame,
    history: HistorySource | None = None,
    *,
    commit: str | None = None,
    cache: bool = True,
) -> pd.DataFrame:
    """Read benchmark results that were recorded commit by commit.

    Parameters
    ----------
    source
        Files or folders, or ``example:NAME``. They may hold the results of asv, pytest-benchmark,
        pyperf, Google Benchmark, hyperfine, ``go test``, ``cargo bench``, Criterion, JMH or
        github-action-benchmark, a table, or timing logs. Or a DataFrame of commit, benchmark and
        seconds.
    history
        The measured project's History, or a source for it. With it, hashes are spelled in full and
        the rows follow the commit graph. Without it they follow their dates, or else the order in
        which they came.
    commit
        The commit of results that record none. By default it is the hash in the name of their file
        or folder.
    cache
        Keep the table of a large input, and use it again while no file has changed.

    Returns
    -------
    DataFrame
        One row for each measurement: ``commit``, ``benchmark``, ``environment``, ``seconds``,
        ``version`` (of the benchmark's own code, or empty) and ``time`` (the commit's date, if the
        results give one). ``value`` and ``unit`` also hold memory and counts, whose ``seconds`` are
        missing. A row that ``failed`` has neither. Where the tool records them, ``samples``,
        ``spread`` (their relative standard deviation), ``loops`` (calls in a sample), ``harness``,
        ``machine`` and ``software`` say how it was measured, and ``run_started`` when (from asv and
        github-action-benchmark). What is left out is counted in ``attrs["notes"]``.

    Notes
    -----
    In a file's name, a word of digits alone is the hash only if nothing else is, and if it is as
    long as the other files' hashes. A run with uncommitted changes gives way to a clean one of the
    same commit. ``kB`` is 1,000 bytes and ``KiB`` 1,024. A score of which more is better is
    inverted, as ``1/points``. In a benchmark's own column with no unit, more is taken to be worse.

    Examples
    --------
    >>> import perfmodel as pm
    >>> results = pm.read_results("example:numpy-bench")
    >>> list(results.columns[:4])
    ['commit', 'benchmark', 'environment', 'seconds']
    """
    if isinstance(source, pd.DataFrame):
        results = _read_frame(source)
    else:
        files = _files_in(texts_in(source, "benchmark results"))
        for path in files_behind([file.path for file in files]):
            mark_as_read(path)
        if cache and commit is None:
            results = stored.load_or_make(files, _read_files)
        else:
            results = _read_files(files, commit)
        pa.default_memory_pool().release_unused()  # which reading left, and NumPy cannot reuse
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
            reader = choose(ALL_READERS, file)
        return reader not in (None, *LOG_READERS)
    return False


def has_a_file_of_results(source: SourceName) -> bool:
    """As `holds_results`, but a folder counts only if one of its first files does."""
    if not os.path.isdir(source):
        return holds_results(source)
    return any(map(holds_results, islice(_walk(Path(source)), _FILES_LOOKED_AT)))


def _files_in(sources: list[str]) -> list[Place]:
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
        if (chosen := standing_for(folder, folders)) is not None:
            folders.clear()
            yield from chosen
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
            reader = choose(ALL_READERS, file)
            return None if reader is None else reader.read(file)
    except CochangeError as error:
        raise CochangeError(str(error).replace(str(place.path), place.name)) from None
    except KeyError as error:
        raise CochangeError(f"it lacks the field {error}") from None
    except (ArithmeticError, AttributeError, IndexError, TypeError, ValueError):
        raise CochangeError("it holds a value of the wrong kind") from None


def _commit_named(place: Place, usual_digits: set[int]) -> str:
    """The hash in a file's name, or else in the nearest folder's.

    Digits alone are more often a run's number or a time, so they count only if nothing else does,
    and if they are as long as the other files' hashes.
    """
    names = [*reversed(Path(place.name).parts), place.path.absolute().parent.name]
    words = [hashes_in(name) for name in names]
    with_letters = [[word for word in some if not word.isdigit()] for some in words]
    numbers = [[word for word in some if len(word) in usual_digits] for some in words]
    for found in filter(None, [*with_letters, *numbers]):
        longest = max(found, key=len)
        if not all(longest.startswith(word) for word in found):
            raise CochangeError(f"its name holds {' and '.join(found)}; keep only the commit")
        return longest
    raise CochangeError("it names no commit; put the commit's hash in its name or its folder's")


def _read_files(files: list[Place], commit: str | None = None) -> pd.DataFrame:
    words = (word for file in files for word in hashes_in(file.name))
    usual_digits = {len(word) for word in words if not word.isdigit()} or _USUAL_HASH_DIGITS
    gathering = Gathering()
    damaged = []
    unknown = []
    for file in progress(files, what="Reading results", unit="files"):
        try:
            if (contents := _read_file(file)) is None:
                unknown.append(file.name)
            elif contents.lacks_a_commit():
                gathering.add(contents, commit or _commit_named(file, usual_digits))
            else:
                gathering.add(contents)
        except CochangeError as error:
            damaged.append(f"{file.name} ({str(error).rstrip('.')})")
    faults = [
        _note_on(damaged, "could not be read"),
        _note_on(unknown, "held no results that we know"),
    ]
    results = gathering.table()
    if results.empty:
        problem = " ".join(
            filter(None, ["No benchmark results were found.", *faults, gathering.left_out_note()])
        )
        raise CochangeError(problem) if damaged else refusal(problem, READERS)
    note(*faults, gathering.left_out_note())
    return results


def _read_frame(table: pd.DataFrame) -> pd.DataFrame:
    if set(table) <= set(RESULTS) or "commit" not in table:
        return whole_results(table)
    gathering = Gathering()
    try:
        gathering.add(read_columns(table.copy(deep=False)))
    except CochangeError as error:
        raise CochangeError(f"This table cannot be read as results: {error}.") from None
    results = gathering.table()
    note(gathering.left_out_note())
    return results


def _note_on(files: list[str], fault: str) -> str:
    named = listing(files, "; ", limit=_NAMED_IN_A_NOTE)
    return f"{counted(len(files), 'file')} {fault}: {named}." if files else ""
