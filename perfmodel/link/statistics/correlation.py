"""Does efficiency go with ownership? The unit is the group of operators and files that shares no file with another."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from cochange.common.defaults import ALPHA
from cochange.common.errors import CochangeError, counted, notes_of, require_at_least, with_notes
from cochange.common.schemas import make_table
from cochange.common.statistics import q_values
from cochange.common.summaries import facts_html
from perfmodel.link.statistics.ranktest import POWER, RankTest, basis_of, detectable, rank_test
from perfmodel.link.tables import UNMAPPED

MIN_UNITS = 10
PERMUTATIONS = 9999
MEASURES = {
    "owner_share": "top author's share",
    "authors": "authors",
    "minor_contributors": "minor contributors",
    "fragmentation": "fragmentation",
    "active_share": "share still active",
}
_DESCRIBED = ("owner_share", "fragmentation")
CONTROLS = ("lines", "churn")
TESTS = {
    "measure": "str",
    "controlled": "bool",  # for file size and churn
    "units": "int64",
    "rho": "float64",
    "low": "float64",  # the 95% interval, not corrected for the number of tests
    "high": "float64",
    "p_value": "float64",
    "q_value": "float64",  # Benjamini–Hochberg, among the raw tests and among the controlled ones
    "significant": "bool",
}


@dataclass(frozen=True, eq=False, repr=False)
class Correlation:
    """Efficiency against ownership. Make one with `correlate`.

    Attributes
    ----------
    units
        One row for each independent group of files: its operators, files, efficiency, measures and controls.
    tests
        One row for each measure, raw and controlled. Empty if there are too few units.
    summary
        The result in sentences.
    outcome
        The column that was correlated with ownership.
    detectable
        The weakest controlled correlation that this many units would show 80% of the time. NaN if nothing was tested.
    """

    units: pd.DataFrame
    tests: pd.DataFrame
    summary: tuple[str, ...]
    outcome: str
    detectable: float

    def __repr__(self) -> str:
        return "\n".join(["Correlation", *(f"  {sentence}" for sentence in self.summary)])

    def _repr_html_(self) -> str:
        facts = [("Result", " ".join(self.summary))]
        for row in self.tests.dropna().itertuples():
            figures = f"ρ = {row.rho:+.2f} [{row.low:+.2f}, {row.high:+.2f}], p = {row.p_value:.3f}, q = {row.q_value:.3f}"
            facts.append((f"{row.measure}, {'controlled' if row.controlled else 'raw'}", figures))
        return facts_html("Correlation", facts)


def _group(links: pd.DataFrame, outcome: str, measures: list[str]) -> pd.DataFrame:
    """One row for each connected group of operators and files."""
    route = links.groupby(
        [key for key in ("operator", "implementation") if key in links], dropna=False
    ).ngroup()
    file = links.groupby("path").ngroup() + route.nunique()
    size = route.nunique() + file.nunique()
    graph = sparse.coo_array((np.ones(len(links)), (route, file)), shape=(size, size))
    unit = sparse.csgraph.connected_components(graph, directed=False)[1][route] if size else []
    links = links.assign(unit=unit, route=route).astype(
        dict.fromkeys([outcome, *measures, *CONTROLS], float)
    )
    weight = (
        links["seconds"].where(links[outcome].notna())
        if "seconds" in links
        else links[outcome].notna()
    )
    sums = links.assign(weight=weight, product=weight * links[outcome]).groupby(["unit", "route"])[
        ["weight", "product"]
    ]
    operators = sums.sum().eval("product / weight")
    outcomes = operators.groupby(
        "unit"
    ).median()  # does not depend on how often each operator was called
    files = links.drop_duplicates("path").groupby("unit")
    names = links.groupby("unit")[["operator", "path"]].agg(
        lambda column: ", ".join(sorted(set(column)))
    )
    table = pd.concat(
        [
            names.set_axis(["operators", "files"], axis=1),
            outcomes.rename(outcome),
            files[[*measures, *CONTROLS]].mean(),
        ],
        axis=1,
    )
    return table.sort_values("files", ignore_index=True)


def run_tests(
    units: pd.DataFrame, outcome: str, measures: Sequence[str], *, permutations: int, seed: int
) -> pd.DataFrame:
    """The tests table for units that have the outcome and the controls."""
    rows = []
    outcomes, sizes = units[outcome].to_numpy(float), units[list(CONTROLS)].to_numpy(float)
    for controls in (sizes[:, :0], sizes):
        results, counts, whole = [], [], basis_of(controls)
        for measure in measures:
            values = units[measure].to_numpy(float)
            known = ~np.isnan(values)
            counts.append(int(known.sum()))
            if counts[-1] < MIN_UNITS:
                results.append(RankTest())
            else:
                basis = whole if known.all() else basis_of(controls[known])
                results.append(
                    rank_test(
                        values[known], outcomes[known], basis, permutations=permutations, seed=seed
                    )
                )
        adjusted = np.array([result.p_value for result in results])
        tested = ~np.isnan(adjusted)
        adjusted[tested] = q_values(adjusted[tested], tested.sum())
        for measure, count, result, q_value in zip(
            measures, counts, results, adjusted, strict=True
        ):
            rows.append((measure, controls is sizes, count, *result, q_value, q_value < ALPHA))
    return pd.DataFrame(rows, columns=list(TESTS))


def _describe(units: pd.DataFrame, outcome: str) -> str:
    if units.empty:
        return f"No mapped operator has a known {outcome}, size and churn, so there is nothing to test."
    groups = counted(len(units), "independent group of files", "independent groups of files")
    names = {outcome: outcome.replace("_", " ")} | {
        name: MEASURES[name] for name in _DESCRIBED if name in units
    }
    ranges = (
        dict.fromkeys(f"{value:.2f}" for value in units[name].agg(["min", "max"])) for name in names
    )
    facts = ", ".join(
        f"{words} {' to '.join(ends)}" for words, ends in zip(names.values(), ranges, strict=True)
    )
    return (
        f"Not tested: the operators fall into {groups}, and a test needs {MIN_UNITS}. Operators that share a file are "
        f"one group, however many calls they make. Described only: {facts}."
    )


def _verdict(tests: pd.DataFrame, outcome: str, units: int, weakest: float) -> list[str]:
    def listed(rows: pd.DataFrame) -> str:
        return ", ".join(
            f"{MEASURES.get(r.measure, r.measure)} (ρ = {r.rho:+.2f}, q = {r.q_value:.3f})"
            for r in rows.itertuples()
        )

    found = tests[tests["significant"]]
    held = found[found["controlled"]]
    faded = found[~found["controlled"] & ~found["measure"].isin(held["measure"])]
    lead, outcome = (
        f"Over {units:,} independent groups of files, with size and churn held fixed,",
        outcome.replace("_", " "),
    )
    sentences = [
        f"{lead} {outcome} goes with {listed(held)}. That is an association, not a cause."
        if len(held)
        else f"{lead} no ownership measure shows a significant link with {outcome}."
    ]
    if len(faded):
        sentences.append(f"Significant only before controlling: {listed(faded)}.")
    if untested := sorted({*tests.loc[tests["rho"].isna(), "measure"]}):
        sentences.append(
            f"Not tested, for want of values that vary beyond size and churn: {', '.join(untested)}."
        )
    power = f"This many groups give {POWER:.0%} power for a correlation of about {weakest:.2f}"
    return [*sentences, f"{power}; a weaker one may be missed."]


def correlate(
    links: pd.DataFrame,
    *,
    outcome: str = "efficiency",
    measures: Sequence[str] = tuple(MEASURES),
    permutations: int = PERMUTATIONS,
    seed: int = 0,
) -> Correlation:
    """Rank correlation between efficiency and each ownership measure, raw and controlled for file size and churn.

    With fewer than 10 independent groups of files it describes them and tests nothing.

    Parameters
    ----------
    links
        A table from `link_owners`, or several joined with ``pd.concat``.
    outcome
        The column to explain: a ratio, such as efficiency, or a speed relative to a peer that you added.
    measures
        Columns that describe a file.
    """
    require_at_least(99, permutations=permutations)
    require_at_least(0, seed=seed)
    measures = [measures] if isinstance(measures, str) else list(dict.fromkeys(measures))
    if absent := [
        name for name in ("operator", "path", outcome, *measures, *CONTROLS) if name not in links
    ]:
        raise CochangeError(
            f"The table has no column {absent[0]!r}. Give what link_owners returns for a timing log."
        )
    if not measures or {outcome, *CONTROLS} & {*measures}:
        raise CochangeError(
            f"Give measures other than the outcome and the controls ({', '.join(CONTROLS)})."
        )
    if (links[outcome] < 0).any():
        raise CochangeError(
            f"{outcome} has negative values. Give a ratio, such as efficiency or a speed-up."
        )
    mapped = links[links["path"] != UNMAPPED].reset_index(drop=True)
    if outcome == "efficiency":  # a reorder's is 0 by definition, whatever its code is like
        mapped["efficiency"] = mapped["efficiency"].where(mapped["efficiency"] > 0)
    units = _group(mapped, outcome, measures)
    known = units[[outcome, *CONTROLS]].notna().all(axis=1)
    left_out = f"Left out {counted(int((~known).sum()), 'group')} whose {outcome}, size or churn is unknown"
    left_out += " (reorders and views have no efficiency)." if outcome == "efficiency" else "."
    units = units[known].reset_index(drop=True)
    if len(units) < MIN_UNITS:
        tests, weakest, summary = make_table(TESTS), np.nan, [_describe(units, outcome)]
    else:
        tests = run_tests(units, outcome, measures, permutations=permutations, seed=seed)
        weakest = detectable(
            len(units), basis_of(units[list(CONTROLS)].to_numpy()).shape[1] - 1, len(measures)
        )
        summary = _verdict(tests, outcome, len(units), weakest)
    summary += filter(None, ["" if known.all() else left_out, links.attrs.get("caveat")])
    for table in (units, tests):
        table.attrs = {"caveat": links.attrs.get("caveat", "")}
        with_notes(table, *summary, *notes_of(links))
    return Correlation(units, tests, tuple(summary), outcome, weakest)
