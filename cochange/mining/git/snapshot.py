"""The files as they stand at the revision: their sizes, what they say about themselves, and their contents."""

from __future__ import annotations

import re
import subprocess
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from cochange.common.errors import CochangeError
from cochange.mining.git.cache import Store
from cochange.mining.git.plumbing import KINDS
from cochange.mining.git.repository import Objects, Repository, borrow, decode, start_git
from cochange.mining.records import Standing

if TYPE_CHECKING:
    from cochange.history import History, Source

MAX_SOURCE_BYTES = 4 * 2**20
"""Only this much of a file is kept when its contents are read. Its lines are counted to the end."""

_GENERATED = re.compile(
    rb"(?im)^\W*(?:@generated\b|(?:code |this (?:\w+ )?(?:file|code) (?:is|was|has been) (?:an? )?)"
    rb"(?:auto(?:matically)?[- ]?|machine[- ])?generated\b"
    rb"|auto(?:matically)?[- ]?generated (?:by|from|file|code|with)\b"
    rb"|.{0,80}\bgenerated\b.{0,120}\bdo not (?:edit|modify)|do not (?:edit|modify)\b.{0,80}generated\b)"
)
_HEADER_LINES = 12


def list_tree(objects: Objects) -> dict[bytes, tuple[str, bytes]]:
    """Path → (kind, blob) at the revision. Any regular file's kind is ``text`` here."""
    entries = (
        entry.split(b"\t", 1)
        for entry in objects.run("ls-tree", "-rz", objects.revision).split(b"\0")[:-1]
    )
    return {
        path: (KINDS.get(about[:6], "text"), about.rsplit(b" ", 1)[1]) for about, path in entries
    }


def read_blobs(objects: Objects, blobs: Iterable[bytes]) -> Iterator[tuple[bytes, bytes, int]]:
    """(blob, its first `MAX_SOURCE_BYTES`, its lines) for each blob that the repository holds."""
    with tempfile.TemporaryFile() as asked:
        asked.write(b"".join(blob + b"\n" for blob in dict.fromkeys(blobs)))
        asked.seek(0)
        command = ["--no-replace-objects", "cat-file", "--batch", "--buffer"]
        with start_git(
            command, env=objects.env, stdin=asked, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        ) as git:
            assert git.stdout is not None
            while header := git.stdout.readline().split():
                if len(header) == 3:
                    left = int(header[2])
                    head = piece = git.stdout.read(min(left, MAX_SOURCE_BYTES))
                    lines = piece.count(b"\n")
                    while piece and (left := left - len(piece)):
                        piece = git.stdout.read(min(left, MAX_SOURCE_BYTES))
                        lines += piece.count(b"\n")
                    if git.stdout.read(1):
                        yield header[0], head, lines + (piece[-1:] not in (b"", b"\n"))


def read_named(
    objects: Objects, tree: dict[bytes, tuple[str, bytes]], paths: Iterable[bytes]
) -> dict[bytes, bytes]:
    """The contents of those of the paths that are regular files and can be read."""
    blobs = {path: tree[path][1] for path in paths if path in tree and tree[path][0] == "text"}
    contents = (
        {blob: head for blob, head, _ in read_blobs(objects, blobs.values())} if blobs else {}
    )
    return {path: contents[blob] for path, blob in blobs.items() if blob in contents}


def _measure(head: bytes, lines: int) -> bytes:
    if b"\0" in head[:8000]:  # git's own test
        return b"binary"
    header = b"\n".join(head[:2000].split(b"\n", _HEADER_LINES)[:_HEADER_LINES])
    return b"%d %s" % (
        lines,
        b"generated" if b"generated" in header.lower() and _GENERATED.search(header) else b"",
    )


def standings(
    objects: Objects, tree: dict[bytes, tuple[str, bytes]], store: Store, *, lines: bool
) -> dict[bytes, Standing]:
    """Each file's kind, size and mark. A blob that cannot be read is added to ``objects.missing``."""
    known = store.answers("sizes") if lines else {}
    if lines and (
        wanted := [blob for kind, blob in tree.values() if kind == "text" and blob not in known]
    ):
        fresh = {blob: _measure(head, count) for blob, head, count in read_blobs(objects, wanted)}
        store.add("sizes", fresh)
        known |= fresh
        objects.missing |= set(wanted) - fresh.keys()
    marks = _linguist_marks(objects, tree)
    result = {}
    for path, (kind, blob) in tree.items():
        count, _, mark = (known.get(blob, b"") if kind == "text" else b"").decode().partition(" ")
        size = int(count) if count.isdigit() else None
        result[path] = Standing(
            "binary" if count == "binary" else kind, size, marks.get(path, mark)
        )
    return result


def _linguist_marks(objects: Objects, tree: dict[bytes, tuple[str, bytes]]) -> dict[bytes, str]:
    """What the revision's .gitattributes files call generated or vendored, or say is neither."""
    listings = read_named(
        objects, tree, (path for path in tree if path.rpartition(b"/")[2] == b".gitattributes")
    )
    if not any(b"linguist-" in content for content in listings.values()):
        return {}
    env, objects.env = (
        objects.env,
        objects.env | {"GIT_INDEX_FILE": str(objects.folder / "attributes-index")},
    )
    try:
        objects.run("read-tree", objects.revision)
        names = ("linguist-generated", "linguist-vendored")
        fields = objects.run(
            "check-attr", "--cached", "--stdin", "-z", *names, input=b"\0".join(tree)
        ).split(b"\0")
    except CochangeError:  # the tree holds a path that no index can
        return {}
    finally:
        objects.env = env
    marks: dict[bytes, str] = {}
    for path, name, value in zip(fields[0::3], fields[1::3], fields[2::3], strict=False):
        if value in (b"set", b"true"):
            marks[path] = marks.get(path) or name.decode().removeprefix("linguist-")
        elif value != b"unspecified" and name.endswith(b"generated"):
            marks[path] = ""
    return marks


@contextmanager
def objects_of(source: Source) -> Iterator[Objects]:
    """The objects of a repository that a History came from."""
    with borrow(
        Repository(source.name, Path(source.location), source.subfolder, source.revision)
    ) as objects:
        yield objects


def tree_of(source: Source, objects: Objects) -> dict[str, tuple[bytes, str, bytes]]:
    """The path as a History spells it → (git's path, kind, blob), for each of the source's files at its revision."""
    entries = ((decode(path), path, *about) for path, about in list_tree(objects).items())
    return {
        source.prefix + shown.removeprefix(source.subfolder): (path, kind, blob)
        for shown, path, kind, blob in entries
        if shown.startswith(source.subfolder)
    }


def read_files(
    history: History, wanted: Callable[[str], object]
) -> Iterator[tuple[str, bytes | None]]:
    """(path, contents) for each wanted regular file at the revision, selected or not. None if it cannot be read."""
    for source in history.provenance.sources:
        with objects_of(source) as objects:
            paths: dict[bytes, list[str]] = {}
            for path, (_, kind, blob) in tree_of(source, objects).items():
                if kind == "text" and wanted(path):
                    paths.setdefault(blob, []).append(path)
            for blob, head, _ in read_blobs(objects, list(paths)):
                yield from ((path, head) for path in paths.pop(blob))
            yield from ((path, None) for unread in paths.values() for path in unread)
