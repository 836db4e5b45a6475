"""Files that repeat each other's code, and the commits that wrote the same lines into both."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from functools import cache
from typing import NamedTuple

from cochange.code.repeats import Lines, lines_in_runs, runs_of, telling_lines, written_lines
from cochange.git.cache import remembered
from cochange.git.snapshot import read_files
from cochange.git.versions import Versions
from cochange.history import History

LEAST_IN_COMMON = 20  # lines
MOST_TWINS = 20
MOST_COMMITS = 20  # of a pair; the latest are read
MOSTLY_ALIKE = 0.5  # of the smaller file. In other pairs, an edit must lie by the code in common:
_MARGIN = 3  # lines

Pair = tuple[str, str]


class Twins(NamedTuple):
    """``lines`` are those of code in common, and ``share`` their part of the smaller file."""

    file_a: str
    file_b: str
    lines: int
    share: float
    repeated: list[int]  # commits


def twins(history: History, shared: Mapping[Pair, Sequence[int]]) -> list[Twins]:
    """The pairs that have code in common, of those given with the commits that edit both."""
    hashes = history.commits["hash"].array
    asked = {
        pair: hashes.take(commits[-MOST_COMMITS:]).tolist() for pair, commits in shared.items()
    }
    answer = remembered(history, "twins3", asked, lambda: list(_search(history, shared)))
    return [
        Twins(a, b, lines, share, [shared[a, b][place] for place in places])
        for a, b, lines, share, places in answer
    ]


def _search(history: History, shared: Mapping[Pair, Sequence[int]]) -> Iterator[tuple]:
    """The fields of `Twins`, with each commit as its place from the end of the pair's commits."""
    wanted = {path for pair in shared for path in pair}
    texts = dict(read_files(history, wanted.__contains__))
    lines = {path: telling_lines(path, texts.get(path) or b"") for path in wanted}
    runs = {path: set(runs_of(own)) for path, own in lines.items()}
    in_common = {}
    for a, b in shared:
        if both := runs[a] & runs[b]:
            in_common[a, b] = min(len(lines_in_runs(lines[path], both)) for path in (a, b))
    pairs = [pair for pair, count in in_common.items() if count >= LEAST_IN_COMMON]
    pairs.sort(key=lambda pair: -in_common[pair] * len(shared[pair]) ** 2)
    with closing(Versions(history.provenance.sources)) as versions:
        written = cache(lambda commit, path: _written(history, versions, commit, path))
        for a, b in pairs[:MOST_TWINS]:
            share = in_common[a, b] / min(len(lines[a]), len(lines[b]))
            both = runs[a] & runs[b]
            near = [set(lines_in_runs(lines[path], both, margin=_MARGIN)) for path in (a, b)]
            commits, places = shared[a, b][-MOST_COMMITS:], []
            for place, commit in enumerate(commits, -len(commits)):
                both_edits = written(commit, a), written(commit, b)
                same = set.intersection(*both_edits)
                if len(same) < MOSTLY_ALIKE * min(map(len, both_edits)):
                    continue
                if (same and share >= MOSTLY_ALIKE) or len(same.intersection(*near)) > 1:
                    places.append(place)
            yield a, b, in_common[a, b], share, places


def _written(history: History, versions: Versions, commit: int, path: str) -> set[bytes]:
    """The lines that a commit wrote into a file that was there before it, under today's name."""
    changes, name = history.changes, history.commits["hash"][commit]
    start, end = changes["commit"].to_numpy().searchsorted([commit, commit + 1])
    rows = changes.iloc[start:end]
    then = rows["path"][history.files["path"].array.take(rows["file"].to_numpy()) == path].iloc[0]

    def lines_at(revision: str) -> Lines:
        return telling_lines(then, versions.read(revision, then) or b"")

    before = lines_at(f"{name}^")
    return written_lines(before, lines_at(name)) if before else set()
