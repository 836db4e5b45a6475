"""The command that costs compiler IR."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter

import perfmodel as pm
from cochange.common.cli.running import STDOUT, Output
from cochange.common.notes import collected, note, texts_of
from cochange.common.process.collector import without_collection

if TYPE_CHECKING:
    import pandas as pd

_NOT_ON_SCREEN = ["kind", "name", "kernel", "fused_intensity"]


@without_collection()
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
    """FLOPs, bytes and source line of each operator in torch.export, FX, TorchScript, HLO or MLIR.

    The totals go to stderr.

    Parameters
    ----------
    ir
        A text file of IR, or example:NAME.
    by
        Add up the rows. By operator gives the census.
    machine
        A file that the machine command saved, or example:reference. Adds predicted time and what
        bounds it.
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

    with collected() as notes:
        graph = pm.read_graph(ir, dims=parse_dims(dim or []), trips=trips, entry=entry)
        has_nothing_to_cost = not graph.whole and not graph.nodes
        if contents or (output.is_on_screen and has_nothing_to_cost):
            table = graph.contents()
        else:
            table = pm.cost_graph(graph, machine=machine, by=by)
            if by is None and len(table):
                note(_census(table), first=True)
            if by is None and output.is_on_screen:
                table = _narrowed(table)
        output.show(table)
    sys.stdout.flush()  # the totals come last, where a long table leaves them in sight
    note(*texts_of(notes))


def _census(table: pd.DataFrame) -> str:
    counts = table["operator"].value_counts()
    return "Census: " + ", ".join(f"{name} {count:,}" for name, count in counts.items()) + "."


def _narrowed(table: pd.DataFrame) -> pd.DataFrame:
    """The columns that fit a terminal."""
    table = table.drop(columns=_NOT_ON_SCREEN)
    if table["runs"].eq(1).fillna(False).all():
        return table.drop(columns="runs")
    return table
