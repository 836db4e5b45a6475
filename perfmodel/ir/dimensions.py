"""Sizes that the user gives for a graph's dynamic dimensions. The rest follow from operators."""

from __future__ import annotations

import operator
import re
from collections.abc import Iterable, Mapping, Sequence

from cochange.common.errors import CochangeError
from cochange.common.wording import option, worded
from perfmodel.cost.dtypes import dtype_name
from perfmodel.cost.values import Value, shape_text, tensor, tensors
from perfmodel.ir.inference import refine
from perfmodel.ir.syntax import Block

Dims = int | Mapping[str, int | str | Sequence[int]]
EVERY = "?"
_PYTHON_FORMS = (
    "Give one size for every ? (8), a size for a symbol ({'s0': 8}), "
    "or a shape for an input ({'x': (8, 128)} or {'x': '8x128:f16'})."
)
_TYPED_FORMS = (
    "Give one size for every ? (8), a size for a symbol (s0=8), "
    "or a shape for an input (x=8x128 or x=8x128:f16)."
)


def parse_dims(options: Iterable[str]) -> dict[str, int | str | Sequence[int]]:
    """The mapping that ``--dim`` options spell."""
    pairs = (text.rpartition("=") for text in options)
    return {name.strip() or EVERY: sizes for name, _, sizes in pairs}


def _parse_type(text: str) -> tuple[list[int], str | None]:
    """The shape and the element type of ``8x128:f16``. Raises ValueError for anything else."""
    axes, _, spelling = text.partition(":")
    dtype = dtype_name(spelling) if spelling else None
    if not text or (spelling and not dtype):
        raise ValueError(text)
    axes = axes.strip("[]() ")
    return [int(axis) for axis in re.split("[x×,]", axes)] if axes else [], dtype


def _given(name: str, sizes: int | str | Sequence[int]) -> Value:
    dtype = None
    try:
        if isinstance(sizes, str):
            shape, dtype = _parse_type(sizes)
        elif isinstance(sizes, Iterable):
            shape = [operator.index(size) for size in sizes]
        else:
            shape = [operator.index(sizes)]
        if any(not 0 <= size < 2**63 for size in shape) or (name == EVERY and len(shape) != 1):
            raise ValueError(sizes)
    except (TypeError, ValueError):
        forms = worded(command=_TYPED_FORMS, python=_PYTHON_FORMS)
        raise CochangeError(
            f"Cannot read {sizes!r} as the size of {name} ({option('dims', flag='--dim')}). {forms}"
        ) from None
    return tensor(shape, dtype)


def given_types(dims: Dims | None) -> dict[str, Value]:
    """Each name's shape and, if stated, element type."""
    if dims is None:
        return {}
    mapping = dims if isinstance(dims, Mapping) else {EVERY: dims}
    return {str(name).removeprefix("%"): _given(name, sizes) for name, sizes in mapping.items()}


def _apply(value: Value, given: Value) -> None:
    assert given.shape is not None
    if value.form == "scalar" and len(given.shape) == 1:
        value.constant = given.shape[0]
        return
    if value.shape is not None:
        fits = len(value.shape) == len(given.shape)
        if not fits or any(
            size not in (None, new) for size, new in zip(value.shape, given.shape, strict=True)
        ):
            raise CochangeError(
                f"{value.name} is {value.describe()}, "
                f"so it cannot be {shape_text(given.shape)} ({option('dims', flag='--dim')})."
            )
    refine(value, given)
    value.dtype = value.dtype or "float32"


def bind_inputs(entry: Block, given: dict[str, Value]) -> list[Value]:
    """The entry's inputs with the given sizes. What was used is taken out of ``given``."""
    inputs = [kind.value(name) for name, kind in entry.parameters]
    every = given.pop(EVERY, None)
    symbols = {name: given.pop(name) for name in set(entry.symbols.values()) & set(given)}
    exact = {value.name for value in inputs}
    for value in [*(value for value in inputs if value.form == "scalar"), *tensors(inputs)]:
        short = re.sub(r"\.\d+$", "", value.name)  # compilers number the names that people gave
        name = value.name if value.name in given or short in exact else short
        if name in given:
            _apply(value, given.pop(name))
        if value.shape is not None and None in value.shape:
            chosen = [
                symbols.get(entry.symbols.get((value.name, axis), ""), every)
                for axis in range(len(value.shape))
            ]
            refine(value, tensor([one.size if one else None for one in chosen], None))
    return inputs
