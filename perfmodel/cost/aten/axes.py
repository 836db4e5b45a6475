"""The shape after a PyTorch operator that moves, adds, drops or resizes axes of its first argument.

Each rule is given a copy of that shape. One that needs a size which is unknown raises.
"""

from __future__ import annotations

from perfmodel.cost.aten import names as ops
from perfmodel.cost.aten.arguments import Arguments, per_axis
from perfmodel.cost.formulas import Sizes, broadcast_shapes, elements
from perfmodel.cost.values import Value, all_known, known, tensors, times

Axes = list[int | None]
MAX_PIECES = 100_000


def reshaped(source: Sizes | None, target: Sizes) -> Axes:
    """The target, with -1 worked out."""
    count = elements(source)
    others = elements([size for size in target if size != -1])
    rest = count // others if count is not None and others else None
    return [rest if size == -1 else size for size in target]


def pieces(name: str, args: Arguments, shape: Axes) -> list[Axes]:
    """The shapes that ``unbind``, ``chunk`` or ``split`` gives."""
    position = 1 if name == "unbind" else 2
    axis = known(args[position].integer) % len(shape) if len(args) > position else 0
    before, after = shape[:axis], shape[axis + 1 :]
    if name != "unbind" and args[1].form == "sequence":
        return [[*before, size, *after] for size in known(args[1].integers)]
    length = known(shape[axis])
    if name == "unbind":
        step = 1
    elif "chunk" in name:
        step = -(-length // known(args[1].integer))
    else:
        step = known(args[1].integer)
    if length // step > MAX_PIECES:
        raise ValueError("too many")
    if name == "unbind":
        return [before + after for _ in range(length)]
    return [[*before, min(step, length - start), *after] for start in range(0, length, step)]


def _bound(value: Value) -> int | None:
    return None if value.form == "none" else known(value.integer)


def _subscripted(indices: tuple[Value, ...], shape: Axes) -> Axes:
    """Each index is a number, a slice (as a list of its bounds), None or the ellipsis."""
    skipped = len(shape) - sum(index.form in ("scalar", "sequence") for index in indices)
    result: Axes = []
    for index in indices:
        if index.form == "none":
            result.append(1)
        elif index.form == "other":
            result, shape = result + shape[:skipped], shape[skipped:]
        else:
            length = shape.pop(0)
            if index.items is not None:
                result.append(length and len(range(length)[slice(*map(_bound, index.items))]))
    return result + shape


def _squeezed(args: Arguments, shape: Axes) -> Axes:
    chosen = set(range(len(shape)))
    if len(args) > 1:
        chosen = {axis % len(shape) for axis in all_known(args[1].integers)}
    return [size for axis, size in enumerate(shape) if axis not in chosen or known(size) != 1]


def _repeated(counts: Axes, shape: Axes) -> Axes:
    rank = max(len(counts), len(shape))
    padded = [[1] * (rank - len(sizes)) + sizes for sizes in (shape, counts)]
    return [times(size, count) for size, count in zip(*padded, strict=True)]


def _upsampled(name: str, args: Arguments, shape: Axes) -> Axes:
    if name.endswith("_backward"):
        return known(args[2].integers)
    rank = int(name[-2])
    sizes = args[1].integers
    if not sizes:
        scaled = zip(all_known(shape[-rank:]), known(args[-1].items), strict=True)
        sizes = [int(size * scale.constant) for size, scale in scaled]
    return shape[:-rank] + sizes


def pool_rank(name: str) -> int:
    """The 2 of ``max_pool2d_with_indices`` and of ``avg_pool2d``."""
    return int(name[len("max_pool")])


def _pooled(name: str, args: Arguments, shape: Axes) -> Axes:
    rank = pool_rank(name)
    window, padding = per_axis(args[1], rank), per_axis(args[3], rank)
    stride = window if args[2].integers == [] else per_axis(args[2], rank)
    if name.startswith("max"):
        dilation, rounds_up = per_axis(args[4], rank), args[5].constant
    else:
        dilation, rounds_up = [1] * rank, args[4].constant
    for axis in range(-rank, 0):
        size = shape[axis]
        if size is None:
            continue
        room = size + 2 * padding[axis] - dilation[axis] * (window[axis] - 1) - 1
        steps = -(-room // stride[axis]) if rounds_up else room // stride[axis]
        last_starts_inside = steps * stride[axis] < size + padding[axis]
        shape[axis] = steps + 1 if last_starts_inside else steps
    return shape


def _reduced(name: str, args: Arguments, shape: Axes) -> Axes:
    options = args[2:] if "norm" in name else args[1:]  # a norm has its order first
    options = [arg for arg in options if arg.form != "tensor"]
    names_axes = len(options) > 1 or (options and options[0].form == "sequence")
    if not names_axes:
        return []
    axes = [] if options[0].form == "none" else all_known(options[0].integers)
    chosen = {axis % max(1, len(shape)) for axis in axes} or range(len(shape))
    keeps_axes = known(options[2 if name.startswith(("var", "std")) else 1].constant)
    if keeps_axes:
        return [1 if axis in chosen else size for axis, size in enumerate(shape)]
    return [size for axis, size in enumerate(shape) if axis not in chosen]


def rearranged(name: str, args: Arguments, shape: Axes) -> Axes | None:
    """The operator's result. None if it is not one of these."""

    def integer(position: int) -> int:
        return known(args[position].integer)

    match name:
        case "t" | "T" | "numpy_T":
            shape.reverse()
        case "transpose" | "swapaxes" | "swapdims" | "mT":
            first, second = (-1, -2) if name == "mT" else (integer(1), integer(2))
            shape[first], shape[second] = shape[second], shape[first]
        case "permute":
            return [shape[axis] for axis in all_known(args[1].integers)]
        case "unsqueeze":
            shape.insert(integer(1) % (len(shape) + 1), 1)
        case "squeeze":
            return _squeezed(args, shape)
        case "flatten":
            start, stop = integer(1) % len(shape), integer(2) % len(shape) + 1
            shape[start:stop] = [elements(shape[start:stop])]
        case "unflatten":
            axis = integer(1) % len(shape)
            shape[axis : axis + 1] = reshaped([shape[axis]], known(args[2].integers))
        case "expand" | "broadcast_to":
            sizes = known(args[1].integers)
            from_the_right = enumerate(sizes, -len(sizes))
            return [shape[axis] if size == -1 else size for axis, size in from_the_right]
        case "repeat" | "tile":
            return _repeated(known(args[1].integers), shape)
        case "subscript":
            return _subscripted(known(args[1].items), shape)
        case "select":
            del shape[integer(1)]
        case "slice":
            if length := shape[integer(1)]:
                shape[integer(1)] = len(range(length)[slice(*map(_bound, args[2:5]))])
        case "narrow":
            shape[integer(1)] = args[3].integer
        case "index_select":
            shape[integer(1)] = args[2].size
        case "topk":
            shape[integer(2)] = args[1].integer
        case "histc":
            return [args[1].integer]
        case "multinomial":
            shape[-1] = args[1].integer
        case "diff":
            joined = [known(known(extra.shape)[integer(2)]) for extra in tensors(args[3:5])]
            shape[integer(2)] = known(shape[integer(2)]) + sum(joined) - integer(1)
        case "glu":
            shape[integer(1)] = known(shape[integer(1)]) // 2
        case "embedding":
            return [*known(args[1].shape), shape[-1]]
        case _ if name in ops.EMBEDDING_BAGS:
            has_last_offset = len(args) > 7 and args[7].constant
            return [known(args[2].size) - (1 if has_last_offset else 0), shape[-1]]
        case _ if name in ops.FFTS:
            last = all_known(args[1].integers)[-1]
            if name == "_fft_c2r":
                shape[last] = args[3].integer
            elif name == "_fft_r2c" and known(args[3].constant):  # one side of the spectrum
                shape[last] = known(shape[last]) // 2 + 1
        case "embedding_dense_backward" | "embedding_backward":
            return [args[2].integer, shape[-1]]
        case "index" | "_unsafe_index":
            indices = known(args[1].items)
            if any(index.dtype != "int64" for index in indices):
                return None
            picked = known(broadcast_shapes(*(index.shape for index in indices)))
            return [*picked, *shape[len(indices) :]]
        case _ if "pad" in name:  # two amounts for each axis, from the last
            for position, amount in enumerate(all_known(args[1].integers)):
                axis = -1 - position // 2
                shape[axis] = known(shape[axis]) + amount
        case _ if "upsample" in name:
            return _upsampled(name, args, shape)
        case _ if name in ops.ADAPTIVE_POOLS:
            rank = int(name[-2])
            shape[-rank:] = per_axis(args[1], rank)
        case _ if name in ops.WINDOW_POOLS:
            return _pooled(name, args, shape)
        case _ if name in ops.REDUCTIONS:
            return _reduced(name, args, shape)
        case _:
            return None
    return shape
