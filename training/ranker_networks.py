"""Fitting the ranker's two networks. The first needs PyTorch, for a loss over whole lists."""

from __future__ import annotations

import math
import warnings
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from cochange.analysis.prediction import ranker
from cochange.analysis.prediction.signals import SHORTLIST

if TYPE_CHECKING:
    import torch

BLIND = 0.25
"""How often a case is shown without contents, so that one network also serves a saved history."""

_EPOCHS = 6
_BATCH = 64
_LEAST_SPREAD = 0.05  # added to each input's, so that a nearly constant one is not blown up
_UNLISTED = -1e4  # the merit of a place that holds no file
_SATURATION = 0.3  # a right file's loss never passes 1 / this
_POINTWISE_WEIGHT = 0.1
_CHANCE_SCHEDULE = [(2e-3, 3), (6e-4, 2), (1e-4, 2)]  # learning rate, epochs


class Case(NamedTuple):
    """One query's shortlist."""

    signals: list[str]
    values: np.ndarray
    right: np.ndarray
    weight: float


def shown(case: Case, random: np.random.Generator) -> np.ndarray:
    """The case's values, at times without those that rest on contents."""
    values = case.values.astype(np.float32)
    if random.random() < BLIND:
        return values * ["text_" not in name for name in case.signals]
    return values


def _folded(layers: ranker.Layers, centre: np.ndarray, spread: np.ndarray) -> ranker.Layers:
    """The layers with the scaling of their inputs folded into the first."""
    (first, biases), *rest = layers
    layers = [(first / spread[:, None], biases - centre / spread @ first), *rest]
    return [(w.astype(float).round(4), b.astype(float).round(4)) for w, b in layers]


def _padded(
    cases: list[Case], centre: np.ndarray, spread: np.ndarray, random: np.random.Generator
) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    """A batch: the scaled values, which places hold a file, and each right file's share of MAP."""
    import torch

    values = np.zeros((len(cases), SHORTLIST, len(centre)), np.float32)
    listed = np.zeros((len(cases), SHORTLIST), bool)
    shares = np.zeros((len(cases), SHORTLIST), np.float32)
    for row, case in enumerate(cases):
        count = len(case.right)
        values[row, :count] = (shown(case, random) - centre) / spread
        listed[row, :count] = True
        shares[row, :count] = case.right * case.weight / case.right.sum()
    return torch.from_numpy(values), torch.from_numpy(listed), torch.from_numpy(shares)


def _list_loss(merits: torch.Tensor, shares: torch.Tensor) -> torch.Tensor:
    """How far the right files stand behind the wrong ones of their lists.

    The loss is bounded, since MAP gains nothing from a file that climbs from 100th place to 50th.
    A small loss on each file alone keeps merits comparable between lists, which the second network
    needs.
    """
    from torch.nn import functional

    right = shares > 0
    all_wrong = merits.masked_fill(right, _UNLISTED).logsumexp(1, keepdim=True)
    behind = functional.softplus(all_wrong - merits)
    bounded = shares * -(-_SATURATION * behind).expm1() / _SATURATION
    alone = functional.binary_cross_entropy_with_logits(merits, right.float(), reduction="none")
    return (bounded.sum(1) + _POINTWISE_WEIGHT * alone.sum(1) * shares.amax(1)).mean()


def fit_order(cases: list[Case], random: np.random.Generator) -> ranker.Layers:
    """A network that puts each right file above all the wrong ones of its list."""
    import torch
    from torch import nn

    cases = [case for case in cases if case.right.any()]
    sample = np.concatenate([case.values[:40] for case in cases[::10]], dtype=np.float32)
    centre = sample.mean(axis=0, dtype=float)
    spread = sample.std(axis=0, dtype=float) + _LEAST_SPREAD
    torch.manual_seed(0)
    torch.set_num_threads(1)
    network = nn.Sequential(
        nn.Linear(len(centre), 64), nn.ReLU(), nn.Linear(64, 32), nn.ReLU(), nn.Linear(32, 1)
    )
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=0.25)
    batches = math.ceil(len(cases) / _BATCH)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, max_lr=4e-3, total_steps=_EPOCHS * batches, pct_start=0.1
    )
    for _ in range(_EPOCHS):
        for batch in np.array_split(random.permutation(len(cases)), batches):
            values, listed, shares = _padded([cases[at] for at in batch], centre, spread, random)
            merits = network(values)[..., 0].masked_fill(~listed, _UNLISTED)
            optimizer.zero_grad()
            _list_loss(merits, shares).backward()
            optimizer.step()
            schedule.step()
    layers = [
        (layer.weight.detach().numpy().T, layer.bias.detach().numpy()) for layer in network[::2]
    ]
    return _folded(layers, centre, spread)


def _sampled_files(
    case: Case, order: ranker.Layers, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Inputs, labels and weights of every right file, and ever fewer wrong ones down the list."""
    values = shown(case, random)
    merits = ranker.forward(order, values)
    best_first = np.argsort(-merits)
    places = np.arange(1, len(merits) + 1)
    chance = np.where(case.right[best_first], 1, np.clip(10 / places, 0.12, 1))
    drawn = random.random(len(merits)) < chance
    kept = best_first[drawn]
    inputs = ranker.context(merits, case.signals, values)
    return inputs[kept], case.right[kept], case.weight / chance[drawn]


def fit_chance(
    cases: list[Case], order: ranker.Layers, random: np.random.Generator
) -> ranker.Layers:
    """A network for the probabilities."""
    samples = [_sampled_files(case, order, random) for case in cases]
    values, labels, weights = (
        np.concatenate(column, dtype=np.float32) for column in zip(*samples, strict=True)
    )
    centre = values.mean(axis=0, dtype=float)
    spread = values[::7].std(axis=0, dtype=float) + _LEAST_SPREAD
    values -= centre
    values /= spread
    network = MLPClassifier(
        (24, 12), alpha=0.01, batch_size=min(1024, len(values)), random_state=0, warm_start=True
    )
    for rate, epochs in _CHANCE_SCHEDULE:
        network.set_params(learning_rate_init=rate, max_iter=epochs)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            network.fit(values, labels, weights / weights.mean())
    return _folded(list(zip(network.coefs_, network.intercepts_, strict=True)), centre, spread)
