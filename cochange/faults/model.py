"""The probability that each suspect is the cause. training/train_causes.py makes the weights.

A suspect's score is the sum of boosted trees and of a linear model. The suspects then share one
unit with "none of them", by a softmax whose two constants were fitted on held-out projects.
"""

from __future__ import annotations

import functools
import json
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cochange.faults.loops import sum_of_trees

WEIGHTS_FILE = Path(__file__).with_name("model.json")


def squashed(features: np.ndarray) -> np.ndarray:
    """Counts and shares on one scale, on which having any matters more than having many."""
    return np.sqrt(np.log1p(np.maximum(features, 0)))


class Model(NamedTuple):
    """The nodes of all trees end to end, as `sum_of_trees` takes them; and the other weights."""

    roots: np.ndarray
    features: np.ndarray
    values: np.ndarray  # a threshold, or a leaf's score
    right: np.ndarray
    slopes: np.ndarray  # by feature, `squashed`
    sharpness: float = 1
    score_of_none: float = 0

    def scores(self, features: np.ndarray) -> np.ndarray:
        """For each row of `FEATURES`."""
        return sum_of_trees(np.ascontiguousarray(features), *self[:4]) + (
            squashed(features) @ self.slopes
        )

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        """For the suspects of one fix."""
        odds = np.exp(self.sharpness * (scores - self.score_of_none))
        return odds / (1 + odds.sum())


@functools.cache
def shipped_model() -> Model:
    """The one that comes with the package."""
    stored = json.loads(WEIGHTS_FILE.read_text())
    return Model(*(np.array(stored[name]) for name in Model._fields))  # type: ignore[arg-type]
