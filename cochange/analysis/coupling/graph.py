"""A table of pairs as a graph, and that graph as a file for Gephi, yEd or Graphviz."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from cochange.common.errors import CochangeError
from cochange.common.output import atomic_file
from cochange.common.tables import printable

if TYPE_CHECKING:
    import networkx as nx

SOKRATES_COLUMNS = ("file 1", "file 2", "# same commits", "# commits file 1", "# commits file 2")
_COLUMNS = ("file_a", "file_b", "shared", "commits_a", "commits_b")


def coupling_graph(pairs: pd.DataFrame) -> nx.Graph:
    """A graph of files from `pairs`, `hidden` or `cocommits`.

    A node has ``commits``. An edge has ``weight`` and ``shared``, which are equal, and the table's ``jaccard``,
    ``lift`` and ``q_value`` where it has them.
    """
    import networkx as nx

    pairs = pairs.rename(columns=dict(zip(SOKRATES_COLUMNS, _COLUMNS, strict=True)))
    if lacking := [name for name in _COLUMNS if name not in pairs]:
        raise CochangeError(
            f"This table has no column {lacking[0]}. Give the result of pairs or cocommits."
        )
    graph = nx.Graph()
    commits = {
        path: count
        for side in "ab"
        for path, count in zip(
            pairs[f"file_{side}"].tolist(), pairs[f"commits_{side}"].tolist(), strict=True
        )
    }
    graph.add_nodes_from((path, {"commits": commits[path]}) for path in sorted(commits))
    facts = pairs[[name for name in ("shared", "jaccard", "lift", "q_value") if name in pairs]]
    edges = facts.assign(weight=pairs["shared"]).to_dict("records")
    graph.add_edges_from(
        zip(pairs["file_a"].tolist(), pairs["file_b"].tolist(), edges, strict=True)
    )
    return graph


def _dot(graph: nx.Graph) -> str:
    def quoted(value: object) -> str:
        return '"' + re.sub(r'[\\"]', r"\\\g<0>", str(value)).replace("&", "&amp;") + '"'

    def listed(facts: dict[str, object]) -> str:
        return ", ".join(f"{key}={quoted(value)}" for key, value in facts.items())

    nodes = (f"  {quoted(node)} [{listed(facts)}];\n" for node, facts in graph.nodes(data=True))
    edges = (
        f"  {quoted(a)} -- {quoted(b)} [{listed(facts)}];\n"
        for a, b, facts in graph.edges(data=True)
    )
    return f"graph coupling {{\n{''.join(nodes)}{''.join(edges)}}}\n"


def graph_suffix(path: str | os.PathLike[str]) -> str:
    """The suffix that names a graph file's format."""
    suffix = Path(path).suffix.lower()
    if suffix not in (".graphml", ".gexf", ".dot", ".gv"):
        raise CochangeError(
            f"Cannot tell a graph format from {path}. End the name in .graphml, .gexf or .dot."
        )
    return suffix


def write_graph(graph: nx.Graph, path: str | os.PathLike[str]) -> None:
    """Write GraphML, GEXF or DOT, by the suffix. Control characters, which XML cannot hold, are spelled out."""
    import networkx as nx

    suffix = graph_suffix(path)
    graph = nx.relabel_nodes(graph, printable)
    with atomic_file(path) as partial:
        if suffix == ".graphml":
            nx.write_graphml_xml(graph, partial)
        elif suffix == ".gexf":
            text = "\n".join(nx.generate_gexf(graph))
            undated = re.sub(' lastmodifieddate="[^"]*"', "", text, count=1)
            partial.write_text(
                f'<?xml version="1.0" encoding="utf-8"?>\n{undated}\n',
                encoding="utf-8",
                newline="\n",
            )
        else:
            partial.write_text(_dot(graph), encoding="utf-8", newline="\n")
