"""What a Rust file's own tests make of its size and of its fixes."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import closing

from cochange.code.rust_tests import without_tests
from cochange.git.cache import remembered
from cochange.git.versions import Versions
from cochange.history import History

Edit = tuple[str, int]
"""A path and a commit."""


def _may_hold_tests(history: History, path: str) -> bool:
    return path.endswith(".rs") and history.has_contents and not history.provenance.grouped


def lines_of_own_tests(history: History, paths: Sequence[str]) -> list[int]:
    """Of each file at the revision; 0 if unknown."""
    asked = sorted(path for path in paths if _may_hold_tests(history, path))

    def read() -> dict[str, int]:
        with closing(Versions(history.provenance.sources)) as versions:
            texts = [text or b"" for text in versions.read_all([("", path) for path in asked])]
        lines = [len(text.splitlines()) - len(without_tests(text).splitlines()) for text in texts]
        return dict(zip(asked, lines, strict=True))

    known = remembered(history, "lines-of-tests", asked, read) if asked else {}
    return [known.get(path, 0) for path in paths]


def of_tests_alone(history: History, edits: Iterable[Edit]) -> set[Edit]:
    """Those that leave all of the file as it was, but for its own tests."""
    asked = [(path, commit) for path, commit in edits if _may_hold_tests(history, path)]
    if not asked:
        return set()
    rows = history.changes[history.changes["commit"].isin([commit for _, commit in asked])]
    today = history.files["path"].take(rows["file"]).tolist()
    all_edits = zip(today, rows["commit"].tolist(), strict=True)
    path_then = dict(zip(all_edits, rows["path"].tolist(), strict=True))
    hashes = history.commits["hash"].take([commit for _, commit in asked]).tolist()
    after = [(name, path_then[edit]) for name, edit in zip(hashes, asked, strict=True)]

    def read() -> list[bool]:
        with closing(Versions(history.provenance.sources)) as versions:
            return [_keeps_the_code(versions, name, path) for name, path in after]

    answers = remembered(history, "own-tests", after, read)
    return {edit for edit, is_same in zip(asked, answers, strict=True) if is_same}


def _keeps_the_code(versions: Versions, commit: str, path: str) -> bool:
    old, new = versions.read_all([(f"{commit}^", path), (commit, path)])
    return bool(old and new and without_tests(old).strip() == without_tests(new).strip())
