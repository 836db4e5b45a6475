"""``#include`` in C, C++ and CUDA.

The include path is unknown, so any file whose path ends in the name counts.
"""

import posixpath
import re
from collections.abc import Iterator

from cochange.code.imports.index import Index, beside, without_comments
from cochange.code.imports.links import LOOSE, PLAIN, Link, numbered

_INCLUDE = re.compile(r'\n[ \t]*#[ \t]*(?:include(?:_next)?|import)[ \t]*([<"])([^>"\n]+)')
# Declarations are told by starting a line, as they do in nearly every style of C.
_FUNCTION = re.compile(r"\n(?=[A-Za-z_])([\w*&:<>, \t]{0,200}?)\b(\w++)[ \t]*\(")
_MACRO_OR_TYPE = re.compile(
    r"\n(?:#[ \t]*define[ \t]+(\w+)|\}[ \t]*(\w+);"
    r"|(?:typedef[ \t]+)?(?:struct|class|enum|union)[ \t]+(\w++)\s*[{:])"
)
_BODY_FOLLOWS = re.compile(r"[^;{}]{0,1000}\)[\w\s]{0,40}\{")


def defined_names(text: str) -> Iterator[str]:
    """The functions, macros and types that a header declares."""
    text = "\n" + text
    yield from (name for _, name in _FUNCTION.findall(text) if not name.isupper())
    yield from ("".join(names) for names in _MACRO_OR_TYPE.findall(text))


def linked_functions(text: str) -> set[str]:
    """The functions that a file defines for other files to call."""
    text = "\n" + without_comments(text)
    found = set()
    for match in _FUNCTION.finditer(text):
        before, name = match.groups()
        if not before:  # the type stands on the line above
            before = text[text.rfind("\n", 0, match.start()) + 1 : match.start()]
        is_private = "static" in before or name.isupper() or name == "main"
        if not is_private and "::" not in before and _BODY_FOLLOWS.match(text, match.end()):
            found.add(name)
    return found


def _up_to_the_last_include(text: str) -> str:
    """Most of a file comes after its includes, and need not have its comments removed."""
    last_include = max(text.rfind("include"), text.rfind("#import"), 0)
    line_end = text.find("\n", last_include)
    return text if line_end < 0 else text[:line_end]


def links(path: str, text: str, index: Index) -> Iterator[Link]:
    """The files that this one includes, under any condition."""
    head = without_comments("\n" + _up_to_the_last_include(text))
    for line, match in numbered(_INCLUDE, head, first=0):
        is_quoted, name = match[1] == '"', posixpath.normpath(match[2].replace("\\", "/"))
        near = index.exact(beside(path, name)) if is_quoted else []
        files = near or index.ending(re.sub(r"^(\.\./)+", "", name))
        # <errno.h> is the system's, though some compat/errno.h may stand in for it.
        is_ours = is_quoted or "/" in name or index.exact(f"include/{name}")
        yield Link(line, files, PLAIN if is_ours else LOOSE)
