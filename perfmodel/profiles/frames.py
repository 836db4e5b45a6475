"""One entry of a call stack, and a function's name without what a compiler adds to it."""

from __future__ import annotations

import re
from typing import NamedTuple
from urllib.parse import unquote

import pycxxfilt

UNKNOWN = "[unknown]"
"""The function of a frame whose symbol the profiler could not find."""

IMPORTLIB = "<frozen importlib."
"""How the files of Python's own importing start."""

_MAX_MANGLED = 4000  # a longer symbol is left as it is
_MANGLED = re.compile(r"_{1,2}Z|_R[A-Z]|\?")
_NO_SYMBOL = re.compile(r"0x[0-9a-f]+|[0-9a-f]{12,16}|\[unknown\]|\?+|")
_COPY_SUFFIX = re.compile(
    r"(?:\.(?:constprop|isra|part|cold|llvm|lto_priv|localalias|_omp_fn|omp_outlined)[.\d]*)+$"
    r"| \[clone [^\]]*\]| \(\.[\w.]+\)$"
    r"|@@?[A-Z][\w.]*$"  # a symbol's version, as in memcpy@@GLIBC_2.14
    r"|::h[0-9a-f]{16}$"  # Rust's hash
    r"|\[abi:\w+\]"
)
_OPERATOR = re.compile(
    r"(?<!\w)operator(?:\(\)|\[\]|[-+*/%^&|~!=<>,]{1,3}"
    r'|(?:"" ?| )[A-Za-z_][\w:*&\[\] ]*)'  # new[], a literal's suffix, or a type to convert to
)
_BRACKET = re.compile(r"([<>()])")
_QUALIFIER = re.compile(r" (?:const|volatile|&&?)(?= |::|$)")
_RETURN_TYPE = re.compile(r"(?:[^{]* )?[*&]*")  # a space in {unnamed type#1} does not end one
_RUST_TYPE = re.compile(r"<(?:[&*]|mut |const |dyn )*(.+?)(?: as |$)")
_PYTHON_UNDER_PERF = re.compile(r"py::([^:]+):(.+)")
_JAVA_METHOD = re.compile(r"(?:L(?=[^:]*;))?([\w/$.]+)[;:](?:::|\.)([\w$]+|<\w+>)(?:\(.*)?")
_SCRIPT = re.compile(r"\w+:[*~^+]?(.*?) (?:native )?(\S+?):(\d{1,9})(?::\d+)?")

SCRIPT_TAGS = ("JS:", "LazyCompile:", "Function:", "InterpretedFunction:", "Script:", "Eval:")
"""How the names of JavaScript functions start under perf. A mark of their tier follows."""


class Frame(NamedTuple):
    """A place in a program, as far as the profiler knew it."""

    function: str
    file: str = ""  # as it was spelled on the machine that ran or built the program
    line: int | None = None
    module: str = ""  # the name of the executable or library


def native_frame(symbol: str, module: str = "") -> Frame:
    """The frame for a symbol of a compiled program, or of Python under ``-X perf``."""
    if python := _PYTHON_UNDER_PERF.fullmatch(symbol):
        return Frame(function=python[1], file=python[2])
    if symbol.startswith(SCRIPT_TAGS) and (script := _SCRIPT.fullmatch(symbol[:_MAX_MANGLED])):
        # The line is where the function starts, and such a profile's lines are those that ran.
        return script_frame(script[1] or f"(anonymous:{script[3]})", script[2], 0)
    return Frame(plain_name(symbol), module=module)


def script_frame(function: str, url: str, line: int) -> Frame:
    """The frame for a JavaScript function."""
    file = unquote(url.removeprefix("file://")) if url.startswith("file://") else url
    return Frame(function or "(anonymous)", file, line if 0 < line < 2**31 else None)


def plain_name(symbol: str) -> str:
    """A symbol, demangled, without its return type, template arguments and parameters.

    So overloads, instances of a template and the optimiser's copies all count as one function.

    >>> plain_name("_ZN4demo4Grid5sweepEi.constprop.0")
    'demo::Grid::sweep'
    >>> plain_name("void demo::fill<std::pair<int, float> >(int*) const")
    'demo::fill'
    """
    if _NO_SYMBOL.fullmatch(symbol):
        return UNKNOWN
    if java := _JAVA_METHOD.fullmatch(symbol[:_MAX_MANGLED]):
        return f"{java[1].replace('/', '.')}.{java[2]}"
    name = _without_trait(_COPY_SUFFIX.sub("", _demangled(symbol)))
    is_cpp = "::" in name or re.search(r"\w[<(]|^operator\b", name)
    if not is_cpp:
        return name
    name = name.replace("(anonymous namespace)::", "").replace("::<", "<")
    operators = _OPERATOR.findall(name)
    for number, operator in enumerate(operators):  # their brackets are not brackets
        name = name.replace(operator, f"\0{number}\0", 1)
    name = _QUALIFIER.sub("", _outside_brackets(name))
    name = _RETURN_TYPE.sub("", name.strip(), count=1)
    for number, operator in enumerate(operators):
        name = name.replace(f"\0{number}\0", operator)
    return name or symbol


def _demangled(symbol: str) -> str:
    if len(symbol) > _MAX_MANGLED or not _MANGLED.match(symbol) or not symbol.isprintable():
        return symbol
    name, at, version = symbol.partition("@") if symbol[0] == "_" else (symbol, "", "")
    try:
        return (pycxxfilt.demangle(name) or name) + at + version
    except ValueError:
        return symbol


def _without_trait(name: str) -> str:
    """Rust's ``<Type as Trait>::method`` as ``Type::method``."""
    depth = 0
    for bracket in re.finditer(r"<|(?<!-)>", name) if name.startswith("<") else ():
        depth += 1 if bracket[0] == "<" else -1
        if depth == 0:
            owner, rest = _RUST_TYPE.match(name[: bracket.start()]), name[bracket.end() :]
            return owner[1].replace(" ", "") + rest if owner and rest.startswith("::") else name
    return name


def _outside_brackets(name: str) -> str:
    kept = []
    depth = 0
    for piece in _BRACKET.split(name.replace("->", "")):
        if piece in ("<", "("):
            depth += 1
        elif piece in (">", ")"):
            depth = max(depth - 1, 0)
        elif depth == 0:
            kept.append(piece)
    return "".join(kept)
