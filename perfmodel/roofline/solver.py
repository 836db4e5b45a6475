"""The model ``seconds = overhead + max(bytes / bandwidth, flops / peak)``, fitted to log time under a Cauchy loss.

A model is three terms: the overhead, the seconds for a byte and the seconds for a FLOP. Once it is known which roof
each call is under, time is linear in them, so a Gauss-Newton step is one 3 × 3 solve. That lets every starting point,
or every bootstrap resample, advance at once as rows of one array, where `scipy.optimize.least_squares` (the oracle in
the tests) would take a call for each.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

OVERHEAD, PER_BYTE, PER_FLOP = range(3)
_STEPS = 60
_TINY = 1e-15


class Points(NamedTuple):
    """Timed calls. ``shape`` numbers the distinct costs among them."""

    bytes: np.ndarray
    flops: np.ndarray
    seconds: np.ndarray
    shape: np.ndarray


def model_seconds(terms: np.ndarray, bytes: np.ndarray, flops: np.ndarray) -> np.ndarray:
    """The model's time. The last axis of ``terms`` is the three terms, and the others broadcast with the costs."""
    return terms[..., OVERHEAD] + np.maximum(
        terms[..., PER_BYTE] * bytes, terms[..., PER_FLOP] * flops
    )


def residuals(terms: np.ndarray, points: Points) -> np.ndarray:
    """log(measured / modelled), with a row for each row of ``terms``."""
    return np.log(
        points.seconds / (model_seconds(terms[:, None], points.bytes, points.flops) + _TINY)
    )


def _solved(normal: np.ndarray, right: np.ndarray) -> np.ndarray:
    damping = np.eye(normal.shape[-1]) * (
        1e-6 * normal + 1e-300
    )  # a term that no call depends on stays as it is
    return np.linalg.solve(normal + damping, right[..., None])[..., 0]


def refine(
    start: np.ndarray, points: Points, weights: np.ndarray, scale: float, *, overhead: np.ndarray
) -> np.ndarray:
    """Improve each row of ``start``. A roof's term that starts at 0 stays out; ``overhead`` says where that one is in.

    ``weights`` has a row for each model, or one for all. A residual of ``scale`` gets half its weight.
    """
    terms = start.copy()
    shortest = points.seconds.min()
    for step in range(_STEPS):
        memory, compute = terms[:, [PER_BYTE]] * points.bytes, terms[:, [PER_FLOP]] * points.flops
        modelled = terms[:, [OVERHEAD]] + np.maximum(memory, compute) + _TINY
        errors = np.log(points.seconds / modelled)
        under_memory = memory >= compute
        # The overhead moves in units of the shortest time, since it may be 0. The other two move by a share of theirs.
        parts = [np.broadcast_to(shortest * overhead[:, None], memory.shape), memory * under_memory]
        slopes = np.stack([*parts, compute * ~under_memory], axis=1) / modelled[:, None]
        weighted = slopes * (weights / (1 + (errors / scale) ** 2))[:, None]
        normal, right = weighted @ slopes.transpose(0, 2, 1), (weighted @ errors[..., None])[..., 0]
        move = _solved(normal, right)
        floor = -terms[:, OVERHEAD] / shortest
        if (held := move[:, OVERHEAD] < floor).any():
            move[held, OVERHEAD] = floor[held]
            move[held, 1:] = _solved(
                normal[held, 1:, 1:], right[held, 1:] - normal[held, 1:, 0] * floor[held, None]
            )
        move /= np.maximum(np.abs(move[:, 1:]).max(axis=1, keepdims=True) / 0.5, 1)
        move *= 1 if step < _STEPS // 2 else 0.3  # calls near the ridge can change sides for ever
        terms[:, OVERHEAD] = np.maximum(terms[:, OVERHEAD] + move[:, OVERHEAD] * shortest, 0)
        terms[:, 1:] *= 1 + move[:, 1:]
        if np.quantile(np.abs(move).max(axis=1), 0.98) < 1e-4:
            break
    return terms
