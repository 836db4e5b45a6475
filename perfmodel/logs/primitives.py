"""The work of a oneDNN primitive, from the fields that describe it. ZenDNN up to 5.1 prints the same fields."""

from __future__ import annotations

import re
from typing import NamedTuple

from perfmodel.cost import Shape, broadcast_shapes, convolution_flops, elements, tensor_bytes, total
from perfmodel.logs.products import Fused, known_dtype, operands, product, with_fused
from perfmodel.logs.records import Work, path_name

_KINDS = {
    "matmul": "matmul gemm gemm_api inner_product",
    "convolution": "convolution deconvolution",
    "reorder": "reorder",
    "elementwise": "eltwise binary sum prelu",
    "reduction": "reduction",
    "softmax": "softmax softmax_v2 logsoftmax",
    "normalization": "batch_normalization layer_normalization layer_normalization_v2 group_normalization lrn",
    "pooling": "pooling pooling_v2 resampling",
    "copy": "concat shuffle",
}
_KIND_OF = {
    primitive: kind for kind, primitives in _KINDS.items() for primitive in primitives.split()
}
_HIDE_PRODUCTS = ("rnn", "sdpa", "attention", "gated_mlp")
_SIZE = r"(?:-?\d{1,19}|\*)"
_DIMENSIONS = re.compile(rf"{_SIZE}(?:x{_SIZE})*(?:[: ]{_SIZE}(?:x{_SIZE})*)*")
_NAMED_SIZE = re.compile(rf"([a-z]+)({_SIZE})")
_TENSOR = re.compile(r"([a-z_]+?\d?)[_:](undef|(?:bf|[fsu])\d+(?:_e\dm\d)?|e8m0|boolean):(\S*)")
_TENSOR_0X = re.compile(r"(in|out):([a-z]+\d+)_(\S*)")
_POST_OPS = re.compile(r"post[-_]ops:'?([^ ']*)")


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


class _Tensor(NamedTuple):
    role: str
    dtype: str
    layout: str


def _size(text: str) -> int | None:
    return None if text == "*" or text.startswith("-") else int(text)  # a size left to run time


def _shapes(problem: str) -> list[Shape]:
    if not _DIMENSIONS.fullmatch(problem):
        return []
    return [tuple(map(_size, shape.split("x"))) for shape in re.split("[: ]", problem)]


def _tensors(primitive: Primitive) -> list[_Tensor]:
    found = _TENSOR.findall(primitive.tensors) or _TENSOR_0X.findall(primitive.tensors)
    if found:
        return [_Tensor(*tensor) for tensor in found if tensor[1] != "undef"]
    # MKL-DNN 0.x names layouts only. Its integer kernels say so in their names, but not which types they take.
    dtype = "" if re.search("int8|[usx]8|bf16|s16", primitive.implementation) else "f32"
    roles = re.findall(r"\bf(src|wei|bia|dst|data|diff):(\S+)", primitive.tensors)
    return [_Tensor(role, dtype, layout) for role, layout in roles if layout != "undef"]


def _find(tensors: list[_Tensor], *roles: str) -> _Tensor:
    return next((t for t in tensors if t.role.removeprefix("diff_") in roles), _Tensor("", "", ""))


def _order(tensor: _Tensor) -> str:
    """``plain``, ``transposed`` in its last two axes, or ``packed`` in blocks."""
    tag = re.search(r"blocked:(\w{2,})", tensor.layout)
    if tag and not tag[1].islower():
        return "packed"
    return "transposed" if tag and tag[1][-1] < max(tag[1]) else "plain"


def _masked(result: Shape, mask: str) -> Shape:
    return tuple(size for axis, size in enumerate(result) if int(mask) >> axis & 1)


def _fused(
    primitive: Primitive, tensors: list[_Tensor], result: Shape, channels: int | None
) -> list[Fused]:
    fused = []
    if (bias := _find(tensors, "bia")).role:
        mask = re.search(r"_mask(\d{1,4})", bias.layout)
        fused.append(
            Fused(
                "bias", tensor_bytes(_masked(result, mask[1]) if mask else (channels,), bias.dtype)
            )
        )
    listed = _POST_OPS.search(primitive.attributes)
    for step in filter(None, re.split(r"\+(?=[a-z])|;", listed[1]) if listed else []):
        name, *options = step.split(":")
        operand: int | None = 0
        if name == "sum":
            operand = tensor_bytes(result, _find(tensors, "dst").dtype)
        elif name.startswith("binary") and options:
            mask_text = options[1] if len(options) > 1 and options[1].isdecimal() else "0"
            operand = tensor_bytes(_masked(result, mask_text[:4]), options[0])
        fused.append(Fused(name.removeprefix("eltwise_").removeprefix("binary_"), operand))
    return fused


def _matmul(
    primitive: Primitive, tensors: list[_Tensor], sizes: dict[str, int | None]
) -> Work | None:
    source, weights = _find(tensors, "src", "src_a"), _find(tensors, "wei", "src_b")
    transb = _order(weights) == "transposed"
    if primitive.name == "inner_product" and {"mb", "ic", "oc"} <= sizes.keys():
        depth = elements([sizes.get(axis, 1) for axis in ("ic", "id", "ih", "iw")])
        shapes = operands(sizes["mb"], sizes["oc"], depth)
        transb = _order(weights) == "plain"  # its weights are outputs × inputs
    elif {"m", "n", "k"} <= sizes.keys():
        shapes = operands(sizes["m"], sizes["n"], sizes["k"], sizes.get("b", 1), sizes.get("b", 1))
    else:
        shapes = _shapes(primitive.problem)
    if len(shapes) not in (2, 3) or min(map(len, shapes)) < 2:
        return None
    left, right = shapes[:2]
    batch = broadcast_shapes(left[:-2], right[:-2])
    if batch is None or len({left[-1], right[-2]} - {None}) > 1:
        return None
    fused = _fused(primitive, tensors, (*batch, left[-2], right[-1]), right[-1])
    work = product(
        primitive.name,
        left,
        right,
        [source.dtype, weights.dtype, _find(tensors, "dst").dtype],
        fused,
    )
    marks = ["packed" * (_order(weights) == "packed")]
    if weights.dtype != source.dtype and not {source.dtype, weights.dtype} <= {"u8", "s8"}:
        marks.append(f"{known_dtype(weights.dtype)}-weights")
    return work._replace(
        code_path=path_name(*marks, transa=_order(source) == "transposed", transb=transb)
    )


def _spatial(sizes: dict[str, int | None], prefix: str) -> Shape:
    return tuple(sizes[prefix + axis] for axis in "dhw" if prefix + axis in sizes)


def _convolution(
    primitive: Primitive, tensors: list[_Tensor], sizes: dict[str, int | None]
) -> Work | None:
    inputs, outputs, kernel = (_spatial(sizes, prefix) for prefix in "iok")
    if not ({"mb", "ic", "oc"} <= sizes.keys() and len(inputs) == len(outputs) == len(kernel) > 0):
        return None
    batch, ins, outs, groups = sizes["mb"], sizes["ic"], sizes["oc"], sizes.get("g") or 1
    result = (batch, outs, *outputs)
    shapes = {
        "src": (batch, ins, *inputs),
        "wei": (outs, ins and ins // groups, *kernel),
        "dst": result,
    }
    swept = inputs if primitive.name == "deconvolution" else outputs
    work = Work(
        primitive.name,
        "convolution",
        known_dtype(_find(tensors, "src").dtype),
        primitive.problem,
        batch=batch,
        matrix_flops=convolution_flops(batch, ins, outs, swept, kernel, groups),
        bytes=total(
            tensor_bytes(shape, _find(tensors, role).dtype) for role, shape in shapes.items()
        ),
    )
    if _find(tensors, "src_fused").role or re.search(r"\bdw[:_]k", primitive.attributes):
        work = work._replace(matrix_flops=None, bytes=None)  # a second convolution is fused on
    return with_fused(work, elements(result), _fused(primitive, tensors, result, outs))


def _moved(
    primitive: Primitive, tensors: list[_Tensor], sizes: dict[str, int | None]
) -> list[tuple[Shape, str]]:
    """The shape and type of each tensor that a primitive without products reads or writes. The result is last."""
    shapes = _shapes(primitive.problem)
    if not shapes and {"mb", "ic"} <= sizes.keys():
        lead = (sizes["mb"], sizes["ic"])
        shapes = [
            lead + _spatial(sizes, "i"),
            lead + (_spatial(sizes, "o") or _spatial(sizes, "i")),
        ]
    dtypes = [t.dtype for t in tensors if not re.search("ws|stats|scale|shift|diff", t.role)]
    dtypes = dtypes or [t.dtype for t in tensors]
    if not shapes or not dtypes:
        return []
    sources = sum(t.role.startswith("src") for t in tensors)
    if primitive.name == "sum":
        shapes = shapes[:1] * (sources + 1)
    elif primitive.name == "concat" and len(shapes) == sources:
        shapes.append((total(map(elements, shapes)),))
    elif primitive.name == "prelu" or (primitive.name == "binary" and len(shapes) == sources):
        shapes.append(broadcast_shapes(*shapes) or (None,))
    elif len(shapes) == 1:
        shapes *= 2
    if primitive.propagation.startswith("backward") and _KIND_OF[primitive.name] not in (
        "pooling",
        "copy",
    ):
        shapes.append(shapes[0])  # the forward data is read as well as the gradient
    result = _find(tensors, "dst", "out").dtype or dtypes[0]
    return list(
        zip(shapes, [*(dtypes + dtypes[:1] * len(shapes))[: len(shapes) - 1], result], strict=True)
    )


def _other(primitive: Primitive, tensors: list[_Tensor], sizes: dict[str, int | None]) -> Work:
    kind = _KIND_OF.get(primitive.name, "other")
    dtype = known_dtype(tensors[0].dtype) if tensors else ""
    algorithm = re.search(
        r"alg:(?:eltwise_|binary_|reduction_|pooling_)?(\w+)", primitive.auxiliary
    )
    work = Work(
        primitive.name, kind, dtype, primitive.problem + (f" {algorithm[1]}" if algorithm else "")
    )
    if primitive.name in _HIDE_PRODUCTS:
        return work
    moved = _moved(primitive, tensors, sizes) if kind != "other" else []
    if not moved:
        return work._replace(matrix_flops=0)
    flops = None
    if kind in ("reorder", "copy"):
        flops = 0
    elif kind == "elementwise":
        flops = elements((*moved[-1][0], max(len(moved) - 2, 1)))
    elif kind == "reduction":
        flops = elements(moved[0][0])
    return work._replace(
        matrix_flops=0, flops=flops, bytes=total(tensor_bytes(*tensor) for tensor in moved)
    )


def primitive_work(primitive: Primitive, library: str) -> Work | None:
    """The work that the fields describe, or None if they do not hold together."""
    if not re.fullmatch(r"\w+", primitive.name) or not re.fullmatch(
        r"[\w*:;. +-]*", primitive.problem
    ):
        return None
    tensors = _tensors(primitive)
    sizes = {name: _size(size) for name, size in _NAMED_SIZE.findall(primitive.problem)}
    read = {"matmul": _matmul, "convolution": _convolution}.get(
        _KIND_OF.get(primitive.name, ""), _other
    )
    work = read(primitive, tensors, sizes)
    if work is None:
        return None
    backward = primitive.propagation if primitive.propagation.startswith("backward") else ""
    return work._replace(
        operator=path_name(primitive.name, backward).replace(" ", "_"),
        implementation=primitive.implementation,
        code_path=path_name(primitive.implementation or primitive.name, backward, work.code_path),
        library=library,
        device="gpu" if "gpu" in primitive.engine else "cpu",
    )
