"""Synthetic benchmark results with known steps, and repositories for them to belong to."""

import numpy as np
import pandas as pd


def noise(benchmarks=40, runs=80, *, scale=0.01, seed=0):
    """Heavy-tailed noise in log seconds, with one row for each benchmark."""
    return scale * np.random.default_rng(seed).standard_t(4, (benchmarks, runs))


def benchmark_name(row):
    """Each class holds two functions with two parameters each."""
    return f"suite.Class{row // 4}.time_{row // 2 % 2}({row % 2})"


def as_results(log_seconds, commits=None):
    rows, runs = np.indices(log_seconds.shape).reshape(2, -1)
    commits = commits or [f"run{run}" for run in range(log_seconds.shape[1])]
    table = pd.DataFrame(
        {
            "commit": np.array(commits)[runs],
            "benchmark": [benchmark_name(row) for row in rows],
            "seconds": np.exp(log_seconds).ravel(),
            "run": runs,
        }
    )
    return table.dropna().sort_values("run", kind="stable").drop(columns="run")


def places(steps):
    """Each step as the number of its benchmark and that of its first run."""
    row_of = {benchmark_name(row): row for row in range(1000)}
    pairs = zip(steps["benchmark"], steps["after_commit"], strict=True)
    return {(row_of[name], int(commit.removeprefix("run"))) for name, commit in pairs}
