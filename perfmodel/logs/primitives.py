"""The work of a oneDNN primitive, from the fields that describe it.

ZenDNN up to 5.1 prints the same fields. Two of them carry the cost:

- ``tensors`` gives each one's role, type and layout: ``src:f32::blocked:ab wei:f32::blocked:ba``;
- ``problem`` gives the sizes, as shapes (``8x64:64x32``) or by name (``mb8ic64oc32``). There ``mb``
  is the batch, ``g`` the groups, ``ic`` and ``oc`` the channels in and out, and ``ih``, ``oh`` and
  ``kh`` the height of the input, output and kernel (likewise ``w`` and ``d``).
"""

from __future__ import annotations

import re
from typing import NamedTuple

from perfmodel.cost import Shape, broadcast_shapes, convolution_flops, elements, tensor_bytes, total
from perfmodel.logs.products import (
    Fused,
    grouped_product,
    known_dtype,
    operands,
    product,
    with_fused,
)
from perfmodel.logs.records import Work, path_name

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
_ALGORITHM = re.compile(r"alg:(?:eltwise_|binary_|reduction_|pooling_)?(\w+)")
_OPTION_WITH_COMMA = re.compile(r"(:-?\d+),(\d+)")
_SPARSE = re.compile(r"sparse:(?!grouped)")
_FLOPS_PER_INPUT = {"reduction": 1, "softmax": 5, "normalization": 7}  # see docs/costs.md
_FLOPS_PER_INPUT_BACKWARD = {"softmax": 4, "normalization": 12}
_SIDE_TENSOR = re.compile("ws|stats|scale|shift|diff")

_Sizes = dict[str, int | None]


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
    # MKL-DNN 0.x names layouts only. Its integer kernels say so in their names, but not which types
    # they take.
    dtype = "" if re.search("int8|[usx]8|bf16|s16", primitive.implementation) else "f32"
    roles = re.findall(r"\bf(src|wei|bia|dst|data|diff):(\S+)", primitive.tensors)
    return [_Tensor(role, dtype, layout) for role, layout in roles if layout != "undef"]


def _find(tensors: list[_Tensor], *roles: str) -> _Tensor:
    """The first tensor, or gradient, with one of these roles. Its fields are empty if none has."""
    for tensor in tensors:
        if tensor.role.removeprefix("diff_") in roles:
            return tensor
    return _Tensor(role="", dtype="", layout="")


def _order(tensor: _Tensor) -> str:
    """``plain``, ``transposed`` in its last two axes, or ``packed`` in blocks."""
    tag = re.search(r"blocked:(\w{2,})", tensor.layout)
    if tag is None:
        return "plain"
    axes = tag[1]  # from the outermost in memory; a capital is an axis that is split in blocks
    if not axes.islower():
        return "packed"
    return "plain" if axes[-1] == max(axes) else "transposed"


def _masked(result: Shape, mask: int) -> Shape:
    """The shape of an operand that has those axes of the result whose bits are set."""
    return tuple(size for axis, size in enumerate(result) if mask & (1 << axis))


def _post_op(step: str, result: Shape, result_dtype: str) -> Fused:
    """A post-op such as ``eltwise_relu``, ``sum`` or ``binary_add:f32:2`` (a type and a mask)."""
    name, *options = step.split(":")
    operand_bytes: int | None = 0
    if name == "sum":
        operand_bytes = tensor_bytes(result, result_dtype)
    elif name.startswith("binary") and options:
        has_mask = len(options) > 1 and options[1].isdecimal()
        mask = int(options[1][:4]) if has_mask else 0
        operand_bytes = tensor_bytes(_masked(result, mask), options[0])
    elif name == "prelu":  # its weights are float32, and its option is their mask
        mask = int(options[0][:4]) if options and options[0].isdecimal() else 0
        operand_bytes = tensor_bytes(_masked(result, mask), "f32")
    return Fused(name.removeprefix("eltwise_").removeprefix("binary_"), operand_bytes)


def _fused(
    primitive: Primitive, tensors: list[_Tensor], *, result: Shape, channels: int | None
) -> list[Fused]:
    """The bias and the post-ops."""
    fused = []
    bias = _find(tensors, "bia")
    if bias.role:
        mask = re.search(r"_mask(\d{1,4})", bias.layout)
        shape = _masked(result, int(mask[1])) if mask else (channels,)
        fused.append(Fused("bias", tensor_bytes(shape, bias.dtype)))
    return fused + _post_ops(primitive, tensors, result)


def _post_ops(primitive: Primitive, tensors: list[_Tensor], result: Shape) -> list[Fused]:
    post_ops = _POST_OPS.search(primitive.attributes)
    steps = re.split(r"\+(?=[a-z])|;", post_ops[1]) if post_ops else []
    return [_post_op(step, result, _find(tensors, "dst").dtype) for step in steps if step]


def _is_inner_product(primitive: Primitive, sizes: _Sizes) -> bool:
    return primitive.name == "inner_product" and {"mb", "ic", "oc"} <= sizes.keys()


def _matmul_shapes(primitive: Primitive, sizes: _Sizes) -> list[Shape]:
    if _is_inner_product(primitive, sizes):
        depth = elements([sizes.get(axis, 1) for axis in ("ic", "id", "ih", "iw")])
        return operands(sizes["mb"], sizes["oc"], depth)
    if {"m", "n", "k"} <= sizes.keys():
        batch = sizes.get("b", 1)
        return operands(sizes["m"], sizes["n"], sizes["k"], left=batch, right=batch)
    return _shapes(primitive.problem)


def _matmul_route(source: _Tensor, weights: _Tensor, *, is_inner_product: bool) -> str:
    marks = []
    if _order(weights) == "packed":
        marks.append("packed")
    both_are_int8 = {source.dtype, weights.dtype} <= {"u8", "s8"}
    if weights.dtype != source.dtype and not both_are_int8:
        marks.append(f"{known_dtype(weights.dtype)}-weights")
    # An inner product's weights are outputs × inputs, so its plain ones are a transposed operand.
    transposed = "plain" if is_inner_product else "transposed"
    return path_name(
        *marks, transa=_order(source) == "transposed", transb=_order(weights) == transposed
    )


def _matmul(primitive: Primitive, tensors: list[_Tensor], sizes: _Sizes) -> Work | None:
    shapes = _matmul_shapes(primitive, sizes)
    if len(shapes) not in (2, 3) or min(map(len, shapes)) < 2:
        return None
    left, right = shapes[:2]
    batch = broadcast_shapes(left[:-2], right[:-2])
    known_depths = {left[-1], right[-2]} - {None}
    if batch is None or len(known_depths) > 1:
        return None
    source = _find(tensors, "src", "src_a")
    weights = _find(tensors, "wei", "src_b")
    dtypes = [source.dtype, weights.dtype, _find(tensors, "dst").dtype]
    is_grouped = "grouped" in source.layout and len(left) == 2 and len(right) == 3
    result = (left[-2], right[-1]) if is_grouped else (*batch, left[-2], right[-1])
    fused = _fused(primitive, tensors, result=result, channels=right[-1])
    if is_grouped:
        work = grouped_product(primitive.name, left, right, dtypes, fused)
    else:
        work = product(primitive.name, left, right, dtypes, fused)
    if _SPARSE.search(primitive.tensors):  # the log does not tell how many entries it holds
        work = work._replace(matrix_flops=None, flops=None, bytes=None)
    route = _matmul_route(source, weights, is_inner_product=_is_inner_product(primitive, sizes))
    return work._replace(code_path=route)


def _spatial(sizes: _Sizes, prefix: str) -> Shape:
    return tuple(sizes[prefix + axis] for axis in "dhw" if prefix + axis in sizes)


def _convolution(primitive: Primitive, tensors: list[_Tensor], sizes: _Sizes) -> Work | None:
    inputs, outputs, kernel = (_spatial(sizes, prefix) for prefix in "iok")
    if not ({"mb", "ic", "oc"} <= sizes.keys() and len(inputs) == len(outputs) == len(kernel) > 0):
        return None
    batch, ins, outs = sizes["mb"], sizes["ic"], sizes["oc"]
    groups = sizes.get("g") or 1
    ins_per_group = None if ins is None else ins // groups
    result = (batch, outs, *outputs)
    shapes = {
        "src": (batch, ins, *inputs),
        "wei": (outs, ins_per_group, *kernel),
        "dst": result,
    }
    swept = inputs if primitive.name == "deconvolution" else outputs
    flops = convolution_flops(batch, ins, outs, swept, kernel, groups)
    work = Work(
        operator=primitive.name,
        kind="convolution",
        dtype=known_dtype(_find(tensors, "src").dtype),
        weight_dtype=known_dtype(_find(tensors, "wei").dtype),
        shape=primitive.problem,
        batch=batch,
        matrix_flops=flops,
        flops=flops,
        bytes=total(
            tensor_bytes(shape, _find(tensors, role).dtype) for role, shape in shapes.items()
        ),
    )
    if _find(tensors, "src_fused").role or re.search(r"\bdw[:_]k", primitive.attributes):
        # A second convolution is fused on.
        work = work._replace(matrix_flops=None, flops=None, bytes=None)
    fused = _fused(primitive, tensors, result=result, channels=outs)
    return with_fused(work, elements(result), fused)


def _moved_shapes(primitive: Primitive, sizes: _Sizes, *, sources: int) -> list[Shape]:
    """The shape of each tensor that a primitive without products touches. The result is last."""
    shapes = _shapes(primitive.problem)
    if not shapes and {"mb", "ic"} <= sizes.keys():
        inputs = _spatial(sizes, "i")
        outputs = _spatial(sizes, "o") or inputs
        shapes = [(sizes["mb"], sizes["ic"], *spatial) for spatial in (inputs, outputs)]
    if not shapes:
        return []
    lacks_result = len(shapes) == sources
    if primitive.name == "sum":
        shapes = [shapes[0] for _ in range(sources + 1)]
    elif primitive.name == "concat" and lacks_result:
        shapes.append((total(map(elements, shapes)),))
    elif primitive.name == "prelu" or (primitive.name == "binary" and lacks_result):
        shapes.append(broadcast_shapes(*shapes) or (None,))
    elif len(shapes) == 1:
        shapes.append(shapes[0])
    is_backward = primitive.propagation.startswith("backward")
    if is_backward and _KIND_OF[primitive.name] not in ("pooling", "copy"):
        shapes.append(shapes[0])  # the forward data is read as well as the gradient
    return shapes


def _moved_bytes(shapes: list[Shape], tensors: list[_Tensor]) -> int | None:
    """The inputs take the listed types in turn, and the first type once those run out."""
    main_tensors = [tensor for tensor in tensors if not _SIDE_TENSOR.search(tensor.role)]
    dtypes = [tensor.dtype for tensor in main_tensors or tensors]
    *inputs, result = shapes
    moved = [tensor_bytes(result, _find(tensors, "dst", "out").dtype or dtypes[0])]
    for place, shape in enumerate(inputs):
        moved.append(tensor_bytes(shape, dtypes[place] if place < len(dtypes) else dtypes[0]))
    return total(moved)


def _operations(primitive: Primitive, shapes: list[Shape], sizes: _Sizes) -> int | None:
    kind = _KIND_OF[primitive.name]
    *inputs, result = shapes
    if kind in ("reorder", "copy"):
        return 0
    if kind == "elementwise":
        for_each_element = max(len(inputs) - 1, 1)
        return elements((*result, for_each_element))
    if kind == "pooling":
        window = _spatial(sizes, "k")
        return elements((*result, *window)) if window else None
    if primitive.name == "lrn":
        return None
    is_backward = primitive.propagation.startswith("backward")
    per_input = _FLOPS_PER_INPUT_BACKWARD if is_backward else _FLOPS_PER_INPUT
    return elements((*shapes[0], per_input.get(kind)))


def _other(primitive: Primitive, tensors: list[_Tensor], sizes: _Sizes) -> Work:
    kind = _KIND_OF.get(primitive.name, "other")
    dtype = known_dtype(tensors[0].dtype) if tensors else ""
    shape = primitive.problem
    if algorithm := _ALGORITHM.search(primitive.auxiliary):
        shape += f" {algorithm[1]}"
    work = Work(operator=primitive.name, kind=kind, dtype=dtype, shape=shape)
    if primitive.name in _HIDE_PRODUCTS:
        return work
    work = work._replace(matrix_flops=0)
    if kind == "other" or not tensors:
        return work
    sources = sum(tensor.role.startswith("src") for tensor in tensors)
    shapes = _moved_shapes(primitive, sizes, sources=sources)
    if not shapes:
        return work
    flops = _operations(primitive, shapes, sizes)
    work = work._replace(flops=flops, bytes=_moved_bytes(shapes, tensors))
    return with_fused(work, elements(shapes[-1]), _post_ops(primitive, tensors, shapes[-1]))


def without_decimal_commas(description: str) -> str:
    """The fields, with a point in options such as ``alpha:0,5``. The problem is left alone."""
    fields, comma, problem = description.rpartition(",")
    return _OPTION_WITH_COMMA.sub(r"\1.\2", fields) + comma + problem


def primitive_work(primitive: Primitive, library: str) -> Work | None:
    """The work that the fields describe, or None if they do not hold together."""
    if not re.fullmatch(r"\w+", primitive.name):
        return None
    if not re.fullmatch(r"[\w*:;. +-]*", primitive.problem):
        return None
    tensors = _tensors(primitive)
    sizes = {name: _size(size) for name, size in _NAMED_SIZE.findall(primitive.problem)}
    kind = _KIND_OF.get(primitive.name)
    if kind == "matmul":
        work = _matmul(primitive, tensors, sizes)
    elif kind == "convolution":
        work = _convolution(primitive, tensors, sizes)
    else:
        work = _other(primitive, tensors, sizes)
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
