"""Train the ranker that ships as cochange/analysis/prediction/ranker.json.

    python training/train_ranker.py [CLONES]

It reads only the repositories that data/prediction.repositories.csv marks as ``tuning``: from
CLONES/NAME if a folder is given, else from GitHub. It needs PyTorch, and takes about ten minutes
and 5 GB.
"""

from __future__ import annotations

import itertools
import json
import sys
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from ranker_networks import Case, fit_chance, fit_order
from synthetic_habits import filler, habits, history_of
from threadpoolctl import threadpool_limits

import cochange as cc
from cochange.analysis.prediction import ranker
from cochange.analysis.prediction.questions import Question, Replay
from cochange.analysis.prediction.shared_words import Wording, wording_of
from cochange.analysis.prediction.signals import read_signals
from cochange.analysis.prediction.timeline import Query
from cochange.common.defaults import MAX_FILES
from cochange.common.output import write_text
from cochange.common.sources import data_folder

COMMITS = 2200  # of two or more files, from each repository
SYNTHETIC = 400  # histories
COMPLETE = 0.5
"""How often a commit is shown whole, for each time that it is shown in part.

At a half, a file's lone partner in 14 of its 16 commits gets 14/16: the file is the part shown in 7
of those, and one of the other two is shown whole."""


def variants(
    question: Question, random: np.random.Generator
) -> Iterator[tuple[Query, np.ndarray, float]]:
    """(query, answer, weight): part of the known files, part with the new ones, at times all."""
    part, whole = question.part, question.whole
    known = np.concatenate([part.files, question.answer])
    new = whole.paths[len(whole.files) :]
    if len(question.answer):
        yield part, question.answer, 0.5 if new else 1.0
    if len(whole.paths) > ranker.MOST_QUERY_FILES:
        return
    if new and len(known):
        shown, hidden = np.split(known, [random.integers(len(known))])
        yield Query(shown, [*map(question.moment.path, shown), *new]), hidden, 0.5
    if whole.paths and random.random() < COMPLETE:
        yield whole, known[:0], 1.0


def cases(
    history: cc.History, wording: Wording, random: np.random.Generator, commits: int
) -> Iterator[Case]:
    """Training cases from all ages of one history, so that short histories are learnt too."""
    replay = Replay(history, MAX_FILES, wording)
    steps = replay.steps(0)
    steps = steps[random.random(len(steps)) * len(replay.steps(2)) < commits]
    for question in replay.questions(steps, seed=1):
        for query, answer, weight in variants(question, random):
            allowed = question.moment.alive.copy()
            allowed[query.files] = False
            files, signals, values = read_signals(question.moment, query, allowed)
            if len(files):
                yield Case(signals, values.astype(np.float16), np.isin(files, answer), weight)


def train(everything: list[Case], random: np.random.Generator) -> str:
    """The text of ranker.json."""
    order = fit_order(everything, random)
    networks = {"order": order, "chance": fit_chance(everything, order, random)}
    stored = {
        name: [[w.tolist(), b.tolist()] for w, b in layers] for name, layers in networks.items()
    }
    head = {"format": ranker.FORMAT, "version": ranker.VERSION, "signals": everything[0].signals}
    return json.dumps(head | stored, separators=",:").replace("],", "],\n") + "\n"


def real_cases(source: str | Path, revision: str) -> list[Case]:
    history = cc.mine(source, rev=revision, lines=False)
    print(f"Replaying {history.name}", flush=True)
    with closing(wording_of(history)) as wording:
        return list(cases(history, wording, np.random.default_rng(int(revision[:8], 16)), COMMITS))


def synthetic_cases() -> Iterator[Case]:
    random = np.random.default_rng(1)
    for seed in range(SYNTHETIC):
        yield from cases(history_of(habits(seed)), Wording(filler(seed)), random, 12)


def main(clones: str | None = None) -> None:
    listed = pd.read_csv(data_folder() / "prediction.repositories.csv")
    real = Parallel(n_jobs=-1)(
        delayed(real_cases)(
            Path(clones, row.name) if clones else f"https://github.com/{row.github}", row.revision
        )
        for row in listed[listed["role"] == "tuning"].itertuples()
    )
    with threadpool_limits(1):
        text = train([*itertools.chain(*real), *synthetic_cases()], np.random.default_rng(2))
    write_text(Path(ranker.__file__).with_name("ranker.json"), text)


if __name__ == "__main__":
    main(*sys.argv[1:])
