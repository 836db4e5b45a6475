"""`cost_graph`: FLOPs, bytes and predicted time of each operator in a graph."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal

import pandas as pd

import perfmodel
from cochange.common.errors import CochangeError
from cochange.common.notes import note
from cochange.common.process.collector import without_collection
from cochange.common.public import public
from cochange.common.wording import counted, listing, option, worded
from perfmodel.cost.aten.costs import aten_cost
from perfmodel.cost.aten.names import is_in_place
from perfmodel.cost.formulas import total
from perfmodel.cost.values import Cost, Value, shape_text, tensors, unknown_cost
from perfmodel.cost.xla.costs import xla_cost
from perfmodel.ir.fusion import fused_bytes, kernels
from perfmodel.ir.graph import Graph, Node, storable
from perfmodel.ir.prediction import Roofs, predict
from perfmodel.ir.readers import READERS
from perfmodel.ir.reading import read_graph

By = Literal["operator", "kind", "line", "kernel", "total"]
COUNTS = ["matrix_flops", "flops", "bytes", "fused_bytes"]
_COLUMNS = {
    **dict.fromkeys(["operator", "kind", "name", "dtype", "shape"], "str"),
    **dict.fromkeys(["runs", *COUNTS, "kernel"], "Int64"),
    "source_file": "str",
    "source_line": "Int64",
}
_UNITS = {
    "matrix_flops": "matrix FLOPs",
    "flops": "FLOPs in all",
    "bytes": "bytes unfused",
    "fused_bytes": "bytes fused",
}
_LISTED_OPERATORS = 20
_KEYS = {
    "operator": ["operator", "kind"],
    "kind": ["kind"],
    "line": ["source_file", "source_line"],
    "kernel": ["kernel"],
}


def _cost(node: Node) -> Cost:
    if node.family == "aten":
        return aten_cost(node.rule, node.inputs, node.outputs, in_place=is_in_place(node.operator))
    if node.family == "xla":
        return xla_cost(node.rule, node.inputs, node.outputs, node.attributes)
    return Cost("view") if node.family == "host" else unknown_cost(node.inputs, node.outputs)


def _repeated(count: int | None, runs: int | None) -> int | None:
    if count == 0 or runs == 0:
        return 0
    return None if count is None or runs is None else storable(count * runs)


def _rows(graph: Graph, costs: Sequence[Cost]) -> Iterator[tuple[str | int | None, ...]]:
    """Each operator's values, in the order of the columns."""
    kernel_of = kernels(graph, costs)
    fused_of = fused_bytes(graph, costs, kernel_of)
    kernel_numbers: dict[int, int] = {}
    for node, cost, kernel, fused in zip(graph.nodes, costs, kernel_of, fused_of, strict=True):
        if not node.is_operator:
            continue
        result = next(tensors(node.outputs), None) or Value()
        kernel_number = None
        if cost.kind != "view":
            kernel_number = kernel_numbers.setdefault(kernel, len(kernel_numbers) + 1)
        yield (
            node.operator,
            cost.kind,
            node.outputs[0].name if node.outputs else "",
            result.dtype,
            shape_text(result.shape) or "scalar",
            storable(node.runs),
            _repeated(cost.matrix_flops, node.runs),
            _repeated(cost.flops, node.runs),
            _repeated(cost.bytes, node.runs),
            _repeated(fused, node.runs),
            kernel_number,
            node.source_file,
            node.source_line,
        )


def _with_intensities(table: pd.DataFrame) -> pd.DataFrame:
    position = list(table.columns).index("fused_bytes") + 1
    for prefix in ("fused_", ""):
        moved = table[f"{prefix}bytes"].astype("float64")
        table.insert(
            position,
            f"{prefix}intensity",
            table["flops"].astype("float64") / moved.where(moved > 0),
        )
    return table


def _sum(column: pd.Series) -> int | None:
    """Exact, and unknown if any part is."""
    return None if column.hasnans else storable(total(column.tolist()))


def _leading_bounds(seconds: pd.Series, bounds: pd.Series, group_of: pd.Series) -> pd.Series:
    """For each group, what bounds the largest part of its time."""
    shares = seconds.groupby([group_of, bounds]).sum().sort_values(kind="stable")
    largest_last = shares.index.tolist()
    return pd.Series(dict(largest_last), dtype="str")


def _grouped(table: pd.DataFrame, by: By, *, whole: bool) -> pd.DataFrame:
    keys = _KEYS.get(by, [])
    times = [name for name in ("seconds", "fused_seconds") if name in table]
    groups = table.groupby(keys or (lambda _: 0), dropna=False, sort=True)
    group_of = groups.ngroup()
    result = groups[COUNTS + times].sum(skipna=False)
    overflows = table[COUNTS].astype("float64").groupby(group_of).sum().to_numpy() >= 2.0**63
    result[COUNTS] = result[COUNTS].mask(overflows)
    result.insert(0, "operators", groups.size())
    for seconds in times:
        bound = seconds.replace("seconds", "bound")
        leading = _leading_bounds(table[seconds], table[bound], group_of)
        is_known = result[seconds].notna().to_numpy()
        result[bound] = leading.reindex(range(len(result))).where(is_known).array
    if by == "total" and result.empty:
        zeros = dict.fromkeys(["operators", *COUNTS, *times], 0)
        result = result.reindex([0]).fillna(zeros).astype(result.dtypes)
    if by == "total" and not whole:
        result = result.iloc[:0]
    result = result.reset_index(drop=not keys)
    if by != "kernel":
        order = [*times[:1], "flops", "bytes"]
        result = result.sort_values(order, ascending=False, kind="stable")
    return _with_intensities(result.reset_index(drop=True))


def _census(operators: pd.Series) -> str:
    counts = [f"{name} ×{count:,}" for name, count in Counter(operators).most_common()]
    return f"{counted(len(operators), 'operator')}: {listing(counts, limit=_LISTED_OPERATORS)}"


def _unsized_sources(graph: Graph) -> list[str]:
    """The inputs and weights whose sizes the user could give."""
    sources = list(tensors(graph.inputs))
    if READERS[graph.format].has_untyped_weights:
        computed = {value for node in graph.nodes for value in tensors(node.outputs)}
        read = (value for node in graph.nodes for value in tensors(node.inputs))
        sources += [value for value in read if value not in computed]
    unsized = (value for value in sources if value.name and value.bytes is None)
    return list(dict.fromkeys(f"{value.name} {value.describe()}" for value in unsized))


def _note_unknown_costs(graph: Graph, table: pd.DataFrame) -> None:
    reader = READERS[graph.format]
    has_no_rule = table["kind"] == "unknown"
    if has_no_rule.any():
        census = _census(table["operator"][has_no_rule])
        note(f"The cost is unknown, as no rule covers them, of {census}.")
    note(*reader.advice_on_operators(graph))
    lacks_sizes = table[COUNTS].isna().any(axis=1) & ~has_no_rule & table["runs"].notna()
    if not lacks_sizes.any():
        return
    census = _census(table["operator"][lacks_sizes])
    text = f"Sizes are unknown, or counts pass 64 bits, in {census}."
    if sources := _unsized_sources(graph):
        how = worded(command="--dim NAME=SHAPE", python="read_graph's dims={NAME: SHAPE}")
        text += f" Give sizes with {how} for: {listing(sources)}."
    note(text)
    note(*reader.advice_on_sizes(graph))


def _describe_sum(column: pd.Series, unit: str) -> str:
    known = sum(column.dropna().tolist())
    if not column.hasnans:
        return f"{known:,} {unit}"
    return f"at least {known:,} {unit}" if known else f"unknown {unit}"


def summary(table: pd.DataFrame) -> str:
    """The totals of a whole graph's table, in a sentence."""
    totals = ", ".join(_describe_sum(table[name], unit) for name, unit in _UNITS.items())
    flops, moved, fused = _sum(table["flops"]), _sum(table["bytes"]), _sum(table["fused_bytes"])
    if flops and moved and fused:
        totals += f"; {flops / moved:.3g} FLOP/byte unfused, {flops / fused:.3g} fused"
    return f"{counted(len(table), 'operator')}: {totals}."


@public
@without_collection()
def cost_graph(
    graph: Graph | str | os.PathLike[str],
    *,
    machine: Roofs | str | os.PathLike[str] | None = None,
    by: By | None = None,
) -> pd.DataFrame:
    """One row for each operator, in program order. A cost that is unknown is missing, never 0.

    Parameters
    ----------
    graph
        From `read_graph`, or a source for it.
    machine
        From `read_machine` or `measure_machine`, or a source for the first. It adds ``seconds``,
        ``bound``, ``fused_seconds`` and ``fused_bound``: the time predicted from its roofs, and
        whether memory, compute or overhead sets it.
    by
        Add up the rows of each ``"operator"`` (the census), ``"kind"``, source ``"line"`` or fused
        ``"kernel"``, or all of them (``"total"``, which has no row if the graph is cut off). A sum
        with an unknown part is missing.

    Returns
    -------
    DataFrame
        operator, kind, name, dtype, shape, runs, matrix_flops, flops, bytes, fused_bytes,
        intensity, fused_intensity (both in FLOPs a byte), kernel, source_file, source_line. Counts
        include every run of a loop. ``bytes`` is what the operator moves alone, and
        ``fused_bytes`` its share of what its ``kernel`` moves.

    Examples
    --------
    >>> import perfmodel as pm
    >>> pm.cost_graph("example:transformer", by="kind")["kind"][0]
    'matmul'
    """
    if by not in (None, "total", *_KEYS):
        raise CochangeError(
            f"{option('by')} must be one of {', '.join(_KEYS)} or total, not {by!r}."
        )
    if isinstance(machine, str | os.PathLike):
        machine = perfmodel.read_machine(machine)
    if machine is not None and not hasattr(machine, "peak_flops"):
        raise CochangeError("machine must be a machine file, or the result of read_machine(path).")
    graph = read_graph(graph)
    costs = [_cost(node) for node in graph.nodes]
    rows = list(_rows(graph, costs))
    table = pd.DataFrame(rows, columns=list(_COLUMNS), dtype=object).astype(_COLUMNS)
    _note_unknown_costs(graph, table)
    if graph.whole:
        note(summary(table))
    if machine is not None:
        computed = [
            (node, cost) for node, cost in zip(graph.nodes, costs, strict=True) if node.is_operator
        ]
        table = predict(table, computed, machine, whole=graph.whole)
    return _grouped(table, by, whole=graph.whole) if by else _with_intensities(table)
