"""Whether change stays inside modules. A module is a folder of some depth, or a component from a file of globs."""

from __future__ import annotations

import numpy as np
import pandas as pd
from scipy import sparse

from cochange.analysis.incidence import edits, incidence
from cochange.common.defaults import ALPHA, DEPTH, MAX_FILES, MIN_SHARED
from cochange.common.pair_tables import both_ways
from cochange.history import History
from cochange.reshape.groups import Components, component_names


def module_edits(
    history: History, depth: int, components: Components | None, max_files: int
) -> tuple[sparse.csr_array, sparse.csr_array, np.ndarray, np.ndarray, np.ndarray]:
    """Files × commits; modules × commits, counting files; each file's module; their names; each column's commit."""
    seen = incidence(history, max_files=max_files)
    names = np.array(
        component_names(history.files["path"], depth=depth, components=components), dtype=object
    )
    modules, module_of = np.unique(names, return_inverse=True)
    at = (module_of, np.arange(len(names)))
    member = sparse.csr_array((np.ones(len(names), "int32"), at), shape=(len(modules), len(names)))
    return seen.matrix, member @ seen.matrix, module_of, modules, seen.commits


def telling_depth(history: History) -> int:
    """The least folder depth, from the default on, at which no one folder takes over half of the edits."""
    edited = np.bincount(edits(history)["file"], minlength=len(history.files))
    paths, weights = history.files["path"][edited > 0], pd.Series(edited[edited > 0])

    def largest(depth: int) -> int:
        return max(weights.groupby(np.array(component_names(paths, depth=depth))).sum(), default=0)

    return next((depth for depth in range(DEPTH, 9) if 2 * largest(depth) <= weights.sum()), DEPTH)


def structure_matrix(
    history: History,
    *,
    depth: int = DEPTH,
    components: Components | None = None,
    max_files: int = MAX_FILES,
) -> pd.DataFrame:
    """The design structure matrix: the commits that each two modules share, and each one's own on the diagonal."""
    _, by_module, _, modules, _ = module_edits(history, depth, components, max_files)
    edited = np.flatnonzero(np.diff(by_module.indptr))
    touched = by_module[edited].minimum(1)
    names = pd.Index(modules[edited], dtype="str")
    return pd.DataFrame(
        (touched @ touched.T).toarray().astype("int64"), names.rename("module"), names
    )


def misplaced(
    history: History,
    *,
    depth: int = DEPTH,
    components: Components | None = None,
    min_shared: int = MIN_SHARED,
    max_files: int = MAX_FILES,
) -> pd.DataFrame:
    """Files that change with another module more often than with their own, the widest gap first.

    A file that is alone in its module is left out, since it has nothing to change with.

    Returns
    -------
    path, module, commits
    with_own
        Its commits that also edit another file of its module.
    other_module, with_other
        The other module that it changes with most, and in how many commits (at least ``min_shared``).
    """
    by_file, by_module, module_of, modules, _ = module_edits(history, depth, components, max_files)
    commits = np.diff(by_file.indptr)
    with_own = np.zeros(len(commits), "int64")
    crowded = (by_file @ (by_module > 1).astype("int32").T).tocoo()
    at_home = crowded.col == module_of[crowded.row]
    with_own[crowded.row[at_home]] = crowded.data[at_home]
    met = (by_file @ by_module.minimum(1).T).tocoo()
    has_company = np.bincount(module_of[commits > 0], minlength=len(modules))[module_of] > 1
    kept = (
        (met.col != module_of[met.row]) & (met.data > with_own[met.row]) & (met.data >= min_shared)
    )
    kept &= has_company[met.row]
    file = met.row[kept]
    table = pd.DataFrame(
        {
            "path": history.files["path"].array.take(file),
            "module": pd.array(modules[module_of[file]], dtype="str"),
            "commits": commits[file].astype("int64"),
            "with_own": with_own[file],
            "other_module": pd.array(modules[met.col[kept]], dtype="str"),
            "with_other": met.data[kept].astype("int64"),
        }
    )
    order = np.lexsort((met.col[kept], file, with_own[file] - met.data[kept]))
    return table.take(order).drop_duplicates("path").reset_index(drop=True)


def hubs(
    pairs: pd.DataFrame, *, depth: int = DEPTH, components: Components | None = None
) -> pd.DataFrame:
    """Each file's significant partners in a table of `pairs`, the most first.

    Columns: path, partners, modules (that the partners lie in), commits.
    """
    sides = both_ways(pairs[pairs["q_value"] < ALPHA])
    sides["module"] = component_names(sides["partner"], depth=depth, components=components)
    table = sides.groupby("path", as_index=False).agg(
        partners=("partner", "size"), modules=("module", "nunique"), commits=("commits", "first")
    )
    return table.sort_values(
        ["partners", "modules", "path"], ascending=[False, False, True]
    ).reset_index(drop=True)
