"""From git's objects to commit records, asking git only what the cache does not know."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor

from cochange.common.errors import CochangeError, counted
from cochange.common.process import other_core
from cochange.common.progress import progress
from cochange.mining.git.cache import Store, digest
from cochange.mining.git.repository import GitFailed, Objects, decode
from cochange.mining.git.shards import diff_trees
from cochange.mining.records import Change, Commit

RENAME_LIMIT = 3000
LAST_SECOND = 253_402_300_799  # of the year 9999

_RESTARTS = 2
_YEAR = 365 * 86_400
_FIELDS = "%x00%at%x00%ct%x00%an%x00%ae%x00%B"
_RENAMES = (
    "-M",
    f"-l{RENAME_LIMIT}",
    "--no-rename-empty",
)  # any two empty files would pass for a rename
_FLAGS = {
    "names": _RENAMES,
    "lines": (*_RENAMES, "--numstat", "--diff-algorithm=myers", "--no-indent-heuristic"),
    "moves": ("--no-renames", "--diff-filter=AD"),
    "paths": ("--no-renames",),
}
KINDS = {b"120000": "symlink", b"160000": "submodule"}
_BLOBS = re.compile(rb":(\d{6}) (\d{6}) ([0-9a-f]{40,64}) ([0-9a-f]{40,64}) [A-Z]\d*\0")


def _blobs_in(answer: bytes) -> Iterable[bytes]:
    for old_mode, new_mode, old, new in _BLOBS.findall(answer):
        yield from (
            blob for mode, blob in [(old_mode, old), (new_mode, new)] if mode[:2] in (b"10", b"12")
        )


class CommitReader:
    """Reads the commits that lead to a revision, and keeps count of what it could not read."""

    def __init__(self, objects: Objects, store: Store, *, lines: bool) -> None:
        self._objects, self._store, self._lines = objects, store, lines
        self._git = digest(objects.run("version"))
        self._known: dict[str, dict[bytes, bytes]] = {}
        self._uncounted = self._unmatched = self._too_many = self._redated = 0

    def _answers(self, topic: str, questions: Sequence[bytes]) -> dict[bytes, bytes]:
        if topic not in self._known:
            self._known[topic] = self._store.answers(f"{topic}-{self._git}")
        known = self._known[topic]
        if topic == "names" and len(questions) > 1 and not known.keys() >= set(questions):
            known |= self._store.answers(f"lines-{self._git}")  # these say the same and more
        if wanted := [question for question in questions if question not in known]:
            fresh = self._ask(topic, wanted)
            known |= fresh
            if (
                missing := self._objects.missing
            ):  # a later fetch may bring them, so what rests on them is not kept
                fresh = {
                    q: a
                    for q, a in fresh.items()
                    if topic in ("moves", "paths") or missing.isdisjoint(_blobs_in(a))
                }
            other_core.meanwhile(lambda: self._store.add(f"{topic}-{self._git}", fresh))
        return known

    def _ask(self, topic: str, questions: list[bytes]) -> dict[bytes, bytes]:
        objects = self._objects
        answers: dict[bytes, bytes] = {}
        with progress(what="Reading history", unit="commits", total=len(questions)) as bar:
            for attempt in range(_RESTARTS + 2):
                bar.n = len(answers)
                more, failure = diff_trees(objects, questions, _FLAGS[topic], _FIELDS, bar.update)
                answers |= more
                if not failure:
                    break
                questions = [question for question in questions if question not in more]
                # git names the first blob that it lacks. Where many are missing, a search for all of them is quicker.
                suspects = set(re.findall(rb"unable to read ([0-9a-f]{40,64})", failure.encode()))
                if attempt >= _RESTARTS or not suspects:
                    listed = diff_trees(objects, questions, _FLAGS["paths"], "", int)[0]
                    suspects = {blob for answer in listed.values() for blob in _blobs_in(answer)}
                if not (lacking := objects.absent(suspects) - objects.missing):
                    break
                objects.stand_in_for(lacking)
        if failure:
            raise _damaged(failure)
        return answers

    def commits(self, shallow: bytes) -> list[Commit]:
        """Every commit that leads to the revision, parents first."""
        try:
            listing = self._objects.run(
                "rev-list", "--parents", "--date-order", self._objects.revision, "--"
            )
        except GitFailed as error:
            raise _damaged(str(error)) from None
        size = len(self._objects.revision)
        graph = listing.splitlines()
        pair = 2 * size + 1
        plain = self._answers(
            "lines" if self._lines else "names", [line for line in graph if len(line) <= pair]
        )
        position = {line[:size]: number for number, line in enumerate(reversed(graph))}
        boundary = {own for own in shallow.split() if own in position and self._had_parents(own)}

        def parsed(line: bytes, answers: dict[bytes, bytes]) -> Commit:
            own, *parents = line.split(b" ")
            _, authored, committed, name, email, message, diff = answers.pop(line[:pair]).split(
                b"\0", 6
            )
            counts = own not in boundary
            return Commit(
                own.decode(),
                tuple([position[parent] for parent in parents]),
                self._time(authored, committed),
                decode(name),
                decode(email),
                decode(message),
                self._changes(diff, tally=counts and len(parents) < 2) if diff else [],
                counts,
            )

        with ThreadPoolExecutor(1) as pool:  # git reads the merges while we parse the rest
            merges = pool.submit(
                self._answers, "moves", [line[:pair] for line in graph if len(line) > pair]
            )
            commits = [parsed(line, plain) if len(line) <= pair else None for line in graph]
        answers = merges.result()
        return [
            commit or parsed(line, answers) for commit, line in zip(commits, graph, strict=True)
        ][::-1]

    def _had_parents(self, commit: bytes) -> bool:
        return (
            b"\nparent "
            in self._objects.run("cat-file", "commit", commit.decode()).partition(b"\n\n")[0]
        )

    def _time(self, authored: bytes, committed: bytes) -> int | None:
        """The author date, unless it is unreadable, in 1970, or over a year after a sound commit date."""
        first = int(authored) if authored.isdigit() and len(authored) < 13 else 0
        second = int(committed) if committed.isdigit() and len(committed) < 13 else 0
        second = second if _YEAR < second <= LAST_SECOND else 0
        if _YEAR < first <= (second + _YEAR if second else LAST_SECOND):
            return first
        self._redated += bool(second)
        return second or None

    def _changes(self, diff: bytes, *, tally: bool) -> list[Change]:
        parts = diff.lstrip(b"\n").split(b"\0")
        entries = []
        at = 0
        while parts[at][:1] == b":":
            old_mode, new_mode, old, new, status = parts[at][1:].split(b" ")
            renamed = status[0] == 82
            at += 3 if renamed else 2
            letter = "R" if renamed else "A" if status == b"A" else "D" if status == b"D" else "M"
            mode = old_mode if letter == "D" else new_mode
            entries.append(
                (letter, parts[at - 1], parts[at - 2] if renamed else None, mode, old, new)
            )
        missing, counting = self._objects.missing, self._lines and tally
        changes = []
        for letter, path, old_path, mode, old, new in entries:
            kind, added, deleted = KINDS.get(mode, "text"), None, None
            if counting:
                plus, minus, counted_path = (parts[at] or b"\t\t\t").split(b"\t", 2)
                if counted_path == (b"" if old_path else path):
                    at += 3 if old_path else 1
                else:  # git gives no counts where a stand-in makes both sides equal
                    plus = minus = b"0"
                if missing and old != new and (old in missing or new in missing):
                    self._uncounted += 1
                elif kind == "text" and plus == b"-":
                    kind = "binary"
                elif kind == "text":
                    added, deleted = int(plus), int(minus)
            changes.append(Change(letter, path, old_path, kind, old != new, added, deleted))
        if tally and len(changes) > 1:
            gone = {path: old for letter, path, _, _, old, _ in entries if letter == "D"}
            come = (
                {path: new for letter, path, _, _, _, new in entries if letter == "A"}
                if gone
                else {}
            )
            if come:
                self._too_many += len(gone) * len(come) > RENAME_LIMIT**2
                self._unmatched += not missing.isdisjoint([*gone.values(), *come.values()])
                empty = self._objects.empty_blob
                return _with_moved_empties(
                    changes, *({p for p, b in side.items() if b == empty} for side in (gone, come))
                )
        return changes

    def renames(self, commit: Commit, parent: Commit) -> dict[bytes, bytes]:
        """New path → old path, between a merge and one of its parents."""
        question = f"{commit.hash} {parent.hash}".encode()
        diff = self._answers("names", [question])[question].split(b"\0", 6)[6]
        return {
            change.path: change.old_path
            for change in self._changes(diff, tally=False)
            if change.old_path
        }

    def merge_diffs(self, commits: list[Commit]) -> list[tuple[int, str, str]]:
        """(commit, path, status) for all that each merge changes against its first parent."""
        merges = {
            f"{commit.hash} {commits[commit.parents[0]].hash}".encode(): position
            for position, commit in enumerate(commits)
            if len(commit.parents) > 1
        }
        answers = self._answers("paths", list(reversed(merges)))
        return [
            (position, decode(change.path), change.status)
            for question, position in merges.items()
            for change in self._changes(answers[question].split(b"\0", 6)[6], tally=False)
        ]

    def notes(self) -> list[str]:
        """A sentence for each kind of thing that could not be read."""
        lacking = "the clone lacks the contents (it is partial or damaged)"
        sentences = [
            (
                self._uncounted,
                f"Line counts are unknown for {counted(self._uncounted, 'change')}: {lacking}.",
            ),
            (
                self._unmatched,
                f"In {counted(self._unmatched, 'commit')}, a rename with edits may be missed: {lacking}.",
            ),
            (
                self._too_many,
                f"In {counted(self._too_many, 'commit')}, a rename with edits may be missed: "
                f"over {RENAME_LIMIT:,} × {RENAME_LIMIT:,} files were added and deleted.",
            ),
            (
                self._redated,
                f"The commit date stands in for a broken author date in {counted(self._redated, 'commit')}.",
            ),
        ]
        return [sentence for count, sentence in sentences if count]


def _damaged(reason: str) -> CochangeError:
    return CochangeError(
        f"git cannot read this history: {reason}. The clone is treeless or damaged; clone it again."
    )


def _with_moved_empties(changes: list[Change], gone: set[bytes], come: set[bytes]) -> list[Change]:
    """An empty file, such as ``__init__.py``, counts as renamed only if it moves along with a folder above it."""
    if not gone or not come:
        return changes
    moves = set()
    for change in changes:
        old, new = change.old_path, change.path
        while old and new and posixpath.basename(old) == posixpath.basename(new):
            old, new = posixpath.dirname(old), posixpath.dirname(new)
            moves.add((old + b"/" * bool(old), new + b"/" * bool(new)))
    origins: dict[bytes, bytes] = {}
    for old, new in sorted(moves, reverse=True):
        for path in sorted(gone):
            if (
                path.startswith(old)
                and (moved := new + path[len(old) :]) in come
                and moved not in origins
            ):
                origins[moved] = path
                gone.remove(path)
    taken = set(origins.values())
    return [
        change._replace(status="R", old_path=origins[change.path], edited=False)
        if change.path in origins
        else change
        for change in changes
        if change.path not in taken
    ]
