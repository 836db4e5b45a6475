"""What the map's scripts read.

To keep the page small, the data are parallel lists. A file, a person and a commit are each known
by their position: in ``paths``, in ``people`` and in the four lists of ``log``.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict
from itertools import pairwise

import numpy as np
import pandas as pd

from cochange.analysis.changes import by_change
from cochange.analysis.coupling.noise import without_noise
from cochange.analysis.hotspots import heat_of_edits
from cochange.analysis.incidence import edits, incidence, inheritance
from cochange.analysis.people.owners import contributions, is_active
from cochange.analysis.recency import is_recent
from cochange.classify.roles import roles, set_aside
from cochange.common.defaults import ACTIVE_DAYS, ALPHA
from cochange.common.escaping import printable
from cochange.common.figures.colours import COLOURS
from cochange.common.figures.labels import short_names
from cochange.common.membership import is_among
from cochange.common.memos import memoized
from cochange.common.wording import counted
from cochange.history import History
from cochange.plot.layout import Map, coupling_map
from cochange.reshape.components import Components, component_names

FIELDS = ("file", "partner", "cluster", "search", "shared", "colour", "zoom", "x", "y")

# These keep a page under 8 MB. The map says so when one of them cuts.
MOST_FILES = 12_000
MOST_PAIRS = 40_000
MOST_COMMITS = 20_000

_FILES_ON_MAP = 110
_MAP_SIZE = (860, 660)
_LETTER_SIZE = (5.2, 11)
_LABEL_LETTERS = 20
_OWNERS_PER_FILE = 5
_SUBJECT_LETTERS = 80
_HASH_DIGITS = 10


@memoized
def former_names(history: History) -> dict[str, list[str]]:
    """For each living file that was renamed, its earlier paths, the latest first."""
    files, changes = history.files, history.changes
    renames = changes[changes["old_path"].notna() & files["alive"].to_numpy()[changes["file"]]]
    paths, old_paths = files["path"].take(renames["file"]).tolist(), renames["old_path"].tolist()
    names: dict[str, list[str]] = {}
    for path, old in dict.fromkeys(zip(paths[::-1], old_paths[::-1], strict=True)):
        if old != path:
            names.setdefault(printable(path), []).append(printable(old))
    return dict(list(names.items())[:MOST_FILES])


def map_data(
    history: History,
    pairs: pd.DataFrame,
    *,
    ask: pd.Series,
    max_files: int,
    depth: int,
    components: Components | None,
    named: Sequence[tuple[str, str]] = (),
) -> dict[str, object]:
    """The files, pairs, people and commits of a history, and the layout of its map.

    ``ask`` holds the person to ask about each path. The ``named`` pairs are always drawn.
    """
    shown = without_noise(history, pairs)
    layout = coupling_map(
        shown,
        files=_FILES_ON_MAP,
        size=_MAP_SIZE,
        letter=_LETTER_SIZE,
        longest=_LABEL_LETTERS,
        named=named,
    )
    files = _busiest_files(history, first=layout.paths)
    paths = pd.Index(files["path"])
    paired, commits, commits_by_file = _evidence(history, files, max_files)
    shares = contributions(history).groupby("file").head(_OWNERS_PER_FILE)
    named_people = pd.concat([shares["author"], commits["author"], ask]).unique().tolist()
    people = pd.Series(sorted(named_people), dtype="str")
    module_names = component_names(files["path"], depth=depth, components=components)
    module, modules = pd.Series(module_names).factorize()
    clusters = layout.all_clusters.set_index("path")
    credited = files["file"].map(shares.groupby("file")["of_all"].first())
    return {
        "paths": [printable(path) for path in paths.tolist()],
        "commits": files["commits"].tolist(),
        "changes": files["changes"].tolist(),
        "inherited": files["inherited"].tolist(),
        "credited": credited.fillna(0).astype(int).tolist(),
        "recent": files["recent"].tolist(),
        "heat": files["heat"].round(1).tolist(),
        "ask": pd.Index(people).get_indexer(files["path"].map(ask)).tolist(),
        "paired": paired,
        "maxFiles": max_files,
        "setAside": np.where(set_aside(history), roles(history), "")[files["file"]].tolist(),
        "formerNames": former_names(history),
        "lines": files["lines"].fillna(-1).tolist(),
        "module": module.tolist(),
        "modules": modules.tolist(),
        "cluster": files["path"].map(clusters["cluster"]).fillna(0).astype(int).tolist(),
        "clusters": clusters["name"].unique().tolist(),
        "owners": _owners(files, shares, people),
        "people": [printable(name) for name in people.tolist()],
        "active": is_active(history, people, ACTIVE_DAYS).astype(int).tolist(),
        "pairs": _pairs(pairs, paths),
        "named": [paths.get_indexer(list(pair)).tolist() for pair in named],
        "edits": commits_by_file,
        "log": _log(commits, people),
        "nodes": _nodes(layout, paths),
        "edges": layout.edges[["a", "b", "shared"]].to_numpy().tolist(),
        "regions": [asdict(region) for region in layout.regions],
        "totals": {"files": int(history.files["alive"].sum()), "pairs": len(pairs)},
        "thinning": layout.thinning,
        "origins": _origins(history, files),
        "size": _MAP_SIZE,
        "colours": COLOURS,
    }


def _busiest_files(history: History, *, first: list[str]) -> pd.DataFrame:
    """The living files that the page holds: the paths ``first``, then those with most commits."""
    rows = edits(history, inherited=True)
    counted_rows = {
        "commits": rows,
        "inherited": rows[rows["inherited"]],
        "changes": by_change(history, rows),
        "recent": by_change(history, rows[is_recent(history)[rows["commit"]]]),
    }
    size = len(history.files)
    files = history.files.assign(
        **{name: np.bincount(some["file"], minlength=size) for name, some in counted_rows.items()},
        heat=np.bincount(rows["file"], heat_of_edits(history, rows), minlength=size),
        is_first=is_among(history.files["path"], first),
    )[history.files["alive"]]
    files = files.sort_values(["is_first", "commits"], ascending=False)
    return files.drop_duplicates("path").head(MOST_FILES)


def _evidence(
    history: History, files: pd.DataFrame, max_files: int
) -> tuple[list[int], pd.DataFrame, list[list[int]]]:
    """The commits behind the pairs.

    Returns how many commits of each file count towards pairs; the latest commits that edit two of
    the files or more, newest first; and each file's positions among those.
    """
    seen = incidence(history, max_files=max_files)
    by_file = seen.matrix[files["file"].to_numpy()]
    files_per_commit = np.bincount(by_file.indices, minlength=1)
    latest = np.flatnonzero(files_per_commit > 1)[::-1][:MOST_COMMITS]
    kept = by_file[:, latest].sorted_indices()
    positions = [kept.indices[start:stop].tolist() for start, stop in pairwise(kept.indptr)]
    commits = history.commits[["hash", "time", "author", "subject"]].take(seen.commits[latest])
    return np.diff(by_file.indptr).tolist(), commits, positions


def _owners(
    files: pd.DataFrame, shares: pd.DataFrame, people: pd.Series
) -> list[list[tuple[int, float]]]:
    """For each file, its main authors and their shares."""
    shares = shares.assign(person=pd.Index(people).get_indexer(shares["author"]))
    owners: dict[int, list[tuple[int, float]]] = {}
    columns = (shares[name].tolist() for name in ("file", "person", "share"))
    for file, person, share in zip(*columns, strict=True):
        owners.setdefault(file, []).append((person, round(share, 3)))
    return [owners.get(file, []) for file in files["file"].tolist()]


def _origins(history: History, files: pd.DataFrame) -> dict[int, str]:
    """For each file that was split or copied from others, a sentence that says from where."""
    heirs = files.reset_index(drop=True).join(inheritance(history), on="file", how="inner")
    origins = {}
    for heir in heirs.itertuples():
        commits = counted(heir.inherited_commits, "commit")
        origins[heir.Index] = printable(f"It took over {commits} from {heir.inherited_from}.")
    return origins


def _pairs(pairs: pd.DataFrame, paths: pd.Index) -> list[list[int]]:
    """Both files, their shared commits and changes, 1 if beyond chance, and 1 if they stopped."""
    first = paths.get_indexer(pairs["file_a"])
    second = paths.get_indexer(pairs["file_b"])
    marks = [pairs["q_value"] < ALPHA, pairs["status"] == "stopped"]
    rows = np.column_stack([first, second, pairs["shared"], pairs["shared_changes"], *marks])
    return rows[(first >= 0) & (second >= 0)][:MOST_PAIRS].tolist()


def _log(commits: pd.DataFrame, people: pd.Series) -> list[list[object]]:
    """The hashes, dates, authors and subjects of the commits."""
    return [
        commits["hash"].str[:_HASH_DIGITS].tolist(),
        commits["time"].dt.date.astype("str").fillna("").tolist(),
        pd.Index(people).get_indexer(commits["author"]).tolist(),
        commits["subject"].str[:_SUBJECT_LETTERS].tolist(),
    ]


def _nodes(layout: Map, paths: pd.Index) -> list[tuple[int, float, float, str]]:
    """Each file on the map, with its place and its label."""
    files = paths.get_indexer(layout.paths).tolist()
    across, down = layout.places.round(1).T.tolist()
    return list(zip(files, across, down, short_names(layout.paths), strict=True))
