"""Import graphs that need not read the files: from a saved History, or from the cache."""

from __future__ import annotations

import json
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from cochange.code.imports import (
    CALL,
    IMPORT,
    READ,
    Dependency,
    ImportGraph,
    Imports,
    is_read,
    language_of,
)
from cochange.code.imports.links import FIRM_KINDS
from cochange.common.notes import overheard
from cochange.git.cache import digest, store_of
from cochange.git.snapshot import Files
from cochange.history import History

_READERS_VERSION = 13  # raise it when the same files would give other links


class StoredImports:
    """The `ImportGraph` that a saved History holds in its table ``imports``."""

    def __init__(self, history: History) -> None:
        self._targets: dict[tuple[str, str], set[str]] = defaultdict(set)
        for path, target, kind in history.imports.itertuples(index=False):
            self._targets[kind, path].add(target)

    def can_read(self, path: str) -> bool:
        """See `ImportGraph`."""
        return (READ, path) in self._targets

    def of(self, path: str) -> frozenset[str]:
        """See `ImportGraph`."""
        return frozenset(self._targets.get((IMPORT, path), ()))

    def calls(self, caller: str, callee: str) -> bool:
        """See `ImportGraph`."""
        return callee in self._targets.get((CALL, caller), ())

    def dependencies(self, path: str) -> list[Dependency]:
        """See `ImportGraph`."""
        return [
            Dependency(path, target or None, kind, None)
            for kind in FIRM_KINDS
            for target in sorted(self._targets.get((kind, path), ()))
        ]


class CachedImports:
    """The `ImportGraph` of some files, which reads them only for what no earlier run has asked.

    Attributes
    ----------
    answers
        By question, as JSON holds them.
    has_notes
        Whether reading gave a note, which the answers alone would not give again.
    """

    def __init__(self, contents: Files, answers: dict[str, Any]) -> None:
        self.contents = contents
        self.answers = answers
        self.has_notes = False
        self._graph = Imports(contents)
        self._imported_by: dict[str, frozenset[str]] = {}

    def _answer(self, ask: Callable[..., object], *paths: str) -> Any:
        question = "\0".join([ask.__name__, *paths])
        if question not in self.answers:
            with overheard() as notes:
                self.answers[question] = ask(*paths)
            self.has_notes |= bool(notes)
        return self.answers[question]

    def can_read(self, path: str) -> bool:
        """See `ImportGraph`."""
        return language_of(path) is not None and self.contents.blobs.get(path) is not None

    def of(self, path: str) -> frozenset[str]:
        """See `ImportGraph`."""
        if path not in self._imported_by:
            self._imported_by[path] = frozenset(self._answer(self._graph.of, path))
        return self._imported_by[path]

    def calls(self, caller: str, callee: str) -> bool:
        """See `ImportGraph`."""
        return self._answer(self._graph.calls, caller, callee)

    def dependencies(self, path: str) -> list[Dependency]:
        """See `ImportGraph`."""
        return [Dependency(*one) for one in self._answer(self._graph.dependencies, path)]


@contextmanager
def import_graph(history: History) -> Iterator[ImportGraph]:
    """From the files if they are at hand, and else from what was saved with the History.

    An import can resolve to any file, so the cache files the answers under all paths and blobs.
    """
    if not history.has_contents and len(history.imports):
        yield StoredImports(history)
        return
    history.require_contents("Finding hidden dependencies")
    files, sources = Files(history, is_read), history.provenance.sources
    store = store_of(sources[0].location, cache=all(source.cached for source in sources))
    key = digest(_READERS_VERSION, sorted(sys.stdlib_module_names), files.blobs)
    answers = json.loads(store.result(key) or "{}")
    known, graph = len(answers), CachedImports(files, answers)
    yield graph
    if len(answers) > known and not graph.has_notes:
        store.keep(key, json.dumps(answers, default=list).encode())
