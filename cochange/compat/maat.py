"""code-maat's analyses, with its columns, thresholds and rounding. Ties, which it leaves to chance, go by name."""

from __future__ import annotations

import datetime as dt
import decimal
import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from cochange.analysis.incidence import count_pairs, emptied
from cochange.common.errors import CochangeError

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


def _meetings(
    members: pd.Series, places: pd.Series, at_least: int
) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    """Each two members (a, b) with how many places they share, and how many places each is in."""
    member, names = members.factorize(sort=True)
    place = places.factorize()[0]
    shape = (len(names), place.max(initial=0) + 1)
    matrix = sparse.csr_array((np.ones(len(member), "int32"), (member, place)), shape).minimum(1)
    a, b, shared = count_pairs(matrix, at_least)
    order = np.lexsort((b, a))
    a, b, own = a[order], b[order], np.diff(matrix.indptr).astype("int64")
    return pd.DataFrame({"a": names[a], "b": names[b], "shared": shared[order]}), own[a], own[b]


def _coupling(rows: pd.DataFrame, settings: Settings) -> pd.DataFrame:
    small = rows[rows.groupby("rev")["entity"].transform("size") <= settings.max_changeset_size]
    met, first, second = _meetings(small["entity"], small["rev"], max(settings.min_shared_revs, 1))
    table = pd.DataFrame(
        {
            "entity": met["a"],
            "coupled": met["b"],
            "degree": 200 * met["shared"] // (first + second),
            "average-revs": (first + second + 1) // 2,
            "first-entity-revisions": first,
            "second-entity-revisions": second,
            "shared-revisions": met["shared"],
        }
    )
    kept = (first + second >= 2 * settings.min_revs) & table["degree"].between(
        settings.min_coupling, settings.max_coupling
    )
    table = _descending(table[kept], "degree", "average-revs").iloc[
        :, : None if settings.verbose else 4
    ]
    return emptied(table, "No pair passes the thresholds -n, -m, -i, -x and -s.")


def _soc(rows: pd.DataFrame, settings: Settings) -> pd.DataFrame:
    table = _per(
        rows.assign(others=rows.groupby("rev")["entity"].transform("size") - 1),
        "entity",
        {"soc": ("others", "sum")},
    )
    return emptied(
        _descending(table[table["soc"] > settings.min_revs], "soc", "entity"), "No sum is above -n."
    )


def _communication(rows: pd.DataFrame, _: Settings) -> pd.DataFrame:
    met, first, second = _meetings(rows["author"], rows["entity"], 1)
    met["average"] = (first + second + 1) // 2
    met["strength"] = 100 * met["shared"] // met["average"]
    both = pd.concat(
        [
            met.rename(columns=dict(zip(order, ("author", "peer"), strict=True)))
            for order in ("ab", "ba")
        ]
    )
    return _descending(both, "strength", "author")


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
        now = now if settings.today is None else dt.datetime.strptime(settings.today, "%Y-%m-%d")
    except ValueError:
        raise CochangeError(
            f"Cannot read the date {settings.today!r} of -d. Write it as 2021-06-08."
        ) from None
    dates = pd.to_datetime(rows["date"], format="%Y-%m-%d")
    last = dates[dates < now].groupby(rows["entity"]).max()
    short = np.minimum(last.dt.day, pd.Timestamp(now).days_in_month) > now.day
    months = (now.year - last.dt.year) * 12 + now.month - last.dt.month - short
    return months.rename("age-months").reset_index().sort_values("age-months", kind="stable")


def _messages(rows: pd.DataFrame, settings: Settings) -> pd.DataFrame:
    if settings.expression is None:
        raise CochangeError("The messages analysis needs a regular expression. Give one with -e.")
    if len(rows) and (rows["message"] == "-").all():
        raise CochangeError("This log holds no messages. Write it in the git format, not git2.")
    try:
        pattern = re.compile(settings.expression)
    except re.error as error:
        raise CochangeError(
            f"-e {settings.expression!r} is no regular expression: {error}."
        ) from None
    found = np.array([bool(pattern.search(message)) for message in rows["message"].tolist()], bool)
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
    "soc": _soc,
    "summary": _summary,
}
