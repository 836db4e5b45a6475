"""What a performance report is about, and the tables that several of its sections need."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import pandas as pd

from cochange import History
from cochange.common.errors import notes_of, warn
from perfmodel.findings import find_losses
from perfmodel.link.owners import default_map, link_assessed
from perfmodel.link.ranking import by_file
from perfmodel.link.sources.maps import OperatorMap
from perfmodel.link.tables import UNMAPPED
from perfmodel.machine import Machine
from perfmodel.roofline import Roofline, fit_roofline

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
        """Lost time if any file loses some, and otherwise plain time."""
        if self.mapped_files["seconds_lost"].sum() > 0:
            return Measure("seconds_lost", "lost time")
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
    assessed, losses
        What `Roofline.assess` and `find_losses` give.
    found_code
        None without a map, whether given or found in the history.
    notes
        Whatever was skipped or unknown.
    top
        The rows that a table shows on the page.
    """

    calls: pd.DataFrame
    roofline: Roofline
    assessed: pd.DataFrame
    losses: pd.DataFrame
    machine: Machine | None
    history: History | None
    found_code: LinkedCode | None
    notes: tuple[str, ...]
    top: int

    @property
    def seconds(self) -> float:
        """The log's total."""
        return float(self.calls["seconds"].sum())

    @property
    def seconds_lost(self) -> float:
        """The time over what the roofs allow."""
        return float(self.losses["seconds_lost"].sum())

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


def examine(
    calls: pd.DataFrame,
    *,
    history: History | None,
    operator_map: OperatorMap | None,
    machine: Machine | None,
    top: int,
) -> Performance:
    """Assess the calls, and link them to code as far as the History and the map allow."""
    roofline = fit_roofline(calls, machine=machine)
    assessed = roofline.assess(calls)
    losses = find_losses(calls, roofline)
    notes = [*notes_of(calls), *roofline.notes]

    if operator_map is None and history is not None:
        operator_map = default_map(calls, history)
    code = None
    if operator_map is not None:
        code = LinkedCode(map=operator_map, links=link_assessed(assessed, history, operator_map))
        notes += notes_of(code.links)
    advice = _advice_on_missing_input(history, operator_map)
    if advice:
        warn(advice)
        notes.append(advice)

    return Performance(
        calls=calls,
        roofline=roofline,
        assessed=assessed,
        losses=losses,
        machine=machine,
        history=history,
        found_code=code,
        notes=tuple(dict.fromkeys(notes)),
        top=top,
    )


def _advice_on_missing_input(
    history: History | None, operator_map: OperatorMap | None
) -> str | None:
    """Naming people takes both a map and a History. This says what to do if only one is there."""
    if history is not None and operator_map is None:
        return (
            f"Nothing is linked: {history.name} is a saved history, with no sources to search. "
            "Give the repository itself, or a map file with --map."
        )
    if history is None and operator_map is not None:
        return "The map's files are shown without their owners. Give their repository with --repo."
    return None
