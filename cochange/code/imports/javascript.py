"""``import``, ``export … from`` and ``require`` in JavaScript and TypeScript."""

import posixpath
import re
from collections.abc import Iterator

from cochange.code.imports.index import Index, beside, under_aliases, without_comments

_IMPORT = re.compile(
    r"""\b(?:from|import|require(?:\.resolve|Actual)?|jest\.mock|vi\.mock)\s*\(?\s*['"`]([^'"`\n]+)['"`]"""
)
_REFERENCE = re.compile(r"""///\s*<reference\s+path=['"]([^'"\n]+)""")
_RE_EXPORT = re.compile(
    r"""\bexport\s+(?:type\s+)?(?:\*(?:\s+as\s+\w+)?|\{[^{}]*\})\s*from\s*['"]([^'"\n]+)"""
    r"""|\bexports[.\w]*\s*=\s*require\(\s*['"]([^'"\n]+)"""
)
_EXPORTS_A_LIST = re.compile(
    r"\bexport\s+(?:type\s+|default\s+)?\{[^{}]*\}(?!\s*from)|\.exports\s*="
)
_IS_A_MODULE = re.compile(r"^(?:import|export)\b", re.MULTILINE)
_DEFINED = re.compile(
    r"^(?:export\s+(?:default\s+|declare\s+|abstract\s+|async\s+|const\s+(?=enum))*"
    r"(?:function\*?|class|const|let|var|interface|type|enum|namespace)\s+"
    r"|[ ]*declare\s+(?:var|let|const|function|class)\s+"
    r"|(?:module\.)?exports\.|module\.exports\s*=\s*(?:function\s+|class\s+)?|export\s+default\s+)"
    r"(?!function\b|class\b|require\b)(\w+)",
    re.MULTILINE,
)
_SUFFIXES = (
    "",
    ".ts",
    ".tsx",
    ".d.ts",
    ".js",
    ".jsx",
    ".mjs",
    ".cjs",
    ".mts",
    ".cts",
    ".vue",
    ".svelte",
)


def _candidates(stem: str) -> list[str]:
    without_suffix = re.sub(r"\.[mc]?jsx?$", "", stem)  # TypeScript imports x.ts as x.js
    stems = {stem, without_suffix, posixpath.join(stem, "index")}
    return [name + suffix for name in stems for suffix in _SUFFIXES]


def _tsconfig_aliases(path: str, text: str) -> Iterator[tuple[str, str]]:
    text = without_comments(text)
    base_url = re.search(r'"baseUrl"\s*:\s*"([^"]*)"', text)
    base = base_url[1] if base_url else "."
    for block in re.findall(r'"paths"\s*:\s*\{([^{}]*)\}', text):
        for alias, targets in re.findall(r'"([^"]+)"\s*:\s*\[([^\]]*)\]', block):
            for target in re.findall('"([^"]*)"', targets):
                yield alias.rstrip("*/"), beside(path, posixpath.join(base, target.rstrip("*")))


def _aliases(index: Index) -> list[tuple[str, str]]:
    """(how a name starts, its folder), from tsconfig's paths and the workspace's packages."""
    found = []
    for path, text in index.settings.items():
        name = re.search(r'"name"\s*:\s*"([^"]+)"', text)
        if name and path.endswith("package.json"):
            found += [(name[1], beside(path, folder)) for folder in (".", "src", "lib")]
        elif "config" in posixpath.basename(path):
            found += _tsconfig_aliases(path, text)
    return found


def _resolve(path: str, name: str, index: Index) -> list[str]:
    if name.startswith("."):
        return index.exact(*_candidates(beside(path, name)))
    stems = under_aliases(name, index.derived(_aliases))
    aliased = [file for stem in stems for file in index.exact(*_candidates(stem))]
    return aliased or index.ending(*_candidates(re.sub(r"^[@~#$]?/", "", name)))


def re_exports(path: str, text: str, index: Index) -> Iterator[str]:
    """``export … from``; and all imports of a file that exports a list of names."""
    text = without_comments(text)
    if _EXPORTS_A_LIST.search(text):
        yield from imports(path, text, index)
    for names in _RE_EXPORT.findall(text):
        yield from _resolve(path, "".join(names), index)


def ambient_declarations(index: Index) -> set[str]:
    """The ``.d.ts`` files that are no modules, whose names need no import."""
    declarations = (path for path in index.paths if path.endswith(".d.ts"))
    return {path for path in declarations if not _IS_A_MODULE.search(index.text(path))}


def defined_names(text: str) -> Iterator[str]:
    """The names that a module exports."""
    yield from _DEFINED.findall(text)
    for listed in re.findall(r"(?:\bexport|\.exports\s*=)\s*\{([^{}]*)\}(?!\s*from)", text):
        yield from re.findall(r"(\w+)\s*(?:[,:]|$)", listed)


def imports(path: str, text: str, index: Index) -> Iterator[str]:
    """The files that this one imports."""
    references = ["./" + name for name in _REFERENCE.findall(text)]
    for name in references + _IMPORT.findall(without_comments(text)):
        yield from _resolve(path, name.partition("?")[0], index)
