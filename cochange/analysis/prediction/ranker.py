"""From signals to an order and to probabilities, by two small networks whose weights ship as plain numbers.

The first orders a shortlist. The second sees that order and the signals of the query as a whole, and says how likely
each file is to be missing at all: many changes are complete.
"""

from __future__ import annotations

import functools
import json
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files as package_files

import numpy as np

from cochange.analysis.prediction.signals import read_signals
from cochange.analysis.prediction.timeline import Moment, Query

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
    """The output for each row, of a network of (weights, biases) with rectifiers between the layers."""
    for weights, biases in layers[:-1]:
        values = np.maximum(values @ weights + biases, 0)
    return (values @ layers[-1][0] + layers[-1][1])[:, 0]


def context(merits: np.ndarray, signals: list[str], values: np.ndarray) -> np.ndarray:
    """What the second network sees of each file: its merit, its rivals', its plain counts and the query's signals."""
    shared = [name.startswith("query_") or name in _COUNTS for name in signals]
    rivals = np.broadcast_to([merits.max(), np.logaddexp.reduce(merits)], (len(merits), 2))
    return np.column_stack([merits, rivals, values[:, shared]])


def never_rising(values: np.ndarray) -> np.ndarray:
    """The closest sequence that never rises: each run that would is replaced by its mean."""
    runs: list[tuple[float, int]] = []
    for total in values.tolist():
        count = 1
        while runs and runs[-1][0] * count < total * runs[-1][1]:
            before = runs.pop()
            total, count = total + before[0], count + before[1]
        runs.append((total, count))
    return np.array([total / count for total, count in runs for _ in range(count)])


@dataclass(frozen=True)
class Ranker:
    """The trained networks, and the names of the signals that they take."""

    signals: list[str]
    order: Layers
    chance: Layers

    def rank(
        self, moment: Moment, query: Query, barred: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Files, likeliest first, and their probabilities. ``barred`` ones, by default the query's, are left out."""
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
        odds = forward(self.chance, context(merits, signals, values))[order]
        return files[order], never_rising(np.exp(-np.logaddexp(0, -odds))).round(4)


def parse_ranker(text: str) -> Ranker:
    """The ranker in a file that training/train_ranker.py wrote."""
    stored = json.loads(text)
    assert (stored["format"], stored["version"]) == (FORMAT, VERSION)
    order, chance = (
        [(np.array(w), np.array(b)) for w, b in stored[name]] for name in ("order", "chance")
    )
    return Ranker(stored["signals"], order, chance)


@functools.cache
def shipped_ranker() -> Ranker:
    """The ranker of this release."""
    return parse_ranker((package_files(__package__) / "ranker.json").read_text(encoding="utf-8"))


def in_parts(query: Query) -> list[Query]:
    """The query itself, or runs of neighbouring paths if it has over `MOST_QUERY_FILES`."""
    known = len(query.files)
    by_path = np.array(sorted(range(len(query.paths)), key=query.paths.__getitem__))
    parts = map(np.sort, np.array_split(by_path, -(-len(by_path) // MOST_QUERY_FILES)))
    return [
        Query(query.files[part[part < known]], [query.paths[at] for at in part]) for part in parts
    ]


def predict(moment: Moment, query: Query) -> tuple[np.ndarray, np.ndarray, list[Query]]:
    """Files, likeliest first, their probabilities, and the part of the query that speaks most for each."""
    parts = in_parts(query)
    ranked = [shipped_ranker().rank(moment, part, query.files) for part in parts]
    files, scores = (np.concatenate(column) for column in zip(*ranked, strict=True))
    origins = np.repeat(np.arange(len(parts)), [len(found) for found, _ in ranked])
    order = np.argsort(-scores, kind="stable")
    order = order[np.sort(np.unique(files[order], return_index=True)[1])]
    return files[order], scores[order], [parts[origin] for origin in origins[order]]
