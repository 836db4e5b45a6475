"""A side's runs, and one figure for each shape in each: the 20% trimmed mean of its log times.

A few stalled calls do not move a trimmed mean. Its variance is Yuen's, from the winsorized times,
in which the trimmed ones are set to the nearest that was kept.
"""

from __future__ import annotations

import glob
import os

import numpy as np
import pandas as pd

from cochange.common.errors import CochangeError
from cochange.common.sources import SourceName, locate
from perfmodel.roofline.workload import numbered, workload_of

KEY = ["operator", "shape", "dtype", "device"]
_TRIM = 0.2
_SHORTEST = 1e-7  # stands in for a time of 0, which has no logarithm


def files_named(source: SourceName) -> list[str]:
    """The files of a folder or of a pattern such as ``old-*.json``, or else the source itself."""
    try:
        place = locate(source)
    except CochangeError:  # unless it is a pattern, its reader will say what is wrong with it
        return sorted(glob.glob(os.path.expanduser(source))) or [os.fspath(source)]
    if not place.path.is_dir():
        return [place.given]
    visible = sorted(place.path.glob("[!.]*"))
    files = [str(file) for file in visible if file.is_file()]
    if not files:
        raise CochangeError(f"The folder {place.given} holds no logs.")
    return files


def sources_named(source: SourceName) -> list[str]:
    """As `files_named`, but a folder stays whole, since some tools lay results out in folders."""
    return [os.fspath(source)] if os.path.isdir(source) else files_named(source)


def run_summaries(calls: pd.DataFrame) -> list[pd.DataFrame]:
    """For each run in a calls table, a row for each `KEY`.

    The columns are ``calls``, ``set_aside`` (the one-off calls), the ``seconds`` of the others, and
    the ``mean`` of log time with its ``variance``, which is NaN for a single call.
    """
    if "log" not in calls:
        return [_summary(calls)]
    return [_summary(run.drop(columns="log")) for _, run in calls.groupby("log", sort=False)]


def code_paths(calls: pd.DataFrame) -> pd.Series:
    """The code paths of each `KEY`, as one text."""
    _, firsts = numbered(calls, [*KEY, "code_path"])
    routes = calls.iloc[firsts][[*KEY, "code_path"]].astype("str")
    return routes.groupby(KEY)["code_path"].agg(", ".join)


def sizes(calls: pd.DataFrame) -> pd.Series:
    """The shape of each `KEY`. That of a product names each of its four sizes once."""
    firsts = calls.iloc[numbered(calls, KEY)[1]]
    axes = firsts[["batch", "m", "n", "k"]]
    shapes = firsts["shape"].astype("str")
    fused = shapes.str.replace(r"^\S*", "", regex=True)
    of_products = ["x".join(map(str, row)) for row in axes.itertuples(index=False)] + fused
    texts = shapes.mask(axes.notna().all(axis=1) & (firsts["kind"] == "matmul"), of_products)
    return texts.set_axis(pd.MultiIndex.from_frame(firsts[KEY].astype("str")))


def _summary(calls: pd.DataFrame) -> pd.DataFrame:
    key, firsts = numbered(calls, KEY)
    seconds = calls["seconds"].to_numpy()
    one_off = workload_of(calls).one_off
    has_steady_calls = np.bincount(key, ~one_off) > 0
    set_aside = one_off & has_steady_calls[key]  # a shape that ran only once has nothing better
    logs = np.log(np.maximum(seconds[~set_aside], _SHORTEST))
    mean, variance = _trimmed_means(logs, key[~set_aside])
    columns = {
        "calls": np.bincount(key),
        "seconds": np.bincount(key, np.where(set_aside, 0, seconds)),
        "set_aside": np.bincount(key, set_aside),
        "mean": mean,
        "variance": variance,
    }
    return pd.DataFrame(columns, pd.MultiIndex.from_frame(calls.iloc[firsts][KEY].astype("str")))


def _trimmed_means(values: np.ndarray, group: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each group's trimmed mean, and the variance of that mean."""
    order = np.lexsort((values, group))
    values, group = values[order], group[order]
    count = np.bincount(group)
    cut = (count * _TRIM).astype(int)
    kept = count - 2 * cut
    starts = np.cumsum(count) - count
    lowest_kept = values[starts + cut]
    highest_kept = values[starts + count - cut - 1]
    winsorized = np.clip(values, lowest_kept[group], highest_kept[group])
    sums = np.bincount(group, winsorized)
    squares = np.bincount(group, (winsorized - (sums / count)[group]) ** 2)
    mean = (sums - cut * (lowest_kept + highest_kept)) / kept
    return mean, squares / np.where(kept > 1, kept * (kept - 1), np.nan)
