"""``#include`` in C, C++ and CUDA.

The include path is unknown, so any file whose path ends in the name counts.
"""

import posixpath
import re
from collections.abc import Iterator

from cochange.analysis.imports.index import Index, beside, without_comments

_INCLUDE = re.compile(r'\n[ \t]*#[ \t]*(?:include(?:_next)?|import)[ \t]*([<"])([^>"\n]+)')


def _up_to_the_last_include(text: str) -> str:
    """Most of a file comes after its includes, and need not have its comments removed."""
    last_include = max(text.rfind("include"), text.rfind("#import"), 0)
    line_end = text.find("\n", last_include)
    return text if line_end < 0 else text[:line_end]


def imports(path: str, text: str, index: Index) -> Iterator[str]:
    """The files that this one includes, under any condition."""
    head = without_comments("\n" + _up_to_the_last_include(text))
    for bracket, name in _INCLUDE.findall(head):
        name = posixpath.normpath(name.replace("\\", "/"))
        near = index.exact(beside(path, name)) if bracket == '"' else []
        yield from near or index.ending(re.sub(r"^(\.\./)+", "", name))
