"""Types such as ``"f32[2*s0, 16]"``, with their symbolic sizes worked out where they are given."""

from __future__ import annotations

import ast
import math
import operator
import re
from collections.abc import Callable, Mapping

from perfmodel.cost.dtypes import dtype_name
from perfmodel.cost.values import MISFIT
from perfmodel.ir.syntax import Type, closing, split_list

_TENSOR = re.compile(r"(\w+)\[")
_SYMBOLIC = re.compile(r"Sym\((.*)\)")
_MAX_EXPRESSION = 2000
_OPERATORS: dict[type, Callable[[float, float], float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: lambda base, exponent: round(math.pow(base, exponent)),
}
_FUNCTIONS: dict[str, Callable[..., float]] = {
    "Max": max,
    "Min": min,
    "Mod": operator.mod,
    "PythonMod": operator.mod,
    "floor": math.floor,
    "ceiling": math.ceil,
}


def _value(node: ast.expr, symbols: Mapping[str, int]) -> float:
    match node:
        case ast.Constant(value=int(number)):
            return number
        case ast.Name(id=name):
            return symbols[name]
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            return -_value(operand, symbols)
        case ast.BinOp(left=left, op=sign, right=right):
            return _OPERATORS[type(sign)](_value(left, symbols), _value(right, symbols))
        case ast.Call(func=ast.Name(id=name), args=args):
            return _FUNCTIONS[name](*(_value(arg, symbols) for arg in args))
    raise ValueError("no size")


def size_of(expression: str, symbols: Mapping[str, int]) -> int | None:
    """The value of a size. None if it depends on a symbol that is not given."""
    if len(expression) > _MAX_EXPRESSION:
        return None
    try:
        if expression.isdecimal():
            value: float = int(expression)
        else:
            value = _value(ast.parse(expression, mode="eval").body, symbols)
        return int(value) if value == int(value) and 0 <= value < 2**63 else None
    except (*MISFIT, SyntaxError, RecursionError, MemoryError):
        return None


def axes_of(annotation: str) -> list[str] | None:
    """A tensor's sizes as they are written. Its strides and its device may follow them."""
    head = _TENSOR.match(annotation)
    end = closing(annotation, head.end() - 1) if head else -1
    return split_list(annotation[head.end() : end]) if head and end > 0 else None


def symbolic_expression(annotation: str) -> str | None:
    """The ``2*s0`` of a number whose type is ``Sym(2*s0)``."""
    found = _SYMBOLIC.fullmatch(annotation)
    return found[1] if found else None


def type_of(annotation: str, symbols: Mapping[str, int]) -> Type | None:
    """The type that an annotation states, if it states one."""
    if symbolic_expression(annotation) is not None:
        return Type("scalar", "int64")
    axes = axes_of(annotation)
    if axes is None:
        return None
    dtype = dtype_name(annotation.partition("[")[0])
    return Type("tensor", dtype, tuple(size_of(axis, symbols) for axis in axes))
