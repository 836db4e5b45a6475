"""Files that change together more than by chance, though neither imports the other."""

from __future__ import annotations

import posixpath
import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from cochange.analysis.coupling.currency import focused_commits, is_lively
from cochange.analysis.coupling.pairs import pairs
from cochange.analysis.incidence import emptied, incidence
from cochange.analysis.unread import unread_code
from cochange.classify.roles import roles
from cochange.code.imports import ImportGraph, language_of
from cochange.code.imports.stored import import_graph
from cochange.code.paths import stem
from cochange.common.defaults import ALPHA, MAX_FILES, MIN_SHARED
from cochange.common.notes import note
from cochange.common.pair_tables import path_pairs
from cochange.common.public import public
from cochange.common.wording import counted
from cochange.history import History, HistorySource, as_history

LABELS = (
    "hidden",
    "accepted",
    "chores only",
    "no longer together",
    "seldom together",
    "not product code",
    "indirect import",
    "function call",
    "shared header",
    "same package",
    "header and source",
    "code and its test",
    "unknown",
    "two tests",
)
_HEADER = re.compile(r"\.(h|hh|hpp|hxx|cuh|inc|inl|ipp|tcc|pyi|d\.ts)(\.src|\.in)?$")
_TEST_WORD = re.compile(
    r"^(?:tests?|t\d+)[-_]|^Test(?=[A-Z])|[-_](?:tests?|spec|unittest)$|(?<=[a-z])(?:Tests?|IT)$"
)


def _is_header_of(header: str, source: str) -> bool:
    alike = stem(header) == stem(source) and language_of(header) == language_of(source)
    return alike and bool(_HEADER.search(header)) and not _HEADER.search(source)


def _is_test_of(test: str, code: str) -> bool:
    """Any test counts if both are source files. Otherwise it must be named after the other."""
    if language_of(code) and language_of(test):
        return True
    tested = _TEST_WORD.sub("", stem(test)).strip("_").lower()
    folder = posixpath.basename(posixpath.dirname(code))
    return tested in (stem(code).strip("_").lower(), folder.lower())


def _label_by_name(a: str, b: str, tests: set[str]) -> str | None:
    """The label of a pair whose names alone explain it."""
    if a in tests and b in tests:
        return "two tests"
    for test, code in ((a, b), (b, a)):
        if test in tests and _is_test_of(test, code):
            return "code and its test"
    if _is_header_of(a, b) or _is_header_of(b, a):
        return "header and source"
    return None


def _in_one_go_package(a: str, b: str) -> bool:
    both_go = language_of(a) == language_of(b) == "Go"
    return both_go and posixpath.dirname(a) == posixpath.dirname(b)


class _Explanation(NamedTuple):
    label: str
    through: str | None = None


Explanations = dict[tuple[str, str], _Explanation | None]
"""By the paths of a pair. None means that one file imports the other."""


class _Explainer:
    """Looks for the reason why two files change together."""

    def __init__(self, history: History, imports: ImportGraph, max_files: int) -> None:
        self._imports = imports
        role = roles(history)
        self._tests = set(history.files["path"][role == "test"])
        self._code = set(history.files["path"][role == "code"])
        self._matrix = incidence(history, max_files=max_files).matrix
        living = history.files[history.files["alive"]]
        self._row_of = dict(zip(living["path"].tolist(), living["file"].tolist(), strict=True))
        self._known_commits: dict[str, set[int]] = {}

    def explain(self, a: str, b: str) -> _Explanation | None:
        """The pair's label, or None if one file imports the other."""
        imports = self._imports
        if b in imports.of(a) or a in imports.of(b):
            return None
        if label := _label_by_name(a, b, self._tests):
            return _Explanation(label)
        if not (imports.can_read(a) and imports.can_read(b)):
            return _Explanation("unknown")
        is_one_package = _in_one_go_package(a, b)
        if not is_one_package and (imports.calls(a, b) or imports.calls(b, a)):
            return _Explanation("function call")
        if header := self._shared_header(a, b):
            return _Explanation("shared header", header)
        if is_one_package:
            return _Explanation("same package")
        if steps := self._steps_between(a, b) + self._steps_between(b, a):
            return _Explanation("indirect import", min(steps))
        if language_of(a) != language_of(b):
            return _Explanation("unknown")  # generators and builds join them in unseen ways
        return _Explanation("hidden" if {a, b} <= self._code else "not product code")

    def _commits(self, path: str) -> set[int]:
        if path not in self._row_of:
            return set()
        if path not in self._known_commits:
            row = self._row_of[path]
            start, stop = self._matrix.indptr[row : row + 2]
            self._known_commits[path] = set(self._matrix.indices[start:stop].tolist())
        return self._known_commits[path]

    def _shared_header(self, a: str, b: str) -> str | None:
        """A file that both import, and that changed in at least half of their shared commits."""
        shared = self._commits(a) & self._commits(b)
        headers = self._with_own_header(a) & self._with_own_header(b)
        counts = [(len(shared & self._commits(header)), header) for header in headers]
        times, header = max(counts, default=(0, ""))
        return header if 2 * times >= len(shared) else None

    def _with_own_header(self, path: str) -> set[str]:
        """What a file imports, itself or in its own header."""
        direct = self._imports.of(path)
        own = [header for header in direct if _is_header_of(header, path)]
        return set(direct).union(*map(self._imports.of, own))

    def _steps_between(self, start: str, goal: str) -> list[str]:
        """The imports of ``start`` that import ``goal``, or are its header."""
        return [
            step
            for step in self._imports.of(start)
            if goal in self._imports.of(step) or _is_header_of(step, goal)
        ]


def can_label(history: History) -> bool:
    """Whether `hidden` can work: the files are at hand, or their imports were saved."""
    return history.has_contents or len(history.imports) > 0


def _with_current_hidden_first(history: History, table: pd.DataFrame) -> pd.DataFrame:
    """Keep the label ``hidden`` for the pairs that are worth acting on, and sort by label."""
    is_hidden = table["label"] == "hidden"
    empty = history.files["path"][history.files["alive"] & history.files["lines"].eq(0)]
    is_emptied = table["file_a"].isin(empty) | table["file_b"].isin(empty)
    reasons = {
        "accepted": table["accepted"],
        "chores only": 2 * table["chore_shared"] >= table["shared"],
        "no longer together": (table["status"] != "current") | is_emptied,
        "seldom together": ~is_lively(table, focused_commits(history)),
    }
    labels = table["label"].case_when(
        [(is_hidden & holds, name) for name, holds in reasons.items()]
    )
    recent = table["recent_changes"].where(labels == "hidden", 0)
    order = np.lexsort((-recent.to_numpy(), pd.Index(LABELS).get_indexer(labels)))
    return table.assign(label=labels).take(order)


def explain_pairs(history: History, table: pd.DataFrame, max_files: int) -> Explanations:
    """Read the files of these pairs, for `label_pairs`."""
    with import_graph(history) as imports:
        explain = _Explainer(history, imports, max_files).explain
        return {(a, b): explain(a, b) for a, b in path_pairs(table)}


def label_pairs(history: History, table: pd.DataFrame, explained: Explanations) -> pd.DataFrame:
    """`hidden` of a table of pairs whose significant ones have been explained."""
    significant = table[table["q_value"] < ALPHA]
    found = [explained[pair] for pair in path_pairs(significant)]
    explanations = [entry for entry in found if entry is not None]
    result = significant[np.array([entry is not None for entry in found], bool)].assign(
        label=pd.array([entry.label for entry in explanations], dtype="str"),
        through=pd.array([entry.through for entry in explanations], dtype="str"),
    )
    result = _with_current_hidden_first(history, result)
    note(
        f"Of {counted(len(significant), 'significant pair')}, "
        f"{len(significant) - len(result):,} have an import or include."
    )
    return result.reset_index(drop=True)


@public
def hidden(
    history: HistorySource, *, min_shared: int = MIN_SHARED, max_files: int = MAX_FILES
) -> pd.DataFrame:
    """The rows of `pairs` with q < 0.05 and no import either way, the unexplained ones first.

    Reads Python, Cython, C, C++, CUDA, JavaScript, TypeScript, Java, Kotlin, C#, Go, Rust, PHP and
    Ruby at the revision, and follows re-exports and Python's extension modules.

    Parameters
    ----------
    history
        Of a repository that is at hand, or saved by ``cochange mine --imports``.
    min_shared, max_files
        As in `pairs`.

    Returns
    -------
    DataFrame
        The columns of `pairs`, with ``label`` and ``through``. The label is ``hidden`` if nothing
        explains the pair and it is worth acting on; those with the most ``recent_changes`` come
        first. Other unexplained pairs are ``accepted`` in the settings, joined by ``chores only``,
        ``no longer together``, ``seldom together``, or ``not product code``. ``indirect import``:
        one reaches the other by one more file, or includes its header. ``function call``: one
        uses a C function or a Go method of the other. ``shared header``: both import a file that
        changed in at least half of their shared commits. ``same package`` (Go), ``header and
        source``, ``code and its test`` and ``two tests`` are to be expected. ``unknown``: we cannot
        read one of them, or found no link between their two languages. ``through`` is the file in
        the middle, for the two labels that have one.

    Examples
    --------
    >>> import cochange as cc
    >>> cc.hidden(cc.mine("example:flexflow")).loc[0, "label"]
    'hidden'
    """
    history = as_history(history)
    if not can_label(history):
        history.require_contents("Finding hidden dependencies")
    table = pairs(history, min_shared=min_shared, max_files=max_files)
    explained = explain_pairs(history, table[table["q_value"] < ALPHA], max_files)
    result = label_pairs(history, table, explained)
    if unread := unread_code(history):
        note(f"Not checked, since we do not read them: {unread}.")
    if table.empty:  # `pairs` has said why
        return result
    return emptied(result, f"No pair with q < {ALPHA} lacks an import or include.")
