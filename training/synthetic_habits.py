"""Small synthetic histories with firm habits, a minor part of the ranker's training.

Real projects are seldom so regular, and a ranker that has seen only them doubts a pair that held 20 times out of 20.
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
    rows, seen = [], set()
    for number, commit in enumerate(commits):
        rows += [
            (number, paths.index(p), p, None, "M" if p in seen else "A", True, 1, 0)
            for p in sorted(commit)
        ]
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
    """Contents for (commit, path) that tell nothing, so that a firm habit outweighs the lack of shared words."""
    draw = random.Random(seed)
    named, lines, vocabulary = (
        draw.random() < 0.5,
        draw.choice([1, 3, 20, 200]),
        draw.choice([1, 30, 1000, 10**9]),
    )

    def read(commit: str, path: str) -> bytes:
        own = random.Random(f"{seed} {path}")
        count = own.randint(1, lines) + int(commit) // 8
        return "".join(
            f"{path if named else 'line'} {own.randrange(vocabulary)}\n" for _ in range(count)
        ).encode()

    return read


def habits(seed: int) -> list[set[str]]:
    """Commits to groups of files that go together more or less faithfully, among loose files and new arrivals."""
    draw = random.Random(seed)
    folders = draw.choice([[""], ["src/"], ["", "src/", "src/", "lib/", "docs/", "src/core/"]])

    def word() -> str:
        return "".join(draw.choices("abcdefghijklmnopqrtuvwxyz", k=5))

    def path(stem: str | None = None) -> str:
        return (
            draw.choice(folders)
            + (stem or word())
            + draw.choice([".py", ".py", ".py", ".c", ".h", ".md"])
        )

    groups = []
    for _ in range(draw.choice([1, 1, 2, 3, 6, 12])):
        stem = draw.choice([None, word()])
        members = [
            path(stem),
            *(
                path(stem and draw.choice([stem, f"test_{stem}"]))
                for _ in range(draw.choice([1, 1, 2, 3]))
            ),
        ]
        groups.append((members, draw.choice([1, 1, 1, 0.95, 0.9, 0.8, 0.6, 0.3])))
    loose = [path() for _ in range(draw.choice([2, 5, 15, 40]))]
    registry, plugins, arrivals = path(), word(), draw.choice([0, 0, 0.15])
    noise, most, mingling = draw.uniform(0.1, 0.7), draw.choice([1, 2, 3]), draw.choice([0, 0, 0.2])
    commits = [{*loose, *(file for members, _ in groups for file in members)}] * draw.randrange(2)
    for _ in range(draw.choice([15, 30, 60, 120])):
        if (kind := draw.random()) < arrivals:
            commits.append({f"{plugins}/{word()}.py", registry})
        elif kind < arrivals + 0.03:
            subject = draw.choice(loose)
            commits.append(
                {
                    subject,
                    path(draw.choice(["", "test_"]) + subject.rpartition("/")[2].partition(".")[0]),
                }
            )
        elif kind < noise:
            commits.append(set(draw.choices(loose, k=draw.randint(1, most))))
        else:
            (first, *others), faith = draw.choice(groups)
            chance = draw.choices(loose, k=draw.random() < mingling)
            commits.append({first, *(file for file in others if draw.random() < faith), *chance})
    return commits
