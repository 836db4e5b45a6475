"""``require`` and its kin in Ruby, and constants, which autoloading finds without any."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator

from cochange.code.imports.index import Index, beside
from cochange.code.imports.links import (
    DEFERRED,
    LOOSE,
    PLAIN,
    Link,
    line_ends,
    numbered,
    string_or_line_ends,
)
from cochange.code.paths import stem

_COMMENT_OR_STRING = re.compile(
    r"""#[^\n]*|\n=begin\b.*?(?:\n=end|\Z)|\n__END__\n.*"""
    r"""|("(?:[^"\\\n]++|\\.)*+"|'(?:[^'\\\n]++|\\.)*+')"""
    r"""|<<[-~]['"]?(\w++).*?(?:\n[ \t]*+\2\b|\Z)""",
    re.DOTALL,
)
_REQUIRE = re.compile(
    r"""\b(require_relative|require_dependency|require|autoload|load)\b"""
    r"""[^'"\n]{0,80}['"]([\w./-]+)['"]"""
)
_OPENING = re.compile(r"^([ \t]*+)(?:class|module)[ \t]+(?:::)?([A-Z]\w*(?:::\w+)*)", re.MULTILINE)
# Where others' classes are reopened; not context/ or dispatch.rb.
_PATCHES = re.compile(r"(?<![a-z])(ext(ension)?s?/|(monkey)?patch|shim)")
_CONSTANT = re.compile(r"(?<![\w:.@$])(?:::)?[A-Z]\w*+(?:::[A-Z]\w*+)*+(?!:[^:])")


def _opened(code: str) -> list[str]:
    """The full names of the classes and modules that a file opens, nested by indentation."""
    around: list[tuple[int, str]] = []
    names = []
    for indent, name in _OPENING.findall(code):
        around = [outer for outer in around if outer[0] < len(indent)] + [(len(indent), name)]
        names.append("::".join(part for _, part in around))
    return names


def _is_named_after(constant: str, path: str) -> bool:
    return stem(path).replace("_", "") == constant.rpartition("::")[2].lower()


def _homes(index: Index) -> dict[str, list[str]]:
    """By constant, the file that is named after it, or else the only one that opens it."""
    openers = defaultdict(list)
    for path in sorted(index.paths):
        if path.endswith(".rb"):
            for name in set(_opened(_COMMENT_OR_STRING.sub(line_ends, index.text(path)))):
                openers[name].append(path)
    homes = {}
    for name, files in openers.items():
        namesakes = [file for file in files if _is_named_after(name, file)]
        homes[name] = namesakes or (files if len(files) == 1 else [])
    return homes


def _required(path: str, text: str, index: Index) -> Iterator[Link]:
    for line, match in numbered(_REQUIRE, _COMMENT_OR_STRING.sub(string_or_line_ends, text)):
        verb, name = match[1], match[2].removesuffix(".rb") + ".rb"
        if verb == "require_relative" or name.startswith("."):
            files = index.exact(beside(path, name))
        else:
            files = index.ending(f"lib/{name}") or index.exact(name)
        yield Link(line, files, DEFERRED if verb == "autoload" else PLAIN)
        if not files and "/" in name:  # the load path may hold any folder
            yield Link(line, index.ending(name.lstrip("/")), LOOSE)


def links(path: str, text: str, index: Index) -> Iterator[Link]:
    """The files that this one requires, and those that define the constants that it names."""
    yield from _required(path, text, index)
    code, homes = _COMMENT_OR_STRING.sub(line_ends, text), index.derived(_homes)
    scopes = [f"{name}::" for name in sorted(_opened(code), key=len, reverse=True)] + [""]
    body = _OPENING.sub(" ", code)
    first_lines = {match[0]: line for line, match in reversed(list(numbered(_CONSTANT, body)))}
    for constant, line in first_lines.items():
        parts = constant.removeprefix("::").split("::")
        visible = [""] if constant.startswith("::") else scopes
        scope = next((scope for scope in visible if scope + parts[0] in homes), "")
        names = (scope + "::".join(parts[:end]) for end in range(len(parts), 0, -1))
        if name := next(filter(homes.__contains__, names), None):
            files = homes[name]
            is_at_home = "::" in name and all(_is_named_after(name, file) for file in files)
            is_patch = not is_at_home and any(map(_PATCHES.search, files))
            yield Link(line, files, LOOSE if is_patch else PLAIN)
