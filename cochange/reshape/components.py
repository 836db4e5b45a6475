"""Components in the place of files: folders, globs or the owners in CODEOWNERS."""

from __future__ import annotations

import itertools
import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeGuard

import numpy as np
import pandas as pd

from cochange.classify.roles import roles, set_aside
from cochange.code.paths import role_by_path
from cochange.common.defaults import DEPTH
from cochange.common.errors import CochangeError, require_at_least
from cochange.common.notes import warn
from cochange.common.patterns import as_list, matches
from cochange.common.public import public
from cochange.common.schemas import make_table
from cochange.common.sources import locate
from cochange.common.textfiles import read_text
from cochange.common.wording import counted, listing
from cochange.derived import regrouped, with_step
from cochange.history import CHANGES, FILES, MERGE_CHANGES, History, HistorySource, as_history
from cochange.reshape.codeowners import HOSTS, MOST_CHARACTERS, Matcher, host_of, parse_rules
from cochange.reshape.configuration import reshaped
from cochange.reshape.groupfiles import File, composed, listed_globs, read_components

Components = str | os.PathLike[str] | Mapping[str, str | Iterable[str]]
TOP = "(top)"
OTHER = "(other)"
_DEEPEST_MODULES = 10


def _rules(components: Components, paths: list[str]) -> list[tuple[str, list[str]]]:
    """(component, globs), the first to be tried first. A component's adjacent rows are one rule."""
    rows = []
    if isinstance(components, Mapping):
        rows = [(name, glob) for name, globs in components.items() for glob in as_list(globs)]
    elif not _is_codeowners(components):  # whose idle rules are for `codeowners` to show
        for name, cell in read_components(components):
            globs = listed_globs(cell)
            is_one_path = len(globs) > 1 and matches(paths, cell).any()
            rows += [(name, glob) for glob in ([cell] if is_one_path else globs)]
    return [
        (name, [composed(glob) for _, glob in adjacent])
        for name, adjacent in itertools.groupby(rows, key=lambda row: row[0])
    ]


def warn_of_idle_patterns(history: History, components: Components | None) -> None:
    """Name each pattern that matches no file."""
    if components is None:
        return
    paths = list(map(composed, history.files["path"].tolist()))
    idle = [
        f"{glob!r} ({name})"
        for name, globs in _rules(components, paths)
        for glob in globs
        if not matches(paths, glob.removeprefix("!")).any()
    ]
    if idle:
        warn(f"No file matches {listing(idle)}. Patterns are in gitignore style.")


def _folder(path: str, depth: int) -> str:
    folders = path.split("/")[:-1]
    return "/".join(folders[:depth]) or TOP


def _least_depth(paths: pd.Series, weights: np.ndarray) -> int:
    """The least depth, from 2, that leaves no subfolders in a module with over half the weight."""
    for depth in range(DEPTH, _DEEPEST_MODULES):
        folders = np.array([_folder(path, depth) for path in paths], object)
        shares = pd.Series(weights).groupby(folders).transform("sum") / max(weights.sum(), 1)
        if not ((shares > 0.5).to_numpy() & (paths.str.count("/") > depth).to_numpy()).any():
            return depth
    return _DEEPEST_MODULES


def balanced_depth(history: History) -> int:
    """The default depth of modules: deep enough to divide the folder with most edits to code."""
    edited = history.changes["file"][history.changes["edited"]]
    edits = np.bincount(edited, minlength=len(history.files))
    is_code = roles(history) == "code"
    counts = is_code if is_code.any() else history.files["alive"].to_numpy()
    return _least_depth(history.files["path"][counts], edits[counts])


def _is_codeowners(components: Components) -> TypeGuard[File]:
    return not isinstance(components, Mapping) and "codeowners" in Path(components).name.lower()


def _by_owners(paths: list[str], file: File) -> list[str]:
    """Each path's owners in a CODEOWNERS file, as the name of a component."""
    place = locate(file).path.absolute()
    text = read_text(place, limit=MOST_CHARACTERS)
    host = host_of(str(place), text, paths)
    rules = parse_rules(text, host)
    if skipped := [str(rule.line) for rule in rules if rule.fault]:
        warn(f"{HOSTS[host]} skips these lines of {place.name}, and so do we: {listing(skipped)}.")
    matcher = Matcher(sorted(paths), host)
    owners = dict(zip(matcher.paths, matcher.owners(rules), strict=True))
    return [" ".join(owners[path]) or OTHER for path in paths]


def component_names(
    paths: pd.Series, *, depth: int | None = None, components: Components | None = None
) -> list[str]:
    """Each path's component: by the first glob that it matches, or its folder at ``depth``.

    With neither, the depth is chosen as in `balanced_depth`, from these paths alone.
    """
    codes, unique = paths.factorize()
    distinct = unique.tolist()
    if components is None:
        require_at_least(1, depth=depth)
        if depth is None:
            code = paths[np.array([role_by_path(path).name == "code" for path in paths], bool)]
            depth = _least_depth(code, np.ones(len(code)))
        names = np.array([_folder(path, depth) for path in distinct], dtype=object)
    elif _is_codeowners(components):
        names = np.array(_by_owners(distinct, components), dtype=object)
    else:
        names = np.full(len(distinct), OTHER, dtype=object)
        distinct = list(map(composed, distinct))
        for name, globs in reversed(_rules(components, distinct)):
            names[matches(distinct, globs)] = name
    return names[codes].tolist()


def summed_changes(changes: pd.DataFrame, files: pd.DataFrame) -> pd.DataFrame:
    """One row for each commit and file, where regrouping has made several."""
    groups = changes.groupby(["commit", "file"])
    # "A" sorts first, so an addition among the changes makes their sum one.
    table = groups.agg(status=("status", "min"), edited=("edited", "any"))
    table = table.join(groups[["added", "deleted"]].sum(min_count=1)).reset_index()
    paths = files["path"].array.take(table["file"].to_numpy())
    return make_table(CHANGES, table.assign(path=paths, old_path=None))


def _warn_of_empty_components(components: Components, names: pd.Series) -> None:
    used = set(names)
    empty = [name for name in dict(_rules(components, [])) if name not in used]
    if empty:
        warn(f"No file belongs to {', '.join(empty)}. Check the patterns, and their order.")


def _component_tables(history: History, names: pd.Series) -> tuple[pd.DataFrame, pd.DataFrame]:
    """``files`` and ``changes``, with each file put into the component that ``names`` gives it."""
    aside = set_aside(history)
    groups = history.files.assign(path=names, lines=history.files["lines"].mask(aside, 0))
    by_name = groups.groupby("path")
    files = by_name[["alive"]].any().join(by_name["lines"].sum(min_count=1)).reset_index()
    files = files.assign(file=files.index, kind="text", marked="", complexity=None)
    files = make_table(FILES, files)

    component_of = by_name.ngroup().to_numpy()
    changes = history.changes.assign(file=component_of[history.changes["file"]])
    is_first = changes["commit"] == changes.groupby("file")["commit"].transform("min")
    changes["status"] = np.where(is_first & (changes["status"] == "A"), "A", "M")
    return files, summed_changes(changes, files)


@public
def by_component(
    history: HistorySource, *, depth: int | None = None, components: Components | None = None
) -> History:
    """A History whose files are components: folders, or named sets of globs.

    A file brings its whole history to the component that its last name lies in. A component's size
    leaves out the files that `hotspots` sets aside. The cap on commit size still counts files.

    Parameters
    ----------
    history
        A source, or a History from `mine`.
    depth
        How many folder levels make a component. By default 2, or as many more as divide a folder
        that has most of the edits to code, such as src/package/.
    components
        A file (see the manual) or a mapping from name to globs, instead of ``depth``. The first
        match wins, and other files make up ``(other)``. A CODEOWNERS file groups files by owner.

    Returns
    -------
    History
        Each row of its ``files`` is a component.

    Examples
    --------
    >>> import cochange as cc
    >>> parts = cc.by_component(cc.mine("example:flexflow"), components={"ops": "src/ops/"})
    >>> parts.files["path"].tolist()
    ['(other)', 'ops']
    """
    history = as_history(history)
    if depth is not None and components is not None:
        raise CochangeError("Give depth or components, not both.")
    again = partial(by_component, depth=depth, components=components)
    depth = balanced_depth(history) if depth is None else depth
    alive = history.files["alive"]
    name_of = component_names(history.files["path"], depth=depth, components=components)
    names = pd.Series(name_of, dtype="str")
    if components is None:
        rule = f"folders of depth {depth}"
    else:
        warn_of_idle_patterns(history, components)
        _warn_of_empty_components(components, names)
        rule = f"globs; {(names[alive] == OTHER).sum():,} match none"
    files, changes = _component_tables(history, names)
    grouped = replace(
        history,
        files=files,
        changes=changes,
        merge_changes=make_table(MERGE_CHANGES),
        provenance=replace(history.provenance, unit="component", has_merges=False),
    )
    made = counted(files["alive"].sum(), "component")
    grouped = regrouped(grouped, file_of=pd.Index(files["path"]).get_indexer(names))
    step = f"Grouped {counted(alive.sum(), 'file')} into {made} ({rule})."
    return reshaped(history, with_step(grouped, step), again)
