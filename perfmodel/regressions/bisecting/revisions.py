"""The questions that a bisection asks of git. The user's repository is only read.

They go to git and not to a History, which may leave commits out and ends at one revision.
"""

from __future__ import annotations

from dataclasses import dataclass

from cochange.common.textfiles import to_text
from cochange.git.repository import GitFailed, Objects


@dataclass(frozen=True)
class Revisions:
    """The commits of a repository, by their full hashes."""

    objects: Objects

    def parents(self, commit: str) -> list[str]:
        """The first parent first."""
        return self.objects.run("rev-parse", f"{commit}^@").decode().split()

    def fork_point(self, first: str, second: str) -> str | None:
        """The latest commit that leads to both, if there is one."""
        try:
            return self.objects.run("merge-base", first, second).decode().strip()
        except GitFailed:
            return None

    def line(self, old: str, new: str) -> list[str]:
        """A chain of parents from ``old`` to ``new``, by first parents where possible."""
        listing = self.objects.run("rev-list", "--ancestry-path", "--parents", new, f"^{old}")
        rows = [row.split() for row in listing.decode().splitlines()]
        parents = {commit: its_parents for commit, *its_parents in rows}
        line = [new]
        while line[-1] != old:
            line.append(next(one for one in parents[line[-1]] if one in parents or one == old))
        return line[::-1]

    def author_and_subject(self, commit: str) -> list[str]:
        """The author is named as by the mailmap of the repository's revision."""
        mailmap = f"mailmap.blob={self.objects.revision}:.mailmap"
        text = self.objects.run("-c", mailmap, "rev-list", "-1", "--format=%x00%aN%x00%s", commit)
        return to_text(text).removesuffix("\n").split("\0")[1:]
