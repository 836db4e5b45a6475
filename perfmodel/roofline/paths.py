"""What one code path typically achieves.

A path's calls may show an overhead, a bandwidth, a peak, or only some of these. So several models
are fitted, each with some of the three terms, and the best for its number of terms is kept. A term
is then reported only if enough calls depend on it, with a bootstrap interval.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pandas as pd

from perfmodel.roofline.solver import (
    OVERHEAD,
    PER_BYTE,
    PER_FLOP,
    Points,
    model_seconds,
    refine,
    residuals,
)
from perfmodel.roofline.workload import Workload, numbered

USUAL_RIDGE = {"cpu": 10.0, "gpu": 50.0}
"""FLOP/byte. It decides which roof a path is under only where either would fit as well."""

PAST_THE_RIDGE = 1.3
"""A shape shows a roof if that roof makes its modelled time this many times as long."""

_CALLS_PER_SHAPE = 16
_MAX_POINTS = 1500
_PENALTY = 3.0  # for each term, in units of deviance
_FEW_SHAPES = 10
_RIDGE_QUANTILES = (0, 0.1, 0.3, 0.5, 0.7, 0.9)
_FIRST_SCALE = 0.3
_DEVIATIONS_IN_A_MEDIAN_ERROR = 1.48  # for normal errors
_PRECISION = 1e-3  # of the solver, which no interval may claim to beat


class PathFit(NamedTuple):
    """A path's three terms, their 95% intervals, and whether the calls pin each of them down."""

    terms: np.ndarray
    low: np.ndarray
    high: np.ndarray
    shown: np.ndarray


def usual_ridge(device: str) -> float:
    """The FLOP/byte above which a call is usually bound by arithmetic."""
    return USUAL_RIDGE.get(device, USUAL_RIDGE["cpu"])


def path_points(workload: Workload, shapes: pd.DataFrame) -> Points:
    """Evenly spaced quantiles of each shape's times, so that none wins by being called often."""
    if len(shapes) > _MAX_POINTS:
        evenly_spaced = np.linspace(0, len(shapes) - 1, _MAX_POINTS).astype(int)
        shapes = shapes.sort_values(["bytes", "flops"]).iloc[evenly_spaced]
    affordable = max(2 * _MAX_POINTS // len(shapes) - 1, 1)
    counts = np.minimum(shapes["steady"].to_numpy(), min(_CALLS_PER_SHAPE, affordable))
    rows = np.repeat(np.arange(len(shapes)), counts)
    ranks = np.arange(len(rows)) - (np.cumsum(counts) - counts)[rows]
    seconds = workload.quantiles(shapes.index.to_numpy()[rows], (ranks + 0.5) / counts[rows])
    timed = rows[seconds > 0]
    shape, _ = numbered(shapes, ["flops", "bytes"])
    return Points(
        bytes=shapes["bytes"].to_numpy()[timed],
        flops=shapes["flops"].to_numpy()[timed],
        seconds=seconds[seconds > 0],
        shape=shape[timed],
    )


def _unit_cost(seconds: np.ndarray, cost: np.ndarray) -> float:
    """A first guess at the seconds for a byte or a FLOP, from the larger half of the calls."""
    if not cost.any():
        return 0.0
    larger = cost >= np.median(cost[cost > 0])
    return float(np.median(seconds[larger] / cost[larger]))


def _intensity(points: Points) -> np.ndarray:
    return points.flops / np.maximum(points.bytes, 1)


def _starts(points: Points) -> np.ndarray:
    """The candidate models.

    They are each roof alone, and both with the ridge at several places; each of those without and
    with an overhead; and an overhead alone.
    """
    seconds = points.seconds
    roofs = [(_unit_cost(seconds, points.bytes), 0.0), (0.0, _unit_cost(seconds, points.flops))]
    intensity = _intensity(points)
    for ridge in np.unique(np.quantile(intensity, _RIDGE_QUANTILES, method="lower")):
        above = intensity > ridge
        if above.any():
            per_byte = _unit_cost(seconds[~above], points.bytes[~above])
            per_flop = _unit_cost(seconds[above], points.flops[above])
            roofs.append((per_byte, per_flop))
    overheads = (0, seconds.min() / 2)
    starts = [(overhead, *roof) for overhead in overheads for roof in roofs if any(roof)]
    return np.array([*starts, (np.median(seconds), 0, 0)])


def _deviance(models: np.ndarray, points: Points, scale: float) -> np.ndarray:
    # A shape's calls share its misfit, so they are worth fewer independent calls than they number.
    worth = np.bincount(points.shape)[points.shape] ** -0.5
    return 2 * np.log1p((residuals(models, points) / scale) ** 2) @ worth


def _best_model(points: Points, ridge: float) -> tuple[np.ndarray, float]:
    """The terms that fit best for their number, and the scale of the residuals."""
    starts = _starts(points)
    has_overhead = starts[:, OVERHEAD] > 0
    weights = np.ones(len(points.seconds))
    models = refine(starts, points, weights, _FIRST_SCALE, overhead=has_overhead)
    least_error = np.median(np.abs(residuals(models, points)), axis=1).min()
    scale = float(np.clip(1.5 * (_DEVIATIONS_IN_A_MEDIAN_ERROR * least_error), 0.05, 0.5))
    models = refine(models, points, weights, scale, overhead=has_overhead)

    deviance = _deviance(models, points, scale)
    # Lacking the roof that calls of this intensity are usually under counts as a few more terms.
    usual_roof = PER_BYTE if np.median(_intensity(points)) < ridge else PER_FLOP
    extra_terms = np.where(models[:, usual_roof] == 0, 2.0 + 0.3 * deviance.min() ** 0.5, 0)
    term_counts = (starts > 0).sum(axis=1) + extra_terms
    return models[np.argmin(deviance + _PENALTY * term_counts)], scale


def _shows(terms: np.ndarray, term: int, points: Points, scale: float) -> bool:
    """Whether three calls of two shapes lie on this roof, clear of the ridge and the overhead."""
    without = terms.copy()
    without[term] = 0
    modelled = model_seconds(terms, points.bytes, points.flops)
    clear = modelled > PAST_THE_RIDGE * model_seconds(without, points.bytes, points.flops)
    on_it = np.abs(np.log(points.seconds / np.maximum(modelled, 1e-15))) < max(3 * scale, 0.3)
    chosen = clear & on_it & (modelled > 2 * terms[OVERHEAD])
    return chosen.sum() >= 3 and len(np.unique(points.shape[chosen])) >= 2


def _bootstrap_weights(points: Points, *, resamples: int, seed: int) -> np.ndarray:
    """A Bayesian bootstrap over shapes, which never drops one. With few shapes, over calls too."""
    random = np.random.default_rng(seed)
    weights = random.exponential(size=(resamples, points.shape.max() + 1))[:, points.shape]
    if len(np.unique(points.shape)) < _FEW_SHAPES:
        weights *= random.exponential(size=weights.shape)
    return weights


def fit_path(points: Points, device: str, *, resamples: int, seed: int) -> PathFit:
    """Fit the calls of one path. There must be at least one."""
    terms, scale = _best_model(points, usual_ridge(device))
    sizes = points.bytes + points.flops
    # An overhead can be told from a roof if the sizes vary, or if there is no roof.
    has_roof = terms[PER_BYTE] != 0 or terms[PER_FLOP] != 0
    fits_overhead = bool(sizes.max() >= 2 * sizes.min() or not has_roof)
    shown = np.zeros(3, bool)
    shown[OVERHEAD] = fits_overhead and len(sizes) >= 3
    for term in (PER_BYTE, PER_FLOP):
        shown[term] = _shows(terms, term, points, scale)
    if not resamples or not shown.any():
        return PathFit(terms, low=np.full(3, np.nan), high=np.full(3, np.nan), shown=shown)
    weights = _bootstrap_weights(points, resamples=resamples, seed=seed)
    starts = np.tile(terms, (resamples, 1))
    refits = refine(starts, points, weights, scale, overhead=np.full(resamples, fits_overhead))
    low, high = np.quantile(refits, [0.025, 0.975], axis=0)
    return PathFit(
        terms,
        low=np.minimum(low, terms * (1 - _PRECISION)),
        high=np.maximum(high, terms * (1 + _PRECISION)),
        shown=shown,
    )
