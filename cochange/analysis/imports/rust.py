"""``mod``, ``use`` and qualified paths in Rust."""

import posixpath
import re
from collections.abc import Iterator

from cochange.analysis.imports.index import Index, beside

_COMMENT = re.compile(
    r'//[^\n]*|/\*.*?(?:\*/|\Z)|("(?:[^"\\\n]|\\.)*")', re.DOTALL
)  # a lone ' opens a lifetime
_ROOTS = ("mod.rs", "lib.rs", "main.rs")


def _crates(index: Index) -> dict[str, str]:
    return {
        name.replace("-", "_"): beside(path, "src")
        for path, text in index.settings.items()
        if path.endswith("Cargo.toml")
        for name in re.findall(r'\[(?:package|lib)\][^\[]*?\bname\s*=\s*"([^"]+)"', text)
    }


def _used(tree: str) -> Iterator[list[str]]:
    """Each path of a ``use`` tree such as ``a::{b, c::{d as e}}``."""
    open_groups: list[list[str]] = [[]]
    current: list[str] = []
    for token in re.findall(r"\w+|[{},]", re.sub(r"\bas\s+\w+", "", tree)) + [","]:  # noqa: RUF005
        if token == "{":
            open_groups.append(open_groups[-1] + current)
        elif token in "},":
            yield from [open_groups[-1] + current] if current else []
            open_groups = open_groups[:-1] or [[]] if token == "}" else open_groups
        current = [] if token in "{}," else [*current, token]


def _files(module: str, index: Index) -> list[str]:
    return index.exact(f"{module}.rs", *(posixpath.join(module, root) for root in _ROOTS))


def imports(path: str, text: str, index: Index) -> Iterator[str]:
    """The modules that this one declares or uses."""
    text = _COMMENT.sub(r"\1", text)
    folder, name = posixpath.split(path)
    own = folder if name in _ROOTS else path.removesuffix(".rs")
    above = [folder.rsplit("/", up)[0] for up in range(folder.count("/") + 1)] + [""]
    crate = next(
        (f for f in above if index.exact(*(posixpath.join(f, root) for root in _ROOTS[1:]))), folder
    )
    for file in re.findall(r'(?:#\[path\s*=|include!\()\s*"([^"]+)"', text):
        yield from index.exact(beside(path, file))
    for module in re.findall(r"\bmod\s+(\w+)\s*;", text):
        yield from _files(posixpath.join(own, module), index) or _files(
            posixpath.join(folder, module), index
        )
    paths = [
        parts for tree in re.findall(r"\buse\s+([\w\s:{},*]+);", text) for parts in _used(tree)
    ]
    for parts in paths + [
        found.split("::") for found in set(re.findall(r"\b[a-z_]\w*(?:::\w+)+", text))
    ]:
        start = {"crate": crate, **index.derived(_crates)}.get(parts[0])
        for module in (
            [start]
            if start is not None
            else [own]
            if parts[0] in ("self", "super")
            else [own, crate]
        ):
            reached = _files(module, index) if start is not None else []
            for part in parts[start is not None :]:
                module = (
                    posixpath.dirname(module)
                    if part == "super"
                    else module
                    if part == "self"
                    else posixpath.join(module, part)
                )
                reached = _files(module, index) or reached
            yield from reached
