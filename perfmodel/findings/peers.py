"""What a shape can be held against: more rows on the same weights, and shapes of about its cost."""

from __future__ import annotations

import numpy as np
import pandas as pd

SLOWER = 1.5
"""A shape, path or dtype is slow at this many times what its peers take."""

NEIGHBOURS = 4
REACH = 16.0
"""A neighbour's FLOPs and bytes are each within this factor."""

_MAX_COMPARED = 2000
_WEIGHTS = ["device", "dtype", "batch", "n", "k"]


def taller_peers(shapes: pd.DataFrame) -> pd.DataFrame:
    """``peer_m`` and ``peer_median`` of the fastest product with more rows on such weights."""
    keys = [*_WEIGHTS, "m"]
    products = shapes[(shapes["kind"] == "matmul") & (shapes["median"] > 0)].dropna(subset=keys)
    by_rows = products.groupby(keys, as_index=False)["median"].min()
    tallest_first = by_rows.iloc[::-1].reset_index(drop=True)
    same_weights = [tallest_first[column] for column in _WEIGHTS]
    fastest_so_far = tallest_first["median"].groupby(same_weights).cummin()
    is_fastest_so_far = tallest_first["median"] == fastest_so_far
    its_rows = tallest_first["m"].where(is_fastest_so_far).groupby(same_weights).ffill()
    peers = tallest_first.assign(
        peer_m=its_rows.groupby(same_weights).shift(),
        peer_median=fastest_so_far.groupby(same_weights).shift(),
    )
    joined = products[keys].merge(peers, how="left").set_index(products.index)
    return joined[["peer_m", "peer_median"]].astype(float).reindex(shapes.index)


def slowness_by_operator(typed: pd.DataFrame, others: pd.DataFrame) -> pd.Series:
    """For each operator in both, how many times as long it takes in ``typed`` for its work.

    A shape is held against the one nearest in size, whose time is scaled up to it, never down.
    """
    ours, theirs = (
        rows.loc[(rows["median"] > 0) & rows["known"], ["operator", "kind", "median", "flops"]]
        .assign(size=np.log1p(rows["bytes"]))
        .dropna()
        .sort_values("size")
        for rows in (typed, others)
    )
    theirs["their_size"] = theirs["size"]
    pairs = pd.merge_asof(
        ours,
        theirs,
        on="size",
        by=["operator", "kind"],
        direction="nearest",
        tolerance=np.log(REACH),
        suffixes=("", "_other"),
    ).dropna()
    more_flops = (pairs["flops"] + 1) / (pairs["flops_other"] + 1)
    more_work = np.maximum(np.exp(pairs["size"] - pairs["their_size"]), more_flops)
    expected = pairs["median_other"] * more_work.clip(lower=1)
    return (pairs["median"] / expected).groupby(pairs["operator"]).median()


def _median_of_nearest(values: np.ndarray, gaps: np.ndarray, allowed: np.ndarray) -> float:
    rows = np.flatnonzero(allowed)
    if len(rows) > NEIGHBOURS:
        rows = rows[np.argpartition(gaps[rows], NEIGHBOURS)[:NEIGHBOURS]]
    return float(np.median(values[rows])) if len(rows) else np.nan


def _neighbours_of(
    place: int, costs: np.ndarray, efficiency: np.ndarray, path: np.ndarray
) -> tuple[float, float]:
    """``nearby`` and ``elsewhere`` of one shape. ``costs`` has rows of log FLOPs and log bytes."""
    gaps = np.abs(costs - costs[:, [place]]).max(axis=0)
    is_other = np.arange(len(gaps)) != place
    in_reach = is_other & (gaps <= np.log(REACH))
    elsewhere = _median_of_nearest(efficiency, gaps, in_reach & (path != path[place]))
    if in_reach.sum() >= 2:
        return _median_of_nearest(efficiency, gaps, in_reach), elsewhere
    # Far smaller shapes are fair peers too, since size only makes a roof easier to reach.
    smaller = in_reach | (is_other & (costs <= costs[:, [place]]).all(axis=0))
    nearby = _median_of_nearest(efficiency, gaps, smaller) if smaller.sum() >= 2 else np.nan
    return nearby, elsewhere


def neighbour_efficiency(shapes: pd.DataFrame) -> pd.DataFrame:
    """The median efficiency of the nearest shapes: ``nearby`` on any path, ``elsewhere`` on others.

    In a log of very many shapes, only those that lose the most are looked up.
    """
    result = pd.DataFrame(np.nan, index=shapes.index, columns=["nearby", "elsewhere"])
    usable = shapes[shapes["efficiency"] > 0]
    wanted = usable.index.isin(usable.nlargest(_MAX_COMPARED, "lost").index)
    for rows in usable.groupby(["device", "kind", "dtype"]).indices.values():
        alike = usable.iloc[rows]
        costs = np.log1p(np.array([alike["flops"], alike["bytes"]]))
        efficiency, path = alike["efficiency"].to_numpy(), alike["path"].to_numpy()
        places = np.flatnonzero(wanted[rows])
        if len(places):
            found = [_neighbours_of(place, costs, efficiency, path) for place in places.tolist()]
            result.loc[alike.index[places]] = found
    return result
