"""Taking over from an earlier run the lines of the commits that both runs begin with.

What is worked out for a commit depends only on the patches up to it, and on the version that each
applies to. Fingerprints of just those tell how far two runs agree, whatever was rebased, merged in
between, or fetched since.
"""

from __future__ import annotations

import hashlib
from typing import NamedTuple

import numpy as np

from cochange.mining.lines.edits import Descent, Hunks
from cochange.mining.lines.history import LineHistory
from cochange.mining.lines.matching import Lines
from cochange.mining.lines.replay import Surroundings

_COMMITS_PER_FINGERPRINT = 64


class Edits(NamedTuple):
    """The hunks of all rows, and the lines that they add."""

    tokens: np.ndarray
    is_restyled: np.ndarray
    hunks: Hunks


def fingerprints(edits: Edits, descent: Descent, is_unsure: np.ndarray) -> np.ndarray:
    """For each whole block of commits, a digest of all that its lines and the earlier ones rest on.

    ``is_unsure`` is by row.
    """
    hunks = edits.hunks
    commits = np.arange(0, len(descent.first_rows), _COMMITS_PER_FINGERPRINT)
    rows = descent.first_rows[commits]
    own_hunks = hunks.first_hunks[rows]
    arrays_and_bounds = [
        ([descent.first_rows[1:]], commits),
        ([descent.makes_version, descent.sides, is_unsure, hunks.first_hunks[1:]], rows),
        ([hunks.starts, hunks.first_removed[1:], hunks.first_lines[1:]], own_hunks),
        ([edits.tokens, edits.is_restyled], hunks.first_lines[own_hunks]),
    ]
    running, digests = hashlib.sha256(), []
    for block in range(len(commits) - 1):
        for arrays, bounds in arrays_and_bounds:
            for array in arrays:
                running.update(array[bounds[block] : bounds[block + 1]].tobytes())
        digests.append(running.digest())
    return np.array(digests, "S32")


class Beginning:
    """The first ``commits`` of an earlier LineHistory, which need not be worked out again."""

    def __init__(self, earlier: LineHistory, fingerprints: np.ndarray, descent: Descent) -> None:
        blocks = np.count_nonzero(np.isin(fingerprints, earlier.fingerprints))
        self.commits = int(blocks) * _COMMITS_PER_FINGERPRINT
        self._earlier = earlier
        self._rows = descent.first_rows[self.commits]
        self._hunks = earlier.first_hunks[self._rows]
        self._lines = earlier.first_lines[self._hunks]
        self._removed = earlier.first_removed[self._hunks]

    def followed_by(self, later: Edits) -> Edits:
        """The edits of all commits, from those in which the first ones have no hunks."""
        old, new = self._earlier, later.hunks
        rows, hunks, lines = self._rows, self._hunks, self._lines
        return Edits(
            tokens=np.append(old.tokens[:lines], later.tokens[1:]),
            is_restyled=np.append(old.is_restyled[:lines], later.is_restyled[1:]),
            hunks=Hunks(
                first_hunks=np.append(old.first_hunks[:rows], new.first_hunks[rows:] + hunks),
                starts=np.append(old.starts[:hunks], new.starts),
                first_removed=np.append(
                    old.first_removed[:hunks], new.first_removed + self._removed
                ),
                first_lines=np.append(old.first_lines[:hunks], new.first_lines + lines - 1),
            ),
        )

    def fill_in(self, lines: Lines, around: Surroundings) -> None:
        """Do what `replay` would for the first commits."""
        old = self._earlier
        lines.earlier[: self._lines] = old.earlier[: self._lines]
        lines.links[: self._lines] = old.links[: self._lines]
        lines.moves_along[: self._lines] = old.moves_along[: self._lines]
        around.removed[: self._removed] = old.removed[: self._removed]
        around.neighbours[: self._hunks] = old.neighbours[: self._hunks]
