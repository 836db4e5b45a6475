"""The performance report."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import perfmodel as pm
from cochange.common.cli.running import default_folder
from cochange.common.cli.scope import WHOLE, Scope
from cochange.common.output import check_folder
from cochange.common.process import startup
from cochange.common.public import public
from perfmodel.cli.link import ProfileFiles, load_code
from perfmodel.cli.options import MachineFile, MapFile, Repositories, machine_if_given

LogsOrResults = Annotated[
    list[str],
    Parameter(
        name="LOG",
        help="Timing logs, as for `calls`; or files or folders of benchmark results, as for "
        "`results`; or a profile; or an example, such as example:zendnn or example:numpy-bench.",
    ),
]


def report(
    logs: LogsOrResults,
    /,
    *,
    repo: Repositories = None,
    map: MapFile = None,
    machine: MachineFile = None,
    output: Annotated[Path | None, Parameter(alias="-o")] = None,
    profile: ProfileFiles = None,
    top: int | None = None,
    phase: str | None = None,
    module: str | None = None,
    rate: float | None = None,
    charge_callers: bool = False,
    addresses: bool = False,
    scope: Scope = WHOLE,
) -> None:
    """Write one offline page on timing logs, a profile, or benchmark results across commits.

    With --repo it also says who to ask about the lost time, and holds the architecture review.
    Given benchmark results in place of a log, it writes the page of regressions, with every
    benchmark's series; given a profile, a page with its flame graph.

    Parameters
    ----------
    output
        A new, empty or earlier report folder; by default perfmodel-report.
    top
        The rows that a table shows on the page; by default 50. For benchmark results, the events
        that get suspects (20) and the findings of each kind (3).
    phase
        Report only on the calls of this phase, such as decode or backward.
    module
        Report only on the calls in or under this module of the model.
    rate
        For the page of a profile that only counts samples: the samples a second.
    charge_callers
        For the page of a profile: count the time in libraries as that of their nearest caller.
    addresses
        Show email addresses. By default each is replaced, as in address-1.
    """
    # Before NumPy loads. Not for every command: some measure this very process.
    startup.rest_idle_threads()
    startup.load_when_used(*startup.UNUSED_BY_SCIPY)
    from perfmodel.profiles.reading import holds_profile
    from perfmodel.regressions.reading import holds_results

    folder = output or default_folder("perfmodel-report", repo or [])
    check_folder(folder)
    write = partial(
        pm.report,
        folder=folder,
        map=map,
        machine=machine_if_given(machine),
        top=top,
        profile=profile or None,
        phase=phase,
        module=module,
        charge_callers=charge_callers,
        addresses=addresses,
    )
    if holds_results(logs):
        whole = scope.mine(repo) if repo else None  # a range of commits needs every one
        results = pm.read_results(logs, cache=not scope.no_cache)
        print(write(results, history=whole))
        return
    if holds_profile(logs):
        recorded = pm.read_profile(logs, rate=rate)
        print(write(recorded, history=public(scope.load)(repo) if repo else None))
        return
    calls = pm.read_calls(logs, compact=True)
    # So the history carries the notes of its loading to the page.
    history = public(load_code)(repo, calls, scope) if repo else None
    print(write(calls, history=history))
