"""code-maat's analyses, with its columns, thresholds and rounding.

Each takes the rows of `read_rows`: one for each commit (``rev``) and file (``entity``). Ties, which
code-maat leaves to chance, go by name.
"""

from __future__ import annotations

import datetime as dt
import decimal
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from cochange.analysis.incidence import count_pairs, emptied
from cochange.common.errors import CochangeError, require_at_least
from cochange.common.patterns import Searcher, expression
from cochange.common.public import public
from cochange.common.wording import option, worded
from cochange.compat.maat_input import File, read_rows

_TWO_DIGITS = decimal.Context(prec=2, rounding=decimal.ROUND_HALF_UP)
_LINES = {"added": ("loc-added", "sum"), "deleted": ("loc-deleted", "sum")}


@dataclass(frozen=True)
class Settings:
    """The flags that some analyses read."""

    min_revs: int
    min_shared_revs: int
    min_coupling: int
    max_coupling: int
    max_changeset_size: int
    expression: str | None
    today: str | None
    verbose: bool


def _ratios(parts: pd.Series, wholes: pd.Series) -> list[float]:
    """parts / wholes, rounded half up to two significant digits."""
    return [
        float(_TWO_DIGITS.divide(part, max(whole, 1)))
        for part, whole in zip(parts.tolist(), wholes.tolist(), strict=True)
    ]


def _per(
    rows: pd.DataFrame, keys: str | list[str], columns: dict[str, tuple[str, str]]
) -> pd.DataFrame:
    return rows.groupby(keys, as_index=False).agg(**columns)


def _descending(table: pd.DataFrame, *columns: str) -> pd.DataFrame:
    return table.sort_values(list(columns), ascending=False, kind="stable")


def _meetings(members: pd.Series, places: pd.Series, at_least: int) -> pd.DataFrame:
    """Each two members a and b, the places that they share, and the places that each is in."""
    member, names = members.factorize(sort=True)
    place, _ = places.factorize()
    shape = (len(names), place.max(initial=0) + 1)
    matrix = sparse.csr_array((np.ones(len(member), "int32"), (member, place)), shape).minimum(1)
    a, b, shared = count_pairs(matrix, at_least)
    own = np.diff(matrix.indptr).astype("int64")
    table = pd.DataFrame(
        {"a": names[a], "b": names[b], "shared": shared, "of_a": own[a], "of_b": own[b]}
    )
    return table.take(np.lexsort((b, a))).reset_index(drop=True)


def _commit_sizes(rows: pd.DataFrame) -> pd.Series:
    return rows.groupby("rev")["entity"].transform("size")


def _coupling(rows: pd.DataFrame, settings: Settings) -> pd.DataFrame:
    small = rows[_commit_sizes(rows) <= settings.max_changeset_size]
    met = _meetings(small["entity"], small["rev"], max(settings.min_shared_revs, 1))
    twice_the_mean = met["of_a"] + met["of_b"]
    table = pd.DataFrame(
        {
            "entity": met["a"],
            "coupled": met["b"],
            "degree": 200 * met["shared"] // twice_the_mean,
            "average-revs": (twice_the_mean + 1) // 2,
        }
    )
    if settings.verbose:
        table["first-entity-revisions"] = met["of_a"]
        table["second-entity-revisions"] = met["of_b"]
        table["shared-revisions"] = met["shared"]
    kept = twice_the_mean >= 2 * settings.min_revs
    kept &= table["degree"].between(settings.min_coupling, settings.max_coupling)
    table = _descending(table[kept], "degree", "average-revs")
    thresholds = worded(
        command="-n, -m, -i, -x and -s",
        python="min_revs, min_shared_revs, min_coupling, max_coupling and max_changeset_size",
    )
    return emptied(table, f"No pair passes the thresholds {thresholds}.")


def _sum_of_coupling(rows: pd.DataFrame, settings: Settings) -> pd.DataFrame:
    rows = rows.assign(others=_commit_sizes(rows) - 1)
    table = _per(rows, "entity", {"soc": ("others", "sum")})
    table = _descending(table[table["soc"] > settings.min_revs], "soc", "entity")
    return emptied(table, f"No sum is above {option('min_revs', flag='-n')}.")


def _communication(rows: pd.DataFrame, _: Settings) -> pd.DataFrame:
    met = _meetings(rows["author"], rows["entity"], 1)
    met["average"] = (met.pop("of_a") + met.pop("of_b") + 1) // 2
    met["strength"] = 100 * met["shared"] // met["average"]
    from_a = met.rename(columns={"a": "author", "b": "peer"})
    from_b = met.rename(columns={"b": "author", "a": "peer"})
    return _descending(pd.concat([from_a, from_b]), "strength", "author")


def _summary(rows: pd.DataFrame, _: Settings) -> pd.DataFrame:
    values = {
        "commits": rows["rev"].nunique(),
        "entities": rows["entity"].nunique(),
        "entities-changed": len(rows),
        "authors": rows["author"].nunique(),
    }
    return pd.DataFrame(
        {"statistic": [f"number-of-{name}" for name in values], "value": list(values.values())}
    )


def _effort(rows: pd.DataFrame) -> pd.DataFrame:
    table = rows.groupby(["entity", "author"], as_index=False, sort=False).agg(
        **{"author-revs": ("rev", "size")}
    )
    table["total-revs"] = table.groupby("entity")["author-revs"].transform("sum")
    return table.sort_values(["entity", "author-revs"], ascending=[True, False], kind="stable")


def _fragmentation(rows: pd.DataFrame, _: Settings) -> pd.DataFrame:
    effort = _effort(rows)
    columns = {"squares": ("squares", "sum"), "total-revs": ("total-revs", "first")}
    table = _per(effort.assign(squares=effort["author-revs"] ** 2), "entity", columns)
    whole = table["total-revs"] ** 2
    table.insert(1, "fractal-value", _ratios(whole - table.pop("squares"), whole))
    return _descending(table, "fractal-value", "total-revs")


def _main_developer(shares: pd.DataFrame, measure: str, name: str) -> pd.DataFrame:
    """Each entity's author with the most of ``measure``; of equals, the first in ``shares``."""
    shares = shares.assign(total=shares.groupby("entity")[measure].transform("sum"))
    best = _descending(shares, measure).drop_duplicates("entity").sort_values("entity")
    best = best[["entity", "author", measure, "total"]].assign(
        ownership=_ratios(best[measure], best["total"])
    )
    return best.set_axis(["entity", "main-dev", name, f"total-{name}", "ownership"], axis=1)


def _ownership(rows: pd.DataFrame) -> pd.DataFrame:
    return (
        rows.groupby(["entity", "author"], as_index=False, sort=False)
        .agg(**_LINES)
        .sort_values("entity", kind="stable")
    )


def _churn(rows: pd.DataFrame, key: str) -> pd.DataFrame:
    return _per(rows, key, _LINES | {"commits": ("rev", "nunique")})


def _age(rows: pd.DataFrame, settings: Settings) -> pd.DataFrame:
    now = dt.datetime.now(dt.UTC).replace(tzinfo=None)
    try:
        if settings.today is not None:
            now = dt.datetime.strptime(settings.today, "%Y-%m-%d")
    except ValueError:
        raise CochangeError(
            f"Cannot read the date {settings.today!r} of {option('age_time_now', flag='-d')}. "
            "Write it as 2021-06-08."
        ) from None
    dates = pd.to_datetime(rows["date"], format="%Y-%m-%d")
    last = dates[dates < now].groupby(rows["entity"]).max()
    last_month_unfinished = np.minimum(last.dt.day, pd.Timestamp(now).days_in_month) > now.day
    months = (now.year - last.dt.year) * 12 + now.month - last.dt.month - last_month_unfinished
    return months.rename("age-months").reset_index().sort_values("age-months", kind="stable")


def _messages(rows: pd.DataFrame, settings: Settings) -> pd.DataFrame:
    if settings.expression is None:
        name = option("expression_to_match", flag="-e")
        raise CochangeError(
            f"The messages analysis needs a regular expression. Give one with {name}."
        )
    if len(rows) and (rows["message"] == "-").all():
        raise CochangeError("This log holds no messages. Write it in the git format, not git2.")
    hits = Searcher().search(expression(settings.expression), rows["message"].tolist())
    found = np.array(list(map(bool, hits)), bool)
    return _descending(
        _per(rows[found], "entity", {"matches": ("rev", "size")}), "matches", "entity"
    )


_REVS = {"n-revs": ("rev", "size")}
ANALYSES: dict[str, Callable[[pd.DataFrame, Settings], pd.DataFrame]] = {
    "abs-churn": lambda rows, _: _churn(rows, "date"),
    "age": _age,
    "author-churn": lambda rows, _: _churn(rows, "author"),
    "authors": lambda rows, _: _descending(
        _per(rows, "entity", {"n-authors": ("author", "nunique")} | _REVS), "n-authors", "n-revs"
    ),
    "communication": _communication,
    "coupling": _coupling,
    "entity-churn": lambda rows, _: _descending(_churn(rows, "entity"), "added"),
    "entity-effort": lambda rows, _: _effort(rows),
    "entity-ownership": lambda rows, _: _ownership(rows),
    "fragmentation": _fragmentation,
    "identity": lambda rows, _: rows.astype("str").fillna("-"),
    "main-dev": lambda rows, _: _main_developer(_ownership(rows)[::-1], "added", "added"),
    "main-dev-by-revs": lambda rows, _: _main_developer(_effort(rows), "author-revs", "added"),
    "messages": _messages,
    "refactoring-main-dev": lambda rows, _: _main_developer(
        _ownership(rows)[::-1], "deleted", "removed"
    ),
    "revisions": lambda rows, _: _descending(_per(rows, "entity", _REVS), "n-revs"),
    "soc": _sum_of_coupling,
    "summary": _summary,
}


@public
def maat(
    log: File,
    analysis: str = "authors",
    *,
    min_revs: int = 5,
    min_shared_revs: int = 5,
    min_coupling: int = 30,
    max_coupling: int = 100,
    max_changeset_size: int = 30,
    group: File | None = None,
    team_map_file: File | None = None,
    temporal_period: int | None = None,
    age_time_now: str | None = None,
    expression_to_match: str | None = None,
    verbose_results: bool = False,
    input_encoding: str | None = None,
) -> pd.DataFrame:
    """One of code-maat's analyses of a git log. The options are named after its flags.

    Parameters
    ----------
    log
        A file from ``git log --numstat --date=short --pretty=format:--%h--%ad--%aN --no-renames``.
    analysis
        abs-churn, age, author-churn, authors, communication, coupling, entity-churn, entity-effort,
        entity-ownership, fragmentation, identity, main-dev, main-dev-by-revs, messages,
        refactoring-main-dev, revisions, soc or summary.
    min_revs, min_shared_revs
        The least mean number of revisions of a coupled pair, and the fewest shared ones.
    min_coupling, max_coupling
        The least and the highest degree of coupling, in percent.
    max_changeset_size
        Coupling leaves out larger commits.
    group, team_map_file
        A file of lines "folder => name" or "^regex$ => name", and a CSV of author and team.
    temporal_period
        Treat each rolling run of this many days as one commit.
    age_time_now
        The date that ages are measured from; today by default.
    expression_to_match
        The regular expression of the messages analysis.
    verbose_results
        Add the counts behind each degree of coupling.
    input_encoding
        The log's encoding, such as Shift_JIS. UTF-8, UTF-16 and Windows-1252 need none.

    Returns
    -------
    DataFrame
        With the columns of code-maat's CSV.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import cochange as cc
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     log = pathlib.Path(folder, "git.log")
    ...     _ = log.write_text("--a1b2c3d--2021-06-08--Ada Lovelace\\n3\\t1\\tmain.c\\n")
    ...     cc.maat(log, "revisions").to_dict("records")
    [{'entity': 'main.c', 'n-revs': 1}]
    """
    if analysis not in ANALYSES:
        raise CochangeError(
            f"There is no analysis {analysis!r}. Choose from {', '.join(ANALYSES)}."
        )
    require_at_least(1, temporal_period=temporal_period)
    rows = read_rows(
        log, groups=group, days=temporal_period, teams=team_map_file, encoding=input_encoding
    )
    settings = Settings(
        min_revs=min_revs,
        min_shared_revs=min_shared_revs,
        min_coupling=min_coupling,
        max_coupling=max_coupling,
        max_changeset_size=max_changeset_size,
        expression=expression_to_match,
        today=age_time_now,
        verbose=verbose_results,
    )
    return ANALYSES[analysis](rows, settings).reset_index(drop=True)
