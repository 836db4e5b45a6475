"""A program as one numba function: a loop whose body is the whole program on vectors, emitted as LLVM instructions.

Nothing is reordered or contracted, so arithmetic rounds exactly as it does in NumPy.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from perfmodel.kernels.codegen import vector_math
from perfmodel.kernels.codegen.lanes import Lanes, element_type
from perfmodel.kernels.codegen.policy import host_isa
from perfmodel.kernels.fused.program import Program

_I64 = ir.IntType(64)
VECTORS_AT_ONCE = 2  # two independent chains hide each other's latency; more would spill registers
_SYMBOLS = {
    "equal": "==",
    "not_equal": "!=",
    "less": "<",
    "less_equal": "<=",
    "greater": ">",
    "greater_equal": ">=",
}
_INTRINSICS = ("sqrt", "floor", "ceil", "trunc", "rint", "copysign")
_VECTORISED = ("exp", "expm1", "log", "log1p", "sin", "cos", "tanh", "erf", "erfc", "power")
_C_LIBRARY = {
    **{
        name: name
        for name in ("tan", "sinh", "cosh", "cbrt", "exp2", "log2", "log10", "hypot", "fmod")
    },
    **{f"arc{name}": f"a{name}" for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh", "tan2")},
    "gammaln": "lgamma",
}


def _divided(x: Lanes, y: Lanes, instruction: str) -> Lanes:
    """The processor traps on x / 0 and on the smallest integer / -1. XLA defines both, and its results are used."""
    zero, minus_one = y.compare("==", 0), y.compare("==", -1 if x.is_signed else 0)
    safe = (zero | minus_one).choose(1, y)
    result = x.of(getattr(x.builder, "us"[x.is_signed] + instruction)(x.value, safe.value))
    return (
        zero.choose(x, result)
        if instruction == "rem"
        else zero.choose(-1, minus_one.choose(-x, result))
    )


def _shifted(x: Lanes, y: Lanes, *, left: bool) -> Lanes:
    bits = x.value.type.element.width
    beyond = (y < 0) | (y >= bits)
    if x.is_signed and not left:
        return x >> beyond.choose(bits - 1, y)
    return beyond.choose(0, x << y if left else x >> y)


_RULES: dict[str, Callable[..., Lanes]] = {
    **{
        name: getattr(vector_math, name)
        for name in (*_VECTORISED, "round_to_bfloat16", "round_to_float16")
    },
    **{
        "subtract": operator.sub,
        "multiply": operator.mul,
        "divide": operator.truediv,
        "negative": operator.neg,
    },
    **{"bitwise_and": operator.and_, "bitwise_or": operator.or_, "bitwise_xor": operator.xor},
    **{"invert": operator.invert, "absolute": abs, "where": Lanes.choose},
    "add": lambda x, y: x | y if x.dtype == "bool" else x + y,
    "maximum": lambda x, y: ((x > y) | x.compare("!=", x)).choose(x, y),
    "minimum": lambda x, y: ((x < y) | x.compare("!=", x)).choose(x, y),
    "quotient": lambda x, y: _divided(x, y, "div"),
    "residue": lambda x, y: _divided(x, y, "rem"),
    "left_shift": lambda x, y: _shifted(x, y, left=True),
    "right_shift": lambda x, y: _shifted(x, y, left=False),
}
ON_FLOATS = frozenset({"divide", *_INTRINSICS, *_VECTORISED, *_C_LIBRARY})
ON_INTEGERS = frozenset(
    {"bitwise_and", "bitwise_or", "bitwise_xor", "invert", "left_shift", "right_shift"}
)


def lane_count(program: Program) -> int:
    """The elements that one trip of the loop computes."""
    widest = max(
        4,
        *(np.dtype(step.dtype).itemsize for step in program.steps if step.function != "constant"),
        4,
    )
    return VECTORS_AT_ONCE * host_isa().vector_bytes // widest


def _emit(builder: Any, program: Program, table: Any, count: Any) -> None:
    width = lane_count(program)
    # Left to itself LLVM spills vectors to unaligned stack slots, each of which straddles two cache lines.
    builder.function.attributes.alignstack = 64
    builder.function.attributes.add("noinline")
    inputs = sum(step.function == "input" for step in program.steps)
    slots = builder.inttoptr(table, _I64.as_pointer())
    addresses = [
        builder.load(builder.gep(slots, [_I64(n)])) for n in range(inputs + len(program.outputs))
    ]

    with cgutils.for_range_slice(builder, _I64(0), count, _I64(width)) as (index, _):

        def pointer(operand: int, dtype: str) -> Any:
            address = builder.add(
                addresses[operand], builder.mul(index, _I64(np.dtype(dtype).itemsize))
            )
            return builder.inttoptr(address, ir.VectorType(element_type(dtype), width).as_pointer())

        values: list[Lanes] = []
        for step in program.steps:
            name, operands = step.function, [values[position] for position in step.operands]
            if name == "input":
                stored = "uint8" if step.dtype == "bool" else step.dtype
                value = Lanes(
                    builder, builder.load(pointer(step.detail, stored), align=1), stored
                ).to(step.dtype)
            elif name == "constant":
                value = Lanes.constant(builder, step.constant, step.dtype, width)
            elif name == "cast":
                value = operands[0].to(step.dtype)
            elif name in _SYMBOLS:
                value = operands[0].compare(_SYMBOLS[name], operands[1])
            elif name in _INTRINSICS:
                value = operands[0].intrinsic(name, *operands[1:])
            elif name in _C_LIBRARY:
                value = operands[0].each(_C_LIBRARY[name], *operands[1:])
            else:
                value = _RULES[name](*operands)
            values.append(value)
        for operand, position in enumerate(program.outputs, inputs):
            value = (
                values[position].to("uint8")
                if values[position].dtype == "bool"
                else values[position]
            )
            builder.store(value.value, pointer(operand, value.dtype), align=1)


def compile_program(program: Program) -> Any:
    """A C function of a table of addresses (the inputs', then the outputs') and a multiple of `lane_count`."""

    @intrinsic
    def loop(_: Any, table: Any, count: Any) -> Any:
        return types.void(table, count), lambda context, builder, signature, values: _emit(
            builder, program, *values
        )

    @numba.cfunc(types.void(types.int64, types.int64))
    def block(table: int, count: int) -> None:
        loop(table, count)

    return block
