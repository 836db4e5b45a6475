"""Every analysis of an architecture review, run once with the same options."""

from __future__ import annotations

import functools
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from cochange.analysis.coupling.clusters import cluster_pairs, cluster_summary, folder_agreement
from cochange.analysis.coupling.hidden import label_pairs
from cochange.analysis.coupling.modules import hubs, misplaced, structure_matrix
from cochange.analysis.coupling.pairs import pairs
from cochange.analysis.hotspots import hotspots
from cochange.analysis.people.knowledge import knowledge, truck_factor, what_if
from cochange.analysis.people.owners import owners
from cochange.analysis.prediction.backtest import backtest
from cochange.analysis.trends import (
    Periods,
    coupling_trend,
    crossing_shares,
    hotspot_trend,
    periods,
    timeline,
)
from cochange.classify.roles import roles
from cochange.common.errors import CochangeWarning, counted, notes_of
from cochange.common.pages.page import figure
from cochange.common.process import other_core
from cochange.history import History
from cochange.plot.explorer import without_set_aside
from cochange.reshape.groups import Components

BACKTEST_QUERIES = 80
_LONG_HISTORY = 5000


@dataclass(frozen=True)
class Options:
    """The options of `cochange.report`."""

    min_shared: int
    max_files: int
    depth: int
    components: Components | None
    compare: str | None
    functions: int
    without: tuple[str, ...]
    cache: bool

    @property
    def modules(self) -> dict[str, Any]:
        """The keywords that say what a module is."""
        return {"depth": self.depth, "components": self.components}


@dataclass(frozen=True)
class Review:
    """The tables that go beside the page, and the few figures and sentences that are in none of them."""

    history: History
    options: Options
    tables: dict[str, pd.DataFrame]
    figures: dict[str, Callable[[], str]]
    shown_pairs: pd.DataFrame  # without the files that are set aside
    at_risk: pd.DataFrame  # knowledge, in the order of the hotspots
    code: pd.Index  # the paths that findings may be about
    agreement: float
    crossing: tuple[float, float]
    leaving: tuple[str, ...]
    periods: Periods
    filtered: list[str]

    @property
    def modules(self) -> str:
        """What a module is, in words."""
        return (
            f"folders of depth {self.options.depth}"
            if self.options.components is None
            else "the given components"
        )

    @property
    def labels(self) -> str:
        """How many pairs have each of `cochange.hidden`'s labels, in words."""
        counts = self.tables["hidden"]["label"].value_counts(sort=False)
        return ", ".join(f"{count:,} {label}" for label, count in counts.items()) or "none"


def _function_tables(
    history: History, paths: list[str], options: Options
) -> dict[str, pd.DataFrame]:
    from cochange.mining.functions.history import mine_functions
    from cochange.mining.functions.parsing import can_parse

    history.require_contents("--functions")
    inside = mine_functions(
        history,
        [path for path in paths if can_parse(path)][: options.functions],
        cache=options.cache,
    )
    found = pairs(inside, min_shared=options.min_shared, max_files=options.max_files)
    spots = hotspots(inside)
    spots.attrs["notes"] = tuple(
        note for note in inside.provenance.notes if note not in history.provenance.notes
    )
    return {"function_hotspots": spots, "function_pairs": found}


@contextmanager
def _quietly() -> Iterator[None]:
    """The page itself says why a table is empty, so the analyses need not warn."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", CochangeWarning)
        yield


@_quietly()
def _backtest(history: History, max_files: int) -> pd.DataFrame:
    return backtest(
        history, queries=BACKTEST_QUERIES, max_files=max_files, contents=False
    )  # for the time it takes


def gather(history: History, options: Options) -> Review:
    """Run the analyses."""
    return _gather(history, options, periods(history, options.compare))


@_quietly()
def _gather(history: History, options: Options, compared: Periods) -> Review:
    modules = options.modules
    cap: dict[str, Any] = {"max_files": options.max_files}
    counts: dict[str, Any] = {"min_shared": options.min_shared, **cap}
    tables = {
        "pairs": pairs(history, **counts),
        "hotspots": hotspots(history),
        "owners": owners(history),
    }
    tables |= {"knowledge": knowledge(history), "timeline": timeline(history, **modules, **cap)}
    shown = without_set_aside(history, tables["pairs"])
    spots, known = tables["hotspots"].set_index("path"), pd.Index(tables["knowledge"]["path"])
    at_risk = tables["knowledge"].take(
        known.get_indexer_for(spots.index[spots.index.isin(known)].unique())
    )
    matrix = structure_matrix(history, **modules, **cap)
    figures = {
        "coupling": figure("cochange.plot.coupling", shown),
        "hotspots": figure("cochange.plot.hotspots", tables["hotspots"], **modules),
        "ownership": figure("cochange.plot.ownership", tables["owners"], at_risk["path"].head(15)),
        "structure_matrix": figure("cochange.plot.structure_matrix", matrix),
        "timeline": figure("cochange.plot.timeline", tables["timeline"]),
    }
    # A long history keeps this process busier than the figures keep the other, which then takes the backtest too.
    begin: Callable[..., Any] = (
        other_core.start if len(history.commits) > _LONG_HISTORY else functools.partial
    )
    tested = begin(
        _backtest, replace(history, commits=history.commits.assign(body="")), options.max_files
    )
    tables |= {"truck_factor": (truck := truck_factor(history)), "clusters": cluster_pairs(shown)}
    if leaving := options.without or tuple(truck["author"][truck["active"]].head(1)):
        tables["what_if"] = what_if(history, leaving)
    if history.has_contents:
        tables["hidden"] = label_pairs(history, shown, options.max_files)
    role = pd.Series(roles(history), history.files["path"])
    code = spots.index.intersection(role.index[role == "code"])
    if options.functions:
        tables |= _function_tables(history, spots.index.tolist(), options)
    commits = dict(zip(spots.index, spots["commits"], strict=True))
    aliases = history.aliases[history.aliases["author"].isin(history.credits["author"].unique())]
    tables |= {
        "cluster_summary": cluster_summary(tables["clusters"], pd.Series(commits), **modules),
        "misplaced": misplaced(history, **modules, **counts).loc[
            lambda table: table["path"].isin(spots.index)
        ],
        "hubs": hubs(shown, **modules),
        "structure_matrix": matrix.reset_index(allow_duplicates=True),
        "hotspot_trend": hotspot_trend(history, at=options.compare, max_files=options.max_files),
        "coupling_trend": without_set_aside(
            history, coupling_trend(history, at=options.compare, **counts)
        ),
        "aliases": aliases[aliases["author"].duplicated(keep=False)],
        "backtest": tested(),
    }
    provenance = history.provenance
    merges, dead = int((history.commits["parents"] > 1).sum()), int((~history.files["alive"]).sum())
    noted = ("pairs", "hotspots", "owners", "function_hotspots")
    filtered = [
        *provenance.steps,
        f"Left out {counted(merges, 'merge')} and {counted(dead, f'deleted {provenance.unit}')}.",
        *(note for name in noted if name in tables for note in notes_of(tables[name])),
        *provenance.notes,
    ]
    return Review(
        history,
        options,
        tables,
        figures,
        shown,
        at_risk,
        code if len(code) else spots.index.unique(),
        folder_agreement(tables["clusters"], **modules),
        crossing_shares(history, compared, **modules, **cap),
        leaving,
        compared,
        list(dict.fromkeys(filtered)),
    )
