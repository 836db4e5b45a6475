"""The command that looks inside files."""

from __future__ import annotations

from typing import Annotated, Literal

from cyclopts import Parameter

import cochange as cc
from cochange.cli.options import MaxFiles, MinShared
from cochange.common.cli.running import STDOUT, Output
from cochange.common.cli.scope import WHOLE, Scope
from cochange.common.defaults import MAX_FILES, MIN_SHARED


def functions(
    source: str,
    paths: Annotated[list[str], Parameter(name="PATH")],
    /,
    *,
    show: Literal["pairs", "hotspots", "owners"] | None = None,
    min_shared: MinShared = MIN_SHARED,
    max_files: MaxFiles = MAX_FILES,
    scope: Scope = WHOLE,
    output: Output = STDOUT,
) -> None:
    """Pairs and hotspots (the hottest today first) of the functions in some files or folders.

    Parameters
    ----------
    show
        One table only. By default the screen gets hotspots and pairs, and any other format gets
        pairs.
    """
    history = cc.mine_functions(scope.load([source]), paths, cache=not scope.no_cache)
    is_for_a_reader = output.output is None and output.format in (None, "table", "markdown")
    if show == "hotspots":
        output.show(cc.hotspots(history, by="heat"))
    elif show == "owners":
        output.show(cc.owners(history))
    else:
        if show is None and is_for_a_reader:
            output.show(cc.hotspots(history, by="heat"))
            print()
        output.show(cc.pairs(history, min_shared=min_shared, max_files=max_files))
