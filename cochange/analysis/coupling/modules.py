"""Whether change stays inside modules: folders of some depth, or components named by globs."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from cochange.analysis.incidence import change_edits, edits, incidence_of
from cochange.common.arguments import as_table
from cochange.common.defaults import ALPHA, MAX_FILES, MIN_SHARED
from cochange.common.grouping import aggregated
from cochange.common.pair_tables import both_ways
from cochange.common.public import public
from cochange.history import History, HistorySource, as_history
from cochange.reshape.components import (
    Components,
    balanced_depth,
    component_names,
    warn_of_idle_patterns,
)


class ModuleEdits(NamedTuple):
    """Which commits edited which files and modules."""

    by_file: sparse.csr_array  # files × commits, 1 for an edit
    by_module: sparse.csr_array  # modules × commits, counting the files edited
    module_of: np.ndarray  # each file's row in `by_module`
    names: np.ndarray  # each module's name
    commits: np.ndarray  # each column's commit


def module_edits(
    history: History, depth: int | None, components: Components | None, rows: pd.DataFrame
) -> ModuleEdits:
    """Some `edits` or `change_edits` of a History, added up by module."""
    warn_of_idle_patterns(history, components)
    seen = incidence_of(history, rows)
    depth = balanced_depth(history) if depth is None else depth
    name_of = component_names(history.files["path"], depth=depth, components=components)
    names, module_of = np.unique(np.array(name_of, dtype=object), return_inverse=True)
    files = len(name_of)
    membership = sparse.csr_array(
        (np.ones(files, "int32"), (module_of, np.arange(files))), shape=(len(names), files)
    )
    return ModuleEdits(
        by_file=seen.matrix,
        by_module=membership @ seen.matrix,
        module_of=module_of,
        names=names,
        commits=seen.commits,
    )


@public
def structure_matrix(
    history: HistorySource,
    *,
    depth: int | None = None,
    components: Components | None = None,
    max_files: int = MAX_FILES,
) -> pd.DataFrame:
    """The design structure matrix: how many commits each two modules share.

    Parameters
    ----------
    history, max_files
        As in `pairs`.
    depth, components
        What a module is, as in `by_component`.

    Returns
    -------
    DataFrame
        A row and a column for each module. The diagonal holds each module's own commits.

    Examples
    --------
    >>> import cochange as cc
    >>> matrix = cc.structure_matrix(cc.mine("example:flexflow"))
    >>> bool(matrix.loc["include", "src/ops"] == matrix.loc["src/ops", "include"])
    True
    """
    history = as_history(history)
    modules = module_edits(history, depth, components, edits(history, max_files=max_files))
    edited = np.flatnonzero(np.diff(modules.by_module.indptr))
    touched = modules.by_module[edited].minimum(1)
    shared = (touched @ touched.T).toarray().astype("int64")
    names = pd.Index(modules.names[edited], dtype="str")
    return pd.DataFrame(shared, index=names.rename("module"), columns=names)


def _commits_with_own_module(modules: ModuleEdits) -> np.ndarray:
    """For each file, its commits that edit another file of its module too."""
    edits_several = (modules.by_module > 1).astype("int32")
    met = (modules.by_file @ edits_several.T).tocoo()
    at_home = met.col == modules.module_of[met.row]
    counts = np.zeros(len(modules.module_of), "int64")
    counts[met.row[at_home]] = met.data[at_home]
    return counts


@public
def misplaced(
    history: HistorySource,
    *,
    depth: int | None = None,
    components: Components | None = None,
    min_shared: int = MIN_SHARED,
    max_files: int = MAX_FILES,
) -> pd.DataFrame:
    """Files that change with another module more often than with their own, the widest gap first.

    A file that is alone in its module is left out, since it has nothing to change with.

    Parameters
    ----------
    history, min_shared, max_files
        As in `pairs`.
    depth, components
        What a module is, as in `by_component`.

    Returns
    -------
    path, module, commits
    with_own
        Its commits that also edit another file of its module.
    other_module, with_other
        The other module that it changes with most, and in how many commits.
    changes_with_own, changes_with_other
        The same two counts in changes, of which a pull request is one.

    Examples
    --------
    >>> import cochange as cc
    >>> table = cc.misplaced(cc.mine("example:flexflow"))
    >>> bool((table["with_other"] > table["with_own"]).all())
    True
    """
    history = as_history(history)
    modules = module_edits(history, depth, components, edits(history, max_files=max_files))
    module_of = modules.module_of
    commits = np.diff(modules.by_file.indptr)
    with_own = _commits_with_own_module(modules)
    edited_files = np.bincount(module_of[commits > 0], minlength=len(modules.names))

    met = (modules.by_file @ modules.by_module.minimum(1).T).tocoo()
    kept = met.col != module_of[met.row]
    kept &= (met.data > with_own[met.row]) & (met.data >= min_shared)
    kept &= edited_files[module_of[met.row]] > 1
    file, other_module, with_other = met.row[kept], met.col[kept], met.data[kept]
    changed = module_edits(history, depth, components, change_edits(history, max_files=max_files))
    with_both = changed.by_file[file].multiply(changed.by_module.minimum(1)[other_module])
    table = pd.DataFrame(
        {
            "path": history.files["path"].array.take(file),
            "module": pd.array(modules.names[module_of[file]], dtype="str"),
            "commits": commits[file].astype("int64"),
            "with_own": with_own[file],
            "other_module": pd.array(modules.names[other_module], dtype="str"),
            "with_other": with_other.astype("int64"),
            "changes_with_own": _commits_with_own_module(changed)[file],
            "changes_with_other": np.asarray(with_both.sum(axis=1), "int64"),
        }
    )
    order = np.lexsort((other_module, file, with_own[file] - with_other))
    return table.take(order).drop_duplicates("path").reset_index(drop=True)


@public
def hubs(
    pairs: pd.DataFrame | HistorySource,
    *,
    depth: int | None = None,
    components: Components | None = None,
) -> pd.DataFrame:
    """How many significant partners each file has, the most first.

    Parameters
    ----------
    pairs
        The result of `pairs`, or a source or History to make it from.
    depth, components
        What a module is, as in `by_component`.

    Returns
    -------
    path, commits
    partners, modules
        The files that it changes with more than by chance, and the modules that they lie in.

    Examples
    --------
    >>> import cochange as cc
    >>> cc.hubs(cc.pairs(cc.mine("example:flexflow"))).columns.tolist()
    ['path', 'partners', 'modules', 'commits']
    """
    columns = ["file_a", "file_b", "commits_a", "commits_b"]
    pairs = as_table(pairs, "pairs", [*columns, "q_value"])
    sides = both_ways(pairs[columns][pairs["q_value"] < ALPHA])
    sides["module"] = component_names(sides["partner"], depth=depth, components=components)
    table = aggregated(
        sides.groupby("path"),
        partners=("partner", "size"),
        modules=("module", "nunique"),
        commits=("commits", "first"),
    ).reset_index()
    return table.sort_values(
        ["partners", "modules", "path"], ascending=[False, False, True], ignore_index=True
    )
