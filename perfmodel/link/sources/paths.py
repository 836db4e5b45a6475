"""Finding in a History the files that a map or an IR dump names."""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict

from cochange import History
from cochange.common.patterns import matches

_INSTALLED = re.compile(r".*/(?:site|dist)-packages/")


class FileIndex:
    """The living files of a History, by each spelling that someone else may use for them."""

    def __init__(self, history: History) -> None:
        files = history.files[history.files["alive"]]
        self._history = history
        self._path_of = dict(zip(files["file"], files["path"], strict=True))
        self._paths = set(files["path"])
        self._in_repository: dict[str, list[str]] = defaultdict(
            list
        )  # from the top of the file's own repository
        self._by_name: dict[str, list[tuple[str, str]]] = defaultdict(list)
        for path in files["path"]:
            source = history.provenance.source_of(path)
            inner = source.path_in_repository(path) if source else path
            self._in_repository[inner].append(path)
            self._by_name[posixpath.basename(inner)].append((inner, path))

    def named(self, given: str, repositories: frozenset[str] = frozenset()) -> list[str]:
        """The files that a map's path or pattern stands for.

        The path may start with its repository's name or not, whatever the History does, and may be an earlier name of
        the file. ``repositories`` are the names that the map knows, since a clone's folder can be called anything.
        """
        if given in self._paths:
            return [given]
        path = given.strip().replace("\\", "/").removeprefix("./")
        top, _, rest = path.partition("/")
        known = top in repositories or any(
            top == source.name for source in self._history.provenance.sources
        )
        joined = any(source.prefix == f"{top}/" for source in self._history.provenance.sources)
        spellings = [path, rest] if known and rest and not joined else [path]
        for find in (self._exactly, self._formerly, self._by_pattern):
            for spelling in spellings:
                if found := find(spelling):
                    return sorted(found)
        return []

    def _exactly(self, path: str) -> list[str]:
        return [path] if path in self._paths else self._in_repository.get(path, [])

    def _formerly(self, path: str) -> list[str]:
        changes = self._history.changes
        renamed = changes.loc[changes["old_path"] == path, "file"]
        return [self._path_of[file] for file in renamed if file in self._path_of][-1:]

    def _by_pattern(self, pattern: str) -> list[str]:
        paths, inner = list(self._paths), list(self._in_repository)
        return [path for path, hit in zip(paths, matches(paths, pattern), strict=True) if hit] or [
            path
            for name, hit in zip(inner, matches(inner, pattern), strict=True)
            if hit
            for path in self._in_repository[name]
        ]

    def ending_like(self, recorded: str) -> list[str]:
        """The files that a path recorded on another machine may be: several if it is ambiguous.

        One path must end in the whole of the other, so that an installed library's ``linear.py`` is never taken for the
        repository's own.
        """
        path = posixpath.normpath(recorded.replace("\\", "/"))
        installed = _INSTALLED.match(path)
        path = re.sub(r"^(\.\./)+", "", path[installed.end() :] if installed else path)
        namesakes = self._by_name.get(posixpath.basename(path), [])
        inside = [
            (inner, own) for inner, own in namesakes if path == inner or path.endswith(f"/{inner}")
        ]
        inside = [(inner, own) for inner, own in inside if path == inner or not installed]
        if inside:
            longest = max(len(inner) for inner, _ in inside)
            inside = [(inner, own) for inner, own in inside if len(inner) == longest]
            return [own for _, own in inside if f"/{path}".endswith(f"/{own}")] or [
                own for _, own in inside
            ]
        return [own for inner, own in namesakes if inner.endswith(f"/{path}")]
