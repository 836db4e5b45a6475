"""Which files a coupling map shows, and where.

The files of the strongest pairs are chosen. Each cluster gets a rectangle of a treemap, as large as
its labels need. Inside it, files are placed so that close partners lie close, and are then pushed
apart until their labels do not overlap. Nothing is random, so a map is the same on every run.
"""

from __future__ import annotations

import posixpath
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import squarify

from cochange.analysis.coupling.clusters import cluster_pairs
from cochange.common.defaults import ALPHA
from cochange.common.escaping import printable
from cochange.common.figures.labels import short_names, wrapped
from cochange.common.membership import is_among
from cochange.common.pair_tables import commits_by_path, path_pairs

_EDGES_PER_FILE = 4
_SMALLEST_CLUSTER = 3
_OTHERS = "others"
_FEWEST_SIGNIFICANT = 10
_GOLDEN_ANGLE = 2.4
_SPREADING_ROUNDS = 60
_SEPARATING_ROUNDS = 80
_PUSH = 0.6  # the part of an overlap that each of two boxes moves by in a round
_STRETCH = 1.8  # labels are wide, so regions should be too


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
    all_clusters: pd.DataFrame  # `named_clusters`, also of the files that are not drawn
    pairs: int  # the strong pairs among the files, of which ``edges`` are drawn

    @property
    def thinning(self) -> str:
        """A sentence on the lines that are left out, if any are."""
        if len(self.edges) == self.pairs:
            return ""
        return (
            f"Each file keeps its {_EDGES_PER_FILE} strongest lines: "
            f"{len(self.edges):,} of the {self.pairs:,} are drawn."
        )


def _strongest(pairs: pd.DataFrame, files: int, named: Sequence[tuple[str, str]]) -> pd.DataFrame:
    """The pairs among the files of the named and the strongest pairs, in that order.

    The strongest are significant ones, unless hardly any is.
    """
    wanted = {*named, *(pair[::-1] for pair in named)}
    is_named = np.array([pair in wanted for pair in path_pairs(pairs)], bool)
    pairs = pairs.assign(strength=np.where(is_named, np.inf, pairs["shared"] * pairs["jaccard"]))
    is_significant = pairs["q_value"] < ALPHA
    if is_significant.sum() >= _FEWEST_SIGNIFICANT:
        pairs = pairs[is_significant | is_named]
    pairs = pairs.sort_values("strength", ascending=False, kind="stable")
    chosen: set[str] = set()
    for pair in path_pairs(pairs):
        if len(chosen) + sum(path not in chosen for path in pair) <= files:
            chosen.update(pair)
        if len(chosen) >= files - 1:
            break
    return pairs[is_among(pairs["file_a"], chosen) & is_among(pairs["file_b"], chosen)]


# SciPy has this, but its csgraph takes 0.05 s to load, for which every report would wait.
def _shortest_paths(lengths: np.ndarray) -> np.ndarray:
    """The distance between each two points, by Floyd and Warshall's method."""
    for via in range(len(lengths)):
        lengths = np.minimum(lengths, lengths[:, via, None] + lengths[via])
    return lengths


def _spread(edge_lengths: np.ndarray) -> np.ndarray:
    """Points in the unit square whose distances follow the shortest paths.

    This is stress majorization, starting from a spiral. A point is a complex number.
    """
    count = len(edge_lengths)
    if count == 1:
        return np.full((1, 2), 0.5)
    lengths = _shortest_paths(edge_lengths)
    lengths = np.minimum(lengths, lengths[np.isfinite(lengths)].max() + 1)
    weights = 1 / np.where(lengths > 0, lengths, np.inf) ** 2
    angles = np.arange(count) * _GOLDEN_ANGLE
    points = np.exp(1j * angles) * np.sqrt(np.arange(count) + 1)
    for _ in range(_SPREADING_ROUNDS):
        apart = points[:, None] - points
        targets = points + lengths * apart / np.maximum(np.abs(apart), 1e-9)
        points = (points + (weights * targets).sum(axis=1) / weights.sum(axis=1)) / 2
    # Ranks fill the square evenly, where a few outliers would squeeze the rest together.
    coordinates = np.column_stack([points.real, points.imag]).round(6)
    ranks = np.argsort(np.argsort(coordinates, axis=0, kind="stable"), axis=0)
    return (ranks + 0.5) / count


def _separated(
    places: np.ndarray, boxes: np.ndarray, low: np.ndarray, high: np.ndarray
) -> np.ndarray:
    """Push overlapping boxes apart along the axis where that takes least, within the bounds."""
    room = (boxes[:, None] + boxes) / 2
    order = np.arange(len(places))
    tie_breaker = np.sign(order[:, None] - order)[..., None]  # 0 between a box and itself
    lowest = np.minimum(low + boxes / 2, (low + high) / 2)
    highest = np.maximum(high - boxes / 2, (low + high) / 2)
    for _ in range(_SEPARATING_ROUNDS):
        places = np.clip(places, lowest, highest)
        apart = places[:, None] - places
        overlap = (room - np.abs(apart)) * np.abs(tie_breaker)
        collide = (overlap > 1e-6).all(axis=2, keepdims=True)
        if not collide.any():
            break
        cost = overlap / room
        is_cheaper_axis = cost == cost.min(axis=2, keepdims=True)
        direction = np.where(apart, np.sign(apart), tie_breaker)
        pushes = np.where(collide & is_cheaper_axis, overlap * direction, 0)
        places = places + _PUSH * pushes.sum(axis=1)
    return places


def _main_folders(paths: list[str]) -> str:
    """The folders that hold a third of the files, if any. Of two long names, only the first."""
    folders = Counter(posixpath.dirname(path) or "(top)" for path in paths).most_common(2)
    main = [name for name, count in folders if 3 * count >= len(paths)]
    return both if len(both := ", ".join(main)) <= 30 else main[0]


def named_clusters(pairs: pd.DataFrame) -> pd.DataFrame:
    """`cluster_pairs`, with each cluster's ``name``: the same on every map and in every table.

    It is their main folder. Where that does not tell them apart, they get their busiest file's
    name, at the end, which is never cut.
    """
    table = cluster_pairs(pairs)
    commits = commits_by_path(pairs)
    rows = zip(table["path"].tolist(), table["cluster"].tolist(), strict=True)
    members: dict[int, list[str]] = {}
    for path, cluster in sorted(rows, key=lambda row: -commits[row[0]]):
        members.setdefault(cluster, []).append(path)
    folders = {cluster: _main_folders(paths) for cluster, paths in members.items()}
    uses = Counter([_OTHERS, *folders.values()])
    files = short_names([paths[0] for paths in members.values()])
    names = {}
    for (cluster, folder), file in zip(folders.items(), files, strict=True):
        by_file = f"{folder}: {file}" if folder else f"around {members[cluster][0]}"
        names[cluster] = printable(folder if folder and uses[folder] == 1 else by_file)
    return table.assign(name=pd.array([names[one] for one in table["cluster"].tolist()], "str"))


def _label_boxes(
    paths: list[str], letter: tuple[float, float], longest: int, wrap: bool
) -> np.ndarray:
    """The width and height that each file's dot and label take."""
    boxes = []
    for name in short_names(paths):
        lines = wrapped(name, longest) if wrap else [name[:longest]]
        letters = max(map(len, lines)) + 1.5
        rows = 2.6 + 2.2 * (len(lines) - 1)  # a box is centred on the label's first line
        boxes.append((letters * letter[0], rows * letter[1]))
    return np.array(boxes)


def _clusters_on_the_map(table: pd.DataFrame, paths: list[str]) -> np.ndarray:
    clusters = table.set_index("path")["cluster"].reindex(paths).to_numpy("int64")
    return np.where(np.bincount(clusters)[clusters] >= _SMALLEST_CLUSTER, clusters, 0)


def _edge_lengths(edges: pd.DataFrame, files: int) -> np.ndarray:
    """From 1 for files that always change together to 2; infinite without an edge."""
    lengths = np.full((files, files), np.inf)
    lengths[edges["a"], edges["b"]] = 2 - edges["jaccard"].to_numpy()
    np.fill_diagonal(lengths, 0)
    return np.minimum(lengths, lengths.T)


def _cells(areas: list[float], size: tuple[float, float]) -> list[dict[str, float]]:
    """A treemap of the rectangle, narrowed by `_STRETCH`."""
    if not areas:
        return []
    width, height = size[0] / _STRETCH, size[1]
    return squarify.squarify(squarify.normalize_sizes(areas, width, height), 0, 0, width, height)


def _inside(cell: dict[str, float], letter: tuple[float, float]) -> tuple[np.ndarray, np.ndarray]:
    """The corners of a cell's space for files: within its margins and under its title."""
    left = cell["x"] * _STRETCH + letter[0]
    right = (cell["x"] + cell["dx"]) * _STRETCH - letter[0]
    top = cell["y"] + 1.8 * letter[1]
    bottom = cell["y"] + cell["dy"] - 0.4 * letter[1]
    return np.array([left, top]), np.array([right, bottom])


def _thinned(edges: pd.DataFrame) -> pd.DataFrame:
    """The edges that are among the strongest few of either of their files."""
    ends = pd.Series(edges[["a", "b"]].to_numpy().ravel())
    rank_at_each_end = ends.groupby(ends).cumcount().to_numpy().reshape(-1, 2)
    return edges[(rank_at_each_end < _EDGES_PER_FILE).any(axis=1)]


def coupling_map(
    pairs: pd.DataFrame,
    *,
    files: int,
    size: tuple[float, float],
    letter: tuple[float, float],
    longest: int,
    wrap: bool = False,
    named: Sequence[tuple[str, str]] = (),
) -> Map:
    """Lay out at most ``files`` files in a rectangle of ``size``.

    A label gets room for up to ``longest`` letters, each of the width and height in ``letter``.
    With ``wrap``, a longer one gets more lines. The ``named`` pairs are always among those drawn.
    """
    edges = _strongest(pairs, files, named)
    paths = sorted({*edges["file_a"], *edges["file_b"]})
    position_of = pd.Index(paths).get_indexer
    edges = edges.assign(a=position_of(edges["file_a"]), b=position_of(edges["file_b"]))
    table = named_clusters(pairs)
    names = dict(zip(table["cluster"].tolist(), table["name"].tolist(), strict=True))
    clusters = _clusters_on_the_map(table, paths)
    lengths = _edge_lengths(edges, len(paths))
    boxes = _label_boxes(paths, letter, longest, wrap)

    title_area = 62 * letter[0] * letter[1]
    largest_first = [cluster for cluster, _ in Counter(clusters.tolist()).most_common()]
    areas = [
        boxes[clusters == cluster].prod(axis=1).sum() + title_area for cluster in largest_first
    ]
    places = np.zeros((len(paths), 2))
    regions = []
    for cluster, cell in zip(largest_first, _cells(areas, size), strict=True):
        members = np.flatnonzero(clusters == cluster)
        region = Region(
            cluster=cluster,
            name=names.get(cluster, _OTHERS),
            x=cell["x"] * _STRETCH,
            y=cell["y"],
            width=cell["dx"] * _STRETCH,
            height=cell["dy"],
        )
        regions.append(region)
        low, high = _inside(cell, letter)
        spread = low + (high - low) * _spread(lengths[np.ix_(members, members)])
        places[members] = _separated(spread, boxes[members], low, high)
    return Map(
        paths=paths,
        places=places,
        clusters=clusters,
        edges=_thinned(edges),
        regions=regions,
        all_clusters=table,
        pairs=len(edges),
    )
