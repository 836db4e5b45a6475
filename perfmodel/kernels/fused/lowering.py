"""From a graph to a program of primitive steps.

A value is lowered once for each way in which its axes lie in the output (see `axes`). Only
operator names are looked up: no text of the graph's file goes further.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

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
_LONGEST_IOTA = 2**24


class Leaf(NamedTuple):
    """An array that the kernel reads: the input with this number, or a constant."""

    source: int | np.ndarray
    axes: Axes
    value: Value
    dtype: str


class Output(NamedTuple):
    """One of the kernel's results."""

    dtype: str
    leaves: tuple[int, ...]  # those whose shapes it takes on
    least_shape: tuple[int, ...]  # what the graph's own broadcasts add


class _Made(NamedTuple):
    term: Term
    dtype: str  # what the graph calls it, which for half precision is not what the term holds
    leaves: int  # one bit for each


def held_as(dtype: str) -> str:
    """The type in which the kernel holds elements of this type."""
    return "float32" if dtype in HALVES else dtype


def _numeric(values: Iterable[Value]) -> list[Value]:
    """The numbers and tensors among the values, those inside lists and tuples included."""
    found = []
    for value in values:
        found += [value] if value.form == "scalar" else list(tensors([value]))
    return found


def parameters(graph: Graph) -> list[Value]:
    """The inputs that a kernel takes. The module whose method the graph is does not count."""
    return _numeric(graph.inputs)


def _counting(node: Node) -> Value:
    """XLA's iota, as a constant that is long in one axis only."""
    result = node.outputs[0]
    axis = (node.attributes.get("iota_dimension") or node.attributes["dimensions"])[0]
    shape = tuple(
        size if position == axis else 1 for position, size in enumerate(result.shape or ())
    )
    if not 0 < (elements(shape) or 0) <= _LONGEST_IOTA:
        raise NotImplementedError("of unknown or very great length")
    counts = np.arange(shape[axis], dtype=held_as(result.dtype or "")).reshape(shape)  # type: ignore[arg-type]
    return Value(result.name, "tensor", result.dtype, shape, counts)


def _promoted_operands(node: Node, typed: list[Value]) -> str | None:
    """The type in which an operator computes, where its result's type does not tell."""
    if node.family == "host":
        typed = [Value(dtype=value.dtype) for value in typed]
    if node.rule == "where":
        return promoted(typed[1:3])
    if node.rule == "masked_fill":
        return promoted(typed[:1])
    return promoted(typed[:2])


class Lowering:
    """A graph's ``program`` for inputs of these types, with its ``leaves`` and ``outputs``."""

    def __init__(self, graph: Graph, dtypes: Sequence[str]) -> None:
        self.program = Program()
        self.leaves: list[Leaf] = []
        self._made: dict[tuple[Value, Axes], _Made] = {}

        results = _numeric(graph.outputs)
        if not graph.whole:
            raise CochangeError(f"Cannot compile {graph.name}. {' '.join(graph.notes)}")
        if not results:
            raise CochangeError(f"Cannot compile {graph.name}. It returns no tensor.")
        uses = needed(graph, results)
        require_unshared(graph)

        for number, (value, dtype) in enumerate(zip(parameters(graph), dtypes, strict=True)):
            for axes in uses.get(value, ()):
                self._made[value, axes] = self._leaf(Leaf(number, axes, value, dtype))
        for node in graph.nodes:
            if node.outputs:
                self._add_node(node, uses.get(node.outputs[0], ()))
        self.outputs = [self._add_output(value) for value in results]

    def _add_node(self, node: Node, placements: Iterable[Axes]) -> None:
        try:
            for axes in placements:
                self._made[node.outputs[0], axes] = self._lower(node, axes)
        except CochangeError:
            raise
        except (NotImplementedError, AttributeError, *MISFIT) as error:
            raise refusal(node, error) from None

    def _add_output(self, value: Value) -> Output:
        made = self._get(value, None)
        leaves = tuple(number for number in range(len(self.leaves)) if (made.leaves >> number) & 1)
        self.program.outputs.append(made.term.position)
        return Output(made.dtype, leaves, self._least_shape(value, leaves))

    def _least_shape(self, value: Value, leaves: Sequence[int]) -> tuple[int, ...]:
        """The result's shape, with 1 wherever an input's own length decides."""
        reached: set[int | None] = set()
        spanned: set[int | None] = set()
        for number in leaves:
            leaf = self.leaves[number]
            if leaf.value.form == "tensor" and leaf.value.shape is None:
                return ()
            leaf_shape = leaf.value.shape or ()
            for axis, size in zip(spelled_out(leaf.axes, len(leaf_shape)), leaf_shape, strict=True):
                reached.add(axis)
                if size != 1:
                    spanned.add(axis)

        input_rank = max((-axis for axis in reached if axis), default=0)
        shape = value.shape or ()
        least: list[int] = []
        for axis, size in enumerate(shape, -len(shape)):
            if size is None and axis not in reached:
                raise CochangeError(
                    f"No input tells the length of {value.name}'s axes. Give the sizes with dims."
                )
            length = 1 if axis in spanned or size is None else size
            # Leading axes of length 1 are left to the inputs, which may then have fewer.
            if least or length != 1 or axis < -input_rank:
                least.append(length)
        return tuple(least)

    def _typed(self, term: Term, dtype: str | None, leaves: int) -> _Made:
        if dtype is None or dtype not in DTYPES:
            raise CochangeError(
                f"Cannot compile a graph that computes in {dtype or 'an unknown type'}. "
                "Use real floats, integers or booleans."
            )
        term = term.to(held_as(dtype))
        if dtype in HALVES:
            term = term.apply(f"round_to_{dtype}")
        return _Made(term, dtype, leaves)

    def _leaf(self, leaf: Leaf) -> _Made:
        number = len(self.leaves)
        self.leaves.append(leaf)
        term = self.program.add(Step("input", held_as(leaf.dtype), input_number=number))
        return self._typed(term, leaf.dtype, leaves=1 << number)

    def _get(self, value: Value, axes: Axes) -> _Made:
        if (value, axes) not in self._made:
            self._made[value, axes] = self._constant(value, axes)
        return self._made[value, axes]

    def _constant(self, value: Value, axes: Axes) -> _Made:
        dtype = value.dtype or "float64"
        if isinstance(value.constant, np.ndarray):
            return self._leaf(Leaf(value.constant, axes, value, dtype))
        if isinstance(value.constant, int | float):
            held = held_as(dtype) if dtype in DTYPES else "float64"
            return self._typed(self.program.constant(value.constant, held), dtype, leaves=0)
        raise CochangeError(
            f"Cannot compile: the file does not hold the value of {value.name} "
            f"({value.describe()}). Make it an input of the function that you export."
        )

    def _lower(self, node: Node, axes: Axes) -> _Made:
        if node.rule in MOVES:
            return self._get(node.inputs[0], moved(node, axes))
        if node.rule == "iota":
            return self._get(_counting(node), axes)
        made = {value: self._get(value, aligned(value, axes)) for value in operands(node)}
        leaves = 0
        for operand in made.values():
            leaves |= operand.leaves
        if node.family == "xla":
            return self._lower_xla(node, made, leaves)
        return self._lower_aten(node, made, leaves)

    def _lower_xla(self, node: Node, made: dict[Value, _Made], leaves: int) -> _Made:
        terms = [made[value].term for value in node.inputs]
        if node.rule == "compare":
            comparison = COMPARISONS[node.attributes["direction"].lower()]
            return _Made(terms[0].apply(comparison, terms[1]), "bool", leaves)
        return self._typed(XLA[node.rule](*terms), node.outputs[0].dtype, leaves)

    def _lower_aten(self, node: Node, made: dict[Value, _Made], leaves: int) -> _Made:
        typed = [
            Value("", value.form, made[value].dtype, value.shape) if value in made else value
            for value in node.inputs
        ]
        if node.outputs[0].dtype:
            dtype: str | None = node.outputs[0].dtype
        elif aten_names.is_in_place(node.operator):
            dtype = typed[0].dtype
        else:
            dtype = result_dtype(node.rule, typed)
        if node.rule == "type_as":
            leaves = made[node.inputs[0]].leaves
        return self._typed(self._aten_term(node, made, typed, dtype or ""), dtype, leaves)

    def _aten_term(
        self, node: Node, made: dict[Value, _Made], typed: list[Value], dtype: str
    ) -> Term:
        if is_passing(node) or node.rule == "expand_as":
            return made[node.inputs[0]].term
        if node.rule in FILLED:
            return self.program.constant(FILLED[node.rule], "int64")
        if node.rule in FILLED_WITH:
            return made[node.inputs[FILLED_WITH[node.rule]]].term
        if dtype == "bool" or aten_names.is_in_place(node.operator):
            dtype = _promoted_operands(node, typed) or dtype
        if node.rule in aten_names.TO_FLOAT and "float" not in dtype and len(typed) < 3:
            dtype = "float32"
        computed = held_as(dtype) if dtype in DTYPES else "float64"
        arguments = [
            made[value].term.to(computed) if value in made else value.constant
            for value in node.inputs
        ]
        return ATEN[node.rule](*arguments)
