"""Working out the integers that a program computes for its own shapes, loop bounds and branches."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from perfmodel.cost.values import MISFIT, Value, number
from perfmodel.cost.xla.costs import Attributes

_LIMIT = 2**63
_SMALL = 64
COMPARISONS: dict[str, Callable[..., Any]] = {
    name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")
}
_HOST: dict[str, Callable[..., Any]] = {
    **COMPARISONS,
    **{name: getattr(operator, name) for name in ("add", "sub", "mul", "neg", "floordiv", "abs")},
    **{
        "div": operator.truediv,
        "floor_divide": operator.floordiv,
        "remainder": operator.mod,
        "pow": math.pow,
    },
    **{
        "sqrt": math.sqrt,
        "log": math.log,
        "floor": math.floor,
        "ceil": math.ceil,
        "min": min,
        "max": max,
    },
    **{"__not__": operator.not_, "__and__": operator.and_, "__or__": operator.or_},
    **{"Int": int, "Float": float, "Bool": bool, "IntImplicit": int, "FloatImplicit": float},
    **dict.fromkeys(["item", "ScalarImplicit", "NumToTensor"], lambda number: number),
    "__range_length": lambda *bounds: len(range(*bounds)),
}
_XLA: dict[str, Callable[..., Any]] = {
    **{
        "add": np.add,
        "subtract": np.subtract,
        "multiply": np.multiply,
        "negate": np.negative,
        "sign": np.sign,
    },
    **{"maximum": np.maximum, "minimum": np.minimum, "remainder": np.fmod, "select": np.where},
    **{"and": np.bitwise_and, "or": np.bitwise_or, "divide": lambda a, b: (a - np.fmod(a, b)) // b},
    **dict.fromkeys(["convert", "copy", "reshape"], lambda array: array),
    "concatenate": lambda *arrays: np.concatenate(arrays),
}


def numbers(constants: Sequence[Any]) -> Value:
    """A list of numbers."""
    return Value("", "sequence", "int64", items=tuple(map(number, constants)))


def _host(name: str, args: Sequence[Value]) -> Value | None:
    first: Any = args[0]
    match name:
        case "size" | "shape" | "sym_size":
            return numbers(first.shape) if len(args) == 1 else number(first.shape[args[1].integer])
        case "dim" | "len" | "numel":
            sizes = first.shape if first.form == "tensor" else first.items
            return number(
                first.size
                if name == "numel"
                else sizes[0]
                if first.shape and name == "len"
                else len(sizes)
            )
        case "__getitem__":
            return first.items[args[1].integer]
        case "__is__" | "__isnot__" if "none" in (first.form, args[1].form):
            known = all(
                arg.form == "none" or arg.shape is not None or arg.constant is not None
                for arg in args
            )
            return number((first.form == args[1].form) == (name == "__is__")) if known else None
        case "add" | "slice" | "list" if first.form == "sequence":
            bounds = [
                None if arg.form == "none" else operator.index(arg.constant)
                for arg in args[1:]
                if name == "slice"
            ]
            items = (
                first.items + args[1].items
                if name == "add"
                else first.items[slice(*bounds or [None])]
            )
            return (
                Value("", "sequence", first.dtype, items=items) if len(items) <= 100_000 else None
            )
    constants = [arg.constant for arg in args]
    if name in ("add", "sub") and len(args) == 3:
        constants = [constants[0], constants[1] * constants[2]]
    elif name == "div" and constants[2:] in (["floor"], ["trunc"]):
        return number(getattr(math, constants[2])(constants[0] / constants[1]))
    if not all(isinstance(constant, int | float) for constant in constants):
        return None
    result = _HOST[name](*constants)
    return number(result) if isinstance(result, float) or abs(result) < _LIMIT else None


def fold_aten(name: str, args: Sequence[Value]) -> Value | None:
    """What an operator on sizes, numbers or lists gives, if its arguments are known."""
    try:
        return _host(name, args)
    except MISFIT:
        return None


def fold_xla(name: str, args: Sequence[Value], result: Value, attributes: Attributes) -> Any:
    """The value of a small integer result, if its arguments are known."""
    dtype, shape = result.dtype or "", result.shape
    if (
        not ("int" in dtype or dtype == "bool")
        or shape is None
        or len(shape) > 1
        or (result.size or _LIMIT) > _SMALL
    ):
        return None
    try:
        if name == "get_dimension_size":
            return args[0].shape[attributes["dimensions"][0]]  # type: ignore[index]
        if any(arg.integers is None or len(arg.shape or ()) > 1 for arg in args):
            return None
        compute = COMPARISONS[attributes["direction"].lower()] if name == "compare" else _XLA[name]
        with np.errstate(all="raise"):
            array = compute(*(np.array(arg.integers, np.int64) for arg in args)).astype(dtype)
        return array.item() if array.size == 1 else array
    except (*MISFIT, FloatingPointError):
        return None
