"""Every table of the performance report, computed once."""

from __future__ import annotations

from dataclasses import dataclass

import pandas as pd

from cochange import History
from cochange.common.errors import notes_of, warn
from perfmodel.findings import find_losses
from perfmodel.link.owners import default_map, link_assessed
from perfmodel.link.people import partners
from perfmodel.link.ranking import by_file, by_person
from perfmodel.link.sources.maps import OperatorMap
from perfmodel.link.statistics.correlation import Correlation, correlate
from perfmodel.roofline import Roofline


@dataclass(frozen=True)
class Performance:
    """What the page shows. ``tables`` has links and files only with a map, and people only with a History too."""

    calls: pd.DataFrame
    roof: Roofline
    history: History | None
    map: OperatorMap | None
    tables: dict[str, pd.DataFrame]
    correlation: Correlation | None
    notes: tuple[str, ...]

    @property
    def seconds(self) -> float:
        """The log's total."""
        return float(self.calls["seconds"].sum())

    @property
    def seconds_lost(self) -> float:
        """The time over what the roofs allow."""
        return float(self.tables["findings"]["seconds_lost"].sum())


def _summed(assessed: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """Calls summed by ``keys``, the most time first. Rates are over the calls whose cost is known."""
    seconds = assessed["seconds"]
    known = {"judged": "seconds_lost", "flop_seconds": "flops", "byte_seconds": "bytes"}
    rows = assessed.assign(
        **{name: seconds.where(assessed[column].notna()) for name, column in known.items()}
    )
    groups = rows.astype({"flops": float, "bytes": float}).groupby(keys)
    sums = groups[["seconds", "seconds_lost", "flops", "bytes", *known]].sum(min_count=1)
    times = sums[list(known)].where(sums[list(known)] > 0)
    table = sums[["seconds", "seconds_lost"]].assign(
        share=sums["seconds"] / seconds.sum(),
        calls=groups.size(),
        median_seconds=groups["seconds"].median(),
        efficiency=1 - sums["seconds_lost"] / times["judged"],
        flops_per_second=sums["flops"] / times["flop_seconds"],
        bytes_per_second=sums["bytes"] / times["byte_seconds"],
    )
    return table.sort_values("seconds", ascending=False, kind="stable").reset_index()


def gather(
    calls: pd.DataFrame, roof: Roofline, history: History | None, operator_map: OperatorMap | None
) -> Performance:
    """Assess the calls, and link them as far as the History and the map allow."""
    assessed = roof.assess(calls)
    tables = {
        "findings": find_losses(calls, roof),
        "fit": roof.groups,
        "ceilings": roof.ceilings,
        "operators": _summed(assessed, ["operator"]),
        "shapes": _summed(assessed, ["operator", "code_path", "dtype", "shape"]),
    }
    notes, correlation = [*notes_of(calls), *roof.notes], None
    if (
        operator_map is None
        and history is not None
        and (operator_map := default_map(calls, history)) is None
    ):
        notes.append(
            f"Nothing is linked: {history.name} is a saved history, with no sources to search. Give the repository "
            "itself, or a map file with --map."
        )
        warn(notes[-1])
    if operator_map is not None:
        links = link_assessed(assessed, history, operator_map)
        tables |= {"links": links, "files": by_file(links)}
        notes += notes_of(links)
        if history is None:
            notes.append(
                "The map's files are shown without their owners. Give their repository with --repo."
            )
            warn(notes[-1])
        else:
            correlation = correlate(links)
            tables |= {"people": by_person(links), "partners": partners(history, links["path"])}
            tables |= {"units": correlation.units, "correlations": correlation.tests}
    return Performance(
        calls, roof, history, operator_map, tables, correlation, tuple(dict.fromkeys(notes))
    )
