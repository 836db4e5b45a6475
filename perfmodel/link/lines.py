"""An IR graph's cost by source line, and through blame by person."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
import pandas as pd

from cochange import History
from cochange.code.outlines import outlines
from cochange.common.errors import CochangeError
from cochange.common.notes import note
from cochange.common.schemas import make_table
from cochange.common.wording import counted, listing, option, worded
from perfmodel.link.authors import LINE, credits_of, people_of
from perfmodel.link.people import file_facts
from perfmodel.link.sources.paths import FileIndex
from perfmodel.link.tables import LINE_LINKS, UNMAPPED


def link_lines(costs: pd.DataFrame, history: History) -> pd.DataFrame:
    """`LINE_LINKS` for a table from `cost_graph`."""
    paths = _find_paths(costs, history)
    table = _by_line(costs)
    table["path"] = table["source_file"].map(paths).astype("str").fillna(UNMAPPED)
    order = ["share", "path", "line", "operator", "source_file"]
    table = table.sort_values(order, ascending=[name != "share" for name in order])
    table = _with_file_owners(_with_people(table, history), history, paths.values())
    if "seconds" in costs:
        note("Times are predicted, and seconds_lost is what fusion would save.")
    else:
        note(
            f"IR holds no times, so shares are of FLOPs. Give {option('machine')} to predict times."
        )
    table = make_table(LINE_LINKS, table.reindex(columns=list(LINE_LINKS)))
    return table.fillna({"function": ""}).reset_index(drop=True)


def _find_paths(costs: pd.DataFrame, history: History) -> dict[str, str]:
    """The History's path for each file name in the IR that has just one."""
    recorded = sorted(costs["source_file"].dropna().unique())
    if not recorded:
        raise CochangeError(
            "This IR names no source lines. Dump it again with its metadata or debug locations."
        )
    index = FileIndex(history)
    paths = {}
    absent = []
    for name in recorded:
        files = index.ending_like(name)
        if not files:
            absent.append(name)
        elif len(files) == 1:
            paths[name] = files[0]
        else:
            note(
                f"{name} could be any of {listing(files)}. Leave the others out with "
                f"{worded(command='--exclude', python='cochange.select')}."
            )
    if absent:
        note(f"No file of {history.name} matches {listing(absent)}.")
    if unplaced := int(costs["source_file"].isna().sum()):
        note(f"The IR gives no source line for {counted(unplaced, 'operator')}.")
    return paths


def _by_line(costs: pd.DataFrame) -> pd.DataFrame:
    """The costs summed for each operator and source line."""
    if "seconds" in costs:
        saved_by_fusion = (costs["seconds"] - costs["fused_seconds"]).clip(lower=0)
        costs = costs.assign(seconds_lost=saved_by_fusion)
    else:
        costs = costs.assign(seconds=np.nan, seconds_lost=np.nan)
    costs = costs.rename(columns={"source_line": "line"})
    groups = costs.groupby(["operator", "source_file", "line"], dropna=False)
    table = groups[["flops", "bytes", "seconds", "seconds_lost"]].sum(min_count=1)
    measure = "seconds" if table["seconds"].notna().any() else "flops"
    cost = table[measure].astype(float)
    return table.assign(count=groups.size(), share=cost / cost.sum()).reset_index()


def _with_people(table: pd.DataFrame, history: History) -> pd.DataFrame:
    """The table with each line's function, last author and commit, and who to ask."""
    places = table[table["path"] != UNMAPPED]
    if places.empty:
        return table
    if history.has_contents:
        places = _in_functions(places, history)
    credits = credits_of(places, history)
    rows, equally = places.index.to_series(), pd.Series(1.0, places.index)
    of_lines = credits[credits["circle"] == LINE]
    wrote = people_of(of_lines, rows, equally, history)
    unowned = places[~places.index.isin(wrote.index)].dropna(subset="line")
    if history.has_contents and len(unowned):
        lines = counted(len(unowned.drop_duplicates(["path", "line"])), "line")
        note(f"Blame names nobody for {lines}: a bot wrote them, or the history is partial.")
    return table.join(wrote[["owner", "owner_active"]]).assign(
        function=places.get("function"),
        commit=of_lines.groupby("place")["hash"].first(),
        ask=people_of(credits, rows, equally, history)["ask"],
    )


def _in_functions(places: pd.DataFrame, history: History) -> pd.DataFrame:
    """The places with the function around each line, and without the lines that do not exist."""
    outline_of = outlines(history, places["path"])
    rows: list[tuple] = []
    beyond_the_end = {}
    for path, line in places[["path", "line"]].to_numpy():
        if path not in outline_of or pd.isna(line):
            rows.append((path, None, "", None, None))
        elif not 0 < line <= outline_of[path].lines:
            beyond_the_end[f"{path}:{line}"] = True
            rows.append((path, None, "", None, None))
        elif span := outline_of[path].at(line):
            rows.append((path, line, span.name, span.lines[0], span.lines[-1]))
        else:
            rows.append((path, line, "", None, None))
    if beyond_the_end:
        note(
            "These lines are not in their files, so the IR is of another revision (add #REV): "
            f"{listing(list(beyond_the_end))}."
        )
    return pd.DataFrame(rows, places.index, ["path", "line", "function", "first_line", "last_line"])


def _with_file_owners(table: pd.DataFrame, history: History, paths: Iterable[str]) -> pd.DataFrame:
    facts = file_facts(history, paths)[["owner", "owner_share", "hotspot_score"]]
    facts = facts.rename(columns={"owner": "file_owner", "owner_share": "file_owner_share"})
    return table.join(facts, on="path")
