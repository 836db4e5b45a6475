"""The causes that a fix's own message names."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from cochange.classify.messages import says
from cochange.classify.references import (
    CLOSES,
    IN_PROSE,
    QUOTES_REVERTED,
    REVERTED,
    REVERTS_IN_PROSE,
    SAYS_REVERT,
    TRAILER,
)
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
        for cause in self._reverted(fix):
            yield cause, "revert", "the fix reverts it"
        for match in re.finditer(IN_PROSE, f"{subject}\n{body}"):
            if match["hash"]:
                yield self._graph.find(match["hash"]), "named", "the message of the fix blames it"
            elif (number := match["request"]) in self._requests:
                reason = f"the message of the fix blames its pull request, {number}"
                yield self._of_request(number, fix), "named", reason
            else:
                reason = f"the message of the fix blames issue {number}, which this commit closed"
                yield self._closer_of(number, fix), "named", reason

    def _reverted(self, fix: int) -> list[int | None]:
        """By hash; or else, as after a rebase, by the patch that it undoes or by a title."""
        subject = self._subjects[fix]
        hashes = [match["hash"] for match in re.finditer(REVERTS_IN_PROSE, subject)]
        if not re.search(SAYS_REVERT, subject):
            return list(map(self._graph.find, hashes))
        hashes += [match["hash"] for match in re.finditer(REVERTED, self._bodies[fix])]
        found = list(map(self._graph.find, hashes))
        if any(cause is not None for cause in found):
            return found
        undone = self._graph.find(self._duplicates[fix]) if fix in self._duplicates else None
        if undone is not None and self._subjects[undone] != subject:  # else it repeats a revert
            return [undone]
        quoted = re.match(QUOTES_REVERTED, subject)
        if not quoted:
            return []
        if quoted["subject"] in self._by_subject:
            return [self._by_subject[quoted["subject"]]]
        return [self._of_request(self._requests_by_title.get(quoted["subject"], ""), fix)]

    def _closer_of(self, issue: str, fix: int) -> int | None:
        """The only earlier commit that closed the issue and shares a file with the fix."""
        earlier = [commit for commit in self._closers.get(issue, ()) if commit < fix]
        closers = [commit for commit in earlier if self._shared(fix, commit)]
        return closers[0] if len(closers) == 1 else None

    def _of_request(self, number: str, fix: int) -> int | None:
        """The request's commit that shares most files with the fix; of equals, the last."""
        members = [commit for commit in self._requests.get(number, ()) if commit < fix]
        members = [commit for commit in members if not self._graph.is_merge[commit]]
        return max(members, key=lambda one: (len(self._shared(fix, one)), one), default=None)

    @cached_property
    def _duplicates(self) -> dict[int, str]:
        return self._history.grouping.set_index("commit")["duplicate_of"].dropna().to_dict()

    @cached_property
    def _closers(self) -> dict[str, set[int]]:
        messages = self._history.commits["subject"] + "\n" + self._history.commits["body"]
        closers = defaultdict(set)
        for commit, message in messages[says(messages, CLOSES)].items():
            for issue in re.findall(CLOSES, message):
                closers[issue].add(commit)
        return closers

    @cached_property
    def _by_subject(self) -> dict[str, int]:
        subjects = self._history.commits["subject"].drop_duplicates(keep=False)
        return dict(zip(subjects.tolist(), subjects.index.tolist(), strict=True))

    @cached_property
    def _numbers(self) -> dict[int, str]:
        return request_numbers(self._history.commits)

    @cached_property
    def _requests_by_title(self) -> dict[str, str]:
        """A merge's body opens with the title of its request."""
        numbers = self._numbers.items()
        return {self._bodies[merge].partition("\n")[0]: number for merge, number in numbers}

    @cached_property
    def _requests(self) -> dict[str, list[int]]:
        """The commits of each numbered request."""
        members: dict[str, list[int]] = {}
        for commit, change in self._history.grouping[["commit", "change"]].to_numpy().tolist():
            members.setdefault(change, []).append(commit)
        requests: dict[str, list[int]] = {}
        for commit, number in self._numbers.items():
            own = members.get(self._graph.hashes[commit], [commit])
            requests.setdefault(number, []).extend(own)
        return requests
