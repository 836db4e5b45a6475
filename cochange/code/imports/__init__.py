"""Which files a source file imports or includes, read from its text at the revision.

Each language has a module, whose links answer two questions. `of` is generous, since a pair is
called hidden only when nothing in the text could link it: an import that could mean several files
counts for all. `dependencies` is strict, since a cycle is reported only when it is surely there.

For `of`, a file also imports what an imported file passes on (a *re-export*), if it uses one of
the names that are defined there. Without that, a package's index would link everything.

The readers are patterns, and not tree-sitter's grammars. The work lies in resolving an import to
files, which a grammar does not do, and each language would add a compiled dependency.
"""

from __future__ import annotations

import functools
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple, Protocol

from cochange.code.imports import c, go, java, javascript, namespaces, php, python, ruby, rust
from cochange.code.imports.index import Index, identifiers, shared_folder
from cochange.code.imports.links import FIRM_KINDS, LOOSE, TYPE_ONLY, Link
from cochange.git.snapshot import read_files
from cochange.history import History

Reader = Callable[[str, str, Index], Iterable[Link]]


class _Language(NamedTuple):
    suffixes: str
    links: Reader
    re_exports: Reader = lambda path, text, index: ()
    defined_names: Callable[[str], Iterable[str]] = lambda text: ()


_LANGUAGES = {
    "Python": _Language(
        "py pyi pyw pyx pxd pxi", python.links, python.re_exports, python.defined_names
    ),
    "C": _Language(
        "c cc cpp cxx c++ h hh hpp hxx h++ cu cuh inc inl ipp tcc tpp hip",
        c.links,
        c.links,  # a header passes on all that it includes
        c.defined_names,
    ),
    "JavaScript": _Language(
        "js jsx mjs cjs ts tsx mts cts vue svelte",
        javascript.links,
        javascript.re_exports,
        javascript.defined_names,
    ),
    "Java": _Language("java kt kts", java.links),
    "C#": _Language("cs", namespaces.csharp_links),
    "Go": _Language("go", go.links),
    "Rust": _Language("rs", rust.links, rust.re_exports, rust.defined_names),
    "PHP": _Language("php", php.links),
    "Ruby": _Language("rb rake", ruby.links),
}
_CALLED_WITHOUT_IMPORT: dict[str | None, Callable[[str], set[str]]] = {
    "C": c.linked_functions,
    "Go": go.distinct_methods,
}
_MOST_IMPLEMENTATIONS = 3  # of a Go method; a name that more files define points to none of them
_BY_SUFFIX = {
    suffix: name for name, language in _LANGUAGES.items() for suffix in language.suffixes.split()
}
_SETTINGS = re.compile(
    r"(^|/)(go\.mod|Cargo\.toml|package\.json|[jt]sconfig[^/]*\.json|setup\.py|meson\.build"
    r"|[^/]*\.csproj|Directory\.Build\.props)$"
)

_DECLARATIONS = (".pyi", ".pxd", ".d.ts")

# The kinds of row in History.imports, besides the `FIRM_KINDS`.
READ = "read"  # the file could be read; it has no target
IMPORT = "import"
CALL = "call"


def language_of(path: str) -> str | None:
    """The file's language, if we read it.

    A template such as ``loops.c.src`` counts as C, Cython as Python, and Kotlin as Java.
    """
    name = path.rpartition("/")[2].removesuffix(".src").removesuffix(".in")
    _, dot, suffix = name.rpartition(".")
    return _BY_SUFFIX.get(suffix.lower()) if dot else None


class Dependency(NamedTuple):
    """A firm import, of one of the `FIRM_KINDS`."""

    source: str
    target: str | None  # None if several files fit equally well
    kind: str
    line: int | None  # a saved history has none


def is_read(path: str) -> bool:
    """Whether `Imports` needs the file's contents."""
    return bool(language_of(path) or _SETTINGS.search(path))


def links_in(path: str, text: str, index: Index) -> list[Link]:
    """The links of a text to the repository's other files."""
    language = _LANGUAGES.get(language_of(path) or "")
    links = language.links(path, text, index) if language else ()
    return [link for link in links if link.files]


def index_of(contents: Mapping[str, bytes | None]) -> Index:
    """The index of these files."""
    return Index(contents, settings=filter(_SETTINGS.search, contents))


def _likeliest(path: str, files: Iterable[str]) -> str | None:
    """The file nearest to ``path``, and then code before its declarations. None for a tie."""

    def fit(file: str) -> tuple[int, bool]:
        return len(shared_folder(path, file)), not file.endswith(_DECLARATIONS)

    best, *others = sorted(set(files), key=fit, reverse=True)
    return None if others and fit(others[0]) == fit(best) else best


class ImportGraph(Protocol):
    """What links the files of one revision."""

    def can_read(self, path: str) -> bool:
        """Whether the file is in a language that we read, and the clone holds it."""

    def of(self, path: str) -> frozenset[str]:
        """The files that this one imports."""

    def calls(self, caller: str, callee: str) -> bool:
        """Whether one file names a C function or a Go method of the other."""

    def dependencies(self, path: str) -> list[Dependency]:
        """One for each file that this one surely imports: the first import of the firmest kind."""


class Imports:
    """The `ImportGraph` of some files' contents. Each is parsed when it is first asked about."""

    def __init__(self, contents: Mapping[str, bytes | None]) -> None:
        self.contents = contents
        self._imported_by = functools.cache(self._with_re_exports)
        self._passed_on_by = functools.cache(self._re_exports)
        self._names_in = functools.cache(lambda path: identifiers(self._index.text(path)))
        self._functions_from = functools.cache(
            lambda path: _CALLED_WITHOUT_IMPORT[language_of(path)](self._index.text(path))
        )
        self._names_from = functools.cache(self._defined_names)

    @functools.cached_property
    def _index(self) -> Index:
        return index_of(self.contents)

    @classmethod
    def at_revision(cls, history: History) -> Imports:
        """The graph of a History whose repository is at hand."""
        return cls(dict(read_files(history, is_read)))

    @property
    def readable(self) -> list[str]:
        """All the files for which `can_read` holds."""
        return sorted(filter(self.can_read, self.contents))

    def can_read(self, path: str) -> bool:
        """See `ImportGraph`."""
        return language_of(path) is not None and self.contents.get(path) is not None

    def of(self, path: str) -> frozenset[str]:
        """See `ImportGraph`."""
        return self._imported_by(path)

    def calls(self, caller: str, callee: str) -> bool:
        """See `ImportGraph`."""
        if language_of(caller) == language_of(callee) == "Go":
            return callee in self.callees(caller)
        if not language_of(caller) == language_of(callee) == "C":
            return False
        # Two back ends of one interface define the same functions, and call only their own.
        theirs = self._functions_from(callee) - self._functions_from(caller)
        return not theirs.isdisjoint(self._names_in(caller))

    def dependencies(self, path: str) -> list[Dependency]:
        """See `ImportGraph`."""
        links = [link for link in self._links(path) if link.kind != LOOSE]
        found: dict[str | None, Dependency] = {}
        for link in sorted(links, key=lambda link: (FIRM_KINDS.index(link.kind), link.line)):
            target = _likeliest(path, link.files)
            is_declaration = path.endswith((".pyi", ".d.ts")) or (target or "").endswith(".d.ts")
            kind = TYPE_ONLY if is_declaration else link.kind
            found.setdefault(target, Dependency(path, target, kind, link.line))
        return [dependency for target, dependency in found.items() if target != path]

    def _links(self, path: str) -> list[Link]:
        return links_in(path, self._index.text(path), self._index)

    def callees(self, caller: str) -> set[str]:
        """All the files for which `calls` holds."""
        if (language := language_of(caller)) not in _CALLED_WITHOUT_IMPORT:
            return set()
        named = self._names_in(caller) - self._functions_from(caller)
        definers = [self._files_by_function.get((language, name), []) for name in named]
        most = _MOST_IMPLEMENTATIONS if language == "Go" else len(self.contents)
        return {file for files in definers if len(files) <= most for file in files}

    @functools.cached_property
    def _files_by_function(self) -> dict[tuple[str | None, str], list[str]]:
        """By language and name."""
        files = defaultdict(list)
        for path in self.readable:
            if (language := language_of(path)) in _CALLED_WITHOUT_IMPORT:
                for function in self._functions_from(path):
                    files[language, function].append(path)
        return files

    def _language(self, path: str) -> _Language | None:
        return _LANGUAGES.get(language_of(path) or "")

    def _with_re_exports(self, path: str) -> frozenset[str]:
        language = self._language(path)
        if language is None:
            return frozenset()
        direct = {file for link in self._links(path) for file in link.files} - {path}
        reached = direct | self._seen_everywhere(language)
        waiting = list(direct)
        while waiting:
            further = self._passed_on_by(waiting.pop()) - reached
            reached |= further
            waiting += further
        passed_on = reached - direct - {path}
        used = {one for one in passed_on if self._names_from(one) & self._names_in(path)}
        return frozenset(direct | used)

    def _seen_everywhere(self, language: _Language) -> set[str]:
        if language is _LANGUAGES["JavaScript"]:
            return self._index.derived(javascript.ambient_declarations)
        return set()

    def _re_exports(self, path: str) -> set[str]:
        language = self._language(path)
        if language is None:
            return set()
        links = language.re_exports(path, self._index.text(path), self._index)
        return {file for link in links for file in link.files}

    def _defined_names(self, path: str) -> set[str]:
        language = self._language(path)
        return set(language.defined_names(self._index.text(path))) if language else set()
