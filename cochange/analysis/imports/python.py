"""``import`` in Python of any version, wherever it stands, and ``import_module`` of a literal name."""

import posixpath
import re
from collections.abc import Iterator

from cochange.analysis.imports.index import Index, beside

_COMMENT_OR_STRING = re.compile(
    "#[^\n]*+|"
    + "|".join(
        rf"{q * 3}(?:[^{q}\\]++|\\.|{q}(?!{q * 2}))*+(?:{q * 3})?|{q}(?:[^{q}\\\n]++|\\.)*+{q}?"
        for q in "\"'"
    ),
    re.DOTALL,
)
_IMPORT = re.compile(
    r"[\n;:][ \t]*+(?:from[ \t]*([.\w]+)[ \t]*)?import\b[ \t]*(\([^()]*\)|[^\n;]+)"
)
_DYNAMIC = re.compile(r"""import(?:_module|__)\(\s*['"]([.\w]+)['"]""")


def _module(path: str, name: str, index: Index) -> list[str]:
    plain = name.lstrip(".")
    stem = plain.replace(".", "/")
    if dots := len(name) - len(plain):
        stem = beside(path, "../" * (dots - 1) + stem)
    files = [posixpath.join(stem, "__init__.py"), posixpath.join(stem, "__init__.pyi")]
    files += [f"{stem}.py", f"{stem}.pyi"] * bool(plain)
    if dots:
        return index.exact(*files)
    # An absolute import starts from a folder that is no package itself.
    rooted = [
        f
        for tail in files
        for f in index.ending(tail)
        if f"{f[: f.rfind(tail)]}__init__.py" not in index.paths
    ]
    return rooted or index.exact(*files)


def imports(path: str, text: str, index: Index) -> Iterator[str]:
    """The files that this one imports."""
    for name in _DYNAMIC.findall(text):
        yield from _module(path, name, index)
    text = _COMMENT_OR_STRING.sub("", "\n" + text).replace("\\\n", " ")
    for package, listed in _IMPORT.findall(text):
        yield from _module(path, package, index) if package else ()
        prefix = package if package.endswith(".") or not package else f"{package}."
        for name in re.findall(r"(?:^|,)[\s(]*([\w.]+)", listed):
            yield from _module(path, prefix + name, index)
