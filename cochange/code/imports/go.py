"""``import`` in Go, which brings in every file of a package's folder."""

import posixpath
import re
from collections.abc import Iterator

from cochange.code.imports.index import Index, beside, under_aliases, without_comments
from cochange.code.imports.links import LOOSE, Link, numbered

_IMPORT = re.compile(r'\bimport\s*(\([^()]*\)|[\w.]*\s*["`][^"`\n]*["`])')
_NAME = re.compile(r'["`]([^"`\n]+)["`]')
_EXPORTED = re.compile(r"\n(?:(?:func|type|var|const) |\t(?=\w+[^\n(:]* = ))([A-Z]\w*)")
_METHOD = re.compile(r"\nfunc \([^()]*\) ([A-Z][a-z]+[A-Z]\w*)\(")


def distinct_methods(text: str) -> set[str]:
    """The exported methods of two words or more. An interface lets any file call them."""
    return set(_METHOD.findall(text))


def _modules(index: Index) -> list[tuple[str, str]]:
    return [
        (name, posixpath.dirname(path))
        for path, text in index.settings.items()
        if path.endswith("go.mod")
        for name in re.findall(r'(?m)^\s*module\s+"?([^\s"]+)', text)
    ]


def _package_folders(path: str, name: str, index: Index) -> list[str]:
    if name.startswith("."):
        return [beside(path, name)]
    modules = index.derived(_modules)
    if modules or "/" not in name:
        return under_aliases(name, modules)
    # Without a go.mod, a folder counts if its path and the name end alike.
    return [
        folder
        for folder in index.folders
        if folder and (name.endswith(f"/{folder}") or f"/{folder}".endswith(f"/{name}"))
    ]


def _exported(index: Index) -> dict[str, set[str]]:
    """The names that each file gives to other packages. Tests give none."""
    files = (path for path in index.paths if path.endswith(".go") and not path.endswith("_test.go"))
    return {path: set(_EXPORTED.findall(index.text(path))) for path in files}


def links(path: str, text: str, index: Index) -> Iterator[Link]:
    """The files of the imported packages. The link is firm to those whose names are used."""
    text, exported = without_comments(text), index.derived(_exported)
    used = set(re.findall(r"\.([A-Z]\w*)", text))
    for start, statement in numbered(_IMPORT, text):
        for line, name in numbered(_NAME, statement[0], first=start):
            for folder in _package_folders(path, name[1], index):
                files = [file for file in index.folders.get(folder, ()) if file in exported]
                yield Link(line, files, LOOSE)
                for file in [file for file in files if exported[file] & used] or files[:1]:
                    yield Link(line, [file])
