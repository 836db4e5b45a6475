"""From signals to an order and to probabilities, by two small networks.

The first orders a shortlist. The second sees that order and the signals of the query as a whole,
and says how likely each file is to be missing at all: many changes are complete. Their weights ship
as plain numbers.

training/train_ranker.py remakes them from the tuning repositories in
data/prediction.repositories.csv and from small synthetic histories. Authors, messages and the edits
themselves are no signals.
"""

from __future__ import annotations

import functools
import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files as package_files

import numpy as np

from cochange.analysis.prediction.signals import read_signals
from cochange.analysis.prediction.timeline import KnownBefore, Query

FORMAT = "cochange-ranker"
VERSION = 1
MOST_QUERY_FILES = 30
"""The largest query that the networks were trained on. A larger one is asked in parts."""

_COUNTS = (
    "shared",
    "confidence_most",
    "confidence_least",
    "last_few_most",
    "last_many_most",
    "whole",
    "with_births",
)

Layers = Sequence[tuple[np.ndarray, np.ndarray]]


def forward(layers: Layers, values: np.ndarray) -> np.ndarray:
    """The output for each row. Layers are (weights, biases), with rectifiers between them."""
    *hidden_layers, (last_weights, last_biases) = layers
    for weights, biases in hidden_layers:
        values = np.maximum(values @ weights + biases, 0)
    return (values @ last_weights + last_biases)[:, 0]


def context(merits: np.ndarray, signals: list[str], values: np.ndarray) -> np.ndarray:
    """The second network's inputs: a file's merit, its rivals', its counts, and the query's."""
    shared = [name.startswith("query_") or name in _COUNTS for name in signals]
    rivals = np.broadcast_to([merits.max(), np.logaddexp.reduce(merits)], (len(merits), 2))
    return np.column_stack([merits, rivals, values[:, shared]])


def decreasing_fit(values: np.ndarray) -> np.ndarray:
    """Isotonic regression: each run that would rise is replaced by its mean."""
    # SciPy has this, but scipy.optimize takes 0.7 times as long as pandas to load, on each check.
    runs: list[tuple[float, int]] = []
    for total in values.tolist():
        count = 1
        while runs:
            earlier_total, earlier_count = runs[-1]
            if earlier_total * count >= total * earlier_count:
                break
            runs.pop()
            total += earlier_total
            count += earlier_count
        runs.append((total, count))
    return np.array([total / count for total, count in runs for _ in range(count)])


@dataclass(frozen=True)
class Ranker:
    """The trained networks, and the names of the signals that they take."""

    signals: list[str]
    order: Layers
    chance: Layers

    def rank(
        self, moment: KnownBefore, query: Query, barred: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Files, likeliest first, and their probabilities; none of ``barred`` or else the query."""
        allowed = moment.alive.copy()
        allowed[query.files if barred is None else barred] = False
        files, signals, values = read_signals(moment, query, allowed)
        if not len(files):
            return files, np.empty(0)
        assert signals == self.signals, (
            "the signals have changed since training: run training/train_ranker.py"
        )
        merits = forward(self.order, values)
        order = np.argsort(-merits.round(9), kind="stable")
        log_odds = forward(self.chance, context(merits, signals, values))[order]
        probabilities = np.exp(-np.logaddexp(0, -log_odds))
        return files[order], decreasing_fit(probabilities).round(4)


def parse_ranker(text: str) -> Ranker:
    """The ranker in a file that training/train_ranker.py wrote."""
    stored = json.loads(text)
    assert (stored["format"], stored["version"]) == (FORMAT, VERSION)

    def layers(network: str) -> Layers:
        return [(np.array(weights), np.array(biases)) for weights, biases in stored[network]]

    return Ranker(stored["signals"], order=layers("order"), chance=layers("chance"))


@functools.cache
def shipped_ranker() -> Ranker:
    """The ranker of this release."""
    return parse_ranker((package_files(__package__) / "ranker.json").read_text(encoding="utf-8"))


def in_parts(query: Query) -> list[Query]:
    """The query itself, or runs of neighbouring paths if it has over `MOST_QUERY_FILES`."""
    known = len(query.files)
    by_path = np.array(sorted(range(len(query.paths)), key=query.paths.__getitem__))
    parts = []
    for run in np.array_split(by_path, math.ceil(len(by_path) / MOST_QUERY_FILES)):
        positions = np.sort(run)
        files = query.files[positions[positions < known]]
        parts.append(Query(files, [query.paths[position] for position in positions]))
    return parts


def predict(moment: KnownBefore, query: Query) -> tuple[np.ndarray, np.ndarray, list[Query]]:
    """Files, likeliest first, their probabilities, and the query's part that favours each."""
    parts = in_parts(query)
    ranked = [shipped_ranker().rank(moment, part, query.files) for part in parts]
    files, scores = (np.concatenate(column) for column in zip(*ranked, strict=True))
    origins = np.repeat(np.arange(len(parts)), [len(found) for found, _ in ranked])
    order = np.argsort(-scores, kind="stable")
    _, best_places = np.unique(files[order], return_index=True)
    order = order[np.sort(best_places)]
    return files[order], scores[order], [parts[origin] for origin in origins[order]]
