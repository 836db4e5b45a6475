"""Writing a micro-kernel in explicit LLVM vectors, which numba's own loops cannot express.

A generator is ordinary Python that runs once, at compile time: its ``for`` loops unroll, while `Code.loop` and
`Code.when` emit loops and branches. Addresses, strides (in bytes) and counts are all 64-bit integers.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from llvmlite import ir
from numba.core import cgutils

from perfmodel.kernels.codegen.tiles import ITEM_BYTES, Isa

I32, I64 = ir.IntType(32), ir.IntType(64)
Vector = Any  # an LLVM value


class Int:
    """A run-time integer, with Python's operators. Division is for numbers that are not negative."""

    def __init__(self, builder: ir.IRBuilder, value: Any) -> None:
        self.builder, self.value = builder, value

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

    def compare(self, operator: str, other: Int | int) -> Any:
        """A run-time truth value, for `Code.when`."""
        return self.builder.icmp_signed(operator, self.value, _raw(other))

    def at_most(self, other: Int | int) -> Int:
        """The smaller of the two."""
        return Int(
            self.builder, self.builder.select(self.compare("<", other), self.value, _raw(other))
        )

    def rounded_down(self, step: int) -> Int:
        """The largest multiple of ``step`` that is not over this number."""
        return self // step * step


def _raw(number: Int | int) -> Any:
    return number.value if isinstance(number, Int) else I64(number)


def emit_prefetch(builder: ir.IRBuilder, address: Any, level: int) -> None:
    """Ask for a line in this level of cache. A prefetch never faults, so the address may lie outside any array."""
    pointer = builder.inttoptr(address, cgutils.voidptr_t)
    kind = ir.FunctionType(ir.VoidType(), [pointer.type, I32, I32, I32])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(function, [pointer, I32(0), I32(4 - level), I32(1)])


class Code:
    """The body of one function, for one instruction set and one element type."""

    def __init__(self, builder: ir.IRBuilder, isa: Isa, dtype: str) -> None:
        self.builder, self.isa = builder, isa
        self.item = ITEM_BYTES[dtype]
        self.lanes = isa.vector_bytes // self.item
        self.scalar = ir.FloatType() if self.item == 4 else ir.DoubleType()

    @contextmanager
    def loop(self, start: Int | int, stop: Int | int, step: int = 1) -> Iterator[Int]:
        """``for index in range(start, stop, step)`` at run time, which LLVM may neither unroll nor vectorise."""
        builder, module = self.builder, self.builder.module
        before, body, after = (
            builder.block,
            builder.append_basic_block("loop"),
            builder.append_basic_block("after"),
        )
        builder.cbranch(builder.icmp_signed("<", _raw(start), _raw(stop)), body, after)
        builder.position_at_end(body)
        index = builder.phi(I64)
        index.add_incoming(_raw(start), before)
        yield Int(builder, index)
        following = builder.add(index, I64(step))
        index.add_incoming(following, builder.block)
        branch = builder.cbranch(builder.icmp_signed("<", following, _raw(stop)), body, after)
        hints = module.add_metadata(
            [body.name, module.add_metadata(["llvm.loop.disable_nonforced"])]
        )
        hints.operands = (
            hints,
            hints.operands[1],
        )  # LLVM knows a loop's hints by their reference to themselves
        branch.set_metadata("llvm.loop", hints)
        builder.position_at_end(after)

    def when(self, condition: Any) -> AbstractContextManager[Any]:
        """``if condition`` at run time."""
        return self.builder.if_then(condition)

    def constant(self, value: float, lanes: int | None = None) -> Vector:
        """A vector with this value in every lane."""
        return ir.Constant(ir.VectorType(self.scalar, lanes or self.lanes), value)

    def variable(self, value: Vector) -> Any:
        """A vector that changes in a loop, and that LLVM keeps in a register."""
        return cgutils.alloca_once_value(self.builder, value)

    def stack(self, vectors: int) -> Int:
        """The address of room for this many vectors."""
        room = cgutils.alloca_once(self.builder, ir.ArrayType(self.constant(0).type, vectors))
        return Int(self.builder, self.builder.ptrtoint(room, I64))

    def first(self, count: Int, lanes: int | None = None) -> Vector:
        """A mask of the first ``count`` lanes."""
        lanes = lanes or self.lanes
        kind = ir.VectorType(I32, lanes)
        narrow = self.builder.trunc(count.at_most(lanes).value, I32)
        limit = self.shuffle(self.builder.insert_element(kind(None), narrow, I32(0)), [0] * lanes)
        return self.builder.icmp_signed("<", kind(list(range(lanes))), limit)

    def load(self, address: Int, lanes: int | None = None, mask: Vector | None = None) -> Vector:
        """A vector from memory. Lanes outside the mask are 0, and their memory is not touched."""
        zeros = self.constant(0, lanes)
        pointer = self.builder.inttoptr(address.value, zeros.type.as_pointer())
        if mask is None:
            return self.builder.load(pointer, align=1)
        return self._intrinsic(
            "masked.load", zeros, zeros.type, pointer, I32(1), mask, zeros, suffix=".p0"
        )

    def store(self, address: Int, vector: Vector, mask: Vector | None = None) -> None:
        """Write a vector, or only the lanes in the mask."""
        pointer = self.builder.inttoptr(address.value, vector.type.as_pointer())
        if mask is None:
            self.builder.store(vector, pointer, align=1)
        else:
            self._intrinsic(
                "masked.store", vector, ir.VoidType(), vector, pointer, I32(1), mask, suffix=".p0"
            )

    def prefetch(self, address: Int, level: int = 1) -> None:
        """See `emit_prefetch`."""
        emit_prefetch(self.builder, address.value, level)

    def shuffle(self, vector: Vector, lanes: Sequence[int], second: Vector | None = None) -> Vector:
        """These lanes of the vector, which the second's lanes continue."""
        order = ir.VectorType(I32, len(lanes))(list(lanes))
        return self.builder.shuffle_vector(vector, vector if second is None else second, order)

    def repeated(self, short: Vector) -> Vector:
        """A full vector of copies of a short one."""
        return self.shuffle(short, [lane % short.type.count for lane in range(self.lanes)])

    def fma(self, x: Vector, y: Vector, z: Vector) -> Vector:
        """``x * y + z``, in one instruction where there is one."""
        return self._intrinsic("fmuladd", x, x.type, x, y, z)

    def accumulate(self, total: Any, x: Vector, y: Vector) -> None:
        """``total += x * y`` on a `variable`."""
        self.builder.store(self.fma(x, y, self.builder.load(total)), total)

    def lane_sum(self, vector: Vector) -> Vector:
        """The sum of the lanes, as a vector of one."""
        while (half := vector.type.count // 2) > 0:
            vector = self.builder.fadd(
                self.shuffle(vector, range(half)), self.shuffle(vector, range(half, 2 * half))
            )
        return vector

    def _intrinsic(
        self, name: str, like: Vector, result: Any, *arguments: Any, suffix: str = ""
    ) -> Any:
        kind = ir.FunctionType(result, [argument.type for argument in arguments])
        full_name = f"llvm.{name}.v{like.type.count}f{8 * self.item}{suffix}"
        return self.builder.call(
            cgutils.get_or_insert_function(self.builder.module, kind, full_name), arguments
        )
