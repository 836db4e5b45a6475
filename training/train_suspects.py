"""Train and test the model that ships as perfmodel/regressions/suspects/model.json.

    python training/train_suspects.py CLONES

CLONES holds a clone of each repository in `suspect_cases.PROJECTS`, under its name on GitHub. The
model learns from the earlier 60% of NumPy's, SciPy's and numba's measured commits. It is tested on
their later events, and on all of PyBaMM's. The test's figures go to data/suspects.evaluation.csv.

The evidence was chosen on the training events alone. Reading diffs gives better reasons, and no
measurable gain in rank.
"""

from __future__ import annotations

import json
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression
from suspect_cases import PROJECTS, WIDTH, Case, cases_of, load
from threadpoolctl import threadpool_limits

import perfmodel as pm
from cochange.common.output import write_text
from cochange.common.sources import data_folder
from cochange.common.tables import write_table
from perfmodel.regressions.suspects import model
from perfmodel.regressions.suspects.model import Model, Weights
from perfmodel.regressions.suspects.signals import NAME_MATCHES, diff_signals

LEFT_OUT = "pybamm"
EARLIER = 0.6
STRENGTH = 1 / 3  # scikit-learn's C; each case is shown three times
_OF_MESSAGES = (
    *("subject", "subject_in_source", "body", "subject_habit"),
    *("about_speed", "about_speed_and_faster", "about_text"),
)
_OF_THE_PAST = ("co_change", "moved_these", "moved_any")
_ROUNDS = 6
_WEIGHT_IF_CONFIRMED = 4
_AGAINST = ("about_text", "files")  # all other signals can only speak for a commit

Scorer = Callable[[pd.DataFrame], np.ndarray]


def _pairs(case: Case, weights: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """The signals of each commit in the range less those of each outside it, and their weights.

    Within a range, the blame is shared out by the weights so far. An event that a second machine
    confirms counts for more, since about half of the others have some other cause.
    """
    values = case.signals[weights.index].to_numpy()
    inside, outside = values[case.in_range], values[~case.in_range]
    blame = softmax(inside @ weights.to_numpy())
    if case.is_confirmed:
        blame *= _WEIGHT_IF_CONFIRMED
    differences = (inside[:, None] - outside[None]).reshape(-1, len(weights))
    return differences, np.repeat(blame, len(outside)) / len(outside)


def fit(cases: list[Case], signals: list[str], strength: float = STRENGTH) -> Weights:
    """Logistic regression on pairs of a cause and a bystander, in turns with sharing the blame.

    A signal that comes out with a senseless sign is dropped: it would give a false reason.
    """
    weights = pd.Series(0.0, signals)
    rounds = 0
    while rounds < _ROUNDS:
        pairs = [_pairs(case, weights) for case in cases]
        differences, pair_weights = map(np.concatenate, zip(*pairs, strict=True))
        regression = LogisticRegression(C=strength, fit_intercept=False, max_iter=1000).fit(
            np.concatenate([differences, -differences]),
            np.repeat([1, 0], len(differences)),
            sample_weight=np.tile(pair_weights, 2),
        )
        weights = pd.Series(regression.coef_[0], weights.index)
        rounds += 1
        senseless = (weights < 0) & ~weights.index.isin(_AGAINST)
        if rounds == _ROUNDS and senseless.any():
            weights = weights[~senseless]
            rounds -= 1
    return weights.round(3).to_dict()


def _blinded(case: Case, hidden: tuple[str, ...]) -> Case:
    signals = case.signals.assign(**dict.fromkeys(hidden, 0.0))
    return case._replace(signals=signals.assign(named=signals[list(NAME_MATCHES)].max(axis=1)))


def train(cases: list[Case]) -> Model:
    """Both sets of weights.

    Each case is also shown without its messages, and without its past too. The weights then serve
    an anonymized history, a project of terse messages, and a young one.
    """
    views = [(), _OF_MESSAGES, (*_OF_MESSAGES, *_OF_THE_PAST)]
    cases = [_blinded(case, hidden) for case in cases for hidden in views]
    signals = list(cases[0].signals)
    of_diffs = diff_signals([], {}, {})
    from_history = [name for name in signals if name not in of_diffs]
    return Model(from_history=fit(cases, from_history), with_diffs=fit(cases, signals))


def scorer(weights: Weights) -> Scorer:
    """The merits that these weights give."""
    return lambda signals: signals[list(weights)].to_numpy() @ list(weights.values())


def marks(case: Case, score: Scorer) -> tuple[float, float]:
    """The chances that the cause is first, and in the top three. Ties fall at random."""
    merits = score(case.signals).round(9)
    (cause,) = np.flatnonzero(case.in_range)
    chances = []
    for start in range(cause - WIDTH + 1, cause + 1):
        window = merits[start : start + WIDTH]
        ahead = (window > merits[cause]).sum()
        tied = (window == merits[cause]).sum()
        chances.append([np.clip((places - ahead) / tied, 0, 1) for places in (1, 3)])
    first, top_three = np.mean(chances, axis=0)
    return first, top_three


def evaluate(tests: dict[str, list[Case]], trained: Model) -> pd.DataFrame:
    """A row for each test and method, with the standard error of each share."""
    methods = {
        "with diffs": scorer(trained.with_diffs),
        "history alone": scorer(trained.from_history),
        "largest code change": scorer({"lines": 1}),
    }
    rows = []
    for test, cases in tests.items():
        if not cases:
            continue
        for method, score in methods.items():
            found = pd.DataFrame([marks(case, score) for case in cases], columns=["first", "top_3"])
            errors = found.sem().add_suffix("_error")
            rows.append(
                {"test": test, "method": method, "events": len(cases), **found.mean(), **errors}
            )
    return pd.DataFrame(rows).round(3)


def is_for_training(case: Case) -> bool:
    """Whether the shipped model may learn from it."""
    return case.project != LEFT_OUT and case.when < EARLIER


def tests_among(cases: list[Case]) -> dict[str, list[Case]]:
    """The cases with a known cause that training never sees, by project and together."""
    unseen = [case for case in cases if case.is_exact and not is_for_training(case)]
    tests = {
        f"{name}, {'left out' if name == LEFT_OUT else 'later'}": [
            case for case in unseen if case.project == name
        ]
        for name in PROJECTS
    }
    tests["all later"] = [case for case in unseen if case.project != LEFT_OUT]
    tests["all later, confirmed"] = [case for case in tests["all later"] if case.is_confirmed]
    return tests


def left_out_in_turn(cases: list[Case]) -> pd.DataFrame:
    """Each project's events, judged by a model that learnt from the other three."""
    tables = []
    for name in PROJECTS:
        own = [case for case in cases if case.project == name and case.is_exact]
        confirmed = [case for case in own if case.is_confirmed]
        others = train([case for case in cases if case.project != name])
        test = f"{name}, trained on the others"
        tables.append(evaluate({test: own, f"{test}, confirmed": confirmed}, others))
    return pd.concat(tables)


def save(cases: list[Case]) -> None:
    """Write the model, and the figures of its tests."""
    training = [case for case in cases if is_for_training(case)]
    trained = train(training)
    stored = {"format": model.FORMAT, "version": model.VERSION, **trained._asdict()}
    write_text(Path(model.__file__).with_name("model.json"), json.dumps(stored, indent=1) + "\n")
    table = pd.concat([evaluate(tests_among(cases), trained), left_out_in_turn(cases)])
    write_table(table, data_folder() / "suspects.evaluation.csv")
    exact = sum(case.is_exact for case in training)
    print(f"Trained on {len(training)} events, {exact} of them with a known cause.")
    print(table.to_string(index=False))


def main(clones: str) -> None:
    cases = []
    for name in PROJECTS:
        results, history = load(Path(clones), name)
        cases += cases_of(name, results, pm.find_regressions(results, history), history)
    with threadpool_limits(1):
        save(cases)


if __name__ == "__main__":
    main(*sys.argv[1:] or sys.exit(__doc__))
