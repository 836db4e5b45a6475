# mypy: disable-error-code="operator, index, arg-type, union-attr, misc, type-var, call-overload"
"""What a PyTorch operator returns, for traces, which record inputs only, and for IR with missing or dynamic types.

The rules compute with sizes as if all were known. One that meets an unknown raises, and the result stays unknown.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from perfmodel.cost.aten import names as ops
from perfmodel.cost.aten.products import Arguments, per_axis, product, product_kind
from perfmodel.cost.dtypes import dtype_bits
from perfmodel.cost.formulas import Shape, broadcast_shapes, elements, total
from perfmodel.cost.values import MISFIT, Value, names, tensor, tensors, times

SCALAR_TYPES = {
    **dict(
        enumerate(["uint8", "int8", "int16", "int32", "int64", "float16", "float32", "float64"])
    ),
    **{9: "complex64", 10: "complex128", 11: "bool", 15: "bfloat16"},
}
MAX_PIECES = 100_000
_SAME_SHAPE = (
    names("""clone contiguous copy detach alias lift_fresh lift_fresh_copy resolve_conj resolve_neg flip roll data
    empty_like bernoulli uniform normal random exponential slice_scatter select_scatter prelu sort argsort positive
    requires_grad nll_loss_backward""")
    | ops.CASTS
    | ops.LIKE_FILLS
    | ops.SCANS
    | ops.SCATTERS
    | {*ops.SOFTMAXES, *ops.NORMALIZATIONS}
) - {"embedding_dense_backward", "embedding_backward"}
_DTYPE_AT = {
    "_to_copy": 1,
    "convert_element_type": 1,
    "zeros": 1,
    "ones": 1,
    "empty": 1,
    "rand": 1,
    "randn": 1,
}
_DTYPE_AT |= {
    "zeros_like": 1,
    "ones_like": 1,
    "empty_like": 1,
    "full": 2,
    "full_like": 2,
    "scalar_tensor": 1,
}
_DTYPE_AT |= {
    "new_zeros": 2,
    "new_ones": 2,
    "new_full": 3,
    "softmax": 2,
    "log_softmax": 2,
    "sum": -1,
    "mean": -1,
}


def _category(dtype: str) -> int:
    return 0 if dtype == "bool" else 1 if "int" in dtype else 3 if "complex" in dtype else 2


def _wider(first: str, second: str) -> str:
    if _category(first) != _category(second):
        return max(first, second, key=_category)
    if {first, second} in ({"float16", "bfloat16"}, {"uint8", "int8"}):
        return "float32" if "float" in first else "int16"
    return max(first, second, key=dtype_bits)


def promoted(values: Sequence[Value]) -> str | None:
    """PyTorch's type promotion: a number or a tensor without axes decides only if it is of a higher category."""
    ranks: list[str | None] = [None, None, None]
    for value in values:
        if value.form not in ("tensor", "scalar"):
            continue
        if value.dtype is None and value.form == "tensor":
            return None
        rank = 2 if value.form == "scalar" else 1 if value.shape == () else 0
        dtype = value.dtype or "int64"
        dtype = "float32" if rank == 2 and dtype == "float64" else dtype
        ranks[rank] = _wider(ranks[rank] or dtype, dtype)
    return max(filter(None, ranks), key=_category, default=None)


def is_elementwise(name: str, args: Arguments) -> bool:
    """``max`` and ``min`` are elementwise when given two tensors."""
    return name in ops.ELEMENTWISE or (
        name in ("max", "min") and len(args) > 1 and args[1].form == "tensor"
    )


def result_dtype(name: str, args: Arguments) -> str | None:
    """The element type of the first result."""
    if name in ops.TO_BOOL or name in ("any", "all"):
        return "bool"
    if name in ("argmax", "argmin", "argsort", "count_nonzero", "one_hot"):
        return "int64"
    if is_elementwise(name, args):
        dtype = promoted(
            args[1:]
            if name == "where"
            else args[:1]
            if name in ("masked_fill", "dropout")
            else args[:2]
        )
        rounds = name == "div" and len(args) > 2 and args[2].constant in ("floor", "trunc")
        return (
            "float32"
            if dtype and name in ops.TO_FLOAT and _category(dtype) < 2 and not rounds
            else dtype
        )
    if name in ("to", "type_as"):
        if args[1].form == "tensor":
            return args[1].dtype
        chosen = args[2 if args[1].form == "other" and len(args) > 5 else 1]
        return args[0].dtype if chosen.form == "none" else SCALAR_TYPES.get(chosen.integer)
    if (
        name in _DTYPE_AT
        and len(args) > abs(_DTYPE_AT[name])
        and args[_DTYPE_AT[name]].form == "scalar"
    ):
        return SCALAR_TYPES.get(args[_DTYPE_AT[name]].integer)
    if name == "arange":
        return args[-1].dtype if args[-1].form == "tensor" else promoted(args[:-4])
    first = next(tensors(args), None)
    return "int32" if name == "_int_mm" else first.dtype if first else "float32"


def _reshaped(source: Shape | None, target: list[int | None]) -> list[int | None]:
    count, rest = elements(source), elements([size for size in target if size != -1])
    return [
        (count // rest if count is not None and rest else None) if size == -1 else size
        for size in target
    ]


def _pieces(name: str, args: Arguments, shape: list[Any]) -> list[list[Any]]:
    position = 1 if name == "unbind" else 2
    axis = (args[position].integer if len(args) > position else 0) % len(shape)
    length = shape[axis]
    if name != "unbind" and args[1].form == "sequence":
        return [[*shape[:axis], size, *shape[axis + 1 :]] for size in args[1].integers]
    step = (
        1
        if name == "unbind"
        else -(-length // args[1].integer)
        if "chunk" in name
        else args[1].integer
    )
    if length // step > MAX_PIECES:
        raise ValueError("too many")
    middles = [
        [] if name == "unbind" else [min(step, length - start)] for start in range(0, length, step)
    ]
    return [[*shape[:axis], *middle, *shape[axis + 1 :]] for middle in middles]


def _bound(value: Value) -> int | None:
    return None if value.form == "none" else int(value.integer)


def _rearranged(name: str, args: Arguments, shape: list[Any]) -> Sequence[int | None] | None:
    """The shape after an operator that moves, adds, drops or resizes axes."""
    axis: Any = args[1].integer if len(args) > 1 else None
    match name:
        case "t" | "T" | "numpy_T":
            shape.reverse()
        case "transpose" | "swapaxes" | "swapdims" | "mT":
            first, second = (-1, -2) if name == "mT" else (axis, args[2].integer)
            shape[first], shape[second] = shape[second], shape[first]
        case "permute":
            return [shape[axis] for axis in args[1].integers]
        case "unsqueeze":
            shape.insert(axis % (len(shape) + 1), 1)
        case "squeeze":
            chosen = (
                {axis % len(shape) for axis in args[1].integers}
                if len(args) > 1
                else range(len(shape))
            )
            return [size for axis, size in enumerate(shape) if axis not in chosen or int(size) != 1]
        case "flatten":
            first, last = axis % len(shape), args[2].integer % len(shape) + 1
            shape[first:last] = [elements(shape[first:last])]
        case "unflatten":
            axis %= len(shape)
            shape[axis : axis + 1] = _reshaped((shape[axis],), args[2].integers)
        case "expand" | "broadcast_to":
            sizes = args[1].integers
            return [
                shape[axis - len(sizes)] if size == -1 else size for axis, size in enumerate(sizes)
            ]
        case "repeat" | "tile":
            counts = args[1].integers
            shape, counts = (
                [1] * (len(counts) - len(shape)) + shape,
                [1] * (len(shape) - len(counts)) + counts,
            )
            return [times(*pair) for pair in zip(shape, counts, strict=True)]
        case "select":
            del shape[axis]
        case "slice":
            shape[axis] = shape[axis] and len(range(shape[axis])[slice(*map(_bound, args[2:5]))])
        case "narrow":
            shape[axis] = args[3].integer
        case "index_select":
            shape[axis] = args[2].size
        case "topk":
            shape[args[2].integer] = args[1].integer
        case "glu":
            shape[axis] //= 2
        case "embedding":
            return [*args[1].shape, shape[-1]]
        case "embedding_dense_backward" | "embedding_backward":
            return [args[2].integer, shape[-1]]
        case "index" | "_unsafe_index" if all(item.dtype == "int64" for item in args[1].items):
            return [
                *broadcast_shapes(*(item.shape for item in args[1].items)),
                *shape[len(args[1].items) :],
            ]
        case _ if "pad" in name:
            for position, amount in enumerate(args[1].integers):
                shape[-1 - position // 2] += amount
        case _ if "upsample" in name:
            rank = int(name.removesuffix("_backward")[-2])
            if name.endswith("_backward"):
                return args[2].integers
            scaled = zip(shape[-rank:], args[-1].items or (), strict=True)
            shape[-rank:] = args[1].integers or [
                int(size * scale.constant) for size, scale in scaled
            ]
        case _ if name in ops.ADAPTIVE_POOLS:
            shape[-int(name[-2]) :] = per_axis(args[1], int(name[-2]))
        case _ if name in ops.WINDOW_POOLS:
            return _pooled(name, args, shape)
        case _ if name in ops.REDUCTIONS:
            return _reduced(name, args, shape)
        case _:
            return None
    return shape


def _pooled(name: str, args: Arguments, shape: list[Any]) -> list[Any]:
    rank = int(name[len("max_pool")])
    window, padding = per_axis(args[1], rank), per_axis(args[3], rank)
    stride = window if args[2].integers == [] else per_axis(args[2], rank)
    dilation, ceiling = (
        (per_axis(args[4], rank), args[5]) if name.startswith("max") else ([1] * rank, args[4])
    )
    for axis in range(-rank, 0):
        if (size := shape[axis]) is not None:
            room = size + 2 * padding[axis] - dilation[axis] * (window[axis] - 1) - 1
            steps = -(-room // stride[axis]) if ceiling.constant else room // stride[axis]
            shape[axis] = steps + (steps * stride[axis] < size + padding[axis])
    return shape


def _reduced(name: str, args: Arguments, shape: list[Any]) -> list[Any]:
    rest = [arg for arg in args[2 if "norm" in name else 1 :] if arg.form != "tensor"]
    if len(rest) < 2 and not (rest and rest[0].form == "sequence"):
        return []
    axes = [] if rest[0].form == "none" else rest[0].integers
    chosen = {axis % max(1, len(shape)) for axis in axes} or range(len(shape))
    keeps = int(rest[2 if name.startswith(("var", "std")) else 1].constant)
    return [
        1 if axis in chosen else size
        for axis, size in enumerate(shape)
        if keeps or axis not in chosen
    ]


def _shape(name: str, args: Arguments) -> Sequence[int | None] | None:
    if (
        name in ("nll_loss_backward", "gather", "view_as", "reshape_as", "expand_as")
        or name in ops.POOL_GRADIENTS
    ):
        return args[2 if name == "gather" else 1].shape
    if name in _SAME_SHAPE:
        return args[0].shape
    if name != "glu" and is_elementwise(name, args):
        return broadcast_shapes(*(arg.shape for arg in args if arg.form == "tensor"))
    if name in ("view", "reshape", "_unsafe_view", "_reshape_alias"):
        return _reshaped(args[0].shape, args[1].integers)
    if name in ("zeros", "ones", "full", "empty", "empty_strided", "rand", "randn"):
        return args[0].integers
    if name in ops.NEW_FILLS or name in (
        "as_strided",
        "new_empty",
        "slice_backward",
        "select_backward",
    ):
        return args[1].integers
    if name == "scalar_tensor" or (name == "tensor" and args[0].form == "scalar"):
        return []
    if name == "arange":
        numbers = [arg.constant for arg in args[: -1 if args[-1].form == "tensor" else -4]]
        start, stop, step = [0, *numbers, 1] if len(numbers) == 1 else [*numbers, 1][:3]
        return [max(0, math.ceil((stop - start) / step))]
    if name in ops.LOSSES or name.startswith("nll_loss"):
        reduction = next(arg for arg in args[2:] if arg.form == "scalar")
        return [] if int(reduction.constant) else args[1].shape
    if name in ("cat", "concat", "concatenate", "_cat", "stack"):
        parts = [
            list(item.shape) for item in args[0].items if name == "stack" or item.shape != (0,)
        ]
        shape, axis = parts[0], args[1].integer
        if name == "stack":
            shape.insert(axis % (len(shape) + 1), len(parts))
        else:
            shape[axis] = total(part[axis] for part in parts)
        return shape
    return _rearranged(name, args, list(args[0].shape))


def aten_results(name: str, args: Arguments) -> list[Value]:
    """The results of an operator, as far as its arguments tell them. By-products, such as a mean, are left out."""
    dtype = None
    try:
        dtype = result_dtype(name, args)
        if product_kind(name):
            return [tensor(shape, dtype) for shape in product(name, args).shapes]
        if name in ("unbind", "chunk", "unsafe_chunk") or "split" in name.removeprefix(
            "tensor_split"
        ):
            pieces = _pieces(name, args, list(args[0].shape))
            return [Value(form="sequence", items=tuple(tensor(piece, dtype) for piece in pieces))]
        shape = _shape(name, args)
    except (*MISFIT, StopIteration):
        return [tensor(None, dtype)]
    if shape is not None and any(size is not None and size < 0 for size in shape):
        shape = None
    results = [tensor(shape, dtype)]
    if (
        name in ("sort", "topk")
        or name.endswith("_with_indices")
        or name.startswith("adaptive_max")
        or (name in ("max", "min") and len(args) > 2)
    ):
        results.append(tensor(shape, "int64"))
    elif name in ("var_mean", "std_mean", "aminmax", "native_dropout"):
        results.append(tensor(shape, "bool" if name == "native_dropout" else dtype))
    return results
