"""What a performance report is about, and the tables that several of its sections need."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import pandas as pd

from cochange import History
from cochange.common.notes import collected, warn
from cochange.common.wording import option
from perfmodel.findings.cuts import chosen_calls
from perfmodel.findings.explaining import explain
from perfmodel.findings.losses import explained_calls, judge
from perfmodel.findings.verdict import Verdict
from perfmodel.link.attribution import ROW, attribute
from perfmodel.link.owners import default_map, link_assessed
from perfmodel.link.ranking import by_file
from perfmodel.link.revisions import note_other_revisions
from perfmodel.link.sources.maps import OperatorMap
from perfmodel.link.tables import RECURRING, UNMAPPED
from perfmodel.machine import Machine
from perfmodel.profiles.profile import Profile
from perfmodel.reporting.embedded_review import Review, StartReview
from perfmodel.roofline import Roofline
from perfmodel.roofline.fitted import fit_workload, machine_of
from perfmodel.roofline.workload import workload_of

SMALLEST_SHARE_TOLD = 0.01
"""A smaller share of the time is not worth a finding."""

FILES_TOLD = 4
"""The most files that a finding names."""


class Measure(NamedTuple):
    """The column by which files are ranked, and its name in a sentence."""

    column: str
    words: str


@dataclass(frozen=True, kw_only=True)
class LinkedCode:
    """The source files that the calls run through. ``links`` is as `link_owners` gives it."""

    map: OperatorMap
    profile: Profile | None
    links: pd.DataFrame

    @cached_property
    def files(self) -> pd.DataFrame:
        """One row for each file, and one for the time that is tied to none."""
        return by_file(self.links)

    @cached_property
    def mapped_files(self) -> pd.DataFrame:
        """The rows of real files."""
        return self.files[self.files["path"] != UNMAPPED]

    @cached_property
    def measure(self) -> Measure:
        """Recurring loss if any file has some, and otherwise plain time."""
        if self.mapped_files[RECURRING].sum() > 0:
            return Measure(RECURRING, "lost time")
        return Measure("seconds", "time")

    @cached_property
    def ranked_files(self) -> pd.DataFrame:
        """The real files, the highest `measure` first."""
        column = self.measure.column
        files = self.mapped_files.fillna({column: 0})
        return files.sort_values(column, ascending=False, kind="stable")


@dataclass(frozen=True, kw_only=True)
class Performance:
    """A log that has been judged against its roofline.

    Attributes
    ----------
    calls
        Those of the phase and module that the report is about.
    explained, losses
        What `explain_calls` and `find_losses` give for them.
    findings
        ``losses``, and the findings that hold no call's loss.
    assessed
        ``explained``, with no lost time for the calls that are paid once.
    found_code
        None without a map, whether given or found in the history.
    top
        The rows that a table shows on the page.
    """

    calls: pd.DataFrame
    roofline: Roofline
    verdict: Verdict
    explained: pd.DataFrame
    assessed: pd.DataFrame
    losses: pd.DataFrame
    findings: pd.DataFrame
    machine: Machine | None
    history: History | None
    found_code: LinkedCode | None
    wait_for_review: Callable[[], Review] | None
    top: int

    @property
    def seconds(self) -> float:
        """The log's total."""
        return float(self.calls["seconds"].sum())

    @property
    def seconds_lost(self) -> float:
        """The recurring time over what the roofs allow. NaN if none could be judged."""
        return self.verdict.lost

    @cached_property
    def files_of_findings(self) -> pd.DataFrame:
        """Each finding's lost time by file and function, with the person to ask."""
        people = self.code.links.drop_duplicates(ROW)[[*ROW, "ask"]]
        with collected():  # linking all the calls has already given them
            links = attribute(
                self.explained,
                self.history,
                self.code.map,
                profile=self.code.profile,
                by=["finding"],
            )
        table = self.losses[["finding"]].merge(_by_function(links.merge(people, how="left")))
        return table[["finding", "path", "function", "seconds", "seconds_lost", "split", "ask"]]

    @property
    def code(self) -> LinkedCode:
        """`found_code`, for the sections that apply only where there is some."""
        assert self.found_code is not None
        return self.found_code

    @property
    def repository(self) -> History:
        """`history`, for the sections that apply only where there is one."""
        assert self.history is not None
        return self.history

    @property
    def has_code_and_history(self) -> bool:
        """Whether the calls were looked for in a repository."""
        return self.found_code is not None and self.history is not None

    @property
    def reaches_owners(self) -> bool:
        """Whether any of the time is tied to a file in a repository."""
        return self.has_code_and_history and not self.code.mapped_files.empty


def _by_function(links: pd.DataFrame) -> pd.DataFrame:
    """Link rows summed by finding, file and function. The rest is that of the costliest row."""
    groups = links.sort_values("seconds", ascending=False, kind="stable").groupby(
        ["finding", "path", "function"]
    )
    table = groups.first()
    table[["seconds", "seconds_lost"]] = groups[["seconds", "seconds_lost"]].sum(min_count=1)
    return table.sort_values("seconds_lost", ascending=False, kind="stable").reset_index()


def summed(assessed: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """Calls summed by ``keys``, the most time first.

    Each rate is over the time of only those calls whose part in it is known.
    """
    seconds = assessed["seconds"]
    calls = assessed.astype({"flops": float, "bytes": float}).assign(
        seconds_judged=assessed["attainable"] + assessed["seconds_lost"],
        seconds_with_flops=seconds.where(assessed["flops"].notna()),
        seconds_with_bytes=seconds.where(assessed["bytes"].notna()),
    )
    groups = calls.groupby(keys)
    sums = groups[["seconds", "seconds_lost", "flops", "bytes"]].sum(min_count=1)
    known = groups[["seconds_judged", "seconds_with_flops", "seconds_with_bytes"]].sum(min_count=1)
    known = known.where(known > 0)
    table = sums[["seconds", "seconds_lost"]].assign(
        share=sums["seconds"] / seconds.sum(),
        calls=groups.size(),
        median_seconds=groups["seconds"].median(),
        efficiency=1 - sums["seconds_lost"] / known["seconds_judged"],
        flops_per_second=sums["flops"] / known["seconds_with_flops"],
        bytes_per_second=sums["bytes"] / known["seconds_with_bytes"],
    )
    return table.sort_values("seconds", ascending=False, kind="stable").reset_index()


def examine(
    calls: pd.DataFrame,
    *,
    history: History | None,
    operator_map: OperatorMap | None,
    machine: Machine | None,
    top: int,
    profile: Profile | None = None,
    phase: str | None = None,
    module: str | None = None,
    start_review: StartReview | None = None,
) -> Performance:
    """Assess the calls, and link them to code as far as the History and the map allow."""
    chosen = chosen_calls(calls, phase=phase, module=module)
    workload = workload_of(calls)
    roofline = fit_workload(calls, workload, machine=machine)
    review = start_review() if start_review else None  # by now its history has been judged
    explanation = explain(calls, roofline, workload)
    findings, verdict, _ = judge(
        calls, roofline, phase=phase, module=module, explanation=explanation
    )
    explained = explained_calls(calls, explanation)[chosen]
    assessed = explained.assign(seconds_lost=explained["seconds_lost"].mask(explained["one_off"]))
    calls = calls[chosen]

    if operator_map is None and history is not None:
        operator_map = default_map(calls, history)
    code = None
    if operator_map is not None:
        links = link_assessed(explained, history, operator_map, profile=profile)
        code = LinkedCode(map=operator_map, profile=profile, links=links)
    if history is not None:
        note_other_revisions(calls, history)
    advice = _advice_on_missing_input(history, operator_map)
    if advice:
        warn(advice)

    return Performance(
        calls=calls,
        roofline=roofline,
        verdict=verdict,
        explained=explained,
        assessed=assessed,
        losses=findings[findings["calls"] > 0].reset_index(drop=True),
        findings=findings,
        machine=machine_of(roofline),
        history=history,
        found_code=code,
        wait_for_review=review,
        top=top,
    )


def _advice_on_missing_input(
    history: History | None, operator_map: OperatorMap | None
) -> str | None:
    """Naming people takes both a map and a History. This says what to do if only one is there."""
    if history is not None and operator_map is None:
        return (
            f"Nothing is linked: {history.name} is a saved history, with no sources to search. "
            f"Give the repository itself, or a map file as {option('map')}."
        )
    if history is None and operator_map is not None:
        repo = option("history", flag="--repo")
        return f"The map's files are shown without their owners. Give their repository as {repo}."
    return None
