"""The cost of a PyTorch operator, whether it comes from IR or from a profiler trace."""

from __future__ import annotations

from perfmodel.cost.aten import indexing
from perfmodel.cost.aten import names as ops
from perfmodel.cost.aten.arguments import Arguments, per_axis
from perfmodel.cost.aten.axes import pool_rank
from perfmodel.cost.aten.outputs import split_outputs
from perfmodel.cost.aten.products import product, product_kind
from perfmodel.cost.aten.promotion import is_elementwise
from perfmodel.cost.complex_numbers import with_complex_arithmetic
from perfmodel.cost.formulas import elements, fft_flops, halvings, tensor_bytes, total
from perfmodel.cost.values import (
    MISFIT,
    NONE,
    Cost,
    Value,
    all_known,
    known,
    tensors,
    times,
    unknown_cost,
    whole,
)

_FUSED_OPTIMIZERS = {"_fused_adam": 12, "_fused_adamw": 13, "_fused_sgd": 4, "_fused_adagrad": 7}
_FLOPS_PER_INPUT = [
    ("reduction", ops.REDUCTIONS),
    ("reduction", ops.LOSSES),
    ("reduction", dict.fromkeys(ops.SCANS | ops.ONE_PASS, 1)),
    ("softmax", ops.SOFTMAXES),
    ("normalization", ops.NORMALIZATIONS),
    ("pooling", dict.fromkeys(ops.ADAPTIVE_POOLS | ops.POOL_GRADIENTS, 1)),
]


def is_view(name: str, args: Arguments, results: Arguments) -> bool:
    """Whether the result shares the first argument's memory, so that nothing is moved."""
    if name in ops.VIEWS:
        return True
    if not args or not results:
        return False
    if name in ("dropout", "feature_dropout"):
        return len(args) > 2 and (args[2].constant == 0 or args[1].constant == 0)
    if name in ("to", "type_as"):
        return args[0].dtype is not None and args[0].dtype == results[0].dtype
    return name == "contiguous" and args[0].base is None


def _for_each(name: str, args: Arguments) -> Cost:
    """An optimizer's step on whole lists of tensors."""
    changed = [*tensors(args[:1])]
    count = total(value.size for value in changed)
    if name in _FUSED_OPTIMIZERS:
        if name.startswith("_fused_adam") and not args[4].items:  # only AMSGrad fills this list
            args = [*args[:4], NONE, *args[5:]]
        state = whole([*args[:1], *args[2:5]])
        return Cost("elementwise", 0, times(_FUSED_OPTIMIZERS[name], count), whole(args), state)
    name = name.removeprefix("_foreach_")
    if name in ops.REDUCTIONS:
        return Cost("reduction", 0, times(ops.REDUCTIONS[name], count), whole(args))
    if name in ("zero", "copy"):
        return Cost("fill" if name == "zero" else "copy", 0, 0, whole(args[1:]), whole(changed))
    if name in ops.ELEMENTWISE:
        return Cost("elementwise", 0, count, whole(args), whole(changed))
    return unknown_cost(args, ())


def _matrix_cost(kind: str, name: str, args: Arguments, results: Arguments) -> Cost:
    try:
        found = product(name, args, results[0].shape)
    except (*MISFIT, StopIteration):
        return unknown_cost(args, results)._replace(kind=kind)
    flops = total([found.matrix_flops, found.other_flops])
    operands = [*args, found.hidden_weights] if found.hidden_weights else args
    if name == "_mkl_linear":  # it has its weights twice, and reads one form of them
        operands = [args[0], *args[2:]]
    return Cost(
        kind=kind,
        matrix_flops=found.matrix_flops,
        flops=flops,
        reads=whole(operands),
        writes=whole(results),
        sizes=found.sizes,
        weight_dtype=found.weight_dtype,
    )


def _pooling_flops(name: str, args: Arguments, result: Value) -> int | None:
    try:
        return times(result.size, elements(per_axis(args[1], pool_rank(name))))
    except ValueError:
        return None


def _sorting_flops(name: str, args: Arguments) -> int | None:
    """Each element takes log2 comparisons of the number that are kept in order."""
    source = args[0]
    if name == "topk":
        kept = args[1].integer
    else:
        axes = [arg.integer for arg in args[1:] if arg.dtype == "int64"]
        axis = axes[0] if axes and axes[0] is not None else -1
        kept = source.shape[axis] if source.shape else None
    return times(source.size, halvings(kept))


def _transform_flops(name: str, args: Arguments, result: Value) -> int | None:
    signal = known(result.shape if name == "_fft_c2r" else args[0].shape)
    length = elements([signal[axis] for axis in all_known(args[1].integers)])
    return fft_flops(elements(signal), length)


def _arithmetic(name: str, args: Arguments, result: Value) -> tuple[str, int | None] | None:
    """The kind and the FLOPs of an operator that reads all of its arguments."""
    if is_elementwise(name, args):
        return "elementwise", result.size
    if name in ops.COPIES:
        return "copy", 0
    for kind, flops_of in _FLOPS_PER_INPUT:
        if name in flops_of:
            return kind, times(flops_of[name], args[0].size)
    if name in ops.INTERPOLATIONS:
        return "interpolation", times(ops.INTERPOLATIONS[name], result.size)
    if name in ops.WINDOW_POOLS:
        return "pooling", _pooling_flops(name, args, result)
    if name in ops.FFTS:
        return "fft", _transform_flops(name, args, result)
    if name in ops.SORTS:
        return "sort", _sorting_flops(name, args)
    return None


def _cost(name: str, args: Arguments, results: Arguments, *, in_place: bool) -> Cost:
    if is_view(name, args, results) or name in ops.ALLOCATIONS:
        return Cost("view")
    if name in ops.PREPACKS:  # it writes as much as it reads
        return Cost("reorder", 0, 0, whole(args[:1]), ((Value(), args[0].bytes),))
    if kind := product_kind(name):
        return _matrix_cost(kind, name, args, results)
    if name.startswith("_foreach_") or name in _FUSED_OPTIMIZERS:
        return _for_each(name, args)
    result, writes = results[0], whole(results)
    if name in ops.RANDOM:
        return Cost("random", 0, result.size, (), writes)
    if name in ops.FILLS:
        return Cost("fill", 0, 0, (), writes)
    if name in ("copy", "type_as", "to"):
        source = args[1] if name == "copy" else args[0]
        return Cost("copy", 0, 0, whole([source]), writes)
    if name in ops.GATHERS:
        return indexing.gather(args, results)
    if name in ops.EMBEDDING_BAGS:
        return indexing.embedding_bag(args, results)
    if name.startswith("nll_loss"):  # it touches one score for each target
        if name.endswith("_backward"):
            return Cost("scatter", 0, args[2].size, whole(args[2:3]), writes)
        picked = (args[0], tensor_bytes(args[1].shape, args[0].dtype))
        return Cost("reduction", 0, args[1].size, (picked, *whole(args[1:])), writes)
    if name in ops.SCATTERS:
        return indexing.scatter(name, args, results, in_place=in_place)
    if found := _arithmetic(name, args, result):
        return Cost(found[0], 0, found[1], whole(args), writes)
    return unknown_cost(args, results)


def aten_cost(name: str, args: Arguments, results: Arguments, *, in_place: bool = False) -> Cost:
    """One run of the operator that `rule_name` calls ``name``."""
    inputs, _ = split_outputs(name, args)
    try:
        return with_complex_arithmetic(
            _cost(name, inputs, results, in_place=in_place), name, inputs
        )
    except MISFIT:
        return unknown_cost(args, results)
