"""Groups of files that change together, and how far the folders agree with them."""

from __future__ import annotations

import functools
import itertools
import math
from collections import Counter

import numpy as np
import pandas as pd
from scipy import special

from cochange.analysis.coupling.pairs import pairs
from cochange.common.arguments import as_table
from cochange.common.defaults import MAX_FILES, MIN_SHARED
from cochange.common.grouping import aggregated
from cochange.common.public import public
from cochange.history import HistorySource
from cochange.reshape.components import Components, component_names


@functools.lru_cache(maxsize=1)  # a report's table, figure and explorer all ask for the same
def _communities(edges: tuple[tuple[str, str, float], ...]) -> dict[str, int]:
    from graspologic_native import leiden

    if not edges:
        return {}
    _, community_of = leiden(list(edges), seed=1, iterations=4, trials=1)
    return community_of


def cluster_pairs(table: pd.DataFrame) -> pd.DataFrame:
    """`clusters` of a table of pairs that is already at hand."""
    ordered = table[["file_a", "file_b", "jaccard"]].sort_values(["file_a", "file_b"])
    columns = [column.tolist() for _, column in ordered.items()]
    community_of = _communities(tuple(zip(*columns, strict=True)))
    members: dict[int, list[str]] = {}
    for path in sorted(community_of):
        members.setdefault(community_of[path], []).append(path)
    largest_first = sorted(members.values(), key=len, reverse=True)
    paths = pd.array([path for some in largest_first for path in some], dtype="str")
    numbers = [number for number, some in enumerate(largest_first, 1) for _ in some]
    return pd.DataFrame({"path": paths, "cluster": np.array(numbers, "int64")})


@public
def clusters(
    history: HistorySource, *, min_shared: int = MIN_SHARED, max_files: int = MAX_FILES
) -> pd.DataFrame:
    """Groups of files that change together: Leiden communities of `pairs`, weighted by Jaccard.

    Parameters
    ----------
    history, min_shared, max_files
        As in `pairs`.

    Returns
    -------
    path
        Each file that is in a pair.
    cluster
        Numbered from 1, the largest first. The numbers are the same on every run.

    Examples
    --------
    >>> import cochange as cc
    >>> cc.clusters(cc.mine("example:flexflow")).columns.tolist()
    ['path', 'cluster']
    """
    return cluster_pairs(pairs(history, min_shared=min_shared, max_files=max_files))


def cluster_summary(
    table: pd.DataFrame, commits: pd.Series, *, depth: int, components: Components | None
) -> pd.DataFrame:
    """cluster, files, modules, module (the main one), module_share, busiest.

    ``table`` is from `clusters`, and ``commits`` is indexed by path.
    """
    modules = component_names(table["path"], depth=depth, components=components)
    rows = table.assign(module=pd.array(modules, dtype="str"), commits=table["path"].map(commits))
    rows["in_module"] = rows.groupby(["cluster", "module"])["path"].transform("size")
    main_module_first = rows.sort_values("in_module", ascending=False, kind="stable")
    result = aggregated(
        main_module_first.groupby("cluster"),
        files=("path", "size"),
        modules=("module", "nunique"),
        module=("module", "first"),
        module_share=("in_module", "first"),
    )
    result["module_share"] = result["module_share"] / result["files"]
    busiest_first = rows.sort_values("commits", ascending=False, kind="stable")
    result["busiest"] = busiest_first.groupby("cluster")["path"].first()
    return result.reset_index()


@public
def folder_agreement(
    clusters: pd.DataFrame | HistorySource,
    *,
    depth: int | None = None,
    components: Components | None = None,
) -> float:
    """How far the folders agree with the clusters, as adjusted mutual information.

    Parameters
    ----------
    clusters
        The result of `clusters`, or a source or History to make it from.
    depth, components
        What a module is, as in `by_component`.

    Returns
    -------
    float
        1 if they are alike, and 0 if they agree only as by chance. NaN if all the files lie in one
        folder or in one cluster, since nothing can then be compared.

    Examples
    --------
    >>> import cochange as cc
    >>> 0 < cc.folder_agreement(cc.clusters(cc.mine("example:flexflow"))) < 1
    True
    """
    clusters = as_table(clusters, "clusters", ["path", "cluster"])
    folders = component_names(clusters["path"], depth=depth, components=components)
    if len(set(folders)) < 2 or clusters["cluster"].nunique() < 2:
        return math.nan
    counts = clusters.groupby([np.array(folders), "cluster"]).size().unstack(fill_value=0)
    return _adjusted_mutual_information(counts.to_numpy())


# scikit-learn has this, but importing it would add over a second to every report.
def _adjusted_mutual_information(counts: np.ndarray) -> float:
    """(observed − expected) / (mean entropy − expected) of a cross table (Vinh et al. 2010)."""
    total, rows, columns = counts.sum(), counts.sum(axis=1), counts.sum(axis=0)
    row_entropy = special.entr(rows / total).sum()
    column_entropy = special.entr(columns / total).sum()
    joint_entropy = special.entr(counts / total).sum()
    observed = row_entropy + column_entropy - joint_entropy
    expected = _expected_mutual_information(rows, columns)
    most = (row_entropy + column_entropy) / 2
    if most - expected <= 1e-12:
        return 1.0
    return float((observed - expected) / (most - expected))


def _expected_mutual_information(rows: np.ndarray, columns: np.ndarray) -> float:
    """The mean over all tables with these sums, whose cells are hypergeometric."""
    n = rows.sum()
    log_factorial = special.gammaln(np.arange(n + 1) + 1)
    expected = 0.0
    sums = itertools.product(Counter(rows).items(), Counter(columns).items())
    for (a, such_rows), (b, such_columns) in sums:
        cell = np.arange(max(1, a + b - n), min(a, b) + 1)
        log_above = log_factorial[[a, b, n - a, n - b]].sum() - log_factorial[n]
        log_below = log_factorial[[cell, a - cell, b - cell, n - a - b + cell]].sum(axis=0)
        chance = np.exp(log_above - log_below)
        information = (chance * cell / n * np.log(n * cell / (a * b))).sum()
        expected += such_rows * such_columns * information
    return expected
