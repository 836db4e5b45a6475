"""The performance report."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import perfmodel as pm
from cochange.common.cli.running import default_folder, say
from cochange.common.cli.scope import WHOLE, Scope
from cochange.common.defaults import REPORT_ROWS
from cochange.common.errors import CochangeError, notes_of
from cochange.common.output import check_folder
from perfmodel.cli.options import Logs, MachineFile, MapFile, Repositories, machine_if_given


def report(
    logs: Logs,
    /,
    *,
    repo: Repositories = None,
    map: MapFile = None,
    machine: MachineFile = None,
    output: Annotated[Path | None, Parameter(alias="-o")] = None,
    top: int = REPORT_ROWS,
    scope: Scope = WHOLE,
) -> None:
    """Write the performance report: one offline page, with its tables and figures beside it.

    With --repo it also says who to ask about the lost time, and holds the architecture review.

    Parameters
    ----------
    output
        A new, empty or earlier report folder; by default perfmodel-report.
    top
        The rows that a table shows on the page.
    """
    folder = output or default_folder("perfmodel-report", repo or [])
    ours = {(folder / name).resolve() for name in check_folder(folder)}
    for name in [*logs, map, machine]:
        if name and Path(name).resolve() in ours:
            raise CochangeError(
                f"{name} would be replaced by the new report. "
                f"Copy it out of {folder}, and give the copy."
            )
    operator_map = None if map is None else pm.read_map(map)
    profile = machine_if_given(machine)
    calls = pm.read_calls(logs)
    say(*notes_of(calls))
    history = scope.load(repo) if repo else None
    print(pm.report(calls, folder, history=history, map=operator_map, machine=profile, top=top))
