"""What a work can be held against: more rows on the same weights, and shapes of about its cost."""

from __future__ import annotations

import numpy as np
import pandas as pd

NEIGHBOURS = 4
REACH = 16.0
"""A neighbour's FLOPs and bytes are each within this factor."""

_MAX_COMPARED = 2000


def taller_peers(works: pd.DataFrame) -> pd.DataFrame:
    """``peer_m`` and ``peer_median`` of the fastest product with more rows on such weights."""
    weights = ["device", "dtype", "batch", "n", "k"]
    products = works[(works["kind"] == "matmul") & (works["median"] > 0)].dropna(
        subset=[*weights, "m"]
    )
    by_rows = (
        products.groupby([*weights, "m"], as_index=False)["median"]
        .min()
        .iloc[::-1]
        .reset_index(drop=True)
    )
    same = [by_rows[column] for column in weights]
    fastest = by_rows["median"].groupby(same).cummin()
    holder = by_rows["m"].where(by_rows["median"] == fastest).groupby(same).ffill()
    by_rows = by_rows.assign(
        peer_m=holder.groupby(same).shift(), peer_median=fastest.groupby(same).shift()
    )
    joined = products[[*weights, "m"]].merge(by_rows, how="left").set_index(products.index)
    return joined[["peer_m", "peer_median"]].astype(float).reindex(works.index)


def _nearest(gaps: np.ndarray, allowed: np.ndarray, values: np.ndarray, least: int) -> float:
    rows = np.flatnonzero(allowed)
    if len(rows) > NEIGHBOURS:
        rows = rows[np.argpartition(gaps[rows], NEIGHBOURS)[:NEIGHBOURS]]
    return float(np.median(values[rows])) if len(rows) >= least else np.nan


def neighbour_efficiency(works: pd.DataFrame) -> pd.DataFrame:
    """The median efficiency of the nearest shapes: ``nearby`` on any path, ``elsewhere`` on others.

    In a log of very many shapes, only those that lose the most are looked up.
    """
    result = pd.DataFrame(np.nan, index=works.index, columns=["nearby", "elsewhere"])
    usable = works[works["efficiency"] > 0]
    wanted = usable.index.isin(usable.nlargest(_MAX_COMPARED, "lost").index)
    for rows in usable.groupby(["device", "kind", "dtype"]).indices.values():
        alike = usable.iloc[rows]
        flops, bytes = np.log1p(alike["flops"].to_numpy()), np.log1p(alike["bytes"].to_numpy())
        efficiency, path = alike["efficiency"].to_numpy(), alike["path"].to_numpy()
        places, found = np.flatnonzero(wanted[rows]), []
        for place in places:
            gaps = np.maximum(np.abs(flops - flops[place]), np.abs(bytes - bytes[place]))
            near = gaps <= np.log(REACH)
            near[place] = False
            found.append(
                (
                    _nearest(gaps, near, efficiency, 2),
                    _nearest(gaps, near & (path != path[place]), efficiency, 1),
                )
            )
        if found:
            result.loc[alike.index[places]] = found
    return result
