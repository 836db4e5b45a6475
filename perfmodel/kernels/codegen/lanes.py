"""LLVM vectors with Python's operators, so that a code generator reads like its formulas.

Nothing is computed here: ``x * y + 1`` on `Lanes` appends two instructions to the function that is
being built. Each vector carries its NumPy dtype, which decides the instruction, since LLVM's own
types do not tell signed from unsigned.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from llvmlite import ir
from numba.core import cgutils

from perfmodel.kernels.codegen.vectors import call_by_name

Operand: TypeAlias = "Lanes | float | np.number"

_I32 = ir.IntType(32)
_DOUBLE = ir.DoubleType()


class _Element(NamedTuple):
    kind: Literal["float", "signed", "unsigned"]
    bits: int
    llvm_type: ir.Type
    llvm_name: str  # as it stands in the names of intrinsics


_ELEMENTS = {
    "float32": _Element("float", 32, ir.FloatType(), "f32"),
    "float64": _Element("float", 64, _DOUBLE, "f64"),
    "bool": _Element("unsigned", 1, ir.IntType(1), "i1"),
    **{f"int{n}": _Element("signed", n, ir.IntType(n), f"i{n}") for n in (8, 16, 32, 64)},
    **{f"uint{n}": _Element("unsigned", n, ir.IntType(n), f"i{n}") for n in (8, 16, 32, 64)},
}


def element_type(dtype: str) -> ir.Type:
    """The LLVM type of one lane."""
    return _ELEMENTS[dtype].llvm_type


def _arithmetic(
    *, floats: str = "", integers: str = "", reflected: bool = False
) -> Callable[[Lanes, Operand], Lanes]:
    """An operator method, from the names of its instructions."""

    def method(self: Lanes, other: Operand) -> Lanes:
        left, right = self, self.like(other)
        if reflected:
            left, right = right, left
        emit = getattr(self.builder, floats if self.is_float else integers)
        return self.of(emit(left.value, right.value))

    return method


def _comparison(symbol: str) -> Callable[[Lanes, Operand], Lanes]:
    return lambda self, other: self.compare(symbol, other)


@dataclass(frozen=True, eq=False)
class Lanes:
    """A vector value. A plain number beside it takes its type."""

    builder: ir.IRBuilder
    value: ir.Value
    dtype: str

    @staticmethod
    def constant(builder: ir.IRBuilder, number: float | np.number, dtype: str, width: int) -> Lanes:
        """The same number in each lane."""
        element = _ELEMENTS[dtype]
        if element.kind == "float":
            with np.errstate(over="ignore"):
                lane = element.llvm_type(float(np.dtype(dtype).type(number)))
        else:
            lane = element.llvm_type(int(number))
        vector_type = ir.VectorType(element.llvm_type, width)
        return Lanes(builder, ir.Constant(vector_type, [lane] * width), dtype)

    @property
    def width(self) -> int:
        """The number of lanes."""
        return self.value.type.count

    @property
    def bits(self) -> int:
        """The size of one lane."""
        return _ELEMENTS[self.dtype].bits

    @property
    def is_float(self) -> bool:
        """Whether the lanes hold floating-point numbers."""
        return _ELEMENTS[self.dtype].kind == "float"

    @property
    def is_signed(self) -> bool:
        """Whether they hold signed integers."""
        return _ELEMENTS[self.dtype].kind == "signed"

    def of(self, value: ir.Value, dtype: str | None = None) -> Lanes:
        """An LLVM value, by default of the same type."""
        return Lanes(self.builder, value, dtype or self.dtype)

    def like(self, other: Operand) -> Lanes:
        """``other``, as a vector if it is a number."""
        if isinstance(other, Lanes):
            return other
        return Lanes.constant(self.builder, other, self.dtype, self.width)

    def _vector_type(self, dtype: str) -> ir.VectorType:
        return ir.VectorType(element_type(dtype), self.width)

    def _type_name(self, dtype: str) -> str:
        return f"v{self.width}{_ELEMENTS[dtype].llvm_name}"

    def intrinsic(self, name: str, *others: Operand) -> Lanes:
        """One of LLVM's functions, such as ``sqrt``."""
        values = [self.value, *(self.like(other).value for other in others)]
        full_name = f"llvm.{name}.{self._type_name(self.dtype)}"
        return self.of(call_by_name(self.builder, full_name, self.value.type, values))

    def each(self, name: str, *others: Lanes) -> Lanes:
        """A function of the C library, one lane at a time, in double precision."""
        builder = self.builder
        operands = [operand.to("float64").value for operand in (self, *others)]
        slots = [cgutils.alloca_once_value(builder, operand) for operand in operands]
        # A real loop: unrolled, it would be slow to compile.
        with cgutils.for_range(builder, _I32(self.width)) as loop:
            lanes = [
                builder.gep(builder.bitcast(slot, _DOUBLE.as_pointer()), [loop.index])
                for slot in slots
            ]
            result = call_by_name(
                self.builder, name, _DOUBLE, [builder.load(lane) for lane in lanes]
            )
            builder.store(result, lanes[0])
        return self.of(builder.load(slots[0]), "float64").to(self.dtype)

    def compare(self, symbol: str, other: Operand) -> Lanes:
        """A comparison. With a NaN, only ``!=`` holds."""
        if self.is_float:
            emit = self.builder.fcmp_unordered if symbol == "!=" else self.builder.fcmp_ordered
        else:
            emit = self.builder.icmp_signed if self.is_signed else self.builder.icmp_unsigned
        return self.of(emit(symbol, self.value, self.like(other).value), "bool")

    def is_nan(self) -> Lanes:
        """Which lanes are not a number."""
        return self.compare("!=", self)

    def choose(self, then: Operand, otherwise: Operand) -> Lanes:
        """``np.where(self, then, otherwise)``. At least one of the two is a vector."""
        typed = then if isinstance(then, Lanes) else otherwise
        assert isinstance(typed, Lanes)
        options = typed.like(then).value, typed.like(otherwise).value
        return typed.of(self.builder.select(self.value, *options))

    def branch(self, if_any: Callable[[], Lanes], if_none: Callable[[], Lanes]) -> Lanes:
        """Run one of two computations, by whether any of these booleans is true."""
        builder = self.builder
        mask = builder.bitcast(self.value, ir.IntType(self.width))
        with builder.if_else(cgutils.is_not_null(builder, mask), likely=False) as (then, otherwise):
            with then:
                rare = if_any()
                rare_block = builder.block
            with otherwise:
                usual = if_none()
                usual_block = builder.block
        merged = builder.phi(rare.value.type)
        merged.add_incoming(rare.value, rare_block)
        merged.add_incoming(usual.value, usual_block)
        return rare.of(merged)

    def view(self, dtype: str) -> Lanes:
        """The same bits as another type."""
        return self.of(self.builder.bitcast(self.value, self._vector_type(dtype)), dtype)

    def to(self, dtype: str) -> Lanes:
        """A cast. A float beyond an integer type gives its nearest value, and a NaN gives 0."""
        target = _ELEMENTS[dtype]
        vector_type = self._vector_type(dtype)
        if vector_type == self.value.type:
            return self.of(self.value, dtype)
        if dtype == "bool":
            return self.compare("!=", 0)
        if self.is_float and target.kind != "float":
            conversion = "fptosi" if target.kind == "signed" else "fptoui"
            name = f"llvm.{conversion}.sat.{self._type_name(dtype)}.{self._type_name(self.dtype)}"
            return self.of(call_by_name(self.builder, name, vector_type, [self.value]), dtype)

        builder = self.builder
        if self.is_float:
            emit = builder.fpext if target.bits > self.bits else builder.fptrunc
        elif target.kind == "float":
            emit = builder.sitofp if self.is_signed else builder.uitofp
        elif target.bits < self.bits:
            emit = builder.trunc
        else:
            emit = builder.sext if self.is_signed else builder.zext
        return self.of(emit(self.value, vector_type), dtype)

    def times_plus(self, factor: Operand, addend: Operand) -> Lanes:
        """``self * factor + addend``, in one instruction where the machine has one."""
        return self.intrinsic("fmuladd", factor, addend)

    def with_sign_of(self, other: Lanes) -> Lanes:
        """``np.copysign(self, other)``."""
        return self.intrinsic("copysign", other)

    def polynomial(self, coefficients: Sequence[float]) -> Lanes:
        """The polynomial with these coefficients, lowest power first.

        Even and odd powers run as two independent chains, which halves the latency.
        """
        square = self * self
        even = square._horner(coefficients[0::2])
        odd = square._horner(coefficients[1::2])
        return odd.times_plus(self, even)

    def _horner(self, coefficients: Sequence[float]) -> Lanes:
        total = self.like(coefficients[-1])
        for coefficient in reversed(coefficients[:-1]):
            total = total.times_plus(self, coefficient)
        return total

    __add__ = _arithmetic(floats="fadd", integers="add")
    __sub__ = _arithmetic(floats="fsub", integers="sub")
    __mul__ = _arithmetic(floats="fmul", integers="mul")
    __truediv__ = _arithmetic(floats="fdiv")
    __radd__ = _arithmetic(floats="fadd", integers="add", reflected=True)
    __rsub__ = _arithmetic(floats="fsub", integers="sub", reflected=True)
    __rmul__ = _arithmetic(floats="fmul", integers="mul", reflected=True)
    __rtruediv__ = _arithmetic(floats="fdiv", reflected=True)
    __and__ = _arithmetic(integers="and_")
    __or__ = _arithmetic(integers="or_")
    __xor__ = _arithmetic(integers="xor")
    __lshift__ = _arithmetic(integers="shl")
    __lt__ = _comparison("<")
    __le__ = _comparison("<=")
    __gt__ = _comparison(">")
    __ge__ = _comparison(">=")

    def __rshift__(self, other: Operand) -> Lanes:
        emit = self.builder.ashr if self.is_signed else self.builder.lshr
        return self.of(emit(self.value, self.like(other).value))

    def __neg__(self) -> Lanes:
        return self.of(self.builder.fneg(self.value)) if self.is_float else 0 - self

    def __invert__(self) -> Lanes:
        return self ^ -1

    def __abs__(self) -> Lanes:
        return self.intrinsic("fabs") if self.is_float else (self < 0).choose(-self, self)
