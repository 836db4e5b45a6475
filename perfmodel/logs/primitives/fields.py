"""The fields that describe a primitive. Two of them carry the cost:

- ``tensors`` gives each one's role, type and layout: ``src:f32::blocked:ab wei:f32::blocked:ba``;
- ``problem`` gives the sizes, as shapes (``8x64:64x32``) or by name (``mb8ic64oc32``). There ``mb``
  is the batch, ``g`` the groups, ``ic`` and ``oc`` the channels in and out, and ``ih``, ``oh`` and
  ``kh`` the height of the input, output and kernel (likewise ``w`` and ``d``).
"""

from __future__ import annotations

import re
from typing import NamedTuple

from perfmodel.cost.formulas import Shape

_KINDS = {
    "matmul": "matmul gemm gemm_api inner_product",
    "convolution": "convolution deconvolution",
    "reorder": "reorder",
    "elementwise": "eltwise binary sum prelu",
    "reduction": "reduction",
    "softmax": "softmax softmax_v2 logsoftmax",
    "normalization": (
        "batch_normalization layer_normalization layer_normalization_v2 group_normalization lrn"
    ),
    "pooling": "pooling pooling_v2 resampling",
    "copy": "concat shuffle",
}
KIND_OF = {
    primitive: kind for kind, primitives in _KINDS.items() for primitive in primitives.split()
}
_SIZE = r"(?:-?\d{1,19}|\*)"
_DIMENSIONS = re.compile(rf"{_SIZE}(?:x{_SIZE})*(?:[: ]{_SIZE}(?:x{_SIZE})*)*")
_NAMED_SIZE = re.compile(rf"([a-z]+)({_SIZE})")
_TENSOR = re.compile(r"([a-z_]+?\d?)[_:](undef|(?:bf|[fsu])\d+(?:_e\dm\d)?|e8m0|boolean):(\S*)")
_TENSOR_0X = re.compile(r"(in|out):([a-z]+\d+)_(\S*)")
_OPTION_WITH_COMMA = re.compile(r"(:-?\d+),(\d+)")

Sizes = dict[str, int | None]


class Primitive(NamedTuple):
    """The fields of a line, from the engine to the problem."""

    engine: str
    name: str
    implementation: str
    propagation: str
    tensors: str
    attributes: str
    auxiliary: str
    problem: str


class Tensor(NamedTuple):
    """An entry of the field ``tensors``."""

    role: str
    dtype: str
    layout: str


def _size(text: str) -> int | None:
    return None if text == "*" or text.startswith("-") else int(text)  # a size left to run time


def named_sizes(problem: str) -> Sizes:
    """The sizes of a problem such as ``mb8ic64oc32``."""
    return {name: _size(size) for name, size in _NAMED_SIZE.findall(problem)}


def spatial(sizes: Sizes, prefix: str) -> Shape:
    """The depth, height and width of the input (``i``), output (``o``) or kernel (``k``)."""
    return tuple(sizes[prefix + axis] for axis in "dhw" if prefix + axis in sizes)


def listed_shapes(problem: str) -> list[Shape]:
    """The shapes of a problem such as ``8x64:64x32``. Empty if it gives its sizes by name."""
    if not _DIMENSIONS.fullmatch(problem):
        return []
    return [tuple(map(_size, shape.split("x"))) for shape in re.split("[: ]", problem)]


def listed_tensors(primitive: Primitive) -> list[Tensor]:
    """The primitive's tensors, without those that it leaves undefined."""
    found = _TENSOR.findall(primitive.tensors) or _TENSOR_0X.findall(primitive.tensors)
    if found:
        return [Tensor(*tensor) for tensor in found if tensor[1] != "undef"]
    # MKL-DNN 0.x names layouts only. Its integer kernels say so in their names, but not which types
    # they take.
    dtype = "" if re.search("int8|[usx]8|bf16|s16", primitive.implementation) else "f32"
    roles = re.findall(r"\bf(src|wei|bia|dst|data|diff):(\S+)", primitive.tensors)
    return [Tensor(role, dtype, layout) for role, layout in roles if layout != "undef"]


def tensor_of(tensors: list[Tensor], *roles: str) -> Tensor:
    """The first tensor, or gradient, with one of these roles. Its fields are empty if none has."""
    for tensor in tensors:
        if tensor.role.removeprefix("diff_") in roles:
            return tensor
    return Tensor(role="", dtype="", layout="")


def without_decimal_commas(description: str) -> str:
    """The fields, with a point in options such as ``alpha:0,5``. The problem is left alone."""
    fields, comma, problem = description.rpartition(",")
    return _OPTION_WITH_COMMA.sub(r"\1.\2", fields) + comma + problem
