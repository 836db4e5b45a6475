"""The past commits that bear on a query, and the scales that all signals share."""

from __future__ import annotations

import numpy as np

from cochange.analysis.prediction.timeline import KnownBefore, Query

Signals = dict[str, np.ndarray | float]
"""By name: a value for each file of the shortlist, or one value for the whole query."""

LATEST = 300
"""How many commits of each query file are read."""

TINY = 1e-9  # keeps 0 / 0 at 0
_FRESH_STEPS = 100


def fading(moment: KnownBefore, steps: np.ndarray, half_at: float) -> np.ndarray:
    """A weight for each step: 1 for the latest, and a half for one that is ``half_at`` older."""
    age = moment.step - 1 - steps
    return 1 / (1 + age / half_at)


def log_scaled(counts: np.ndarray | float) -> np.ndarray:
    """Counts on a scale that suits a network: 0 stays 0, 50 is about 1, and 3,000 about 2."""
    return np.log1p(counts) / 4


class Evidence:
    """The latest commits of the query's files. The last axis of each array runs over ``steps``.

    Attributes
    ----------
    holds
        Whether the step edited each of the query's files.
    later_edits
        How many later steps edited that file; infinite where the step does not hold it.
    sizes, overlap, others
        How many files the step edited: in all, within the query, and outside it.
    smallness, coverage, freshness
        Weights from 0 to 1: for having few other files, for holding much of the query, and for
        being recent.
    """

    def __init__(self, moment: KnownBefore, query: Query) -> None:
        query_size = max(len(query.files), 1)
        query_file, steps, later_edits = moment.steps_of(query.files, LATEST)
        self.steps, column = np.unique(steps, return_inverse=True)
        self.later_edits = np.full((query_size, len(self.steps)), np.inf)
        self.later_edits[query_file, column] = later_edits
        self.holds = np.isfinite(self.later_edits)

        self.sizes = moment.timeline.sizes[self.steps]
        self.overlap = self.holds.sum(axis=0)
        self.others = self.sizes - self.overlap

        self.smallness = 1 / np.sqrt(np.maximum(self.others, 1))
        self.coverage = (self.overlap / query_size) ** 2
        self.freshness = fading(moment, self.steps, half_at=_FRESH_STEPS)
