"""Every analysis of an architecture review, run once with the same options."""

from __future__ import annotations

import warnings
from dataclasses import dataclass
from typing import Any

import pandas as pd

from cochange.analysis.backtest import backtest
from cochange.analysis.clusters import cluster_pairs, cluster_summary, folder_agreement
from cochange.analysis.hidden import label_pairs
from cochange.analysis.hotspots import hotspots
from cochange.analysis.knowledge import knowledge, truck_factor, what_if
from cochange.analysis.modules import hubs, misplaced, structure_matrix
from cochange.analysis.owners import owners
from cochange.analysis.pairs import pairs
from cochange.analysis.trends import Periods, coupling_trend, crossing_shares, hotspot_trend, periods, timeline
from cochange.errors import CochangeWarning, counted, notes_of
from cochange.history import History
from cochange.mining.snapshot import has_contents
from cochange.plot.explorer import without_set_aside
from cochange.reshape.groups import Components
from cochange.roles import roles

BACKTEST_QUERIES = 80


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
    shown_pairs: pd.DataFrame  # without the files that are set aside
    at_risk: pd.DataFrame  # knowledge, in the order of the hotspots
    code: set[str]  # the paths that findings may be about
    agreement: float
    crossing: tuple[float, float]
    leaving: tuple[str, ...]
    periods: Periods
    filtered: list[str]

    @property
    def modules(self) -> str:
        """What a module is, in words."""
        return f"folders of depth {self.options.depth}" if self.options.components is None else "the given components"

    @property
    def labels(self) -> str:
        """How many pairs have each of `cochange.hidden`'s labels, in words."""
        counts = self.tables["hidden"]["label"].value_counts(sort=False)
        return ", ".join(f"{count:,} {label}" for label, count in counts.items()) or "none"


def _function_tables(history: History, paths: list[str], options: Options) -> dict[str, pd.DataFrame]:
    from cochange.mining.functions import mine_functions
    from cochange.mining.methods import can_parse
    from cochange.mining.snapshot import require_contents

    require_contents(history, "--functions")
    inside = mine_functions(
        history, [path for path in paths if can_parse(path)][: options.functions], cache=options.cache
    )
    found = pairs(inside, min_shared=options.min_shared, max_files=options.max_files)
    spots = hotspots(inside)
    spots.attrs["notes"] = tuple(note for note in inside.provenance.notes if note not in history.provenance.notes)
    return {"function_hotspots": spots, "function_pairs": found}


def gather(history: History, options: Options) -> Review:
    """Run the analyses. The page itself says why a table is empty, so they do not warn."""
    compared = periods(history, options.compare)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", CochangeWarning)
        return _gather(history, options, compared)


def _gather(history: History, options: Options, compared: Periods) -> Review:
    modules = options.modules
    cap: dict[str, Any] = {"max_files": options.max_files}
    counts: dict[str, Any] = {"min_shared": options.min_shared, **cap}
    tables = {"pairs": pairs(history, **counts), "hotspots": hotspots(history), "owners": owners(history)}
    shown = without_set_aside(history, tables["pairs"])
    spots = tables["hotspots"].set_index("path")
    tables |= {"knowledge": knowledge(history), "truck_factor": truck_factor(history), "clusters": cluster_pairs(shown)}
    truck = tables["truck_factor"]
    if leaving := options.without or tuple(truck["author"][truck["active"]].head(1)):
        tables["what_if"] = what_if(history, leaving)
    if has_contents(history):
        tables["hidden"] = label_pairs(history, shown, options.max_files)
    role = pd.Series(roles(history), history.files["path"])
    code = set(role.index[role == "code"]) & set(spots.index) or set(spots.index)
    if options.functions:
        tables |= _function_tables(history, spots.index.tolist(), options)
    commits = dict(zip(spots.index, spots["commits"], strict=True))
    known = pd.Index(tables["knowledge"]["path"])
    aliases = history.aliases[history.aliases["author"].isin(history.credits["author"])]
    tables |= {
        "cluster_summary": cluster_summary(tables["clusters"], pd.Series(commits), **modules),
        "misplaced": misplaced(history, **modules, **counts).loc[lambda table: table["path"].isin(spots.index)],
        "hubs": hubs(shown, **modules),
        "structure_matrix": structure_matrix(history, **modules, **cap).reset_index(allow_duplicates=True),
        "timeline": timeline(history, **modules, **cap),
        "hotspot_trend": hotspot_trend(history, at=options.compare, max_files=options.max_files),
        "coupling_trend": without_set_aside(history, coupling_trend(history, at=options.compare, **counts)),
        "backtest": backtest(history, queries=BACKTEST_QUERIES, max_files=options.max_files),
        "aliases": aliases[aliases["author"].duplicated(keep=False)],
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
        shown,
        tables["knowledge"].take(known.get_indexer_for(spots.index[spots.index.isin(known)].unique())),
        code,
        folder_agreement(tables["clusters"], **modules),
        crossing_shares(history, options.compare, **modules, **cap),
        leaving,
        compared,
        list(dict.fromkeys(filtered)),
    )
