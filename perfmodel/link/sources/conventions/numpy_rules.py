"""From one of NumPy's functions to its code, by NumPy's rules for names. The first that fits wins.

1. A ufunc has a compiled loop for each type, such as ``DOUBLE_add``.
2. A function that is written in Python is defined at the top of a module: under ``_core`` or
   ``lib`` for ``numpy.name``, and under ``linalg`` for ``numpy.linalg.name``.
3. If that definition only forwards, to C or to the array's method, the work is in a C function
   such as ``arr_bincount`` or ``PyArray_ArgSort``.
"""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict

from cochange import History, read_files
from cochange.code.outlines import outline_of
from cochange.code.templates import template_functions
from cochange.common.textfiles import to_text
from perfmodel.link.sources.conventions.answers import Answer, one_of
from perfmodel.link.sources.routes import Route
from perfmodel.link.sources.rules import Target

_TYPES = {
    "float64": "DOUBLE",
    "float32": "FLOAT",
    "float16": "HALF",
    "complex128": "CDOUBLE",
    "complex64": "CFLOAT",
    "bool": "BOOL",
    **{"int8": "BYTE", "int16": "SHORT", "int32": "INT", "int64": "LONG"},
    **{"uint8": "UBYTE", "uint16": "USHORT", "uint32": "UINT", "uint64": "ULONG"},
}
_COMPILED = re.compile(r"_?core/src/(?:umath|multiarray)/[^/_][^/]*\.(?:c|cpp)(?:\.src)?")
_LOOPS = re.compile(r"/umath/|\.dispatch\.")
_PYTHON = re.compile(r"(?!.*(?:tests|distutils|f2py|testing)/).*\.py")
_TOP_LEVEL = re.compile(r"(?:_?core|lib)/(?!defchararray|strings|records|_?scimath|recfunc)\w+\.py")
_TO_C = "@array_function_from_c_func_and_dispatcher"
_TO_A_METHOD = re.compile(r"return _wrapfunc\(")


class Numpy:
    """NumPy's compiled and Python functions, by name."""

    def __init__(self, history: History, prefix: str) -> None:
        self._folder = f"{prefix}numpy/"
        self._compiled: dict[str, list[Target]] = defaultdict(list)  # by `_plain` name
        self._python: dict[str, list[Target]] = defaultdict(list)
        self._source: dict[Target, str] = {}  # of each Python function
        for path, content in read_files(history, self._is_wanted):
            if path.endswith(".py"):
                self._read_python(path, content or b"")
            else:
                self._read_compiled(path, to_text(content or b""))

    def answer(self, route: Route) -> Answer | None:
        """The code of ``numpy.add``, ``np.linalg.norm`` or a plain ``add``."""
        if not self._compiled:
            return None
        *modules, name = re.sub(r"^(?:numpy|np)(?:\.|::)", "", route.operator).split(".")
        if not modules and (loops := self._loops(name, route.dtype)):
            return one_of(loops)
        functions = [found for found in self._python.get(name, []) if self._is_in(found, modules)]
        python = one_of(functions)
        if modules or len(functions) > 1:
            return python
        source = self._source[functions[0]] if functions else _TO_C
        if _TO_C in source:
            return self._in_c(name, prefixes=("arr", "PyArray", "array")) or Answer(
                (), python.files
            )
        if _TO_A_METHOD.search(source):
            return self._in_c(name, prefixes=("PyArray",)) or python
        return python

    def _loops(self, name: str, dtype: str) -> list[Target]:
        found = self._compiled.get(_plain(f"{_TYPES.get(dtype, 'DOUBLE')}_{name}"), [])
        return [loop for loop in found if _LOOPS.search(loop.path) and loop.function[0].isupper()]

    def _in_c(self, name: str, *, prefixes: tuple[str, ...]) -> Answer | None:
        for prefix in prefixes:
            if found := self._compiled.get(_plain(prefix + name)):
                return one_of(found)
        return None

    def _is_in(self, function: Target, modules: list[str]) -> bool:
        inner = function.path.removeprefix(self._folder)
        if modules:
            return inner.startswith(("/".join(modules) + "/", "/".join(modules) + ".py"))
        return bool(_TOP_LEVEL.fullmatch(inner))

    def _is_wanted(self, path: str) -> bool:
        inner = path.removeprefix(self._folder)
        is_source = bool(_COMPILED.fullmatch(inner) or _PYTHON.fullmatch(inner))
        return path.startswith(self._folder) and is_source

    def _read_compiled(self, path: str, text: str) -> None:
        for name, lines, *_ in template_functions(text):
            self._compiled[_plain(name)].append(_target(path, name, lines[0]))

    def _read_python(self, path: str, content: bytes) -> None:
        lines = to_text(content).split("\n")
        for name, span, *_ in outline_of(path, content).functions:
            target = _target(path, name, span[0])
            self._python[name].append(target)
            self._source[target] = "\n".join(lines[span[0] - 1 : span[-1]])


def _plain(name: str) -> str:
    return name.replace("_", "").lower()


def _target(path: str, function: str, line: int) -> Target:
    evidence = f"{posixpath.basename(path)}:{line}: defines {function}"
    return Target(path, function=function, line=line, evidence=evidence)
