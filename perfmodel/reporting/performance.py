"""The performance report, as a folder with one offline page."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from cochange import History
from cochange import report as review
from cochange.common.defaults import ACTIVE_DAYS, REPORT_ROWS
from cochange.common.errors import counted, require_at_least
from cochange.common.output import atomic_folder
from cochange.common.pages.page import Report, figure, history_provenance, write_page
from perfmodel.link.people import MIN_CONFIDENCE, require_files
from perfmodel.link.sources.maps import MapSource, read_map
from perfmodel.link.tables import UNMAPPED
from perfmodel.logs.reading import Source, read_calls
from perfmodel.machine import Machine, read_machine
from perfmodel.reporting.gathering import Performance, gather
from perfmodel.reporting.sentences import findings
from perfmodel.roofline import fit_roofline
from perfmodel.schema import CALLS
from perfmodel.units import duration, rate

_REVIEW = "review"


class _Form(str):
    """A table's number format that is a function."""

    show: Callable[[float], str]

    def __new__(cls, show: Callable[[float], str]) -> _Form:
        form = super().__new__(cls, "number")
        form.show = show
        return form

    def format(self, *values: Any, **_: Any) -> str:
        return self.show(values[0])


def _tiles(found: Performance) -> list[tuple[str, str]]:
    tiles = [(duration(found.seconds), f"in {counted(len(found.calls), 'call')}")]
    if found.seconds_lost > 0:
        tiles.append(
            (
                duration(found.seconds_lost),
                f"lost, {found.seconds_lost / found.seconds:.0%} of the time",
            )
        )
    for best in found.roof.ceilings.head(1).itertuples():
        for value, reached, unit, what in [
            (best.bandwidth, best.bandwidth_reached, "B/s", "attainable bandwidth"),
            (best.peak_flops, best.peak_reached, "FLOP/s", f"attainable {best.dtype} rate"),
        ]:
            if value > 0:
                tiles.append(
                    (
                        "≥ " * (not reached) + rate(value, unit),
                        what + ", a lower bound" * (not reached),
                    )
                )
    return tiles


def _figures(found: Performance) -> dict[str, Callable[[], str]]:
    calls, roof, tables, history, result = (
        found.calls,
        found.roof,
        found.tables,
        found.history,
        found.correlation,
    )
    figures: dict[str, Callable[[], str]] = {
        "roofline": figure("perfmodel.plot.roofline", calls, roof)
    }
    if len(tables["findings"]):
        figures["losses"] = figure("perfmodel.plot.losses", tables["findings"])
    if history is not None and result is not None and (tables["links"]["path"] != UNMAPPED).any():
        figures["ownership_roofline"] = figure(
            "perfmodel.plot.ownership_roofline", calls, tables["links"], roof
        )
        figures["lost_time_graph"] = figure(
            "perfmodel.plot.lost_time_graph", tables["links"], history
        )
        if len(result.tests):
            figures["correlation"] = figure("perfmodel.plot.correlation", result)
    return figures


def _provenance(found: Performance, machine: Machine | None, top: int) -> dict[str, Any]:
    rows = (
        pd.util.hash_pandas_object(found.calls[list(CALLS)], index=False).to_numpy().astype("<u8")
    )
    return {
        "logs": list(found.calls.attrs.get("sources", ())),
        "calls": len(found.calls),
        "calls_sha256": hashlib.sha256(rows.tobytes()).hexdigest(),
        "hardware": found.calls.attrs.get("hardware", ""),
        "machine": machine.label if machine else None,
        "map": found.map.name if found.map else None,
        "history": history_provenance(found.history) if found.history else None,
        "options": {"top": top},
        "notes": found.notes,
    }


def report(
    calls: Source | Sequence[Source],
    folder: str | os.PathLike[str],
    *,
    history: History | None = None,
    map: MapSource | None = None,
    machine: Machine | str | os.PathLike[str] | None = None,
    top: int = REPORT_ROWS,
) -> Report:
    """Write index.html, tables/, figures/ and provenance.json into a new, empty or earlier report folder.

    Parameters
    ----------
    calls
        A calls table, or anything that `read_calls` reads.
    history
        The operators' code. It adds who to ask, the map that was used as map.toml, and the architecture review in
        review/.
    map
        As in `link_owners`.
    machine
        A profile of the machine that wrote the log, whose measured roofs then serve as ceilings.
    top
        The rows that a table shows on the page.
    """
    require_at_least(1, top=top)
    if history is not None:
        require_files(history)
    operator_map = None if map is None else read_map(map)
    profile = None if machine is None else read_machine(machine)
    with atomic_folder(folder) as staging:
        table = read_calls(calls)
        found = gather(table, fit_roofline(table, machine=profile), history, operator_map)
        told = findings(found)
        if found.map is not None:
            found.map.save(staging / "map.toml")
        write_page(
            staging,
            "perfmodel/performance.html",
            tables=found.tables,
            figures=_figures(found),
            provenance=_provenance(found, profile, top),
            found=found,
            findings=told,
            tiles=_tiles(found),
            machine=profile,
            review=() if history is None else review(history, staging / _REVIEW, top=top).findings,
            time=_Form(duration),
            bandwidth=_Form(lambda value: rate(value, "B/s")),
            speed=_Form(lambda value: rate(value, "FLOP/s")),
            top=top,
            active_days=ACTIVE_DAYS,
            min_confidence=MIN_CONFIDENCE,
        )
    return Report(
        Path(folder) / "index.html", tuple(f"{finding.topic}: {finding.text}" for finding in told)
    )
