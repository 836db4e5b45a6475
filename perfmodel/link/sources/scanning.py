"""One pass over a repository's source files, which collects every clue about a log's routes."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cochange as cc
from cochange import History, read_files
from cochange.code.languages import COMPILED, HEADERS, SEARCHED
from cochange.common.notes import warn
from cochange.common.progress import progress
from cochange.common.textfiles import to_text
from cochange.common.wording import counted
from perfmodel.link.sources.clues import Clue, SourceText, literals_of
from perfmodel.link.sources.libraries import is_aten_code, libraries_of, may_hold
from perfmodel.link.sources.routes import Route
from perfmodel.link.sources.rules import Target

_HARNESS_FOLDER = re.compile(
    r"(?:^|/)(?:bench\w*|testing|g?testsuite|tests?[_-]\w+|\w+[_-](?:tests?|examples?))/",
    re.IGNORECASE,
)


class Hit(NamedTuple):
    """A clue, and the file that it is in."""

    path: str
    clue: Clue


class Scan:
    """What the product's source files say about some routes.

    Attributes
    ----------
    by_identifier
        For each of the routes' identifiers, the lines that define or register it.
    by_implementation
        For each of their implementations, the lines that declare it.
    unmentioned_namespaces
        The operators' namespaces that are neither in any source nor in the repository's name.
    """

    def __init__(self, history: History, routes: Sequence[Route]) -> None:
        self._history = history
        self._paths = _product_sources(history)
        self._libraries = libraries_of(history, set(history.files["path"]))
        self._aten_paths: set[str] = set()
        self.by_identifier: dict[str, list[Hit]] = {}
        self.by_implementation: dict[str, list[Hit]] = {}
        self.unmentioned_namespaces: set[str] = set()
        for route in routes:
            self._look_for(route)

        unread = self._scan_files() if routes else 0
        self._follow_macros()
        if unread:
            warn(
                f"{counted(unread, 'source file')} could not be searched: "
                "the clone lacks the contents."
            )

    def of_library(self, hits: list[Hit], library: str) -> list[Hit]:
        """The hits that can be this library's code. "" is a library that is not known."""
        return [hit for hit in hits if self._may_hold(hit.path, library)]

    def _may_hold(self, path: str, library: str) -> bool:
        source = self._history.provenance.source_of(path)
        repository = self._libraries[source.prefix] if source else ""
        return may_hold(library, repository=repository, in_aten_code=path in self._aten_paths)

    def target(self, hit: Hit) -> Target:
        """Where the work is done: for a header, that is the source file beside it, if any."""
        path, clue = hit
        evidence = f"{posixpath.basename(path)}:{clue.line}: {clue.text}"
        stem, suffix = posixpath.splitext(path)
        if suffix in HEADERS:
            for compiled in COMPILED:
                if stem + compiled in self._paths:
                    return Target(stem + compiled, function=clue.symbol, evidence=evidence)
        return Target(path, function=clue.symbol, line=clue.line, evidence=evidence)

    def _look_for(self, route: Route) -> None:
        for name in route.identifiers:
            self.by_identifier[name] = []
        for name in route.implementations:
            self.by_implementation[name] = []
        if route.namespace and route.namespace.lower() not in self._history.name.lower():
            self.unmentioned_namespaces.add(route.namespace)

    def _read(self) -> Iterator[tuple[str, bytes | None]]:
        files = read_files(self._history, self._paths.__contains__)
        return progress(files, what="Searching sources", unit="files", total=len(self._paths))

    def _scan_files(self) -> int:
        """Collect the clues, and return the number of files that could not be read.

        The patterns are slow, so a plain search of the bytes first tells which names a file may
        hold. Without case and underscores, ``soft_max`` and ``SoftMax`` are the same bytes.
        """
        spellings = {name: name.replace("_", "").lower().encode() for name in self.by_identifier}
        literals = {name: _quoted_literals(name) for name in self.by_implementation}
        unread = 0
        for path, content in self._read():
            if content is None:
                unread += 1
                continue
            lowered = content.lower()
            self.unmentioned_namespaces = {
                name for name in self.unmentioned_namespaces if not _has_word(lowered, name)
            }
            squeezed = lowered.replace(b"_", b"")
            identifiers = [name for name, spelling in spellings.items() if spelling in squeezed]
            implementations = [
                name for name, texts in literals.items() if any(text in content for text in texts)
            ]
            if identifiers or implementations:
                self._add_clues(path, content, identifiers, implementations)
        return unread

    def _add_clues(
        self, path: str, content: bytes, identifiers: list[str], implementations: list[str]
    ) -> None:
        source = SourceText(path, to_text(content))
        if is_aten_code(path, content):
            self._aten_paths.add(path)
        for name in identifiers:
            clues = source.about_name(name)
            self.by_identifier[name].extend(Hit(path, clue) for clue in clues)
        for name in implementations:
            clues = source.about_implementation(name)
            self.by_implementation[name].extend(Hit(path, clue) for clue in clues)

    def _follow_macros(self) -> None:
        """Replace each ``#define NAME "implementation"`` with the places that register NAME."""
        macros: set[tuple[str, str]] = set()
        for name, hits in self.by_implementation.items():
            macros.update((name, hit.clue.symbol) for hit in hits if hit.clue.role == "macro")
            hits[:] = [hit for hit in hits if hit.clue.role != "macro"]
        if not macros:
            return
        for path, content in self._read():
            for name, macro in sorted(macros):
                if content and macro.encode() in content:
                    clues = SourceText(path, to_text(content)).about_macro(macro)
                    self.by_implementation[name].extend(Hit(path, clue) for clue in clues)


def _product_sources(history: History) -> set[str]:
    """The source files, less tests, docs, examples, benchmarks, and vendored or generated code."""
    files = cc.files(history)
    own = files.loc[files["role"].isin(["code", "other"]), "path"]
    tops = [source.prefix for source in history.provenance.sources]
    return {path for path in own if path.lower().endswith(SEARCHED) and not _is_harness(path, tops)}


def _is_harness(path: str, tops: Sequence[str]) -> bool:
    """Whether a file is in a folder of tests or benchmarks, below the top of its repository."""
    return any(
        path.startswith(top) and _HARNESS_FOLDER.search(path.removeprefix(top)) for top in tops
    )


def _quoted_literals(implementation: str) -> list[bytes]:
    return [f'"{text}"'.encode() for text in literals_of(implementation)]


def _has_word(lowered: bytes, word: str) -> bool:
    needle = word.lower().encode()
    if needle not in lowered:  # much quicker than the pattern
        return False
    return bool(re.search(rb"(?<![a-z])%s(?![a-z])" % re.escape(needle), lowered))
