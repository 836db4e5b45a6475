"""The published methods.

Each learns from the same commits as ours, and names only files that exist at that moment. Ties,
which their definitions leave open, go by path.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from cochange.analysis.prediction.timeline import KnownBefore, Query


def _ranked(moment: KnownBefore, query: Query, files: np.ndarray, *keys: np.ndarray) -> np.ndarray:
    """The living files outside the query, by descending keys. A repeated file counts once."""
    allowed = moment.alive.copy()
    allowed[query.files] = False
    kept = allowed[files]
    files = files[kept]
    descending = [-key[kept] for key in reversed(keys)]  # lexsort's last key is its main one
    files = files[np.lexsort((moment.name[files], *descending))]
    _, best_places = np.unique(files, return_index=True)
    return files[np.sort(best_places)]


def _rules(moment: KnownBefore, steps: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, ...]:
    """(file, support, confidence) of each rule group → file. Each step is in one of ``groups``."""
    size = moment.timeline.size
    which, files = moment.timeline.files_of(steps)
    rules, support = np.unique(groups[which] * size + files, return_counts=True)
    return rules % size, support, support / np.bincount(groups)[rules // size]


def popularity(moment: KnownBefore, query: Query) -> np.ndarray:
    """The files that changed most often, whatever the query."""
    edits = moment.edits * moment.alive
    edits[query.files] = 0
    tenth_most = np.sort(edits)[-10:][0]
    files = np.flatnonzero(edits >= max(tenth_most, 1))
    return _ranked(moment, query, files, edits[files])


def pairwise(moment: KnownBefore, query: Query) -> np.ndarray:
    """By the highest confidence of a rule from one query file, then by its support."""
    which, steps, _ = moment.steps_of(query.files)
    files, support, confidence = _rules(moment, steps, which)
    return _ranked(moment, query, files, confidence, support)


def rose(moment: KnownBefore, query: Query) -> np.ndarray:
    """Zimmermann et al. 2004: by support among the commits that hold the whole query."""
    steps, overlap = np.unique(moment.steps_of(query.files)[1], return_counts=True)
    steps = steps[overlap == len(query.files)]
    files, support, _ = _rules(moment, steps, np.zeros_like(steps))
    return _ranked(moment, query, files, support)


def tarmaq(moment: KnownBefore, query: Query) -> np.ndarray:
    """Rolfsnes et al. 2016: by support, then confidence, among the commits of largest overlap.

    Each distinct overlap with the query is the left side of its own rules.
    """
    which, steps, _ = moment.steps_of(query.files)
    steps, position, overlap = np.unique(steps, return_inverse=True, return_counts=True)
    # One bit for each query file. Floats hold them exactly, since a query has under 53 files.
    subsets = np.bincount(position, 2.0**which, len(steps))
    kept = overlap == overlap.max(initial=0)
    _, groups = np.unique(subsets[kept], return_inverse=True)
    files, support, confidence = _rules(moment, steps[kept], groups)
    return _ranked(moment, query, files, support, confidence)


BASELINES: dict[str, Callable[[KnownBefore, Query], np.ndarray]] = {
    "popularity": popularity,
    "pairwise": pairwise,
    "rose": rose,
    "tarmaq": tarmaq,
}
