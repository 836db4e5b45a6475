"""Small synthetic histories with firm habits, a minor part of the ranker's training.

Real projects are seldom so regular, and a ranker that has seen only them doubts a pair that held 20
times out of 20.
"""

from __future__ import annotations

import random
from collections.abc import Callable, Collection, Sequence

import pandas as pd

from cochange.common.schemas import make_table
from cochange.history import CHANGES, COMMITS, CREDITS, FILES, History


def history_of(commits: Sequence[Collection[str]]) -> History:
    """A History of commits that edit these paths, without git."""
    paths = sorted(set().union(*commits))
    rows = []
    seen: set[str] = set()
    for number, commit in enumerate(commits):
        for path in sorted(commit):
            status = "M" if path in seen else "A"
            rows.append((number, paths.index(path), path, None, status, True, 1, 0))
        seen |= set(commit)
    facts = dict.fromkeys(COMMITS, 0) | {
        "commit": range(len(commits)),
        "hash": range(len(commits)),
        "time": None,
    }
    return History(
        make_table(COMMITS, facts | {"size": list(map(len, commits))}),
        make_table(CHANGES, pd.DataFrame(rows, columns=list(CHANGES))),
        make_table(
            FILES,
            dict.fromkeys(FILES, 0) | {"file": range(len(paths)), "path": paths, "alive": True},
        ),
        make_table(CREDITS),
    )


def filler(seed: int) -> Callable[[str, str], bytes]:
    """Contents that tell nothing, so that a firm habit outweighs the lack of shared words."""
    draw = random.Random(seed)
    names_itself = draw.random() < 0.5
    most_lines = draw.choice([1, 3, 20, 200])
    vocabulary = draw.choice([1, 30, 1000, 10**9])

    def read(commit: str, path: str) -> bytes:
        own = random.Random(f"{seed} {path}")
        count = own.randint(1, most_lines) + int(commit) // 8
        label = path if names_itself else "line"
        return "".join(f"{label} {own.randrange(vocabulary)}\n" for _ in range(count)).encode()

    return read


class _Project:
    """Groups of files that go together more or less faithfully, loose files, and plugins."""

    def __init__(self, draw: random.Random) -> None:
        self.draw = draw
        self.folders = draw.choice(
            [[""], ["src/"], ["", "src/", "src/", "lib/", "docs/", "src/core/"]]
        )
        self.groups = [self._group() for _ in range(draw.choice([1, 1, 2, 3, 6, 12]))]
        self.loose = [self._path() for _ in range(draw.choice([2, 5, 15, 40]))]
        self.registry = self._path()
        self.plugin_folder = self._word()
        self.plugin_share = draw.choice([0, 0, 0.15])
        self.noise_share = draw.uniform(0.1, 0.7)
        self.most_loose_files = draw.choice([1, 2, 3])
        self.stray_chance = draw.choice([0, 0, 0.2])

    def _word(self) -> str:
        return "".join(self.draw.choices("abcdefghijklmnopqrtuvwxyz", k=5))

    def _path(self, stem: str | None = None) -> str:
        folder = self.draw.choice(self.folders)
        stem = stem or self._word()
        return folder + stem + self.draw.choice([".py", ".py", ".py", ".c", ".h", ".md"])

    def _group(self) -> tuple[list[str], float]:
        """Some files, and the chance that each of the others follows the first."""
        draw = self.draw
        common_stem = draw.choice([None, self._word()])
        members = [self._path(common_stem)]
        for _ in range(draw.choice([1, 1, 2, 3])):
            stem = draw.choice([common_stem, f"test_{common_stem}"]) if common_stem else None
            members.append(self._path(stem))
        return members, draw.choice([1, 1, 1, 0.95, 0.9, 0.8, 0.6, 0.3])

    def all_files(self) -> set[str]:
        return {*self.loose, *(file for members, _ in self.groups for file in members)}

    def commit(self) -> set[str]:
        draw = self.draw
        kind = draw.random()
        if kind < self.plugin_share:
            return {f"{self.plugin_folder}/{self._word()}.py", self.registry}
        if kind < self.plugin_share + 0.03:  # a loose file gains a namesake
            subject = draw.choice(self.loose)
            stem = subject.rpartition("/")[2].partition(".")[0]
            return {subject, self._path(draw.choice(["", "test_"]) + stem)}
        if kind < self.noise_share:
            return set(draw.choices(self.loose, k=draw.randint(1, self.most_loose_files)))
        (first, *others), faith = draw.choice(self.groups)
        files = {first}
        if draw.random() < self.stray_chance:
            files.update(draw.choices(self.loose))
        return files | {file for file in others if draw.random() < faith}


def habits(seed: int) -> list[set[str]]:
    """The commits of one synthetic project."""
    draw = random.Random(seed)
    project = _Project(draw)
    starts_with_import = draw.randrange(2)
    commits = [project.all_files()] if starts_with_import else []
    return commits + [project.commit() for _ in range(draw.choice([15, 30, 60, 120]))]
