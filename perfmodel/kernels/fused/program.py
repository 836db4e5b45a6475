"""An elementwise computation as a list of primitive steps.

Each primitive is named after the NumPy function that does it, so a program can run with NumPy as
well as be compiled. Programs are written with `Term`: ``1 / (1 + x.apply("exp"))`` adds four steps.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

import numpy as np

PREDICATES = frozenset({"equal", "not_equal", "less", "less_equal", "greater", "greater_equal"})
FLOATS = ("float32", "float64")
HALVES = ("float16", "bfloat16")  # held as float32, and rounded after each operator

Operand: TypeAlias = "Term | float"


class Step(NamedTuple):
    """One primitive on earlier steps."""

    function: str
    dtype: str
    operands: tuple[int, ...] = ()
    input_number: int = -1
    constant_bytes: bytes = b""  # as numbers, 0.0 would equal -0.0, and NaN not itself

    @property
    def constant(self) -> float:
        """The NumPy scalar that a constant step holds."""
        return np.frombuffer(self.constant_bytes, self.dtype)[0]


@dataclass
class Program:
    """Steps in an order in which they can run. A step that is asked for twice is there once."""

    steps: list[Step] = field(default_factory=list)
    outputs: list[int] = field(default_factory=list)
    _positions: dict[Step, int] = field(default_factory=dict)

    def add(self, step: Step) -> Term:
        """The term that this step gives."""
        if step not in self._positions:
            self._positions[step] = len(self.steps)
            self.steps.append(step)
        return Term(self, self._positions[step])

    def constant(self, number: float, dtype: str) -> Term:
        """A number, converted as a cast would."""
        with np.errstate(all="ignore"):
            converted = np.asarray(number).astype(dtype)
        return self.add(Step("constant", dtype, constant_bytes=converted.tobytes()))


def _binary(function: str, *, reflected: bool = False) -> Callable[[Term, Operand], Term]:
    def method(self: Term, other: Operand) -> Term:
        return self.like(other).apply(function, self) if reflected else self.apply(function, other)

    return method


@dataclass(frozen=True, eq=False)
class Term:
    """A step's value. Arithmetic adds steps, and a number takes the type of the term beside it."""

    program: Program
    position: int

    @property
    def dtype(self) -> str:
        """Its element type."""
        return self.program.steps[self.position].dtype

    @property
    def is_float(self) -> bool:
        """Whether that is a floating-point type."""
        return self.dtype in FLOATS

    @property
    def constant(self) -> float | None:
        """Its value if that is known, else None."""
        step = self.program.steps[self.position]
        return step.constant if step.function == "constant" else None

    def like(self, other: Operand) -> Term:
        """``other`` as a term of this one's type."""
        if isinstance(other, Term):
            return other.to(self.dtype)
        return self.program.constant(other, self.dtype)

    def to(self, dtype: str) -> Term:
        """A cast."""
        if dtype == self.dtype:
            return self
        saturates = self.is_float and dtype not in FLOATS  # in the kernel, but not in NumPy
        if self.constant is not None and not saturates:
            return self.program.constant(self.constant, dtype)
        return self.program.add(Step("cast", dtype, (self.position,)))

    def apply(self, function: str, *others: Operand) -> Term:
        """A primitive of this term and the others."""
        operands = (self.position, *(self.like(other).position for other in others))
        dtype = "bool" if function in PREDICATES else self.dtype
        return self.program.add(Step(function, dtype, operands))

    def choose(self, then: Operand, otherwise: Operand) -> Term:
        """``np.where(self, then, otherwise)``. At least one of the two is a term."""
        typed = then if isinstance(then, Term) else otherwise
        assert isinstance(typed, Term)
        operands = (self.to("bool"), typed.like(then), typed.like(otherwise))
        return self.program.add(
            Step("where", typed.dtype, tuple(term.position for term in operands))
        )

    __add__ = _binary("add")
    __sub__ = _binary("subtract")
    __mul__ = _binary("multiply")
    __truediv__ = _binary("divide")
    __radd__ = _binary("add", reflected=True)
    __rsub__ = _binary("subtract", reflected=True)
    __rmul__ = _binary("multiply", reflected=True)
    __rtruediv__ = _binary("divide", reflected=True)
    __lt__ = _binary("less")
    __le__ = _binary("less_equal")
    __gt__ = _binary("greater")
    __ge__ = _binary("greater_equal")
    __and__ = _binary("bitwise_and")
    __or__ = _binary("bitwise_or")
    __xor__ = _binary("bitwise_xor")

    def __neg__(self) -> Term:
        return self.apply("negative")

    def __abs__(self) -> Term:
        return self.apply("absolute")


def _round_to_bfloat16(x: np.ndarray) -> np.ndarray:
    bits = np.asarray(x).view(np.uint32)
    lowest_kept_bit = (bits >> 16) & 1  # ties go to even
    rounded = (bits + (0x7FFF + lowest_kept_bit)) & 0xFFFF0000
    return np.where(np.isnan(x), x, rounded.view(np.float32))


def _quotient(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.where(b == 0, ~np.zeros_like(a), (a - np.fmod(a, b)) // b)


def _residue(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.where(b == 0, a, np.fmod(a, b))


_NOT_IN_NUMPY: dict[str, Callable[..., np.ndarray]] = {
    "quotient": _quotient,
    "residue": _residue,
    "round_to_bfloat16": _round_to_bfloat16,
    "round_to_float16": lambda x: x.astype(np.float16).astype(np.float32),
}


def _numpy_function(name: str) -> Callable[..., np.ndarray]:
    from scipy import special

    return _NOT_IN_NUMPY.get(name) or getattr(np, name, None) or getattr(special, name)


def run_with_numpy(program: Program, inputs: Sequence[np.ndarray]) -> list[np.ndarray]:
    """One NumPy call for each step. As in plain NumPy code, a temporary goes after its last use."""

    last_use = {
        operand: position
        for position, step in enumerate(program.steps)
        for operand in step.operands
    }
    last_use |= dict.fromkeys(program.outputs, -1)
    held: dict[int, np.ndarray] = {}
    with np.errstate(all="ignore"):
        for position, step in enumerate(program.steps):
            if step.function == "input":
                held[position] = inputs[step.input_number]
            elif step.function == "constant":
                held[position] = np.asarray(step.constant)
            elif step.function == "cast":
                held[position] = held[step.operands[0]].astype(step.dtype)
            else:
                function = _numpy_function(step.function)
                held[position] = function(*(held[operand] for operand in step.operands))
            for operand in set(step.operands):
                if last_use[operand] == position:
                    del held[operand]
    return [held[position] for position in program.outputs]
