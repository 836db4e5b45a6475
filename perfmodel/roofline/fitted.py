"""`fit_roofline` and its result."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from cochange.common.errors import counted, notes_of, require_at_least, with_notes
from cochange.common.progress import progress
from cochange.common.summaries import facts_html, facts_text
from perfmodel.logs.reading import read_calls
from perfmodel.roofline.ceilings import Ceilings, ceilings_of, sustained_rates
from perfmodel.roofline.descriptions import best_text, typical_text
from perfmodel.roofline.paths import PathFit, fit_path, path_points
from perfmodel.roofline.solver import OVERHEAD, PER_BYTE, PER_FLOP, model_seconds
from perfmodel.roofline.workload import PATH, PRODUCTS, Workload, distinct_works, workload_of
from perfmodel.units import duration, rate

if TYPE_CHECKING:
    from perfmodel.machine import Machine

_FIGURES = [
    name + end for name in ("bandwidth", "peak_flops", "overhead") for end in ("", "_low", "_high")
]
_REACHED = {"bandwidth_reached": "bool", "peak_reached": "bool"}
GROUPS = {
    **dict.fromkeys(PATH, "str"),
    **{"calls": "int64", "shapes": "int64", "seconds": "float64"},
    **dict.fromkeys(_FIGURES, "float64"),
    **_REACHED,
    **dict.fromkeys(["median_error", "best_bandwidth", "best_peak_flops"], "float64"),
}
CEILINGS = {
    **dict.fromkeys(["device", "dtype"], "str"),
    **dict.fromkeys(["bandwidth", "peak_flops", "overhead"], "float64"),
    **_REACHED,
}


@dataclass(frozen=True, eq=False, repr=False)
class Roofline:
    """Roofs in bytes/s, FLOP/s and seconds.

    Attributes
    ----------
    groups
        What each code path typically achieves, with 95% intervals. Where its calls never reach a roof, the value is
        missing and ``_low`` is a lower bound.
    ceilings
        The best that the log shows attainable for each device and dtype. Time lost is measured against this.
    notes
        What was set aside, and which roofs are only bounded.
    """

    groups: pd.DataFrame
    ceilings: pd.DataFrame
    notes: tuple[str, ...]
    _terms: dict[tuple[str, ...], np.ndarray] = field(default_factory=dict)
    _best: Ceilings = field(default_factory=lambda: Ceilings({}, {}))

    def predict(self, calls: pd.DataFrame) -> pd.Series:
        """The seconds that each call typically takes on its path. Missing for an unknown cost or path."""
        calls = read_calls(calls)
        works, work = distinct_works(calls)
        return pd.Series(
            self._rated(works)["predicted"].to_numpy()[work], index=calls.index, name="predicted"
        )

    def assess(self, calls: pd.DataFrame) -> pd.DataFrame:
        """The calls, with how each stands against the roofs. Any sum over its rows counts nothing twice.

        The new columns are ``intensity``, ``warm_up``, ``predicted`` (typical seconds), ``attainable`` (seconds at
        the ceilings, never over the call's own; 0 for a reorder), ``seconds_lost``, ``efficiency`` and ``bound``.
        """
        calls = read_calls(calls)
        workload = workload_of(calls)
        rated = self._rated(workload.works)
        attainable = np.minimum(rated["attainable"].to_numpy()[workload.work], workload.seconds)
        return calls.assign(
            intensity=(rated["flops"] / rated["bytes"].where(rated["bytes"] > 0)).to_numpy()[
                workload.work
            ],
            warm_up=workload.warm_up,
            predicted=rated["predicted"].to_numpy()[workload.work],
            attainable=attainable,
            seconds_lost=workload.seconds - attainable,
            efficiency=attainable / np.where(workload.seconds > 0, workload.seconds, np.nan),
            bound=rated["bound"].array.take(workload.work),
        )

    def _rated(self, works: pd.DataFrame) -> pd.DataFrame:
        """Distinct works with ``predicted``, ``overhead``, ``attainable`` and ``bound``."""
        terms = np.full((len(works), 3), np.nan)
        for key, rows in works.groupby(PATH).indices.items():
            terms[rows] = self._terms.get(key, np.nan)
        predicted = model_seconds(terms, works["bytes"].to_numpy(), works["flops"].to_numpy())
        memory, compute = self._best.seconds(works)
        attainable = np.where(np.isnan(memory), np.nan, np.fmax(memory, compute))
        bound = np.select(
            [np.isnan(attainable), 2 * terms[:, OVERHEAD] >= predicted, compute > 1.1 * memory],
            ["", "overhead", "compute"],
            "memory",
        )
        return works.assign(
            predicted=predicted,
            overhead=terms[:, OVERHEAD],
            attainable=np.where(works["kind"] == "reorder", 0.0, attainable),
            bound=pd.array(bound, dtype="str"),
        )

    def _facts(self) -> list[tuple[str, str]]:
        named = self.ceilings[self.ceilings["dtype"] != ""]
        facts = [
            (f"Best, {row['dtype']} on {row['device']}", best_text(row))
            for row in named[:4].to_dict("records")
        ]
        facts += [
            (f"{row['code_path']} ({row['dtype']})", typical_text(row))
            for row in self.groups[:8].to_dict("records")
        ]
        if len(self.groups) > 8:
            facts.append(("…", f"{counted(len(self.groups) - 8, 'more path')} in .groups"))
        return facts + [("Note", note) for note in self.notes]

    def _title(self) -> str:
        return f"Roofline of {counted(len(self.groups), 'code path')}"

    def __repr__(self) -> str:
        return facts_text(self._title(), self._facts())

    def _repr_html_(self) -> str:
        return facts_html(self._title(), self._facts())


def _figures(fit: PathFit, works: pd.DataFrame) -> dict[str, float | bool]:
    figures: dict[str, float | bool] = {
        "bandwidth_reached": fit.shown[PER_BYTE],
        "peak_reached": fit.shown[PER_FLOP],
    }
    for name, term, cost in [("bandwidth", PER_BYTE, "bytes"), ("peak_flops", PER_FLOP, "flops")]:
        if fit.shown[term]:
            figures |= {
                name: 1 / fit.terms[term],
                f"{name}_low": 1 / fit.high[term],
                f"{name}_high": 1 / fit.low[term],
            }
        else:
            figures[f"{name}_low"] = sustained_rates(works, cost).max()
    if fit.shown[OVERHEAD]:
        figures |= {
            "overhead": fit.terms[0],
            "overhead_low": fit.low[0],
            "overhead_high": fit.high[0],
        }
    return figures


def _typed(rows: list[dict[str, Any]], columns: dict[str, str]) -> pd.DataFrame:
    return pd.DataFrame(rows, columns=list(columns)).astype(columns)


def _ceilings_table(
    groups: pd.DataFrame, works: pd.DataFrame, best: Ceilings, machine: Machine | None
) -> pd.DataFrame:
    rows = []
    for (device, dtype), paths in groups.groupby(["device", "dtype"], sort=False):
        typed = works[(works["device"] == device) & (works["dtype"] == dtype) & works["known"]]
        by_size = typed.sort_values("bytes")
        usual = by_size["bytes"].to_numpy()[
            [np.searchsorted(by_size["seconds"].cumsum(), typed["seconds"].sum() / 2)]
        ]
        bandwidth, peak = best.bandwidth(device, usual)[0], best.peak(device, dtype)
        measured = machine is not None and device == "cpu"
        near = groups[groups["device"] == device]["bandwidth"].max() >= bandwidth / 2
        rows.append(
            {
                "device": device,
                "dtype": dtype,
                "bandwidth": bandwidth,
                "peak_flops": peak,
                "overhead": paths["overhead"].min() if paths["overhead"].notna().any() else 0.0,
                "bandwidth_reached": measured or near,
                "peak_reached": paths["peak_flops"].max() >= peak / 2
                or bool(measured and machine and machine.peak_flops(dtype or "?") == peak),
            }
        )
    return _typed(rows, CEILINGS)


def _notes(workload: Workload, groups: pd.DataFrame) -> list[str]:
    notes = []
    if workload.warm_up.any():
        spent = duration(workload.seconds[workload.warm_up].sum())
        notes.append(f"Set aside {counted(int(workload.warm_up.sum()), 'warm-up call')} ({spent}).")
    if zeros := int((workload.seconds == 0).sum()):
        notes.append(f"Left {counted(zeros, 'call')} with a time of 0 out of the fit.")
    if len(unknown := workload.works[~workload.works["known"]]):
        spent = duration(unknown["seconds"].sum())
        notes.append(
            f"No roof applies to {counted(int(unknown['calls'].sum()), 'call')} of unknown cost ({spent})."
        )
    for dtype, paths in groups[groups["kind"].isin(PRODUCTS)].groupby("dtype"):
        for roof, name, unit in [
            ("compute", "peak_flops", "FLOP/s"),
            ("bandwidth", "bandwidth", "B/s"),
        ]:
            if paths[name].isna().all() and (bound := paths[f"{name}_low"].max()) > 0:
                notes.append(
                    f"No {dtype} product shows a {roof} roof: {rate(bound, unit)} is a lower bound."
                )
    return notes


def _against(machine: Machine, groups: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    on_cpu = groups["device"] == "cpu"
    peaks = pd.Series(
        [machine.peak_flops(dtype or "?") or np.nan for dtype in groups["dtype"]], dtype=float
    )
    groups = groups.assign(
        bandwidth_of_machine=(groups["bandwidth"] / machine.bandwidth()).where(on_cpu),
        peak_of_machine=(groups["peak_flops"] / peaks).where(on_cpu),
    )
    notes = [
        f"The ceilings are the measured roofs of {machine.label}, or the log's best where that is higher."
    ]
    if ((groups["peak_flops_low"] / peaks)[on_cpu] > 1.2).any() or (
        groups["bandwidth_of_machine"] > 2
    ).any():
        notes.append(
            "The log beats this machine's roofs: it ran from cache, or more likely on another machine."
        )
    return groups, notes


def fit_roofline(
    calls: pd.DataFrame,
    *,
    machine: Machine | str | os.PathLike[str] | None = None,
    resamples: int = 200,
    seed: int = 0,
) -> Roofline:
    """Fit overhead, bandwidth and peak for each dtype and code path, and find the best that the log shows attainable.

    The fit is robust to slow outliers, and sets warm-up calls aside.

    Parameters
    ----------
    calls
        A calls table, or anything that `read_calls` reads.
    machine
        A profile of the machine that wrote the log, whose measured roofs then serve as ceilings.
    resamples
        For the bootstrap intervals; 0 for none.
    """
    require_at_least(0, resamples=resamples, seed=seed)
    if machine is not None:
        from perfmodel.machine import read_machine

        machine = read_machine(machine)
    calls = read_calls(calls)
    workload = workload_of(calls)
    works = workload.works
    rows, terms = [], {}
    for key, path in progress(works[works["known"]].groupby(PATH), what="Fitting", unit="paths"):
        timed = path[path["steady"] > 0]
        if timed.empty or not len((points := path_points(workload, timed)).seconds):
            continue
        fit = fit_path(points, key[PATH.index("device")], resamples=resamples, seed=seed)
        terms[key] = fit.terms
        if not (fit.shown.any() or points.bytes.any() or points.flops.any()):
            continue  # a few views: nothing to report
        errors = np.abs(model_seconds(fit.terms, points.bytes, points.flops) / points.seconds - 1)
        error = (
            np.median(errors) if len(errors) > np.count_nonzero(fit.terms) + 1 else np.nan
        )  # else it fits anything
        facts = {
            "calls": path["calls"].sum(),
            "shapes": len(path),
            "seconds": path["seconds"].sum(),
        }
        rows.append(
            dict(zip(PATH, key, strict=True))
            | facts
            | _figures(fit, timed)
            | {"median_error": error}
        )
    groups = _typed(rows, GROUPS).sort_values(
        "seconds", ascending=False, kind="stable", ignore_index=True
    )
    best = ceilings_of(works, machine)
    ceilings = _ceilings_table(groups, works, best, machine)
    matched = groups[["device", "dtype"]].merge(ceilings, how="left")
    groups = groups.assign(
        best_bandwidth=matched["bandwidth"], best_peak_flops=matched["peak_flops"]
    )
    notes = _notes(workload, groups)
    if groups.empty:
        notes.append("Nothing could be fitted: no call has both a known cost and a time above 0.")
    if machine is not None:
        groups, more = _against(machine, groups)
        notes += more
    return Roofline(
        with_notes(groups, *notes_of(calls), *notes), ceilings, tuple(notes), terms, best
    )
