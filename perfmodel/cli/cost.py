"""The command that costs compiler IR."""

from __future__ import annotations

import sys
from typing import Annotated, Literal

from cyclopts import Parameter

import perfmodel as pm
from cochange.common.cli.running import STDOUT, Output, say
from cochange.common.errors import notes_of

_ON_SCREEN = [
    "kind",
    "name",
    "runs",
    "kernel",
    "fused_intensity",
]  # left out of the aligned table, to fit a terminal


def cost(
    ir: Annotated[str, Parameter(name="IR")],
    /,
    *,
    by: Literal["operator", "kind", "line", "kernel", "total"] | None = None,
    machine: str | None = None,
    dim: list[str] | None = None,
    trips: int | None = None,
    entry: str | None = None,
    contents: bool = False,
    output: Output = STDOUT,
) -> None:
    """FLOPs, bytes and source line of each operator in TorchScript, HLO or MLIR. The totals go to stderr.

    Parameters
    ----------
    ir
        A text file of IR, or example:NAME.
    by
        Add up the rows. By operator gives the census.
    machine
        A profile that the machine command saved, or example:reference. Adds predicted time and what bounds it.
    dim
        A dynamic size: 8 for every ?, s0=8 for a symbol, or x=8x128 for an input. Repeatable.
    trips
        The trips of each loop whose count depends on data.
    entry
        Which of the file's graphs, by name or number.
    contents
        List the inputs and literals of each graph in the file. This works on cut-off files too.
    """
    from perfmodel.ir.dimensions import parse_dims

    profile = None if machine is None else pm.read_machine(machine)
    graph = pm.read_graph(ir, dims=parse_dims(dim or []), trips=trips, entry=entry)
    on_screen = output.output is None and output.format in (None, "table")
    if contents or (on_screen and not graph.whole and not graph.nodes):
        output.show(graph.contents())
        return
    table = pm.cost_graph(graph, machine=profile, by=by)
    notes, table.attrs = notes_of(table), {}
    if by is None and len(table):
        counts = table["operator"].value_counts().items()
        notes = (
            "Census: " + ", ".join(f"{name} {count:,}" for name, count in counts) + ".",
            *notes,
        )
    if by is None and on_screen:
        table = table.drop(
            columns=[
                name
                for name in _ON_SCREEN
                if name != "runs" or table["runs"].eq(1).fillna(False).all()
            ]
        )
    output.show(table)
    sys.stdout.flush()  # the totals come last, where a long table leaves them in sight
    say(*notes)
