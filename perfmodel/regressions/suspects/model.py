"""The weights that turn signals into probabilities.

A commit's merit is the weighted sum of its signals. If one commit of a range caused the event, the
probability that it is this one is ``exp(merit) / sum of exp(merit) over the range``. There are two
sets of weights: for a History alone, and for a repository whose diffs can be read.
"""

from __future__ import annotations

import functools
import json
from collections.abc import Mapping
from importlib.resources import files
from typing import NamedTuple

from cochange.common.errors import CochangeError
from perfmodel.regressions.suspects.signals import Signal

FORMAT = "perfmodel-suspects"
VERSION = 1

Weights = dict[str, float]


class Model(NamedTuple):
    """A weight for each signal, by name."""

    from_history: Weights
    with_diffs: Weights


def merit(signals: Mapping[str, Signal], weights: Weights) -> float:
    """A signal without a weight, or a weight without a signal, adds nothing."""
    return sum(weights.get(name, 0) * signal.value for name, signal in signals.items())


def parse_model(text: str) -> Model:
    """The model in a file that training/train_suspects.py wrote."""
    stored = json.loads(text)
    if (stored.get("format"), stored.get("version")) != (FORMAT, VERSION):
        raise CochangeError(f"This is not a model of suspects in version {VERSION}.")
    return Model(stored["from_history"], stored["with_diffs"])


@functools.cache
def shipped_model() -> Model:
    """The model of this release."""
    return parse_model((files(__package__) / "model.json").read_text(encoding="utf-8"))
