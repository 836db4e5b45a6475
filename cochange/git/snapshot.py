"""The files at the revision: their sizes, what they say about themselves, and their contents."""

from __future__ import annotations

import re
import subprocess
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING, NamedTuple

from cochange.common.errors import CochangeError
from cochange.common.public import public
from cochange.git.cache import Store
from cochange.git.diffs import KIND_BY_MODE
from cochange.git.repository import (
    Objects,
    Repository,
    borrow,
    decode,
    finish_git,
    start_git,
)

if TYPE_CHECKING:
    from cochange.history import History, HistorySource, Source

MAX_SOURCE_BYTES = 4 * 2**20
"""Only this much of a file is kept when its contents are read. Its lines are counted to the end."""

_CAT_BLOBS = ("--no-replace-objects", "cat-file", "--batch", "--buffer")

_GENERATED = re.compile(
    rb"(?im)^\W*(?:@generated\b|(?:code |this (?:\w+ )?(?:file|code) (?:is|was|has been) (?:an? )?)"
    rb"(?:auto(?:matically)?[- ]?|machine[- ])?generated\b"
    rb"|auto(?:matically)?[- ]?generated (?:by|from|file|code|with)\b"
    rb"|.{0,80}\bgenerated\b.{0,120}\bdo not (?:edit|modify)"
    rb"|do not (?:edit|modify)\b.{0,80}generated\b)"
)
_HEADER_LINES = 12
_HEADER_BYTES = 2000
_BINARY_TEST_BYTES = 8000  # git calls a file binary if these hold a NUL

Listing = dict[bytes, tuple[str, bytes]]  # path → (kind, blob)


class Standing(NamedTuple):
    """A file at the revision."""

    kind: str = "text"
    lines: int | None = None
    marked: str = ""


def list_tree(objects: Objects) -> Listing:
    """Path → (kind, blob) at the revision. Any regular file's kind is ``text`` here."""
    tree = {}
    for entry in objects.run("ls-tree", "-rz", objects.revision).split(b"\0")[:-1]:
        header, path = entry.split(b"\t", 1)
        mode, _, blob = header.split(b" ")
        tree[path] = (KIND_BY_MODE.get(mode, "text"), blob)
    return tree


@contextmanager
def printing_blobs(
    objects: Objects, blobs: Iterable[bytes], *, pipe_bytes: int = -1
) -> Iterator[subprocess.Popen[bytes]]:
    """A git that prints each of these blobs once, into a pipe of this size or the system's own."""
    with tempfile.TemporaryFile() as asked:
        asked.write(b"".join(blob + b"\n" for blob in dict.fromkeys(blobs)))
        asked.seek(0)
        with start_git(
            _CAT_BLOBS,
            env=objects.env,
            stdin=asked,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            pipesize=pipe_bytes,
        ) as git:
            yield git


def read_blobs(objects: Objects, blobs: Iterable[bytes]) -> Iterator[tuple[bytes, bytes, int]]:
    """(blob, its first `MAX_SOURCE_BYTES`, its lines) for each blob that the repository holds."""
    with printing_blobs(objects, blobs) as git:
        assert git.stdout is not None
        while header := git.stdout.readline().split():
            if header[-1] == b"missing":
                continue
            blob, _, size = header
            head, lines = _head_and_lines(git.stdout, int(size))
            if git.stdout.read(1):  # the line end that git puts after a whole blob
                yield blob, head, lines


def _head_and_lines(stream: IO[bytes], size: int) -> tuple[bytes, int]:
    """Read ``size`` bytes in pieces. Return the first piece, and the lines of all."""
    head = piece = stream.read(min(size, MAX_SOURCE_BYTES))
    lines = piece.count(b"\n")
    unread = size - len(piece)
    while piece and unread:
        piece = stream.read(min(unread, MAX_SOURCE_BYTES))
        lines += piece.count(b"\n")
        unread -= len(piece)
    if piece and not piece.endswith(b"\n"):
        lines += 1
    return head, lines


def read_named(objects: Objects, tree: Listing, paths: Iterable[bytes]) -> dict[bytes, bytes]:
    """The contents of those of the paths that are regular files. The unreadable become missing."""
    blobs = {path: tree[path][1] for path in paths if path in tree and tree[path][0] == "text"}
    if not blobs:
        return {}
    contents = {blob: head for blob, head, _ in read_blobs(objects, blobs.values())}
    objects.missing |= set(blobs.values()) - contents.keys()
    return {path: contents[blob] for path, blob in blobs.items() if blob in contents}


def _measure(head: bytes, lines: int) -> bytes:
    """What the cache keeps of a blob: ``binary``, or its lines, a space and its mark."""
    if b"\0" in head[:_BINARY_TEST_BYTES]:
        return b"binary"
    header = b"\n".join(head[:_HEADER_BYTES].split(b"\n", _HEADER_LINES)[:_HEADER_LINES])
    is_generated = b"generated" in header.lower() and _GENERATED.search(header)
    return b"%d %s" % (lines, b"generated" if is_generated else b"")


def _measures(objects: Objects, tree: Listing, store: Store) -> dict[bytes, bytes]:
    """Blob → `_measure`, for at least each readable file of the tree."""
    known = store.answers("sizes")
    wanted = [blob for kind, blob in tree.values() if kind == "text" and blob not in known]
    if wanted:
        fresh = {blob: _measure(head, lines) for blob, head, lines in read_blobs(objects, wanted)}
        store.add("sizes", fresh)
        known |= fresh
        objects.missing |= set(wanted) - fresh.keys()
    return known


def standings(
    objects: Objects, tree: Listing, store: Store, *, lines: bool
) -> dict[bytes, Standing]:
    """Each file's kind, size and mark. An unreadable blob is added to ``objects.missing``."""
    measures = _measures(objects, tree, store) if lines else {}
    marks = _linguist_marks(objects, tree)
    result = {}
    for path, (kind, blob) in tree.items():
        measure = measures.get(blob, b"") if kind == "text" else b""
        size, _, own_mark = measure.decode().partition(" ")
        result[path] = Standing(
            kind="binary" if size == "binary" else kind,
            lines=int(size) if size.isdigit() else None,
            marked=_mark(marks.get(path, []), own_mark),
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


def objects_of(source: Source) -> AbstractContextManager[Objects]:
    """The objects of a repository that a History came from, for the length of a block."""
    return borrow(Repository(source.name, Path(source.location), source.subfolder, source.revision))


def tree_of(source: Source, objects: Objects) -> dict[str, tuple[bytes, str, bytes]]:
    """The path as a History spells it → (git's path, kind, blob), at the source's revision."""
    tree = {}
    for path, (kind, blob) in list_tree(objects).items():
        shown = decode(path)
        if shown.startswith(source.subfolder):
            tree[source.prefix + shown.removeprefix(source.subfolder)] = (path, kind, blob)
    return tree


@public
def read_files(
    history: HistorySource, wanted: Callable[[str], object]
) -> Iterator[tuple[str, bytes | None]]:
    """(path, contents) for each wanted regular file at the revision, selected or not.

    The contents are bytes, at most the first 4 MB, or None if the clone lacks them.

    Parameters
    ----------
    history
        A repository, or its History. An example or a saved history holds no contents.
    wanted
        Tells for a path whether to read it.

    Returns
    -------
    iterator of (str, bytes or None)

    Examples
    --------
    Inside a repository:

    >>> import cochange as cc
    >>> list(dict(cc.read_files(".", lambda path: path == "README.md")))
    ['README.md']
    """
    from cochange.history import as_history  # here, since git starts before pandas is loaded

    return _read_files(as_history(history, lines=False), wanted)


def _read_files(
    history: History, wanted: Callable[[str], object]
) -> Iterator[tuple[str, bytes | None]]:
    for source in history.provenance.sources:
        with objects_of(source) as objects:
            paths: dict[bytes, list[str]] = {}
            for path, (_, kind, blob) in tree_of(source, objects).items():
                if kind == "text" and wanted(path):
                    paths.setdefault(blob, []).append(path)
            for blob, head, _ in read_blobs(objects, list(paths)):
                yield from ((path, head) for path in paths.pop(blob))
            yield from ((path, None) for unread in paths.values() for path in unread)
