"""A History whose rows are the functions in some files, so that every analysis works on them."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from cochange.code.outlines import can_outline, outline_of
from cochange.code.spans import Span
from cochange.common.arguments import Paths, as_paths
from cochange.common.errors import CochangeError, no_such_file
from cochange.common.notes import warn
from cochange.common.process.collector import without_collection
from cochange.common.public import public
from cochange.common.schemas import make_table
from cochange.common.wording import counted, listing
from cochange.git.snapshot import MAX_SOURCE_BYTES, read_files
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
from cochange.mining.details import line_history
from cochange.mining.lines.surviving import commit_rows, living_files
from cochange.mining.pasts.walking import continued, edits_of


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


def _own_lines(functions: list[Span], lines: np.ndarray) -> dict[str, np.ndarray]:
    """The file's lines by the name of the innermost function around them."""
    numbers: dict[str, int] = {}
    owners = np.full(len(lines), -1)
    for function in sorted(functions, key=lambda function: -len(function.lines)):
        number = numbers.setdefault(function.name, len(numbers))
        owners[function.lines.start - 1 : function.lines.stop - 1] = number
    return {name: lines[owners == number] for name, number in numbers.items()}


def changes_in(history: History, source: Source, current: dict[str, list[Span]]) -> pd.DataFrame:
    """commit, path, status, added and deleted for the functions of one source."""
    lines = line_history(source)
    paths = history.files["path"].tolist()
    groups = {
        f"{paths[file]}::{name}": own
        for file, standing in living_files(history, source, lines)
        for name, own in _own_lines(current.get(paths[file], []), standing).items()
    }
    edits = edits_of(lines, list(groups.values()), continued(lines, across_files=True))
    table = pd.DataFrame(
        {
            "commit": commit_rows(history, source, lines)[lines.row_commits[edits.rows]],
            "path": pd.array(list(groups), dtype="str").take(edits.groups),
            "status": np.where(np.diff(edits.groups, prepend=-1), "A", "M"),
            "added": edits.added,
            "deleted": edits.deleted,
        }
    )
    table = table[table["commit"].isin(history.changes["commit"])]  # no merge, and none left out
    by_change = table.groupby(["commit", "path"], as_index=False)  # a move has two rows
    return by_change.agg({"status": "first", "added": "sum", "deleted": "sum"})


def _warn_of_unread(history: History, files: pd.Series) -> None:
    changes = history.changes
    is_unread = changes["file"].isin(files) & changes["edited"] & changes["added"].isna()
    if unread := int(is_unread.sum()):
        warn(
            f"The contents of {counted(unread, 'change')} could not be read, so a function's "
            "commits from before that may be missing."
        )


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


def _functions_table(current: dict[str, list[Span]]) -> pd.DataFrame:
    """A row of ``files`` for each function at the revision."""
    rows = [
        (f"{path}::{function.name}", function.code_lines, function.complexity)
        for path, functions in current.items()
        for function in functions
    ]
    overloads = pd.DataFrame(rows, columns=["path", "lines", "complexity"]).groupby("path")
    table = overloads.agg({"lines": "sum", "complexity": "max"}).reset_index()
    table = table.assign(file=table.index, alive=True, kind="text", marked="")
    return make_table(FILES, table)


@public
def mine_functions(history: HistorySource, paths: Paths, *, cache: bool = True) -> History:
    """A History of the functions in these files or folders, each named ``path::function``.

    They are the functions at the revision. Each has the past of its lines, also from before it was
    renamed or moved. Overloads count as one function. It needs the repository itself.

    Parameters
    ----------
    history
        A repository, or its History with line counts.
    paths
        Files or folders, as the History spells them.
    cache
        Use the history of lines that mining has cached.

    Returns
    -------
    History
        Its ``files`` are functions, with ``lines`` of code and cyclomatic ``complexity``. Notes
        name the files that could not be parsed.

    Examples
    --------
    Inside a repository:

    >>> import cochange as cc
    >>> busiest = cc.hotspots(cc.mine_functions(cc.mine("."), "src/"), by="heat")
    """
    history = as_history(history)
    history.require_contents("Reading functions")
    if not history.provenance.has_lines:
        raise CochangeError("Reading functions needs line counts. Mine the history with them.")
    files = _chosen(history, as_paths(paths))
    with without_collection():
        current = _current_functions(history, set(files["path"]))
    _warn_of_unread(history, files["file"][files["path"].isin(current)])
    changes = pd.concat(
        changes_in(history, replace(source, cached=source.cached and cache), current)
        for source in history.provenance.sources
    )
    functions = _functions_table(current)
    numbers = pd.Index(functions["path"]).get_indexer(changes["path"])
    changes = changes.assign(file=numbers, old_path=None, edited=True)
    step = f"Split {counted(len(current), 'file')} into {counted(len(functions), 'function')}."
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
