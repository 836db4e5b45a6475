"""The files at the revision: their sizes, their complexity, and what they say about themselves."""

from __future__ import annotations

import re
from typing import NamedTuple

from cochange.common.errors import CochangeError
from cochange.git.cache import Store
from cochange.git.repository import Objects, decode, finish_git
from cochange.git.snapshot import Listing, read_blobs, read_named

_TOPIC = "measures8"  # another name is due whenever `_measure` changes
_GENERATED = re.compile(
    rb"(?im)^\W*(?:@generated\b|(?:code |this (?:\w+ )?(?:file|code) (?:is|was|has been) (?:an? )?)"
    rb"(?:auto(?:matically)?[- ]?|machine[- ]|@)?generated\b"
    rb"|auto(?:matically)?[- ]?generated (?:by|from|file|code|with)\b"
    rb"|\A\W+(?:file )?generated (?:automatically )?(?:by|from|with)\b(?! \S*fuzz)"
    rb"|generated automatically by\b"
    rb"|generated(?: on| at)?:? \d{4}-\d\d-\d\d"
    rb"|.{0,80}\bgenerated\b.{0,120}\bdo not (?:edit|modify)"
    rb"|do not (?:edit|modify)\b.{0,80}generated\b)"
)
_QUOTES_A_HEADER = re.compile(rb"""=\s*[a-z]?(?:"{3}|'{3}|`)|\bgrep\b""")  # as a generator does
_QT_LINGUIST = re.compile(rb"\W{0,4}<(?:\?xml |!DOCTYPE TS)")
_MINIFIED_BYTES, _MINIFIED_LINE = 5000, 500  # in all, and in the mean line
_HEADER_LINES = 12
_HEADER_BYTES = 2000
_BINARY_TEST_BYTES = 8000  # git calls a file binary if these hold a NUL


class Standing(NamedTuple):
    """A file at the revision."""

    kind: str = "text"
    lines: int | None = None
    marked: str = ""
    complexity: int | None = None


def _measure(head: bytes, lines: int, syntax: str) -> bytes:
    """What the cache keeps of a blob: ``binary``, or its lines, complexity and mark."""
    from cochange.code.complexity import complexity_of

    if b"\0" in head[:_BINARY_TEST_BYTES]:
        return b"binary,,"
    complexity = complexity_of(head, syntax) if syntax else ""
    return f"{lines},{complexity},{_own_mark(head, lines, syntax)}".encode()


def _own_mark(head: bytes, lines: int, syntax: str) -> str:
    if syntax == "javascript" and _QT_LINGUIST.match(head):  # its files end in .ts too
        return "translation"
    if syntax == "javascript" and len(head) > max(_MINIFIED_BYTES, _MINIFIED_LINE * lines):
        return "generated"
    header = b"\n".join(head[:_HEADER_BYTES].split(b"\n", _HEADER_LINES)[:_HEADER_LINES])
    mark = b"generated" in header.lower() and _GENERATED.search(header)
    return "generated" if mark and not _QUOTES_A_HEADER.search(header, 0, mark.end()) else ""


def _measures(objects: Objects, tree: Listing, store: Store) -> dict[bytes, bytes]:
    """Path → `_measure`, for each readable file. The cache files it under blob and syntax."""
    from cochange.code.complexity import syntax_of

    known = store.answers(_TOPIC)
    keys = {}
    wanted: dict[bytes, dict[bytes, str]] = {}  # blob → key → syntax
    for path, (kind, blob) in tree.items():
        if kind == "text":
            syntax = syntax_of(decode(path))
            key = keys[path] = blob + syntax.encode()
            if key not in known:
                wanted.setdefault(blob, {})[key] = syntax
    if wanted:
        fresh = {
            key: _measure(head, lines, syntax)
            for blob, head, lines in read_blobs(objects, list(wanted))
            for key, syntax in wanted.pop(blob).items()
        }
        store.add(_TOPIC, fresh)
        known |= fresh
        objects.missing |= wanted.keys()
    return {path: known[key] for path, key in keys.items() if key in known}


def standings(
    objects: Objects, tree: Listing, store: Store, *, lines: bool
) -> dict[bytes, Standing]:
    """Each file's `Standing`. An unreadable blob is added to ``objects.missing``."""
    measures = _measures(objects, tree, store) if lines else {}
    marks = _linguist_marks(objects, tree)
    result = {}
    for path, (kind, _) in tree.items():
        size, complexity, own_mark = measures.get(path, b",,").decode().split(",")
        result[path] = Standing(
            kind="binary" if size == "binary" else kind,
            lines=int(size) if size.isdigit() else None,
            marked=_mark(marks.get(path, []), own_mark),
            complexity=int(complexity) if complexity else None,
        )
    return result


def _mark(attributes: list[str], own_mark: str) -> str:
    """What .gitattributes affirms; else what the header says, unless denied; else the denials."""
    for mark in ("generated", "vendored"):
        if mark in attributes:
            return mark
    if own_mark and f"not {own_mark}" not in attributes:
        return own_mark
    return ", ".join(attributes)


def _linguist_marks(objects: Objects, tree: Listing) -> dict[bytes, list[str]]:
    """What the revision's .gitattributes say of each file: "generated", "not vendored" …"""
    listings = [path for path in tree if path.rpartition(b"/")[2] == b".gitattributes"]
    if not any(b"linguist-" in text for text in read_named(objects, tree, listings).values()):
        return {}
    env = objects.env | {"GIT_INDEX_FILE": str(objects.folder / "attributes-index")}
    check = ["check-attr", "--cached", "--stdin", "-z", "linguist-generated", "linguist-vendored"]
    try:
        finish_git(["read-tree", objects.revision], env=env)
        fields = finish_git(check, env=env, input=b"\0".join(tree)).split(b"\0")
    except CochangeError:  # the tree holds a path that no index can
        return {}
    marks: dict[bytes, list[str]] = {}
    for path, name, value in zip(fields[0::3], fields[1::3], fields[2::3], strict=False):
        mark = name.decode().removeprefix("linguist-")
        if value != b"unspecified":
            marks.setdefault(path, []).append(mark if value in (b"set", b"true") else f"not {mark}")
    return marks
