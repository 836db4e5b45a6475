"""What the section [benchmarks] of cochange.toml says: own thresholds, and accepted regressions."""

from __future__ import annotations

import fnmatch
import json
import math
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from cochange.common.errors import CochangeError
from cochange.common.notes import note
from cochange.common.settings_files import parse_toml, read_toml
from cochange.git.graph import graph_of
from perfmodel.regressions.names import function_of

if TYPE_CHECKING:
    from cochange import History

_ACCEPT = 'accept = [{ benchmark = "Sort.*", commit = "7dcd29a" }]'
_THRESHOLDS = 'thresholds = { "Import.*" = 0.2 }'


@dataclass
class Settings:
    """Benchmarks are named by patterns, in which ``*`` stands for any text. The later one wins."""

    thresholds: dict[str, float] = field(default_factory=dict)
    accept: list[dict[str, str]] = field(default_factory=list)

    def add(self, section: object, origin: str) -> None:
        """Take in one file's section, or refuse it."""
        if not isinstance(section, dict) or section.keys() - {"accept", "thresholds"}:
            raise CochangeError(f"In {origin}: [benchmarks] takes only accept and thresholds.")
        thresholds, accept = section.get("thresholds", {}), section.get("accept", [])
        if not isinstance(thresholds, dict) or not all(map(_is_share, thresholds.values())):
            raise CochangeError(
                f"In {origin}: write each name in quotes and each share as 0 or more, "
                f"as in {_THRESHOLDS}."
            )
        if not isinstance(accept, list) or not all(map(_is_acceptance, accept)):
            raise CochangeError(f"In {origin}: write accepted regressions as in {_ACCEPT}.")
        self.thresholds |= thresholds
        self.accept += accept

    def threshold_of(self, benchmarks: pd.Series, default: float) -> np.ndarray:
        """The smallest change of each benchmark that is worth a row."""
        thresholds = np.full(len(benchmarks), float(default))
        for pattern, own in self.thresholds.items():
            thresholds[_matches(benchmarks, pattern)] = own
        return thresholds

    def accepted(self, steps: pd.DataFrame, history: History | None) -> np.ndarray:
        """Whether each step is of an accepted benchmark, in a range that holds its commit."""
        is_accepted = np.zeros(len(steps), dtype=bool)
        for entry in self.accept:
            named = _matches(steps["benchmark"], entry.get("benchmark", "*"))
            is_accepted[named] |= _holds(steps[named], entry["commit"], history)
        return is_accepted

    def note_unused(self, benchmarks: Iterable[str]) -> None:
        """Name the patterns that match no benchmark."""
        names = pd.Series(list(benchmarks), dtype="str")
        for pattern in [*self.thresholds, *(one.get("benchmark", "*") for one in self.accept)]:
            if not _matches(names, pattern).any():
                note(f"The settings name {pattern!r}, which matches no benchmark.")


def read_settings(history: History | None, config: str | os.PathLike[str] | None) -> Settings:
    """Those that a History carries, and then those of a file."""
    files = []
    if history is not None:
        for source in history.provenance.sources:
            files.append(("cochange.toml", parse_toml(source.settings, "cochange.toml")))
        files += map(json.loads, history.provenance.settings)
    if config is not None:
        files.append(read_toml(config))
    settings = Settings()
    for origin, fields in files:
        settings.add(fields.get("benchmarks", {}), origin)
    return settings


def _is_share(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and 0 <= value < math.inf


def _is_acceptance(entry: object) -> bool:
    return (
        isinstance(entry, dict)
        and {"commit"} <= entry.keys() <= {"commit", "benchmark"}
        and all(isinstance(value, str) and value for value in entry.values())
    )


def _matches(benchmarks: pd.Series, pattern: str) -> np.ndarray:
    """A pattern names a benchmark with its parameters, or without them."""
    whole = re.compile(fnmatch.translate(re.sub(r"([\[?])", r"[\1]", pattern))).match
    named = [name for name in benchmarks.unique() if whole(name) or whole(function_of(name))]
    return benchmarks.isin(named).to_numpy()


def _holds(steps: pd.DataFrame, commit: str, history: History | None) -> np.ndarray:
    if history is None:
        is_hash = len(commit) >= 7
        after = steps["after_commit"]
        return np.array(
            [
                one == commit or (is_hash and commit.startswith(one) | one.startswith(commit))
                for one in after
            ],
            dtype=bool,
        )
    graph = graph_of(history)
    row = graph.find(commit)
    if row is None:
        note(f"The settings accept a regression of {commit}, which is no commit of the history.")
        return np.zeros(len(steps), dtype=bool)
    ranges = list(zip(steps["before_commit"], steps["after_commit"], strict=True))
    holding = {
        ends for ends in set(ranges) if ends[1] == graph.hashes[row] or row in graph.between(*ends)
    }
    return np.array([ends in holding for ends in ranges], dtype=bool)
