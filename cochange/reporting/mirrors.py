"""Two folders that hold copies of the same files, so that changes are made in both."""

from __future__ import annotations

import posixpath
from collections import defaultdict
from itertools import combinations
from typing import NamedTuple

from cochange.common.pages.findings import Code, Finding, Part
from cochange.mining.twins import MOSTLY_ALIKE, Pair, Twins, twins
from cochange.reporting.columns import file_link
from cochange.reporting.recent_work import RecentWork
from cochange.reporting.weights import COST, weigh

_MOST_NAMESAKES = 4  # in one commit; more share a name by convention, as index.ts does
_FEWEST_FILES, _FEWEST_CHANGES = 3, 4
ADVICE_ON_COPIES = "Unless a tool makes one from the other, see whether they can share that code."

_Shared = dict[Pair, list[int]]  # two files, and the commits that edit both


class Mirror(NamedTuple):
    """Two folders, their files that are mostly alike, and the commits that edit those alike."""

    folders: Pair
    files: list[Twins]
    repeated: set[int]

    def finding(self, work: RecentWork) -> Finding:
        """The mirror in words."""
        (one, other), first = self.folders, max(self.files, key=lambda pair: len(pair.repeated))
        parts: list[Part] = [Code(one), " and ", Code(other)]
        parts.append(f" hold at least {len(self.files)} pairs of files that are mostly alike, ")
        parts += ["such as ", file_link(first.file_a), " and its namesake. "]
        changes = work.count(self.repeated)
        parts.append(f"In {work.period}, at least {changes} changes made the same edit in both, ")
        parts += ["such as ", *work.such_as(self.repeated), "."]
        about = frozenset([first.file_a, first.file_b])
        weight = weigh(COST, changes)
        return Finding("Repeated code", parts, 10, [ADVICE_ON_COPIES], weight=weight, about=about)


def busiest_mirror(work: RecentWork) -> Mirror | None:
    """The folders whose namesakes most often change together, if they prove to be copies."""

    def changes(shared: _Shared) -> int:
        return work.count(set().union(*shared.values()))

    candidates = {
        folders: shared
        for folders, shared in _namesakes_by_folders(work).items()
        if len(shared) >= _FEWEST_FILES and changes(shared) >= _FEWEST_CHANGES
    }
    if not candidates:
        return None
    folders = max(candidates, key=lambda folders: changes(candidates[folders]))
    found = twins(work.history, candidates[folders])
    files = [pair for pair in found if pair.share >= MOSTLY_ALIKE and pair.repeated]
    repeated = {commit for pair in files for commit in pair.repeated}
    if len(files) < _FEWEST_FILES or not work.goes_on(repeated, at_least=_FEWEST_CHANGES):
        return None
    return Mirror(folders, files, repeated)


def _namesakes_by_folders(work: RecentWork) -> dict[Pair, _Shared]:
    rows = work.edits[work.edits["is_real"]]
    namesakes = defaultdict(list)
    for commit, path in sorted(zip(rows["commit"].tolist(), rows["path"].tolist(), strict=True)):
        namesakes[commit, posixpath.basename(path)].append(path)
    found: dict[Pair, _Shared] = defaultdict(lambda: defaultdict(list))
    for (commit, _), paths in namesakes.items():
        if len(paths) <= _MOST_NAMESAKES:
            for pair in combinations(paths, 2):
                found[_where_they_part(*pair)][pair].append(commit)
    return {folders: shared for folders, shared in found.items() if all(folders)}


def _where_they_part(one: str, other: str) -> Pair:
    """The outermost folder of each path that lacks the other; "" if it has none."""
    start = posixpath.commonprefix([one, other]).rfind("/") + 1
    return one[: one.find("/", start) + 1], other[: other.find("/", start) + 1]
