"""Which shape before is which after, where the type or the batch size changed.

A shape that only one side has is matched with the same operator and shape in another type. What is
left is matched across sizes, if one factor on one axis of each operand accounts for over half of
the time, as when the batch size changes. Only each side's 1,000 costliest are matched so, and a
shape that changed on two axes is added and removed.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from fractions import Fraction
from itertools import product
from typing import NamedTuple

import pandas as pd

_NUMBER = re.compile(r"\d+")
_SHAPES_TRIED = 1_000  # of each side, the costliest; every pair of an operator's is looked at

Key = tuple[str, str, str, str]  # `runs.KEY`


class Match(NamedTuple):
    """A shape before and its counterpart after, which is ``size_ratio`` times as large."""

    before: Key
    after: Key
    size_ratio: Fraction = Fraction(1)


def counterparts(before: pd.DataFrame, after: pd.DataFrame) -> list[Match]:
    """Pair the shapes that only one side has. A table has the ``usual`` time and the ``sizes``.

    A shape is first looked for in another type. Then one factor is looked for by which most of the
    time changed its size, as a batch size makes it.
    """
    old, new = _only_in(before, after), _only_in(after, before)
    by_shape = defaultdict(list)
    for key in new:
        by_shape[key[0], key[1], key[3]].append(key)
    retyped = _one_to_one(
        Match(key, other) for key in old for other in by_shape[key[0], key[1], key[3]]
    )
    taken = {key for match in retyped for key in (match.before, match.after)}
    old, new = ([key for key in keys if key not in taken][:_SHAPES_TRIED] for keys in (old, new))
    return retyped + _resized(before, after, old, new)


def _only_in(side: pd.DataFrame, other: pd.DataFrame) -> list[Key]:
    own = side[~side.index.isin(other.index)]
    return list(own.sort_values("usual", ascending=False, kind="stable").index)


def _one_to_one(matches: Iterable[Match]) -> list[Match]:
    """The earlier of two matches that share a shape wins."""
    taken: set[Key] = set()
    kept = []
    for match in matches:
        if not taken & {match.before, match.after}:
            taken |= {match.before, match.after}
            kept.append(match)
    return kept


def _resized(
    before: pd.DataFrame, after: pd.DataFrame, old: list[Key], new: list[Key]
) -> list[Match]:
    by_factor = defaultdict(list)
    for _, match in sorted(_candidates(before["sizes"][old], after["sizes"][new])):
        by_factor[match.size_ratio].append(match)
    shares = [(side["usual"] / side["usual"].sum()).to_dict() for side in (before, after)]

    def share_of_time(matches: list[Match]) -> float:
        return sum(shares[0][one.before] + shares[1][one.after] for one in matches) / 2

    best = max(map(_one_to_one, by_factor.values()), key=share_of_time, default=[])
    return best if share_of_time(best) > 0.5 else []


def _candidates(old: pd.Series, new: pd.Series) -> Iterator[tuple[tuple[object, ...], Match]]:
    """Pairs in which no operand has two changed axes, and all changed by one factor.

    With each comes its rank: the same type first, and then the fewest and the outermost axes.
    """
    alike: dict[tuple[str, ...], tuple[list, list]] = defaultdict(lambda: ([], []))
    for side, sizes in enumerate((old, new)):
        for key, text in sizes.items():
            axes = [
                (operand, int(number))
                for operand, part in enumerate(re.split(":| to ", text))
                for number in _NUMBER.findall(part)
            ]
            alike[key[0], key[3], _NUMBER.sub("", text)][side].append((key, axes))
    for olds, news in alike.values():
        for (key, axes), (other, other_axes) in product(olds, news):
            changed = [at for at, axis in enumerate(axes) if axis != other_axes[at]]
            if max(Counter(axes[at][0] for at in changed).values(), default=0) != 1:
                continue
            factors = {Fraction(other_axes[at][1], axes[at][1] or -1) for at in changed}
            if len(factors) == 1 and min(factors) > 0:
                yield (key[2] != other[2], len(changed), changed), Match(key, other, min(factors))
