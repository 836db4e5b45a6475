"""The cost of an XLA operator, from HLO or StableHLO. Names are HLO's, with ``_`` for ``-``."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from perfmodel.cost.complex_numbers import with_complex_arithmetic
from perfmodel.cost.formulas import (
    Shape,
    elements,
    fft_flops,
    halvings,
    matmul_flops,
    matmul_sizes,
    tensor_bytes,
    total,
)
from perfmodel.cost.values import (
    MISFIT,
    Cost,
    ProductSizes,
    Value,
    known,
    names,
    tensors,
    times,
    unknown_cost,
    whole,
)

Attributes = Mapping[str, Any]

ELEMENTWISE = names("""
    add subtract multiply divide remainder power maximum minimum negate abs sign floor ceil
    round_nearest_afz round_nearest_even sqrt rsqrt cbrt exponential exponential_minus_one log
    log_plus_one logistic sine cosine tan tanh sinh cosh asin acos atan asinh acosh atanh atan2 erf
    erfc erf_inv lgamma digamma polygamma zeta bessel_i1e next_after square compare select clamp and
    or xor not shift_left shift_right_arithmetic shift_right_logical popcnt count_leading_zeros
    is_finite is_inf is_pos_inf is_neg_inf real imag complex conj reduce_precision uniform_quantize
    uniform_dequantize stochastic_convert mulhi
""")
VIEWS = names(
    "reshape dynamic_reshape bitcast bitcast_convert broadcast dynamic_broadcast set_dimension_size"
)
COLLECTIVES = names("""
    all_reduce all_gather all_to_all reduce_scatter collective_permute collective_broadcast send
    recv infeed outfeed all_reduce_start all_gather_start collective_permute_start
""")
_COPIES = names("convert copy copy_start transpose reverse concatenate pad dynamic_pad")
_SLICES = names("slice dynamic_slice real_dynamic_slice gather dynamic_gather torch_index_select")
_FILLS = names("iota dynamic_iota constant_like partition_id replica_id")
_NORMALIZATIONS = {"batch_norm_inference": 4, "batch_norm_training": 7, "batch_norm_grad": 12}


def free_sizes(shape: Shape, side: str, attributes: Attributes) -> list[int | None]:
    """The axes of a dot's ``lhs`` or ``rhs`` that are neither batch nor contracted."""
    contracted = [axis % len(shape) for axis in attributes[f"{side}_contracting"]]
    bound = attributes.get(f"{side}_batch", []) + contracted
    return [size for axis, size in enumerate(shape) if axis not in bound]


def _transposed(shape: Shape) -> Shape:
    return (*shape[:-2], *reversed(shape[-2:]))


def _dot_sizes(left: Shape, right: Shape, attributes: Attributes) -> ProductSizes:
    if "transposed" in attributes:  # oneDNN's product follows NumPy's rules
        flips_left, flips_right = attributes["transposed"]
        return matmul_sizes(
            _transposed(left) if flips_left else left, _transposed(right) if flips_right else right
        )
    contracted = zip(attributes["lhs_contracting"], attributes["rhs_contracting"], strict=True)
    return (
        elements([left[axis] for axis in attributes.get("lhs_batch", [])]),
        elements(free_sizes(left, "lhs", attributes)),
        elements(free_sizes(right, "rhs", attributes)),
        elements([right[b] if left[a] is None else left[a] for a, b in contracted]),
    )


def _dot(args: Sequence[Value], results: Sequence[Value], attributes: Attributes) -> Cost:
    result = results[0]
    sizes = _dot_sizes(known(args[0].shape), known(args[1].shape), attributes)
    flops = matmul_flops(*sizes)
    # A library call may add a bias. A lone number among its operands is a scale.
    additions = [result.size for arg in args[2:] if arg.shape != ()]
    return Cost("matmul", flops, total([flops, *additions]), whole(args), whole([result]), sizes)


def _ragged_dot(args: Sequence[Value], results: Sequence[Value], attributes: Attributes) -> Cost:
    """A grouped product: each element of the left operand meets one row of one group's matrix."""
    flops = times(2, args[0].size, known(results[0].shape)[-1])
    return Cost("matmul", flops, flops, whole(args), whole(results))


def _products_along(
    source: int | None, window: int | None, result: int | None, *, dilated: bool
) -> int | None:
    """The multiplications along one spatial axis of a convolution.

    XLA writes transposed convolutions and gradients as plain ones, of an input with zeros between
    and around its elements. Those are not multiplied: an input meets each tap at most once, and
    each result at most once. The ordinary padding at the borders counts, as in PyTorch and oneDNN.
    """
    if source is None or window is None or result is None:
        return None if dilated else times(result, window)
    return min(result * window, source * window, source * result)


def _convolution(args: Sequence[Value], results: Sequence[Value], attributes: Attributes) -> Cost:
    source, kernel, result = args[0], args[1], results[0]
    # cuDNN's gradients keep the forward convolution's labels, and give one of its operands.
    if attributes.get("gradient") == "input":
        source, result = result, source
    elif attributes.get("gradient") == "filter":
        kernel, result = result, kernel
    source_labels, kernel_labels, result_labels = attributes["labels"]
    source_sizes = dict(zip(source_labels, known(source.shape), strict=True))
    kernel_sizes = dict(zip(kernel_labels, known(kernel.shape), strict=True))
    result_sizes = dict(zip(result_labels, known(result.shape), strict=True))
    dilations = attributes.get("lhs_dilate") or [1] * len(source_labels)
    flops = times(2, result_sizes["b"], result_sizes["f"], kernel_sizes["i"])
    for axis in range(len(source_labels) - 2):
        sizes = (side[str(axis)] for side in (source_sizes, kernel_sizes, result_sizes))
        flops = times(flops, _products_along(*sizes, dilated=dilations[axis] > 1))
    everything = total([flops, times(len(args) - 2, result.size)])
    return Cost("convolution", flops, everything, whole(args), whole(results[:1]))


def _scatter(args: Sequence[Value], results: Sequence[Value]) -> Cost:
    """XLA updates in place: it reads and writes only the elements that it combines."""
    targets, indices, updates = args[: len(results)], args[len(results)], args[-len(results) :]
    touched = [tensor_bytes(update.shape, update.dtype) for update in updates]
    return Cost(
        kind="scatter",
        flops=total(update.size for update in updates),
        reads=(*zip(targets, touched, strict=True), *whole([indices, *updates])),
        writes=tuple(zip(results, touched, strict=True)),
    )


_PRODUCTS = {"dot": _dot, "ragged_dot": _ragged_dot, "convolution": _convolution}


def _arithmetic(
    name: str, args: Sequence[Value], result: Value, attributes: Attributes
) -> tuple[str, int | None]:
    """The kind and the FLOPs of an operator that reads all of its arguments."""
    if name in ELEMENTWISE:
        return "elementwise", result.size
    if name in _COPIES:
        return "copy", 0
    if name in _FILLS:
        return "fill", 0
    if name in ("rng", "rng_bit_generator"):
        return "random", result.size
    if name in COLLECTIVES:
        additions = total(value.size for value in tensors(args)) if "reduce" in name else 0
        return "communication", additions
    source = args[0]
    last = source.shape[-1] if source.shape else None
    reduced_together = max(1, len(args) // 2)  # each operand comes with its initial value
    match name:
        case "reduce":
            return "reduction", times(source.size, reduced_together)
        case "reduce_window":
            return "pooling", times(result.size, elements(attributes.get("size")), reduced_together)
        case "select_and_scatter":
            return "pooling", times(args[1].size, elements(attributes.get("size")))
        case "sort":
            length = source.shape[attributes.get("dimensions", [-1])[0]] if source.shape else None
            return "sort", times(source.size, halvings(length))
        case "topk":
            return "sort", times(source.size, halvings(result.shape[-1] if result.shape else None))
        case "fft":
            points = max(source.size, result.size) if source.size and result.size else None
            return "fft", fft_flops(points, elements(attributes.get("fft_length")))
        case "cholesky" | "lu":
            count = times(source.size, last, 2 if name == "lu" else 1)
            return "solve", count and count // 3
        case "triangular_solve":
            return "solve", times(args[1].size, last)
    return "normalization", times(_NORMALIZATIONS[name], source.size)


def _cost(
    name: str, args: Sequence[Value], results: Sequence[Value], attributes: Attributes
) -> Cost:
    if name in VIEWS:
        return Cost("view")
    results = [*tensors(results)]
    if name in _PRODUCTS:
        try:
            return _PRODUCTS[name](args, results, attributes)
        except MISFIT:
            return unknown_cost(args, results)._replace(kind="matmul" if "dot" in name else name)
    if name == "scatter":
        return _scatter(args, results)
    if name == "copy_start":
        results = results[:1]
    writes = whole(results)
    if name in _SLICES:
        taken = 0 if args[0].bytes == 0 else tensor_bytes(results[0].shape, results[0].dtype)
        reads = ((args[0], taken), *whole(args[1:]))
        return Cost("copy" if "slice" in name else "gather", 0, 0, reads, writes)
    if name == "dynamic_update_slice":  # XLA updates in place
        update = tensor_bytes(args[1].shape, args[1].dtype)
        return Cost("copy", 0, 0, ((args[0], 0), *whole(args[1:])), ((results[0], update),))
    result = results[-1] if name == "rng_bit_generator" else results[0]
    kind, flops = _arithmetic(name, args, result, attributes)
    return Cost(kind, 0, flops, whole(args), writes)


def xla_cost(
    name: str, args: Sequence[Value], results: Sequence[Value], attributes: Attributes
) -> Cost:
    """One run of an operator. Its attributes have the same names in every syntax."""
    try:
        return with_complex_arithmetic(_cost(name, args, results, attributes), name, args)
    except MISFIT:
        return unknown_cost(args, results)
