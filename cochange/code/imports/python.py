"""``import`` in any version of Python or Cython, wherever it stands, and ``import_module("x")``."""

import posixpath
import re
from collections.abc import Iterator

from cochange.code.imports.extensions import extension_files
from cochange.code.imports.index import Index, beside

_COMMENT_OR_STRING = re.compile(
    "#[^\n]*+|"
    + "|".join(
        rf"{q * 3}(?:[^{q}\\]++|\\.|{q}(?!{q * 2}))*+(?:{q * 3})?|{q}(?:[^{q}\\\n]++|\\.)*+{q}?"
        for q in "\"'"
    ),
    re.DOTALL,
)
_IMPORT = re.compile(
    r"[\n;:][ \t]*+(?:from[ \t]*([.\w]+)[ \t]*)?c?import\b[ \t]*(\([^()]*\)|[^\n;]+)"
)
_DYNAMIC = re.compile(r"""import(?:_module|__)\(\s*['"]([.\w]+)['"]""")
_CYTHON_INCLUDE = re.compile(r"""\n[ \t]*(?:include|cdef extern from)[ \t]+['"]<?([^'">\n]+)""")
_DEFINED = re.compile(r"\n(?:(?:async |c|cp)?def (?:class )?|class )(\w+)|\n([A-Za-z]\w+) = ")
_SUFFIXES = ("py", "pyi", "pyx", "pxd")


def _python_files(stem: str, *, is_relative: bool, index: Index) -> list[str]:
    tails = [posixpath.join(stem, f"__init__.{suffix}") for suffix in _SUFFIXES]
    tails += [f"{stem}.{suffix}" for suffix in _SUFFIXES]
    if is_relative:
        return index.exact(*tails)
    # An absolute import starts from a folder that is no package itself.
    rooted = []
    for tail in tails:
        for file in index.ending(tail):
            root = file[: file.rfind(tail)]
            if f"{root}__init__.py" not in index.paths:
                rooted.append(file)
    return rooted or index.exact(*tails)


def _module(path: str, name: str, index: Index) -> list[str]:
    """The files that the module ``name`` may be, when ``path`` imports it."""
    known = index.derived(_modules_so_far)
    key = (name, posixpath.dirname(path) if name.startswith(".") else "")
    if key not in known:
        known[key] = _find_module(path, name, index)
    return known[key]


def _modules_so_far(index: Index) -> dict[tuple[str, str], list[str]]:
    """By name, and by folder for a relative one. Most files import the same few modules."""
    return {}


def _find_module(path: str, name: str, index: Index) -> list[str]:
    plain = name.lstrip(".")
    dots = len(name) - len(plain)
    stem = plain.replace(".", "/")
    if dots:
        stem = beside(path, "../" * (dots - 1) + stem)
    files = _python_files(stem, is_relative=dots > 0, index=index)
    if any(file.endswith(".py") for file in files):
        return files
    # It may be compiled. "import math" is not the project's math.c, unless that starts a module.
    package = posixpath.dirname(stem)
    is_in_our_package = dots > 0 or bool(package and index.ending(f"{package}/__init__.py"))
    return files + extension_files(stem, index, by_name_too=is_in_our_package)


def _statements(text: str) -> list[tuple[str, str]]:
    """(the package after ``from``, if any; what follows ``import``) for each statement."""
    return _IMPORT.findall(_COMMENT_OR_STRING.sub("", "\n" + text).replace("\\\n", " "))


def imports(path: str, text: str, index: Index) -> Iterator[str]:
    """The files that this one imports."""
    for name in _DYNAMIC.findall(text):
        yield from _module(path, name, index)
    if not path.endswith(".py"):
        for name in _CYTHON_INCLUDE.findall("\n" + text):
            yield from index.exact(beside(path, name)) or index.ending(name)
    for package, listed in _statements(text):
        prefix = ""
        if package:
            yield from _module(path, package, index)
            prefix = package if package.endswith(".") else f"{package}."
        for name in re.findall(r"(?:^|,)[\s(]*([\w.]+)", listed):
            yield from _module(path, prefix + name, index)


def re_exports(path: str, text: str, index: Index) -> Iterator[str]:
    """All that a package's ``__init__`` imports, and what any module imports with a star."""
    if posixpath.basename(path).startswith("__init__."):
        yield from imports(path, text, index)
    elif "import *" in text:
        for package, listed in _statements(text):
            if listed.strip() == "*":
                yield from _module(path, package, index)


def defined_names(text: str) -> list[str]:
    """The functions, classes and variables at the top level of a module."""
    return ["".join(names) for names in _DEFINED.findall("\n" + text)]
