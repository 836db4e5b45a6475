"""`fit_roofline` and its result."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from cochange.common.errors import counted, notes_of, require_at_least, with_notes
from cochange.common.summaries import facts_html, facts_text
from perfmodel.logs.reading import read_calls
from perfmodel.roofline.ceilings import Ceilings, ceilings_of
from perfmodel.roofline.descriptions import best_text, typical_text
from perfmodel.roofline.groups import TermsByPath, fit_groups
from perfmodel.roofline.solver import OVERHEAD, model_seconds
from perfmodel.roofline.workload import PATH, PRODUCTS, Workload, distinct_works, workload_of
from perfmodel.units import duration, rate

if TYPE_CHECKING:
    from perfmodel.machine import Machine

_DTYPES_SHOWN = 4
_PATHS_SHOWN = 8
CEILINGS = {
    **dict.fromkeys(["device", "dtype"], "str"),
    **dict.fromkeys(["bandwidth", "peak_flops", "overhead"], "float64"),
    **dict.fromkeys(["bandwidth_reached", "peak_reached"], "bool"),
}


@dataclass(frozen=True, eq=False, repr=False)
class Roofline:
    """Roofs in bytes/s, FLOP/s and seconds.

    Attributes
    ----------
    groups
        What each code path typically achieves, with 95% intervals. Where its calls never reach a
        roof, the value is missing and ``_low`` is a lower bound.
    ceilings
        The best that the log shows attainable for each device and dtype. Time lost is measured
        against this.
    notes
        What was set aside, and which roofs are only bounded.
    """

    groups: pd.DataFrame
    ceilings: pd.DataFrame
    notes: tuple[str, ...]
    _terms: TermsByPath = field(default_factory=dict)
    _best: Ceilings = field(default_factory=lambda: Ceilings({}, {}))

    def predict(self, calls: pd.DataFrame) -> pd.Series:
        """The seconds that each call typically takes. Missing for an unknown cost or path."""
        calls = read_calls(calls)
        works, work = distinct_works(calls)
        return pd.Series(
            self._rated(works)["predicted"].to_numpy()[work], index=calls.index, name="predicted"
        )

    def assess(self, calls: pd.DataFrame) -> pd.DataFrame:
        """The calls, with how each stands against the roofs. A sum over rows counts nothing twice.

        The new columns are ``intensity``, ``warm_up``, ``predicted`` (typical seconds),
        ``attainable`` (seconds at the ceilings, never over the call's own; 0 for a reorder),
        ``seconds_lost``, ``efficiency`` and ``bound``.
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
            for row in named[:_DTYPES_SHOWN].to_dict("records")
        ]
        facts += [
            (f"{row['code_path']} ({row['dtype']})", typical_text(row))
            for row in self.groups[:_PATHS_SHOWN].to_dict("records")
        ]
        hidden = len(self.groups) - _PATHS_SHOWN
        if hidden > 0:
            facts.append(("…", f"{counted(hidden, 'more path')} in .groups"))
        return facts + [("Note", note) for note in self.notes]

    def _title(self) -> str:
        return f"Roofline of {counted(len(self.groups), 'code path')}"

    def __repr__(self) -> str:
        return facts_text(self._title(), self._facts())

    def _repr_html_(self) -> str:
        return facts_html(self._title(), self._facts())


def _usual_bytes(works: pd.DataFrame) -> np.ndarray:
    """The size of call that half of the time is spent under, as an array of one."""
    by_size = works.sort_values("bytes")
    middle = np.searchsorted(by_size["seconds"].cumsum(), works["seconds"].sum() / 2)
    return by_size["bytes"].to_numpy()[[middle]]


def _ceilings_table(
    groups: pd.DataFrame, works: pd.DataFrame, best: Ceilings, machine: Machine | None
) -> pd.DataFrame:
    rows = []
    for (device, dtype), paths in groups.groupby(["device", "dtype"], sort=False):
        typed = works[(works["device"] == device) & (works["dtype"] == dtype) & works["known"]]
        bandwidth = best.bandwidth(device, _usual_bytes(typed))[0]
        peak = best.peak(device, dtype)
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
    return pd.DataFrame(rows, columns=list(CEILINGS)).astype(CEILINGS)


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
            f"No roof applies to {counted(int(unknown['calls'].sum()), 'call')} of unknown cost "
            f"({spent})."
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
        f"The ceilings are the measured roofs of {machine.label}, or the log's best where that is "
        "higher."
    ]
    if ((groups["peak_flops_low"] / peaks)[on_cpu] > 1.2).any() or (
        groups["bandwidth_of_machine"] > 2
    ).any():
        notes.append(
            "The log beats this machine's roofs: it ran from cache, or more likely on another "
            "machine."
        )
    return groups, notes


def fit_roofline(
    calls: pd.DataFrame,
    *,
    machine: Machine | str | os.PathLike[str] | None = None,
    resamples: int = 200,
    seed: int = 0,
) -> Roofline:
    """Fit what each code path typically achieves, and find the best that the log shows attainable.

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
    groups, terms = fit_groups(workload, resamples=resamples, seed=seed)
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
        groups=with_notes(groups, *notes_of(calls), *notes),
        ceilings=ceilings,
        notes=tuple(notes),
        _terms=terms,
        _best=best,
    )
