"""`cost_graph`: FLOPs, bytes and predicted time of each operator in a graph."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, Literal

import pandas as pd

from cochange.common.errors import CochangeError, counted, with_notes
from cochange.common.process.collector import without_collection
from perfmodel.cost.aten.costs import aten_cost
from perfmodel.cost.aten.products import CONVOLUTIONS
from perfmodel.cost.formulas import total
from perfmodel.cost.values import Cost, Value, shape_text, tensors, unknown_cost
from perfmodel.cost.xla.costs import xla_cost
from perfmodel.ir.fusion import fused_bytes, kernels
from perfmodel.ir.graph import Graph, Node, listed, storable
from perfmodel.ir.prediction import Roofs, predict
from perfmodel.ir.reading import read_graph

By = Literal["operator", "kind", "line", "kernel", "total"]
COUNTS = ["matrix_flops", "flops", "bytes", "fused_bytes"]
_COLUMNS = {
    **dict.fromkeys(["operator", "kind", "name", "dtype", "shape"], "str"),
    **dict.fromkeys(["runs", *COUNTS, "kernel"], "Int64"),
    **{"source_file": "str", "source_line": "Int64"},
}
_KEYS = {
    "operator": ["operator", "kind"],
    "kind": ["kind"],
    "line": ["source_file", "source_line"],
    "kernel": ["kernel"],
}


def _cost(node: Node) -> Cost:
    if node.family == "aten":
        return aten_cost(node.rule, node.inputs, node.outputs)
    if node.family == "xla":
        return xla_cost(node.rule, node.inputs, node.outputs, node.attributes)
    return Cost("view") if node.family == "host" else unknown_cost(node.inputs, node.outputs)


def _repeated(count: int | None, runs: int | None) -> int | None:
    if count == 0 or runs == 0:
        return 0
    return None if count is None or runs is None else storable(count * runs)


def _rows(graph: Graph, costs: Sequence[Cost]) -> Iterator[tuple[Any, ...]]:
    kernel_of = kernels(graph, costs)
    numbers: dict[int, int] = {}
    for node, cost, kernel, fused in zip(
        graph.nodes, costs, kernel_of, fused_bytes(graph, costs, kernel_of), strict=True
    ):
        if node.is_operator:
            result = next(tensors(node.outputs), None) or Value()
            yield (
                *(node.operator, cost.kind, node.outputs[0].name if node.outputs else ""),
                *(result.dtype, shape_text(result.shape) or "scalar", storable(node.runs)),
                *(
                    _repeated(count, node.runs)
                    for count in (cost.matrix_flops, cost.flops, cost.bytes, fused)
                ),
                None if cost.kind == "view" else numbers.setdefault(kernel, len(numbers) + 1),
                *(node.source_file, node.source_line),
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


def _grouped(table: pd.DataFrame, by: By, *, whole: bool) -> pd.DataFrame:
    keys = _KEYS.get(by, [])
    times = [name for name in ("seconds", "fused_seconds") if name in table]
    groups = table.groupby(keys or (lambda _: 0), dropna=False, sort=True)
    result = groups[COUNTS + times].sum(skipna=False)
    result[COUNTS] = result[COUNTS].mask(
        table[COUNTS].astype("float64").groupby(groups.ngroup()).sum().to_numpy() >= 2.0**63
    )
    result.insert(0, "operators", groups.size())
    for seconds in times:  # what bounds the larger part of the time
        bound = seconds.replace("seconds", "bound")
        shares = (
            table[seconds].groupby([groups.ngroup(), table[bound]]).sum().sort_values(kind="stable")
        )
        leading = pd.Series(dict(shares.index.tolist()), dtype="str").reindex(range(len(result)))
        result[bound] = leading.where(result[seconds].notna().to_numpy()).array
    if by == "total":
        if result.empty:
            result = (
                result.reindex([0])
                .fillna(dict.fromkeys(["operators", *COUNTS, *times], 0))
                .astype(result.dtypes)
            )
        result = result if whole else result.iloc[:0]
    result = result.reset_index(drop=not keys)
    order = [*times[:1], "flops", "bytes"]
    result = result if by == "kernel" else result.sort_values(order, ascending=False, kind="stable")
    return _with_intensities(result.reset_index(drop=True))


def _gaps(graph: Graph, table: pd.DataFrame) -> Iterator[str]:
    def census(rows: pd.Series) -> str:
        counts = [
            f"{name} ×{count:,}" for name, count in Counter(table["operator"][rows]).most_common()
        ]
        return f"{counted(int(rows.sum()), 'operator')}: {listed(counts, 20)}"

    unknown = table["kind"] == "unknown"
    if unknown.any():
        yield f"The cost is unknown, as no rule covers them, of {census(unknown)}."
    if any(node.rule in ("CallMethod", "CallFunction") for node in graph.nodes):
        yield "The graph calls code that it does not show. Print the module's inlined_graph, not its graph."
    vague = table[COUNTS].isna().any(axis=1) & ~unknown & table["runs"].notna()
    if not vague.any():
        return
    sources = [*tensors(graph.inputs)]
    if graph.format == "torchscript":  # a module's weights can be given too
        made = {value for node in graph.nodes for value in tensors(node.outputs)}
        sources += [
            value for node in graph.nodes for value in tensors(node.inputs) if value not in made
        ]
    lacking = dict.fromkeys(
        f"{v.name} {v.describe()}" for v in sources if v.name and v.bytes is None
    )
    remedy = f" Give sizes with --dim NAME=SHAPE for: {listed(list(lacking))}." if lacking else ""
    yield f"Sizes are unknown, or counts pass 64 bits, in {census(vague)}.{remedy}"
    windows = [
        v.shape for node in graph.nodes if node.rule in CONVOLUTIONS for v in node.inputs[1:2]
    ]
    if graph.format == "torchscript" and any(shape and None in shape for shape in windows):
        yield "A traced graph does not tell every convolution's window. The graph of torch.jit.freeze(module) does."


def summary(table: pd.DataFrame) -> str:
    """The totals of a whole graph's table, in a sentence."""
    parts = []
    for name, unit in zip(
        COUNTS, ["matrix FLOPs", "FLOPs in all", "bytes unfused", "bytes fused"], strict=True
    ):
        known = sum(table[name].dropna().tolist())
        parts.append(
            f"{known:,} {unit}"
            if not table[name].hasnans
            else f"at least {known:,} {unit}"
            if known
            else f"unknown {unit}"
        )
    flops, moved, fused = (_sum(table[name]) for name in COUNTS[1:])
    ratio = (
        f"; {flops / moved:.3g} FLOP/byte unfused, {flops / fused:.3g} fused"
        if flops and moved and fused
        else ""
    )
    return f"{counted(len(table), 'operator')}: {', '.join(parts)}{ratio}."


def cost_graph(
    graph: Graph | str | os.PathLike[str], *, machine: Roofs | None = None, by: By | None = None
) -> pd.DataFrame:
    """One row for each operator, in program order. A cost that cannot be known is missing, never 0.

    Parameters
    ----------
    graph
        From `read_graph`, or a source for it.
    machine
        From `read_machine` or `measure_machine`. It adds ``seconds``, ``bound``, ``fused_seconds`` and ``fused_bound``:
        the time predicted from its roofs, and whether memory, compute or overhead sets it.
    by
        Add up the rows of each ``"operator"`` (the census), ``"kind"``, source ``"line"`` or fused ``"kernel"``, or
        all of them (``"total"``, which has no row if the graph is cut off). A sum with an unknown part is missing.

    Returns
    -------
    operator, kind, name, dtype, shape, runs, matrix_flops, flops, bytes, fused_bytes, intensity, fused_intensity,
    kernel, source_file, source_line. Counts include every run of a loop. ``bytes`` is what the operator moves alone,
    and ``fused_bytes`` its share of what its ``kernel`` moves.
    """
    if by not in (None, "total", *_KEYS):
        raise CochangeError(f"by (--by) must be one of {', '.join(_KEYS)} or total, not {by!r}.")
    if machine is not None and not hasattr(machine, "peak_flops"):
        raise CochangeError("machine must be a machine profile. Load one with read_machine(path).")
    graph = graph if isinstance(graph, Graph) else read_graph(graph)
    with without_collection():
        costs = [_cost(node) for node in graph.nodes]
        table = pd.DataFrame(
            list(_rows(graph, costs)), columns=list(_COLUMNS), dtype=object
        ).astype(_COLUMNS)
    notes = [*graph.notes, *_gaps(graph, table), summary(table) if graph.whole else ""]
    if machine is not None:
        computed = [
            (node, cost) for node, cost in zip(graph.nodes, costs, strict=True) if node.is_operator
        ]
        table, remarks = predict(table, computed, machine, whole=graph.whole)
        notes += remarks
    return with_notes(
        _grouped(table, by, whole=graph.whole) if by else _with_intensities(table), *notes
    )
