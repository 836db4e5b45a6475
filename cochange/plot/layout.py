"""Which files a coupling map shows, and where. Each cluster gets a region, inside which close partners lie close."""

from __future__ import annotations

import posixpath
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd
import squarify

from cochange.analysis.coupling.clusters import cluster_pairs
from cochange.common.defaults import ALPHA
from cochange.common.figures.labels import short_names

_EDGES_PER_FILE = 4
_SMALLEST_CLUSTER = 3


@dataclass(frozen=True)
class Region:
    """A cluster's rectangle."""

    cluster: int  # 0 holds the files whose clusters have too few on the map
    name: str
    x: float
    y: float
    width: float
    height: float


@dataclass(frozen=True)
class Map:
    """Files at places, with y growing downwards."""

    paths: list[str]
    places: np.ndarray
    clusters: np.ndarray
    edges: pd.DataFrame  # rows of the pairs, with the positions ``a`` and ``b`` of their files
    regions: list[Region]


def _strongest(pairs: pd.DataFrame, files: int) -> pd.DataFrame:
    """The pairs among the files of the strongest pairs, which must be significant unless hardly any pair is."""
    significant = pairs[pairs["q_value"] < ALPHA]
    pairs = significant if len(significant) >= 10 else pairs
    pairs = pairs.take(np.argsort(-(pairs["shared"] * pairs["jaccard"]).to_numpy(), kind="stable"))
    chosen: set[str] = set()
    for pair in zip(pairs["file_a"].tolist(), pairs["file_b"].tolist(), strict=True):
        if len(chosen) + sum(path not in chosen for path in pair) <= files:
            chosen.update(pair)
        if len(chosen) >= files - 1:
            break
    return pairs[pairs["file_a"].isin(chosen) & pairs["file_b"].isin(chosen)]


def _spread(lengths: np.ndarray) -> np.ndarray:
    """Points in the unit square whose distances follow the shortest paths: stress majorization, from a circle."""
    count = len(lengths)
    for via in range(count):
        lengths = np.minimum(lengths, lengths[:, via, None] + lengths[via])
    lengths = np.minimum(lengths, lengths[np.isfinite(lengths)].max() + 1)
    weights = 1 / np.where(lengths > 0, lengths, np.inf) ** 2
    turn = np.arange(count) * 2.4
    points = np.exp(1j * turn) * np.sqrt(np.arange(count) + 1)
    for _ in range(60 * (count > 1)):
        apart = points[:, None] - points
        targets = points + lengths * apart / np.maximum(np.abs(apart), 1e-9)
        points = (points + (weights * targets).sum(axis=1) / weights.sum(axis=1)) / 2
    # Ranks fill the square evenly, where a few outliers would squeeze the rest together.
    ranks = np.argsort(
        np.argsort(np.column_stack([points.real, points.imag]).round(6), 0, kind="stable"), 0
    )
    return (ranks + 0.5) / count


def _separated(
    places: np.ndarray, boxes: np.ndarray, low: np.ndarray, high: np.ndarray
) -> np.ndarray:
    """Push overlapping boxes apart, each pair along the axis where that takes least, and keep them in bounds."""
    room = (boxes[:, None] + boxes) / 2
    tie = np.sign(np.arange(len(places))[:, None] - np.arange(len(places)))[..., None]
    for _ in range(80):
        places = np.clip(
            places,
            np.minimum(low + boxes / 2, (low + high) / 2),
            np.maximum(high - boxes / 2, (low + high) / 2),
        )
        apart = places[:, None] - places
        overlap = (room - np.abs(apart)) * np.abs(tie)
        hit = (overlap > 1e-6).all(axis=2, keepdims=True)
        if not hit.any():
            break
        cost = overlap / room
        places = places + 0.6 * (
            hit
            * (cost == cost.min(2, keepdims=True))
            * overlap
            * np.where(apart, np.sign(apart), tie)
        ).sum(1)
    return places


def _name(paths: list[str]) -> str:
    folders = Counter(posixpath.dirname(path) or "(top)" for path in paths).most_common(2)
    both = ", ".join(name for name, count in folders if 4 * count >= len(paths))
    return both if 0 < len(both) <= 30 else folders[0][0]


def coupling_map(
    pairs: pd.DataFrame,
    *,
    files: int,
    size: tuple[float, float],
    letter: tuple[float, float],
    longest: int,
) -> Map:
    """Lay out at most ``files`` files in a rectangle of ``size``, with room for labels of ``longest`` letters."""
    edges = _strongest(pairs, files)
    paths = sorted({*edges["file_a"], *edges["file_b"]})
    edges = edges.assign(
        a=pd.Index(paths).get_indexer(edges["file_a"]),
        b=pd.Index(paths).get_indexer(edges["file_b"]),
    )
    clusters = cluster_pairs(pairs).set_index("path")["cluster"].reindex(paths).to_numpy("int64")
    clusters = np.where(np.bincount(clusters)[clusters] >= _SMALLEST_CLUSTER, clusters, 0)
    lengths = np.full((len(paths), len(paths)), np.inf)
    lengths[edges["a"], edges["b"]] = lengths[edges["b"], edges["a"]] = (
        2 - edges["jaccard"].to_numpy()
    )
    np.fill_diagonal(lengths, 0)
    boxes = np.array(
        [
            ((min(len(name), longest) + 1.5) * letter[0], 2.6 * letter[1])
            for name in short_names(paths)
        ]
    )
    counts = Counter(clusters.tolist()).most_common()
    stretch = 1.8  # labels are wide, so regions should be too
    areas = [boxes[clusters == cluster, 0].sum() + 24 * letter[0] for cluster, _ in counts]
    cells = (
        squarify.squarify(
            squarify.normalize_sizes(areas, size[0] / stretch, size[1]),
            0,
            0,
            size[0] / stretch,
            size[1],
        )
        if counts
        else []
    )
    places, regions = np.zeros((len(paths), 2)), []
    for (cluster, _), cell in zip(counts, cells, strict=True):
        members = np.flatnonzero(clusters == cluster)
        name = _name([paths[member] for member in members]) if cluster else "others"
        regions.append(
            Region(cluster, name, cell["x"] * stretch, cell["y"], cell["dx"] * stretch, cell["dy"])
        )
        low = np.array([cell["x"] * stretch + letter[0], cell["y"] + 1.8 * letter[1]])
        high = np.array(
            [
                (cell["x"] + cell["dx"]) * stretch - letter[0],
                cell["y"] + cell["dy"] - 0.4 * letter[1],
            ]
        )
        spread = low + (high - low) * _spread(lengths[np.ix_(members, members)])
        places[members] = _separated(spread, boxes[members], low, high)
    ends = pd.Series(edges[["a", "b"]].to_numpy().ravel())
    among_best = (
        (ends.groupby(ends).cumcount() < _EDGES_PER_FILE).to_numpy().reshape(-1, 2).any(axis=1)
    )
    return Map(paths, places, clusters, edges[among_best], regions)
