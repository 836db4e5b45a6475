"""A History whose rows are the functions inside some files, so that every analysis works on functions too."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from dataclasses import replace
from importlib.metadata import version

import pandas as pd

from cochange.common.errors import CochangeError, counted, no_such_file, warn
from cochange.common.progress import progress
from cochange.common.schemas import make_table
from cochange.history import CHANGES, FILES, MERGE_CHANGES, History, Source
from cochange.mining.functions.parsing import can_parse, drill, functions_in
from cochange.mining.git.cache import digest, store_of
from cochange.mining.git.snapshot import MAX_SOURCE_BYTES, objects_of, read_files


def _chosen(history: History, paths: Iterable[str]) -> pd.DataFrame:
    living = history.files[history.files["alive"] & (history.files["kind"] == "text")]
    numbers: set[int] = set()
    for path in paths:
        plain = path.removeprefix("./").rstrip("/")
        found = living["file"][
            (living["path"] == plain) | living["path"].str.startswith(f"{plain}/")
        ]
        if found.empty:
            raise CochangeError(no_such_file(path, living["path"].tolist()))
        numbers.update(found.tolist())
    return history.files.take(sorted(numbers))


def _touched(
    source: Source, visits: pd.DataFrame, cache: bool
) -> Iterator[list[list[object]] | None]:
    """What each visit (hash, path, old_path) does to the file's functions; None where the clone lacks the contents."""
    store = store_of(source.location, cache=cache)
    topic = f"functions-{digest(version('lizard'))}"
    known, fresh = store.answers(topic), {}

    def in_git(path: object) -> str | None:
        return source.path_in_repository(path) if isinstance(path, str) else None

    try:
        with objects_of(source) as objects, drill(objects) as driller:
            rows = visits[["hash", "path", "old_path", "counted"]].itertuples(index=False)
            for commit, path, old_path, readable in progress(
                rows, what="Functions", unit="changes", total=len(visits)
            ):
                key = json.dumps([commit, in_git(path), in_git(old_path)]).encode()
                if key not in known and readable:
                    found = driller.changes(commit, str(in_git(path)), in_git(old_path))
                    known[key] = fresh[key] = json.dumps(found).encode()
                yield json.loads(known[key]) if key in known else None
    finally:
        store.add(topic, fresh)


def mine_functions(history: History, paths: str | Iterable[str], *, cache: bool = True) -> History:
    """A History of the functions in these files or folders, each named ``path::function``.

    Only the commits that touch the files are visited, across renames. Overloads count as one function, and a function
    that is renamed or moves to another file starts afresh. It needs the repository itself.
    """
    history.require_contents("Reading functions")
    if not history.provenance.has_lines:
        raise CochangeError(
            "Reading functions needs line counts. Mine the history with lines=True."
        )
    files = _chosen(history, [paths] if isinstance(paths, str) else paths)
    texts = dict(read_files(history, set(files["path"]).__contains__))
    current = {
        path: functions_in(path, text.decode("utf-8", "ignore"))
        for path, text in texts.items()
        if text is not None and len(text) < MAX_SOURCE_BYTES and can_parse(path)
    }
    notes = []
    if skipped := sorted(set(files["path"]) - current.keys()):
        why = f"({skipped[0]}{', …' * (len(skipped) > 1)}): an unknown language, over 4 MB, or missing from the clone"
        if not current:
            raise CochangeError(
                f"Cannot read functions in {counted(len(skipped), 'file')} {why}. Name a source file."
            )
        notes.append(f"Skipped {counted(len(skipped), 'file')} {why}.")
    files = files[files["path"].isin(current)]
    visits = history.changes[
        history.changes["file"].isin(files["file"]) & history.changes["edited"]
    ]
    visits = visits.join(history.commits[["hash", "repository"]], on="commit").assign(
        counted=visits["added"].notna()
    )
    rows, unread = [], 0
    for source in history.provenance.sources:
        own = visits[visits["repository"] == source.name]
        homes = history.files["path"].array.take(own["file"].to_numpy())
        for found, commit, home in zip(
            _touched(source, own, cache), own["commit"].tolist(), homes, strict=True
        ):
            unread += found is None
            rows += [(commit, f"{home}::{name}", *rest) for name, *rest in found or ()]
    if unread:
        notes.append(f"Left out {counted(unread, 'change')} whose contents could not be read.")
    for note in notes:
        warn(note)
    changes = pd.DataFrame(rows, columns=["commit", "path", "status", "added", "deleted"])
    living = [
        (f"{path}::{f.name}", f.lines, f.complexity)
        for path, found in current.items()
        for f in found
    ]
    table = (
        pd.DataFrame(living, columns=["path", "lines", "complexity"])
        .groupby("path")
        .agg({"lines": "sum", "complexity": "max"})
    )
    names = pd.Index(sorted({*table.index, *changes["path"]}), name="path", dtype="str")
    table = table.reindex(names).reset_index()
    table = table.assign(file=table.index, alive=table["lines"].notna(), kind="text", marked="")
    changes = changes.assign(file=names.get_indexer(changes["path"]), old_path=None, edited=True)
    was = history.provenance
    step = f"Split {counted(len(current), 'file')} into {counted(int(table['alive'].sum()), 'function')}."
    return replace(
        history,
        changes=make_table(CHANGES, changes.sort_values(["commit", "file"])),
        files=make_table(FILES, table),
        merge_changes=make_table(MERGE_CHANGES),
        provenance=replace(
            was,
            unit="function",
            has_merges=False,
            notes=(*was.notes, *notes),
            steps=(*was.steps, step),
        ),
    )
