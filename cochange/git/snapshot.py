"""The files at the revision: their paths and their contents."""

from __future__ import annotations

import subprocess
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property
from pathlib import Path
from typing import IO, TYPE_CHECKING

from cochange.common.public import public
from cochange.git.diffs import KIND_BY_MODE
from cochange.git.repository import Objects, Repository, borrow, decode, start_git

if TYPE_CHECKING:
    from cochange.history import History, HistorySource, Source

MAX_SOURCE_BYTES = 4 * 2**20
"""Only this much of a file is kept when its contents are read. Its lines are counted to the end."""

_CAT_BLOBS = ("--no-replace-objects", "cat-file", "--batch", "--buffer")

Listing = dict[bytes, tuple[str, bytes]]  # path → (kind, blob)


def list_tree(objects: Objects) -> Listing:
    """Path → (kind, blob) at the revision. Any regular file's kind is ``text`` here."""
    tree = {}
    for entry in objects.run("ls-tree", "-rz", objects.revision).split(b"\0")[:-1]:
        header, path = entry.split(b"\t", 1)
        mode, _, blob = header.split(b" ")
        tree[path] = (KIND_BY_MODE.get(mode, "text"), blob)
    return tree


@contextmanager
def _printing(objects: Objects, blobs: Iterable[bytes]) -> Iterator[subprocess.Popen[bytes]]:
    """A git that prints each of these blobs once."""
    with tempfile.TemporaryFile() as asked:
        asked.write(b"".join(blob + b"\n" for blob in dict.fromkeys(blobs)))
        asked.seek(0)
        streams = {"stdin": asked, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        with start_git(_CAT_BLOBS, env=objects.env, **streams) as git:
            yield git


def read_blobs(objects: Objects, blobs: Iterable[bytes]) -> Iterator[tuple[bytes, bytes, int]]:
    """(blob, its first `MAX_SOURCE_BYTES`, its lines) for each blob that the repository holds."""
    with _printing(objects, blobs) as git:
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


def whole_repository(source: Source) -> Repository:
    """The repository that a History came from, even if only a subfolder was mined."""
    return Repository(source.name, Path(source.location), "", source.revision)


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


class Files(Mapping[str, bytes | None]):
    """What `read_files` gives, by path. No file is read until the contents of one are asked for.

    Attributes
    ----------
    blobs
        By path: the name of its contents, or None if the clone lacks them.
    """

    def __init__(self, history: History, wanted: Callable[[str], object]) -> None:
        self._history = history
        self.blobs: dict[str, bytes | None] = {}
        for source in history.provenance.sources:
            with objects_of(source) as objects:
                blobs = _wanted_blobs(source, objects, wanted)
                lacking = objects.absent(blobs.values())
            self.blobs |= {path: None if blob in lacking else blob for path, blob in blobs.items()}

    @cached_property
    def _contents(self) -> dict[str, bytes | None]:
        return dict(_read_files(self._history, self.blobs.get))

    def __getitem__(self, path: str) -> bytes | None:
        return self.blobs[path] and self._contents[path]

    def __iter__(self) -> Iterator[str]:
        return iter(self.blobs)

    def __len__(self) -> int:
        return len(self.blobs)


def _wanted_blobs(
    source: Source, objects: Objects, wanted: Callable[[str], object]
) -> dict[str, bytes]:
    tree = tree_of(source, objects)
    return {path: blob for path, (_, kind, blob) in tree.items() if kind == "text" and wanted(path)}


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
            for path, blob in _wanted_blobs(source, objects, wanted).items():
                paths.setdefault(blob, []).append(path)
            for blob, head, _ in read_blobs(objects, list(paths)):
                yield from ((path, head) for path in paths.pop(blob))
            yield from ((path, None) for unread in paths.values() for path in unread)
