"""Two folders that hold copies of the same files, so that changes are made in both."""

from __future__ import annotations

import posixpath
from collections import defaultdict
from collections.abc import Collection
from itertools import combinations

from cochange.common.pages.findings import Code, Finding, Part
from cochange.mining.twins import MOSTLY_ALIKE, Pair, Twins, twins
from cochange.reporting.columns import file_link
from cochange.reporting.recent_work import RecentWork
from cochange.reporting.weights import COST, weigh

_MOST_NAMESAKES = 4  # in one commit; more share a name by convention, as index.ts does
_FEWEST_FILES, _FEWEST_CHANGES = 3, 4
ADVICE_ON_COPIES = "Unless a tool makes one from the other, see whether they can share that code."

_Shared = dict[Pair, list[int]]  # two files, and the commits that edit both


def repeated_code(
    work: RecentWork, opening: list[Part], example: Twins, commits: Collection[int], advice: str
) -> Finding:
    """The finding on two copies, be they files or folders. ``commits`` edited both alike."""
    changes = work.count(commits)
    parts = [*opening, f" In {work.period}, at least {changes} changes made the same edit in both"]
    parts += [", such as ", *work.such_as(commits), "."]
    about = frozenset([example.file_a, example.file_b])
    return Finding("Repeated code", parts, 10, [advice], weight=weigh(COST, changes), about=about)


def is_made_by_a_tool(pair: Twins) -> bool:
    """Whether the paths differ only as async and sync, which is how unasync names its copies."""
    return pair.file_a.replace("async", "sync") == pair.file_b.replace("async", "sync")


def mirrored_folders(work: RecentWork) -> list[Finding]:
    """The folders whose namesakes most often change together, if they prove to be copies."""

    def changes(shared: _Shared) -> int:
        return work.count(set().union(*shared.values()))

    candidates = {
        folders: shared
        for folders, shared in _namesakes_by_folders(work).items()
        if len(shared) >= _FEWEST_FILES and changes(shared) >= _FEWEST_CHANGES
    }
    if not candidates:
        return []
    folders = max(candidates, key=lambda folders: changes(candidates[folders]))
    found = twins(work.history, candidates[folders])
    files = [pair for pair in found if pair.share >= MOSTLY_ALIKE and pair.repeated]
    repeated = {commit for pair in files for commit in pair.repeated}
    if len(files) < _FEWEST_FILES or not work.goes_on(repeated, at_least=_FEWEST_CHANGES):
        return []
    example = max(files, key=lambda pair: len(pair.repeated))
    if is_made_by_a_tool(example):
        return []
    opening: list[Part] = [Code(folders[0]), " and ", Code(folders[1])]
    opening.append(f" hold at least {len(files)} pairs of files that are mostly alike, such as ")
    opening += [file_link(example.file_a), " and its namesake."]
    return [repeated_code(work, opening, example, repeated, ADVICE_ON_COPIES)]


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
