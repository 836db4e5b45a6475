"""Which files a source file imports or includes, read from its text at the revision.

Each language has a module. An import that could mean several of the repository's files counts for
all of them: a pair is called hidden only when nothing in the text could link it.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable

from cochange.analysis.imports import c, go, java, javascript, python, rust
from cochange.analysis.imports.index import Index
from cochange.history import History
from cochange.mining.git.snapshot import read_files

Reader = Callable[[str, str, Index], Iterable[str]]
_LANGUAGES: dict[str, tuple[Reader, str]] = {
    "Python": (python.imports, "py pyi pyw"),
    "C": (c.imports, "c cc cpp cxx c++ h hh hpp hxx h++ cu cuh inc inl ipp tcc tpp hip"),
    "JavaScript": (javascript.imports, "js jsx mjs cjs ts tsx mts cts vue svelte"),
    "Java": (java.imports, "java"),
    "Go": (go.imports, "go"),
    "Rust": (rust.imports, "rs"),
}
_BY_SUFFIX = {
    suffix: name for name, (_, suffixes) in _LANGUAGES.items() for suffix in suffixes.split()
}
_SETTINGS = re.compile(r"(^|/)(go\.mod|Cargo\.toml|package\.json|[jt]sconfig[^/]*\.json)$")


def language_of(path: str) -> str | None:
    """The file's language, if we read it. A template such as ``loops.c.src`` counts as C."""
    _, dot, suffix = re.sub(r"\.(src|in)$", "", path).rpartition("/")[2].rpartition(".")
    return _BY_SUFFIX.get(suffix.lower()) if dot else None


def _text(content: bytes) -> str:
    encoding = "utf-16" if content.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig"
    return content.decode(encoding, "replace").replace("\r\n", "\n").replace("\r", "\n")


class Imports:
    """The import graph at a History's revision. A file is parsed when it is first asked about."""

    def __init__(self, history: History) -> None:
        self._contents = dict(
            read_files(history, lambda path: language_of(path) or _SETTINGS.search(path))
        )
        settings = {
            path: _text(text)
            for path, text in self._contents.items()
            if text and _SETTINGS.search(path)
        }
        self._index = Index(self._contents, settings)
        self._found: dict[str, frozenset[str]] = {}

    def can_read(self, path: str) -> bool:
        """Whether the file is in a language that we read, and the clone holds it."""
        return language_of(path) is not None and self._contents.get(path) is not None

    def of(self, path: str) -> frozenset[str]:
        """The files that this one imports."""
        if path not in self._found:
            self._found[path] = frozenset(self._read(path)) - {path}
        return self._found[path]

    def _read(self, path: str) -> Iterable[str]:
        content, language = self._contents.get(path), language_of(path)
        if not content or not language:
            return ()
        reader, _ = _LANGUAGES[language]
        return reader(path, _text(content), self._index)
