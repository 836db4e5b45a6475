"""``import``, ``export … from`` and ``require`` in JavaScript and TypeScript."""

import json
import posixpath
import re
from bisect import bisect
from collections.abc import Iterator

from cochange.code.imports.index import Index, beside, field, under_aliases, without_comments
from cochange.code.imports.links import DEFERRED, LOOSE, PLAIN, TYPE_ONLY, Link, numbered

_IMPORT = re.compile(
    r"""\b(?:(?P<types>(?:import|export)\s+(?:type\s+(?!from\b)[\w\s{},*$]{1,2000}?"""
    r"""|\{(?:\s*+type\s[\w\s$]++,?)++\s*+\}\s*+)from)"""
    r"""|from|(?P<call>import(?=\s*\()|require)|import|require(?:\.resolve|Actual)|(?:jest|vi)\.mock)"""
    r"""\s*\(?\s*['"`](?P<name>[^'"`\n]+)['"`]"""
)
_STRING = re.compile(r""""(?:[^"\\\n]++|\\.)*+"|'(?:[^'\\\n]++|\\.)*+'|`(?:[^`\\]++|\\[\s\S])*+`""")
_INSIDE_A_FUNCTION = re.compile(r"^\s+(?:const|let|var|return)\b|^\s+$|=>|\bfunction\b")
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


def _parse_json(text: str) -> object:
    """JSON, which in a tsconfig may have comments and trailing commas."""
    return json.loads(re.sub(r",(?=\s*[}\]])", "", without_comments(text)))


def _aliases(index: Index) -> list[tuple[str, str]]:
    """(how a name starts, its folder), from tsconfig's paths and the workspace's packages."""
    found = []
    for path, package in index.manifests(r"package\.json", _parse_json):
        if name := field(package, "name", kind=str):
            entries = filter(None, (field(package, key, kind=str) for key in ("source", "main")))
            found += [(name, beside(path, place)) for place in (".", "src", "lib", *entries)]
    for path, config in index.manifests(r"[jt]sconfig.*", _parse_json):
        base = field(config, "compilerOptions", "baseUrl", kind=str)
        paths = field(config, "compilerOptions", "paths", kind=dict)
        for alias in paths:
            for target in field(paths, alias, kind=list):
                folder = beside(path, posixpath.join(base, str(target).rstrip("*")))
                found.append((alias.rstrip("*/"), folder))
    return found


def _link(line: int, name: str, kind: str, path: str, index: Index) -> Link:
    name = name.partition("?")[0]
    if name.startswith("."):
        return Link(line, index.exact(*_candidates(beside(path, name))), kind)
    stems = under_aliases(name, index.derived(_aliases))
    if aliased := [file for stem in stems for file in index.exact(*_candidates(stem))]:
        return Link(line, aliased, kind)
    files = index.ending(*_candidates(re.sub(r"^[@~#$]?/", "", name)))
    return Link(line, files, kind if "/" in name else LOOSE)  # "util" is hardly our util.js


def re_exports(path: str, text: str, index: Index) -> Iterator[Link]:
    """``export … from``; and all imports of a file that exports a list of names."""
    text = without_comments(text)
    if _EXPORTS_A_LIST.search(text):
        yield from links(path, text, index)
    for line, match in numbered(_RE_EXPORT, text):
        yield _link(line, match[1] or match[2], PLAIN, path, index)


def ambient_declarations(index: Index) -> set[str]:
    """The ``.d.ts`` files that are no modules, whose names need no import."""
    declarations = (path for path in index.paths if path.endswith(".d.ts"))
    return {path for path in declarations if not _IS_A_MODULE.search(index.text(path))}


def defined_names(text: str) -> Iterator[str]:
    """The names that a module exports."""
    yield from _DEFINED.findall(text)
    for listed in re.findall(r"(?:\bexport|\.exports\s*=)\s*\{([^{}]*)\}(?!\s*from)", text):
        yield from re.findall(r"(\w+)\s*(?:[,:]|$)", listed)


def _kind(match: re.Match[str]) -> str:
    if match["types"]:
        return TYPE_ONLY
    if match["call"] == "require":
        before = match.string[max(match.start() - 200, 0) : match.start()].rpartition("\n")[2]
        return DEFERRED if _INSIDE_A_FUNCTION.search(before) else PLAIN
    return DEFERRED if match["call"] else PLAIN


def links(path: str, text: str, index: Index) -> Iterator[Link]:
    """The files that this one imports."""
    for line, match in numbered(_REFERENCE, text):
        yield _link(line, "./" + match[1], TYPE_ONLY, path, index)
    code = without_comments(text)
    quotes = [end for string in _STRING.finditer(code) for end in string.span()]
    for line, match in numbered(_IMPORT, code):
        is_quoted = bisect(quotes, match.start()) % 2  # as the code that a generator writes
        yield _link(line, match["name"], LOOSE if is_quoted else _kind(match), path, index)
