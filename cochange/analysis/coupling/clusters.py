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
from cochange.common.defaults import DEPTH, MAX_FILES, MIN_SHARED
from cochange.common.errors import notes_of, with_notes
from cochange.history import History
from cochange.reshape.groups import Components, component_names


@functools.lru_cache(maxsize=1)  # a report's table, figure and explorer all ask for the same
def _communities(edges: tuple[tuple[str, str, float], ...]) -> dict[str, int]:
    from graspologic_native import leiden

    return leiden(list(edges), seed=1, iterations=4, trials=1)[1] if edges else {}


def cluster_pairs(table: pd.DataFrame) -> pd.DataFrame:
    """`clusters` of a table of pairs that is already at hand."""
    ordered = table.sort_values(["file_a", "file_b"])
    edges = tuple(
        zip(*(ordered[name].tolist() for name in ("file_a", "file_b", "jaccard")), strict=True)
    )
    found = _communities(edges)
    result = pd.DataFrame(
        {"path": pd.array(list(found), dtype="str"), "cluster": np.array([*found.values()], int)}
    )
    groups = (
        result.groupby("cluster")["path"]
        .agg(["size", "min"])
        .sort_values(["size", "min"], ascending=[False, True])
    )
    result["cluster"] = groups.index.get_indexer(result["cluster"]).astype("int64") + 1
    return with_notes(
        result.sort_values(["cluster", "path"]).reset_index(drop=True), *notes_of(table)
    )


def clusters(
    history: History, *, min_shared: int = MIN_SHARED, max_files: int = MAX_FILES
) -> pd.DataFrame:
    """path and cluster for each file that is in a pair: Leiden communities of the pairs, weighted by Jaccard.

    Clusters are numbered from 1, the largest first, and are the same on every run.
    """
    return cluster_pairs(pairs(history, min_shared=min_shared, max_files=max_files))


def cluster_summary(
    table: pd.DataFrame, commits: pd.Series, *, depth: int, components: Components | None
) -> pd.DataFrame:
    """cluster, files, modules, module (the main one), module_share, busiest. ``commits`` is indexed by path."""
    modules = component_names(table["path"], depth=depth, components=components)
    rows = table.assign(module=pd.array(modules, dtype="str"), commits=table["path"].map(commits))
    rows["alike"] = rows.groupby(["cluster", "module"])["path"].transform("size")
    result = (
        rows.sort_values("alike", ascending=False, kind="stable")
        .groupby("cluster")
        .agg(
            files=("path", "size"),
            modules=("module", "nunique"),
            module=("module", "first"),
            module_share=("alike", "first"),
        )
    )
    busiest = (
        rows.sort_values("commits", ascending=False, kind="stable")
        .groupby("cluster")["path"]
        .first()
    )
    return result.assign(
        module_share=result["module_share"] / result["files"], busiest=busiest
    ).reset_index()


def folder_agreement(
    clusters: pd.DataFrame, *, depth: int = DEPTH, components: Components | None = None
) -> float:
    """Adjusted mutual information between `clusters` and the folders (or components): 1 if alike, 0 as by chance.

    NaN if all the files lie in one folder or in one cluster, since nothing can then be compared.
    """
    folders = component_names(clusters["path"], depth=depth, components=components)
    if len(set(folders)) < 2 or clusters["cluster"].nunique() < 2:
        return math.nan
    return _adjusted_mutual_information(
        pd.crosstab(np.array(folders), clusters["cluster"].to_numpy()).to_numpy()
    )


def _adjusted_mutual_information(counts: np.ndarray) -> float:
    """Vinh et al. (2010), equal to scikit-learn's, whose import alone would take a fifth of a small report's time."""
    n, rows, columns = counts.sum(), counts.sum(axis=1), counts.sum(axis=0)
    entropies = [special.entr(part / n).sum() for part in (rows, columns, counts)]
    log_factorial = special.gammaln(np.arange(n + 1) + 1)
    expected = 0.0
    for (a, of_a), (b, of_b) in itertools.product(Counter(rows).items(), Counter(columns).items()):
        k = np.arange(max(1, a + b - n), min(a, b) + 1)
        ways = log_factorial[[a, b, n - a, n - b]].sum() - log_factorial[n]
        chance = np.exp(ways - log_factorial[[k, a - k, b - k, n - a - b + k]].sum(axis=0))
        expected += of_a * of_b * (chance * k / n * np.log(n * k / (a * b))).sum()
    observed, most = entropies[0] + entropies[1] - entropies[2], (entropies[0] + entropies[1]) / 2
    return float((observed - expected) / (most - expected)) if most - expected > 1e-12 else 1.0
