"""Step detection beside asv's and Apache Otava's, on real noise with planted (synthetic) steps.

    python benchmarks/steps.py RESULTS

RESULTS is an asv results folder, such as results/i7 of pv/scipy-bench. The peers are installed
apart, since Otava pins its own NumPy: ``pip install asv`` and ``pip install --no-deps
apache-otava``. All three run with their defaults, and no one's step under 2% is counted.
"""

from __future__ import annotations

import argparse
import itertools
import statistics
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from turns import in_turns, verdict

import perfmodel as pm
from perfmodel.regressions.names import class_of

SERIES = 400
RUNS = 300
MOST_OF_ONE_CLASS = 12
TREND_WINDOW = 51  # residuals are taken from a running median over this many runs
PLANTED = 70
SMALLEST_COUNTED = np.log(1.02)
NEAR_THE_MACHINE = 5  # runs
BRIEF = TREND_WINDOW // 2  # a real level of fewer runs survives in the residuals

Step = tuple[int, int]  # a series, and its first run at the new level
Found = dict[Step, str]  # each step's cause


@dataclass(frozen=True)
class Trial:
    names: list[str]
    log_seconds: np.ndarray
    planted: set[Step]
    new_machine: int | None = None


def residuals_of(results: pd.DataFrame) -> pd.DataFrame:
    """Log residuals of the series that have a value in each of RUNS runs; a column a series."""
    busiest = results[results["environment"] == results["environment"].mode()[0]]
    commits = busiest["commit"].drop_duplicates().tolist()[-RUNS:]
    window = busiest[busiest["commit"].isin(commits)]
    by_series = window.pivot_table("seconds", "commit", ["benchmark", "version"], observed=True)
    complete = np.log(by_series.loc[commits].dropna(axis=1)).droplevel("version", axis=1)
    return complete - complete.rolling(TREND_WINDOW, center=True, min_periods=1).median()


def choose_series(residuals: pd.DataFrame, random: np.random.Generator) -> pd.DataFrame:
    names = pd.Series(residuals.columns.astype(str))
    classes = [members.tolist() for _, members in names.groupby(names.map(class_of))]
    chosen: list[str] = []
    for at in random.permutation(len(classes)):
        chosen += random.permutation(classes[at])[:MOST_OF_ONE_CLASS].tolist()
    return residuals[chosen[:SERIES]]


def quiet_trial(residuals: pd.DataFrame, random: np.random.Generator, *, shuffle: bool) -> Trial:
    """Whole runs are shuffled, so what the benchmarks of one run have in common stays."""
    chosen = choose_series(residuals, random)
    order = random.permutation(len(chosen)) if shuffle else np.arange(len(chosen))
    return Trial(list(chosen.columns), chosen.to_numpy()[order].T.copy(), planted=set())


def with_planted_steps(quiet: Trial, random: np.random.Generator) -> Trial:
    values = quiet.log_seconds.copy()
    classes = np.array([class_of(name) for name in quiet.names])
    new_machine, *runs = random.choice(np.arange(5, values.shape[1] - 5), PLANTED + 1, False)
    values[:, new_machine:] += np.log(random.normal(1.12, 0.02, (len(values), 1)))
    planted = set()
    for run in runs:
        members = np.flatnonzero(classes == random.choice(np.unique(classes)))
        moved = random.choice(members, max(1, round(0.7 * len(members))), replace=False)
        size = np.exp(random.uniform(np.log(0.03), np.log(0.40)))
        values[moved, run:] += np.log1p(size) * random.choice([-1, 1])
        planted |= {(int(series), int(run)) for series in moved}
    return Trial(quiet.names, values, planted, int(new_machine))


def as_results(trial: Trial) -> pd.DataFrame:
    series, runs = np.indices(trial.log_seconds.shape).reshape(2, -1)
    commits = [str(run) for run in range(runs.max() + 1)]
    return pd.DataFrame(
        {
            "commit": pd.Categorical.from_codes(runs, commits),
            "benchmark": pd.Categorical.from_codes(series, trial.names),
            "seconds": np.exp(trial.log_seconds).ravel(),
        }
    )


def by_us(trial: Trial) -> Found:
    steps = pm.find_regressions(as_results(trial))
    series = pd.Index(trial.names).get_indexer(steps["benchmark"]).tolist()
    places = zip(series, steps["after_commit"].astype(int).tolist(), strict=True)
    return dict(zip(places, steps["cause"], strict=True))


def by_asv(trial: Trial) -> Found:
    from asv.step_detect import detect_steps

    found = {}
    for series, values in enumerate(np.exp(trial.log_seconds)):
        levels = detect_steps(values.tolist())
        for earlier, later in itertools.pairwise(levels):
            if abs(np.log(later[2] / earlier[2])) >= SMALLEST_COUNTED:
                found[series, later[0]] = "code"
    return found


def by_otava(trial: Trial) -> Found:
    from otava.analysis import compute_change_points

    found = {}
    for series, values in enumerate(np.exp(trial.log_seconds)):
        points, _ = compute_change_points(values.tolist(), window_len=50, max_pvalue=0.001)
        for point in points:
            if abs(np.log(point.stats.mean_2 / point.stats.mean_1)) >= SMALLEST_COUNTED:
                found[series, int(point.index)] = "code"
    return found


DETECTORS: dict[str, Callable[[Trial], Found]] = {"ours": by_us, "asv": by_asv, "otava": by_otava}


def _at_brief_levels(found: Found) -> int:
    """The steps that have another of their series nearby, as the two ends of a brief level do."""
    pairs = itertools.pairwise(sorted(found))
    near = [(a, b) for a, b in pairs if a[0] == b[0] and b[1] - a[1] < BRIEF]
    return len(set(itertools.chain.from_iterable(near)))


def scores(detector: Callable[[Trial], Found], quiet: Trial, trial: Trial) -> dict[str, float]:
    """A step at the new machine's own run is neither right nor wrong for F1."""
    found = detector(trial)
    claimed = {step for step in found if step[1] != trial.new_machine}
    right = {step for step in claimed & trial.planted if found[step] == "code"}
    blamed = {
        series
        for (series, run), cause in found.items()
        if cause == "code"
        and abs(run - (trial.new_machine or 0)) <= NEAR_THE_MACHINE
        and (series, run) not in trial.planted
    }
    return {
        "F1": 2 * len(right) / (len(claimed) + len(trial.planted)),
        "precision": len(right) / max(len(claimed), 1),
        "recall": len(right) / len(trial.planted),
        "false alarms": len(alarms := detector(quiet)),
        "at brief levels": _at_brief_levels(alarms),
        "machine blamed on code": len(blamed) / len(trial.names),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results")
    parser.add_argument("--trials", type=int, default=5)
    parser.add_argument("--detectors", nargs="+", default=list(DETECTORS), choices=DETECTORS)
    parser.add_argument("--only-time", action="store_true")
    options = parser.parse_args()
    residuals = residuals_of(pm.read_results(options.results))
    rows = []
    for seed in range(options.trials):
        for noise in ("shuffled", "unshuffled"):
            random = np.random.default_rng(seed)
            quiet = quiet_trial(residuals, random, shuffle=noise == "shuffled")
            trial = with_planted_steps(quiet, random)
            for name in [] if options.only_time else options.detectors:
                figures = scores(DETECTORS[name], quiet, trial)
                rows.append({"noise": noise, "detector": name, **figures})
    print(f"{len(trial.names)} series of {len(residuals)} runs, mean of {options.trials} trials")
    if rows:
        means = pd.DataFrame(rows).groupby(["noise", "detector"]).mean()
        print(means.round(3).to_string())
        ours = means.loc["shuffled", "ours"]
        verdict("F1", ours["F1"], at_least=0.91)
        verdict("False alarms", ours["false alarms"], at_most=4)
        verdict("New machine blamed on code", ours["machine blamed on code"], at_most=0.05)
    if "asv" in options.detectors:
        by_us(trial)  # loads the compiled kernels
        seconds = in_turns({"ours": lambda: by_us(trial), "asv": lambda: by_asv(trial)})
        medians = {name: statistics.median(times) for name, times in seconds.items()}
        print({name: round(median, 3) for name, median in medians.items()})
        verdict("Time against asv's", medians["ours"] / medians["asv"], at_most=0.05)


if __name__ == "__main__":
    main()
