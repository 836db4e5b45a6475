"""The numbers by which a commit is judged, each with the fact that a maintainer can check.

The model is trained on exactly these: after any change, run training/train_suspects.py.
"""

from __future__ import annotations

import math
import posixpath
import re
from collections.abc import Iterable
from typing import NamedTuple

from cochange.common.wording import counted
from perfmodel.regressions.suspects.clues import Clues, Habit, Precedent
from perfmodel.regressions.suspects.diffs import FileDiff
from perfmodel.regressions.suspects.project import Change, Project, name_words
from perfmodel.regressions.suspects.words import words_of

_ABOUT_SPEED = re.compile(
    r"\b(perf|performance|speed\w*|fast\w*|slow\w*|optimi[sz](?:ation|ed|ing)s?|overhead|cach\w+"
    r"|simd|avx\w*|vectori[sz]\w+|inlin\w+|efficien\w+)\b",
    re.IGNORECASE,
)
_ABOUT_TEXT = re.compile(
    r"\b(docs?|docstrings?|documentation|typos?|comments?|sty|style|pep ?8|flake8?|lint\w*"
    r"|whitespace|spelling|tst|unused|pre-commit)\b",
    re.IGNORECASE,
)
_COMPILED = re.compile(r"\.(c|cc|cpp|cxx|h|hpp|cu|pyx|pxd|pxi|f|f90|rs|s)(\.(src|in))?$", re.I)
NAME_MATCHES = ("file_name", "folder_name", "test_name", "subject")
_LONGEST_BODY = 2000  # characters
_WORDS_QUOTED = 2


class Signal(NamedTuple):
    """A number, of about 0 to 1, with what it rests on and the file that it points at."""

    value: float
    fact: str = ""
    path: str = ""
    words: tuple[str, ...] = ()  # those that matched, the weightiest first; they end the fact

    def told(self, common_words: frozenset[str]) -> Signal:
        """With the telling words quoted in its fact, and with no fact if it has only others."""
        if not self.words:
            return self
        telling = [f"'{word}'" for word in self.words if word not in common_words]
        quoted = " and ".join(telling[:_WORDS_QUOTED])
        return Signal(self.value, quoted and f"{self.fact} {quoted}", self.path)


_NOTHING = Signal(0)


def _strongest(signals: Iterable[Signal]) -> Signal:
    return max([_NOTHING, *signals], key=lambda signal: signal.value)


def _match(
    weights: dict[str, float], words: frozenset[str], sentence: str, path: str = ""
) -> Signal:
    """The weight of the clues among the words."""
    found = sorted(words & weights.keys(), key=lambda word: (-weights[word], word))
    if not found:
        return _NOTHING
    # Each further word counts half as much, or a long text would match everything.
    value = sum(weights[word] / 2**place for place, word in enumerate(found[:10]))
    parts = {part for word in found if "_" in word for part in word.split("_")}
    return Signal(value, sentence, path, tuple(word for word in found if word not in parts))


def _size_signals(sources: list[Change], changes_code: bool) -> dict[str, Signal]:
    lines = sum(change.lines for change in sources)
    files = counted(len(sources), "source file")
    size = f"changes {counted(lines, 'line')} in {files}" if lines else f"changes {files}"
    return {
        "can_matter": Signal(changes_code),
        "changes_source": Signal(bool(sources)),
        "lines": Signal(math.log1p(lines) / 6, size if sources else ""),
        "files": Signal(math.log1p(len(sources)) / 3),
        "compiled": Signal(any(_COMPILED.search(change.path) for change in sources)),
    }


def _path_signals(changes: list[Change], clues: Clues) -> dict[str, Signal]:
    names, folders, called, companions = [], [], [], []
    for _, path, _, is_source in changes:
        words = name_words(path)
        named_like = f"changes {path}, and a benchmark's name also holds"
        if is_source:
            names.append(_match(clues.name, words, named_like, path))
            folders.append(_match(clues.name, words_of(posixpath.dirname(path)), named_like, path))
            sentence = f"changes {path}, and a benchmark's code also holds"
            called.append(_match(clues.source, words, sentence, path))
        else:
            companions.append(_match(clues.name, words, named_like))
    has_source = bool(names)
    return {
        "file_name": _strongest(names),
        "folder_name": _strongest(folders),
        "file_in_source": _strongest(called),
        "test_name": _strongest(companions) if has_source else _NOTHING,
    }


def _message_signals(subject: str, body: str, clues: Clues) -> dict[str, Signal]:
    subject_words = words_of(subject)
    body = body[:_LONGEST_BODY]
    speed = _ABOUT_SPEED.search(f"{subject}\n{body}")
    about_speed = Signal(1, f"its message says '{speed[0]}'") if speed else _NOTHING
    is_faster = sum(clues.event.moves.values()) < 0
    in_both = "its {} and a benchmark's {} both hold".format
    return {
        "subject": _match(clues.name, subject_words, in_both("subject", "name")),
        "subject_in_source": _match(clues.source, subject_words, in_both("subject", "code")),
        "body": _match(clues.name, words_of(body) - subject_words, in_both("message", "name")),
        "about_speed": about_speed,
        "about_speed_and_faster": about_speed if is_faster else _NOTHING,
        "about_text": Signal(bool(_ABOUT_TEXT.search(subject))),
    }


def _habit_signal(sources: list[Change], habit: Habit, clues: Clues, how: str) -> Signal:
    if not sources:
        return _NOTHING
    file, path, _, _ = max(sources, key=lambda change: habit.strength[change.file])
    if not habit.strength[file]:
        return _NOTHING
    fact = (
        f"{habit.shared[file]:,} of the {clues.earlier_edits[file]:,} earlier commits to {path} "
        f"{how} '{habit.word[file]}'"
    )
    is_its_own_name = habit.word[file] in name_words(path)  # which `file_name` says more plainly
    return Signal(habit.strength[file], "" if is_its_own_name else fact, path)


def _precedent_signal(sources: list[Change], precedent: Precedent, moved: str) -> Signal:
    if not sources:
        return _NOTHING
    file, path, _, _ = max(sources, key=lambda change: precedent.strength[change.file])
    if not precedent.strength[file]:
        return _NOTHING
    fact = f"{path} also changed in event {precedent.event[file]}, which moved {moved}"
    return Signal(math.log1p(10 * precedent.strength[file]) / 3, fact, path)


def history_signals(commit: int, project: Project, clues: Clues) -> dict[str, Signal]:
    """The signals that a History alone gives."""
    changes = project.changes_of(commit)
    sources = [change for change in changes if change.is_source]
    can_matter = bool(project.changes_code[commit])
    signals = {
        **_size_signals(sources, can_matter),
        **_path_signals(changes, clues),
        **_message_signals(project.subjects[commit], project.bodies[commit], clues),
        "subject_habit": _habit_signal(sources, clues.by_subject, clues, "have a subject with"),
        "co_change": _habit_signal(sources, clues.by_file_name, clues, "edit a file named with"),
        "moved_these": _precedent_signal(sources, clues.moved_these, "the same benchmark class"),
        "moved_any": _precedent_signal(sources, clues.moved_any, "benchmarks before"),
    }
    # The ways of bearing the benchmark's name stand in for each other, so they also share a weight.
    signals["named"] = Signal(max(signals[name].value for name in NAME_MATCHES))
    return signals if can_matter else dict.fromkeys(signals, _NOTHING)


def diff_signals(
    diffs: list[FileDiff], name_clues: dict[str, float], source_clues: dict[str, float]
) -> dict[str, Signal]:
    """The signals of the lines that a commit changed, given `Clues.name` and `Clues.source`."""
    signals = {}
    for name, weights, whose in [("name", name_clues, "name"), ("source", source_clues, "code")]:
        both = f"and a benchmark's {whose} both hold"
        also = f"and a benchmark's {whose} also holds"
        signals[f"function_in_{name}"] = _strongest(
            _match(weights, words, f"edits {function} in {diff.path}, {also}", diff.path)
            for diff in diffs
            for function, words in diff.functions.items()
        )
        signals[f"lines_in_{name}"] = _strongest(
            _match(weights, diff.words, f"its diff of {diff.path} {both}", diff.path)
            for diff in diffs
        )
    code_lines = sum(diff.lines for diff in diffs)
    signals["beyond_comments"] = Signal(code_lines > 0)
    signals["code_lines"] = Signal(math.log1p(code_lines) / 6)
    return signals
