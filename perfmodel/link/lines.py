"""An IR graph's cost by source line, and through blame by person."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
import pandas as pd

from cochange import History, blame_lines
from cochange.code.outlines import Outline, outlines
from cochange.common.errors import CochangeError, with_notes
from cochange.common.notes import notes_of
from cochange.common.schemas import make_table
from cochange.common.wording import counted, listing
from perfmodel.link.people import file_facts
from perfmodel.link.sources.paths import FileIndex
from perfmodel.link.tables import LINE_LINKS, UNMAPPED


def link_lines(costs: pd.DataFrame, history: History) -> pd.DataFrame:
    """`LINE_LINKS` for a table from `cost_graph`."""
    paths, notes = _find_paths(costs, history)
    table = _by_line(costs)
    table["path"] = table["source_file"].map(paths).astype("str").fillna(UNMAPPED)
    if history.has_contents:
        table, blame_notes = _with_blame(table, history)
        notes += blame_notes
    else:
        notes.append("Blame needs the repository itself, so only the files' owners are given.")
    table = _with_file_owners(table, history, paths.values())

    table = make_table(LINE_LINKS, table.reindex(columns=list(LINE_LINKS))).fillna({"function": ""})
    table["ask"] = table["owner"].where(table["owner_active"].fillna(False), table["ask"])
    order = ["share", "path", "line", "operator", "source_file"]
    table = table.sort_values(order, ascending=[False, True, True, True, True], ignore_index=True)
    if "seconds" in costs:
        notes.append("Times are predicted, and seconds_lost is what fusion would save.")
    else:
        notes.append("IR holds no times, so shares are of FLOPs. Give --machine to predict times.")
    return with_notes(table, *notes_of(costs), *notes)


def _find_paths(costs: pd.DataFrame, history: History) -> tuple[dict[str, str], list[str]]:
    """The History's path for each file name in the IR that has just one, and notes on the rest."""
    recorded = sorted(costs["source_file"].dropna().unique())
    if not recorded:
        raise CochangeError(
            "This IR names no source lines. Dump it again with its metadata or debug locations."
        )
    index = FileIndex(history)
    paths = {}
    absent = []
    notes = []
    for name in recorded:
        files = index.ending_like(name)
        if not files:
            absent.append(name)
        elif len(files) == 1:
            paths[name] = files[0]
        else:
            notes.append(
                f"{name} could be any of {listing(files)}. Leave the others out with --exclude."
            )
    if absent:
        notes.append(f"No file of {history.name} matches {listing(absent)}.")
    if unplaced := int(costs["source_file"].isna().sum()):
        notes.append(f"The IR gives no source line for {counted(unplaced, 'operator')}.")
    return paths, notes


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


def _with_blame(table: pd.DataFrame, history: History) -> tuple[pd.DataFrame, list[str]]:
    """The table with each line's function, last author and commit; and notes on those without."""
    outline_of = outlines(history, table["path"])
    readable = table["path"].isin(list(outline_of))
    places = table.loc[readable, ["path", "line"]].dropna().drop_duplicates()
    lengths = places["path"].map({path: outline.lines for path, outline in outline_of.items()})
    exists = (places["line"] > 0) & (places["line"] <= lengths)
    beyond_the_end = [f"{path}:{line}" for path, line in places[~exists].to_numpy()]

    places = places[exists]
    functions = [_function_at(outline_of[path], line) for path, line in places.to_numpy()]
    places = places.assign(function=functions)
    places = places.merge(_last_changes(places, history), on=["path", "line"], how="left")

    notes = []
    if beyond_the_end:
        notes.append(
            "These lines are not in their files, so the IR is of another revision (add #REV): "
            f"{listing(beyond_the_end)}."
        )
    if unowned := int(places["owner"].isna().sum()):
        notes.append(
            f"Blame names nobody for {counted(unowned, 'line')}: "
            "a bot wrote them, or the history is partial."
        )
    return table.merge(places, on=["path", "line"], how="left"), notes


def _function_at(outline: Outline, line: int) -> str:
    span = outline.at(line)
    return span.name if span else ""


def _last_changes(places: pd.DataFrame, history: History) -> pd.DataFrame:
    """path, line, commit, owner, owner_active. Of a commit's co-authors, the first is the owner."""
    wanted = {}
    for path, lines in places.groupby("path")["line"]:
        wanted[str(path)] = [range(line, line + 1) for line in lines]
    blamed = blame_lines(history, wanted, skip_chores=True).drop_duplicates(["path", "line"])
    names = {"author": "owner", "active": "owner_active", "hash": "commit"}
    return blamed.rename(columns=names).drop(columns="share")


def _with_file_owners(table: pd.DataFrame, history: History, paths: Iterable[str]) -> pd.DataFrame:
    facts = file_facts(history, paths)[["owner", "owner_share", "hotspot_score", "ask"]]
    facts = facts.rename(columns={"owner": "file_owner", "owner_share": "file_owner_share"})
    return table.join(facts, on="path")
