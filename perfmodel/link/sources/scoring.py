"""How likely a place in the sources is to be the code that a call ran.

A name such as ``softmax`` or ``jit:avx2`` is usually defined many times: for each processor, for
each data type, in a Python wrapper, in a shape-only stub. Each such place gets points, and the
one with the most is chosen. The points are rules of thumb and were not fitted. Only their order
of size matters: 3 or more decides, 1 or 2 is a preference, and less only breaks ties.

**Fit** compares the *words* of a place with the call. The words of ``x64/jit_avx2_conv.cpp`` are
x64, jit, avx2, conv, convolution and cpp. A place that names nothing in particular has a fit of 0.

    fit = processor + instruction set + data type + side purpose + special cases

**A place found by name** defines or registers the operator. Of a file's lines, the best counts.

    line = definition or registration + variant + symbol + fit of the symbol
    file = best line + both roles + fit of the path + language + file name + folders

**A place found by declaration** is where a library declares an implementation's name.

    score = declaration + fit of the path and class + right primitive + whole name + direction

For example, ``softmax`` is run on a CPU. A definition in ``native/softmax.cpp`` scores
5 + 0.1 (symbol) + 2 (compiled) + 2 (file name) + 0.5 (kernel folder) - 0.1 (one folder) = 9.5.
The same in ``native/cuda/softmax.cu`` loses 3 for the processor, and 0.1 for one more folder.

A file's best candidate may still be too poor to choose. It is then only shown as a runner-up.
"""

from __future__ import annotations

import functools
import posixpath
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from cochange.code.languages import COMPILED, HEADERS
from perfmodel.link.sources.clues import Clue
from perfmodel.link.sources.routes import Route

Words = frozenset[str]

# Fit: the processor.
GPU_CODE_FOR_GPU_CALL = 3.0
WRONG_DEVICE = -3.0  # CPU code for a call on a GPU, or the reverse
LOGGED_CPU = 0.5  # the log names its kind of CPU, and the place is for that kind
OTHER_THAN_LOGGED_CPU = -6.0
UNUSUAL_CPU = -1.0  # the log names no kind of CPU, and the place is not for x86-64

# Fit: the rest.
RIGHT_INSTRUCTION_SET = 2.0
WRONG_INSTRUCTION_SET = -4.0
RIGHT_DTYPE = 1.0
WRONG_DTYPE = -3.0
SIDE_PURPOSE = -3.0
EACH_SPECIAL_CASE = -0.5
MISFIT = -3.0  # a declaration that fits this badly, or worse, is never chosen

# A line that was found by name.
DEFINITION = 5.0
REGISTRATION = 3.0
VARIANT_OF_THE_NAME = -0.5  # such as name_out_cpu
NAMES_A_SYMBOL = 0.1

# A file that was found by name.
DEFINES_AND_REGISTERS = 2.0
COMPILED_FILE = 2.0
HEADER_FILE = 1.0
NAMED_AFTER_THE_OPERATOR = 2.0
PATH_NAMES_THE_KIND = 0.5
KERNEL_FOLDER = 0.5
EACH_FOLDER = -0.1

# A place that was found by declaration.
DECLARATION = 5.0
RIGHT_PRIMITIVE = 6.0
WHOLE_NAME = 1.0  # "brg_matmul:avx2" itself, and not only "brg_matmul:"
EACH_DIRECTION_WORD = 1.0  # backward, and data or weights

_PROCESSOR_WORDS = {
    "x64": re.compile(r"x64|x86|avx\w*|sse\d*|amx"),
    "arm": re.compile(r"aarch64|arm|arm64|neon|sve\w*|asimd|acl"),
    "other": re.compile(r"rv64|rvv|riscv|ppc64|s390x"),
    "gpu": re.compile(r"gpu|cuda|cudnn|cu|cuh|cl|hip|rocm|ocl|sycl|xpu|mps|metal|vulkan"),
}
_INSTRUCTION_SET = re.compile(r"avx\d*|sse\d+|amx|sve")
_DTYPE_WORDS = {
    "float32": {"f32", "fp32"},
    "float16": {"f16", "fp16", "half"},
    "bfloat16": {"bf16"},
    "int8": {"s8", "u8", "int8", "x8s8s32x", "quantized"},
}
_SIDE_PURPOSES = {
    *("meta", "fake", "symbolic", "onnx"),  # shapes or export, and no arithmetic
    *("decomp", "decompositions", "refs"),  # the operator written in terms of others
    *("sparse", "nested", "backward"),  # other tensors, or the gradient
}
_SPECIAL_CASES = {"1x1", "dw", "ref"}  # pointwise, depthwise and reference implementations
_KERNEL_FOLDERS = {"native", "ops", "kernel", "kernels"}
_ABBREVIATIONS = {
    "conv": "convolution",
    "deconv": "deconvolution",
    "ip": "inner product",
    "pool": "pooling",
    "bwd": "backward",
}
_CAMEL_CASE_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")


@functools.lru_cache(maxsize=4096)
def words_of(text: str) -> Words:
    """The lower-case words of a path or a name, and those that its abbreviations stand for."""
    written = re.findall(r"[a-z0-9]+", _CAMEL_CASE_HUMP.sub(" ", text).lower())
    words = set(written)
    for word in written:
        words.update(_ABBREVIATIONS.get(word, "").split())
    return frozenset(words)


def logged_cpus(routes: Iterable[Route]) -> frozenset[str]:
    """The kinds of CPU that a log's implementations name: ``jit:avx2`` tells that it ran on x64."""
    named: set[str] = set()
    for route in routes:
        named |= _processors(words_of(route.implementation))
    return frozenset(named - {"gpu"})


def _processors(words: Words) -> set[str]:
    return {
        processor
        for processor, pattern in _PROCESSOR_WORDS.items()
        if any(pattern.fullmatch(word) for word in words)
    }


def _instruction_sets(words: Words) -> set[str]:
    return {word for word in words if _INSTRUCTION_SET.fullmatch(word)}


@dataclass(frozen=True)
class Scorer:
    """Scores places for one route, in a log that names these kinds of CPU (see `logged_cpus`)."""

    route: Route
    cpus: frozenset[str]

    def fit(self, place: Words) -> float:
        """Points for a place's words: above 0 if they suit the call, below 0 if they do not."""
        asked = words_of(f"{self.route.operator} {self.route.implementation}")
        unasked = place - asked
        points = self._processor_points(place)
        points += _instruction_set_points(place, asked)
        points += self._dtype_points(place)
        if unasked & _SIDE_PURPOSES:
            points += SIDE_PURPOSE
        return points + EACH_SPECIAL_CASE * len(unasked & _SPECIAL_CASES)

    def _processor_points(self, place: Words) -> float:
        processors = _processors(place)
        names_a_processor = bool(processors) or "cpu" in place
        if not names_a_processor:
            return 0.0
        if self.route.device == "gpu":
            return GPU_CODE_FOR_GPU_CALL if "gpu" in processors else WRONG_DEVICE
        if self.cpus:
            return LOGGED_CPU if processors <= self.cpus else OTHER_THAN_LOGGED_CPU
        if "gpu" in processors:
            return WRONG_DEVICE
        return UNUSUAL_CPU if processors - {"x64"} else 0.0

    def _dtype_points(self, place: Words) -> float:
        dtype = self.route.dtype.replace("uint8", "int8")
        named = {name for name, words in _DTYPE_WORDS.items() if place & words}
        if not named:
            return 0.0
        return RIGHT_DTYPE if dtype in named else WRONG_DTYPE

    def line_score(self, clue: Clue) -> float:
        """Points for a line that defines or registers the operator's name."""
        points = DEFINITION if clue.role == "definition" else REGISTRATION
        if not clue.exact:
            points += VARIANT_OF_THE_NAME
        if clue.symbol:
            points += NAMES_A_SYMBOL
        return points + self.fit(words_of(clue.symbol))

    def file_score(self, path: str, name: str, clues: Sequence[Clue]) -> float:
        """Points for a file with these lines about ``name``."""
        points = max(self.line_score(clue) for clue in clues)
        if len({clue.role for clue in clues}) > 1:
            points += DEFINES_AND_REGISTERS
        points += self.fit(words_of(path))
        points += _language_points(path)
        points += self._file_name_points(path, name)
        points += _folder_points(path)
        return points

    def _file_name_points(self, path: str, name: str) -> float:
        points = 0.0
        if words_of(name) <= words_of(posixpath.basename(path)):
            points += NAMED_AFTER_THE_OPERATOR
        if self.route.kind in words_of(path):
            points += PATH_NAMES_THE_KIND
        return points

    def names_the_primitive(self, place: Words) -> bool:
        """Whether a place is about the route's kind of work: convolution, say, and not reorder."""
        primitive, _ = self._primitive_and_gradient()
        return words_of(primitive) <= place

    def declaration_score(self, place: Words, clue: Clue) -> float:
        """Points for a line that declares the implementation, given its place's words."""
        points = DECLARATION + self.fit(place)
        if self.names_the_primitive(place):
            points += RIGHT_PRIMITIVE
        if clue.exact:
            points += WHOLE_NAME
        if "_backward" in self.route.operator:
            _, gradient = self._primitive_and_gradient()
            points += EACH_DIRECTION_WORD * len(place & words_of(f"backward {gradient}"))
        return points

    def _primitive_and_gradient(self) -> tuple[str, str]:
        """``convolution`` and ``_data`` for ``convolution_backward_data``."""
        work = self.route.operator if self.route.is_primitive else self.route.kind
        primitive, _, gradient = work.partition("_backward")
        return primitive, gradient


def _instruction_set_points(place: Words, asked: Words) -> float:
    offered = _instruction_sets(place)
    wanted = _instruction_sets(asked)
    if not offered or not wanted:
        return 0.0
    return RIGHT_INSTRUCTION_SET if offered <= wanted else WRONG_INSTRUCTION_SET


def _language_points(path: str) -> float:
    if path.lower().endswith(COMPILED):
        return COMPILED_FILE
    if path.endswith(HEADERS):
        return HEADER_FILE
    return 0.0


def _folder_points(path: str) -> float:
    points = EACH_FOLDER * path.count("/")
    if words_of(path) & _KERNEL_FOLDERS:
        points += KERNEL_FOLDER
    return points
