"""The site that ``asv publish`` writes: ``index.json``, and a series in each file of ``graphs/``.

A series is a list of [revision, values], and its folders spell its environment.
"""

from __future__ import annotations

import math
import re
from pathlib import Path

from cochange.common.errors import CochangeError
from cochange.common.notes import note
from cochange.common.readers import (
    Input,
    JsonObject,
    Reader,
    parse_json,
)
from cochange.common.textfiles import read_text
from perfmodel.regressions.readers import asv
from perfmodel.regressions.readers.contents import (
    PUBLISHED,
    Contents,
    Run,
)

_NOT_IN_A_FILE_NAME = re.compile(r'[<>:"/\\^|?*\x00-\x1f]')
_MACHINE = "machine-"


def index_of(folder: Path) -> Path | None:
    """The one file that stands for the whole folder, if the folder is such a site."""
    index = folder / "index.json"
    if index.is_file() and (folder / "graphs").is_dir():
        return index
    return None


def series_beside(index: Path) -> list[Path]:
    """The files that hold the series of the site that has this index."""
    return sorted((index.parent / "graphs").rglob("*.json"))


def _recognises(file: Input) -> bool:
    return "revision_to_hash" in file.document


def _read(file: Input) -> Contents:
    index = file.document
    entries = asv.Entries(index["benchmarks"])
    for folder, environment in _environments(file.path).items():
        for name in index["benchmarks"]:
            path = folder / f"{_NOT_IN_A_FILE_NAME.sub('_', name)}.json"
            if not path.is_file():
                continue
            try:
                _add_series(entries, index, path, name=name, environment=environment)
            except (CochangeError, KeyError, TypeError, ValueError):
                shown = Path(file.name).parent / path.relative_to(file.path.parent)
                note(f"{shown.as_posix()} is damaged, and was not read to its end.")
    return entries.contents()


def _environments(index: Path) -> dict[Path, str]:
    """Each folder of series, named by its machine and by the settings that set it apart."""
    graphs = index.parent / "graphs"
    folders = {path.parent for path in series_beside(index)} - {graphs / "summary"}
    settings = {folder: folder.relative_to(graphs).parts for folder in sorted(folders)}
    names = {}
    for folder, parts in settings.items():
        machines = [part for part in parts if part.startswith(_MACHINE)]
        on_this_machine = [other for other in settings.values() if set(machines) <= set(other)]
        own = [part for part in parts if not all(part in other for other in on_this_machine)]
        names[folder] = "/".join([*machines, *own]).removeprefix(_MACHINE)
    return names


def _add_series(
    entries: asv.Entries, index: JsonObject, path: Path, *, name: str, environment: str
) -> None:
    parameters = index["benchmarks"][name].get("params") or []
    version = index["benchmarks"][name].get("version") or ""  # the site shows no other
    dates = index.get("revision_to_date") or {}
    for revision, values in parse_json(read_text(path)):
        run = Run(
            commit=index["revision_to_hash"][str(revision)],
            environment=environment,
            time=dates.get(str(revision), math.nan) / 1000,
            second_best=PUBLISHED,
        )
        listed = values if isinstance(values, list) else [values]
        known = [math.nan if one is None else float(one) for one in listed]  # or a skip
        entries.add(run, asv.Entry(name, known, parameters, version))


READER = Reader(
    name="asv's published site", recognises=_recognises, read=_read, how_to_record="asv publish"
)
