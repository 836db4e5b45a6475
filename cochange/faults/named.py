"""The causes that a fix's own message names."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from cochange.classify.references import IN_PROSE, REVERTED, SAYS_REVERT, TRAILER
from cochange.code.paths import role_by_path
from cochange.git.graph import graph_of
from cochange.history import History
from cochange.mining.grouping.requests import request_numbers


class Names:
    """Looks up what the messages of one History refer to. Commits are its rows."""

    def __init__(self, history: History) -> None:
        self._history = history
        self._graph = graph_of(history)
        self._subjects = history.commits["subject"].tolist()
        self._bodies = history.commits["body"].array
        self._files, self._paths = history.changes["file"].to_numpy(), history.changes["path"].array
        self._first_changes = np.searchsorted(
            history.changes["commit"].to_numpy(), np.arange(len(history.commits) + 1)
        )

    def causes(self, fix: int) -> dict[int, tuple[str, str]]:
        """The evidence and the reason for each earlier commit that is named, the surest first."""
        found: dict[int, tuple[str, str]] = {}
        for cause, evidence, reason in self._references(fix):
            if cause is not None and cause < fix:
                found.setdefault(cause, (evidence, reason))
        return found

    def for_learning(self) -> dict[int, list[int]]:
        """By fix, the commits that it names. Reverts are too easy to trace, and are left out."""
        plain = np.flatnonzero(self._history.commits["parents"] == 1).tolist()
        return {
            fix: list(causes)
            for fix in plain
            if (causes := self.causes(fix))
            and all(evidence == "named" for evidence, _ in causes.values())
        }

    def shared_path(self, fix: int, cause: int) -> str | None:
        """A file that both change, as the fix spells it. Code comes first."""
        paths = [self._paths[change] for change in self._shared(fix, cause)]
        return min(paths, key=lambda path: role_by_path(path).name != "code", default=None)

    def _shared(self, fix: int, cause: int) -> list[int]:
        """The fix's changes to the files that both change."""
        first, files = self._first_changes, self._files
        others = set(files[first[cause] : first[cause + 1]].tolist())
        return [change for change in range(first[fix], first[fix + 1]) if files[change] in others]

    def _references(self, fix: int) -> Iterator[tuple[int | None, str, str]]:
        subject, body = self._subjects[fix], self._bodies[fix]
        for match in re.finditer(TRAILER, body):
            cause = self._graph.find(match["hash"])
            if cause is not None:
                yield cause, "named", "a trailer of the fix names it"
            else:  # it was rebased since
                cause = self._by_subject.get(match["subject"])
                yield cause, "named", "a trailer of the fix quotes its subject"
        if re.search(SAYS_REVERT, subject):
            for match in re.finditer(REVERTED, body):
                yield self._graph.find(match["hash"]), "revert", "the fix reverts it"
        for match in re.finditer(IN_PROSE, f"{subject}\n{body}"):
            if match["hash"]:
                yield self._graph.find(match["hash"]), "named", "the message of the fix blames it"
            else:
                reason = f"the message of the fix blames its pull request, {match['request']}"
                yield self._of_request(match["request"], fix), "named", reason

    def _of_request(self, number: str, fix: int) -> int | None:
        """The request's commit that shares most files with the fix; of equals, the last."""
        members = [commit for commit in self._requests.get(number, ()) if commit < fix]
        members = [commit for commit in members if not self._graph.is_merge[commit]]
        return max(members, key=lambda one: (len(self._shared(fix, one)), one), default=None)

    @cached_property
    def _by_subject(self) -> dict[str, int]:
        subjects = self._history.commits["subject"].drop_duplicates(keep=False)
        return dict(zip(subjects.tolist(), subjects.index.tolist(), strict=True))

    @cached_property
    def _requests(self) -> dict[str, list[int]]:
        """The commits of each numbered request."""
        members: dict[str, list[int]] = {}
        for commit, change in self._history.grouping[["commit", "change"]].to_numpy().tolist():
            members.setdefault(change, []).append(commit)
        requests: dict[str, list[int]] = {}
        for commit, number in request_numbers(self._history.commits).items():
            own = members.get(self._graph.hashes[commit], [commit])
            requests.setdefault(number, []).extend(own)
        return requests
