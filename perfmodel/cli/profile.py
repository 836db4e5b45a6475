"""The command that ties a profile's time to a repository's files and people."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

import cochange as cc
import perfmodel as pm
from cochange.common.cli.running import STDOUT, Output
from cochange.common.cli.scope import WHOLE, Scope
from cochange.common.errors import CochangeError
from cochange.common.notes import note

Profiles = Annotated[
    list[str],
    Parameter(
        name="FILE",
        help="The output of perf script, py-spy, cProfile, pprof, node --cpu-prof or callgrind, "
        "folded stacks, or example:numpy. Several are added up.",
    ),
]

_TIMES = ["self_seconds", "total_seconds", "share"]
_ON_SCREEN = {
    "file": ["path", *_TIMES, "owner", "ask", "commits", "risk"],
    "function": ["path", "function", "line", *_TIMES, "owner", "ask", "origin"],
    "line": ["path", "function", "line", *_TIMES, "owner", "ask", "origin"],
    "person": ["owner", *_TIMES, "owner_active", "ask", "path"],
}
_ROWS_ON_SCREEN = 30
_FIGURE_SUFFIXES = (".svg", ".pdf", ".png")


def profile(
    files: Profiles,
    /,
    *,
    repo: list[str] | None = None,
    by: Literal["file", "function", "line", "person"] = "function",
    charge_callers: bool = False,
    rate: float | None = None,
    flame: Path | None = None,
    scope: Scope = WHOLE,
    output: Output = STDOUT,
) -> None:
    """Where a profile's time goes, who wrote that code, and who to ask.

    Parameters
    ----------
    repo
        The code that ran: a repository path or URL (with #REV), a saved history or example:NAME.
        Repeatable. Without it, files are named as they were recorded.
    by
        One row for each file, function, line or person.
    charge_callers
        Count the time in libraries as self time of the nearest caller in the repository.
    rate
        Samples a second, for folded stacks, which only count samples.
    flame
        Also draw a flame graph, coloured by owner, to this .svg, .pdf or .png file.
    """
    if flame is not None and flame.suffix.lower() not in _FIGURE_SUFFIXES:
        raise CochangeError(f"Cannot draw to {flame}. End the name in .svg, .pdf or .png.")
    recorded = pm.read_profile(files, rate=rate)
    history = scope.load(repo) if repo else None
    table = pm.link_profile(recorded, history, by=by, charge_callers=charge_callers)
    note(f"The profile holds {recorded.size}.")
    if flame is not None:
        cc.plot.save(pm.plot.flame_graph(recorded, history, charge_callers=charge_callers), flame)
        note(f"Saved the flame graph as {flame}.")
    if output.is_on_screen or output.format == "table":
        columns = _ON_SCREEN[by]
        if recorded.seconds is None:
            instead = {"self_seconds": "samples", "total_seconds": "total_share"}
            columns = [instead.get(name, name) for name in columns]
        filled = [name for name in columns if table[name].replace("", None).notna().any()]
        table = table[filled]
    if output.is_on_screen and output.top is None and len(table) > _ROWS_ON_SCREEN:
        note(f"Showing {_ROWS_ON_SCREEN} of {len(table):,} rows. --top or --format csv gives more.")
        table = table.head(_ROWS_ON_SCREEN)
    output.show(table)
