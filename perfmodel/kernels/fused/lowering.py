"""From a graph to a program of primitive steps. Only operator names are looked up: no text of the file goes further."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from cochange.common.errors import CochangeError
from perfmodel.cost.aten import names as aten_names
from perfmodel.cost.aten.shapes import promoted, result_dtype
from perfmodel.cost.formulas import elements
from perfmodel.cost.values import MISFIT, Value, names, tensors
from perfmodel.ir.graph import Graph, Node
from perfmodel.kernels.fused.axes import MOVES, Axes, aligned, moved, spelled_out
from perfmodel.kernels.fused.operators import ATEN, COMPARISONS, XLA
from perfmodel.kernels.fused.program import HALVES, Program, Step, Term
from perfmodel.kernels.fused.support import (
    FILLED,
    FILLED_WITH,
    is_passing,
    needed,
    operands,
    refusal,
    require_unshared,
)

DTYPES = names(
    "bool float16 bfloat16 float32 float64 int8 int16 int32 int64 uint8 uint16 uint32 uint64"
)


class Leaf(NamedTuple):
    """An array that the kernel reads: the input with this number, or a constant."""

    source: int | np.ndarray
    axes: Axes
    value: Value
    dtype: str


class Output(NamedTuple):
    """A result's type, the leaves whose shapes it takes on, and the shape that the graph's own broadcasts add."""

    dtype: str
    leaves: tuple[int, ...]
    least_shape: tuple[int, ...]


class _Made(NamedTuple):
    term: Term
    dtype: str  # what the graph calls it, which for half precision is not what the term holds
    leaves: int  # one bit for each


def held_as(dtype: str) -> str:
    """The type in which the kernel holds elements of this type."""
    return "float32" if dtype in HALVES else dtype


def parameters(graph: Graph) -> list[Value]:
    """The inputs that a kernel takes: tensors and numbers, but not the module whose method the graph is."""
    return [
        item
        for value in graph.inputs
        for item in ([value] if value.form == "scalar" else tensors([value]))
    ]


def _counting(node: Node) -> Value:
    """XLA's iota, as a constant that is long in one axis only."""
    result = node.outputs[0]
    axis = (node.attributes.get("iota_dimension") or node.attributes["dimensions"])[0]
    shape = tuple(
        size if position == axis else 1 for position, size in enumerate(result.shape or ())
    )
    if not 0 < (elements(shape) or 0) <= 2**24:
        raise NotImplementedError("of unknown or very great length")
    counts = np.arange(shape[axis], dtype=held_as(result.dtype or "")).reshape(shape)  # type: ignore[arg-type]
    return Value(result.name, "tensor", result.dtype, shape, counts)


@dataclass
class Lowering:
    """A graph's program for inputs of these types."""

    graph: Graph
    dtypes: Sequence[str]
    program: Program = field(default_factory=Program)
    leaves: list[Leaf] = field(default_factory=list)
    outputs: list[Output] = field(default_factory=list)
    _made: dict[tuple[Value, Axes], _Made] = field(default_factory=dict)

    def __post_init__(self) -> None:
        results = [
            item
            for value in self.graph.outputs
            for item in ([value] if value.form == "scalar" else tensors([value]))
        ]
        if not self.graph.whole or not results:
            reason = " ".join(self.graph.notes) if not self.graph.whole else "It returns no tensor."
            raise CochangeError(f"Cannot compile {self.graph.name}. {reason}")
        uses = needed(self.graph, results)
        require_unshared(self.graph)
        for number, (value, dtype) in enumerate(
            zip(parameters(self.graph), self.dtypes, strict=True)
        ):
            for axes in uses.get(value, ()):
                self._made[value, axes] = self._leaf(Leaf(number, axes, value, dtype))
        for node in self.graph.nodes:
            for axes in uses.get(node.outputs[0], ()) if node.outputs else ():
                try:
                    self._made[node.outputs[0], axes] = self._lower(node, axes)
                except CochangeError:
                    raise
                except (NotImplementedError, AttributeError, *MISFIT) as error:
                    raise refusal(node, error) from None
        for value in results:
            made = self._get(value, None)
            leaves = tuple(
                number for number in range(len(self.leaves)) if made.leaves >> number & 1
            )
            self.program.outputs.append(made.term.position)
            self.outputs.append(Output(made.dtype, leaves, tuple(self._least_shape(value, leaves))))

    def _least_shape(self, value: Value, leaves: Sequence[int]) -> Iterator[int]:
        spans: dict[int | None, bool] = {}
        for leaf in map(self.leaves.__getitem__, leaves):
            if leaf.value.form == "tensor" and leaf.value.shape is None:
                return
            shape = leaf.value.shape or ()
            for axis, size in zip(spelled_out(leaf.axes, len(shape)), shape, strict=True):
                spans[axis] = spans.get(axis, False) or size != 1
        started, rank = False, max((-axis for axis in spans if axis), default=0)
        for axis, size in enumerate(value.shape or (), -len(value.shape or ())):
            if size is None and not spans.get(axis) and axis not in spans:
                raise CochangeError(
                    f"No input tells the length of {value.name}'s axes. Give the sizes with dims."
                )
            length = 1 if spans.get(axis) or size is None else size
            if started := started or length != 1 or axis < -rank:
                yield length

    def _typed(self, term: Term, dtype: str, leaves: int) -> _Made:
        if dtype not in DTYPES:
            raise CochangeError(
                f"Cannot compile a graph that computes in {dtype}. Use real floats, integers or booleans."
            )
        term = term.to(held_as(dtype))
        return _Made(term.apply(f"round_to_{dtype}") if dtype in HALVES else term, dtype, leaves)

    def _leaf(self, leaf: Leaf) -> _Made:
        self.leaves.append(leaf)
        number = len(self.leaves) - 1
        return self._typed(
            self.program.add(Step("input", held_as(leaf.dtype), (), number)),
            leaf.dtype,
            1 << number,
        )

    def _get(self, value: Value, axes: Axes) -> _Made:
        if (value, axes) not in self._made:
            dtype = value.dtype or "float64"
            if isinstance(value.constant, np.ndarray):
                self._made[value, axes] = self._leaf(Leaf(value.constant, axes, value, dtype))
            elif isinstance(value.constant, int | float):
                term = self.program.constant(
                    value.constant, held_as(dtype) if dtype in DTYPES else "float64"
                )
                self._made[value, axes] = self._typed(term, dtype, 0)
            else:
                raise CochangeError(
                    f"Cannot compile: the file does not hold the value of {value.name} ({value.describe()}). "
                    "Make it an input of the function that you export."
                )
        return self._made[value, axes]

    def _lower(self, node: Node, axes: Axes) -> _Made:
        if node.rule in MOVES:
            return self._get(node.inputs[0], moved(node, axes))
        if node.rule == "iota":
            return self._get(_counting(node), axes)
        made = {value: self._get(value, aligned(value, axes)) for value in operands(node)}
        leaves = 0
        for one in made.values():
            leaves |= one.leaves
        if node.family == "xla":
            terms = [made[value].term for value in node.inputs]
            if node.rule == "compare":
                return _Made(
                    terms[0].apply(COMPARISONS[node.attributes["direction"].lower()], terms[1]),
                    "bool",
                    leaves,
                )
            return self._typed(
                XLA[node.rule](*terms), node.outputs[0].dtype or "an unknown type", leaves
            )
        typed = [Value("", v.form, made[v].dtype, v.shape) if v in made else v for v in node.inputs]
        in_place = aten_names.is_in_place(node.operator)
        dtype = node.outputs[0].dtype or (
            typed[0].dtype if in_place else result_dtype(node.rule, typed)
        )
        if node.rule == "type_as":
            leaves = made[node.inputs[0]].leaves
        return self._typed(
            self._aten(node, made, typed, dtype or ""), dtype or "an unknown type", leaves
        )

    def _aten(self, node: Node, made: dict[Value, _Made], typed: list[Value], dtype: str) -> Term:
        if is_passing(node) or node.rule == "expand_as":
            return made[node.inputs[0]].term
        if node.rule in FILLED:
            return self.program.constant(FILLED[node.rule], "int64")
        if node.rule in FILLED_WITH:
            return made[node.inputs[FILLED_WITH[node.rule]]].term
        if dtype == "bool" or aten_names.is_in_place(node.operator):
            numbers = (
                [Value(dtype=value.dtype) for value in typed] if node.family == "host" else typed
            )
            dtype = (
                promoted(numbers[node.rule == "where" :][: 1 if node.rule == "masked_fill" else 2])
                or dtype
            )
        if node.rule in aten_names.TO_FLOAT and "float" not in dtype and len(typed) < 3:
            dtype = "float32"
        computed = held_as(dtype if dtype in DTYPES else "float64")
        arguments: list[Any] = [
            made[v].term.to(computed) if v in made else v.constant for v in node.inputs
        ]
        return ATEN[node.rule](*arguments)
