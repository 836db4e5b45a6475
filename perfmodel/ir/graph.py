"""The graph in which every IR ends: a flat list of operators, calls inlined and loops counted."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import pandas as pd

from cochange.common.public import public
from cochange.common.summaries import facts_html, facts_text
from cochange.common.wording import counted, listing
from perfmodel.cost.formulas import MAX_COUNT, tensor_bytes
from perfmodel.cost.values import Value, shape_text, tensors

# Whose cost rules apply. "control" is a loop or a branch, whose contents are nodes of their own,
# and "host" is work on sizes and single numbers. Neither counts as an operator.
Family = Literal["aten", "xla", "control", "host", "unknown"]
_CONTENT_COLUMNS = {
    "graph": "int64",
    "function": "str",
    "whole": "bool",
    **dict.fromkeys(["role", "name", "dtype", "shape"], "str"),
    "bytes": "Int64",
}


@dataclass(slots=True, eq=False)
class Node:
    """One operator.

    ``operator`` is the file's spelling and ``rule`` the name that its family's rules know. It runs
    ``runs`` times (None if that is unknown) in the loop body or branch numbered ``region``.
    ``fusion`` numbers the kernel that the compiler put it in, if any.
    """

    operator: str
    family: Family
    rule: str
    inputs: tuple[Value, ...]
    outputs: tuple[Value, ...]
    attributes: dict[str, Any]
    source_file: str | None = None
    source_line: int | None = None
    runs: int | None = 1
    region: int = 0
    fusion: int | None = None

    @property
    def is_operator(self) -> bool:
        """Whether it has a row in the table of costs."""
        return self.family not in ("control", "host")


class Signature(NamedTuple):
    """What one of a file's graphs declares, whether or not it is whole."""

    name: str
    inputs: tuple[Value, ...]
    literals: tuple[Value, ...]
    whole: bool


@dataclass(frozen=True, eq=False, repr=False)
class Graph:
    """A program from `read_graph`.

    Attributes
    ----------
    name
        The module's or function's name.
    format
        ``"fx"``, ``"torchscript"``, ``"hlo"`` or ``"mlir"``.
    inputs, outputs
        Each has a ``name``, a ``dtype`` and a ``shape``, with None for what is unknown.
    nodes
        The operators, each after those whose results it reads.
    whole
        False if the text is cut off or has lines that could not be read. Such a graph has no
        total cost.
    signatures
        Those of every graph in the file. `contents` gives them as a table.
    notes
        What was skipped, assumed or left unknown.
    """

    name: str
    format: str
    inputs: tuple[Value, ...]
    outputs: tuple[Value, ...]
    nodes: tuple[Node, ...]
    whole: bool
    signatures: tuple[Signature, ...]
    notes: tuple[str, ...] = ()

    def with_notes(self, notes: tuple[str, ...]) -> Graph:
        """The same Graph with these notes in place of its own."""
        return replace(self, notes=notes)

    @public
    def contents(self) -> pd.DataFrame:
        """The tensor inputs and literals of every graph in the file.

        The columns are graph, function, whole, role, name, dtype, shape and bytes.
        """
        rows = []
        for number, part in enumerate(self.signatures, 1):
            for role, values in (("input", part.inputs), ("literal", part.literals)):
                for value in tensors(values):
                    size = storable(tensor_bytes(value.shape, value.dtype))
                    described = (value.name, value.dtype, shape_text(value.shape), size)
                    rows.append((number, part.name, part.whole, role, *described))
        table = pd.DataFrame(rows, columns=list(_CONTENT_COLUMNS), dtype=object)
        return table.astype(_CONTENT_COLUMNS)

    def _facts(self) -> list[tuple[str, str]]:
        operators = sum(node.is_operator for node in self.nodes)
        inputs = [f"{value.name}: {value.describe()}" for value in tensors(self.inputs)]
        return [
            ("Inputs", listed(inputs)),
            ("Outputs", listed([value.describe() for value in tensors(self.outputs)])),
            ("Size", counted(operators, "operator") + ("" if self.whole else ", cut off")),
            *(("Note", note) for note in self.notes),
        ]

    def __repr__(self) -> str:
        return facts_text(f"Graph {self.name} ({self.format})", self._facts())

    def _repr_html_(self) -> str:
        return facts_html(f"Graph {self.name} ({self.format})", self._facts())


def storable(count: int | None) -> int | None:
    """The count, or None if a table's 64 bits cannot hold it."""
    return count if count is None or count <= MAX_COUNT else None


def listed(items: list[str], limit: int = 6) -> str:
    """A `listing` of what may be empty."""
    return listing(items, limit=limit) or "none"
