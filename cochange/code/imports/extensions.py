"""Python's extension modules: which compiled sources an ``import`` stands for."""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict

from cochange.code.imports import c
from cochange.code.imports.index import Index, beside

_COMPILED = re.compile(r"\.(c|cc|cpp|cxx|cu|rs|pyx)(\.(src|in))?$")
_INITIALISERS = (  # each starts with plain text, which is what makes a search of all sources quick
    re.compile(r"PyInit_(\w+)\s*\("),
    re.compile(r"_(?:MODULE|INIT)\(\s*(\w+)"),  # pybind11, nanobind, Boost and projects' own macros
    re.compile(r"#\[pymodule[^{]*?\b(?:fn|mod)\s+(\w+)"),
)
_DECLARATION = re.compile(  # in setup.py or meson.build, up to the end of its list of sources
    r"""(?:Extension|add_extension|extension_module)\(\s*(?:name\s*=\s*)?['"]([\w.]+)['"]([^\]]*)"""
)
_MOST_DECLARATION_CHARACTERS = 5000


def _sources_by_module(index: Index) -> dict[str, set[str]]:
    """By the last part of a module's name, the files that start it or that a build lists for it."""
    sources = defaultdict(set)
    for path in filter(_COMPILED.search, index.paths):
        text = index.text(path)
        for pattern in _INITIALISERS:
            for name in pattern.findall(text):
                sources[name].add(path)
    for path, text in index.settings.items():
        for name, arguments in _DECLARATION.findall(text):
            listed = re.findall(r"""['"]([^'"\n]+)['"]""", arguments[:_MOST_DECLARATION_CHARACTERS])
            files = index.exact(*(beside(path, file) for file in listed))
            sources[name.rpartition(".")[2]].update(files)
    return dict(sources)


def extension_files(stem: str, index: Index, *, by_name_too: bool) -> list[str]:
    """The sources of the compiled module that would lie at ``stem``, a path without a suffix.

    With ``by_name_too``, ``stem.c`` and ``stemmodule.c`` count whatever they hold.
    """
    files = set(index.derived(_sources_by_module).get(posixpath.basename(stem), ()))
    if by_name_too:
        endings = (".c", ".cc", ".cpp", "module.c", "module.cc", "module.cpp")
        files.update(index.ending(*(stem + ending for ending in endings)))
    for file in list(files):  # a module is often one file that includes the other sources
        for link in c.links(file, index.text(file), index):
            files.update(filter(_COMPILED.search, link.files))
    return sorted(files)
