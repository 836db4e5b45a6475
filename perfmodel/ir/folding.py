"""Working out the integers that a program computes for its own shapes, loop bounds and branches."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from perfmodel.cost.values import MISFIT, Value, known, number
from perfmodel.cost.xla.costs import Attributes

_LIMIT = 2**63
_MAX_VECTOR = 64
_MAX_LIST = 100_000
COMPARISONS: dict[str, Callable[..., Any]] = {
    name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")
}
_HOST: dict[str, Callable[..., Any]] = {
    **COMPARISONS,
    **{name: getattr(operator, name) for name in ("add", "sub", "mul", "neg", "floordiv", "abs")},
    **{name: getattr(math, name) for name in ("pow", "sqrt", "log", "floor", "ceil")},
    "div": operator.truediv,
    "floor_divide": operator.floordiv,
    "remainder": operator.mod,
    "min": min,
    "max": max,
    "__not__": operator.not_,
    "__and__": operator.and_,
    "__or__": operator.or_,
    "Bool": bool,
    **dict.fromkeys(["Int", "IntImplicit"], int),
    **dict.fromkeys(["Float", "FloatImplicit"], float),
    **dict.fromkeys(["item", "ScalarImplicit", "NumToTensor"], lambda number: number),
    "__range_length": lambda *bounds: len(range(*bounds)),
}
_XLA: dict[str, Callable[..., Any]] = {
    **{name: getattr(np, name) for name in ("add", "subtract", "multiply", "maximum", "minimum")},
    "negate": np.negative,
    "sign": np.sign,
    "remainder": np.fmod,
    "divide": lambda a, b: (a - np.fmod(a, b)) // b,  # rounds towards zero
    "select": np.where,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    **dict.fromkeys(["convert", "copy", "reshape"], lambda array: array),
    "concatenate": lambda *arrays: np.concatenate(arrays),
}


def numbers(constants: Sequence[Any]) -> Value:
    """A list of numbers."""
    return Value("", "sequence", "int64", items=tuple(map(number, constants)))


def _length(name: str, value: Value) -> Value | None:
    """``dim``, ``len`` or ``numel`` of a tensor or a list."""
    if name == "numel":
        return number(value.size)
    if name == "len" and value.shape:
        return number(value.shape[0])
    return number(len(known(value.shape if value.form == "tensor" else value.items)))


def _is_same_object(name: str, args: Sequence[Value]) -> Value | None:
    """``is`` or ``is not``, of None and another value. That may be an optional that is None."""
    for arg in args:
        if arg.form != "none" and arg.shape is None and arg.constant is None:
            return None
    both_none = args[0].form == args[1].form
    return number(both_none if name == "__is__" else not both_none)


def _new_list(name: str, args: Sequence[Value]) -> Value | None:
    """Two lists joined, or a slice or a copy of one."""
    items = known(args[0].items)
    if name == "add":
        items += known(args[1].items)
    elif name == "slice" and len(args) > 1:
        bounds = [None if arg.form == "none" else operator.index(arg.constant) for arg in args[1:]]
        items = items[slice(*bounds)]
    return Value("", "sequence", args[0].dtype, items=items) if len(items) <= _MAX_LIST else None


def _arithmetic(name: str, constants: list[Any]) -> Value | None:
    if name in ("add", "sub") and len(constants) == 3:
        left, right, alpha = constants
        constants = [left, right * alpha]
    elif name == "div" and constants[2:] in (["floor"], ["trunc"]):
        left, right, rounding = constants
        return number(getattr(math, rounding)(left / right))
    if not all(isinstance(constant, int | float) for constant in constants):
        return None
    result = _HOST[name](*constants)
    return number(result) if isinstance(result, float) or abs(result) < _LIMIT else None


def _host(name: str, args: Sequence[Value]) -> Value | None:
    first = args[0]
    match name:
        case "size" | "shape" | "sym_size":
            shape = known(first.shape)
            return numbers(shape) if len(args) == 1 else number(shape[known(args[1].integer)])
        case "dim" | "len" | "numel":
            return _length(name, first)
        case "__getitem__":
            return known(first.items)[known(args[1].integer)]
        case "__is__" | "__isnot__" if "none" in (first.form, args[1].form):
            return _is_same_object(name, args)
        case "add" | "slice" | "list" if first.form == "sequence":
            return _new_list(name, args)
    return _arithmetic(name, [arg.constant for arg in args])


def fold_aten(name: str, args: Sequence[Value]) -> Value | None:
    """What an operator on sizes, numbers or lists gives, if its arguments are known."""
    try:
        return _host(name, args)
    except MISFIT:
        return None


def fold_xla(name: str, args: Sequence[Value], result: Value, attributes: Attributes) -> Any:
    """The value of a small integer result, if its arguments are known."""
    dtype, shape = result.dtype or "", result.shape
    is_integral = "int" in dtype or dtype == "bool"
    if not is_integral or shape is None or len(shape) > 1:
        return None
    if not result.size or result.size > _MAX_VECTOR:
        return None
    try:
        if name == "get_dimension_size":
            return known(args[0].shape)[attributes["dimensions"][0]]
        if any(arg.integers is None or len(arg.shape or ()) > 1 for arg in args):
            return None
        compute = COMPARISONS[attributes["direction"].lower()] if name == "compare" else _XLA[name]
        with np.errstate(all="raise"):
            array = compute(*(np.array(arg.integers, np.int64) for arg in args)).astype(dtype)
        return array.item() if array.size == 1 else array
    except (*MISFIT, FloatingPointError):
        return None
