"""Writing a micro-kernel in explicit LLVM vectors, which numba's own loops cannot express.

A generator is ordinary Python that runs once, at compile time: its ``for`` loops unroll, while
`Code.loop` and `Code.when` emit loops and branches. Addresses, strides (in bytes) and counts are
all 64-bit integers.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import TypeAlias, TypeVar

from llvmlite import ir
from numba.core import cgutils

from perfmodel.kernels.codegen.dtypes import FLOAT32, FLOAT64, DType
from perfmodel.kernels.codegen.tiles import Isa

I32 = ir.IntType(32)
I64 = ir.IntType(64)
Vector: TypeAlias = ir.Value
Condition: TypeAlias = ir.Value

_FLOATS = {FLOAT32: ir.FloatType(), FLOAT64: ir.DoubleType()}


def vector_type(dtype: DType, lanes: int) -> ir.VectorType:
    """LLVM's type for a vector. The 16-bit floats are held as their bits."""
    return ir.VectorType(_FLOATS.get(dtype) or ir.IntType(8 * dtype.bytes), lanes)


def call_by_name(
    builder: ir.IRBuilder, name: str, result: ir.Type, arguments: Sequence[ir.Value]
) -> ir.Value:
    """Call a function of LLVM's or of the C library."""
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


class Int:
    """A run-time integer, with Python's operators. Division is for those that are not negative."""

    def __init__(self, builder: ir.IRBuilder, value: ir.Value) -> None:
        self.builder = builder
        self.value = value

    def __add__(self, other: Int | int) -> Int:
        return Int(self.builder, self.builder.add(self.value, _raw(other)))

    def __sub__(self, other: Int | int) -> Int:
        return Int(self.builder, self.builder.sub(self.value, _raw(other)))

    def __mul__(self, other: Int | int) -> Int:
        return Int(self.builder, self.builder.mul(self.value, _raw(other)))

    def __floordiv__(self, other: Int | int) -> Int:
        return Int(self.builder, self.builder.udiv(self.value, _raw(other)))

    def __mod__(self, other: Int | int) -> Int:
        return Int(self.builder, self.builder.urem(self.value, _raw(other)))

    def compare(self, operator: str, other: Int | int) -> Condition:
        """A run-time truth value, for `Code.when`."""
        return self.builder.icmp_signed(operator, self.value, _raw(other))

    def at_most(self, other: Int | int) -> Int:
        """The smaller of the two."""
        smaller = self.builder.select(self.compare("<", other), self.value, _raw(other))
        return Int(self.builder, smaller)

    def rounded_down(self, step: int) -> Int:
        """The largest multiple of ``step`` that is not over this number."""
        return self // step * step


Field = TypeVar("Field", int, Int)
"""A field of a micro-kernel's record: an ``int`` to its caller, and an `Int` to its generator."""


def _raw(number: Int | int) -> ir.Value:
    return number.value if isinstance(number, Int) else I64(number)


def _overload(kind: ir.VectorType) -> str:
    """How the name of an LLVM intrinsic spells this type, such as ``v8f32``."""
    return f"v{kind.count}{kind.element.intrinsic_name}"


def _has_no_masks(kind: ir.VectorType) -> bool:
    """AVX2 cannot mask lanes this narrow, and LLVM's branch for each lane compiles slowly."""
    return isinstance(kind.element, ir.IntType) and kind.element.width < 32


class Variable:
    """A vector that changes in a loop, and that LLVM keeps in a register."""

    def __init__(self, builder: ir.IRBuilder, initial: Vector) -> None:
        self._builder = builder
        self._slot = cgutils.alloca_once_value(builder, initial)

    @property
    def value(self) -> Vector:
        """What it holds at this point of the code."""
        return self._builder.load(self._slot)

    @value.setter
    def value(self, vector: Vector) -> None:
        self._builder.store(vector, self._slot)


class Code:
    """The body of one function, for one instruction set. ``dtype`` is the type it computes in."""

    def __init__(self, builder: ir.IRBuilder, isa: Isa, dtype: DType) -> None:
        self.builder = builder
        self.isa = isa
        self.dtype = dtype
        self.lanes = isa.lanes(dtype)
        self.integers = ir.VectorType(ir.IntType(8 * dtype.bytes), self.lanes)

    @contextmanager
    def loop(self, start: Int | int, stop: Int | int, step: int = 1) -> Iterator[Int]:
        """``for index in range(start, stop, step)`` at run time, never unrolled or vectorised."""
        builder = self.builder
        before = builder.block
        body = builder.append_basic_block("loop")
        after = builder.append_basic_block("after")
        builder.cbranch(builder.icmp_signed("<", _raw(start), _raw(stop)), body, after)

        builder.position_at_end(body)
        index = builder.phi(I64)
        index.add_incoming(_raw(start), before)
        yield Int(builder, index)
        following = builder.add(index, I64(step))
        index.add_incoming(following, builder.block)
        branch = builder.cbranch(builder.icmp_signed("<", following, _raw(stop)), body, after)
        branch.set_metadata("llvm.loop", self._leave_loop_alone(body.name))
        builder.position_at_end(after)

    def _leave_loop_alone(self, name: str) -> ir.MDValue:
        module = self.builder.module
        hint = module.add_metadata(["llvm.loop.disable_nonforced"])
        hints = module.add_metadata([name, hint])
        hints.operands = (hints, hint)  # LLVM knows a loop's hints by their reference to themselves
        return hints

    def when(self, condition: Condition) -> AbstractContextManager[object]:
        """``if condition`` at run time."""
        return self.builder.if_then(condition)

    def integer(self, value: int) -> Int:
        """A constant, where an `Int` is needed."""
        return Int(self.builder, I64(value))

    def constant(self, value: float, lanes: int | None = None) -> Vector:
        """A vector with this value in every lane."""
        return ir.Constant(vector_type(self.dtype, lanes or self.lanes), value)

    def variable(self, initial: Vector | None = None) -> Variable:
        """A `Variable`, by default of zeros."""
        return Variable(self.builder, self.constant(0) if initial is None else initial)

    def stack(self, vectors: int) -> Int:
        """The address of room for this many vectors."""
        room = cgutils.alloca_once(self.builder, ir.ArrayType(self.constant(0).type, vectors))
        return Int(self.builder, self.builder.ptrtoint(room, I64))

    def load_int(self, address: Int) -> Int:
        """The 64-bit integer at this address."""
        pointer = self.builder.inttoptr(address.value, I64.as_pointer())
        return Int(self.builder, self.builder.load(pointer))

    def load(
        self,
        address: Int,
        *,
        dtype: DType | None = None,
        lanes: int | None = None,
        count: Int | None = None,
    ) -> Vector:
        """A vector from memory. Lanes past ``count`` are 0, and their memory is not touched."""
        kind = vector_type(dtype or self.dtype, lanes or self.lanes)
        pointer = self.builder.inttoptr(address.value, kind.as_pointer())
        if count is None:
            return self.builder.load(pointer, align=1)
        if _has_no_masks(kind):
            room = cgutils.alloca_once(self.builder, kind)
            self.builder.store(kind(None), room)
            self._copy_lanes(room, pointer, count)
            return self.builder.load(room)
        mask = self._first_lanes(count, kind.count)
        name = f"llvm.masked.load.{_overload(kind)}.p0"
        return self.intrinsic(name, kind, pointer, I32(1), mask, kind(None))

    def store(self, address: Int, vector: Vector, *, count: Int | None = None) -> None:
        """Write a vector, or only its first ``count`` lanes."""
        pointer = self.builder.inttoptr(address.value, vector.type.as_pointer())
        if count is None:
            self.builder.store(vector, pointer, align=1)
        elif _has_no_masks(vector.type):
            self._copy_lanes(pointer, cgutils.alloca_once_value(self.builder, vector), count)
        else:
            mask = self._first_lanes(count, vector.type.count)
            name = f"llvm.masked.store.{_overload(vector.type)}.p0"
            self.intrinsic(name, ir.VoidType(), vector, pointer, I32(1), mask)

    def _copy_lanes(self, target: ir.Value, source: ir.Value, count: Int) -> None:
        """Copy the first lanes between two pointers to vectors."""
        kind = source.type.pointee
        source = self.builder.bitcast(source, kind.element.as_pointer())
        target = self.builder.bitcast(target, kind.element.as_pointer())
        with self.loop(0, count.at_most(kind.count)) as lane:
            element = self.builder.load(self.builder.gep(source, [lane.value]), align=1)
            self.builder.store(element, self.builder.gep(target, [lane.value]), align=1)

    def _first_lanes(self, count: Int, lanes: int) -> Vector:
        """A mask of the first ``count`` lanes."""
        kind = ir.VectorType(I32, lanes)
        narrow = self.builder.trunc(count.at_most(lanes).value, I32)
        limit = self.shuffle(self.builder.insert_element(kind(None), narrow, I32(0)), [0] * lanes)
        return self.builder.icmp_signed("<", kind(list(range(lanes))), limit)

    def prefetch(self, address: Int, level: int = 1) -> None:
        """Ask for a line in this level of cache. This never faults, so any address will do."""
        pointer = self.builder.inttoptr(address.value, cgutils.voidptr_t)
        for_reading, locality, of_data = I32(0), I32(4 - level), I32(1)
        self.intrinsic("llvm.prefetch.p0", ir.VoidType(), pointer, for_reading, locality, of_data)

    def shuffle(self, vector: Vector, lanes: Sequence[int], second: Vector | None = None) -> Vector:
        """These lanes of the vector, which the second's lanes continue."""
        order = ir.VectorType(I32, len(lanes))(list(lanes))
        return self.builder.shuffle_vector(vector, vector if second is None else second, order)

    def repeated(self, short: Vector) -> Vector:
        """A full vector of copies of a short one."""
        return self.shuffle(short, [lane % short.type.count for lane in range(self.lanes)])

    def joined(self, vectors: Sequence[Vector]) -> Vector:
        """One, two or four vectors of one length, end to end."""
        if len(vectors) == 1:
            return vectors[0]
        half = len(vectors) // 2
        first = self.joined(vectors[:half])
        return self.shuffle(first, range(2 * first.type.count), self.joined(vectors[half:]))

    def add(self, x: Vector, y: Vector) -> Vector:
        """``x + y``. Integers wrap around."""
        return self.builder.fadd(x, y) if self.dtype.is_float else self.builder.add(x, y)

    def fma(self, x: Vector, y: Vector, z: Vector) -> Vector:
        """``x * y + z``, in one instruction where there is one."""
        if not self.dtype.is_float:
            return self.builder.add(self.builder.mul(x, y), z)
        return self.intrinsic(f"llvm.fmuladd.{_overload(x.type)}", x.type, x, y, z)

    def lane_sum(self, vector: Vector) -> Vector:
        """The sum of the lanes, as a vector of one."""
        while vector.type.count > 1:
            half = vector.type.count // 2
            low = self.shuffle(vector, range(half))
            high = self.shuffle(vector, range(half, 2 * half))
            vector = self.add(low, high)
        return vector

    def intrinsic(self, name: str, result: ir.Type, *arguments: ir.Value) -> ir.Value:
        """Call one of LLVM's own functions."""
        return call_by_name(self.builder, name, result, arguments)
