"""Joining what the readers found in many files into one table of results."""

from __future__ import annotations

from array import array
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping
from itertools import count
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from cochange.common.notes import note
from cochange.common.schemas import make_table
from cochange.common.wording import counted
from perfmodel.regressions.hashes import is_hash
from perfmodel.regressions.readers.contents import DIRTY, PUBLISHED, Contents, Row, Run
from perfmodel.regressions.readers.namesakes import suffixed, tells_apart, with_one_unit_each
from perfmodel.regressions.tables import (
    DATE_COLUMNS,
    RESULTS,
    as_category,
    only_rows,
    same_text,
    whole_results,
)

_NUMBERS = ("value", "samples", "spread", "loops")


class _Codes:
    """A column of recurring values, held as one number a row."""

    def __init__(self) -> None:
        self.code_of: dict[Any, int] = defaultdict(count().__next__)
        self.codes = array("i")

    def extend(self, values: Iterable[Hashable]) -> None:
        self.codes.extend(map(self.code_of.__getitem__, values))

    def column(self, texts: Iterable[object] | None = None) -> pd.Series:
        """The values, or a text for each of the distinct ones, row by row."""
        distinct = pd.Series(map(str, self.code_of if texts is None else texts), dtype="category")
        return pd.Series(distinct.array.take(np.asarray(self.codes)))


class _Rows:
    """Rows of many files, held compactly."""

    def __init__(self) -> None:
        self.texts = {name: _Codes() for name in Row._fields if name not in _NUMBERS}
        self.numbers = {name: array("d") for name in _NUMBERS}

    def extend(self, columns: Mapping[str, Any]) -> None:
        for name, column in columns.items():
            if name in _NUMBERS:
                self.numbers[name].frombytes(np.asarray(column, float).tobytes())
            else:
                self.texts[name].extend(column)

    def table(self) -> pd.DataFrame:
        """The rows as results, with the columns ``second_best`` and one for each trait."""
        runs, traits = self.texts["run"], self.texts["traits"]
        columns: dict[str, Any] = {name: np.asarray(self.numbers[name]) for name in _NUMBERS}
        for name in ("benchmark", "unit", "version"):
            columns[name] = self.texts[name].column()
        for name in set(Run._fields) - set(DATE_COLUMNS):
            columns[name] = runs.column(getattr(run, name) for run in runs.code_of)
        for name in DATE_COLUMNS:
            dates = as_dates([getattr(run, name) for run in runs.code_of])
            columns[name] = dates.take(np.asarray(runs.codes))
        columns |= {"seconds": columns["value"], "failed": np.isnan(columns["value"])}
        results = whole_results(pd.DataFrame(columns, copy=False))
        for at in range(max(map(len, traits.code_of))):
            results[f"trait {at}"] = traits.column(
                "".join(one[at : at + 1]) for one in traits.code_of
            )
        return results.assign(second_best=columns["second_best"])


def as_dates(seconds: list[float]) -> pd.api.extensions.ExtensionArray:
    """Dates from seconds since 1970."""
    whole = np.floor(np.array(seconds, dtype=float))
    whole[np.abs(whole) > 2**33] = np.nan
    return pd.to_datetime(whole, unit="s", utc=True).astype(RESULTS["time"]).array


class Gathering:
    """The results of all files so far, in their order."""

    def __init__(self) -> None:
        self._tables: list[pd.DataFrame] = []
        self._rows = _Rows()
        self._left_out: Counter[str] = Counter()
        self._benchmark_code: dict[str, str] = {}

    def add(self, contents: Contents, commit: str = "") -> None:
        """Take over a file's contents. ``commit`` is for those that record none."""
        rows = contents.rows
        if commit:
            rows = [
                row._replace(run=row.run._replace(commit=row.run.commit or commit)) for row in rows
            ]
        self._rows.extend(dict(zip(Row._fields, zip(*rows, strict=True), strict=False)))
        self._rows.extend(contents.columns)
        while contents.tables:
            self._end_rows()
            table = contents.tables.pop(0)
            if "commit" not in table:
                table["commit"] = same_text(commit, len(table))
            if len(table):
                self._tables.append(whole_results(table))
        self._left_out.update(contents.left_out)
        self._benchmark_code |= contents.benchmark_code

    def _end_rows(self) -> None:
        if self._rows.numbers["value"]:
            self._tables.append(self._rows.table())
            self._rows = _Rows()

    def left_out_note(self) -> str:
        counts = [f"{number:,} that {why}" for why, number in (+self._left_out).most_common()]
        return f"Values left out: {'; '.join(counts)}." if counts else ""

    def table(self) -> pd.DataFrame:
        """All the results, with each series under a name of its own. Ask only once."""
        self._end_rows()
        if not self._tables:
            return make_table(RESULTS)
        results = _joined(self._tables)
        results["commit"] = as_category(results["commit"].map(_plain_commit))
        results["benchmark"] = with_one_unit_each(results)
        for name in sorted(name for name in results if name.startswith("trait")):
            trait = results.pop(name)
            if (is_parted := tells_apart(results, trait)).any():
                results["benchmark"] = suffixed(results["benchmark"], trait.where(is_parted))
        if "second_best" in results:
            results = self._without_second_best(results, results.pop("second_best"))
        if failed := int(results["failed"].sum()):
            note(f"Kept without a value: {counted(failed, 'result')} that failed.")
        results.attrs = {"benchmark_code": self._benchmark_code}
        return results

    def _without_second_best(self, results: pd.DataFrame, why: pd.Series) -> pd.DataFrame:
        is_kept = np.ones(len(results), bool)
        for reason in {DIRTY, PUBLISHED} & set(why.cat.categories):
            where = results["environment"]
            if reason == PUBLISHED:  # the site spells the rest of an environment in its own way
                where = where.map(lambda name: name.partition("/")[0])
            keys = [results["commit"], results["benchmark"], where]
            has_better = (why == "").groupby(keys, observed=True).transform("any")
            gives_way = (has_better & (why == reason)).to_numpy()
            self._left_out[reason] += int(gives_way.sum())
            is_kept &= ~gives_way
        if (is_kept & (why == DIRTY)).any():
            note("Some commits were run only with uncommitted changes in the working tree.")
        return only_rows(results, is_kept)


def _joined(tables: list[pd.DataFrame]) -> pd.DataFrame:
    """One table, which empties the list. A column that only some have is empty in the others."""
    if len(tables) == 1:
        return tables.pop()
    sizes = [len(table) for table in tables]
    columns = {}
    for name in dict.fromkeys(name for table in tables for name in table):
        parts = [
            table.pop(name) if name in table else same_text("", size)
            for table, size in zip(tables, sizes, strict=True)
        ]
        if RESULTS.get(name, "category") == "category":
            columns[name] = union_categoricals(parts, sort_categories=True)
        else:
            columns[name] = pd.concat(parts, ignore_index=True)
    tables.clear()
    return pd.DataFrame(columns, copy=False)


def _plain_commit(commit: str) -> str:
    return commit.lower() if is_hash(commit.lower()) else commit
