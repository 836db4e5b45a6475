"""Operators that read or write a part of a tensor, and move only that part."""

from __future__ import annotations

from perfmodel.cost.aten.arguments import Arguments
from perfmodel.cost.formulas import broadcast_shapes, elements, tensor_bytes
from perfmodel.cost.values import Cost, Value, known, names, tensors, times, whole

_ACCUMULATING = names("index_add index_reduce scatter_add scatter_reduce")
PUTS = names("index_put _index_put_impl _unsafe_index_put")


def gather(args: Arguments, results: Arguments) -> Cost:
    """It reads what it returns, and its indices."""
    picked = (args[0], tensor_bytes(results[0].shape, results[0].dtype))
    return Cost("gather", 0, 0, (picked, *whole(args[1:])), whole(results))


def embedding_bag(args: Arguments, results: Arguments) -> Cost:
    """It reads one row of the table for each index, and adds it to its bag."""
    table, indices = args[:2]
    count = times(indices.size, known(table.shape)[-1])
    reads = ((table, tensor_bytes((count,), table.dtype)), *whole(args[1:]))
    return Cost("gather", 0, count, reads, whole(results[:1]))


def _put_count(target: Value, indices: Value, values: Value) -> int | None:
    """Values can be broadcast over what the indices pick. Without the indices, they are all."""
    if indices.items is None:
        return values.size if values.shape else None
    if any(index.dtype == "bool" for index in indices.items):
        return values.size if values.shape else None
    picked = broadcast_shapes(*(index.shape for index in tensors(indices.items)))
    shape = known(target.shape)
    skipped = [
        size for size, index in zip(shape, indices.items, strict=False) if index.form == "none"
    ]
    return times(elements(picked), *skipped, *shape[len(indices.items) :])


def _updated_elements(name: str, args: Arguments) -> int | None:
    target = args[0]
    if name in PUTS:
        return _put_count(target, args[1], args[2])
    if name.startswith("scatter"):
        return args[2].size
    if name == "index_fill":
        others = list(known(target.shape))
        del others[known(args[1].integer)]
        return times(args[2].size, *others)
    return list(tensors(args))[-1].size


def scatter(name: str, args: Arguments, results: Arguments, *, in_place: bool) -> Cost:
    """In place it touches only the updated elements. Otherwise it copies the rest as well."""
    if "embedding" in name:  # a gradient: it makes the whole table
        return Cost("scatter", 0, args[0].size, whole(args), whole(results))
    count = _updated_elements(name, args)
    if not in_place:
        return Cost("scatter", 0, count, whole(args), whole(results))
    touched = tensor_bytes((count,), args[0].dtype)
    accumulates = name in _ACCUMULATING or (name in PUTS and any(a.constant for a in args[3:4]))
    reads = ((args[0], touched if accumulates else 0), *whole(args[1:]))
    return Cost("scatter", 0, count, reads, ((results[0], touched),))
