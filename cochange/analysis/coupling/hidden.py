"""Coupling with no visible reason: files that change together more than by chance, though neither imports the other."""

from __future__ import annotations

import posixpath
import re

import numpy as np
import pandas as pd

from cochange.analysis.coupling.pairs import pairs
from cochange.analysis.imports import Imports, language_of
from cochange.analysis.incidence import emptied, incidence
from cochange.classify.roles import role_of
from cochange.common.defaults import ALPHA, MAX_FILES, MIN_SHARED
from cochange.common.errors import counted, with_notes
from cochange.history import History

LABELS = (
    "hidden",
    "indirect import",
    "shared header",
    "same package",
    "header and source",
    "code and its test",
    "unknown",
)
_HEADER = re.compile(r"\.(h|hh|hpp|hxx|cuh|inc|inl|ipp|tcc|pyi|d\.ts)(\.src|\.in)?$")
_TEST_WORD = re.compile(
    r"^(?:tests?|t\d+)[-_]|^Test(?=[A-Z])|[-_](?:tests?|spec|unittest)$|(?<=[a-z])(?:Tests?|IT)$"
)


def stem(path: str) -> str:
    """A file's name up to its first dot."""
    return posixpath.basename(path).partition(".")[0]


def _is_header_of(header: str, source: str) -> bool:
    alike = stem(header) == stem(source) and language_of(header) == language_of(source)
    return alike and bool(_HEADER.search(header)) and not _HEADER.search(source)


def _by_name(a: str, b: str) -> str | None:
    """The label of a pair whose names alone explain it."""
    if (role_of(a) == "test") != (role_of(b) == "test"):
        test, code = (a, b) if role_of(a) == "test" else (b, a)
        subjects = {
            stem(code).strip("_").lower(),
            posixpath.basename(posixpath.dirname(code)).lower(),
        }
        if (language_of(code) and language_of(test)) or _TEST_WORD.sub("", stem(test)).strip(
            "_"
        ).lower() in subjects:
            return "code and its test"
    return "header and source" if _is_header_of(a, b) or _is_header_of(b, a) else None


def label_pairs(history: History, table: pd.DataFrame, max_files: int) -> pd.DataFrame:
    """`hidden` of a table of pairs that is already at hand."""
    table = table[table["q_value"] < ALPHA]
    imports, matrix = Imports(history), incidence(history, max_files=max_files).matrix
    living = history.files[history.files["alive"]]
    number = dict(zip(living["path"].tolist(), living["file"].tolist(), strict=True))
    known: dict[str, set[int]] = {}

    def commits(path: str) -> set[int]:
        if path not in known:
            at = number.get(path)
            known[path] = (
                set()
                if at is None
                else set(matrix.indices[matrix.indptr[at] : matrix.indptr[at + 1]].tolist())
            )
        return known[path]

    def explain(a: str, b: str) -> tuple[str, str | None] | None:
        if b in imports.of(a) or a in imports.of(b):
            return None
        if label := _by_name(a, b):
            return label, None
        if not (imports.can_read(a) and imports.can_read(b)):
            return "unknown", None
        shared = commits(a) & commits(b)
        times, header = max(
            ((len(shared & commits(h)), h) for h in imports.of(a) & imports.of(b)), default=(0, "")
        )
        if 2 * times >= len(shared):
            return "shared header", header
        if language_of(a) == language_of(b) == "Go" and posixpath.dirname(a) == posixpath.dirname(
            b
        ):
            return "same package", None
        steps = [
            step
            for own, other in ((a, b), (b, a))
            for step in imports.of(own)
            if other in imports.of(step) or _is_header_of(step, other)
        ]
        return ("indirect import", min(steps)) if steps else ("hidden", None)

    found = [
        explain(a, b)
        for a, b in zip(table["file_a"].tolist(), table["file_b"].tolist(), strict=True)
    ]
    labels, through = ([entry[at] for entry in found if entry] for at in (0, 1))
    result = table[np.array([entry is not None for entry in found], bool)]
    result = result.assign(
        label=pd.array(labels, dtype="str"), through=pd.array(through, dtype="str")
    )
    result = result.take(np.argsort(pd.Index(LABELS).get_indexer(result["label"]), kind="stable"))
    note = f"Of {counted(len(table), 'significant pair')}, {len(table) - len(result):,} have an import or include."
    return with_notes(result.reset_index(drop=True), note)


def hidden(
    history: History, *, min_shared: int = MIN_SHARED, max_files: int = MAX_FILES
) -> pd.DataFrame:
    """The rows of `pairs` with q < 0.05 and no import or include either way at the revision, unexplained ones first.

    Reads Python, C, C++, CUDA, JavaScript, TypeScript, Java, Go and Rust, and needs the repository itself.

    Returns
    -------
    label
        ``hidden`` if nothing explains the pair. ``indirect import``: one reaches the other by one more file, or
        includes its header.
        ``shared header``: both import a file that changed in at least half of their shared commits. ``same package``
        (Go), ``header and source`` and ``code and its test`` are to be expected. ``unknown``: we cannot read one
        of them.
    through
        The file in the middle, for the two labels that have one.
    """
    history.require_contents("Finding hidden dependencies")
    table = pairs(history, min_shared=min_shared, max_files=max_files)
    result = label_pairs(history, table, max_files)
    return (
        result
        if table.empty
        else emptied(result, f"No pair with q < {ALPHA} lacks an import or include.")
    )
