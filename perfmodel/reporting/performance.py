"""The performance report, as a folder with one offline page."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import pandas as pd

from cochange.common.defaults import REPORT_ROWS
from cochange.common.errors import CochangeError, require_at_least
from cochange.common.pages.draft import drafting
from cochange.common.pages.page import Page
from cochange.common.pages.provenance import history_provenance
from cochange.common.pages.report import Report
from cochange.common.public import public
from cochange.common.wording import option
from cochange.history import HistorySource
from perfmodel.findings.cuts import cut_in_words
from perfmodel.link.people import require_files
from perfmodel.link.revisions import code_that_ran
from perfmodel.link.sources.maps import MapSource, read_map
from perfmodel.logs.reading import Source, read_calls
from perfmodel.machine import Machine, read_machine
from perfmodel.profiles.profile import Profile
from perfmodel.profiles.reading import ProfileSource, holds_profile, read_profile
from perfmodel.regressions.reading import holds_results
from perfmodel.reporting import look
from perfmodel.reporting.embedded_review import prepare_review
from perfmodel.schema import CALLS

if TYPE_CHECKING:
    from perfmodel.reporting.performance_subject import Performance

_DTYPES_IN_SUBTITLE = 4
_STYLE = """\
figure img { min-width: 0; max-width: 520px; margin: 0; }
:is(#losses, #parts) td:last-child { min-width: 340px; }
"""


@public
def report(
    calls: Source | Sequence[Source] | Profile,
    folder: str | os.PathLike[str],
    *,
    history: HistorySource | None = None,
    map: MapSource | None = None,
    machine: Machine | str | os.PathLike[str] | None = None,
    top: int | None = None,
    profile: ProfileSource | None = None,
    phase: str | None = None,
    module: str | None = None,
    charge_callers: bool = False,
    addresses: bool = False,
) -> Report:
    """Write the performance report: index.html, tables/, figures/ and provenance.json.

    Parameters
    ----------
    calls
        A calls table, or anything that `read_calls` reads. Benchmark results, as `read_results`
        takes or gives them, make the page of regressions instead, and a profile its own page.
    folder
        A new folder, an empty one, or that of an earlier report.
    history
        The operators' code. It adds who to ask, the map that was used as map.toml, and the
        architecture review in review/.
    map
        Which files each operator runs through, as in `link_owners`.
    machine
        The measured roofs of the machine that wrote the log, which then serve as ceilings.
    top
        The rows that a table shows on the page, by default 50. Its CSV file has all of them. For
        benchmark results, the events that get suspects (20) and the findings of each kind (3).
    profile
        A sampled profile of the same run, as in `link_owners`. It measures how each call's time
        divides among its files, which is otherwise a guess.
    phase, module
        Report only on the calls of this phase, or in or under this module. They are still held
        against the whole log.
    charge_callers
        For the page of a profile, as in `link_profile`.
    addresses
        Show email addresses. By default each is replaced, as in ``address-1``.

    Returns
    -------
    Report
        Its ``page`` is the path of index.html, and its ``findings`` and ``notes`` are sentences.

    Examples
    --------
    >>> import tempfile
    >>> import perfmodel as pm
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     written = pm.report("example:zendnn", folder)
    >>> written.findings[0][:30]
    'Overall: 452 calls took 1.02 s'
    """
    if top is not None:
        require_at_least(1, top=top)
    with drafting(folder, calls, history, map, machine, profile, addresses=addresses) as draft:
        operator_map = None if map is None else read_map(map)
        roofs = None if machine is None else read_machine(machine)
        if holds_results(calls):
            _refuse("benchmark results", map=map, profile=profile, phase=phase, module=module)
            from perfmodel.reporting.regression_page.writing import report_results

            if history is not None:
                history = require_files(history).whole  # a range of commits needs every one
            return report_results(calls, draft, history=history, machine=roofs, top=top)
        top = top or REPORT_ROWS
        if isinstance(calls, Profile) or holds_profile(calls):
            _refuse(
                "a profile", map=map, machine=machine, profile=profile, phase=phase, module=module
            )
            from perfmodel.reporting.profile_page import report_profile

            history = None if history is None else require_files(history)
            return report_profile(
                read_profile(calls), draft, history=history, top=top, charge_callers=charge_callers
            )
        if profile is not None and history is None:
            repo = option("history", flag="--repo")
            raise CochangeError(
                f"A profile divides time among a repository's files. Give {repo} too."
            )
        calls = read_calls(calls, compact=True)
        if history is not None:
            history = code_that_ran(history, calls)
        start_review = (
            None if history is None else prepare_review(history, top=top, addresses=addresses)
        )
        # These take a while to load, which the other core has begun to use.
        from perfmodel.reporting.performance_sections import SECTIONS
        from perfmodel.reporting.performance_subject import examine

        performance = examine(
            calls,
            history=history,
            operator_map=operator_map,
            machine=roofs,
            profile=None if profile is None else read_profile(profile),
            top=top,
            phase=phase,
            module=module,
            start_review=start_review,
        )
        page = _page(performance, cut_in_words(phase=phase, module=module))
        options = {"top": top, "phase": phase, "module": module}
        provenance = _provenance(performance, options)
        return draft.write(SECTIONS, performance, page, history=history, provenance=provenance)


def _refuse(given: str, **options_for_logs: object) -> None:
    for name, value in options_for_logs.items():
        if value is not None:
            raise CochangeError(
                f"{option(name)} is for timing logs, and not for {given}. Leave it out."
            )


def _page(performance: Performance, cut: str) -> Page:
    logs = ", ".join(str(log) for log in performance.calls.attrs.get("sources", ["the calls"]))
    return Page(
        title=f"Performance of {cut} in {logs}" if cut else f"Performance of {logs}",
        subtitle=_subtitle(performance),
        top=performance.top,
        style=look.STYLE + _STYLE,
    )


def _subtitle(performance: Performance) -> str:
    calls = performance.calls
    names = [*calls["library"].unique(), *calls["dtype"].unique()[:_DTYPES_IN_SUBTITLE]]
    subtitle = " · ".join(str(name) for name in names if name) + "\n"
    if calls.attrs.get("hardware"):
        subtitle += f" · {calls.attrs['hardware']}"
    if performance.machine is not None:
        subtitle += f" · against the roofs of {performance.machine.label}"
    if performance.history is not None:
        subtitle += f" · code: {performance.history.name}"
    return subtitle


def _provenance(performance: Performance, options: Mapping[str, object]) -> dict[str, object]:
    calls = performance.calls
    machine = performance.machine
    code = performance.found_code
    history = performance.history
    return {
        "logs": list(calls.attrs.get("sources", ())),
        "calls": len(calls),
        "calls_sha256": _fingerprint(calls),
        "hardware": calls.attrs.get("hardware", ""),
        "machine": None if machine is None else machine.label,
        "map": None if code is None else code.map.name,
        "history": None if history is None else history_provenance(history),
        "options": {name: value for name, value in options.items() if value is not None},
    }


def _fingerprint(calls: pd.DataFrame) -> str:
    """A hash of the calls that is the same on machines of either byte order."""
    row_hashes = pd.util.hash_pandas_object(calls[list(CALLS)], index=False)
    return hashlib.sha256(row_hashes.to_numpy().astype("<u8").tobytes()).hexdigest()
