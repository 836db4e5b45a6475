"""The link: from operators through files and functions to the people who know them."""

from __future__ import annotations

from dataclasses import replace

import pandas as pd

from cochange import History, blame_lines
from cochange.common.errors import CochangeError, counted, notes_of, with_notes
from cochange.common.examples import PREFIX, data_folder
from cochange.common.schemas import make_table
from perfmodel.ir.costing import cost_graph
from perfmodel.ir.graph import Graph
from perfmodel.link.attribution import ROW, attribute, listing
from perfmodel.link.lines import link_lines
from perfmodel.link.people import file_facts, require_files
from perfmodel.link.sources.maps import SUFFIX, MapSource, OperatorMap, read_map
from perfmodel.link.sources.outlines import outlines
from perfmodel.link.sources.search import map_operators
from perfmodel.link.tables import LINKS, UNMAPPED
from perfmodel.logs.reading import read_calls
from perfmodel.roofline import Roofline, fit_roofline
from perfmodel.schema import CALLS

MAX_BLAMED_FILES = 20
"""Functions' owners are found in this many files, those with the most lost time. Blame takes up to seconds a file."""


def default_map(calls: pd.DataFrame, history: History) -> OperatorMap | None:
    """A search's result if the sources are at hand; else the example's own map, if the History is an example."""
    if history.has_contents:
        return map_operators(calls, history)
    revisions = {source.revision for source in history.provenance.sources}
    for path in sorted(data_folder().glob(f"*{SUFFIX}")):
        shipped = read_map(PREFIX + path.name.removesuffix(SUFFIX))
        if revisions <= set(shipped.revisions.values()):
            return replace(shipped, name=f"the map {shipped.name}")
    return None


def _with_function_owners(table: pd.DataFrame, history: History) -> pd.DataFrame:
    """Name the function where a map gave only a line, and ask its most knowledgeable active author if there is one."""
    placed = table[(table["function"] != "") | table["line"].notna()]
    paths = (
        placed.groupby("path")[["seconds_lost", "seconds"]]
        .sum()
        .sort_values(["seconds_lost", "seconds"], ascending=False)
        .index
    )
    known = outlines(history, paths[:MAX_BLAMED_FILES])
    spans = {}
    for row in placed[placed["path"].isin(list(known))].itertuples():
        line = None if pd.isna(row.line) else int(row.line)
        named = known[row.path].named(row.function, line) if row.function else []
        spans[row.Index] = named or list(filter(None, [known[row.path].at(line or 0)]))
    wanted: dict[str, list[range]] = {}
    for at, found in spans.items():
        wanted.setdefault(table.at[at, "path"], []).extend(span.lines for span in found)
    blamed = blame_lines(
        history, {path: list(dict.fromkeys(ranges)) for path, ranges in wanted.items()}
    )
    for at, found in spans.items():
        lines = blamed[
            (blamed["path"] == table.at[at, "path"])
            & blamed["line"].isin([n for s in found for n in s.lines])
        ]
        people = lines.groupby("author").agg(share=("share", "sum"), active=("active", "first"))
        people = people.sort_values("share", ascending=False, kind="stable")
        if found and not table.at[at, "function"]:
            table.at[at, "function"] = found[0].name
        if len(people):
            table.at[at, "function_owner"] = people.index[0]
            table.at[at, "function_owner_share"] = people["share"].iloc[0] / lines["line"].nunique()
        if len(active := people.index[people["active"].to_numpy(bool)]):
            table.at[at, "ask"] = active[0]
    if failed := sorted({path for path, ranges in wanted.items() if ranges} - set(blamed["path"])):
        with_notes(
            table, f"git blame failed on {listing(failed)}: the clone lacks earlier versions."
        )
    skipped = len(paths) - MAX_BLAMED_FILES
    return with_notes(
        table,
        f"Functions' owners were not looked up in the last {counted(skipped, 'file')}."
        * (skipped > 0),
    )


def link_assessed(
    assessed: pd.DataFrame, history: History | None, operator_map: OperatorMap
) -> pd.DataFrame:
    """The link table of calls whose lost time is known. Without a History, it names files and no people."""
    table = attribute(assessed, history, operator_map)
    notes = notes_of(assessed) + notes_of(table)
    if history is not None:
        facts = file_facts(history, set(table["path"]) - {UNMAPPED})
        table, notes = table.join(facts, on="path"), notes + notes_of(facts)
    table = make_table(LINKS, table.reindex(columns=list(LINKS)))
    order = ["seconds_lost", "seconds", *ROW]
    table = table.sort_values(order, ascending=[name in ROW for name in order], ignore_index=True)
    table.attrs = {"caveat": operator_map.note}
    with_notes(table, *notes)
    return (
        _with_function_owners(table, history)
        if history is not None and history.has_contents
        else table
    )


def link_owners(
    calls: pd.DataFrame | Graph,
    history: History,
    *,
    map: MapSource | None = None,
    roofline: Roofline | None = None,
) -> pd.DataFrame:
    """Where time is lost, in which files and functions, and who to ask; the most lost time first.

    Each call's time is split among its files, so ``seconds`` adds up to the log's total. Time that was tied to no file
    has the path ``(unmapped)``.

    Parameters
    ----------
    calls
        From `read_calls`, or already judged by `Roofline.assess`. A graph or its `cost_graph` gives one row for
        each source line, whose ``owner`` last changed that line.
    map
        A map file, ``example:NAME`` or an `OperatorMap`. By default the repository is searched (`map_operators`), and
        an example uses its own map.
    roofline
        What lost time is measured against. By default, the one fitted to the calls.

    Returns
    -------
    operator, implementation, dtype, path, function, line, evidence
    seconds, share, seconds_lost, efficiency, flops, bytes
    owner, owner_share, owner_active
        The author of most of the file's commits.
    function_owner, function_owner_share
        Who last changed most of the function's lines. Only if the repository is at hand.
    ask
        The active person who knows the function best, or else the file. Missing if all have gone.
    authors, minor_contributors, fragmentation, active_share, hotspot_score, commits, lines, churn
        As in `cochange.knowledge` and `cochange.hotspots`.
    changes_with
        The files that are in at least a quarter of this one's commits, beyond chance.
    """
    require_files(history)
    calls = cost_graph(calls) if isinstance(calls, Graph) else calls
    columns = set(calls.columns) if isinstance(calls, pd.DataFrame) else set()
    if {"source_file", "source_line"} <= columns:
        if map is not None:
            raise CochangeError(
                "IR names its own source lines, so it takes no map. Leave the map out."
            )
        return link_lines(calls, history)
    if roofline is None and {"seconds_lost", *CALLS} <= columns:
        assessed = calls
    else:
        calls = read_calls(calls)
        roofline = roofline or fit_roofline(calls)
        assessed = roofline.assess(calls)
    operator_map = default_map(calls, history) if map is None else read_map(map)
    if operator_map is None:
        raise CochangeError(
            f"{history.name} is a saved history, which holds no sources to search. Give the repository itself, or a "
            "map file with --map."
        )
    return link_assessed(assessed, history, operator_map)
