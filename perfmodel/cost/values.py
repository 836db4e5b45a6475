"""An operator's arguments and its cost, as the rules for PyTorch and for XLA both see them."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypeVar

from perfmodel.cost.formulas import Shape, elements, tensor_bytes, total

Form = Literal["tensor", "scalar", "sequence", "none", "other"]
ProductSizes = tuple[int | None, int | None, int | None, int | None]
MATRIX_KINDS = frozenset({"matmul", "convolution", "attention", "recurrent"})
NO_SIZES: ProductSizes = (None, None, None, None)
_MAX_REPEATED_INTEGERS = 64
_T = TypeVar("_T")


@dataclass(slots=True, eq=False)
class Value:
    """A tensor, a number of the host language, or a sequence of values. None stands for unknown.

    ``constant`` is a number (for a tensor, that of every element), a string or an array. A view has
    the ``base`` whose memory it shares, and no more than ``span`` bytes of that lie under it.
    """

    name: str = ""
    form: Form = "tensor"
    dtype: str | None = None
    shape: Shape | None = None
    constant: Any = None
    items: tuple[Value, ...] | None = None
    base: Value | None = None
    span: int | None = None

    @property
    def size(self) -> int | None:
        """The number of elements."""
        return elements(self.shape)

    @property
    def bytes(self) -> int | None:
        """The bytes that reading all of it moves. A single known number is part of the code."""
        is_immediate = self.shape == () and self.constant is not None
        if self.form != "tensor" or self.span == 0 or is_immediate:
            return 0
        dense = tensor_bytes(self.shape, self.dtype)
        return dense if dense is None or self.span is None else min(dense, self.span)

    @property
    def integer(self) -> int | None:
        """The value, if it is one known integer."""
        return int(self.constant) if isinstance(self.constant, int) else None

    @property
    def integers(self) -> list[int | None] | None:
        """The entries of a list or a vector of integers. A single number gives a list of one."""
        if self.items is not None:
            return [item.integer for item in self.items]
        if isinstance(self.constant, int):
            count = self.size if self.shape else 1
            if count is None or count > _MAX_REPEATED_INTEGERS:
                return None
            return [int(self.constant)] * count
        if getattr(self.constant, "ndim", 0) == 1 and self.constant.dtype.kind in "iu":
            return self.constant.tolist()
        return None

    def describe(self) -> str:
        """``float32[4x?x8]``."""
        if self.form != "tensor":
            return self.dtype or self.form
        return f"{self.dtype or '?'}[{shape_text(self.shape)}]"


NONE = Value(form="none")


@functools.lru_cache(maxsize=4096)
def shape_text(shape: Shape | None) -> str:
    """``4x?x8``; ``*`` if not even the rank is known."""
    return "*" if shape is None else "x".join("?" if size is None else str(size) for size in shape)


def tensor(shape: Iterable[int | None] | None, dtype: str | None) -> Value:
    """A nameless tensor."""
    return Value("", "tensor", dtype, None if shape is None else tuple(shape))


def number(constant: Any) -> Value:
    """A number of the host language. None is an unknown integer."""
    if isinstance(constant, bool):
        dtype = "bool"
    elif isinstance(constant, float):
        dtype = "float64"
    else:
        dtype = "int64"
    return Value("", "scalar", dtype, None, constant)


def known(fact: _T | None) -> _T:
    """What a rule cannot do without. If it is unknown, the rule ends with one of `MISFIT`."""
    if fact is None:
        raise ValueError("not known")
    return fact


def all_known(facts: Iterable[_T | None] | None) -> list[_T]:
    """A list that a rule cannot do without, nor without any of its entries."""
    return [known(fact) for fact in known(facts)]


def tensors(values: Iterable[Value]) -> Iterator[Value]:
    """The tensors among the values and in their sequences. A list of unknown content is one."""
    for value in values:
        if value.form == "tensor":
            yield value
        elif value.form == "sequence" or value.items:
            yield from _tensors_in(value)


def _tensors_in(sequence: Value) -> Iterator[Value]:
    pending = [sequence]  # and no recursion, since lists may nest deeply
    while pending:
        value = pending.pop()
        if value.form == "tensor":
            yield value
        elif value.items is not None:
            pending.extend(reversed(value.items))
        elif value.form == "sequence" and value.dtype is None:
            yield Value(value.name)


def names(text: str) -> frozenset[str]:
    """A set of operator names."""
    return frozenset(text.split())


Traffic = tuple[tuple[Value, int | None], ...]


class Cost(NamedTuple):
    """One run of one operator: its arithmetic, and the bytes that it moves of each tensor."""

    kind: str
    matrix_flops: int | None = 0
    flops: int | None = 0
    reads: Traffic = ()
    writes: Traffic = ()
    sizes: ProductSizes = NO_SIZES
    weight_dtype: str | None = None  # where the second operand's own type does not tell it

    @property
    def bytes(self) -> int | None:
        """All that it reads and writes."""
        if self.kind == "unknown":
            return None
        return total([count for _, count in self.reads + self.writes])


def whole(values: Iterable[Value]) -> Traffic:
    """Traffic that touches each of the tensors once, in full."""
    return tuple({value: value.bytes for value in tensors(values)}.items())


def times(*factors: int | None) -> int | None:
    """The product, or None if a factor is unknown."""
    return elements(factors)


def unknown_cost(inputs: Iterable[Value], outputs: Iterable[Value]) -> Cost:
    """The cost of an operator that no rule covers."""
    reads, writes = (tuple((value, None) for value in tensors(side)) for side in (inputs, outputs))
    return Cost("unknown", None, None, reads, writes)


# What a rule raises when arguments are not what the operator's schema says, or too little known.
MISFIT = (IndexError, KeyError, TypeError, ValueError, ZeroDivisionError, OverflowError)
