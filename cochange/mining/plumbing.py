"""Asking git about commits, but only what the cache does not know.

A *question* is a commit's hash and its parent's. Its *answer* is the commit's fields and its diff,
as ``git diff-tree`` prints them. The *topic* says which kind of diff is wanted. Patches
are reduced to tokens as they come (see `cochange.mining.lines`), so no line of code is cached.

PyDriller is slower, and rewrites the config of a repository that it opens, so it serves only as an
oracle in tests.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from cochange.common.errors import CochangeError
from cochange.common.process import other_core
from cochange.common.progress import progress
from cochange.git.blob_pairs import as_commits
from cochange.git.cache import Store, digest
from cochange.git.diffs import RENAME_LIMIT, blobs_in, names_any
from cochange.git.repository import GitFailed, Objects
from cochange.git.shards import as_printed, diff_trees
from cochange.mining.lines.tokens import split_answer

_RESTARTS = 2  # at single missing blobs, before we search for all of them
_FIELDS = "%x00%at%x00%ct%x00%an%x00%ae%x00%B"
# Without the last flag, any two empty files would pass for a rename.
_RENAMES = ("-M", f"-l{RENAME_LIMIT}", "--no-rename-empty")
# With no context, git would cut off the files' common end first, and count other lines than
# --numstat does in about one change of 400.
_PATCHES = (*_RENAMES, "--patch", "--unified=1", "--full-index", "--indent-heuristic")
_FLAGS_BY_TOPIC = {
    "names": _RENAMES,
    "patches": _PATCHES,
    "moves": ("--no-renames", "--diff-filter=AD"),
    "paths": ("--no-renames",),
}
_TOPICS_THAT_READ_BLOBS = ("names", "patches")
_TOKENS_VERSION = 2  # raise it when the same patch would give other tokens
_UNREADABLE = re.compile(rb"unable to read ([0-9a-f]{40,64})")


class Answered(NamedTuple):
    """Every commit that leads to the revision, parents first."""

    hashes: list[str]
    parents: list[tuple[int, ...]]  # positions
    answers: list[bytes]  # a merge's holds its raw entries against its first parent
    tokens: list[bytes]  # of each commit's patches; none for a merge, or without lines
    boundary: list[int]  # the positions of the commits whose parents a shallow clone lacks


class CommitReader:
    """Gets the answers about the commits that lead to a revision."""

    def __init__(self, objects: Objects, store: Store, *, lines: bool) -> None:
        self._objects = objects
        self._store = store
        self._topic = "patches" if lines else "names"
        self._merges_topic = "paths" if lines else "moves"
        self._git_version = digest(objects.run("version"), _TOKENS_VERSION)
        self._known: dict[str, dict[bytes, bytes]] = {}  # by topic

    def commits(self, shallow: bytes) -> Answered:
        """The answer for each commit."""
        with ThreadPoolExecutor(1) as pool:  # git walks the graph while we read the cache
            walking = pool.submit(self._listed, "--parents", "--date-order")
            self._cached(self._topic)
            self._cached(self._merges_topic)
        graph = walking.result()  # a line for each commit: its hash, and then its parents'
        hash_size = len(self._objects.revision)
        question_size = 2 * hash_size + 1  # a longer line of the graph is a merge's
        plain = self._answers(self._topic, [line for line in graph if len(line) <= question_size])
        merges = [line[:question_size] for line in graph if len(line) > question_size]
        merged = self._answers(self._merges_topic, merges)

        graph.reverse()
        positions = {line[:hash_size]: position for position, line in enumerate(graph)}
        position_of = positions.__getitem__
        cut = {own for own in shallow.split() if own in positions and self._had_parents(own)}
        split = split_answer if self._topic == "patches" else lambda answer: (answer, b"")
        parts = [
            split(plain.pop(line))
            if len(line) <= question_size
            else (merged.pop(line[:question_size]), b"")
            for line in graph
        ]
        return Answered(
            hashes=[own.decode() for own in positions],
            parents=[tuple(map(position_of, line[hash_size:].split())) for line in graph],
            answers=[answer for answer, _ in parts],
            tokens=[tokens for _, tokens in parts],
            boundary=[positions[own] for own in cut],
        )

    def with_renames(self, commit: str, parent: str) -> bytes:
        """The answer for a merge and one of its parents, in which renames are found."""
        question = _question(commit, parent)
        return self._answers("names", [question])[question]

    def without_renames(self, pairs: Sequence[tuple[str, str]]) -> list[bytes]:
        """The answer for each merge and parent, with every path that differs."""
        questions = [_question(commit, parent) for commit, parent in pairs]
        answers = self._answers("paths", questions[::-1])  # git is faster from new to old
        return [answers[question] for question in questions]

    def missing_blobs(self, suspects: Iterable[bytes]) -> set[bytes]:
        """The blobs that the clone is known to lack, once these have been looked for too."""
        objects = self._objects
        unsure = set(suspects) - {pair.partition(b" ")[2] for pair in self._cached("blobs")}
        if lacking := objects.absent(unsure) - objects.missing:
            objects.stand_in_for(lacking)
        return objects.missing

    def blob_patches(self, pairs: Sequence[tuple[bytes, bytes]]) -> list[bytes]:
        """The tokens of the patch from each old blob, or from no lines for b"", to its new one."""
        known = self._cached("blobs")
        unanswered = [pair for pair in dict.fromkeys(pairs[::-1]) if b" ".join(pair) not in known]
        if unanswered:
            questions = as_commits(self._objects, unanswered)
            answers = self._ask("patches", questions)
            fresh = {
                b" ".join(pair): split_answer(answers[question])[1]
                for pair, question in zip(unanswered, questions, strict=True)
            }
            known |= fresh
            other_core.meanwhile(lambda: self._store.add(self._shelf("blobs"), fresh))
        return [known[b" ".join(pair)] for pair in pairs]

    def has_at_least(self, commits: int) -> bool:
        """Whether so many commits lead to the revision."""
        return len(self._listed(f"--max-count={commits}")) == commits

    def _listed(self, *options: str) -> list[bytes]:
        """The lines of ``git rev-list``, the newest commit first."""
        try:
            listing = self._objects.run("rev-list", *options, self._objects.revision, "--")
        except GitFailed as error:
            raise _damaged(str(error)) from None
        return listing.splitlines()

    def _had_parents(self, commit: bytes) -> bool:
        header, _, _ = self._objects.run("cat-file", "commit", commit.decode()).partition(b"\n\n")
        return b"\nparent " in header

    def _shelf(self, topic: str) -> str:
        return f"{topic}-{self._git_version}"

    def _cached(self, topic: str) -> dict[bytes, bytes]:
        if topic not in self._known:
            self._known[topic] = self._store.answers(self._shelf(topic))
        return self._known[topic]

    def _answers(self, topic: str, questions: Sequence[bytes]) -> dict[bytes, bytes]:
        """At least these questions' answers, from the cache or else from git."""
        known = self._cached(topic)
        unanswered = [question for question in questions if question not in known]
        if topic == "names" and len(questions) > 1 and unanswered:
            for question, answer in self._store.answers(self._shelf("patches")).items():
                known[question], _ = split_answer(answer)  # it says the same and more
            unanswered = [question for question in unanswered if question not in known]
        if unanswered:
            fresh = self._ask(topic, unanswered)
            known |= fresh
            missing = set(self._objects.missing) if topic in _TOPICS_THAT_READ_BLOBS else set()
            shelf = self._shelf(topic)
            other_core.meanwhile(lambda: self._store.add(shelf, _lasting(fresh, missing)))
        return known

    def _ask(self, topic: str, questions: list[bytes]) -> dict[bytes, bytes]:
        """git's answers. Where it stops at a missing blob, an empty one stands in."""
        objects, flags = self._objects, _FLAGS_BY_TOPIC[topic]
        answers: dict[bytes, bytes] = {}
        reduce = self._without_text if topic == "patches" else as_printed
        with progress(what="Reading history", unit="commits", total=len(questions)) as bar:
            for attempt in range(_RESTARTS + 2):
                bar.n = len(answers)
                more, failure = diff_trees(objects, questions, flags, _FIELDS, bar.update, reduce)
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

    def _without_text(self, output: bytes, starts: list[int], ends: list[int]) -> list[bytes]:
        from cochange.mining.lines.scanning import without_text

        return without_text(output, starts, ends, len(self._objects.revision))

    def _all_blobs(self, questions: list[bytes]) -> set[bytes]:
        listed, _ = diff_trees(self._objects, questions, _FLAGS_BY_TOPIC["paths"])
        return {blob for answer in listed.values() for blob in blobs_in(answer)}


def _question(commit: str, parent: str) -> bytes:
    return f"{commit} {parent}".encode()


def _lasting(answers: dict[bytes, bytes], missing: set[bytes]) -> dict[bytes, bytes]:
    """The answers that rest on no missing blob, which a later fetch may bring."""
    if not missing:
        return answers
    return {
        question: answer for question, answer in answers.items() if not names_any(answer, missing)
    }


def _damaged(reason: str) -> CochangeError:
    return CochangeError(
        f"git cannot read this history: {reason}. The clone is treeless or damaged; clone it again."
    )
