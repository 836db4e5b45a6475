"""LLVM vectors with Python's operators, so that the code generators read like the formulas that they emit."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils

_I32, _DOUBLE = ir.IntType(32), ir.DoubleType()


def element_type(dtype: str) -> Any:
    """The LLVM type of one lane."""
    if dtype.startswith("float"):
        return ir.DoubleType() if dtype == "float64" else ir.FloatType()
    return ir.IntType(1 if dtype == "bool" else 8 * np.dtype(dtype).itemsize)


def _suffix(dtype: str, width: int) -> str:
    bits = 1 if dtype == "bool" else 8 * np.dtype(dtype).itemsize
    return f"v{width}{'f' if dtype.startswith('float') else 'i'}{bits}"


def _arithmetic(
    on_floats: str, on_integers: str, *, reflected: bool = False
) -> Callable[[Lanes, Any], Lanes]:
    def method(self: Lanes, other: Any) -> Lanes:
        left, right = (self.like(other), self) if reflected else (self, self.like(other))
        return self.of(
            getattr(self.builder, on_floats if self.is_float else on_integers)(
                left.value, right.value
            )
        )

    return method


def _comparison(symbol: str) -> Callable[[Lanes, Any], Lanes]:
    return lambda self, other: self.compare(symbol, other)


@dataclass(frozen=True, eq=False)
class Lanes:
    """A vector value. A plain number beside it takes its type."""

    builder: Any
    value: Any
    dtype: str

    @staticmethod
    def constant(builder: Any, number: Any, dtype: str, width: int) -> Lanes:
        """The same number in each lane."""
        kind = element_type(dtype)
        with np.errstate(over="ignore"):
            lane = kind(
                float(np.dtype(dtype).type(number)) if dtype.startswith("float") else int(number)
            )
        return Lanes(builder, ir.Constant(ir.VectorType(kind, width), [lane] * width), dtype)

    @property
    def width(self) -> int:
        """The number of lanes."""
        return self.value.type.count

    @property
    def is_float(self) -> bool:
        """Whether the lanes hold floating-point numbers."""
        return self.dtype.startswith("float")

    @property
    def is_signed(self) -> bool:
        """Whether they hold signed integers."""
        return self.dtype.startswith("int")

    def of(self, value: Any, dtype: str | None = None) -> Lanes:
        """An LLVM value, by default of the same type."""
        return Lanes(self.builder, value, dtype or self.dtype)

    def like(self, other: Any) -> Lanes:
        """``other``, as a vector if it is a number."""
        return (
            other
            if isinstance(other, Lanes)
            else Lanes.constant(self.builder, other, self.dtype, self.width)
        )

    def _vector_type(self, dtype: str) -> Any:
        return ir.VectorType(element_type(dtype), self.width)

    def _call(self, name: str, result: Any, values: Sequence[Any]) -> Any:
        signature = ir.FunctionType(result, [value.type for value in values])
        return self.builder.call(
            cgutils.get_or_insert_function(self.builder.module, signature, name), values
        )

    def intrinsic(self, name: str, *others: Any) -> Lanes:
        """One of LLVM's functions, such as ``sqrt``."""
        values = [self.value, *(self.like(other).value for other in others)]
        return self.of(
            self._call(f"llvm.{name}.{_suffix(self.dtype, self.width)}", self.value.type, values)
        )

    def each(self, name: str, *others: Lanes) -> Lanes:
        """A function of the C library, one lane at a time, in double precision."""
        operands = [operand.to("float64").value for operand in (self, *others)]
        builder = self.builder
        slots = [cgutils.alloca_once_value(builder, operand) for operand in operands]
        with cgutils.for_range(
            builder, _I32(self.width)
        ) as loop:  # unrolled, it would be slow to compile
            lanes = [
                builder.gep(builder.bitcast(slot, _DOUBLE.as_pointer()), [loop.index])
                for slot in slots
            ]
            builder.store(
                self._call(name, _DOUBLE, [builder.load(lane) for lane in lanes]), lanes[0]
            )
        return self.of(builder.load(slots[0]), "float64").to(self.dtype)

    def compare(self, symbol: str, other: Any) -> Lanes:
        """A comparison. With a NaN, only ``!=`` holds."""
        if self.is_float:
            emit = self.builder.fcmp_unordered if symbol == "!=" else self.builder.fcmp_ordered
        else:
            emit = self.builder.icmp_signed if self.is_signed else self.builder.icmp_unsigned
        return self.of(emit(symbol, self.value, self.like(other).value), "bool")

    def choose(self, then: Any, otherwise: Any) -> Lanes:
        """``np.where(self, then, otherwise)``. At least one of the two is a vector."""
        typed = then if isinstance(then, Lanes) else otherwise
        return typed.of(
            self.builder.select(self.value, typed.like(then).value, typed.like(otherwise).value)
        )

    def branch(self, if_any: Callable[[], Lanes], if_none: Callable[[], Lanes]) -> Lanes:
        """Run one of two computations, by whether any of these booleans is true."""
        mask = self.builder.bitcast(self.value, ir.IntType(self.width))
        outcomes = []
        with self.builder.if_else(cgutils.is_not_null(self.builder, mask), likely=False) as arms:
            for arm, compute in zip(arms, (if_any, if_none), strict=True):
                with arm:
                    outcomes.append((compute(), self.builder.block))
        merged = self.builder.phi(outcomes[0][0].value.type)
        for result, block in outcomes:
            merged.add_incoming(result.value, block)
        return outcomes[0][0].of(merged)

    def view(self, dtype: str) -> Lanes:
        """The same bits as another type."""
        return self.of(self.builder.bitcast(self.value, self._vector_type(dtype)), dtype)

    def to(self, dtype: str) -> Lanes:
        """A cast. A float that no integer of the type can hold gives the nearest that can, and a NaN gives 0."""
        kind, to_float = self._vector_type(dtype), dtype.startswith("float")
        if kind == self.value.type:
            return self.of(self.value, dtype)
        if dtype == "bool":
            return self.compare("!=", 0)
        if self.is_float and not to_float:
            name = f"llvm.fpto{'u' if dtype[0] == 'u' else 's'}i.sat.{_suffix(dtype, self.width)}"
            return self.of(
                self._call(f"{name}.{_suffix(self.dtype, self.width)}", kind, [self.value]), dtype
            )
        if self.is_float:
            instruction = "fpext" if dtype == "float64" else "fptrunc"
        elif to_float:
            instruction = "sitofp" if self.is_signed else "uitofp"
        else:
            narrows = kind.element.width < self.value.type.element.width
            instruction = "trunc" if narrows else "sext" if self.is_signed else "zext"
        return self.of(getattr(self.builder, instruction)(self.value, kind), dtype)

    def times_plus(self, factor: Any, addend: Any) -> Lanes:
        """``self * factor + addend``, in one instruction where the machine has one."""
        return self.intrinsic("fmuladd", factor, addend)

    def polynomial(self, coefficients: Sequence[float]) -> Lanes:
        """The polynomial with these coefficients, lowest power first. Even and odd powers run as two chains."""
        square = self * self
        chains = []
        for part in (coefficients[0::2], coefficients[1::2]):
            total = self.like(part[-1])
            for coefficient in part[-2::-1]:
                total = total.times_plus(square, coefficient)
            chains.append(total)
        return chains[1].times_plus(self, chains[0])

    __add__, __radd__ = _arithmetic("fadd", "add"), _arithmetic("fadd", "add", reflected=True)
    __sub__, __rsub__ = _arithmetic("fsub", "sub"), _arithmetic("fsub", "sub", reflected=True)
    __mul__, __rmul__ = _arithmetic("fmul", "mul"), _arithmetic("fmul", "mul", reflected=True)
    __truediv__, __rtruediv__ = _arithmetic("fdiv", ""), _arithmetic("fdiv", "", reflected=True)
    __and__, __or__, __xor__ = (
        _arithmetic("", "and_"),
        _arithmetic("", "or_"),
        _arithmetic("", "xor"),
    )
    __lshift__ = _arithmetic("", "shl")
    __lt__, __le__, __gt__, __ge__ = map(_comparison, ("<", "<=", ">", ">="))

    def __rshift__(self, other: Any) -> Lanes:
        return self.of(
            (self.builder.ashr if self.is_signed else self.builder.lshr)(
                self.value, self.like(other).value
            )
        )

    def __neg__(self) -> Lanes:
        return self.of(self.builder.fneg(self.value)) if self.is_float else 0 - self

    def __invert__(self) -> Lanes:
        return self ^ -1

    def __abs__(self) -> Lanes:
        return self.intrinsic("fabs") if self.is_float else (self < 0).choose(-self, self)
