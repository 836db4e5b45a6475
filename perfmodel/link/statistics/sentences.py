"""The result of a correlation, in sentences."""

from __future__ import annotations

import pandas as pd

from cochange.common.wording import counted
from perfmodel.link.statistics.ranktest import POWER
from perfmodel.link.statistics.units import MEASURES, MIN_UNITS

_DESCRIBED = ("owner_share", "fragmentation")


def too_few_units(units: pd.DataFrame, outcome: str) -> str:
    """Why nothing was tested, and the range of the figures."""
    if units.empty:
        return (
            f"No mapped operator has a known {outcome}, size and churn, "
            "so there is nothing to test."
        )
    names = {outcome: outcome.replace("_", " ")}
    for column in _DESCRIBED:
        if column in units:
            names[column] = MEASURES[column]
    ranges = ", ".join(f"{name} {_range_of(units[column])}" for column, name in names.items())
    groups = counted(len(units), "independent group of files", "independent groups of files")
    return (
        f"Not tested: the operators fall into {groups}, and a test needs {MIN_UNITS}. "
        "Operators that share a file are one group, however many calls they make. "
        f"Described only: {ranges}."
    )


def verdict(tests: pd.DataFrame, outcome: str, *, units: int, detectable: float) -> list[str]:
    """What the controlled tests found, what only the raw ones did, and what could be missed."""
    significant = tests[tests["significant"]]
    held = significant[significant["controlled"]]
    raw = significant[~significant["controlled"]]
    faded = raw[~raw["measure"].isin(held["measure"])]

    name = outcome.replace("_", " ")
    if len(held):
        finding = f"{name} goes with {_listed(held)}. That is an association, not a cause."
    else:
        finding = f"no ownership measure shows a significant link with {name}."
    sentences = [
        f"Over {units:,} independent groups of files, with size and churn held fixed, {finding}"
    ]
    if len(faded):
        sentences.append(f"Significant only before controlling: {_listed(faded)}.")
    if untested := sorted(set(tests.loc[tests["rho"].isna(), "measure"])):
        sentences.append(
            "Not tested, for want of values that vary beyond size and churn: "
            f"{', '.join(untested)}."
        )
    sentences.append(
        f"This many groups give {POWER:.0%} power for a correlation of about {detectable:.2f}; "
        "a weaker one may be missed."
    )
    return sentences


def left_out(groups: int, outcome: str) -> str:
    """How many groups could not be used."""
    sentence = f"Left out {counted(groups, 'group')} whose {outcome}, size or churn is unknown"
    if outcome == "efficiency":
        sentence += " (reorders and views have no efficiency)"
    return f"{sentence}."


def _range_of(values: pd.Series) -> str:
    lowest = f"{values.min():.2f}"
    highest = f"{values.max():.2f}"
    return lowest if lowest == highest else f"{lowest} to {highest}"


def _listed(tests: pd.DataFrame) -> str:
    texts = []
    for test in tests.itertuples():
        name = MEASURES.get(test.measure, test.measure)
        texts.append(f"{name} (ρ = {test.rho:+.2f}, q = {test.q_value:.3f})")
    return ", ".join(texts)
