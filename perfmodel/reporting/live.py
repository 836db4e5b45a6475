"""The pages' interactive components as a notebook's live views."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

import perfmodel as pm
from cochange.common.arguments import is_column, is_table, one_value
from cochange.common.errors import CochangeError
from cochange.common.escaping import printable
from cochange.common.live import LiveView
from cochange.common.public import public
from cochange.common.wording import counted, listing
from cochange.history import History, HistorySource
from perfmodel.link.owners import default_map
from perfmodel.link.people import require_files
from perfmodel.link.profiled.places import UNPLACED
from perfmodel.link.profiled.table import LinkedProfile
from perfmodel.link.revisions import code_that_ran
from perfmodel.link.sources.maps import MapSource
from perfmodel.logs.reading import Source
from perfmodel.profiles.profile import Profile
from perfmodel.profiles.reading import holds_profile
from perfmodel.regressions.ordering import line_up
from perfmodel.regressions.reading import holds_results
from perfmodel.views.flame import flame_data
from perfmodel.views.roofline import RooflineChart

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from perfmodel.machine import Machine


def _require_history(history: History | None) -> History:
    if history is None:
        raise CochangeError("Files need the code's repository. Give explore the history too.")
    return history


class RooflineView(LiveView):
    """A log's calls under its roofs."""

    component = "perfmodel.views.roofline"
    subject = "calls under their roofline"

    def __init__(
        self, calls: pd.DataFrame, roof: pm.Roofline, history: History | None, map: MapSource | None
    ) -> None:
        self._calls, self._roof, self._history, self._operator_map = calls, roof, history, map
        losses = pm.find_losses(calls, roof)
        self._titles = losses["finding"].tolist()
        self._chart = RooflineChart(pm.explain_calls(calls, roof), losses, roof)
        super().__init__(self._chart.data())

    def _to_component(self, selected: Any) -> dict[str, str]:
        fields = dict(selected) if isinstance(selected, Mapping) else {"finding": selected}
        if "finding" in fields:
            title = one_value(fields["finding"], "finding")
            if title not in self._titles:
                titles = listing([repr(title) for title in self._titles])
                raise CochangeError(f"There is no finding {title!r}. There are: {titles}.")
            fields["finding"] = self._titles.index(title) + 1
        self._chart.calls_of(fields)  # which refuses an unknown field
        return {name: str(value) for name, value in fields.items() if value}

    def _from_component(self, shown: dict[str, str]) -> dict[str, str] | None:
        fields = {name: value for name, value in shown.items() if name != "axes"}
        if "finding" in fields:
            fields["finding"] = self._titles[int(fields["finding"]) - 1]
        return fields or None

    def _table(self) -> pd.DataFrame:
        calls = self._chart.calls_of(self._shown)
        if calls.empty and list(self.selected or ()) == ["finding"]:  # advice with no dots
            return pm.explain_calls(self._calls, self._roof, finding=self.selected["finding"])
        return calls

    def _paths(self) -> list[str]:
        history = _require_history(self._history)
        if self.selected is None or (calls := self._table()).empty:
            return []
        files = pm.link_owners(calls, history, by="file", map=self._map)
        return files["path"].dropna().tolist()

    @cached_property
    def _map(self) -> MapSource | None:
        """Searched for once, and not at every click."""
        return self._operator_map or default_map(self._calls, _require_history(self._history))

    def _draw(self) -> Axes:
        return pm.plot.roofline(self._calls, self._roof)


class FlameView(LiveView):
    """A profile's flame graph."""

    component = "perfmodel.views.flame"
    subject = "a profile's flame graph"

    def __init__(self, profile: Profile, history: History | None, charge_callers: bool) -> None:
        self._history, self._charge_callers = history, charge_callers
        self._linked = LinkedProfile(profile, history, charge_callers=charge_callers)
        data: dict[str, Any] = flame_data(self._linked)
        functions = pd.DataFrame({key: data["functions"][key] for key in ("file", "name", "total")})
        functions = functions.sort_values("total", ascending=False, kind="stable")
        self._name_of = {f"{file}:{name}": name for file, name, _ in functions.to_numpy()}
        super().__init__(data)

    @staticmethod
    def _labels(rows: pd.DataFrame) -> pd.Series:
        """``FILE:FUNCTION`` for rows of `link_profile`, as the graph spells it."""
        is_elsewhere = rows["path"].isin(UNPLACED) & (rows["origin"] != "")
        files = rows["origin"].where(is_elsewhere, rows["path"])
        return (files + ":" + rows["function"]).map(printable, na_action="ignore")

    def _label(self, value: str) -> str:
        """Without the number that tells a function's boxes apart."""
        return value if value in self._name_of else re.sub(r"#\d+$", "", value)

    def _to_component(self, selected: Any) -> str:
        rows = selected.to_frame().T if is_column(selected) else selected
        if is_table(rows) and {"path", "origin", "function"} <= set(rows):
            selected = self._labels(rows)
        value = str(one_value(selected, "function"))
        if self._label(value) in self._name_of:
            return value
        namesakes = [label for label, name in self._name_of.items() if name == value]
        if len(namesakes) != 1:
            advice = f"Give one of: {listing(namesakes or list(self._name_of))}."
            raise CochangeError(
                f"The graph has {counted(len(namesakes), 'function')} {value!r}. {advice}"
            )
        return namesakes[0]

    def _from_component(self, shown: str) -> str:
        return shown

    @cached_property
    def _lines(self) -> pd.DataFrame:
        lines = self._linked.rows("line")
        return lines.set_axis(self._labels(lines))

    def _table(self) -> pd.DataFrame:
        if self.selected is None:
            return self._linked.table("function")
        return self._lines[self._lines.index == self._label(self.selected)].reset_index(drop=True)

    def _paths(self) -> list[str]:
        _require_history(self._history)
        return [] if self.selected is None else self._table()["path"].unique().tolist()

    def _draw(self) -> Axes:
        return pm.plot.flame_graph(
            self._linked.profile, self._history, charge_callers=self._charge_callers
        )


class SeriesView(LiveView):
    """Benchmark results along a history."""

    component = "perfmodel.views.series"
    subject = "benchmarks along a history"

    def __init__(self, results: pd.DataFrame, history: History | None) -> None:
        from perfmodel.reporting.regression_page.subject import Regressions  # these load numba
        from perfmodel.views.series import series_data

        found = self._found = Regressions(
            timeline=line_up(results, history), machine=None, top=None
        )
        self._benchmarks = {printable(name): name for name in found.results["benchmark"].unique()}
        super().__init__(series_data(found.timeline, found.found, found.events, found.suspects))

    def _to_component(self, selected: Any) -> str:
        value = one_value(selected, "event")
        if isinstance(value, str) and printable(value) in self._benchmarks:
            return f"benchmark={printable(value)}"
        if isinstance(value, int | np.integer) and value in self._found.events["event"].tolist():
            return f"event-{value}"
        raise CochangeError(
            f"These results have no event or benchmark {value!r}. "
            "Give an event's number, or a benchmark's whole name."
        )

    def _from_component(self, shown: str) -> int | str:
        if shown.startswith("event-"):
            return int(shown.removeprefix("event-"))
        return self._benchmarks[shown.removeprefix("benchmark=")]

    def _table(self) -> pd.DataFrame:
        steps, history = self._found.steps, self._found.history
        if self.selected is None:
            return self._found.events
        if isinstance(self.selected, str):
            return steps[steps["benchmark"] == self.selected]
        if history is None:
            return steps[steps["event"] == self.selected]
        return pm.rank_suspects(steps, history, events=[self.selected])

    def _draw(self) -> Axes:
        from cochange.common.figures.paper import axes_for
        from perfmodel.plot.axes import nothing

        events = self._found.events["event"]
        if events.empty:
            return nothing(axes_for(None, aspect=0.2), "No benchmark has a step")
        event = self.selected if isinstance(self.selected, int) else events.iloc[0]
        return pm.plot.event(self._found.results, self._found.steps, event)


@public
def explore(
    source: Source | Sequence[Source] | Profile,
    history: HistorySource | None = None,
    *,
    machine: Machine | str | os.PathLike[str] | None = None,
    map: MapSource | None = None,
    charge_callers: bool = False,
) -> LiveView:
    """A live roofline, flame graph or view of benchmarks, which hands its selection back.

    Parameters
    ----------
    source
        Calls, a profile or benchmark results, or whatever they are read from.
    history
        The code's repository, for people, for suspects, and to ``.link`` the view to a map.
    machine, map
        For calls: the roofs as in `fit_roofline`, and the operators' files as in `link_owners`.
    charge_callers
        For a profile, as in `link_profile`.

    Returns
    -------
    LiveView
        It shows itself as a notebook cell's last line. ``.selected`` can be read and set, and
        ``.table`` is the DataFrame behind it. Of calls, select a finding, or a dict with any of
        ``finding``, ``phase``, ``module``, ``dtype``, ``search`` and ``dots``, and get its calls.
        Of a profile, select a function or ``"FILE:FUNCTION"``, and get its lines. Of results,
        select an event's number and get its suspects, or a benchmark's name and get its steps.

    Examples
    --------
    >>> import perfmodel as pm
    >>> view = pm.explore("example:zendnn")
    >>> view.selected = {"search": "bmm"}
    >>> len(view.table)
    2
    """
    code = None if history is None else require_files(history)
    is_results = holds_results(source)
    if not is_results and not holds_profile(source):
        calls = pm.read_calls(source)  # type: ignore[arg-type]
        roof = pm.fit_roofline(calls, machine=machine, resamples=0)
        code = None if code is None else code_that_ran(code, calls)
        return RooflineView(calls, roof, code, None if map is None else pm.read_map(map))
    if machine is not None or map is not None:
        raise CochangeError("machine and map are for timing logs. Leave them out.")
    if is_results:
        results = source if isinstance(source, pd.DataFrame) else pm.read_results(source)  # type: ignore[arg-type]
        return SeriesView(results, None if code is None else code.whole)
    return FlameView(pm.read_profile(source), code, charge_callers)  # type: ignore[arg-type]
