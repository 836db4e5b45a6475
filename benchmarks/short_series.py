"""Finding a fresh slowdown in short synthetic histories, and how often they raise a false alarm.

    python benchmarks/short_series.py --seed 0

Each history has 12 to 60 commits and 1 to 40 benchmarks, with 1% noise. It is judged as it is, and
again with one benchmark 20% slower at its last three commits.
"""

from __future__ import annotations

import argparse

import numpy as np
import pandas as pd
from steps import Trial, as_results
from turns import verdict

import perfmodel as pm


def trial(random: np.random.Generator, *, heavy_tails: bool) -> dict[str, bool]:
    shape = random.integers(1, 41), random.integers(12, 61)
    values = 0.01 * (random.standard_t(4, shape) if heavy_tails else random.normal(size=shape))
    names = [f"Suite{row // 4}.time_{row}" for row in range(len(values))]
    quiet = pm.find_regressions(as_results(Trial(names, values, set())), since="0")
    values[0, -3:] += np.log(1.2)
    slow = pm.find_regressions(as_results(Trial(names, values, set())), since="0")
    is_planted = (slow["benchmark"] == names[0]) & (slow["after_commit"] == str(shape[1] - 3))
    return {
        "found": is_planted.any() and slow.attrs["verdict"] == "fail",
        "false alarm": len(quiet) > 0 or quiet.attrs["verdict"] != "pass",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    random = np.random.default_rng(options.seed)
    for noise, heavy_tails in {"normal noise": False, "Student's t(4)": True}.items():
        rows = [trial(random, heavy_tails=heavy_tails) for _ in range(options.trials)]
        shares = pd.DataFrame(rows).mean()
        verdict(f"Found, with {noise}", shares["found"], at_least=0.95)
        verdict(f"False alarms, with {noise}", shares["false alarm"], at_most=0.02)


if __name__ == "__main__":
    main()
