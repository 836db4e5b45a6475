"""An IR graph's cost by source line, and through blame by person."""

from __future__ import annotations

import numpy as np
import pandas as pd

from cochange import History, blame_lines
from cochange.common.errors import CochangeError, counted, notes_of, with_notes
from cochange.common.schemas import make_table
from perfmodel.link.attribution import listing
from perfmodel.link.people import file_facts
from perfmodel.link.sources.outlines import outlines
from perfmodel.link.sources.paths import FileIndex
from perfmodel.link.tables import LINE_LINKS, UNMAPPED


def _by_line(costs: pd.DataFrame) -> pd.DataFrame:
    timed = "seconds" in costs
    costs = costs.assign(
        seconds=costs["seconds"] if timed else np.nan,
        seconds_lost=(costs["seconds"] - costs["fused_seconds"]).clip(lower=0) if timed else np.nan,
    )
    groups = costs.rename(columns={"source_line": "line"}).groupby(
        ["operator", "source_file", "line"], dropna=False
    )
    table = (
        groups[["flops", "bytes", "seconds", "seconds_lost"]]
        .sum(min_count=1)
        .assign(count=groups.size())
    )
    cost = table["seconds" if table["seconds"].notna().any() else "flops"].astype(float)
    return table.assign(share=cost / cost.sum()).reset_index()


def _with_blame(table: pd.DataFrame, history: History) -> tuple[pd.DataFrame, list[str]]:
    known = outlines(history, table["path"])
    places = table.loc[table["path"].isin(list(known)), ["path", "line"]].dropna().drop_duplicates()
    inside = (places["line"] > 0) & (
        places["line"] <= places["path"].map({p: o.lines for p, o in known.items()})
    )
    beyond = [f"{path}:{line}" for path, line in places[~inside].to_numpy()]
    places = places[inside]
    spans = (known[path].at(line) for path, line in places.to_numpy())
    places = places.assign(function=[span.name if span else "" for span in spans])
    wanted = {
        str(path): [range(at, at + 1) for at in lines]
        for path, lines in places.groupby("path")["line"]
    }
    blamed = blame_lines(history, wanted).drop_duplicates(["path", "line"])
    blamed = blamed.rename(
        columns={"author": "owner", "active": "owner_active", "hash": "commit"}
    ).drop(columns="share")
    places = places.merge(blamed, on=["path", "line"], how="left")
    notes = []
    if beyond:
        notes.append(
            f"These lines are not in their files, so the IR is of another revision (add #REV): {listing(beyond)}."
        )
    if unowned := int(places["owner"].isna().sum()):
        notes.append(
            f"Blame names nobody for {counted(unowned, 'line')}: a bot wrote them, or the history is partial."
        )
    return table.merge(places, on=["path", "line"], how="left"), notes


def link_lines(costs: pd.DataFrame, history: History) -> pd.DataFrame:
    """`LINE_LINKS` for a table from `cost_graph`."""
    recorded = sorted(costs["source_file"].dropna().unique())
    if not recorded:
        raise CochangeError(
            "This IR names no source lines. Dump it again with its metadata or debug locations."
        )
    index = FileIndex(history)
    found = {name: index.ending_like(name) for name in recorded}
    table = _by_line(costs)
    paths = {name: files[0] for name, files in found.items() if len(files) == 1}
    table["path"] = table["source_file"].map(paths).astype("str").fillna(UNMAPPED)
    notes = [
        f"{name} could be any of {listing(files)}. Leave the others out with --exclude."
        for name, files in found.items()
        if len(files) > 1
    ]
    if absent := [name for name, files in found.items() if not files]:
        notes.append(f"No file of {history.name} matches {listing(absent)}.")
    if unplaced := int(costs["source_file"].isna().sum()):
        notes.append(f"The IR gives no source line for {counted(unplaced, 'operator')}.")
    if history.has_contents:
        table, more = _with_blame(table, history)
        notes += more
    else:
        notes.append("Blame needs the repository itself, so only the files' owners are given.")
    facts = file_facts(history, paths.values()).rename(
        columns={"owner": "file_owner", "owner_share": "file_owner_share"}
    )
    table = table.join(facts[["file_owner", "file_owner_share", "hotspot_score", "ask"]], on="path")
    table = make_table(LINE_LINKS, table.reindex(columns=list(LINE_LINKS))).fillna({"function": ""})
    table["ask"] = table["owner"].where(table["owner_active"].fillna(False), table["ask"])
    order = ["share", "path", "line", "operator", "source_file"]
    table = table.sort_values(order, ascending=[False, True, True, True, True], ignore_index=True)
    timed = "Times are predicted, and seconds_lost is what fusion would save."
    untimed = "IR holds no times, so shares are of FLOPs. Give --machine to predict times."
    return with_notes(table, *notes_of(costs), *notes, timed if "seconds" in costs else untimed)
