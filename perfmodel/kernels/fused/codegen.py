"""A program as one numba function: a loop whose body is the whole program on LLVM vectors.

Nothing is reordered or contracted, so arithmetic rounds exactly as it does in NumPy.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.ccallback import CFunc
from numba.extending import intrinsic

from perfmodel.kernels.codegen import vector_math
from perfmodel.kernels.codegen.lanes import Lanes, element_type
from perfmodel.kernels.codegen.policy import host_isa
from perfmodel.kernels.fused.program import FLOATS, Program, Step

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
_SAME_NAME_IN_C = ("tan", "sinh", "cosh", "cbrt", "exp2", "log2", "log10", "hypot", "fmod")
_C_LIBRARY = {
    **{name: name for name in _SAME_NAME_IN_C},
    **{f"arc{name}": f"a{name}" for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh", "tan2")},
    "gammaln": "lgamma",
}
_NARROWEST_LANE_BYTES = 4  # narrower lanes would give vectors of too many elements


def _safe_divisor(y: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """The divisor with 1 in place of 0 and -1, and where each of those stood.

    The processor traps on x / 0 and on the smallest integer / -1. XLA defines both, and its
    results are used.
    """
    is_zero = y.compare("==", 0)
    is_minus_one = y.compare("==", -1) if y.is_signed else is_zero
    return (is_zero | is_minus_one).choose(1, y), is_zero, is_minus_one


def _quotient(x: Lanes, y: Lanes) -> Lanes:
    divisor, by_zero, by_minus_one = _safe_divisor(y)
    divide = x.builder.sdiv if x.is_signed else x.builder.udiv
    quotient = x.of(divide(x.value, divisor.value))
    return by_zero.choose(-1, by_minus_one.choose(-x, quotient))


def _residue(x: Lanes, y: Lanes) -> Lanes:
    divisor, by_zero, _ = _safe_divisor(y)
    remainder = x.builder.srem if x.is_signed else x.builder.urem
    return by_zero.choose(x, x.of(remainder(x.value, divisor.value)))


def _shifts_all_out(count: Lanes) -> Lanes:
    """LLVM leaves these shifts undefined."""
    return (count < 0) | (count >= count.bits)


def _left_shift(x: Lanes, count: Lanes) -> Lanes:
    return _shifts_all_out(count).choose(0, x << count)


def _right_shift(x: Lanes, count: Lanes) -> Lanes:
    if x.is_signed:
        return x >> _shifts_all_out(count).choose(x.bits - 1, count)
    return _shifts_all_out(count).choose(0, x >> count)


_RULES: dict[str, Callable[..., Lanes]] = {
    **{name: getattr(vector_math, name) for name in _VECTORISED},
    "round_to_bfloat16": vector_math.round_to_bfloat16,
    "round_to_float16": vector_math.round_to_float16,
    "add": lambda x, y: x | y if x.dtype == "bool" else x + y,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "negative": operator.neg,
    "absolute": abs,
    "bitwise_and": operator.and_,
    "bitwise_or": operator.or_,
    "bitwise_xor": operator.xor,
    "invert": operator.invert,
    "where": Lanes.choose,
    "maximum": lambda x, y: ((x > y) | x.is_nan()).choose(x, y),
    "minimum": lambda x, y: ((x < y) | x.is_nan()).choose(x, y),
    "quotient": _quotient,
    "residue": _residue,
    "left_shift": _left_shift,
    "right_shift": _right_shift,
}
_ONLY_ON_FLOATS = frozenset({"divide", *_INTRINSICS, *_VECTORISED, *_C_LIBRARY})
_ONLY_ON_INTEGERS = frozenset(
    {"bitwise_and", "bitwise_or", "bitwise_xor", "invert", "left_shift", "right_shift"}
)


def is_defined(step: Step) -> bool:
    """Whether the step's function exists for its dtype."""
    if step.dtype in FLOATS:
        return step.function not in _ONLY_ON_INTEGERS
    return step.function not in _ONLY_ON_FLOATS


def lane_count(program: Program) -> int:
    """The elements that one trip of the loop computes."""
    sizes = [np.dtype(step.dtype).itemsize for step in program.steps if step.function != "constant"]
    widest = max([_NARROWEST_LANE_BYTES, *sizes])
    return VECTORS_AT_ONCE * host_isa().vector_bytes // widest


def _in_memory(dtype: str) -> str:
    """A boolean is one bit in a register, and a byte in an array."""
    return "uint8" if dtype == "bool" else dtype


def _computed(step: Step, operands: Sequence[Lanes]) -> Lanes:
    name = step.function
    first, *others = operands
    if name == "cast":
        return first.to(step.dtype)
    if name in _SYMBOLS:
        return first.compare(_SYMBOLS[name], *others)
    if name in _INTRINSICS:
        return first.intrinsic(name, *others)
    if name in _C_LIBRARY:
        return first.each(_C_LIBRARY[name], *others)
    return _RULES[name](*operands)


def _emit_loop(builder: ir.IRBuilder, program: Program, table: ir.Value, count: ir.Value) -> None:
    width = lane_count(program)
    # Left to itself, LLVM spills vectors to unaligned stack slots that straddle two cache lines.
    builder.function.attributes.alignstack = 64
    builder.function.attributes.add("noinline")
    input_count = sum(step.function == "input" for step in program.steps)
    slots = builder.inttoptr(table, _I64.as_pointer())
    addresses = [
        builder.load(builder.gep(slots, [_I64(array)]))
        for array in range(input_count + len(program.outputs))
    ]

    with cgutils.for_range_slice(builder, _I64(0), count, _I64(width)) as (index, _):

        def pointer(array: int, dtype: str) -> ir.Value:
            offset = builder.mul(index, _I64(np.dtype(dtype).itemsize))
            vector_type = ir.VectorType(element_type(dtype), width)
            return builder.inttoptr(builder.add(addresses[array], offset), vector_type.as_pointer())

        values: list[Lanes] = []
        for step in program.steps:
            if step.function == "input":
                stored = _in_memory(step.dtype)
                loaded = builder.load(pointer(step.input_number, stored), align=1)
                values.append(Lanes(builder, loaded, stored).to(step.dtype))
            elif step.function == "constant":
                values.append(Lanes.constant(builder, step.constant, step.dtype, width))
            else:
                values.append(_computed(step, [values[operand] for operand in step.operands]))
        for array, position in enumerate(program.outputs, input_count):
            result = values[position].to(_in_memory(values[position].dtype))
            builder.store(result.value, pointer(array, result.dtype), align=1)


def compile_program(program: Program) -> CFunc:
    """A C function of a table and a count of elements, which is a multiple of `lane_count`.

    The table holds the addresses of the inputs, and then of the outputs.
    """

    def emit(context: object, builder: ir.IRBuilder, _: object, values: list[ir.Value]) -> None:
        _emit_loop(builder, program, *values)

    @intrinsic
    def loop(_: object, table: types.Type, count: types.Type) -> tuple[object, Callable]:
        return types.void(table, count), emit

    @numba.cfunc(types.void(types.int64, types.int64))
    def block(table: int, count: int) -> None:
        loop(table, count)

    return block
