"""Does efficiency go with ownership?

The links are gathered into independent `units`. Each measure of ownership is then tested against
the outcome twice (`ranktest`): raw, and with the files' size and churn held fixed, since large
files both have more authors and hold the harder operators.

- Unit: A connected group of operators and files, never a call. Its efficiency is the median of its
  operators', and its measures and controls are the means of its files'. Reorders and views, whose
  time all counts as lost, are left out.
- p_value: Two-sided, from 9,999 seeded permutations of the residuals, with a studentized statistic.
- q_value: Benjamini–Hochberg, among the raw tests and among the controlled ones. Significant means
  under 0.05.
- low, high: A 95% interval from Fisher's z, with variance (1 + ρ²/2) / (units − 3 − fitted terms);
  not corrected.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from cochange.common.defaults import ALPHA
from cochange.common.errors import CochangeError, require_at_least
from cochange.common.public import public
from cochange.common.schemas import make_table
from cochange.common.statistics import q_values
from cochange.common.summaries import facts_html
from cochange.history import HistorySource
from perfmodel.link.owners import CallsOrGraph, link_owners
from perfmodel.link.statistics import sentences
from perfmodel.link.statistics.ranktest import (
    RankTest,
    basis_of,
    detectable,
    fitted_terms,
    rank_test,
)
from perfmodel.link.statistics.units import CONTROLS, MEASURES, MIN_UNITS, independent_units
from perfmodel.link.tables import CAVEAT, UNMAPPED, caveats, require_link_columns

PERMUTATIONS = 9999
MIN_PERMUTATIONS = 99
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
        One row for each independent group of files: its operators, files, outcome, measures, and
        the controls ``lines`` and ``churn`` (lines added and deleted).
    tests
        One row for each measure, raw and ``controlled``: the number of ``units``, ``rho`` (-1 to
        1) with its 95% interval from ``low`` to ``high``, ``p_value``, ``q_value``, and whether
        that is ``significant``. Empty if there are too few units.
    summary
        The result in sentences.
    outcome
        The column that was correlated with ownership.
    detectable
        The weakest controlled correlation that this many units would show 80% of the time. NaN if
        nothing was tested.
    notes
        What was skipped or assumed. Both tables carry them too, after the summary.

    Examples
    --------
    >>> import cochange as cc
    >>> import perfmodel as pm
    >>> links = pm.link_owners(pm.read_calls("example:zendnn"), cc.mine("example:zendnn"))
    >>> result = pm.correlate(links)
    >>> len(result.units), len(result.tests)
    (1, 0)
    """

    units: pd.DataFrame
    tests: pd.DataFrame
    summary: tuple[str, ...]
    outcome: str
    detectable: float
    notes: tuple[str, ...] = ()

    def with_notes(self, notes: tuple[str, ...]) -> Correlation:
        """The same result with these notes in place of its own."""
        units, tests = self.units.copy(deep=False), self.tests.copy(deep=False)
        summary = [sentence for sentence in self.summary if CAVEAT + sentence not in notes]
        units.attrs["notes"] = tests.attrs["notes"] = (*summary, *notes)
        return replace(self, units=units, tests=tests, notes=notes)

    def __repr__(self) -> str:
        return "\n".join(["Correlation", *(f"  {sentence}" for sentence in self.summary)])

    def _repr_html_(self) -> str:
        facts = [("Result", " ".join(self.summary))]
        for test in self.tests.dropna().itertuples():
            kind = "controlled" if test.controlled else "raw"
            figures = (
                f"ρ = {test.rho:+.2f} [{test.low:+.2f}, {test.high:+.2f}], "
                f"p = {test.p_value:.3f}, q = {test.q_value:.3f}"
            )
            facts.append((f"{test.measure}, {kind}", figures))
        return facts_html("Correlation", facts)


@public
def correlate(
    links: CallsOrGraph,
    history: HistorySource | None = None,
    *,
    outcome: str = "efficiency",
    measures: Sequence[str] = tuple(MEASURES),
    permutations: int = PERMUTATIONS,
    seed: int = 0,
) -> Correlation:
    """The rank correlation between efficiency and each measure of ownership.

    Each is given raw, and controlled for file size and churn. With fewer than 10 independent
    groups of files, they are described and nothing is tested.

    Parameters
    ----------
    links
        A table from `link_owners`, or several joined with ``pd.concat``. With a history, a log.
    history
        The code to link that log to, as for `link_owners`.
    outcome
        The column to explain: a ratio, such as efficiency, or a speed relative to a peer that you
        added.
    measures
        Columns that describe a file.
    permutations
        The number of shuffles behind each p-value, at least 99.
    seed
        The seed of the shuffles.

    Returns
    -------
    Correlation
        The groups, the tests, and the result in sentences.

    Examples
    --------
    >>> import cochange as cc
    >>> import perfmodel as pm
    >>> links = pm.link_owners(pm.read_calls("example:zendnn"), cc.mine("example:zendnn"))
    >>> pm.correlate(links).summary[0].split(". ")[0]
    'Not tested: the operators fall into 1 independent group of files, and a test needs 10'
    """
    require_at_least(MIN_PERMUTATIONS, permutations=permutations)
    require_at_least(0, seed=seed)
    measures = [measures] if isinstance(measures, str) else list(dict.fromkeys(measures))
    if history is not None:
        links = link_owners(links, history)
    if not isinstance(links, pd.DataFrame):
        raise CochangeError("Give the table of link_owners, or a log and the history of its code.")
    _require_testable(links, outcome, measures)
    units, unknown = _known_units(links, outcome, measures)

    if len(units) < MIN_UNITS:
        tests = make_table(TESTS)
        weakest = np.nan
        summary = [sentences.too_few_units(units, outcome)]
    else:
        tests = run_tests(units, outcome, measures, permutations=permutations, seed=seed)
        terms = fitted_terms(basis_of(units[list(CONTROLS)].to_numpy()))
        weakest = detectable(len(units), terms, tests=len(measures))
        summary = sentences.verdict(tests, outcome, units=len(units), detectable=weakest)
    if unknown:
        summary.append(sentences.left_out(unknown, outcome))
    summary += caveats(links)
    return Correlation(units, tests, tuple(summary), outcome, weakest).with_notes(())


def _require_testable(links: pd.DataFrame, outcome: str, measures: list[str]) -> None:
    require_link_columns(links, "operator", "path", outcome, *measures, *CONTROLS)
    if not measures or {outcome, *CONTROLS} & set(measures):
        raise CochangeError(
            f"Give measures other than the outcome and the controls ({', '.join(CONTROLS)})."
        )
    if (links[outcome] < 0).any():
        raise CochangeError(
            f"{outcome} has negative values. Give a ratio, such as efficiency or a speed-up."
        )


def _known_units(
    links: pd.DataFrame, outcome: str, measures: list[str]
) -> tuple[pd.DataFrame, int]:
    """The units whose outcome and controls are known, and the number of the others."""
    mapped = links[links["path"] != UNMAPPED].reset_index(drop=True)
    if outcome == "efficiency":  # a reorder's is 0 by definition, whatever its code is like
        mapped["efficiency"] = mapped["efficiency"].where(mapped["efficiency"] > 0)
    units = independent_units(mapped, outcome, measures)
    is_known = units[[outcome, *CONTROLS]].notna().all(axis=1)
    return units[is_known].reset_index(drop=True), int((~is_known).sum())


def run_tests(
    units: pd.DataFrame, outcome: str, measures: Sequence[str], *, permutations: int, seed: int
) -> pd.DataFrame:
    """The `TESTS` table for units that have the outcome and the controls; the raw tests first."""
    outcomes = units[outcome].to_numpy(float)
    columns = [units[measure].to_numpy(float) for measure in measures]
    counts = [np.count_nonzero(~np.isnan(values)) for values in columns]
    size_and_churn = units[list(CONTROLS)].to_numpy(float)
    no_controls = np.empty((len(units), 0))

    rows = []
    for controlled, controls in [(False, no_controls), (True, size_and_churn)]:
        tests = _test_each(columns, outcomes, controls, permutations=permutations, seed=seed)
        corrected = _corrected([test.p_value for test in tests])
        for measure, count, test, q_value in zip(measures, counts, tests, corrected, strict=True):
            rows.append((measure, controlled, count, *test, q_value, q_value < ALPHA))
    return pd.DataFrame(rows, columns=list(TESTS))


def _test_each(
    columns: list[np.ndarray],
    outcomes: np.ndarray,
    controls: np.ndarray,
    *,
    permutations: int,
    seed: int,
) -> list[RankTest]:
    """Test each column against the outcomes, over the units where it is known."""
    basis_of_all = basis_of(controls)
    tests = []
    for values in columns:
        known = ~np.isnan(values)
        if known.sum() < MIN_UNITS:
            tests.append(RankTest())
            continue
        basis = basis_of_all if known.all() else basis_of(controls[known])
        tests.append(
            rank_test(values[known], outcomes[known], basis, permutations=permutations, seed=seed)
        )
    return tests


def _corrected(p_values: list[float]) -> np.ndarray:
    """The q-values, among the tests that could be made. The others' stay NaN."""
    corrected = np.array(p_values)
    made = ~np.isnan(corrected)
    corrected[made] = q_values(corrected[made], made.sum())
    return corrected
