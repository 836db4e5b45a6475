"""Fits ``seconds = overhead + max(bytes / bandwidth, flops / peak)``.

The fit is to log time under a Cauchy loss, so that slow outliers barely count.

A model is three terms: the overhead, the seconds for a byte and the seconds for a FLOP. Once it is
known which roof each call is under, time is linear in them, so a Gauss-Newton step is one 3 × 3
solve. That lets every starting point, or every bootstrap resample, advance at once as rows of one
array, where `scipy.optimize.least_squares` (the oracle in the tests) would take a call for each.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

OVERHEAD, PER_BYTE, PER_FLOP = range(3)
_ROOFS = slice(PER_BYTE, None)
_STEPS = 60
_TINY = 1e-15
_LONGEST_MOVE = 0.5  # as a share of a roof's term
_SETTLED_MOVE = 1e-4
_LATE_DAMPING = 0.3


class Points(NamedTuple):
    """Timed calls. ``shape`` numbers the distinct costs among them."""

    bytes: np.ndarray
    flops: np.ndarray
    seconds: np.ndarray
    shape: np.ndarray


def model_seconds(terms: np.ndarray, bytes: np.ndarray, flops: np.ndarray) -> np.ndarray:
    """The model's time. The last axis of ``terms`` is the three terms; the others broadcast."""
    return terms[..., OVERHEAD] + np.maximum(
        terms[..., PER_BYTE] * bytes, terms[..., PER_FLOP] * flops
    )


def residuals(terms: np.ndarray, points: Points) -> np.ndarray:
    """log(measured / modelled), with a row for each row of ``terms``."""
    return np.log(
        points.seconds / (model_seconds(terms[:, None], points.bytes, points.flops) + _TINY)
    )


def _solved(normal: np.ndarray, right: np.ndarray) -> np.ndarray:
    # With a little damping, a term that no call depends on stays as it is.
    damping = np.eye(normal.shape[-1]) * (1e-6 * normal + 1e-300)
    return np.linalg.solve(normal + damping, right[..., None])[..., 0]


def _normal_equations(
    terms: np.ndarray,
    points: Points,
    *,
    weights: np.ndarray,
    scale: float,
    overhead_unit: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """``JᵀWJ`` and ``JᵀWr`` of each model, where W holds the Cauchy weights of the residuals r.

    A roof's term moves by a share of itself. The overhead may be 0, so it moves in
    ``overhead_unit``.
    """
    memory = terms[:, PER_BYTE, None] * points.bytes
    compute = terms[:, PER_FLOP, None] * points.flops
    modelled = terms[:, OVERHEAD, None] + np.maximum(memory, compute) + _TINY
    errors = np.log(points.seconds / modelled)
    under_memory = memory >= compute
    slopes = np.empty((len(terms), 3, len(points.seconds)))
    slopes[:, OVERHEAD] = overhead_unit[:, None]
    np.multiply(memory, under_memory, out=slopes[:, PER_BYTE])
    np.multiply(compute, ~under_memory, out=slopes[:, PER_FLOP])
    slopes /= modelled[:, None]
    weighted = slopes * (weights / (1 + (errors / scale) ** 2))[:, None]
    return weighted @ slopes.transpose(0, 2, 1), (weighted @ errors[..., None])[..., 0]


def _move(normal: np.ndarray, right: np.ndarray, *, overhead_floor: np.ndarray) -> np.ndarray:
    """A Gauss-Newton step. An overhead that would turn negative is held at 0."""
    move = _solved(normal, right)
    held = move[:, OVERHEAD] < overhead_floor
    if held.any():
        move[held, OVERHEAD] = overhead_floor[held]
        rest = right[held, _ROOFS] - normal[held, _ROOFS, OVERHEAD] * overhead_floor[held, None]
        move[held, _ROOFS] = _solved(normal[held, _ROOFS, _ROOFS], rest)
    longest = np.abs(move[:, _ROOFS]).max(axis=1, keepdims=True)
    return move / np.maximum(longest / _LONGEST_MOVE, 1)


def _have_settled(moves: np.ndarray) -> bool:
    """Whether 98% of the models stand still. `np.quantile` would take as long as a step."""
    quantile = np.interp(0.98 * (len(moves) - 1), np.arange(len(moves)), np.sort(moves))
    return bool(quantile < _SETTLED_MOVE)


def refine(
    start: np.ndarray, points: Points, weights: np.ndarray, scale: float, *, overhead: np.ndarray
) -> np.ndarray:
    """Improve each row of ``start``.

    A roof's term that starts at 0 stays out of its model, and ``overhead`` says which models have
    that term. ``weights`` has a row for each model, or one for all. A residual of ``scale`` gets
    half its weight.
    """
    terms = start.copy()
    shortest = points.seconds.min()
    overhead_unit = np.where(overhead, shortest, 0)
    for step in range(_STEPS):
        normal, right = _normal_equations(
            terms, points, weights=weights, scale=scale, overhead_unit=overhead_unit
        )
        move = _move(normal, right, overhead_floor=-terms[:, OVERHEAD] / shortest)
        if step >= _STEPS // 2:  # calls near the ridge can change sides for ever
            move *= _LATE_DAMPING
        terms[:, OVERHEAD] = np.maximum(terms[:, OVERHEAD] + move[:, OVERHEAD] * shortest, 0)
        terms[:, _ROOFS] *= 1 + move[:, _ROOFS]
        if _have_settled(np.abs(move).max(axis=1)):
            break
    return terms
