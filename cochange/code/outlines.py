"""The functions in a source file: their names, lines and complexity.

C and C++ are read by their braces, Python by its own parser, and the other languages by lizard.
"""

from __future__ import annotations

import os
from collections.abc import Iterable

from cochange.code.braces import brace_functions
from cochange.code.languages import C_FAMILY
from cochange.code.other_languages import lizard_functions, lizard_knows
from cochange.code.python import python_functions
from cochange.code.spans import Found, Outline
from cochange.code.templates import template_functions
from cochange.common.textfiles import to_text
from cochange.git.snapshot import MAX_SOURCE_BYTES, read_files
from cochange.history import History

_BY_BRACES = {*C_FAMILY, ".ipp", ".tcc", ".inc"} - {".mm"}  # Objective-C's methods need lizard
_PYTHON = (".py", ".pyx")
_TEMPLATE = ".src"


def can_outline(path: str) -> bool:
    """Whether the file's language is known."""
    ending = _ending(path)
    return ending in (*_BY_BRACES, *_PYTHON, _TEMPLATE) or lizard_knows(ending)


def outline_of(path: str, content: bytes, *, as_compiled: bool = False) -> Outline:
    """A file's outline. It has no functions if the language is unknown.

    ``as_compiled`` lists a template's function under each name that the build gives it.
    """
    text = to_text(content).replace("\r", "")
    lines = text.count("\n")
    if text and not text.endswith("\n"):
        lines += 1
    functions, is_whole = _functions(_ending(path), text, as_compiled=as_compiled)
    return Outline(lines, functions, is_whole and len(content) < MAX_SOURCE_BYTES)


def outlines(
    history: History, paths: Iterable[str], *, as_compiled: bool = False
) -> dict[str, Outline]:
    """The outline of each of the files that can be read, at the revision."""
    return {
        path: outline_of(path, content, as_compiled=as_compiled)
        for path, content in read_files(history, set(paths).__contains__)
        if content is not None
    }


def _ending(path: str) -> str:
    """The ending that tells the language. That of ``config.h.in`` is ``.h``."""
    return os.path.splitext(path.lower().removesuffix(".in"))[1]


def _functions(ending: str, text: str, *, as_compiled: bool) -> Found:
    if ending == _TEMPLATE:
        return list(template_functions(text, expand=as_compiled)), True
    if ending in _BY_BRACES:
        return brace_functions(text)
    if ending in _PYTHON:  # Cython, and other versions of Python, are left to lizard
        return python_functions(text) or lizard_functions(".py", text)
    return lizard_functions(ending, text) if lizard_knows(ending) else ([], False)
