"""The table of what each code path typically achieves: `Roofline.groups`."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from cochange.common.process import other_core
from cochange.common.progress import progress
from perfmodel.roofline.ceilings import sustained_rates
from perfmodel.roofline.paths import PathFit, fit_path, path_points
from perfmodel.roofline.solver import OVERHEAD, PER_BYTE, PER_FLOP, Points, model_seconds
from perfmodel.roofline.workload import PATH, Workload

GROUPS = {
    **dict.fromkeys(PATH, "str"),
    "calls": "int64",
    "shapes": "int64",
    "seconds": "float64",
    **dict.fromkeys(["bandwidth", "bandwidth_low", "bandwidth_high"], "float64"),
    **dict.fromkeys(["peak_flops", "peak_flops_low", "peak_flops_high"], "float64"),
    **dict.fromkeys(["overhead", "overhead_low", "overhead_high"], "float64"),
    "bandwidth_reached": "bool",
    "peak_reached": "bool",
    "median_error": "float64",
    "best_bandwidth": "float64",
    "best_peak_flops": "float64",
}

_FEWEST_FOR_TWO_CORES = 12  # paths

TermsByPath = dict[tuple[str, ...], np.ndarray]


def fit_groups(
    workload: Workload, *, resamples: int, seed: int
) -> tuple[pd.DataFrame, TermsByPath]:
    """A row for each path that shows anything, the longest first, and every path's model."""
    shapes = workload.shapes
    paths = list(shapes[shapes["known"]].groupby(PATH))
    fit = partial(_fit_paths, workload, resamples=resamples, seed=seed)
    odd = partial(fit, paths[1::2])
    wait = other_core.in_a_copy(odd) if len(paths) >= _FEWEST_FOR_TWO_CORES else odd
    has_copy = wait is not odd
    fits = fit(progress(paths[:: 2 if has_copy else 1], what="Fitting", unit="paths"))
    fits |= wait() if has_copy else {}
    terms = {key: fits[key][0] for key, _ in paths if key in fits}
    rows = [row for key in terms if (row := fits[key][1])]
    groups = pd.DataFrame(rows, columns=list(GROUPS)).astype(GROUPS)
    return groups.sort_values("seconds", ascending=False, kind="stable", ignore_index=True), terms


def _fit_paths(
    workload: Workload, paths: Iterable[tuple[Any, pd.DataFrame]], *, resamples: int, seed: int
) -> dict[tuple[str, ...], tuple[np.ndarray, dict[str, object]]]:
    """The model and the row of each path that was timed. A few views have nothing for a row."""
    fits = {}
    for key, path in paths:
        timed = path[path["steady"] > 0]
        if timed.empty:
            continue
        points = path_points(workload, timed)
        if not len(points.seconds):
            continue
        names = dict(zip(PATH, key, strict=True))
        fit = fit_path(points, names["device"], resamples=resamples, seed=seed)
        row = {}
        if fit.shown.any() or points.bytes.any() or points.flops.any():
            facts = {
                "calls": path["calls"].sum(),
                "shapes": len(path),
                "seconds": path["seconds"].sum(),
                "median_error": _median_error(fit, points),
            }
            row = names | facts | _figures(fit, timed)
        fits[key] = fit.terms, row
    return fits


def _median_error(fit: PathFit, points: Points) -> float:
    if len(points.seconds) <= np.count_nonzero(fit.terms) + 1:
        return np.nan  # so few points fit anything
    modelled = model_seconds(fit.terms, points.bytes, points.flops)
    return float(np.median(np.abs(modelled / points.seconds - 1)))


def _figures(fit: PathFit, shapes: pd.DataFrame) -> dict[str, float | bool]:
    figures: dict[str, float | bool] = {
        "bandwidth_reached": fit.shown[PER_BYTE],
        "peak_reached": fit.shown[PER_FLOP],
    }
    for name, term, cost in [("bandwidth", PER_BYTE, "bytes"), ("peak_flops", PER_FLOP, "flops")]:
        if fit.shown[term]:
            figures[name] = 1 / fit.terms[term]
            figures[f"{name}_low"] = 1 / fit.high[term]
            figures[f"{name}_high"] = 1 / fit.low[term]
        else:
            figures[f"{name}_low"] = sustained_rates(shapes, cost).max()
    if fit.shown[OVERHEAD]:
        figures["overhead"] = fit.terms[OVERHEAD]
        figures["overhead_low"] = fit.low[OVERHEAD]
        figures["overhead_high"] = fit.high[OVERHEAD]
    return figures
