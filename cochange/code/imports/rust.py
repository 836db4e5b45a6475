"""``mod``, ``use`` and qualified paths in Rust."""

import posixpath
import re
from collections.abc import Iterator

from cochange.code.imports.index import Index, beside

# A lone ' opens a lifetime, so only double quotes make a string.
_COMMENT = re.compile(r'//[^\n]*|/\*.*?(?:\*/|\Z)|("(?:[^"\\\n]|\\.)*")', re.DOTALL)
_PUBLIC = re.compile(r"\bpub(?:\([^()]*\))?\s+((?:use|mod|extern crate)\s[\w\s:{},*]+;)")
_DEFINED = re.compile(
    r"^pub(?:\([^()]*\))?\s+(?:(?:async|unsafe|const(?= fn))\s+)*"
    r"(?:fn|struct|enum|trait|type|const|static|union)\s+(\w+)",
    re.MULTILINE,
)
_CRATE_ROOTS = ("lib.rs", "main.rs")
_ROOTS = ("mod.rs", *_CRATE_ROOTS)


def _crates(index: Index) -> dict[str, str]:
    return {
        name.replace("-", "_"): beside(path, "src")
        for path, text in index.settings.items()
        if path.endswith("Cargo.toml")
        for name in re.findall(r'\[(?:package|lib)\][^\[]*?\bname\s*=\s*"([^"]+)"', text)
    }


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
        if index.exact(*(posixpath.join(candidate, root) for root in _CRATE_ROOTS)):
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


def _named_paths(text: str) -> Iterator[list[str]]:
    for tree in re.findall(r"\buse\s+([\w\s:{},*]+);", text):
        yield from _used(tree)
    for qualified in set(re.findall(r"\b[a-z_]\w*(?:::\w+)+", text)):
        yield qualified.split("::")


def re_exports(path: str, text: str, index: Index) -> Iterator[str]:
    """The modules and crates that ``pub use``, ``pub mod`` and ``pub extern crate`` pass on."""
    public = _PUBLIC.findall(_COMMENT.sub(r"\1", text))
    statements = "\n".join(public).replace("extern crate", "use")
    return imports(path, statements, index)


def defined_names(text: str) -> list[str]:
    """The public items at the top level of a module."""
    return _DEFINED.findall(text)


def imports(path: str, text: str, index: Index) -> Iterator[str]:
    """The modules that this one declares or uses."""
    text = _COMMENT.sub(r"\1", text)
    folder, name = posixpath.split(path)
    own = folder if name in _ROOTS else path.removesuffix(".rs")
    crate = _crate_folder(folder, index)
    crates = {"crate": crate, **index.derived(_crates)}
    for file in re.findall(r'(?:#\[path\s*=|include!\()\s*"([^"]+)"', text):
        yield from index.exact(beside(path, file))
    for module in re.findall(r"\bmod\s+(\w+)\s*;", text):
        inside = _files(posixpath.join(own, module), index)
        yield from inside or _files(posixpath.join(folder, module), index)
    for parts in _named_paths(text):
        if parts[0] in crates:
            yield from _deepest_files(crates[parts[0]], ["self", *parts[1:]], index)
            continue
        yield from _deepest_files(own, parts, index)
        if parts[0] not in ("self", "super"):
            yield from _deepest_files(crate, parts, index)
