"""Keeping which file imports which, for a History that will be without its repository."""

from __future__ import annotations

from dataclasses import replace

import pandas as pd

from cochange.code.imports import CALL, IMPORT, READ, Imports
from cochange.common.schemas import make_table
from cochange.history import IMPORTS, History


def with_imports(history: History) -> History:
    """The History with its import graph in ``imports``, for `hidden` and `structure` when saved."""
    if not history.has_contents:
        return history
    graph = Imports.at_revision(history)
    rows = []
    for path in graph.readable:
        rows.append((path, "", READ))
        rows += [(path, target, IMPORT) for target in sorted(graph.of(path))]
        rows += [(path, callee, CALL) for callee in sorted(graph.callees(path))]
        rows += [(path, one.target or "", one.kind) for one in graph.dependencies(path)]
    return replace(history, imports=make_table(IMPORTS, pd.DataFrame(rows, columns=list(IMPORTS))))
