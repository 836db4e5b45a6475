"""Finding the file that defines a function, from its symbol alone.

A definition fits a symbol if its name, with the classes and namespaces around it, is how the symbol
ends. The longest fit wins. Two files that fit equally well are both returned, and nothing is
guessed. A bare name such as ``main`` or ``malloc`` is defined by many programs, so it counts only
if a fair part of its module's other symbols are defined here too.

That part is a quarter, or half for the kernel, Python and the C library. Overloads and instances of
a template count as one function. Functions that a macro writes whole are not found.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import cochange as cc
from cochange import History
from cochange.code.languages import C_FAMILY, COMPILED
from cochange.code.outlines import outline_of
from cochange.code.paths import stem
from cochange.code.spans import Span
from cochange.common.progress import progress

_C_FAMILY = (*C_FAMILY, ".src")
_WITH_SYMBOLS = (*_C_FAMILY, *COMPILED, ".java", ".kt", ".scala", ".swift", ".zig")
_FORTRAN = (".f", ".f90")

_OWN_MODULE = 0.25  # the part of a module's symbols that the repository must define
_OWN_SYSTEM_MODULE = 0.5
_LEAST_SYSTEM_SYMBOLS = 10
_SYSTEM_MODULE = re.compile(
    r"\[(?:kernel|vdso|vsyscall).*|vmlinux.*|.*\.ko(?:\.\w+)?|(?:lib)?python[\d.]*(?:\.so.*)?"
    r"|(?:ld|lib(?:c|m|mvec|dl|rt|pthread|stdc\+\+|c\+\+|gcc_s|gomp|omp|system_\w+))[-.].*"
)
_STANDARD_NAMESPACES = ("std", "__gnu_cxx", "__cxxabiv1")
_CLOSURE = re.compile(r"::(?:\{|\$_|'lambda).*|\.func\d.*|\$\$Lambda.*")
_STRUCTURED_KERNEL = re.compile(r"structured_(\w+)::impl\b")  # PyTorch's TORCH_IMPL_FUNC(name)
_PROCESSOR_SUFFIX = re.compile(r"_(?:X86_V\d|AVX\w*|SSE\d*|FMA3\w*|ASIMD\w*|SVE|VSX\d?)$")
_NAME_BEFORE_A_BODY = re.compile(rb"\b(\w+)\s*(?:<[^;{}()]{0,200}>|\)\s*)?\((?=[^;{}]{0,3000}\{)")
_WORD = re.compile(rb"\w+")


class Symbol(NamedTuple):
    """A function's name, and the executable or library that it is in ("" if unknown)."""

    function: str
    module: str


class Definition(NamedTuple):
    """A function in a file."""

    path: str
    span: Span


def find_definitions(history: History, symbols: Iterable[Symbol]) -> dict[Symbol, list[Definition]]:
    """Each symbol's best definitions: none if it is not the repository's."""
    parts_of = {symbol: name_parts(symbol.function) for symbol in symbols}
    parts_of = {
        symbol: parts
        for symbol, parts in parts_of.items()
        if parts and parts[0] not in _STANDARD_NAMESPACES
    }
    if not parts_of:
        return {}
    fits = _scan(history, set(parts_of.values()))
    own_modules = _own_modules({symbol: parts in fits for symbol, parts in parts_of.items()})
    roles = cc.files(history).set_index("path")["role"].to_dict()

    found = {}
    for symbol, parts in parts_of.items():
        is_telling = len(parts) > 1 and not _SYSTEM_MODULE.fullmatch(symbol.module)
        if parts in fits and (is_telling or symbol.module in own_modules):
            found[symbol] = _best(fits[parts], symbol.module, roles)
    return found


def name_parts(function: str) -> tuple[str, ...]:
    """``("demo", "Grid", "sweep")``. A lambda stands for the function that it is written in.

    Namespaces in capitals are left out: they are macros in the source, and others in the symbol.
    """
    function = _STRUCTURED_KERNEL.sub(r"\1", function)
    name = _CLOSURE.sub("", re.sub(r"<[^<>]*>|operator\W.*", "", function))
    *scopes, last = re.findall(r"~?\w+", name.replace("_MOD_", "::")) or [""]
    if "operator" in function and re.search(r"\boperator\W", _CLOSURE.sub("", function)):
        scopes, last = [*scopes, last], "operator"
    scopes = [scope for scope in scopes if scope and not (len(scope) > 3 and scope.isupper())]
    return (*scopes, _PROCESSOR_SUFFIX.sub("", last)) if last else ()


Parts = tuple[str, ...]
_Fits = list[tuple[int, Definition]]


def _scan(history: History, wanted: set[Parts]) -> dict[Parts, _Fits]:
    """Every definition that fits each name, with how well."""
    by_last_name: dict[str, list[Parts]] = defaultdict(list)
    for parts in wanted:
        by_last_name[_key(parts[-1])].append(parts)
    fits: dict[Parts, _Fits] = defaultdict(list)
    files = cc.read_files(history, lambda path: path.lower().endswith(_WITH_SYMBOLS))
    for path, content in progress(files, what="Finding symbols", unit="files"):
        if not content or not _may_define(path, content, by_last_name):
            continue
        words = {word.decode() for word in _WORD.findall(content)}
        for span in outline_of(path, content, as_compiled=True).functions:
            defined = name_parts(span.name)
            for parts in by_last_name.get(_key(defined[-1]), []) if defined else []:
                if fit := _fit(parts, defined, path, words):
                    fits[parts].append((fit, Definition(path, span)))
    return dict(fits)


def _key(name: str) -> str:
    """Fortran's symbols differ from its names in case, and end in an underscore."""
    return name.lower().strip("_~")


def _may_define(path: str, content: bytes, by_last_name: dict[str, list[Parts]]) -> bool:
    """A quick test that spares most files their parsing."""
    if path.endswith(".src"):
        return True
    pattern = _NAME_BEFORE_A_BODY if path.lower().endswith(_C_FAMILY) else _WORD
    names = {_key(name.decode()) for name in set(pattern.findall(content))}
    if b"operator" in content:
        names.add("operator")
    for name in names & by_last_name.keys():
        for parts in by_last_name[name]:
            scope = parts[-2] if len(parts) > 1 else ""
            if scope in path or scope.strip("_").encode() in content:
                return True
    return False


def _fit(symbol: Parts, defined: Parts, path: str, words: set[str]) -> int:
    """How many of a symbol's parts a definition accounts for; 0 if it is another function."""
    if path.lower().endswith(_FORTRAN):
        return 1
    if symbol[-1] != defined[-1]:
        return 0
    if not path.lower().endswith(_C_FAMILY):
        return _fit_by_path(symbol, path, words)
    if len(symbol) == 1:
        return 2 if len(defined) == 1 else 1  # perf names an inlined method without its class
    if symbol[-len(defined) :] != defined:
        return 0
    scopes_are_mentioned = len(defined) > 1 or set(symbol[:-1]) <= words
    return len(defined) if scopes_are_mentioned else 0


def _fit_by_path(symbol: Parts, path: str, words: set[str]) -> int:
    """In Rust, Go and Java, a symbol's scopes are the file's folders and name, and then a type."""
    *scopes, _ = symbol
    folders = set(re.findall(r"\w+", path.replace("-", "_")))
    in_the_path = sum(scope in folders for scope in scopes)
    if scopes and not in_the_path and not (len(scopes) <= 2 and scopes[-1] in words):
        return 0
    return 1 + 2 * in_the_path + sum(scope in words for scope in scopes[-1:])


def _own_modules(is_defined: dict[Symbol, bool]) -> set[str]:
    """The modules that seem to be built from the repository."""
    votes: dict[str, list[bool]] = defaultdict(list)
    for symbol, defined in is_defined.items():
        votes[symbol.module].append(defined)
    own = {""}  # without a module there is nothing to go by
    for module, found in votes.items():
        if _SYSTEM_MODULE.fullmatch(module):
            needed = max(_OWN_SYSTEM_MODULE * len(found), _LEAST_SYSTEM_SYMBOLS)
        else:
            needed = _OWN_MODULE * len(found)
        if sum(found) >= needed:
            own.add(module)
    return own


def _best(fits: _Fits, module: str, roles: dict[str, str]) -> list[Definition]:
    """The longest fits; of those, the files named like the module, or else the product's code."""
    longest = max(fit for fit, _ in fits)
    best = sorted((found for fit, found in fits if fit == longest), key=lambda found: found.path)
    program = module.partition(".")[0]
    namesakes = [found for found in best if stem(found.path) == program]
    in_the_product = [found for found in best if roles.get(found.path) == "code"]
    return namesakes or in_the_product or best
