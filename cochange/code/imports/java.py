"""``import`` in Java and Kotlin. The same package needs none, so there a name's use counts."""

import posixpath
import re
from collections.abc import Iterator

from cochange.code.imports.index import Index, beside, without_comments_and_strings
from cochange.code.imports.links import Link, line_of
from cochange.code.imports.namespaces import kotlin_files_used

_QUALIFIED = re.compile(r"\b[a-z_]\w*(?:\.\w+)+(?:\.\*)?")
_UNQUALIFIED = re.compile(r"(?<![\w.])[A-Z]\w*")
_IMPORTED = re.compile(r"\bimport\s+(?:static\s+)?[\w.]+\.(\w+)\b(?!\.|\s+as\b)")
_PACKAGE = re.compile(r"\bpackage\s+([\w.]+)")


def links(path: str, text: str, index: Index) -> Iterator[Link]:
    """The classes that this one imports or names."""
    text = without_comments_and_strings(text)
    yield from kotlin_files_used(path, text, index)
    packages = set(_PACKAGE.findall(text))
    for name in set(_QUALIFIED.findall(text)):
        if name.endswith(".*"):
            packages.add(name[:-2])
        parts = name.split(".")
        tails = ("/".join(parts[:end]) + ".java" for end in range(2, len(parts) + 1))
        if files := index.ending(*tails):
            yield Link(line_of(name, text), files)
    # A class that is imported by name hides its namesake in any of the packages.
    for word in set(_UNQUALIFIED.findall(text)) - set(_IMPORTED.findall(text)):
        tails = (posixpath.join(*package.split("."), f"{word}.java") for package in packages)
        if files := index.exact(beside(path, f"{word}.java")) + index.ending(*tails):
            yield Link(line_of(word, text), files)
