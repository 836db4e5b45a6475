"""`fit_roofline` and its result."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from cochange.common.arguments import require_kind
from cochange.common.errors import require_at_least
from cochange.common.public import public
from cochange.common.summaries import facts_html, facts_text
from cochange.common.wording import counted
from perfmodel.logs.reading import Source, read_calls
from perfmodel.logs.recorded import recording_of
from perfmodel.roofline.ceilings import Ceilings, Limits, machine_peak
from perfmodel.roofline.descriptions import best_text, typical_text
from perfmodel.roofline.floors import floor_of
from perfmodel.roofline.groups import TermsByPath, fit_groups
from perfmodel.roofline.notes import note_fit, note_machine
from perfmodel.roofline.solver import OVERHEAD, model_seconds
from perfmodel.roofline.workload import (
    PATH,
    Workload,
    distinct_shapes,
    with_doubtful_time,
    workload_of,
)

if TYPE_CHECKING:
    from perfmodel.machine import Machine

CEILINGS = {
    **dict.fromkeys(["device", "dtype"], "str"),
    **dict.fromkeys(["bandwidth", "peak_flops", "overhead"], "float64"),
    **dict.fromkeys(["bandwidth_reached", "peak_reached"], "bool"),
}
_RESAMPLES = 200
_DTYPES_SHOWN = 4
_PATHS_SHOWN = 8
_CLEARLY_LONGER = 1.1


@dataclass(frozen=True, eq=False, repr=False)
class Roofline:
    """Roofs in bytes/s, FLOP/s and seconds, as `fit_roofline` gives them.

    Attributes
    ----------
    groups
        What each code path typically achieves, with 95% intervals. Where its calls never reach a
        roof, the value is missing and ``_low`` is a lower bound; ``bandwidth_reached`` and
        ``peak_reached`` tell. ``median_error`` is that of the fitted times, as a share of the
        measured ones. ``best_bandwidth`` and ``best_peak_flops`` are the best on any path. With a
        machine, ``bandwidth_of_machine`` and ``peak_of_machine`` are the shares of its roofs.
    ceilings
        The best that the log, or the machine file, shows attainable for each device and dtype.
    notes
        What the log lacks, what was set aside, and which roofs are only bounded.

    Examples
    --------
    >>> roof = fit_roofline("example:zendnn", resamples=0)
    >>> round(float(roof.ceilings.loc[0, "bandwidth"]) / 1e9)
    150
    """

    groups: pd.DataFrame
    ceilings: pd.DataFrame
    notes: tuple[str, ...] = ()
    _terms: TermsByPath = field(default_factory=dict)
    _best: Ceilings | None = None

    def with_notes(self, notes: tuple[str, ...]) -> Roofline:
        """The same roofs with these notes, which ``groups`` carries too."""
        groups = self.groups.copy(deep=False)
        groups.attrs["notes"] = notes
        return replace(self, groups=groups, notes=notes)

    @public
    def predict(self, calls: Source | Sequence[Source]) -> pd.Series:
        """The seconds that each call typically takes on its code path.

        Parameters
        ----------
        calls
            A calls table, or anything that `read_calls` reads.

        Returns
        -------
        pandas.Series
            Missing for a call of unknown cost, or on a path that was not fitted.

        Examples
        --------
        >>> roof = fit_roofline("example:zendnn", resamples=0)
        >>> round(float(roof.predict("example:zendnn").sum()), 1)
        1.0
        """
        calls = read_calls(calls)
        shapes, shape_of_call = distinct_shapes(calls)
        predicted, _ = _typical_seconds(self, shapes)
        return pd.Series(predicted[shape_of_call], index=calls.index, name="predicted")

    @public
    def assess(self, calls: Source | Sequence[Source]) -> pd.DataFrame:
        """The calls, with how each stands against the roofs. A sum over rows counts nothing twice.

        Parameters
        ----------
        calls
            A calls table, or anything that `read_calls` reads.

        Returns
        -------
        pandas.DataFrame
            The calls, with ``intensity`` (FLOP/byte), ``warm_up``, ``predicted`` (typical seconds),
            ``attainable`` (seconds at the ceilings, never over the call's own; 0 for a reorder),
            ``seconds_waiting`` (for a processor), ``seconds_doubtful`` (which the log cannot tell
            from that), ``seconds_lost`` (without either), ``efficiency`` (0 to 1), ``bound`` and
            ``one_off`` (warm-up or loading). What is attainable and lost is missing for a call that
            cannot be judged.

        Examples
        --------
        >>> roof = fit_roofline("example:zendnn", resamples=0)
        >>> int(roof.assess("example:zendnn")["one_off"].sum())
        2
        """
        calls = read_calls(calls)
        workload = workload_of(calls)
        return assessed_calls(calls, workload, rated_shapes(self, workload.shapes))

    def _facts(self) -> list[tuple[str, str]]:
        named = self.ceilings[self.ceilings["dtype"] != ""]
        facts = []
        for row in named.head(_DTYPES_SHOWN).to_dict("records"):
            facts.append((f"Best, {row['dtype']} on {row['device']}", best_text(row)))
        for row in self.groups.head(_PATHS_SHOWN).to_dict("records"):
            facts.append((f"{row['code_path']} ({row['dtype']})", typical_text(row)))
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


def roof_for(
    calls: pd.DataFrame,
    roof: Roofline | None,
    machine: Machine | str | os.PathLike[str] | None = None,
) -> Roofline:
    """The roofs that a user gave, or else those of the calls."""
    require_kind(Roofline, "the result of fit_roofline", roof=roof)
    return roof or fit_roofline(calls, machine=machine, resamples=0)


def machine_of(roof: Roofline) -> Machine | None:
    """The machine that the roofs were fitted with."""
    return roof._best.machine if roof._best else None


def ceilings_of(roof: Roofline) -> Ceilings | None:
    """The rates that the calls are held against."""
    return roof._best


def _typical_seconds(roof: Roofline, shapes: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Each shape's time by the model of its path, and the overhead in that."""
    terms = np.full((len(shapes), 3), np.nan)
    for key, rows in shapes.groupby(PATH).indices.items():
        terms[rows] = roof._terms.get(key, np.nan)
    predicted = model_seconds(terms, shapes["bytes"].to_numpy(), shapes["flops"].to_numpy())
    return predicted, terms[:, OVERHEAD]


def rated_shapes(roof: Roofline, shapes: pd.DataFrame) -> pd.DataFrame:
    """`Workload.shapes` with ``bound``, ``predicted``, ``attainable`` and ``cache_discounted``."""
    predicted, overhead = _typical_seconds(roof, shapes)
    if roof._best:
        limits = roof._best.limits(shapes)
    else:
        limits = Limits(*np.full((len(Limits._fields), len(shapes)), np.nan))
    bound = np.select(
        [
            np.isnan(limits.attainable),
            2 * overhead >= predicted,
            limits.compute > _CLEARLY_LONGER * limits.memory,
        ],
        ["", "overhead", "compute"],
        "memory",
    )
    return shapes.assign(
        predicted=predicted,
        attainable=np.where(shapes["kind"] == "reorder", 0.0, limits.attainable),
        cache_discounted=limits.cache_discounted,
        bound=pd.array(bound, dtype="str"),
    )


def assessed_calls(calls: pd.DataFrame, workload: Workload, rated: pd.DataFrame) -> pd.DataFrame:
    """`Roofline.assess`, from its parts."""
    shape_of_call, seconds = workload.shape_of_call, workload.seconds
    attainable = np.minimum(rated["attainable"].to_numpy()[shape_of_call], seconds)
    intensity = rated["flops"] / rated["bytes"].where(rated["bytes"] > 0)
    return calls.assign(
        intensity=intensity.to_numpy()[shape_of_call],
        warm_up=workload.warm_up,
        predicted=rated["predicted"].to_numpy()[shape_of_call],
        attainable=attainable,
        seconds_waiting=workload.waiting,
        seconds_doubtful=0.0 if workload.doubtful is None else workload.doubtful,
        seconds_lost=seconds - attainable,
        efficiency=attainable / np.where(seconds > 0, seconds, np.nan),
        bound=rated["bound"].array.take(shape_of_call),
        one_off=workload.one_off,
    )


def _usual_bytes(shapes: pd.DataFrame) -> float:
    """The size of call that half of the time is spent under."""
    by_size = shapes.sort_values("bytes")
    middle = np.searchsorted(by_size["seconds"].cumsum(), shapes["seconds"].sum() / 2)
    return float(by_size["bytes"].iloc[middle])


def _ceilings_table(groups: pd.DataFrame, shapes: pd.DataFrame, best: Ceilings) -> pd.DataFrame:
    """A ceiling is "reached" if it was measured, or if some path's fitted roof is near it."""
    rows = []
    for (device, dtype), paths in groups.groupby(["device", "dtype"], sort=False):
        typed = shapes[(shapes["device"] == device) & (shapes["dtype"] == dtype) & shapes["known"]]
        bandwidth = best.bandwidth(device, _usual_bytes(typed))
        peak = best.peak(device, dtype)
        machine = best.machine if device == "cpu" else None
        best_fitted_bandwidth = groups.loc[groups["device"] == device, "bandwidth"].max()
        peak_was_measured = machine is not None and machine_peak(machine, dtype) == (peak, dtype)
        rows.append(
            {
                "device": device,
                "dtype": dtype,
                "bandwidth": bandwidth,
                "peak_flops": peak,
                "overhead": np.nan_to_num(paths["overhead"].min()),
                "bandwidth_reached": machine is not None or best_fitted_bandwidth >= bandwidth / 2,
                "peak_reached": peak_was_measured or paths["peak_flops"].max() >= peak / 2,
            }
        )
    return pd.DataFrame(rows, columns=list(CEILINGS)).astype(CEILINGS)


def _with_shares_of(machine: Machine, groups: pd.DataFrame) -> pd.DataFrame:
    on_cpu = groups["device"] == "cpu"
    peaks = np.array([machine_peak(machine, dtype)[0] for dtype in groups["dtype"]])
    return groups.assign(
        bandwidth_of_machine=(groups["bandwidth"] / machine.bandwidth()).where(on_cpu),
        peak_of_machine=(groups["peak_flops"] / peaks).where(on_cpu),
    )


def _machine_for(
    calls: pd.DataFrame, given: Machine | str | os.PathLike[str] | None
) -> Machine | None:
    """The machine that was given or recorded, on as many threads as the log says that it used."""
    from perfmodel.machine.reading import machine_in, read_machine
    from perfmodel.machine.roofs import on_threads

    if given is None and (recording := recording_of(calls)):
        given = machine_in(recording.machine, "The recording's machine")
    return None if given is None else on_threads(read_machine(given), calls.attrs.get("threads"))


@public
def fit_roofline(
    calls: Source | Sequence[Source],
    *,
    machine: Machine | str | os.PathLike[str] | None = None,
    resamples: int = _RESAMPLES,
    seed: int = 0,
) -> Roofline:
    """Fit what each code path typically achieves, and find the best that the log shows attainable.

    The fit is robust to slow outliers, and sets loading and warm-up aside.

    Parameters
    ----------
    calls
        A calls table, or anything that `read_calls` reads.
    machine
        The machine that wrote the log, or its file. Its measured roofs then serve as ceilings. A
        dtype that it did not measure gets the roof of the nearest one, and a note says which.
        Calls from `record` bring their own.
    resamples
        For the bootstrap intervals; 0 for none.
    seed
        Of the bootstrap.

    Returns
    -------
    Roofline
        Its ``groups`` has a row for each code path and dtype, with ``bandwidth`` (bytes/s),
        ``peak_flops`` (FLOP/s) and ``overhead`` (seconds), each with ``_low`` and ``_high``.

    Notes
    -----
    The intervals are a 95% Bayesian bootstrap over shapes, and over calls too under 10 shapes. A
    shape enters as at most 16 quantiles of its times, so a fitted rate differs a little from a
    finding's average. Where either roof would fit as well, calls under 10 FLOP/byte (50 on a GPU)
    are taken as bound by memory. A roof is reached if three calls of two shapes lie on it, 1.3
    times clear of where the roofs meet.

    Examples
    --------
    >>> import perfmodel as pm
    >>> roof = pm.fit_roofline("example:zendnn", resamples=0)
    >>> (roof.groups["bandwidth"].head(1) / 1e9).round().tolist()
    [37.0]
    """
    require_at_least(0, resamples=resamples, seed=seed)
    calls = read_calls(calls)
    return fit_workload(calls, workload_of(calls), machine=machine, resamples=resamples, seed=seed)


@public
def fit_workload(
    calls: pd.DataFrame,
    workload: Workload,
    *,
    machine: Machine | str | os.PathLike[str] | None,
    resamples: int = _RESAMPLES,
    seed: int = 0,
) -> Roofline:
    """`fit_roofline` of a finished calls table, whose workload is at hand."""
    machine = _machine_for(calls, machine)
    workload = with_doubtful_time(workload, calls)  # a roof is a rate that was reached
    groups, terms = fit_groups(workload, resamples=resamples, seed=seed)
    best = Ceilings(workload.shapes, machine, floor_of(calls))
    ceilings = _ceilings_table(groups, workload.shapes, best)
    matched = groups[["device", "dtype"]].merge(ceilings, how="left")
    groups = groups.assign(
        best_bandwidth=matched["bandwidth"], best_peak_flops=matched["peak_flops"]
    )
    note_fit(workload, groups)
    if machine is not None:
        groups = _with_shares_of(machine, groups)
        note_machine(machine, groups)
    return Roofline(groups=groups, ceilings=ceilings, _terms=terms, _best=best)
