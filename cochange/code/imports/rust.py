"""``mod``, ``use`` and qualified paths in Rust."""

import posixpath
import re
import tomllib
from collections.abc import Iterator

from cochange.code import rust_tests
from cochange.code.imports.index import Index, beside, field
from cochange.code.imports.links import LOOSE, PLAIN, Link, numbered, string_or_line_ends

# A lone ' opens a lifetime, so only double quotes make a string.
_COMMENT = re.compile(r'//[^\n]*|/\*.*?(?:\*/|\Z)|("(?:[^"\\\n]|\\.)*")', re.DOTALL)
_PUBLIC = re.compile(r"\bpub(?:\([^()]*\))?\s+((?:use|mod|extern crate)\s[\w\s:{},*]+;)")
_DEFINED = re.compile(
    r"^pub(?:\([^()]*\))?\s+(?:(?:async|unsafe|const(?= fn))\s+)*"
    r"(?:fn|struct|enum|trait|type|const|static|union)\s+(\w+)",
    re.MULTILINE,
)
_USE_OR_PATH = re.compile(r"\buse\s+([\w\s:{},*]+);|\b[a-z_]\w*(?:::\w+)+")
_PART = re.compile(r'(?:#\[path\s*=|include!\()\s*"([^"]+)"|\bmod\s+(\w+)\s*;')
_TOP_LEVEL_USE = re.compile(r"(?m)^(?:pub(?:\([^()]*\))?\s+)?use\s+([\w\s:{},*]+);")
_ALL = "__all"  # stands for a glob's star
_TESTS = re.compile(rust_tests.OPENING)
CRATE_ROOTS = ("lib.rs", "main.rs")
_ROOTS = ("mod.rs", *CRATE_ROOTS)


def _manifests(index: Index) -> dict[str, object]:
    return dict(index.manifests(r"Cargo\.toml", tomllib.loads))


def _dependencies(manifest: object) -> dict[str, str]:
    """The crates that a package is built with: by the name in code, the package that it means."""
    tables = [manifest, field(manifest, "workspace", kind=dict)]
    tables += field(manifest, "target", kind=dict).values()
    return {
        name.replace("-", "_"): field(entry, "package", kind=str).replace("-", "_")
        for table in tables
        for name, entry in field(table, "dependencies", kind=dict).items()
    }


def _crates(index: Index) -> dict[str, str]:
    """The folder of each of the workspace's libraries, by every name that code knows it by."""
    folders: dict[str, str] = {}
    renamed: dict[str, str] = {}
    for path, manifest in index.derived(_manifests).items():
        root = field(manifest, "lib", "path", kind=str) or "src/lib.rs"
        for table in ("package", "lib"):
            if name := field(manifest, table, "name", kind=str):
                folders[name.replace("-", "_")] = posixpath.dirname(beside(path, root))
        renamed |= {name: real for name, real in _dependencies(manifest).items() if real}
    return {name: folders[real] for name, real in renamed.items() if real in folders} | folders


def _usable_folders(path: str, index: Index) -> set[str]:
    """The libraries that a file is built with. It names any other only in a macro or a test."""
    manifests, crates = index.derived(_manifests), index.derived(_crates)
    above = [name for name in manifests if path.startswith(name.removesuffix("Cargo.toml"))]
    manifest = manifests.get(max(above, key=len, default=""))
    names = [field(manifest, "package", "name", kind=str).replace("-", "_")]
    return {crates[name] for name in [*names, *_dependencies(manifest)] if name in crates}


def _used(tree: str) -> Iterator[list[str]]:
    """Each path of a ``use`` tree such as ``a::{b, c::{d as e}}``."""
    prefixes: list[list[str]] = [[]]  # one for each open brace
    current: list[str] = []
    tokens = re.findall(r"\w+|[{},]", re.sub(r"\bas\s+\w+", "", tree))
    for token in [*tokens, ","]:
        if token not in ("{", "}", ","):
            current.append(token)
            continue
        if token == "{":
            prefixes.append(prefixes[-1] + current)
        elif current:
            yield prefixes[-1] + current
        if token == "}" and len(prefixes) > 1:
            prefixes.pop()
        current = []


def _files(module: str, index: Index) -> list[str]:
    return index.exact(f"{module}.rs", *(posixpath.join(module, root) for root in _ROOTS))


def _crate_folder(folder: str, index: Index) -> str:
    """The nearest folder, from this one upwards, that holds a crate's root."""
    above = [folder.rsplit("/", up)[0] for up in range(folder.count("/") + 1)]
    for candidate in [*above, ""]:
        if index.exact(*(posixpath.join(candidate, root) for root in CRATE_ROOTS)):
            return candidate
    return folder


def _deepest_files(module: str, parts: list[str], index: Index) -> list[str]:
    """The files of the last module on the way from ``module`` along ``parts`` that has any."""
    reached: list[str] = []
    for part in parts:
        if part == "super":
            module = posixpath.dirname(module)
        elif part != "self":
            module = posixpath.join(module, part)
        reached = _files(module, index) or reached
    return reached


def _named_paths(text: str) -> dict[tuple[str, ...], int]:
    """Each path that is used or spelled out, with its first line."""
    lines: dict[tuple[str, ...], int] = {}
    for line, match in numbered(_USE_OR_PATH, text):
        for parts in _used(match[1]) if match[1] else [match[0].split("::")]:
            lines.setdefault(tuple(parts), line)
    return lines


def module_of(path: str) -> str:
    """The folder that holds, or would hold, the modules inside a file's own."""
    folder, name = posixpath.split(path)
    return folder if name in _ROOTS else path.removesuffix(".rs")


def _taken_names(index: Index) -> dict[str, dict[str, list[str]]]:
    """By file, what `_names_taken_by` has found so far."""
    return {}


def _names_taken_by(front: str, index: Index) -> dict[str, list[str]]:
    """The files from which a module takes each name by ``use``, within its crate."""
    known = index.derived(_taken_names)
    if front not in known:
        text = _COMMENT.sub(string_or_line_ends, index.text(front))
        own, crate = module_of(front), _crate_folder(posixpath.dirname(front), index)
        taken = known[front] = {}
        for tree in _TOP_LEVEL_USE.findall(text):
            for first, *rest in _used(tree.replace("*", _ALL)):
                start = crate if first == "crate" else own
                parts = ["self" if first == "crate" else first, *rest]
                if files := _deepest_files(start, parts, index):
                    is_glob = parts[-1] == _ALL
                    names = defined_names(index.text(files[0])) if is_glob else parts[-1:]
                    taken |= dict.fromkeys(names, files)
    return known[front]


def _origin(path: str, files: list[str], parts: list[str], index: Index) -> list[str]:
    """Where a name comes from that a file takes through the modules around it, as ``crate::Name``.

    Nothing if such a module defines it, or if ``files`` are another module's.
    """
    origin: list[str] = []
    for _ in range(path.count("/") + 1):
        around = [file for file in files if path.startswith(posixpath.join(module_of(file), ""))]
        taken = _names_taken_by(around[0], index) if around else {}
        files = next((taken[name] for name in parts[:0:-1] if name in taken), [])
        origin = files or origin
    return origin


def re_exports(path: str, text: str, index: Index) -> Iterator[Link]:
    """The modules and crates that ``pub use``, ``pub mod`` and ``pub extern crate`` pass on."""
    public = _PUBLIC.findall(_COMMENT.sub(r"\1", text))
    statements = "\n".join(public).replace("extern crate", "use")
    return links(path, statements, index)


def defined_names(text: str) -> list[str]:
    """The public items at the top level of a module."""
    return _DEFINED.findall(text)


def links(path: str, text: str, index: Index) -> Iterator[Link]:
    """The modules that this one uses. Loosely, those that it declares or that its tests use."""
    text = _COMMENT.sub(string_or_line_ends, text)
    folder, own = posixpath.dirname(path), module_of(path)
    crate = _crate_folder(folder, index)
    crates = {"crate": crate, **index.derived(_crates)}
    for line, match in numbered(_PART, text):
        if match[1]:
            yield Link(line, index.exact(beside(path, match[1])), LOOSE)
        else:
            inside = _files(posixpath.join(own, match[2]), index)
            yield Link(line, inside or _files(posixpath.join(folder, match[2]), index), LOOSE)
    usable = {crate, *_usable_folders(path, index)}
    tests_start = next((line for line, _ in numbered(_TESTS, text)), len(text))
    for (first, *rest), line in _named_paths(text).items():
        kind = PLAIN if line < tests_start else LOOSE
        if first in crates:
            start, parts = crates[first], ["self", *rest]
            kind = kind if start in usable else LOOSE
        else:
            start, parts = own, [first, *rest]
        files = _deepest_files(start, parts, index)
        if first in ("crate", "super") and (origin := _origin(path, files, parts, index)):
            yield Link(line, files, LOOSE)
            files = origin
        yield Link(line, files, kind)
        if first not in (*crates, "self", "super"):  # in 2015's edition, a path starts at the crate
            yield Link(line, _deepest_files(crate, parts, index), LOOSE)
