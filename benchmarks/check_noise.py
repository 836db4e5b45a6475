"""How `perfmodel check` decides on a busy machine. Run it beside a load of your own.

    python benchmarks/check_noise.py record POOL.json ROUNDS
    python benchmarks/check_noise.py score POOL.json
    python benchmarks/check_noise.py same CHECKS

`record` runs a synthetic command of 0.2 s in turns with one that does 5% more. `score` replays
those rounds to the real rule, and tests the means of the same wall times, which hyperfine reports.
`same` makes whole comparisons of a command of 10 ms with itself.
"""

import json
import os
import sys
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from scipy import stats

from perfmodel.checking.verdict import judge
from perfmodel.running.journal import Journal
from perfmodel.running.processes import open_runner
from perfmodel.running.rounds import Rounds

PYTHON = [sys.executable, "-S", "-c"]
WORK = "def work(d):\n for i in range({}): d[i % 1000] = str(i * i)\nwork(dict())"
STEPS = {"old": 1_650_000, "new": 1_737_000}  # start-up takes the rest
TRIALS = 1000
BLOCK = 10  # neighbouring rounds share a state of the machine, so they are drawn together


def decide(seconds):
    """The verdict and rounds of `check`, with its defaults. ``seconds`` times a side once."""
    checkouts = SimpleNamespace(
        reading=lambda side: {"values": {"": seconds(side)}}, keep_only=lambda sides: None
    )
    (measured,) = judge(Rounds(checkouts, Journal(), 100), "old", "new", 0.02)
    return measured.verdict, measured.rounds


def replay(pairs):
    sides = {"old": iter(pairs[:, 0]), "new": iter(pairs[:, 1])}
    return decide(lambda side: next(sides[side]))


def summary(decisions):
    verdicts, rounds = zip(*decisions, strict=True)
    return f"{dict(Counter(verdicts))}, {np.mean(rounds):.0f} rounds on average"


def record(path, rounds):
    pool = []
    with open_runner() as runner:
        for number in range(int(rounds)):
            runs = {
                side: runner.run([*PYTHON, WORK.format(STEPS[side])], Path.cwd(), os.environ)
                for side in sorted(STEPS, reverse=number % 2 == 0)
            }
            pool.append([[runs[side].own_seconds, runs[side].seconds] for side in STEPS])
            Path(path).write_text(json.dumps(pool))


def score(path):
    own, wall = np.array(json.loads(Path(path).read_text())).transpose(2, 0, 1)
    random = np.random.default_rng(0)
    print(f"{len(own)} rounds. Medians: {np.median(own, 0)} s, wall {np.median(wall, 0)} s.")
    print(f"Slowdown: {np.exp(stats.trim_mean(np.log(own[:, 1] / own[:, 0]), 0.2)):.3f}")

    def drawn(pairs, rounds):
        starts = random.integers(len(pairs), size=rounds // BLOCK)
        return pairs[(starts[:, None] + np.arange(BLOCK)).ravel() % len(pairs)]

    # A round ends with the side that begins the next, which gives neighbours of the same code.
    same = np.array([own[at : at + 2, (at + 1) % 2] for at in range(len(own) - 1)])
    same[::2] = same[::2, ::-1]
    for name, pairs in (("5% slower", own), ("same code", same)):
        apart, used = [], 0
        while True:
            verdict, rounds = replay(np.roll(pairs, -used, axis=0))
            if (used := used + rounds) > len(pairs):
                break
            apart.append((verdict, rounds))
        print(f"{name}, stretches that do not overlap: {summary(apart)}")
        print(f"{name}, resampled: {summary(replay(drawn(pairs, 100)) for _ in range(TRIALS))}")

    for rounds in (20, 40, 80, 160, 320, 640, 1280):
        old, new = np.array([drawn(wall, rounds) for _ in range(TRIALS)]).transpose(2, 0, 1)
        test = stats.ttest_ind(new, old, axis=1, equal_var=False, alternative="greater")
        print(f"Means of {rounds} runs a side find it in {np.mean(test.pvalue < 0.02):.0%}.")


def same(checks):
    command = [*PYTHON, WORK.format(20_000)]
    with open_runner() as runner:

        def seconds(side):
            return runner.run(command, Path.cwd(), os.environ).own_seconds

        print(summary(decide(seconds) for _ in range(int(checks))))


if __name__ == "__main__":
    {"record": record, "score": score, "same": same}[sys.argv[1]](*sys.argv[2:])
