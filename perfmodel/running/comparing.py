"""The ratio of two revisions' times, and its interval.

A *round* runs each revision once. Within a round the machine is in much the same state, so the
unit of evidence is one round's difference of log times. Their mean is trimmed by a fifth at each
end, since a busy machine gives outliers, and gets Tukey and McLaughlin's interval::

    trimmed mean ± t(kept - 1) × winsorized deviation × √rounds / kept

Looking after every round would in the end call any noise significant. So we look only at a few
fixed numbers of rounds, and share the risk of error out among those looks.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

RISK = 0.01
"""The probability that one comparison is wrong at any of its looks."""

FEWEST_ROUNDS = 6
_GROWTH = 1.6
_TRIMMED = 0.2
_DIGITS = 12  # so that equal times give exactly 1


class Ratio(NamedTuple):
    """A ratio of times, and its interval."""

    estimate: float
    low: float
    high: float

    def is_slower(self, threshold: float = 0) -> bool:
        """Whether it is significantly above 1, and probably by ``threshold`` or more."""
        return self.low > 1 and self.estimate >= 1 + threshold

    def __str__(self) -> str:
        return f"{self.estimate:.2f} × ({self.low:.2f} to {self.high:.2f})"


def looks(max_rounds: int) -> list[int]:
    """The numbers of rounds after which the times are judged."""
    counts = [FEWEST_ROUNDS]
    while counts[-1] < max_rounds:
        counts.append(min(round(counts[-1] * _GROWTH), max_rounds))
    return counts


def ratio_of(new: np.ndarray, old: np.ndarray, *, risk: float) -> Ratio:
    """The ratio of times that were taken in the same rounds."""
    from scipy.special import stdtrit

    differences = np.sort(np.log(new / old))
    rounds = len(differences)
    cut = int(_TRIMMED * rounds)
    kept = differences[cut : rounds - cut]
    winsorized = differences.clip(kept[0], kept[-1])
    error = winsorized.std(ddof=1) * math.sqrt(rounds) / len(kept)
    reach = stdtrit(len(kept) - 1, 1 - risk / 2) * error
    centre = kept.mean()
    estimate, low, high = np.exp([centre, centre - reach, centre + reach]).round(_DIGITS).tolist()
    return Ratio(estimate, low, high)
