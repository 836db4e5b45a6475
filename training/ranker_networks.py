"""Fitting the ranker's two networks to cases. The one that orders needs PyTorch, for a loss over whole lists."""

from __future__ import annotations

import warnings
from typing import NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from cochange.analysis.prediction import ranker
from cochange.analysis.prediction.signals import SHORTLIST

BLIND = 0.25
"""How often a case is shown without the files' contents, so that one network also serves a saved history."""

_EPOCHS, _BATCH = 6, 64


class Case(NamedTuple):
    """One query's shortlist."""

    signals: list[str]
    values: np.ndarray
    right: np.ndarray
    weight: float


def shown(case: Case, random: np.random.Generator) -> np.ndarray:
    """The case's values, at times without those that rest on contents."""
    values = case.values.astype(np.float32)
    return (
        values * ["text_" not in name for name in case.signals]
        if random.random() < BLIND
        else values
    )


def _folded(layers: ranker.Layers, centre: np.ndarray, spread: np.ndarray) -> ranker.Layers:
    """The layers with the scaling of their inputs folded into the first."""
    (first, biases), *rest = layers
    layers = [(first / spread[:, None], biases - centre / spread @ first), *rest]
    return [(w.astype(float).round(4), b.astype(float).round(4)) for w, b in layers]


def fit_order(cases: list[Case], random: np.random.Generator) -> ranker.Layers:
    """A network that puts each right file above all the wrong ones of its list.

    The loss is bounded, since MAP gains nothing from a file that climbs from 100th place to 50th. A small loss on each
    file alone keeps merits comparable between lists, which the second network needs.
    """
    import torch
    from torch import nn

    cases = [case for case in cases if case.right.any()]
    sample = np.concatenate([case.values[:40] for case in cases[::10]], dtype=np.float32)
    centre, spread = sample.mean(axis=0, dtype=float), sample.std(axis=0, dtype=float) + 0.05
    torch.manual_seed(0)
    torch.set_num_threads(1)
    network = nn.Sequential(
        nn.Linear(len(centre), 64), nn.ReLU(), nn.Linear(64, 32), nn.ReLU(), nn.Linear(32, 1)
    )
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=0.25)
    batches = -(-len(cases) // _BATCH)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, 4e-3, total_steps=_EPOCHS * batches, pct_start=0.1
    )
    for _ in range(_EPOCHS):
        for batch in np.array_split(random.permutation(len(cases)), batches):
            values = np.zeros((len(batch), SHORTLIST, len(centre)), np.float32)
            shares, listed = (
                torch.zeros(values.shape[:2]),
                torch.zeros(values.shape[:2], dtype=torch.bool),
            )
            for row, case in enumerate(cases[at] for at in batch):
                count = len(case.right)
                values[row, :count], listed[row, :count] = (
                    (shown(case, random) - centre) / spread,
                    True,
                )
                shares[row, :count] = torch.from_numpy(
                    case.right * case.weight / case.right.sum()
                )  # as in MAP
            merits, right = (
                network(torch.from_numpy(values))[..., 0].masked_fill(~listed, -1e4),
                shares > 0,
            )
            behind = nn.functional.softplus(
                merits.masked_fill(right, -1e4).logsumexp(1, keepdim=True) - merits
            )
            alone = nn.functional.binary_cross_entropy_with_logits(
                merits, right.float(), reduction="none"
            )
            loss = (shares * -torch.expm1(-0.3 * behind) / 0.3).sum(1) + 0.1 * alone.sum(
                1
            ) * shares.amax(1)
            optimizer.zero_grad()
            loss.mean().backward()
            optimizer.step()
            schedule.step()
    layers = [
        (layer.weight.detach().numpy().T, layer.bias.detach().numpy()) for layer in network[::2]
    ]
    return _folded(layers, centre, spread)


def fit_chance(
    cases: list[Case], order: ranker.Layers, random: np.random.Generator
) -> ranker.Layers:
    """A network for the probabilities. It learns from every right file, and ever fewer wrong ones down the list."""
    rows = []
    for case in cases:
        values = shown(case, random)
        merits = ranker.forward(order, values)
        best_first = np.argsort(-merits)
        chance = np.where(
            case.right[best_first], 1, np.clip(10 / np.arange(1, len(merits) + 1), 0.12, 1)
        )
        drawn = random.random(len(merits)) < chance
        kept = best_first[drawn]
        rows.append(
            (
                ranker.context(merits, case.signals, values)[kept],
                case.right[kept],
                case.weight / chance[drawn],
            )
        )
    values, labels, weights = (
        np.concatenate(column, dtype=np.float32) for column in zip(*rows, strict=True)
    )
    centre, spread = values.mean(axis=0, dtype=float), values[::7].std(axis=0, dtype=float) + 0.05
    values -= centre
    values /= spread
    network = MLPClassifier(
        (24, 12), alpha=0.01, batch_size=min(1024, len(values)), random_state=0, warm_start=True
    )
    for rate, epochs in [(2e-3, 3), (6e-4, 2), (1e-4, 2)]:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            network.set_params(learning_rate_init=rate, max_iter=epochs).fit(
                values, labels, weights / weights.mean()
            )
    return _folded(list(zip(network.coefs_, network.intercepts_, strict=True)), centre, spread)
