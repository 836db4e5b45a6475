"""From a graph to a program of primitive steps. Only operator names are looked up: no text of the file goes further."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from cochange.errors import CochangeError
from perfmodel.cost import aten_names
from perfmodel.cost.aten import is_view
from perfmodel.cost.aten_shapes import is_elementwise, promoted, result_dtype
from perfmodel.cost.values import MISFIT, Value, names, tensors
from perfmodel.ir.graph import Graph, Node, listed
from perfmodel.kernels.fused_axes import MOVES, Axes, aligned, moved, spelled_out
from perfmodel.kernels.fused_operators import ATEN, COMPARISONS, XLA
from perfmodel.kernels.fused_program import HALVES, Program, Step, Term

MAX_OPERATORS = 20_000
DTYPES = names("bool float16 bfloat16 float32 float64 int8 int16 int32 int64 uint8 uint16 uint32 uint64")
_PASSING = aten_names.CASTS | names("""clone contiguous detach alias lift_fresh lift_fresh_copy positive resolve_conj
    resolve_neg expand broadcast_to NumToTensor Float Int Bool ScalarImplicit scalar_tensor tensor""")
_FILLED = {"zeros": 0, "ones": 1, "zeros_like": 0, "ones_like": 1, "zero": 0, "new_zeros": 0, "new_ones": 1}
_FILLED_WITH = {"full": 1, "full_like": 1, "fill": 1, "new_full": 2, "copy": 1}  # the argument that holds the value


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
    return [item for value in graph.inputs for item in ([value] if value.form == "scalar" else tensors([value]))]


def _is_passing(node: Node) -> bool:
    return node.family != "xla" and (
        node.rule in _PASSING or (node.rule == "dropout" and is_view("dropout", node.inputs, node.outputs))
    )


def _is_supported(node: Node) -> bool:
    if node.family in ("control", "unknown") or len(node.outputs) != 1:
        return False
    if node.family == "xla":
        return (
            node.rule in XLA
            or node.rule in MOVES
            or (node.rule == "compare" and not node.attributes.get("total_order"))
        )
    if node.rule in ("max", "min") and node.family == "aten":
        return is_elementwise(node.rule, node.inputs)
    return _is_passing(node) or any(node.rule in table for table in (ATEN, MOVES, _FILLED, _FILLED_WITH, ["expand_as"]))


def _operands(node: Node) -> Sequence[Value]:
    """The arguments whose elements or shapes reach the result."""
    if node.rule in MOVES or (_is_passing(node) and node.rule != "type_as"):
        return node.inputs[:1]
    if node.rule in _FILLED or node.rule in _FILLED_WITH:
        shaped = node.inputs[:1] if node.rule in aten_names.LIKE_FILLS or node.rule == "copy" else ()
        return [*shaped, *([node.inputs[_FILLED_WITH[node.rule]]] if node.rule in _FILLED_WITH else [])]
    return [value for value in node.inputs if value.form in ("tensor", "scalar")]


def _cannot(node: Node, error: Exception) -> CochangeError:
    reason = str(error) if isinstance(error, NotImplementedError) else "with these arguments"
    place = f" at {node.source_file}:{node.source_line}" if node.source_file else ""
    return CochangeError(f"Cannot compile {node.operator} {reason}{place}. Export the elementwise part on its own.")


def _require_unshared(graph: Graph) -> None:
    """Writing in place is only a new name for the result while no view shares the memory."""
    shared = {value.base for node in graph.nodes for value in tensors(node.outputs) if value.base}
    for node in graph.nodes:
        if node.family == "aten" and node.inputs and aten_names.is_in_place(node.operator):
            if node.inputs[0].base or node.inputs[0] in shared:
                raise _cannot(node, NotImplementedError("on a tensor that has views"))


def _uses(graph: Graph, results: Sequence[Value]) -> dict[Value, dict[Axes, None]]:
    """Each value that the results need, with each way in which its axes lie."""
    uses: dict[Value, dict[Axes, None]] = {value: {None: None} for value in results}
    refused: dict[str, None] = {}
    count = 0
    for node in reversed(graph.nodes):
        wanted = [axes for value in (*node.outputs, *tensors(node.outputs)) for axes in uses.get(value, ())]
        if wanted and not _is_supported(node):
            refused[node.operator] = None
            uses |= {value: {None: None} for value in tensors(node.inputs)}
            continue
        for axes in dict.fromkeys(wanted):
            if (count := count + 1) > MAX_OPERATORS:
                raise CochangeError(f"A kernel holds at most {MAX_OPERATORS:,} operators. Compile the graph in parts.")
            try:
                for value in _operands(node):
                    uses.setdefault(value, {})[moved(node, axes) if node.rule in MOVES else aligned(value, axes)] = None
            except NotImplementedError as error:
                refused[f"{node.operator} {error}"] = None
            except MISFIT as error:
                raise _cannot(node, error) from None
    if refused:
        raise CochangeError(
            f"Cannot compile {listed(list(refused)[::-1], 20)}: only elementwise operators and broadcasts fuse into one "
            "kernel. Export the elementwise part on its own."
        )
    return uses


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
            item for value in self.graph.outputs for item in ([value] if value.form == "scalar" else tensors([value]))
        ]
        if not self.graph.whole or not results:
            reason = " ".join(self.graph.notes) if not self.graph.whole else "It returns no tensor."
            raise CochangeError(f"Cannot compile {self.graph.name}. {reason}")
        uses = _uses(self.graph, results)
        _require_unshared(self.graph)
        for number, (value, dtype) in enumerate(zip(parameters(self.graph), self.dtypes, strict=True)):
            for axes in uses.get(value, ()):
                self._made[value, axes] = self._leaf(Leaf(number, axes, value, dtype))
        for node in self.graph.nodes:
            for axes in uses.get(node.outputs[0], ()) if node.outputs else ():
                try:
                    self._made[node.outputs[0], axes] = self._lower(node, axes)
                except CochangeError:
                    raise
                except (NotImplementedError, AttributeError, *MISFIT) as error:
                    raise _cannot(node, error) from None
        for value in results:
            made = self._get(value, None)
            leaves = tuple(number for number in range(len(self.leaves)) if made.leaves >> number & 1)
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
                raise CochangeError(f"No input tells the length of {value.name}'s axes. Give the sizes with dims.")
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
        return self._typed(self.program.add(Step("input", held_as(leaf.dtype), (), number)), leaf.dtype, 1 << number)

    def _get(self, value: Value, axes: Axes) -> _Made:
        if (value, axes) not in self._made:
            dtype = value.dtype or "float64"
            if isinstance(value.constant, np.ndarray):
                self._made[value, axes] = self._leaf(Leaf(value.constant, axes, value, dtype))
            elif isinstance(value.constant, int | float):
                term = self.program.constant(value.constant, held_as(dtype) if dtype in DTYPES else "float64")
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
        made = {value: self._get(value, aligned(value, axes)) for value in _operands(node)}
        leaves = 0
        for one in made.values():
            leaves |= one.leaves
        if node.family == "xla":
            terms = [made[value].term for value in node.inputs]
            if node.rule == "compare":
                return _Made(
                    terms[0].apply(COMPARISONS[node.attributes["direction"].lower()], terms[1]), "bool", leaves
                )
            return self._typed(XLA[node.rule](*terms), node.outputs[0].dtype or "an unknown type", leaves)
        typed = [Value("", v.form, made[v].dtype, v.shape) if v in made else v for v in node.inputs]
        in_place = aten_names.is_in_place(node.operator)
        dtype = node.outputs[0].dtype or (typed[0].dtype if in_place else result_dtype(node.rule, typed))
        if node.rule == "type_as":
            leaves = made[node.inputs[0]].leaves
        return self._typed(self._aten(node, made, typed, dtype or ""), dtype or "an unknown type", leaves)

    def _aten(self, node: Node, made: dict[Value, _Made], typed: list[Value], dtype: str) -> Term:
        if _is_passing(node) or node.rule == "expand_as":
            return made[node.inputs[0]].term
        if node.rule in _FILLED:
            return self.program.constant(_FILLED[node.rule], "int64")
        if node.rule in _FILLED_WITH:
            return made[node.inputs[_FILLED_WITH[node.rule]]].term
        if dtype == "bool" or aten_names.is_in_place(node.operator):
            numbers = [Value(dtype=value.dtype) for value in typed] if node.family == "host" else typed
            dtype = promoted(numbers[node.rule == "where" :][: 1 if node.rule == "masked_fill" else 2]) or dtype
        if node.rule in aten_names.TO_FLOAT and "float" not in dtype and len(typed) < 3:
            dtype = "float32"
        computed = held_as(dtype if dtype in DTYPES else "float64")
        arguments: list[Any] = [made[v].term.to(computed) if v in made else v.constant for v in node.inputs]
        return ATEN[node.rule](*arguments)
