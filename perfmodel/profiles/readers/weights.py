"""Telling counts of samples from other weights, in formats that do not say which they hold."""

from __future__ import annotations

import math
import statistics
from collections.abc import Sequence

from perfmodel.profiles.profile import Recording
from perfmodel.profiles.stacks import Stacks

UNNAMED = "units"

# No sampler takes this many, or hits most stacks this often, or always a multiple of this.
_MOST_SAMPLES = 10**8
_MOST_OF_A_USUAL_STACK = 10**5
_LARGEST_COMMON_FACTOR = 10**4


def without_unit(format: str, stacks: Stacks, weights: Sequence[float]) -> Recording:
    """The recording, given some of its weights. Scripts that fold perf's output add up periods.

    Every stack has a sample at least, so a usual sample weighs no more than the median stack.
    """
    usual = statistics.median(weights)
    are_samples = (
        all(weight == int(weight) for weight in weights)
        and stacks.weight < _MOST_SAMPLES
        and usual < _MOST_OF_A_USUAL_STACK
        and (len(weights) == 1 or math.gcd(*map(int, weights)) < _LARGEST_COMMON_FACTOR)
    )
    if are_samples:
        return Recording(format, stacks, None)
    return Recording(format, stacks, None, is_sampled=False, counts=UNNAMED, largest_period=usual)
