"""``import`` in any version of Python or Cython, and files that a script loads by name."""

import posixpath
import re
import sys
from collections.abc import Iterator

from cochange.code.imports.extensions import extension_files
from cochange.code.imports.index import Index, beside
from cochange.code.imports.links import DEFERRED, LOOSE, PLAIN, TYPE_ONLY, Link, line_ends, numbered

_COMMENT_OR_STRING = re.compile(
    "#[^\n]*+|"
    + "|".join(
        rf"{q * 3}(?:[^{q}\\]++|\\.|{q}(?!{q * 2}))*+(?:{q * 3})?|{q}(?:[^{q}\\\n]++|\\.)*+{q}?"
        for q in "\"'"
    ),
    re.DOTALL,
)
_IMPORT = re.compile(
    r"[\n;:][ \t]*+(?:from[ \t]*([.\w]+)(?:[ \t]|\\\n)*+)?c?import\b(?:[ \t]|\\\n)*+"
    r"(\([^()]*\)|(?:\\\n|[^\n;])+)"
)
_LISTED = re.compile(r"(?:^|,)[\s(\\]*([\w.*]+)")
_BLOCK = re.compile(
    r"\n([ \t]*+)((?:async|c?p?def|class|if|elif|else|try|except|finally|with|for|while)\b[^\n]*)"
)
_FOR_TYPES = re.compile(r"(?:el)?if[ (]+(?:\w+\.)?(?:TYPE_CHECKING|MYPY|False)\b(?! or)")
_RUNS_LATER = re.compile(r"async|c?p?def|if __name__ ==")
_LOADERS = (  # a search for each is many times quicker than one for all
    *("import_module", "__import__", "spec_from_file_location", "SourceFileLoader", "load_source"),
    *("runpy", "exec(", "execfile(", "sys.executable"),
)
_NAME_OR_PATH = re.compile(r"""['"]([\w./-]+)['"]""")
_DYNAMIC = re.compile(r"""import(?:_module|__)\(\s*['"]([.\w]+)['"]""")
_CYTHON_INCLUDE = re.compile(r"""\n[ \t]*(?:include|cdef extern from)[ \t]+['"]<?([^'">\n]+)""")
_DEFINED = re.compile(r"\n(?:(?:async |c|cp)?def (?:class )?|class )(\w+)|\n([A-Za-z]\w+) = ")
_USUAL_ROOTS = ("", "src/", "lib/", "Lib/")
_SUFFIXES = ("py", "pyi", "pyx", "pxd")


def _python_files(stem: str, *, is_relative: bool, index: Index) -> list[str]:
    tails = [posixpath.join(stem, f"__init__.{suffix}") for suffix in _SUFFIXES]
    tails += [f"{stem}.{suffix}" for suffix in _SUFFIXES]
    if is_relative:
        return index.exact(*tails)
    # An absolute import starts from a folder that is no package itself.
    is_standard = stem.partition("/")[0] in sys.stdlib_module_names
    rooted = []
    for tail in tails:
        for file in index.ending(tail):
            root = file[: file.rfind(tail)]
            if f"{root}__init__.py" in index.paths:
                continue
            if root in _USUAL_ROOTS or not (is_standard or _is_namespace(root, index)):
                rooted.append(file)
    return rooted or index.exact(*tails)


def _is_namespace(folder: str, index: Index) -> bool:
    """Whether the files of a folder treat it as a package, though it may have no ``__init__``."""
    known = index.derived(_namespaces_so_far)
    if folder not in known:
        name = posixpath.basename(folder[:-1])
        as_a_package = re.compile(rf"\nfrom (?:\.|{re.escape(name)}[. ])")
        files = [path for path in index.folders.get(folder[:-1], ()) if path.endswith(".py")]
        has_namesake = bool(index.exact(f"{folder}{name}/__init__.py", f"{folder}{name}.py"))
        known[folder] = not has_namesake and any(
            as_a_package.search("\n" + index.text(path)) for path in files
        )
    return known[folder]


def _namespaces_so_far(index: Index) -> dict[str, bool]:
    return {}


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


def _blocks(code: str) -> Iterator[tuple[int, int, str]]:
    """(line, indentation, the kind of an import inside) for each line that opens a block."""
    for line, match in numbered(_BLOCK, code, first=0):
        is_for_types, runs_later = _FOR_TYPES.match(match[2]), _RUNS_LATER.match(match[2])
        yield line, len(match[1]), TYPE_ONLY if is_for_types else DEFERRED if runs_later else PLAIN


def _statements(text: str) -> Iterator[tuple[int, str, str, list[str]]]:
    """(line, kind, the package after ``from`` if any, the names) for each import statement."""
    code = "\n" + _COMMENT_OR_STRING.sub(line_ends, text)
    blocks = _blocks(code)
    block = next(blocks, None)
    around: list[tuple[int, int, str]] = []
    for line, match in numbered(_IMPORT, code, first=0):
        while block and block[0] <= line:
            around = [outer for outer in around if outer[1] < block[1]] + [block]
            block = next(blocks, None)
        own_line = code[code.rfind("\n", 0, match.start() + 1) + 1 : match.end()]
        indent = len(own_line) - len(own_line.lstrip(" \t"))
        kinds = {kind for start, depth, kind in around if depth < indent or start == line}
        kind = TYPE_ONLY if TYPE_ONLY in kinds else DEFERRED if DEFERRED in kinds else PLAIN
        yield line, kind, match[1] or "", _LISTED.findall(match[2])


def _siblings(path: str, name: str, index: Index) -> list[str]:
    """What a name or a path means to a script, which finds the files of its own folder."""
    if name.endswith(".py"):
        return index.exact(beside(path, name)) or index.exact(name)
    return [] if name in sys.stdlib_module_names else index.exact(beside(path, f"{name}.py"))


def _loaded(path: str, text: str, index: Index) -> Iterator[Link]:
    """What a file loads other than by an import statement."""
    if any(loader in text for loader in _LOADERS):
        for line, match in numbered(_DYNAMIC, text):
            yield Link(line, _module(path, match[1], index), LOOSE)
        for line, match in numbered(_NAME_OR_PATH, text):
            yield Link(line, _siblings(path, match[1], index), LOOSE)
    if not path.endswith(".py"):
        for line, match in numbered(_CYTHON_INCLUDE, "\n" + text, first=0):
            yield Link(line, index.exact(beside(path, match[1])) or index.ending(match[1]))


def links(path: str, text: str, index: Index) -> Iterator[Link]:
    """The files that this one imports. ``from a import b`` means ``a.b`` if that is a module."""
    yield from _loaded(path, text, index)
    for line, kind, package, names in _statements(text):
        outer = _module(path, package, index) if package else []
        yield Link(line, outer, LOOSE)
        prefix = package if package.endswith(".") or not package else f"{package}."
        for name in names:
            files = _module(path, prefix + name, index)
            yield Link(line, files or outer or _siblings(path, package or name, index), LOOSE)
            own = [file for file in files if file.endswith(_SUFFIXES)]
            yield Link(line, own or [file for file in outer if file.endswith(_SUFFIXES)], kind)


def re_exports(path: str, text: str, index: Index) -> Iterator[Link]:
    """All that a package's ``__init__`` imports, and what any module imports with a star."""
    if posixpath.basename(path).startswith("__init__."):
        yield from links(path, text, index)
    elif "import *" in text:
        for line, _, package, names in _statements(text):
            if names == ["*"]:
                yield Link(line, _module(path, package, index))


def defined_names(text: str) -> list[str]:
    """The functions, classes and variables at the top level of a module."""
    return ["".join(names) for names in _DEFINED.findall("\n" + text)]
