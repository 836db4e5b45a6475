"""What a PyTorch operator returns: traces record inputs only, and IR can lack types.

A rule that needs a size which is unknown raises, and the result then stays unknown.
"""

from __future__ import annotations

import math

from perfmodel.cost.aten import axes
from perfmodel.cost.aten import names as ops
from perfmodel.cost.aten.arguments import Arguments
from perfmodel.cost.aten.outputs import split_outputs
from perfmodel.cost.aten.products import product, product_kind
from perfmodel.cost.aten.promotion import is_elementwise, promoted, result_dtype
from perfmodel.cost.formulas import Sizes, broadcast_shapes, total
from perfmodel.cost.values import MISFIT, Value, known, names, tensor

__all__ = ["aten_results", "gives_pieces", "is_elementwise", "promoted", "result_dtype"]

_SHAPED_LIKE_FIRST = names("""
    clone contiguous copy detach alias lift_fresh lift_fresh_copy resolve_conj resolve_neg flip roll
    data empty_like bernoulli uniform normal random exponential slice_scatter select_scatter prelu
    sort argsort positive requires_grad int_repr _make_per_tensor_quantized_tensor isin
""").union(
    ops.CASTS,
    ops.LIKE_FILLS,
    ops.SCANS,
    ops.SCATTERS - {"embedding_dense_backward", "embedding_backward"},
    ops.SOFTMAXES,
    ops.NORMALIZATIONS,
)
_SHAPED_LIKE_SECOND = names("nll_loss_backward view_as reshape_as expand_as") | ops.POOL_GRADIENTS
_SIZES_FIRST = names("zeros ones full empty empty_strided rand randn")
_SIZES_SECOND = names("as_strided new_empty slice_backward select_backward") | ops.NEW_FILLS
_RESHAPES = names("view reshape _unsafe_view _reshape_alias")
_MOVE_NOTHING = ops.VIEWS | ops.ALLOCATIONS
_JOINS = names("cat concat concatenate _cat stack")


def _arange_length(args: Arguments) -> int:
    bounds = args[:-1] if args[-1].form == "tensor" else args[:-4]  # less out=, or the options
    numbers = [bound.constant for bound in bounds]
    if len(numbers) == 1:
        numbers.insert(0, 0)
    start, stop, step = [*numbers, 1][:3]
    return max(0, math.ceil((stop - start) / step))


def _joined(name: str, args: Arguments) -> Sizes:
    parts = [known(item.shape) for item in known(args[0].items)]
    axis = known(args[1].integer)
    if name == "stack":
        shape = list(parts[0])
        shape.insert(axis % (len(shape) + 1), len(parts))
        return shape
    parts = [part for part in parts if part != (0,)]  # an empty vector joins anything
    shape = list(parts[0])
    shape[axis] = total(part[axis] for part in parts)
    return shape


def _shape(name: str, args: Arguments) -> Sizes | None:
    if name in _SHAPED_LIKE_FIRST:
        return args[0].shape
    if name in _SHAPED_LIKE_SECOND:
        return args[1].shape
    if name == "gather":
        return args[2].shape
    if name != "glu" and is_elementwise(name, args):
        return broadcast_shapes(*(arg.shape for arg in args if arg.form == "tensor"))
    if name in _RESHAPES:
        return axes.reshaped(args[0].shape, known(args[1].integers))
    if name in _SIZES_FIRST:
        return args[0].integers
    if name in _SIZES_SECOND:
        return args[1].integers
    if name == "scalar_tensor" or (name == "tensor" and args[0].form == "scalar"):
        return []
    if name == "linspace":
        return [args[2].integer]
    if name == "arange":
        return [_arange_length(args)]
    if name in ops.LOSSES or name.startswith("nll_loss"):
        reduction = next(arg for arg in args[2:] if arg.form == "scalar")
        return [] if int(reduction.constant) else args[1].shape
    if name in _JOINS:
        return _joined(name, args)
    return axes.rearranged(name, args, list(known(args[0].shape)))


def gives_pieces(name: str) -> bool:
    """Whether the operator gives a list of parts of its first argument."""
    is_split = "split" in name and name != "tensor_split"
    return is_split or name in ("unbind", "chunk", "unsafe_chunk")


def _gives_indices(name: str, args: Arguments) -> bool:
    if name in ("max", "min"):
        return len(args) > 2
    is_pool = name.endswith("_with_indices") or name.startswith("adaptive_max")
    return is_pool or name in ("sort", "topk")


def aten_results(name: str, args: Arguments, *, in_place: bool = False) -> list[Value]:
    """The results, as far as the arguments tell them. By-products, such as a mean, are left out."""
    inputs, outputs = split_outputs(name, args)
    if in_place and args and args[0].form == "tensor" and name not in _MOVE_NOTHING:
        return [tensor(args[0].shape, args[0].dtype)]
    results = _results(name, inputs)
    for result, output in zip(results, outputs, strict=False):
        result.dtype = output.dtype or result.dtype
        if result.shape is None and output.size:  # an empty one is yet to be resized
            result.shape = output.shape
    return results


def _results(name: str, args: Arguments) -> list[Value]:
    dtype = None
    try:
        dtype = result_dtype(name, args)
        if product_kind(name):
            return [tensor(shape, dtype) for shape in product(name, args).shapes]
        if gives_pieces(name):
            pieces = axes.pieces(name, args, list(known(args[0].shape)))
            return [Value(form="sequence", items=tuple(tensor(piece, dtype) for piece in pieces))]
        shape = _shape(name, args)
    except (*MISFIT, StopIteration):
        return [tensor(None, dtype)]
    if shape is not None and any(size is not None and size < 0 for size in shape):
        shape = None
    results = [tensor(shape, dtype)]
    if _gives_indices(name, args):
        results.append(tensor(shape, "int64"))
    elif name == "native_dropout":
        results.append(tensor(shape, "bool"))
    elif name in ("var_mean", "std_mean", "aminmax"):
        results.append(tensor(shape, dtype))
    return results
