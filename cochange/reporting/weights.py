"""One scale for the findings of all sections: how much each is worth discussing.

A finding gives ``weight=weigh(COST, changes)``, and the review leads with the heaviest three.

The four gravities are chosen, not fitted.
"""

import math

BREACH = 3.0
"""The project breaks a rule of its own: a declared layer, or a declared owner who has gone."""
COST = 2.0
"""Something that already costs work or faults, such as a hotspot, a cycle or a hidden pair."""
RISK = 1.5
"""Something that may come to cost, or may be by design."""
NEWS = 0.5
"""Something to know, with nothing to do about it."""


def weigh(gravity: float, changes: float) -> float:
    """The weight of a finding that bears on so many of the last year's changes.

    The logarithm lets a grave finding on a few changes stand before a mild one on many.
    """
    return gravity * math.log2(2 + changes)
