"""Finding in a History the files that a map or an IR dump names."""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict
from functools import cached_property
from itertools import compress
from typing import NamedTuple

from cochange import History
from cochange.common.patterns import matches

_INSTALLED_PACKAGES = re.compile(r"(?:.*/)?(?:site|dist)-packages/")
_SOURCE_ROOTS = ("src", "lib", "Lib", "python", "source")
_LEADING_PARENTS = re.compile(r"^(\.\./)+")


class _File(NamedTuple):
    path: str  # in the History, which starts it with the repository's name if it joins several
    inner: str  # from the top of the file's own repository


class FileIndex:
    """The living files of a History, by each spelling that someone else may use for them."""

    def __init__(self, history: History) -> None:
        files = history.files[history.files["alive"]]
        self._history = history
        paths = files["path"].tolist()
        self._path_by_id = dict(zip(files["file"].tolist(), paths, strict=True))
        self._paths = set(paths)

    @cached_property
    def _files(self) -> list[_File]:
        """Only when asked for, since most maps spell every path as the History does."""
        files = []
        for path in self._path_by_id.values():
            source = self._history.provenance.source_of(path)
            files.append(_File(path, source.path_in_repository(path) if source else path))
        return files

    @cached_property
    def _paths_by_inner(self) -> dict[str, list[str]]:
        paths = defaultdict(list)
        for file in self._files:
            paths[file.inner].append(file.path)
        return paths

    @cached_property
    def _files_by_name(self) -> dict[str, list[_File]]:
        files = defaultdict(list)
        for file in self._files:
            files[posixpath.basename(file.inner)].append(file)
        return files

    def named(self, given: str, repositories: frozenset[str] = frozenset()) -> list[str]:
        """The files that a map's path or pattern stands for.

        The path may start with its repository's name or not, whatever the History does, and may be
        an earlier name of the file. ``repositories`` are the names that the map knows, since a
        clone's folder can be called anything.
        """
        if given in self._paths:
            return [given]
        spellings = self._spellings(given, repositories)
        for find in (self._exactly, self._by_earlier_name, self._by_pattern):
            for spelling in spellings:
                if found := find(spelling):
                    return sorted(found)
        return []

    def ending_like(self, recorded: str) -> list[str]:
        """The files that a path recorded on another machine may be: several if it is ambiguous.

        One path must end in the whole of the other, so that an installed library's ``linear.py``
        is never taken for the repository's own.
        """
        path = posixpath.normpath(recorded.replace("\\", "/"))
        installed = _INSTALLED_PACKAGES.match(path)
        if installed:
            path = path[installed.end() :]
        path = _LEADING_PARENTS.sub("", path)

        namesakes = self._files_by_name.get(posixpath.basename(path), [])
        if installed:
            tails = [file for file in namesakes if file.inner == path]
        else:
            tails = [file for file in namesakes if _ends_with(path, file.inner)]
        if not tails:
            return [file.path for file in namesakes if file.inner.endswith(f"/{path}")]

        longest = max(len(file.inner) for file in tails)
        best = [file.path for file in tails if len(file.inner) == longest]
        in_the_named_repository = [own for own in best if _ends_with(path, own)]
        return in_the_named_repository or best

    def by_last_folders(self, recorded: str) -> list[str]:
        """The files that the path ends in, but for a top folder such as ``src/``.

        A build or a container often copies only what is inside that folder.
        """
        path = posixpath.normpath(recorded.replace("\\", "/"))
        if _INSTALLED_PACKAGES.match(path):
            return []
        found = []
        for file in self._files_by_name.get(posixpath.basename(path), []):
            top, _, rest = file.inner.partition("/")
            if top in _SOURCE_ROOTS and _ends_with(path, rest):
                found.append(file.path)
        return found

    def _spellings(self, given: str, repositories: frozenset[str]) -> list[str]:
        """The cleaned path; and, if it starts with a name that the History omits, the rest."""
        path = given.strip().replace("\\", "/").removeprefix("./")
        top, _, rest = path.partition("/")
        sources = self._history.provenance.sources
        is_repository = top in repositories or any(source.name == top for source in sources)
        is_prefix = any(source.prefix == f"{top}/" for source in sources)
        if rest and is_repository and not is_prefix:
            return [path, rest]
        return [path]

    def _exactly(self, path: str) -> list[str]:
        if path in self._paths:
            return [path]
        return self._paths_by_inner.get(path, [])

    def _by_earlier_name(self, path: str) -> list[str]:
        """The living file that was last renamed from this path, if any."""
        changes = self._history.changes
        renamed = changes.loc[changes["old_path"] == path, "file"]
        living = [self._path_by_id[file] for file in renamed if file in self._path_by_id]
        return living[-1:]

    def _by_pattern(self, pattern: str) -> list[str]:
        found = _matching(list(self._paths), pattern)
        if not found:
            for inner in _matching(list(self._paths_by_inner), pattern):
                found.extend(self._paths_by_inner[inner])
        return found


def _matching(paths: list[str], pattern: str) -> list[str]:
    return list(compress(paths, matches(paths, pattern)))


def _ends_with(path: str, tail: str) -> bool:
    """Whether ``tail`` is the path, or its last whole folders and name."""
    return f"/{path}".endswith(f"/{tail}")
