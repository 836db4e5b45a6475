"""Keeping apart the series that share a benchmark's name."""

from __future__ import annotations

import numpy as np
import pandas as pd

from perfmodel.quantities import SECONDS
from perfmodel.regressions.tables import as_category

_RUN = ["commit", "environment", "version"]


def suffixed(benchmarks: pd.Series, suffixes: pd.Series) -> pd.Series:
    """``name[suffix]``, or the name alone where the suffix is empty or missing."""
    names, endings = benchmarks.cat, as_category(suffixes).cat
    width = len(endings.categories)
    codes, pairs = pd.factorize(names.codes.to_numpy(np.int64) * width + endings.codes.to_numpy())
    parts = zip(names.categories[pairs // width], endings.categories[pairs % width], strict=True)
    spelled = pd.Index([f"{name}[{end}]" if end else name for name, end in parts], dtype="str")
    new_codes, categories = pd.factorize(spelled, sort=True)
    return pd.Series(pd.Categorical.from_codes(new_codes[codes], categories), benchmarks.index)


def tells_apart(results: pd.DataFrame, trait: pd.Series) -> np.ndarray:
    """For each row, whether the trait parts its benchmark into several series.

    It does if it has several values in one run, and about the same ones in the other runs. A
    measurement, or the number of a run, has new ones each time.
    """
    if trait.nunique() < 2:
        return np.zeros(len(results), bool)
    run = [name for name in _RUN if name in results]
    codes = {name: results[name].cat.codes for name in ["benchmark", *run]}
    seen = pd.DataFrame(codes | {"trait": pd.factorize(trait)[0].astype(np.int32)})
    at_once = seen.groupby(["benchmark", *run])["trait"].nunique().groupby("benchmark").max()
    in_all = seen.groupby("benchmark")["trait"].nunique()
    return seen["benchmark"].isin(at_once.index[(at_once > 1) & (in_all <= 2 * at_once)]).to_numpy()


def with_one_unit_each(results: pd.DataFrame) -> pd.Series:
    """The benchmarks' names, with the unit where a name stands for more than one thing."""
    units = results["unit"]
    if len(units.cat.categories) < 2:
        return results["benchmark"]
    has_several = units.groupby(results["benchmark"], observed=True).transform("nunique") > 1
    return suffixed(results["benchmark"], units.where(has_several & (units != SECONDS)))
