"""Finding each operator's source files without a map: every definition and registration is a candidate, and is scored
by how well its line, its path and its class fit the call."""

from __future__ import annotations

import functools
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import pandas as pd

import cochange as cc
from cochange import History, read_files
from cochange.common.errors import counted, warn
from cochange.common.progress import progress
from perfmodel.link.sources.clues import Clue, SourceText, literals_of
from perfmodel.link.sources.maps import OperatorMap, Rule, Target
from perfmodel.logs.reading import read_calls

RUNNERS_UP = 3

_HEADERS = (".h", ".hh", ".hpp", ".hxx", ".cuh")
_COMPILED = (
    ".c",
    ".cc",
    ".cpp",
    ".cxx",
    ".cu",
    ".hip",
    ".cl",
    ".mm",
    ".rs",
    ".go",
    ".f",
    ".f90",
    ".src",
    ".pyx",
)
_SOURCES = (*_HEADERS, *_COMPILED, ".py", ".jl", "functions.yaml")
_HARNESS = re.compile(
    r"(?:^|/)(?:bench\w*|testing|g?testsuite|tests?[_-]\w+|\w+[_-](?:tests?|examples?))/", re.I
)
_TARGETS = {  # words of a path or of an implementation's name that tie it to one kind of processor
    "x64": r"x64|x86|avx\w*|sse\d*|amx",
    "arm": r"aarch64|arm|arm64|neon|sve\w*|asimd|acl",
    "other": r"rv64|rvv|riscv|ppc64|s390x",
    "gpu": r"gpu|cuda|cudnn|cu|cuh|cl|hip|rocm|ocl|sycl|xpu|mps|metal|vulkan",
}
_INSTRUCTION_SET = re.compile(r"avx\d*|sse\d+|amx|sve")
_TYPE_WORDS = {
    "float32": {"f32", "fp32"},
    "float16": {"f16", "fp16", "half"},
    "bfloat16": {"bf16"},
    "int8": {"s8", "u8", "int8", "x8s8s32x", "quantized"},
}
_SHORT_FOR = {
    "conv": "convolution",
    "deconv": "deconvolution",
    "ip": "inner product",
    "pool": "pooling",
    "bwd": "backward",
}
_SIDELINES = {
    "meta",
    "fake",
    "decomp",
    "decompositions",
    "refs",
    "symbolic",
    "onnx",
    "sparse",
    "nested",
    "backward",
}
_RUNS_AS = {  # the primitive that an implementation nested in this one belongs to
    "deconvolution": "convolution_backward_data",
    "deconvolution_backward_data": "convolution",
    "deconvolution_backward_weights": "convolution_backward_weights",
}
_PRIMITIVE_LIBRARIES = (
    "onednn",
    "zendnn",
)  # these call an operator by its kind, unless a framework named it


class _Route(NamedTuple):
    operator: str
    kind: str
    implementation: str
    dtype: str
    library: str
    device: str

    @property
    def is_primitive(self) -> bool:
        return (
            self.library in _PRIMITIVE_LIBRARIES
            and bool(self.implementation)
            and "::" not in self.operator
        )

    @property
    def declared(self) -> list[str]:
        """The implementation, and those that it is fused with or runs through."""
        return list(filter(None, self.implementation.split("+")))

    @property
    def names(self) -> list[str]:
        """The identifiers to look for."""
        operator = (
            re.sub(r"\.\w+$", "", self.operator.rpartition("::")[2])
            if "::" in self.operator
            else self.operator
        )
        names = [] if self.is_primitive else [operator.rpartition(".")[2]]
        if self.implementation not in _PRIMITIVE_LIBRARIES:
            names.append(self.implementation)
        return [
            name
            for name in dict.fromkeys(names)
            if re.fullmatch(r"_*[A-Za-z]\w{0,200}", name, re.A)
        ]


class _Candidate(NamedTuple):
    score: float
    target: Target
    sure: bool = True  # false for one that is worth showing but not choosing


@functools.lru_cache(maxsize=4096)
def _words(text: str) -> frozenset[str]:
    words = re.findall(r"[a-z0-9]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower())
    return frozenset(
        [*words, *(long for word in words for long in _SHORT_FOR.get(word, "").split())]
    )


def _targets(words: Iterable[str]) -> set[str]:
    return {
        name for word in words for name, pattern in _TARGETS.items() if re.fullmatch(pattern, word)
    }


def _fit(words: frozenset[str], route: _Route, processors: set[str]) -> float:
    """Points for a place whose words suit the call's processor, instruction set and data type."""
    asked = _words(f"{route.operator} {route.implementation}")
    here = _targets(words)
    if route.device == "gpu":
        score = 3.0 if "gpu" in here else -3.0 * bool(here or "cpu" in words)
    elif processors:
        score = -6.0 if here - processors else 0.5 * bool(here or "cpu" in words)
    else:  # nothing in the log says which CPU it was
        score = -3.0 if "gpu" in here else -1.0 * bool(here - {"x64"})
    sets, wanted = (
        {word for word in side if _INSTRUCTION_SET.fullmatch(word)} for side in (words, asked)
    )
    if sets and wanted:
        score += 2 if sets <= wanted else -4
    own = _TYPE_WORDS.get(route.dtype.replace("uint8", "int8"), set())
    score += 1 if words & own else -3 * any(words & others for others in _TYPE_WORDS.values())
    return (
        score
        - 3 * bool(words & _SIDELINES - asked)
        - 0.5 * len({"1x1", "dw", "ref"} & words - asked)
    )


def _mentions(content: bytes, word: str) -> bool:
    needle = word.lower().encode()
    return needle in content and bool(
        re.search(rb"(?<![a-z])%s(?![a-z])" % re.escape(needle), content)
    )


class _Sources:
    """The product's source files that mention anything we look for."""

    def __init__(self, history: History, routes: list[_Route]) -> None:
        self._history = history
        prefixes = [source.prefix for source in history.provenance.sources]
        self.paths = {
            path
            for path, role in cc.files(history)[["path", "role"]].itertuples(index=False)
            if role in ("code", "other")
            and path.lower().endswith(_SOURCES)
            and not any(
                path.startswith(top) and _HARNESS.search(path.removeprefix(top)) for top in prefixes
            )
        }
        self.names: dict[str, list[tuple[str, Clue]]] = {
            name: [] for route in routes for name in route.names
        }
        self.declared: dict[str, list[tuple[str, Clue]]] = {
            name: [] for route in routes for name in route.declared
        }
        needles = {name: name.replace("_", "").lower().encode() for name in self.names}
        literals = {
            name: [f'"{text}"'.encode() for text in literals_of(name)] for name in self.declared
        }
        spaces = {route.operator.partition("::")[0] for route in routes if "::" in route.operator}
        self.unmentioned = {space for space in spaces if space.lower() not in history.name.lower()}
        unread = 0
        for path, content in self._read():
            unread += content is None
            lowered = (content or b"").lower()
            squeezed = lowered.replace(b"_", b"")
            self.unmentioned = {
                space for space in self.unmentioned if not _mentions(lowered, space)
            }
            names = [name for name, needle in needles.items() if needle in squeezed]
            declared = [
                name
                for name, texts in literals.items()
                if any(text in (content or b"") for text in texts)
            ]
            if content and (names or declared):
                source = SourceText(path, content.decode(errors="replace"))
                for name in names:
                    self.names[name] += [(path, clue) for clue in source.about_name(name)]
                for name in declared:
                    self.declared[name] += [
                        (path, clue) for clue in source.about_implementation(name)
                    ]
        self._follow_macros()
        if unread:
            warn(
                f"{counted(unread, 'source file')} could not be searched: the clone lacks the contents."
            )

    def _read(self) -> Iterator[tuple[str, bytes | None]]:
        files = read_files(self._history, self.paths.__contains__)
        return progress(files, what="Searching sources", unit="files", total=len(self.paths))

    def _follow_macros(self) -> None:
        macros = {
            (name, clue.symbol)
            for name, clues in self.declared.items()
            for _, clue in clues
            if clue.role == "macro"
        }
        self.declared = {
            name: [c for c in clues if c[1].role != "macro"]
            for name, clues in self.declared.items()
        }
        for path, content in self._read() if macros else ():
            for name, macro in sorted(macros):
                if content and macro.encode() in content:
                    source = SourceText(path, content.decode(errors="replace"))
                    self.declared[name] += [(path, clue) for clue in source.about_macro(macro)]

    def target(self, path: str, clue: Clue) -> Target:
        """Where the work is done: in the source file beside a header that only declares it."""
        stem, suffix = posixpath.splitext(path)
        beside = [
            stem + other for other in _COMPILED if suffix in _HEADERS and stem + other in self.paths
        ]
        evidence = f"{posixpath.basename(path)}:{clue.line}: {clue.text}"
        return Target(
            beside[0] if beside else path,
            clue.symbol,
            None if beside else clue.line,
            evidence=evidence,
        )


def _by_name(name: str, route: _Route, sources: _Sources, processors: set[str]) -> list[_Candidate]:
    clues: dict[str, list[Clue]] = defaultdict(list)
    for path, clue in sources.names[name]:
        clues[path].append(clue)
    candidates = []
    for path, found in clues.items():
        points = {
            clue: (5 if clue.role == "definition" else 3)
            - 0.5 * (not clue.exact)
            + 0.1 * bool(clue.symbol)
            + _fit(_words(clue.symbol), route, processors)
            for clue in found
        }
        best = max(found, key=points.__getitem__)
        place = _words(path)
        score = (
            points[best]
            + 2 * (len({clue.role for clue in found}) > 1)
            + _fit(place, route, processors)
        )
        score += 2 * path.lower().endswith(_COMPILED) + path.endswith(_HEADERS)
        score += 2 * (_words(name) <= _words(posixpath.basename(path))) + 0.5 * (
            route.kind in place
        )
        score += 0.5 * bool(place & {"native", "ops", "kernel", "kernels"}) - 0.1 * path.count("/")
        candidates.append(_Candidate(score, sources.target(path, best), score > 0))
    return candidates


def _by_declaration(
    name: str, route: _Route, sources: _Sources, processors: set[str]
) -> list[_Candidate]:
    if name != route.declared[0]:
        route = route._replace(operator=_RUNS_AS.get(route.operator, route.operator))
    primitive, _, direction = (route.operator if route.is_primitive else route.kind).partition(
        "_backward"
    )
    backward = _words(f"backward {direction}") if "_backward" in route.operator else frozenset()
    found = [(path, clue, _words(f"{path} {clue.symbol}")) for path, clue in sources.declared[name]]
    fits = [_fit(words, route, processors) for _, _, words in found]
    # A name such as jit:uni is declared by a dozen primitives. Another primitive's is taken only if it is the only one.
    distinctive = (
        len({path for (path, _, _), fit in zip(found, fits, strict=True) if fit > -3}) == 1
    )
    candidates = []
    for (path, clue, words), fit in zip(found, fits, strict=True):
        right = _words(primitive) <= words
        score = 5 + fit + 6 * right + clue.exact + len(backward & words)
        candidates.append(
            _Candidate(score, sources.target(path, clue), fit > -3 and (right or distinctive))
        )
    return candidates


def _ranked(candidates: list[_Candidate]) -> list[_Candidate]:
    """Each file's best candidate, best first."""
    best: dict[str, _Candidate] = {}
    for candidate in sorted(candidates, key=lambda c: (not c.sure, -c.score, c.target.path)):
        best.setdefault(candidate.target.path, candidate)
    return list(best.values())


def _rule(route: _Route, keys: list[str], sources: _Sources, processors: set[str]) -> Rule:
    searches = [_by_name(name, route, sources, processors) for name in route.names]
    searches += [_by_declaration(name, route, sources, processors) for name in route.declared]
    files, others = [], []
    for ranking in map(_ranked, searches):
        chosen = int(bool(ranking) and ranking[0].sure)
        files += [candidate.target for candidate in ranking[:chosen]]
        others += [candidate.target for candidate in ranking[chosen : chosen + RUNNERS_UP]]
    return Rule(
        {key: (getattr(route, key),) for key in keys}, tuple(dict.fromkeys(files)), tuple(others)
    )


def map_operators(calls: pd.DataFrame, history: History) -> OperatorMap:
    """Search the repositories, at their revisions, for each operator's and implementation's definition or registration.

    Tests, docs, examples, benchmarks and vendored or generated files do not count. The best candidate is chosen, with
    its line as evidence, and the runners-up are kept: see ``.candidates``, or ``.save(path)`` the map and edit it.
    """
    history.require_contents("Searching for operators")
    times = read_calls(calls).groupby(list(_Route._fields))["seconds"].sum()
    routes = [_Route(*key) for key in times.sort_values(ascending=False, kind="stable").index]
    keys = [
        key
        for key in _Route._fields
        if key == "operator" or times.index.get_level_values(key).nunique() > 1
    ]
    if len({(route.operator, route.kind) for route in routes}) == len(
        {route.operator for route in routes}
    ):
        keys = [key for key in keys if key != "kind"]
    processors = _targets(word for route in routes for word in _words(route.implementation)) - {
        "gpu"
    }
    sources = _Sources(history, routes)
    rules = tuple(_rule(route, keys, sources, processors) for route in routes)
    revisions = {source.name: source.revision for source in history.provenance.sources}
    matched = {
        route.operator.partition("::")[0]
        for route, rule in zip(routes, rules, strict=True)
        if rule.files
    }
    foreign = ", ".join(sorted(sources.unmentioned & matched))
    note = f"No source of {history.name} mentions {foreign}: those operators match by name alone, and may run other code."
    return OperatorMap(rules, note if foreign else "", revisions, name="the map found by search")
