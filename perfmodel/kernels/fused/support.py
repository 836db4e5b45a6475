"""Which of a graph's operators its results need, and whether one kernel can hold them all."""

from __future__ import annotations

from collections.abc import Sequence

from cochange.common.errors import CochangeError
from perfmodel.cost.aten import names as aten_names
from perfmodel.cost.aten.costs import is_view
from perfmodel.cost.aten.shapes import is_elementwise
from perfmodel.cost.values import MISFIT, Value, names, tensors
from perfmodel.ir.graph import Graph, Node, listed
from perfmodel.kernels.fused.axes import MOVES, Axes, aligned, moved
from perfmodel.kernels.fused.operators import ATEN, XLA

MAX_OPERATORS = 20_000
_PASSING = aten_names.CASTS | names(
    """clone contiguous detach alias lift_fresh lift_fresh_copy positive resolve_conj resolve_neg
    expand broadcast_to NumToTensor Float Int Bool ScalarImplicit scalar_tensor tensor"""
)
_TO_THE_END = 2**62  # a traced slice without an end stops at the largest integer
FILLED = {
    "zeros": 0,
    "ones": 1,
    "zeros_like": 0,
    "ones_like": 1,
    "zero": 0,
    "new_zeros": 0,
    "new_ones": 1,
}
# For each, the position of the argument that holds the value.
FILLED_WITH = {"full": 1, "full_like": 1, "fill": 1, "new_full": 2, "copy": 1}


def is_passing(node: Node) -> bool:
    """Whether a PyTorch operator gives its first argument's elements, perhaps as another type."""
    if node.family == "xla":
        return False
    if node.rule == "slice" and len(node.inputs) == 5:  # all of an axis, as x[:, None] is traced
        start, stop, step = node.inputs[2:]
        from_start = start.form == "none" or start.integer == 0
        to_end = stop.form == "none" or (stop.integer or 0) >= _TO_THE_END
        return from_start and to_end and step.integer == 1
    if node.rule == "dropout":
        return is_view("dropout", node.inputs, node.outputs)
    return node.rule in _PASSING


def _is_supported(node: Node) -> bool:
    if node.family in ("control", "unknown") or len(node.outputs) != 1:
        return False
    if node.family == "xla":
        if node.rule == "compare":
            return not node.attributes.get("total_order")
        return node.rule in XLA or node.rule in MOVES or node.rule == "iota"
    if node.family == "host" and node.operator.startswith(("stablehlo", "mhlo")):
        return False
    if node.rule in ("max", "min") and node.family == "aten":
        return is_elementwise(node.rule, node.inputs)
    return is_passing(node) or any(
        node.rule in table for table in (ATEN, MOVES, FILLED, FILLED_WITH, ["expand_as"])
    )


def operands(node: Node) -> Sequence[Value]:
    """The arguments whose elements or shapes reach the result."""
    if node.rule in MOVES or (is_passing(node) and node.rule != "type_as"):
        return node.inputs[:1]
    if node.family != "xla" and (node.rule in FILLED or node.rule in FILLED_WITH):
        reaching: list[Value] = []
        if node.rule in aten_names.LIKE_FILLS or node.rule == "copy":
            reaching += node.inputs[:1]  # for its shape
        if node.rule in FILLED_WITH:
            reaching.append(node.inputs[FILLED_WITH[node.rule]])
        return reaching
    return [value for value in node.inputs if value.form in ("tensor", "scalar")]


def refusal(node: Node, error: Exception) -> CochangeError:
    """The error for an operator that cannot be compiled as it is used here."""
    reason = str(error) if isinstance(error, NotImplementedError) else "with these arguments"
    place = f" at {node.source_file}:{node.source_line}" if node.source_file else ""
    return CochangeError(
        f"Cannot compile {node.operator} {reason}{place}. Export the elementwise part on its own."
    )


def require_unshared(graph: Graph) -> None:
    """Writing in place is only a new name for the result while no view shares the memory."""
    shared = {value.base for node in graph.nodes for value in tensors(node.outputs) if value.base}
    for node in graph.nodes:
        in_place = node.family == "aten" and node.inputs and aten_names.is_in_place(node.operator)
        if in_place and (node.inputs[0].base or node.inputs[0] in shared):
            raise refusal(node, NotImplementedError("on a tensor that has views"))


def needed(graph: Graph, results: Sequence[Value]) -> dict[Value, dict[Axes, None]]:
    """Each value that the results need, with each way in which its axes lie.

    The dicts without values are sets that keep their order.
    """
    uses: dict[Value, dict[Axes, None]] = {value: {None: None} for value in results}
    refused: dict[str, None] = {}
    count = 0
    for node in reversed(graph.nodes):
        wanted = [
            axes
            for value in (*node.outputs, *tensors(node.outputs))
            for axes in uses.get(value, ())
        ]
        if wanted and not _is_supported(node):
            refused[node.operator] = None
            uses |= {value: {None: None} for value in tensors(node.inputs)}
            continue
        for axes in dict.fromkeys(wanted):
            count += 1
            if count > MAX_OPERATORS:
                raise CochangeError(
                    f"A kernel holds at most {MAX_OPERATORS:,} operators. "
                    "Compile the graph in parts."
                )
            try:
                for value in operands(node):
                    own_axes = moved(node, axes) if node.rule in MOVES else aligned(value, axes)
                    uses.setdefault(value, {})[own_axes] = None
            except NotImplementedError as error:
                refused[f"{node.operator} {error}"] = None
            except MISFIT as error:
                raise refusal(node, error) from None
    if refused:
        raise CochangeError(
            f"Cannot compile {listed(list(refused)[::-1], 20)}: only elementwise operators and "
            "broadcasts fuse into one kernel. Export the elementwise part on its own."
        )
    return uses
