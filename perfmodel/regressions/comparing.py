"""`compare_results`: the table of changes between two runs of a benchmark suite.

The samples of one run share its luck: the machine's load, and the layout of memory. So they bound
the uncertainty only from below, and the rest comes from several runs or is allowed for.

With under four runs in all, the uncertainty is that of the samples, plus an allowance for the luck
that a run's samples share. That is a deviation of 3% a run for times, 1% for bytes and 0.1% for
instructions and allocations. With five times or more, it grows to the scatter of their changes, and
a change of them all by up to 1.5 times is ``unclear``, since it may be the machine's.
"""

from __future__ import annotations

import os

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from cochange.common.defaults import ALPHA
from cochange.common.errors import CochangeError, require_at_least
from cochange.common.notes import collected, note, pass_on
from cochange.common.public import public
from cochange.common.sources import locate
from cochange.common.statistics import q_values
from cochange.common.wording import counted, listing
from perfmodel.compare.runs import sources_named
from perfmodel.quantities import SECONDS
from perfmodel.regressions.inputs import ResultsSource
from perfmodel.regressions.reading import has_a_file_of_results, read_results

_LEAST_LUCK = 0.03  # how much one run's time differs from another's at least, as a deviation
_LUCK_OF_COUNTS = {"instructions": 0.001, "allocations": 0.001, "bytes": 0.01}
_LARGEST_DRIFT = np.log(1.5)  # a change of the whole suite up to this may be the machine's
_SEVERAL = 5  # benchmarks, which together show how much two runs differ
_MEDIAN_VARIANCE = np.pi / 2  # over that of a mean
_MAD_OF_A_NORMAL = 0.6745
_WIDEST_SAME = np.log(1.25)
_ORDER = ["broken", "slower", "larger", "faster", "smaller", "mended", "added", "removed"]
_ORDER += ["unclear", "same"]


def are_results(before: str, after: str) -> bool:
    """Whether the two sides hold benchmark results, and not logs or profiles."""
    sides = [any(map(has_a_file_of_results, sources_named(side))) for side in (before, after)]
    if sides[0] != sides[1]:
        results, other = (before, after) if sides[0] else (after, before)
        locate(other)
        raise CochangeError(f"{results} holds benchmark results, and {other} holds none we know.")
    return sides[0]


@public
def compare_results(
    before: ResultsSource, after: ResultsSource, *, threshold: float = 0.05
) -> pd.DataFrame:
    """Find which benchmarks got slower or faster between two sets of results.

    Parameters
    ----------
    before, after
        What `read_results` takes or returns, each of one commit, which it need not name. For
        several runs: a list, a folder, or a pattern such as ``"old-*.json"``.
    threshold
        The smallest change worth a verdict: 0.05 is a factor of 1.05 either way.

    Returns
    -------
    pandas.DataFrame
        One row for each ``benchmark`` and ``environment``, the worst first. ``change`` is slower,
        faster, same, unclear, added, removed, broken or mended; what is no time gets larger or
        smaller. ``ratio`` is after over before, ``ratio_low`` and ``ratio_high`` are its 95%
        interval, and ``q_value`` is corrected for the number of benchmarks. ``before`` and
        ``after`` are in ``unit``.

    Examples
    --------
    >>> import pandas as pd
    >>> import perfmodel as pm
    >>> synthetic = pd.DataFrame(dict(commit="a", benchmark="sort", seconds=[1.0, 1.02, 0.99]))
    >>> pm.compare_results(synthetic, synthetic.assign(seconds=[1.5, 1.48, 1.51]))["change"][0]
    'slower'
    """
    require_at_least(0, threshold=threshold)
    old, new = _side("Before", before), _side("After", after)
    _note_other_conditions(old, new)
    if old["environment"].nunique() == new["environment"].nunique() == 1:
        old = old.assign(environment=new["environment"].iloc[0])
    sides = [_by_series(old).add_suffix("_before"), _by_series(new).add_suffix("_after")]
    both = pd.concat(sides, axis=1).sort_index()
    table = _judged(both.reset_index(), np.log1p(threshold))
    counts = table["change"].value_counts(sort=False)
    note(
        f"Benchmarks: {', '.join(f'{n:,} {verdict}' for verdict, n in counts.items())}.", first=True
    )
    return table


def _side(name: str, source: ResultsSource) -> pd.DataFrame:
    if isinstance(source, str | os.PathLike):
        source = sources_named(source)
    with collected() as notes:
        results = read_results(source, commit="unnamed")
    pass_on(one._replace(text=f"{name}: {one.text}") for one in notes)
    if (commits := results["commit"].nunique()) != 1:
        raise CochangeError(
            f"The results {name.lower()} are of {counted(commits, 'commit')}. Give those of one, "
            "or follow a whole history with regressions."
        )
    return results.astype(dict.fromkeys(["benchmark", "environment", "unit", "version"], "str"))


def _note_other_conditions(old: pd.DataFrame, new: pd.DataFrame) -> None:
    for column in ("environment", "machine", "software", "harness"):
        before, after = (sorted(set(side[column]) - {""}) for side in (old, new))
        if before and after and before != after:
            note(
                f"The {column} differs, which may be the cause: "
                f"{listing(before)}; then {listing(after)}."
            )


def _by_series(results: pd.DataFrame) -> pd.DataFrame:
    """Each series' runs, its level, and the variances of its logarithm between and within runs."""
    samples = results["samples"].astype(float)
    rows = results.assign(
        log=np.log(results["value"].where(results["value"] > 0)),
        within=_MEDIAN_VARIANCE * results["spread"].astype(float) ** 2 / samples,
        samples=samples,
    )
    series = rows.groupby(["benchmark", "environment", "unit"]).agg(
        runs=("value", "count"),
        mean=("value", "mean"),
        least=("value", "min"),
        log=("log", "mean"),
        between=("log", "var"),
        within=("within", "mean"),
        samples=("samples", "sum"),
        version=("version", lambda names: " ".join(sorted(set(names)))),
    )
    is_exact = (series["least"] == 0) | (series["least"] == series["mean"])
    return series.assign(level=series["mean"].where(is_exact, np.exp(series["log"])))


def _luck(change: pd.Series, units: pd.Series) -> pd.Series:
    """The variance of a change between two single runs of the same code."""
    of_counts = 2 * units.map(_LUCK_OF_COUNTS).astype(float) ** 2
    times = change[np.isfinite(change) & of_counts.isna()]
    variance = 2 * _LEAST_LUCK**2
    if len(times) >= _SEVERAL:
        drift = times.median()
        variance = max(variance, ((times - drift).abs().median() / _MAD_OF_A_NORMAL) ** 2)
        variance += drift**2 if abs(drift) <= _LARGEST_DRIFT else 0
    return of_counts.fillna(variance)


def _uncertainty(both: pd.DataFrame, change: pd.Series) -> tuple[pd.Series, pd.Series]:
    """The standard error of each change, and its degrees of freedom."""
    sides = [
        both.filter(like=end).rename(columns=lambda name: name.rpartition("_")[0])
        for end in ("_before", "_after")
    ]
    within = [(side["within"] / side["runs"]).fillna(0) for side in sides]
    freedom = both["runs_before"] + both["runs_after"] - 2
    squares = sum((side["between"] * (side["runs"] - 1)).fillna(0) for side in sides)
    of_runs = squares / freedom * (1 / both["runs_before"] + 1 / both["runs_after"])
    has_runs = freedom >= 2
    luck = _luck(change, both["unit"])
    if (is_single := ~has_runs & change.notna() & (both["unit"] == SECONDS)).any():
        note(
            "One run's samples do not show how much runs differ, so "
            f"{1.96 * np.sqrt(luck[is_single].median()):.0%} is allowed for that. "
            "Several runs on each side, made in turns, give a real test."
        )
    single = within[0] + within[1] + luck
    welch = single**2 / sum(
        part**2 / (side["samples"] - 1).clip(lower=1)
        for part, side in zip(within, sides, strict=True)
    )
    variance = np.maximum(of_runs, within[0] + within[1]).where(has_runs, single)
    return np.sqrt(variance), freedom.where(has_runs, welch.clip(upper=1e6))


def _judged(both: pd.DataFrame, least: float) -> pd.DataFrame:
    before, after = both["level_before"], both["level_after"]
    is_comparable = both["version_before"] == both["version_after"]
    if rewritten := int((~is_comparable & before.notna() & after.notna()).sum()):
        note(f"Not judged, since their own code changed: {counted(rewritten, 'benchmark')}.")
    ratio = (after / before).mask(before == after, 1.0)
    with np.errstate(divide="ignore"):
        change = np.log(ratio).where(is_comparable)
    error, freedom = _uncertainty(both, change)
    margin = stdtrit(freedom, 0.975) * error
    q_value = (2 * stdtr(freedom, -change.abs() / error)).mask(change == 0, 1.0)
    tested = q_value.notna()
    q_value[tested] = q_values(q_value[tested].to_numpy(), int(tested.sum()))
    is_real, is_time = (q_value < ALPHA) & (change.abs() >= least), both["unit"] == SECONDS
    verdicts = {
        "added": both["runs_before"].isna() & after.notna(),
        "removed": both["runs_after"].isna(),
        "broken": after.isna() & (both["runs_before"] != 0),
        "mended": before.isna() & after.notna(),
        "slower": is_real & is_time & (change > 0),
        "faster": is_real & is_time,
        "larger": is_real & (change > 0),
        "smaller": is_real,
        "same": (change.abs() <= least) & (margin <= _WIDEST_SAME),
    }
    table = both[["benchmark"]].assign(
        change=pd.array(np.select(list(verdicts.values()), list(verdicts), "unclear"), dtype="str"),
        ratio=ratio,
        ratio_low=np.exp(change - margin),
        ratio_high=np.exp(change + margin),
        q_value=q_value,
        before=before,
        after=after,
        **both[["unit", "environment"]],
    )
    order = np.lexsort((-change.abs().fillna(0), table["change"].map(_ORDER.index)))
    return table.iloc[order].reset_index(drop=True)
