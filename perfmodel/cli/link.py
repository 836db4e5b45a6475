"""Commands that tie a log's operators to a repository's files and people."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter

import cochange as cc
import perfmodel as pm
from cochange.common.cli.running import STDOUT, Output
from cochange.common.cli.scope import WHOLE, Scope
from cochange.common.errors import CochangeError
from cochange.common.notes import note
from perfmodel.cli.options import (
    Logs,
    MachineFile,
    MapFile,
    Repositories,
    machine_if_given,
)

if TYPE_CHECKING:
    import pandas as pd

By = Literal["operator", "file", "person"]
ProfileFiles = Annotated[
    list[str] | None,
    Parameter(
        help="A profile of the same run, which measures how each call's time divides among files. "
        "Repeatable."
    ),
]

_ON_SCREEN = [
    "operator",
    "implementation",
    "path",
    "function",
    "seconds",
    "seconds_lost",
    "seconds_lost_recurring",
    "efficiency",
    "owner",
    "owner_share",
    "hotspot_score",
    "ask",
    "split",
]
_PEOPLE_ON_SCREEN = ["ask", "seconds_lost", "seconds_lost_recurring", "seconds", "share", "files"]
_MORE_COLUMNS = (
    "--format csv gives more columns: "
    "fragmentation, who is active, the files that change along, the evidence."
)


def _required(repo: list[str] | None) -> list[str]:
    if not repo:
        raise CochangeError("Give the repository that holds the operators' code with --repo.")
    return repo


def load_code(repo: list[str], calls: pd.DataFrame, scope: Scope) -> cc.History:
    """The history of the repositories, each at the commit that the log names, if it has it."""
    from perfmodel.link.revisions import at_logged_revisions

    return scope.load(at_logged_revisions(repo, calls, lambda source: scope.mine([source])))


def _links(
    logs: list[str],
    scope: Scope,
    *,
    repo: list[str] | None,
    map: str | None,
    machine: str | None,
    profile: list[str] | None = None,
    by: By = "operator",
) -> pd.DataFrame:
    from perfmodel.link.owners import calls_or_costs

    repo = _required(repo)
    roofs = machine_if_given(machine)
    operator_map = None if map is None else pm.read_map(map)
    recorded = pm.read_profile(profile) if profile else None
    table = calls_or_costs(logs, roofs)
    history = load_code(repo, table, scope)
    return pm.link_owners(table, history, by=by, map=operator_map, machine=roofs, profile=recorded)


def link(
    logs: Logs,
    /,
    *,
    repo: Repositories = None,
    map: MapFile = None,
    machine: MachineFile = None,
    profile: ProfileFiles = None,
    by: By = "operator",
    scope: Scope = WHOLE,
    output: Output = STDOUT,
) -> None:
    """Where time is lost, in which files and functions, and who to ask.

    LOG may also be IR with source lines.

    Parameters
    ----------
    by
        One row for each operator and file, for each file, or for each person to ask.
    """
    table = _links(logs, scope, repo=repo, map=map, machine=machine, profile=profile, by=by)
    is_aligned = output.is_on_screen or output.format == "table"
    if is_aligned and "source_file" not in table:
        table = _for_a_screen(table, by)
    output.show(table)


def _for_a_screen(table: pd.DataFrame, by: str) -> pd.DataFrame:
    if not table["seconds_lost_once"].sum() > 0:  # the column would only repeat seconds_lost
        table = table.drop(columns="seconds_lost_recurring")
    if by == "person":
        wanted = _PEOPLE_ON_SCREEN
    else:
        wanted = [*_ON_SCREEN, "changes_with"] if by == "file" else _ON_SCREEN
        note(_MORE_COLUMNS)
    return table[[name for name in wanted if name in table]]


def correlate(
    logs: Logs,
    /,
    *,
    repo: Repositories = None,
    map: MapFile = None,
    machine: MachineFile = None,
    units: bool = False,
    scope: Scope = WHOLE,
    output: Output = STDOUT,
) -> None:
    """Rank correlation of efficiency with each ownership measure.

    Each is given raw, and controlled for file size and churn. With too few independent groups of
    files to test, it lists the groups.

    Parameters
    ----------
    units
        List the independent groups of files, not the tests.
    """
    result = pm.correlate(_links(logs, scope, repo=repo, map=map, machine=machine))
    note(*result.summary, first=True)
    output.show(result.units if units or result.tests.empty else result.tests)


def map_command(
    logs: Logs,
    /,
    *,
    repo: Repositories = None,
    output: Annotated[Path | None, Parameter(alias="-o")] = None,
    force: bool = False,
    scope: Scope = WHOLE,
) -> None:
    """Find each operator's and implementation's source, and write a map file to edit.

    Parameters
    ----------
    output
        The file to write, such as operators.toml. By default, stdout.
    force
        Replace that file if it exists.
    """
    repo = _required(repo)
    if output is not None and output.is_file() and output.stat().st_size and not force:
        raise CochangeError(
            f"{output} exists and may hold your edits. Choose another file, or give --force."
        )
    calls = pm.read_calls(logs)
    found = pm.map_operators(calls, load_code(repo, calls, scope))
    for rule in found.rules:
        if not rule.files:
            note(f"No source was found for {rule}.")
    if output is None:
        sys.stdout.write(found.to_toml())
    else:
        found.save(output)
        note(f"Saved as {output}. Check it, then pass it to link or report with --map.")
