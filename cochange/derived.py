"""Making one History from another, so that all its tables still agree."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from cochange.common.ancestry import bridged
from cochange.common.schemas import make_table
from cochange.history import (
    CAUSES,
    DIFFS,
    GROUPING,
    IMPORTS,
    INHERITED,
    PARENTS,
    SURVIVING,
    TABLES,
    VERDICTS,
    History,
)

_PATH_COLUMNS = ("path", "old_path", "origin", "target")


def subset(
    history: History,
    *,
    commits: np.ndarray | None = None,
    files: np.ndarray | None = None,
    step: str = "",
) -> History:
    """The History of the commits and files that the boolean masks keep, with ``step`` recorded."""
    if commits is None:
        commits = np.ones(len(history.commits), bool)
    if files is None:
        files = np.ones(len(history.files), bool)
    masks = {"commit": np.asarray(commits, bool), "file": np.asarray(files, bool)}
    masks["parent"] = masks["commit"]
    new_numbers = {key: (np.cumsum(mask) - 1).astype("int32") for key, mask in masks.items()}

    def narrowed(table: pd.DataFrame) -> pd.DataFrame:
        keys = [key for key in masks if key in table]
        if not keys:
            return table
        kept = np.logical_and.reduce([masks[key][table[key].to_numpy()] for key in keys])
        if not kept.all():
            table = table[kept].reset_index(drop=True)
        return table.assign(**{key: new_numbers[key][table[key].to_numpy()] for key in keys})

    if step:
        history = with_step(history, step)
    history = replace(history, parents=bridged(history.parents, masks["commit"]))
    tables: dict = {name: narrowed(getattr(history, name)) for name in TABLES}
    return replace(history, **tables)


def with_step(history: History, step: str) -> History:
    """The History with one more reshape on record."""
    steps = (*history.provenance.steps, step)
    return replace(history, provenance=replace(history.provenance, steps=steps))


def with_paths(history: History, spell: Callable[[pd.Series], pd.Series]) -> History:
    """The History with ``spell`` applied to every column of paths."""

    def respelled(table: pd.DataFrame) -> pd.DataFrame:
        columns = [name for name in _PATH_COLUMNS if name in table]
        # An empty cell names no file.
        return table.assign(
            **{name: spell(table[name]).mask(table[name] == "", "") for name in columns}
        )

    tables: dict = {name: respelled(getattr(history, name)) for name in TABLES}
    return replace(history, **tables)


def inherited_table(rows: pd.DataFrame, changes: pd.DataFrame) -> pd.DataFrame:
    """Rows for ``inherited``: sorted, each commit and file once, and none that is an own edit."""

    def keys(table: pd.DataFrame) -> np.ndarray:
        return table["commit"].to_numpy("int64") << 32 | table["file"].to_numpy("int64")

    distinct, first = np.unique(keys(rows), return_index=True)
    is_own = pd.Index(distinct).isin(keys(changes)[changes["edited"].to_numpy(bool)])
    return make_table(INHERITED, rows.take(first[~is_own]))


def _regrouped_changes(grouping: pd.DataFrame, commit_of: np.ndarray) -> pd.DataFrame:
    duplicates = grouping["commit"][grouping["duplicate_of"].notna()]
    order = np.argsort(~np.isin(np.arange(len(commit_of)), duplicates), kind="stable")
    speakers = order[~pd.Index(commit_of[order]).duplicated(keep="last")]
    rows = grouping[grouping["commit"].isin(speakers)]
    return make_table(GROUPING, rows.assign(commit=commit_of[rows["commit"]]).sort_values("commit"))


def regrouped(
    history: History, *, commit_of: np.ndarray | None = None, file_of: np.ndarray | None = None
) -> History:
    """Finish a History whose commits or files were just grouped, given each old one's group.

    ``inherited`` and ``surviving`` are renumbered, and a group has the verdict of its last commit.
    It belongs to the change of its last commit that is no duplicate.
    The graph of commits or of imports no longer holds, and is emptied.
    """
    rows, surviving = history.inherited, history.surviving
    if commit_of is not None:
        rows = rows.assign(commit=commit_of[rows["commit"]])
        surviving = surviving.assign(commit=commit_of[surviving["commit"]])
        is_last = ~pd.Index(commit_of).duplicated(keep="last")
        verdicts = history.verdicts[is_last[history.verdicts["commit"]]]
        verdicts = make_table(VERDICTS, verdicts.assign(commit=commit_of[verdicts["commit"]]))
        grouping = _regrouped_changes(history.grouping, commit_of)
        history = replace(
            history,
            parents=make_table(PARENTS),
            verdicts=verdicts,
            grouping=grouping,
            diffs=make_table(DIFFS),
            causes=make_table(CAUSES),
        )
    if file_of is not None:
        rows = rows.assign(file=file_of[rows["file"]])
        surviving = surviving.assign(file=file_of[surviving["file"]])
        history = replace(history, imports=make_table(IMPORTS))
    surviving = make_table(SURVIVING, surviving.groupby(["commit", "file"], as_index=False).sum())
    return replace(history, inherited=inherited_table(rows, history.changes), surviving=surviving)
