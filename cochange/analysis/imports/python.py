"""``import`` in Python of any version, wherever it stands, and ``import_module("name")``."""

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
    """The files that the module ``name`` may be, when ``path`` imports it."""
    plain = name.lstrip(".")
    dots = len(name) - len(plain)
    stem = plain.replace(".", "/")
    if dots:
        stem = beside(path, "../" * (dots - 1) + stem)
    tails = [posixpath.join(stem, "__init__.py"), posixpath.join(stem, "__init__.pyi")]
    if plain:
        tails += [f"{stem}.py", f"{stem}.pyi"]
    if dots:
        return index.exact(*tails)
    # An absolute import starts from a folder that is no package itself.
    rooted = []
    for tail in tails:
        for file in index.ending(tail):
            root = file[: file.rfind(tail)]
            if f"{root}__init__.py" not in index.paths:
                rooted.append(file)
    return rooted or index.exact(*tails)


def imports(path: str, text: str, index: Index) -> Iterator[str]:
    """The files that this one imports."""
    for name in _DYNAMIC.findall(text):
        yield from _module(path, name, index)
    text = _COMMENT_OR_STRING.sub("", "\n" + text).replace("\\\n", " ")
    for package, listed in _IMPORT.findall(text):
        prefix = ""
        if package:
            yield from _module(path, package, index)
            prefix = package if package.endswith(".") else f"{package}."
        for name in re.findall(r"(?:^|,)[\s(]*([\w.]+)", listed):
            yield from _module(path, prefix + name, index)
