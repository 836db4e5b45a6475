"""Putting a log's commits in order, the oldest first.

git writes the newest first, unless it was told ``--reverse``. Dates alone cannot tell which, since
a rebased commit keeps its old one. So each piece of evidence casts a vote, positive for the oldest
first. Parents decide wherever the log names any.

Where clocks were wrong, git also lists single commits on the wrong side of their parents. Those are
moved after their parents, and after the commits that create the files which they change.
"""

from __future__ import annotations

import heapq
from collections.abc import Iterator
from itertools import pairwise

from cochange.git.repository import SHORTEST_HASH
from cochange.mining.logfile import Entry, old_and_new

_STATED = 3  # the weight of a creation, deletion or rename that the log states
_GUESSED = 1  # of a change that only adds lines, and so may be a creation


def oldest_first(entries: list[Entry]) -> list[Entry]:
    """The entries, each after those that it is known to build on."""
    votes = _votes_of_parents(entries) or _votes_of_files(entries) + _votes_of_dates(entries)
    if votes <= 0:
        entries = entries[::-1]
    return [entries[position] for position in _each_after(_prerequisites(entries))]


def _prerequisites(entries: list[Entry]) -> list[set[int]]:
    """For each entry, its parents and the entries that create its files."""
    events = [[] if entry.merge else list(_events(entry)) for entry in entries]
    creators: dict[bytes, int | None] = {}  # None for a path that is older than the log
    for position, own in enumerate(events):
        for path, weight in own:
            if abs(weight) == _STATED:
                creators.setdefault(path, position if weight > 0 else None)
    needs = []
    for position, parents in enumerate(parent_positions(entries)):
        earlier = [*parents, *(creators.get(path) for path, _ in events[position])]
        needs.append({other for other in earlier if other is not None and other != position})
    return needs


def _each_after(needs: list[set[int]]) -> list[int]:
    """The positions in their order, except that each waits for those that it needs."""
    done: dict[int, None] = {}  # an ordered set
    waiting: dict[int, list[int]] = {}  # by the position that they wait for
    for position in range(len(needs)):
        ready = [position]
        while ready:
            candidate = heapq.heappop(ready)
            lacking = [other for other in needs[candidate] if other not in done]
            if lacking:
                waiting.setdefault(max(lacking), []).append(candidate)
                continue
            done[candidate] = None
            for freed in waiting.pop(candidate, []):
                heapq.heappush(ready, freed)
    # Evidence that contradicts itself is no evidence.
    return list(done) if len(done) == len(needs) else list(range(len(needs)))


def parent_positions(entries: list[Entry]) -> list[list[int | None]]:
    """Where in the list each entry's parents are; None for one that the log does not hold."""
    by_start: dict[str, list[int]] = {}
    for position, entry in enumerate(entries):
        by_start.setdefault(entry.hash[:SHORTEST_HASH], []).append(position)

    def position_of(name: str) -> int | None:
        for position in by_start.get(name[:SHORTEST_HASH], []):
            own = entries[position].hash
            if own.startswith(name) or name.startswith(own):  # either may be abbreviated
                return position
        return None

    return [[position_of(parent) for parent in entry.parents] for entry in entries]


def _votes_of_parents(entries: list[Entry]) -> int:
    return sum(
        1 if parent < child else -1
        for child, parents in enumerate(parent_positions(entries))
        for parent in parents
        if parent is not None
    )


def _events(entry: Entry) -> Iterator[tuple[bytes, int]]:
    """(path, weight): positive if the change begins the path's life, negative if it ends it."""
    for _, deleted, printed in entry.files:
        old_path, path = old_and_new(printed)
        status = entry.statuses.get(printed)
        if old_path and status != "C":
            yield old_path, -_STATED
        if old_path or status == "A":
            yield path, _STATED
        elif status == "D":
            yield path, -_STATED
        else:
            yield path, 0 if deleted else _GUESSED


def _votes_of_files(entries: list[Entry]) -> int:
    """A path is created before it is edited, and edited before it goes."""
    first: dict[bytes, int] = {}
    last: dict[bytes, int] = {}
    for entry in entries:
        for path, weight in _events(entry):
            first.setdefault(path, weight)
            last[path] = weight
    return sum(first.values()) - sum(last.values())


def _votes_of_dates(entries: list[Entry]) -> int:
    moments = [moment for entry in entries if (moment := entry.moment)]
    steps = [(before, after) for before, after in pairwise(moments) if before != after]
    return sum(1 if before < after else -1 for before, after in steps)
