"""Looking up the repository's source files by path, by the end of a path, and by folder."""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, TypeVar, cast

from cochange.code.imports.links import line_ends
from cochange.code.paths import role_by_path
from cochange.common.notes import note
from cochange.common.textfiles import to_text

T = TypeVar("T")
_SEPARATORS = {code: " " for code in range(128) if not re.match(r"\w", chr(code))}
_COMMENT_OR_STRING = re.compile(  # with no group, so that the search skips to a slash or a quote
    r"""//[^\n]*|/\*.*?(?:\*/|\Z)|"(?:[^"\\\n]++|\\.)*+"|'(?:[^'\\\n]++|\\.)*+'""", re.DOTALL
)


def as_text(content: bytes) -> str:
    """A file's text with plain line ends."""
    text = to_text(content)
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def without_comments(text: str) -> str:
    """Text in a language of C's family, without its comments."""
    return _COMMENT_OR_STRING.sub(lambda one: line_ends(one) if one[0][0] == "/" else one[0], text)


def without_comments_and_strings(text: str) -> str:
    """The same, without its strings either."""
    return _COMMENT_OR_STRING.sub(line_ends, text)


def identifiers(text: str) -> set[str]:
    """The distinct words of a text in any language."""
    return set(text.translate(_SEPARATORS).split())


def under_aliases(name: str, aliases: list[tuple[str, str]]) -> list[str]:
    """The paths that an imported name stands for. An alias is (how a name starts, its folder)."""
    return [
        (folder + name.removeprefix(start)).lstrip("/")
        for start, folder in aliases
        if f"{name}/".startswith(f"{start}/")
    ]


def beside(path: str, relative: str) -> str:
    """The path that ``relative`` names from the folder of ``path``; "" for the top."""
    joined = posixpath.normpath(posixpath.join(posixpath.dirname(path), relative))
    return "" if joined == "." else joined


def shared_folder(a: str, b: str) -> str:
    """The deepest folder that holds two files, with its slash; "" for the top."""
    folder = a[: a.rfind("/") + 1]
    while not b.startswith(folder):
        folder = folder[: folder.rfind("/", 0, -1) + 1]
    return folder


def field(manifest: object, *keys: str, kind: type[T]) -> T:
    """What a parsed manifest holds under these keys. It is empty if absent or of another kind."""
    for key in keys:
        manifest = manifest.get(key) if isinstance(manifest, dict) else None
    return manifest if isinstance(manifest, kind) else kind()


class Index:
    """The source files, and the text of the build settings that say how imports resolve."""

    def __init__(self, contents: Mapping[str, bytes | None], settings: Iterable[str]) -> None:
        self._contents = contents
        self._texts: dict[str, str] = {}
        self.paths = set(contents)
        self.settings = {path: self.text(path) for path in settings}
        self.folders: dict[str, list[str]] = defaultdict(list)
        self._endings: dict[str, list[str]] = defaultdict(list)
        self._derived: dict[object, object] = {}
        for path in sorted(self.paths):
            self.folders[posixpath.dirname(path)].append(path)
            parts = re.sub(r"\.(src|in)$", "", path).split("/")
            for start in range(len(parts)):
                self._endings["/".join(parts[start:])].append(path)

    def text(self, path: str) -> str:
        """What a file holds, with plain line ends; nothing if it cannot be read."""
        if path not in self._texts:
            self._texts[path] = as_text(self._contents.get(path) or b"")
        return self._texts[path]

    def manifests(self, name: str, parse: Callable[[str], Any]) -> Iterator[tuple[str, Any]]:
        """(path, parsed text) for the settings whose file name matches an expression."""
        for path, text in sorted(self.settings.items()):
            if re.fullmatch(name, posixpath.basename(path)) and text.strip():
                try:
                    yield path, parse(text)
                except (ValueError, SyntaxError, RecursionError):
                    if role_by_path(path).name != "test":  # a fixture may be broken on purpose
                        note(f"{path} cannot be parsed, so imports that rely on it are not seen.")

    def ending(self, *tails: str) -> list[str]:
        """The files whose path ends in one of these whole names."""
        return [path for tail in tails for path in self._endings.get(tail, ())]

    def exact(self, *paths: str) -> list[str]:
        """The files at these paths, or the templates that make them."""
        return [
            found
            for path in paths
            for found in (path, f"{path}.src", f"{path}.in")
            if found in self.paths
        ]

    def derived(self, derive: Callable[[Index], T]) -> T:
        """``derive(self)``, computed once."""
        if derive not in self._derived:
            self._derived[derive] = derive(self)
        return cast("T", self._derived[derive])
