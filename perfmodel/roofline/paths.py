"""What one code path typically achieves: which terms its calls support, their values, and bootstrap intervals."""

from __future__ import annotations

import itertools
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
"""FLOP/byte. It decides which roof a path is under only where either would fit as well, as at a single intensity."""

PAST_THE_RIDGE = 1.3
"""A shape shows a roof if the model gives it this many times the time that it would take without that roof."""

_CALLS_PER_SHAPE = 16
_MAX_POINTS = 1500
_PENALTY = 3.0  # for each term, in units of deviance
_FEW_SHAPES = 10
_PRECISION = 1e-3  # of the solver, which no interval may claim to beat


class PathFit(NamedTuple):
    """The terms that predict a path's time, their 95% intervals, and whether the calls pin each of them down."""

    terms: np.ndarray
    low: np.ndarray
    high: np.ndarray
    shown: np.ndarray


def path_points(workload: Workload, works: pd.DataFrame) -> Points:
    """Evenly spaced quantiles of each shape's times, so that no shape outweighs the rest by being called often."""
    if len(works) > _MAX_POINTS:
        works = works.sort_values(["bytes", "flops"]).iloc[
            np.linspace(0, len(works) - 1, _MAX_POINTS).astype(int)
        ]
    counts = np.minimum(
        works["steady"].to_numpy(), min(_CALLS_PER_SHAPE, max(2 * _MAX_POINTS // len(works) - 1, 1))
    )
    rows = np.repeat(np.arange(len(works)), counts)
    ranks = np.arange(len(rows)) - (np.cumsum(counts) - counts)[rows]
    seconds = workload.quantiles(works.index.to_numpy()[rows], (ranks + 0.5) / counts[rows])
    rows, seconds = rows[seconds > 0], seconds[seconds > 0]
    shape = numbered(works, ["flops", "bytes"])[0]
    return Points(
        works["bytes"].to_numpy()[rows], works["flops"].to_numpy()[rows], seconds, shape[rows]
    )


def _unit_cost(seconds: np.ndarray, cost: np.ndarray) -> float:
    """A first guess at the seconds for a byte or a FLOP, from the larger half of the calls."""
    if not cost.any():
        return 0.0
    larger = cost >= np.median(cost[cost > 0])
    return float(np.median(seconds[larger] / cost[larger]))


def _starts(points: Points) -> np.ndarray:
    """Each roof alone and both with the ridge at several places, without and with an overhead; and that alone."""
    bytes, flops, seconds, _ = points
    roofs = [(_unit_cost(seconds, bytes), 0.0), (0.0, _unit_cost(seconds, flops))]
    intensity = flops / np.maximum(bytes, 1)
    for ridge in np.unique(np.quantile(intensity, [0, 0.1, 0.3, 0.5, 0.7, 0.9], method="lower")):
        if (above := intensity > ridge).any():
            roofs.append(
                (
                    _unit_cost(seconds[~above], bytes[~above]),
                    _unit_cost(seconds[above], flops[above]),
                )
            )
    starts = [
        (overhead, *roof)
        for overhead, roof in itertools.product([0, seconds.min() / 2], roofs)
        if any(roof)
    ]
    return np.array([*starts, (np.median(seconds), 0, 0)])


def _best_model(points: Points, ridge: float) -> tuple[np.ndarray, float]:
    """The terms that fit best for their number, and the scale of the residuals."""
    starts = _starts(points)
    overhead, equal = starts[:, OVERHEAD] > 0, np.ones(len(points.seconds))
    models = refine(starts, points, equal, 0.3, overhead=overhead)
    spread = 1.48 * np.median(np.abs(residuals(models, points)), axis=1).min()
    scale = float(np.clip(1.5 * spread, 0.05, 0.5))
    models = refine(models, points, equal, scale, overhead=overhead)
    # A shape's calls share its misfit, so they are worth fewer independent calls than they number.
    worth = np.bincount(points.shape)[points.shape] ** -0.5
    deviance = 2 * np.log1p((residuals(models, points) / scale) ** 2) @ worth
    usual = PER_BYTE if np.median(points.flops / np.maximum(points.bytes, 1)) < ridge else PER_FLOP
    unusual = (models[:, usual] == 0) * (2.0 + 0.3 * deviance.min() ** 0.5)
    return models[np.argmin(deviance + _PENALTY * ((starts > 0).sum(axis=1) + unusual))], scale


def _shows(terms: np.ndarray, term: int, points: Points, scale: float) -> bool:
    """Whether at least three calls of two shapes lie on this roof, clear of the ridge and of the overhead."""
    without = terms * (np.arange(3) != term)
    modelled = model_seconds(terms, points.bytes, points.flops)
    clear = modelled > PAST_THE_RIDGE * model_seconds(without, points.bytes, points.flops)
    on_it = np.abs(np.log(points.seconds / np.maximum(modelled, 1e-15))) < max(3 * scale, 0.3)
    chosen = clear & on_it & (modelled > 2 * terms[OVERHEAD])
    return chosen.sum() >= 3 and len(np.unique(points.shape[chosen])) >= 2


def _resampled(
    terms: np.ndarray, points: Points, scale: float, resamples: int, seed: int, free: bool
) -> np.ndarray:
    """A Bayesian bootstrap over shapes, whose random weights never drop one altogether. With few, over calls too."""
    random = np.random.default_rng(seed)
    weights = random.exponential(size=(resamples, points.shape.max() + 1))[:, points.shape]
    if len(np.unique(points.shape)) < _FEW_SHAPES:
        weights *= random.exponential(size=weights.shape)
    return refine(
        np.tile(terms, (resamples, 1)), points, weights, scale, overhead=np.full(resamples, free)
    )


def fit_path(points: Points, device: str, *, resamples: int, seed: int) -> PathFit:
    """Fit the calls of one path. There must be at least one."""
    terms, scale = _best_model(points, USUAL_RIDGE.get(device, USUAL_RIDGE["cpu"]))
    sizes = points.bytes + points.flops
    # An overhead can be told from a roof if the sizes vary, or if there is no roof.
    free = bool(sizes.max() >= 2 * sizes.min() or not terms[1:].any())
    shown = np.array(
        [
            free and len(sizes) >= 3,
            *(_shows(terms, term, points, scale) for term in (PER_BYTE, PER_FLOP)),
        ]
    )
    if not resamples or not shown.any():
        return PathFit(terms, np.full(3, np.nan), np.full(3, np.nan), shown)
    low, high = np.quantile(
        _resampled(terms, points, scale, resamples, seed, free), [0.025, 0.975], axis=0
    )
    return PathFit(
        terms,
        np.minimum(low, terms * (1 - _PRECISION)),
        np.maximum(high, terms * (1 + _PRECISION)),
        shown,
    )
