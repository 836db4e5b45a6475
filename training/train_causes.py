"""Learn which suspect caused a fix, from the fixes whose messages name their cause.

    python training/train_causes.py REPOSITORY...

Each repository is first scored by a model that has not seen it. The model of all is then written to
cochange/faults/model.json. docs/accuracy.md names the repositories.
"""

from __future__ import annotations

import json
import sys
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression

import cochange as cc
from cochange.faults.model import WEIGHTS_FILE, Model, squashed
from cochange.faults.named import Names
from cochange.faults.suspects import FEATURES, Investigator
from cochange.git.snapshot import objects_of
from cochange.mining.details import line_history

MOST_FIXES = 3000  # of one project, drawn at random
_RIVALS = 8
_KEPT_OF_UNLIKELY = 0.2  # most suspects are plainly innocent, and a sample of those is enough


class Case(NamedTuple):
    """A fix with a named cause."""

    features: np.ndarray
    is_cause: np.ndarray


def cases_of(repository: str, most: int = MOST_FIXES) -> list[Case]:
    """A sample of a repository's fixes. The suspects' features read no reference."""
    history = cc.mine(repository, checked_in=False)
    (source,) = history.provenance.sources
    named = Names(history).for_learning()
    fixes = np.random.default_rng(0).permutation(list(named))[:most].tolist()
    with objects_of(source) as objects:
        found = Investigator(line_history(source), history).suspects(fixes, objects)
        return [Case(one.features, np.isin(one.commits, named[one.fix])) for one in found]


def _flattened(trees: list[np.ndarray]) -> tuple[np.ndarray, ...]:
    """scikit-learn lays out each tree's nodes as `sum_of_trees` needs them."""
    roots = np.cumsum([0, *map(len, trees)])
    nodes = np.concatenate(trees)
    right = nodes["right"] + np.repeat(roots[:-1], np.diff(roots))
    values = np.where(nodes["is_leaf"], nodes["value"], nodes["num_threshold"])
    values = np.array([float(f"{value:.5g}") for value in values])
    features = nodes["feature_idx"].astype("int64")
    return roots[:-1], features, values, np.where(nodes["is_leaf"], 0, right)


def _fit_slopes(cases: list[Case]) -> np.ndarray:
    """A logistic regression on the differences between a cause and its nearest rivals."""
    differences = []
    for features, is_cause in cases:
        if is_cause.any():
            rivals = ~is_cause & (features[:, FEATURES.index("rough_rank")] < _RIVALS)
            differences.append(squashed(features[is_cause][:1]) - squashed(features[rivals]))
    rows = np.concatenate(differences)
    scales = squashed(np.concatenate([case.features for case in cases])).std(axis=0) + 0.02
    signs = np.resize([1, -1], len(rows))
    regression = LogisticRegression(C=0.01, fit_intercept=False, max_iter=300)
    return (regression.fit(rows / scales * signs[:, None], signs).coef_[0] / scales).round(4)


def fit(projects: list[list[Case]]) -> Model:
    """A large project weighs more than a small one, but only by the root of its size."""
    cases = [case for own in projects for case in own]
    features, is_cause = map(np.concatenate, zip(*cases, strict=True))
    rows = [sum(len(case.is_cause) for case in own) for own in projects]
    weights = np.repeat([(1000 / len(own)) ** 0.5 for own in projects], rows)
    is_unlikely = ~is_cause & (features[:, FEATURES.index("rough_rank")] >= 5)
    kept = ~is_unlikely | (np.random.default_rng(0).random(len(weights)) < _KEPT_OF_UNLIKELY)
    weights[is_unlikely] /= _KEPT_OF_UNLIKELY
    forest = HistGradientBoostingClassifier(
        max_iter=160,
        learning_rate=0.08,
        max_leaf_nodes=20,
        min_samples_leaf=40,
        l2_regularization=10,
        max_features=0.25,
        max_bins=63,
        early_stopping=False,
        random_state=0,
    ).fit(features[kept], is_cause[kept], weights[kept])
    return Model(*_flattened([tree.nodes for (tree,) in forest._predictors]), _fit_slopes(cases))


def calibrated(model: Model, scored: list[tuple[np.ndarray, np.ndarray]]) -> Model:
    """With the constants that suit these (scores, is_cause) best."""
    scores, is_cause = map(np.concatenate, zip(*scored, strict=True))
    fixes = np.repeat(np.arange(len(scored)), [len(own) for own, _ in scored])

    def loss(constants: np.ndarray) -> float:
        odds = np.exp(constants[0] * (scores - constants[1]))
        of_causes = np.bincount(fixes, odds * is_cause)
        return np.mean(np.log1p(np.bincount(fixes, odds)) - np.log(of_causes + (of_causes == 0)))

    sharpness, score_of_none = minimize(loss, [1.0, 0.0]).x.round(3)
    return model._replace(sharpness=sharpness, score_of_none=score_of_none)


def measures(model: Model, scored: list[tuple[np.ndarray, np.ndarray]]) -> dict[str, float]:
    """How often the cause is first, in the top three, a suspect at all, and right when sure."""
    ranked = [is_cause[np.argsort(-scores, kind="stable")] for scores, is_cause in scored]
    chances = np.array([model.probabilities(scores).max(initial=0) for scores, _ in scored])
    is_first = np.array([own[:1].any() for own in ranked])
    return {
        "fixes": len(scored),
        "first": is_first.mean(),
        "top_three": np.mean([own[:3].any() for own in ranked]),
        "suspected": np.mean([own.any() for own in ranked]),
        "mean_probability": chances.mean(),
        "sure": np.mean(chances >= 0.8),
        "right_if_sure": is_first[chances >= 0.8].mean(),
    }


def train(projects: dict[str, list[Case]]) -> Model:
    """Print each project's score with that project left out, and return the model of all."""

    def others(values: dict, left_out: str | None) -> list:
        return [own for name, own in values.items() if name != left_out]

    scored = {}
    for name, cases in projects.items():
        model = fit(others(projects, name))
        scored[name] = [(model.scores(case.features), case.is_cause) for case in cases]
    model = fit(others(projects, None))

    def model_without(name: str | None) -> Model:
        return calibrated(model, [one for own in others(scored, name) for one in own])

    table = {name: measures(model_without(name), own) for name, own in scored.items()}
    print(pd.DataFrame(table).T.round(3).to_string())
    return model_without(None)


def write(model: Model) -> None:
    """Replace the shipped model."""
    stored = {name: np.asarray(value).tolist() for name, value in model._asdict().items()}
    WEIGHTS_FILE.write_text(json.dumps({"names": FEATURES} | stored, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    write(train({repository: cases_of(repository) for repository in sys.argv[1:]}))
