"""A History whose rows are the functions in some files, so that every analysis works on them."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from dataclasses import replace
from importlib.metadata import version

import pandas as pd

from cochange.code.outlines import can_outline, outline_of
from cochange.code.spans import Span
from cochange.common.errors import CochangeError, no_such_file
from cochange.common.notes import warn
from cochange.common.progress import progress
from cochange.common.public import public
from cochange.common.schemas import make_table
from cochange.common.wording import counted, listing
from cochange.git.cache import digest, store_of
from cochange.git.snapshot import MAX_SOURCE_BYTES, objects_of, read_files
from cochange.history import (
    CHANGES,
    FILES,
    IMPORTS,
    INHERITED,
    MERGE_CHANGES,
    SURVIVING,
    History,
    HistorySource,
    Source,
    as_history,
)
from cochange.mining.functions.parsing import FunctionChange, drill

_PARSER_VERSION = 3  # of our own part of the parsing, so that the cache serves no older result


def _files_named(paths: list[str]) -> str:
    return f"{counted(len(paths), 'file')} ({listing(paths)})"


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


def _changes_by_visit(
    source: Source, visits: pd.DataFrame, *, cache: bool
) -> Iterator[tuple[list[FunctionChange], bool] | None]:
    """`Driller.changes` for each visit, or None where the clone lacks the contents."""
    store = store_of(source.location, cache=cache)
    topic = f"functions-{digest(version('lizard'), _PARSER_VERSION)}"
    known, fresh = store.answers(topic), {}
    rows = visits[["hash", "path", "old_path", "readable"]].itertuples(index=False)
    try:
        with objects_of(source) as objects, drill(objects) as driller:
            for commit, shown, old_shown, readable in progress(
                rows, what="Functions", unit="changes", total=len(visits)
            ):
                path = source.path_in_repository(shown)
                old_path = None if pd.isna(old_shown) else source.path_in_repository(old_shown)
                key = json.dumps([commit, path, old_path]).encode()
                if key not in known and readable:
                    changes = driller.changes(commit, path, old_path)
                    known[key] = fresh[key] = json.dumps(changes).encode()
                if key in known:
                    found, is_whole = json.loads(known[key])
                    yield [FunctionChange(*fields) for fields in found], is_whole
                else:
                    yield None
    finally:
        store.add(topic, fresh)


def _function_changes(history: History, files: pd.DataFrame, *, cache: bool) -> pd.DataFrame:
    """commit, path, status, added and deleted for the files' functions."""
    changes = history.changes
    visits = changes[changes["file"].isin(files["file"]) & changes["edited"]]
    visits = visits.join(history.commits[["hash", "repository"]], on="commit")
    visits = visits.assign(readable=visits["added"].notna())
    rows = []
    unread = half_read = 0
    for source in history.provenance.sources:
        own = visits[visits["repository"] == source.name]
        homes = history.files["path"].array.take(own["file"].to_numpy())
        results = _changes_by_visit(source, own, cache=cache)
        for result, commit, home in zip(results, own["commit"].tolist(), homes, strict=True):
            if result is None:
                unread += 1
                continue
            found, is_whole = result
            if not is_whole:
                half_read += 1
            for name, status, added, deleted in found:
                rows.append((commit, f"{home}::{name}", status, added, deleted))
    table = pd.DataFrame(rows, columns=["commit", "path", "status", "added", "deleted"])
    if unread:
        warn(f"Left out {counted(unread, 'change')} whose contents could not be read.")
    if half_read:
        warn(
            f"In {counted(half_read, 'change')} of {len(visits):,}, the file could not be parsed "
            "to its end, so some functions have too few commits."
        )
    return table


def _current_functions(history: History, paths: set[str]) -> dict[str, list[Span]]:
    """The functions at the revision of each file in a known language."""
    parses = {
        path: outline_of(path, content)
        for path, content in sorted(read_files(history, paths.__contains__))
        if content is not None and len(content) < MAX_SOURCE_BYTES and can_outline(path)
    }
    if skipped := sorted(paths - parses.keys()):
        why = f"{_files_named(skipped)}: an unknown language, over 4 MB, or missing from the clone"
        if not parses:
            raise CochangeError(f"Cannot read functions in {why}. Name a source file.")
        warn(f"Skipped {why}.")
    if broken := [path for path, found in parses.items() if not found.is_whole]:
        warn(f"Could not parse {_files_named(broken)} to the end, so functions may be missing.")
    if empty := [path for path, found in parses.items() if found.is_whole and not found.functions]:
        warn(f"Found no function in {_files_named(empty)}.")
    return {path: found.functions for path, found in parses.items()}


def _functions_table(current: dict[str, list[Span]], changed: pd.Series) -> pd.DataFrame:
    """A row of ``files`` for each function that exists now or was ever changed."""
    rows = [
        (f"{path}::{function.name}", function.code_lines, function.complexity)
        for path, functions in current.items()
        for function in functions
    ]
    overloads = pd.DataFrame(rows, columns=["path", "lines", "complexity"]).groupby("path")
    living = overloads.agg({"lines": "sum", "complexity": "max"})
    names = pd.Index(sorted({*living.index, *changed}), name="path", dtype="str")
    table = living.reindex(names).reset_index()
    table = table.assign(file=table.index, alive=table["lines"].notna(), kind="text", marked="")
    return make_table(FILES, table)


@public
def mine_functions(
    history: HistorySource, paths: str | Iterable[str], *, cache: bool = True
) -> History:
    """A History of the functions in these files or folders, each named ``path::function``.

    Only the commits that touch the files are visited, across renames. Overloads count as one
    function, and a function that is renamed or moves to another file starts afresh. It needs the
    repository itself.

    Parameters
    ----------
    history
        A repository, or its History with line counts.
    paths
        Files or folders, as the History spells them.
    cache
        Parse only the changes that no earlier run has seen.

    Returns
    -------
    History
        Its ``files`` are functions, with ``lines`` of code and cyclomatic ``complexity``. Notes
        name the files that could not be parsed.

    Examples
    --------
    Inside a repository:

    >>> import cochange as cc
    >>> busiest = cc.hotspots(cc.mine_functions(cc.mine("."), "src/"))
    """
    history = as_history(history)
    history.require_contents("Reading functions")
    if not history.provenance.has_lines:
        raise CochangeError("Reading functions needs line counts. Mine the history with them.")
    files = _chosen(history, [paths] if isinstance(paths, str) else paths)
    current = _current_functions(history, set(files["path"]))
    parsed = files[files["path"].isin(current)]
    changes = _function_changes(history, parsed, cache=cache)
    functions = _functions_table(current, changes["path"])
    numbers = pd.Index(functions["path"]).get_indexer(changes["path"])
    changes = changes.assign(file=numbers, old_path=None, edited=True)
    living = int(functions["alive"].sum())
    step = f"Split {counted(len(current), 'file')} into {counted(living, 'function')}."
    provenance = replace(
        history.provenance,
        unit="function",
        has_merges=False,
        steps=(*history.provenance.steps, step),
    )
    return replace(
        history,
        changes=make_table(CHANGES, changes.sort_values(["commit", "file"])),
        files=functions,
        merge_changes=make_table(MERGE_CHANGES),
        inherited=make_table(INHERITED),
        imports=make_table(IMPORTS),
        surviving=make_table(SURVIVING),
        provenance=provenance,
    )
