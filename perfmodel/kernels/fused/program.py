"""An elementwise computation as a list of primitive steps, each named after the NumPy function that does it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

PREDICATES = frozenset({"equal", "not_equal", "less", "less_equal", "greater", "greater_equal"})
HALVES = ("float16", "bfloat16")  # held as float32, and rounded after each operator


class Step(NamedTuple):
    """One primitive on earlier steps. ``detail`` is a constant's bytes or an input's number."""

    function: str
    dtype: str
    operands: tuple[int, ...] = ()
    detail: Any = None

    @property
    def constant(self) -> Any:
        """The NumPy scalar that a constant step holds."""
        return np.frombuffer(self.detail, self.dtype)[0]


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

    def constant(self, number: Any, dtype: str) -> Term:
        """A number, converted as a cast would."""
        with np.errstate(all="ignore"):
            return self.add(Step("constant", dtype, (), np.asarray(number).astype(dtype).tobytes()))


def _binary(function: str, *, reflected: bool = False) -> Callable[[Term, Any], Term]:
    def method(self: Term, other: Any) -> Term:
        return self.like(other).apply(function, self) if reflected else self.apply(function, other)

    return method


@dataclass(frozen=True, eq=False)
class Term:
    """A step's value. Arithmetic on terms adds steps, and a plain number takes the type of the term beside it."""

    program: Program
    position: int

    @property
    def dtype(self) -> str:
        """Its element type."""
        return self.program.steps[self.position].dtype

    @property
    def is_float(self) -> bool:
        """Whether that is a floating-point type."""
        return self.dtype.startswith("float")

    @property
    def constant(self) -> Any:
        """Its value if that is known, else None."""
        step = self.program.steps[self.position]
        return step.constant if step.function == "constant" else None

    def like(self, other: Any) -> Term:
        """``other`` as a term of this one's type."""
        return (
            other.to(self.dtype)
            if isinstance(other, Term)
            else self.program.constant(other, self.dtype)
        )

    def to(self, dtype: str) -> Term:
        """A cast."""
        if dtype == self.dtype:
            return self
        if self.constant is not None and (not self.is_float or dtype.startswith("float")):
            return self.program.constant(self.constant, dtype)
        return self.program.add(Step("cast", dtype, (self.position,)))

    def apply(self, function: str, *others: Any) -> Term:
        """A primitive of this term and the others."""
        operands = (self.position, *(self.like(other).position for other in others))
        return self.program.add(
            Step(function, "bool" if function in PREDICATES else self.dtype, operands)
        )

    def choose(self, then: Any, otherwise: Any) -> Term:
        """``np.where(self, then, otherwise)``. At least one of the two is a term."""
        typed = then if isinstance(then, Term) else otherwise
        operands = (self.to("bool"), typed.like(then), typed.like(otherwise))
        return self.program.add(
            Step("where", typed.dtype, tuple(term.position for term in operands))
        )

    __add__, __radd__ = _binary("add"), _binary("add", reflected=True)
    __sub__, __rsub__ = _binary("subtract"), _binary("subtract", reflected=True)
    __mul__, __rmul__ = _binary("multiply"), _binary("multiply", reflected=True)
    __truediv__, __rtruediv__ = _binary("divide"), _binary("divide", reflected=True)
    __lt__, __le__ = _binary("less"), _binary("less_equal")
    __gt__, __ge__ = _binary("greater"), _binary("greater_equal")
    __and__, __or__, __xor__ = _binary("bitwise_and"), _binary("bitwise_or"), _binary("bitwise_xor")

    def __neg__(self) -> Term:
        return self.apply("negative")

    def __abs__(self) -> Term:
        return self.apply("absolute")


def _round_to_bfloat16(x: np.ndarray) -> np.ndarray:
    bits = np.asarray(x).view(np.uint32)
    return np.where(x != x, x, ((bits + (0x7FFF + (bits >> 16 & 1))) & 0xFFFF0000).view(np.float32))


def _quotient(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.where(b == 0, ~np.zeros_like(a), (a - np.fmod(a, b)) // b)


_NOT_IN_NUMPY: dict[str, Callable[..., Any]] = {
    "quotient": _quotient,
    "residue": lambda a, b: np.where(b == 0, a, np.fmod(a, b)),
    "round_to_bfloat16": _round_to_bfloat16,
    "round_to_float16": lambda x: x.astype(np.float16).astype(np.float32),
}


def run_with_numpy(program: Program, inputs: Sequence[np.ndarray]) -> list[np.ndarray]:
    """One NumPy call for each step. Each temporary is dropped after its last use, as in handwritten NumPy."""
    from scipy import special

    last_use = {
        operand: position
        for position, step in enumerate(program.steps)
        for operand in step.operands
    }
    last_use |= dict.fromkeys(program.outputs, -1)
    held: dict[int, Any] = {}
    with np.errstate(all="ignore"):
        for position, step in enumerate(program.steps):
            if step.function in ("input", "constant"):
                held[position] = inputs[step.detail] if step.function == "input" else step.constant
            elif step.function == "cast":
                held[position] = held[step.operands[0]].astype(step.dtype)
            else:
                function = _NOT_IN_NUMPY.get(step.function) or getattr(np, step.function, None)
                held[position] = (function or getattr(special, step.function))(
                    *map(held.__getitem__, step.operands)
                )
            for operand in set(step.operands):
                if last_use[operand] == position:
                    del held[operand]
    return [held[position] for position in program.outputs]
