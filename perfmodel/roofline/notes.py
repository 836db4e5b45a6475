"""What a reader of a fit must know: what was set aside, and what each roof rests on."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from cochange.common.notes import note
from cochange.common.wording import counted
from perfmodel.roofline.ceilings import machine_peak
from perfmodel.roofline.workload import PRODUCTS, Workload
from perfmodel.units import duration, rate

if TYPE_CHECKING:
    from perfmodel.machine import Machine

_ROOFS = [("compute", "peak_flops", "FLOP/s"), ("bandwidth", "bandwidth", "B/s")]
_BEATS_THE_PEAK = 1.2
_BEATS_THE_MEMORY = 2.0


def note_fit(workload: Workload, groups: pd.DataFrame) -> None:
    """Note the calls that are not in the fit, and the roofs that no product reaches."""
    for aside, noun in [(workload.loading, "loading call"), (workload.warm_up, "warm-up call")]:
        if aside.any():
            spent = duration(workload.seconds[aside].sum())
            note(f"Set aside {counted(int(aside.sum()), noun)} ({spent}).")
    untimed = int((workload.seconds == 0).sum())
    if untimed:
        note(f"Left {counted(untimed, 'call')} with a time of 0 out of the fit.")
    unknown = workload.shapes[~workload.shapes["known"]]
    if len(unknown):
        calls = counted(int(unknown["calls"].sum()), "call")
        spent = duration(unknown["seconds"].sum())
        note(f"No roof applies to {calls} of unknown cost ({spent}).")
    for dtype, paths in groups[groups["kind"].isin(PRODUCTS)].groupby("dtype"):
        for roof, name, unit in _ROOFS:
            bound = paths[f"{name}_low"].max()
            if paths[name].isna().all() and bound > 0:
                note(
                    f"No {dtype} product shows a {roof} roof: {rate(bound, unit)} is a lower bound."
                )
    if groups.empty:
        note("Nothing could be fitted: no call has both a known cost and a time above 0.")


def note_machine(machine: Machine, groups: pd.DataFrame) -> None:
    """Note which of the machine's roofs serves each dtype, and whether they suit the log."""
    note(
        f"The ceilings are the measured roofs of {machine.label}, or the log's best where that is "
        "higher."
    )
    on_cpu = groups[groups["device"] == "cpu"]
    if len(on_cpu) < len(groups):
        note("The machine file is of a CPU, so calls on a GPU are held against the log's best.")
    beats_machine = bool((on_cpu["bandwidth_of_machine"] > _BEATS_THE_MEMORY).any())
    for dtype, paths in on_cpu.groupby("dtype"):
        peak, measured = machine_peak(machine, dtype)
        if measured == dtype:
            beats_machine |= bool(np.any(paths["peak_flops_low"] > _BEATS_THE_PEAK * peak))
        elif dtype and paths["kind"].isin(PRODUCTS).any():
            note(
                f"The machine file has no {dtype} peak, so {dtype} is held against the "
                f"{measured} peak, {rate(peak, 'FLOP/s')}. Its own roof may be higher."
            )
    if beats_machine:
        note(
            "The log beats this machine's roofs: it ran from cache, or more likely on another "
            "machine."
        )
