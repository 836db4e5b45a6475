"""``#include`` in C, C++ and CUDA. The include path is unknown, so any file whose path ends in the name counts."""

import posixpath
import re
from collections.abc import Iterator

from cochange.analysis.imports.index import Index, beside, without_comments

_INCLUDE = re.compile(r'\n[ \t]*#[ \t]*(?:include(?:_next)?|import)[ \t]*([<"])([^>"\n]+)')


def imports(path: str, text: str, index: Index) -> Iterator[str]:
    """The files that this one includes, under any condition."""
    last = text.find("\n", max(text.rfind("include"), text.rfind("#import"), 0))
    for bracket, name in _INCLUDE.findall(
        without_comments("\n" + (text if last < 0 else text[:last]))
    ):
        name = posixpath.normpath(name.replace("\\", "/"))
        near = index.exact(beside(path, name)) if bracket == '"' else []
        yield from near or index.ending(re.sub(r"^(\.\./)+", "", name))
