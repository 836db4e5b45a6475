"""A table of pairs as a graph, and that graph as a file for Gephi, yEd or Graphviz."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from cochange.common.arguments import as_table
from cochange.common.errors import CochangeError
from cochange.common.escaping import printable
from cochange.common.output import atomic_file, write_text
from cochange.common.public import public
from cochange.history import HistorySource

if TYPE_CHECKING:
    import networkx as nx

SOKRATES_COLUMNS = ("file 1", "file 2", "# same commits", "# commits file 1", "# commits file 2")
_COLUMNS = ("file_a", "file_b", "shared", "commits_a", "commits_b")


@public
def coupling_graph(pairs: pd.DataFrame | HistorySource) -> nx.Graph:
    """A NetworkX graph of the files that change together.

    Parameters
    ----------
    pairs
        The result of `pairs`, `hidden` or `cocommits`; or a source or History, for its `pairs`.

    Returns
    -------
    networkx.Graph
        A node has ``commits``. An edge has ``weight`` and ``shared``, which are equal, and the
        table's ``jaccard``, ``lift`` and ``q_value`` where it has them.

    Examples
    --------
    >>> import cochange as cc
    >>> cc.coupling_graph(cc.pairs(cc.mine("example:flexflow")).head(5)).number_of_edges()
    5
    """
    import networkx as nx

    if isinstance(pairs, pd.DataFrame):
        pairs = pairs.rename(columns=dict(zip(SOKRATES_COLUMNS, _COLUMNS, strict=True)))
    pairs = as_table(pairs, "pairs", _COLUMNS)
    firsts, seconds = pairs["file_a"].tolist(), pairs["file_b"].tolist()
    commits = dict(zip(firsts, pairs["commits_a"].tolist(), strict=True))
    commits.update(zip(seconds, pairs["commits_b"].tolist(), strict=True))
    facts = pairs[[name for name in ("shared", "jaccard", "lift", "q_value") if name in pairs]]
    edge_facts = facts.assign(weight=pairs["shared"]).to_dict("records")

    graph = nx.Graph()
    graph.add_nodes_from((path, {"commits": commits[path]}) for path in sorted(commits))
    graph.add_edges_from(zip(firsts, seconds, edge_facts, strict=True))
    return graph


def _dot_string(value: object) -> str:
    escaped = re.sub(r'[\\"]', r"\\\g<0>", str(value)).replace("&", "&amp;")
    return f'"{escaped}"'


def _dot_attributes(facts: dict[str, object]) -> str:
    return ", ".join(f"{key}={_dot_string(value)}" for key, value in facts.items())


def _dot(graph: nx.Graph) -> str:
    lines = ["graph coupling {"]
    for node, facts in graph.nodes(data=True):
        lines.append(f"  {_dot_string(node)} [{_dot_attributes(facts)}];")
    for a, b, facts in graph.edges(data=True):
        lines.append(f"  {_dot_string(a)} -- {_dot_string(b)} [{_dot_attributes(facts)}];")
    return "\n".join(lines) + "\n}\n"


def graph_suffix(path: str | os.PathLike[str]) -> str:
    """The suffix that names a graph file's format."""
    suffix = Path(path).suffix.lower()
    if suffix not in (".graphml", ".gexf", ".dot", ".gv"):
        raise CochangeError(
            f"Cannot tell a graph format from {path}. End the name in .graphml, .gexf or .dot."
        )
    return suffix


def write_graph(graph: nx.Graph, path: str | os.PathLike[str]) -> None:
    """Write GraphML, GEXF or DOT, by the suffix. What XML cannot hold is spelled out."""
    import networkx as nx

    suffix = graph_suffix(path)
    graph = nx.relabel_nodes(graph, printable)
    if suffix == ".graphml":
        with atomic_file(path) as partial:
            nx.write_graphml_xml(graph, partial)
    elif suffix == ".gexf":
        text = "\n".join(nx.generate_gexf(graph))
        undated = re.sub(' lastmodifieddate="[^"]*"', "", text, count=1)
        write_text(path, f'<?xml version="1.0" encoding="utf-8"?>\n{undated}\n')
    else:
        write_text(path, _dot(graph))
