"""Commands about files that change together."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

import cochange as cc
from cochange.cli.options import UNGROUPED, Grouping, MaxFiles, MinShared, Sources
from cochange.common.cli.running import STDOUT, Output
from cochange.common.cli.scope import WHOLE, Scope
from cochange.common.defaults import MAX_FILES, MIN_SHARED
from cochange.common.errors import CochangeError, require_at_least
from cochange.common.wording import counted

if TYPE_CHECKING:
    import pandas as pd


def pairs(
    sources: Sources,
    /,
    *,
    of: str | None = None,
    min_shared: MinShared = MIN_SHARED,
    max_files: MaxFiles = MAX_FILES,
    scope: Scope = WHOLE,
    grouping: Grouping = UNGROUPED,
    output: Output = STDOUT,
) -> None:
    """Files that change together, the most shared commits first.

    A q_value under 0.05 is more than chance. It counts a pull request once.

    Parameters
    ----------
    of
        Only the partners of this file, which is then file_a.
    """
    history = grouping.apply(scope.load(sources))
    output.show(cc.pairs(history, of=of, min_shared=min_shared, max_files=max_files))


def evidence(
    source: str,
    file_a: str,
    file_b: str,
    /,
    *,
    max_files: MaxFiles = MAX_FILES,
    scope: Scope = WHOLE,
    grouping: Grouping = UNGROUPED,
    output: Output = STDOUT,
) -> None:
    """The commits behind a pair, newest first."""
    history = grouping.apply(scope.load([source]))
    output.show(cc.evidence(history, file_a, file_b, max_files=max_files))


def clusters(
    sources: Sources,
    /,
    *,
    min_shared: MinShared = MIN_SHARED,
    max_files: MaxFiles = MAX_FILES,
    scope: Scope = WHOLE,
    grouping: Grouping = UNGROUPED,
    output: Output = STDOUT,
) -> None:
    """Groups of files that change together, the largest first."""
    history = grouping.apply(scope.load(sources))
    output.show(cc.clusters(history, min_shared=min_shared, max_files=max_files))


def hidden(
    sources: Sources,
    /,
    *,
    min_shared: MinShared = MIN_SHARED,
    max_files: MaxFiles = MAX_FILES,
    scope: Scope = WHOLE,
    output: Output = STDOUT,
) -> None:
    """Significant pairs with no import or include either way.

    The label says which of them are to be expected.
    """
    history = scope.load(sources)
    output.show(cc.hidden(history, min_shared=min_shared, max_files=max_files))


def structure(
    sources: Sources,
    /,
    *,
    depth: int | None = None,
    components: Path | None = None,
    all_imports: bool = False,
    max_files: MaxFiles = MAX_FILES,
    scope: Scope = WHOLE,
    output: Output = STDOUT,
) -> None:
    """Imports that lie in a cycle, or go against the layers of cochange.toml.

    The problems that most changes crossed come first, and within each the fewest imports to cut.

    Parameters
    ----------
    depth
        Modules are folders of this depth. By default, those inside every folder are judged.
    components
        Modules are the components that this file of globs defines.
    all_imports
        Let imports inside functions, and those for types alone, make cycles too.
    """
    table = cc.structure(
        scope.load(sources),
        depth=depth,
        components=components,
        all_imports=all_imports,
        max_files=max_files,
    )
    output.show(table)


def graph(
    sources: Sources,
    /,
    *,
    output: Annotated[Path, Parameter(alias="-o")],
    top: int | None = None,
    min_shared: MinShared = MIN_SHARED,
    max_files: MaxFiles = MAX_FILES,
    scope: Scope = WHOLE,
    grouping: Grouping = UNGROUPED,
) -> None:
    """Write the coupling graph.

    SOURCE may also be a co-commit table: a .tsv or .csv file, as cocommits writes it.

    Parameters
    ----------
    output
        A name that ends in .graphml, .gexf or .dot.
    top
        Only the N pairs with the most shared commits.
    """
    from cochange.analysis.coupling.graph import graph_suffix, write_graph
    from cochange.compat.sokrates import is_cocommits

    graph_suffix(output)
    require_at_least(1, top=top)
    if len(sources) == 1 and os.path.isfile(sources[0]) and is_cocommits(sources[0]):
        table = _cocommit_table(sources[0], scope, grouping)
    else:
        history = grouping.apply(scope.load(sources))
        table = cc.pairs(history, min_shared=min_shared, max_files=max_files)
    network = cc.coupling_graph(table.iloc[:top])
    write_graph(network, output)
    nodes = counted(len(network), "node")
    edges = counted(network.number_of_edges(), "edge")
    print(f"Wrote {nodes} and {edges} to {output}")


def _cocommit_table(path: str, scope: Scope, grouping: Grouping) -> pd.DataFrame:
    """The rows of a saved co-commit table whose files are both in scope."""
    from cochange.reshape.selection import path_mask

    if scope.since or scope.until or grouping != UNGROUPED:
        raise CochangeError(
            "A co-commit table holds no commits to select or group. Give the repository itself."
        )
    table = cc.read_cocommits(path)
    has_first = path_mask(table.iloc[:, 0], include=scope.include, exclude=scope.exclude)
    has_second = path_mask(table.iloc[:, 1], include=scope.include, exclude=scope.exclude)
    return table[has_first & has_second]
