"""Groups of files that change together, and how far the folders agree with them."""

from __future__ import annotations

import math

import numpy as np
import pandas as pd

from cochange.analysis.pairs import pairs
from cochange.defaults import DEPTH, MAX_FILES, MIN_SHARED
from cochange.errors import notes_of, with_notes
from cochange.history import History
from cochange.reshape.groups import Components, component_names


def cluster_pairs(table: pd.DataFrame) -> pd.DataFrame:
    """`clusters` of a table of pairs that is already at hand."""
    from graspologic_native import leiden

    ordered = table.sort_values(["file_a", "file_b"])
    edges = list(zip(*(ordered[name].tolist() for name in ("file_a", "file_b", "jaccard")), strict=True))
    found = leiden(edges, seed=1, iterations=4, trials=1)[1] if edges else {}
    result = pd.DataFrame({"path": pd.array(list(found), dtype="str"), "cluster": np.array([*found.values()], int)})
    groups = (
        result.groupby("cluster")["path"].agg(["size", "min"]).sort_values(["size", "min"], ascending=[False, True])
    )
    result["cluster"] = groups.index.get_indexer(result["cluster"]).astype("int64") + 1
    return with_notes(result.sort_values(["cluster", "path"]).reset_index(drop=True), *notes_of(table))


def clusters(history: History, *, min_shared: int = MIN_SHARED, max_files: int = MAX_FILES) -> pd.DataFrame:
    """path and cluster for each file that is in a pair: Leiden communities of the pairs, weighted by Jaccard.

    Clusters are numbered from 1, the largest first, and are the same on every run.
    """
    return cluster_pairs(pairs(history, min_shared=min_shared, max_files=max_files))


def folder_agreement(clusters: pd.DataFrame, *, depth: int = DEPTH, components: Components | None = None) -> float:
    """Adjusted mutual information between `clusters` and the folders (or components): 1 if alike, 0 as by chance.

    NaN if all the files lie in one folder or in one cluster, since nothing can then be compared.
    """
    folders = component_names(clusters["path"], depth=depth, components=components)
    if len(set(folders)) < 2 or clusters["cluster"].nunique() < 2:
        return math.nan
    from sklearn.metrics import adjusted_mutual_info_score

    return float(adjusted_mutual_info_score(folders, clusters["cluster"].to_numpy()))
