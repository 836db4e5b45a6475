"""The difference between two sequences of checksums, with ties broken as git breaks them.

Many differences are equally short, and which one is taken decides who wrote a blank line or a
brace. So this takes git's three steps: set aside the lines that cannot or should not match, search
from both ends (Myers 1986), and slide each run of changes to its best place.
"""

from __future__ import annotations

import numpy as np

from cochange.common.compiling import loop
from cochange.mining.lines.checksums import checksums_of, empty_table, enter, slot_of

_ABSENT, _RARE, _COMMON = range(3)  # how often the other side holds a line
_LOOK_AROUND = 100  # lines
_MOST_COST = 1024  # beyond this, a search settles for the furthest point that it has reached
_FAR = 2**30


@loop
def _is_stray(presence: np.ndarray, at: int) -> bool:
    """Whether a common line, such as a blank one, lies among lines that mostly have no match."""
    absent = common = 0
    for step in (-1, 1):
        absent_before, place = absent, at + step
        common += 1
        while 0 <= place < len(presence) and abs(place - at) <= _LOOK_AROUND:
            if presence[place] == _RARE:
                break
            absent += presence[place] == _ABSENT
            common += presence[place] == _COMMON
            place += step
        if absent == absent_before:
            return False
    return 3 * common < absent


@loop
def _worth_matching(slots: np.ndarray, counts: np.ndarray, head: int, size: int) -> np.ndarray:
    """The places between one side's common head and tail that take part in the search.

    ``slots`` is by such a place, and ``counts`` by slot for the other side.
    """
    many = 1  # about the square root of the size
    while many * many <= size and many < 1024:
        many *= 2
    presence = np.empty(len(slots), np.int8)
    for at in range(len(presence)):
        count = counts[np.uint64(slots[at])]
        presence[at] = _ABSENT if not count else _COMMON if count >= many else _RARE
    places, kept = np.empty(len(presence), np.int32), 0
    for at in range(len(presence)):
        places[kept] = head + at
        kept += presence[at] == _RARE or (presence[at] == _COMMON and not _is_stray(presence, at))
    return places[:kept]


@loop
def _searched(
    old: np.ndarray, new: np.ndarray, head: int, tail: int
) -> tuple[np.ndarray, np.ndarray]:
    """`_worth_matching` of each side. Only the lines between the head and the tail get a slot."""
    table = empty_table(max(len(old), len(new)) - head - tail)
    old_slots = enter(table, old[head : len(old) - tail])
    new_slots = enter(table, new[head : len(new) - tail])
    old_counts = np.zeros(len(table), np.int32)
    for shared in (old[:head], old[len(old) - tail :]):
        for checksum in shared:
            old_counts[np.uint64(slot_of(table, checksum))] += 1
    new_counts = old_counts.copy()
    for slot in old_slots:
        old_counts[np.uint64(slot)] += 1
    for slot in new_slots:
        new_counts[np.uint64(slot)] += 1
    return (
        _worth_matching(old_slots, new_counts, head, len(old)),
        _worth_matching(new_slots, old_counts, head, len(new)),
    )


@loop
def _middle(old: np.ndarray, new: np.ndarray, reach: np.ndarray) -> tuple[int, int]:
    """A point halfway along a shortest edit. On each diagonal x − y, two searches note their x."""
    n, m = len(old), len(new)
    forward, backward = reach[0, : n + m + 3], reach[1, : n + m + 3]  # negative diagonals wrap
    is_odd = (n - m) % 2 == 1
    low = high = np.int64(0)
    back_low = back_high = n - m
    forward[0], backward[n - m] = 0, n
    furthest = (0, 0)
    for _ in range(_MOST_COST):
        low, high = _widened(forward, low, high, -m, n, np.int64(-1))
        for diagonal in range(high, low - 1, -2):
            x = max(forward[diagonal - 1] + 1, forward[diagonal + 1])
            while x < n and x - diagonal < m and old[x] == new[x - diagonal]:
                x += 1
            forward[diagonal] = x
            if is_odd and back_low <= diagonal <= back_high and backward[diagonal] <= x:
                return x, x - diagonal
            if x <= n and x - diagonal <= m and 2 * x - diagonal > furthest[0] + furthest[1]:
                furthest = (x, x - diagonal)
        back_low, back_high = _widened(backward, back_low, back_high, -m, n, np.int64(_FAR))
        for diagonal in range(back_high, back_low - 1, -2):
            x = min(backward[diagonal - 1], backward[diagonal + 1] - 1)
            while x > 0 and x - diagonal > 0 and old[x - 1] == new[x - diagonal - 1]:
                x -= 1
            backward[diagonal] = x
            if not is_odd and low <= diagonal <= high and x <= forward[diagonal]:
                return x, x - diagonal
    return furthest


@loop
def _widened(
    reach: np.ndarray, low: int, high: int, lowest: int, highest: int, unreached: int
) -> tuple[int, int]:
    """The diagonals of the next round, with a guard beyond each end that has grown."""
    if low > lowest:
        reach[low - 2] = unreached
    if high < highest:
        reach[high + 2] = unreached
    return low - 1 if low > lowest else low + 1, high + 1 if high < highest else high - 1


@loop
def _longest_common(old: np.ndarray, new: np.ndarray) -> list[tuple[int, int]]:
    """The places that are paired, in no order."""
    reach = np.empty((2, len(old) + len(new) + 3), np.int64)
    pairs = []
    boxes = [(0, len(old), 0, len(new))]
    while len(boxes):
        x, x_end, y, y_end = boxes.pop()
        while x < x_end and y < y_end and old[x] == new[y]:
            pairs.append((x, y))
            x, y = x + 1, y + 1
        while x < x_end and y < y_end and old[x_end - 1] == new[y_end - 1]:
            x_end, y_end = x_end - 1, y_end - 1
            pairs.append((x_end, y_end))
        if x < x_end and y < y_end:
            across, down = _middle(old[x:x_end], new[y:y_end], reach)
            boxes.append((x, x + across, y, y + down))
            boxes.append((x + across, x_end, y + down, y_end))
    return pairs


@loop
def _slide(lines: np.ndarray, changed: np.ndarray, other: np.ndarray, hint: np.ndarray) -> None:
    """Join the runs of changes that can slide together, and put each where it reads best.

    That is opposite a change on the other side, or else where it agrees most with the hint.
    """
    faces_change = np.zeros(len(other) + 1, np.bool_)  # by the number of unchanged lines above
    above = 0
    for is_changed in other:
        faces_change[above] |= is_changed
        above += not is_changed
    start = above = 0
    while start < len(lines):
        if not changed[start]:
            start, above = start + 1, above + 1
            continue
        end, size, best_end = start, -1, 0
        while size != end - start:
            while end < len(lines) and changed[end]:
                end += 1
            size = end - start
            while start > 0 and lines[start - 1] == lines[end - 1]:
                start, end, above = start - 1, end - 1, above - 1
                changed[start], changed[end] = True, False
                while start > 0 and changed[start - 1]:
                    start -= 1
            agreement, best, best_end = 0, _FAR * faces_change[above], end
            while end < len(lines) and lines[start] == lines[end]:
                agreement += int(hint[end]) - int(hint[start])
                changed[start], changed[end] = False, True
                start, end, above = start + 1, end + 1, above + 1
                while end < len(lines) and changed[end]:
                    end += 1
                if (merit := _FAR if faces_change[above] else agreement) >= best:
                    best, best_end = merit, end
        while end > best_end:
            start, end, above = start - 1, end - 1, above - 1
            changed[start], changed[end] = True, False
        start = end


@loop
def differences(
    old: np.ndarray, new: np.ndarray, old_hint: np.ndarray, new_hint: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Which old lines are removed, and which new ones added. The hints are a likely answer."""
    shorter = min(len(old), len(new))
    head = tail = np.int64(0)
    while head < shorter and old[head] == new[head]:
        head += 1
    while head + tail < shorter and old[-1 - tail] == new[-1 - tail]:
        tail += 1
    removed, added = np.zeros(len(old), np.bool_), np.zeros(len(new), np.bool_)
    removed[head : len(old) - tail] = True
    added[head : len(new) - tail] = True
    in_old, in_new = _searched(old, new, head, tail)
    for x, y in _longest_common(checksums_of(old, in_old), checksums_of(new, in_new)):
        removed[in_old[x]] = added[in_new[y]] = False
    _slide(old, removed, added, old_hint)
    _slide(new, added, removed, new_hint)
    return removed, added
