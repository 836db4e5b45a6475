"""From git's objects to commit records, asking git only what the cache does not know.

A *question* is a commit's hash and its parent's. Its *answer* is the commit's fields and its diff,
as ``git diff-tree`` prints them. The *topic* says which kind of diff is wanted.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from cochange.common.errors import CochangeError, counted
from cochange.common.process import other_core
from cochange.common.progress import progress
from cochange.mining.git.cache import Store, digest
from cochange.mining.git.diffs import RENAME_LIMIT, DiffParser, blobs_in, listed_changes
from cochange.mining.git.repository import GitFailed, Objects, decode, decode_prose
from cochange.mining.git.shards import diff_trees
from cochange.mining.records import Change, Commit

_LAST_SECOND = 253_402_300_799  # of the year 9999
_MOST_DATE_DIGITS = len(str(_LAST_SECOND))
_YEAR = 365 * 86_400
_RESTARTS = 2  # at single missing blobs, before we search for all of them
_FIELDS = "%x00%at%x00%ct%x00%an%x00%ae%x00%B"
_FIELDS_BEFORE_DIFF = 6
# Without the last flag, any two empty files would pass for a rename.
_RENAMES = ("-M", f"-l{RENAME_LIMIT}", "--no-rename-empty")
_FLAGS_BY_TOPIC = {
    "names": _RENAMES,
    "lines": (*_RENAMES, "--numstat", "--diff-algorithm=myers", "--no-indent-heuristic"),
    "moves": ("--no-renames", "--diff-filter=AD"),
    "paths": ("--no-renames",),
}
_TOPICS_THAT_READ_BLOBS = ("names", "lines")
_UNREADABLE = re.compile(rb"unable to read ([0-9a-f]{40,64})")


class CommitReader:
    """Reads the commits that lead to a revision, and keeps count of what it could not read."""

    def __init__(self, objects: Objects, store: Store, *, lines: bool) -> None:
        self._objects = objects
        self._store = store
        self._topic = "lines" if lines else "names"
        self._parser = DiffParser(objects, lines=lines)
        self._git_version = digest(objects.run("version"))
        self._known: dict[str, dict[bytes, bytes]] = {}  # by topic
        self._authors: dict[tuple[bytes, bytes], tuple[str, str]] = {}  # each decoded once
        self._redated_commits = 0

    def commits(self, shallow: bytes) -> list[Commit]:
        """Every commit that leads to the revision, parents first."""
        graph = self._graph()
        hash_size = len(self._objects.revision)
        question_size = 2 * hash_size + 1  # a longer line of the graph is a merge's
        plain = self._answers(self._topic, [line for line in graph if len(line) <= question_size])
        positions = {line[:hash_size]: number for number, line in enumerate(reversed(graph))}
        boundary = {own for own in shallow.split() if own in positions and self._had_parents(own)}

        def parsed(line: bytes, answers: dict[bytes, bytes]) -> Commit:
            own, *parents = line.split(b" ")
            answer = answers.pop(line[:question_size])
            parent_positions = tuple([positions[parent] for parent in parents])
            return self._commit(own, parent_positions, answer, counts=own not in boundary)

        merges = [line[:question_size] for line in graph if len(line) > question_size]
        with ThreadPoolExecutor(1) as pool:  # git reads the merges while we parse the rest
            reading_merges = pool.submit(self._answers, "moves", merges)
            ordinary = [
                parsed(line, plain) if len(line) <= question_size else None for line in graph
            ]
        merge_answers = reading_merges.result()
        newest_first = [
            commit or parsed(line, merge_answers)
            for commit, line in zip(ordinary, graph, strict=True)
        ]
        return newest_first[::-1]

    def renames(self, commit: Commit, parent: Commit) -> dict[bytes, bytes]:
        """New path → old path, between a merge and one of its parents."""
        question = _question(commit, parent)
        changes = _changes_in(self._answers("names", [question])[question])
        return {change.path: change.old_path for change in changes if change.old_path}

    def merge_diffs(self, commits: list[Commit]) -> list[tuple[int, str, str]]:
        """(commit, path, status) for all that each merge changes against its first parent."""
        merges = {
            _question(commit, commits[commit.parents[0]]): position
            for position, commit in enumerate(commits)
            if commit.is_merge
        }
        answers = self._answers("paths", list(reversed(merges)))
        return [
            (position, decode(change.path), change.status)
            for question, position in merges.items()
            for change in _changes_in(answers[question])
        ]

    def notes(self) -> list[str]:
        """A sentence for each kind of thing that could not be read."""
        notes = self._parser.notes()
        if self._redated_commits:
            commits = counted(self._redated_commits, "commit")
            notes.append(f"The commit date stands in for a broken author date in {commits}.")
        return notes

    def _graph(self) -> list[bytes]:
        """A line for each commit, the newest first: its hash, and then its parents'."""
        revision = self._objects.revision
        try:
            listing = self._objects.run("rev-list", "--parents", "--date-order", revision, "--")
        except GitFailed as error:
            raise _damaged(str(error)) from None
        return listing.splitlines()

    def _had_parents(self, commit: bytes) -> bool:
        header, _, _ = self._objects.run("cat-file", "commit", commit.decode()).partition(b"\n\n")
        return b"\nparent " in header

    def _commit(
        self, own: bytes, parents: tuple[int, ...], answer: bytes, *, counts: bool
    ) -> Commit:
        _, authored, committed, name, email, message, diff = answer.split(
            b"\0", _FIELDS_BEFORE_DIFF
        )
        if not diff:
            changes = []
        elif counts and len(parents) < 2:
            changes = self._parser.changes(diff)
        else:
            changes = listed_changes(diff)
        time = self._time(authored, committed)
        if (name, email) not in self._authors:
            self._authors[name, email] = decode_prose(name), decode_prose(email)
        author = self._authors[name, email]
        return Commit(own.decode(), parents, time, *author, decode_prose(message), changes, counts)

    def _time(self, authored: bytes, committed: bytes) -> int | None:
        """The author date, unless it is unreadable, in 1970, or a year after the commit date."""
        author_time = _seconds(authored)
        commit_time = author_time if committed == authored else _seconds(committed)
        commit_time_is_sound = _YEAR < commit_time <= _LAST_SECOND
        latest = commit_time + _YEAR if commit_time_is_sound else _LAST_SECOND
        if _YEAR < author_time <= latest:
            return author_time
        if not commit_time_is_sound:
            return None
        self._redated_commits += 1
        return commit_time

    def _answers(self, topic: str, questions: Sequence[bytes]) -> dict[bytes, bytes]:
        """At least these questions' answers, from the cache or else from git."""
        shelf = f"{topic}-{self._git_version}"
        if topic not in self._known:
            self._known[topic] = self._store.answers(shelf)
        known = self._known[topic]
        if topic == "names" and len(questions) > 1 and not known.keys() >= set(questions):
            known |= self._store.answers(f"lines-{self._git_version}")  # they say the same and more
        unanswered = [question for question in questions if question not in known]
        if unanswered:
            fresh = self._ask(topic, unanswered)
            known |= fresh
            lasting = self._lasting(topic, fresh)
            other_core.meanwhile(lambda: self._store.add(shelf, lasting))
        return known

    def _lasting(self, topic: str, answers: dict[bytes, bytes]) -> dict[bytes, bytes]:
        """The answers that rest on no missing blob, which a later fetch may bring."""
        missing = self._objects.missing
        if not missing or topic not in _TOPICS_THAT_READ_BLOBS:
            return answers
        return {
            question: answer
            for question, answer in answers.items()
            if missing.isdisjoint(blobs_in(answer))
        }

    def _ask(self, topic: str, questions: list[bytes]) -> dict[bytes, bytes]:
        """git's answers. Where it stops at a missing blob, an empty one stands in."""
        objects, flags = self._objects, _FLAGS_BY_TOPIC[topic]
        answers: dict[bytes, bytes] = {}
        with progress(what="Reading history", unit="commits", total=len(questions)) as bar:
            for attempt in range(_RESTARTS + 2):
                bar.n = len(answers)
                more, failure = diff_trees(objects, questions, flags, _FIELDS, bar.update)
                answers |= more
                if not failure:
                    return answers
                questions = [question for question in questions if question not in more]
                # git names the first blob that it lacks. If many are, one search is quicker.
                suspects = set(_UNREADABLE.findall(failure.encode()))
                if attempt >= _RESTARTS or not suspects:
                    suspects = self._all_blobs(questions)
                lacking = objects.absent(suspects) - objects.missing
                if not lacking:
                    break
                objects.stand_in_for(lacking)
        raise _damaged(failure)

    def _all_blobs(self, questions: list[bytes]) -> set[bytes]:
        listed, _ = diff_trees(self._objects, questions, _FLAGS_BY_TOPIC["paths"])
        return {blob for answer in listed.values() for blob in blobs_in(answer)}


def _question(commit: Commit, parent: Commit) -> bytes:
    return f"{commit.hash} {parent.hash}".encode()


def _changes_in(answer: bytes) -> list[Change]:
    return listed_changes(answer.split(b"\0", _FIELDS_BEFORE_DIFF)[-1])


def _seconds(date: bytes) -> int:
    """A date as git prints it, or 0 if it cannot be read."""
    return int(date) if date.isdigit() and len(date) <= _MOST_DATE_DIGITS else 0


def _damaged(reason: str) -> CochangeError:
    return CochangeError(
        f"git cannot read this history: {reason}. The clone is treeless or damaged; clone it again."
    )
