"""Train the ranker that ships as cochange/analysis/prediction/ranker.json.

    python benchmarks/train_ranker.py [CLONES]

It reads only the repositories that data/prediction.repositories.csv marks as ``tuning``: from CLONES/NAME if a folder
is given, else from GitHub. It takes about ten minutes and 4 GB.
"""

from __future__ import annotations

import json
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier
from synthetic_habits import habits, history_of
from threadpoolctl import threadpool_limits

import cochange as cc
from cochange.analysis.prediction import ranker
from cochange.analysis.prediction.questions import Question, Replay
from cochange.analysis.prediction.signals import read_signals
from cochange.analysis.prediction.timeline import Query
from cochange.defaults import MAX_FILES
from cochange.examples import data_folder

COMMITS = 2200  # of two or more files, from each repository
SYNTHETIC = 400  # histories
COMPLETE = 0.5
"""How often a commit is shown whole, for each time that it is shown in part. At a half, a file's lone partner in 14 of
its 16 commits gets 14/16: the file is the part shown in 7 of those, and one of the other two is shown whole."""

Case = tuple[list[str], np.ndarray, np.ndarray, float]  # signals, their values, which files are right, weight


def variants(question: Question, random: np.random.Generator) -> Iterator[tuple[Query, np.ndarray, float]]:
    """(query, answer, weight): a part of the known files, a part with the new files, and sometimes the whole."""
    part, whole = question.part, question.whole
    known, new = np.concatenate([part.files, question.answer]), whole.paths[len(whole.files) :]
    if len(question.answer):
        yield part, question.answer, 0.5 if new else 1.0
    if len(whole.paths) > ranker.MOST_QUERY_FILES:
        return
    if new and len(known):
        shown, hidden = np.split(known, [random.integers(len(known))])
        yield Query(shown, [*map(question.moment.path, shown), *new]), hidden, 0.5
    if whole.paths and random.random() < COMPLETE:
        yield whole, known[:0], 1.0


def cases(history: cc.History, random: np.random.Generator, commits: int) -> Iterator[Case]:
    """Training cases from all ages of one history, so that short histories are learnt too."""
    replay = Replay(history, MAX_FILES)
    steps = replay.steps(0)
    steps = steps[random.random(len(steps)) * len(replay.steps(2)) < commits]
    for question in replay.questions(steps, seed=1):
        for query, answer, weight in variants(question, random):
            allowed = question.moment.alive.copy()
            allowed[query.files] = False
            files, signals, values = read_signals(question.moment, query, allowed)
            if len(files):
                yield signals, values.astype(np.float16), np.isin(files, answer), weight


def thinned(right: np.ndarray, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Which rows to learn from, and their weights: every right file, and ever fewer wrong ones down the list."""
    chance = np.where(right, 1, np.clip(10 / np.arange(1, len(right) + 1), 0.12, 1))
    kept = random.random(len(right)) < chance
    return kept, 1 / chance[kept]


def fit(rows: list[tuple[np.ndarray, np.ndarray, np.ndarray]], widths: tuple[int, ...]) -> ranker.Layers:
    """A network for (values, labels, weights), with the scaling of its inputs folded into the first layer."""
    values, labels, weights = (np.concatenate(column, dtype=np.float32) for column in zip(*rows, strict=True))
    centre, spread = values.mean(axis=0, dtype=float), values[::7].std(axis=0, dtype=float) + 0.05
    values -= centre
    values /= spread
    network = MLPClassifier(widths, alpha=0.01, batch_size=min(1024, len(values)), random_state=0, warm_start=True)
    for rate, epochs in [(2e-3, 3), (6e-4, 2), (1e-4, 2)]:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            network.set_params(learning_rate_init=rate, max_iter=epochs).fit(values, labels, weights / weights.mean())
    (first, biases), *rest = zip(network.coefs_, network.intercepts_, strict=True)
    layers = [(first / spread[:, None], biases - centre / spread @ first), *rest]
    return [(w.astype(float).round(4), b.astype(float).round(4)) for w, b in layers]


def train(everything: list[Case], random: np.random.Generator) -> str:
    """The text of ranker.json."""
    signals, rows = everything[0][0], []
    for _, values, right, weight in everything:
        if right.any():  # each query counts alike in MAP, however long its answer
            kept, weights = thinned(right, random)
            rows.append((values[kept], right[kept], weights * weight / right.sum()))
    order, rows = fit(rows, (64, 32)), []
    for _, values, right, weight in everything:
        merits = ranker.forward(order, values.astype(float))
        best_first = np.argsort(-merits)
        kept, weights = thinned(right[best_first], random)
        rows.append(
            (ranker.context(merits, signals, values)[best_first[kept]], right[best_first[kept]], weights * weight)
        )
    networks = {"order": order, "chance": fit(rows, (24, 12))}
    stored = {name: [[w.tolist(), b.tolist()] for w, b in layers] for name, layers in networks.items()}
    text = json.dumps(
        {"format": ranker.FORMAT, "version": ranker.VERSION, "signals": signals, **stored}, separators=",:"
    )
    return text.replace("],", "],\n") + "\n"


def real_cases(clones: str | None) -> Iterator[Case]:
    listed = pd.read_csv(data_folder() / "prediction.repositories.csv")
    random = np.random.default_rng(0)
    for row in listed[listed["role"] == "tuning"].itertuples():
        print(f"Replaying {row.name}", flush=True)
        source = Path(clones, row.name) if clones else f"https://github.com/{row.github}"
        yield from cases(cc.mine(source, rev=row.revision, lines=False), random, COMMITS)


def synthetic_cases() -> Iterator[Case]:
    random = np.random.default_rng(1)
    for seed in range(SYNTHETIC):
        yield from cases(history_of(habits(seed)), random, 12)


def main(clones: str | None = None) -> None:
    with threadpool_limits(1):
        text = train([*real_cases(clones), *synthetic_cases()], np.random.default_rng(2))
    Path(ranker.__file__).with_name("ranker.json").write_text(text, encoding="utf-8", newline="\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
