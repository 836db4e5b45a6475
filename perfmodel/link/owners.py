"""The link: from operators through files and functions to the people who know them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, TypeAlias

import pandas as pd

from cochange import History
from cochange.common.arguments import values_in
from cochange.common.errors import CochangeError
from cochange.common.notes import note
from cochange.common.public import public
from cochange.common.schemas import make_table
from cochange.common.sources import SourceName, examples
from cochange.common.wording import option
from cochange.history import HistorySource
from perfmodel.ir.costing import cost_graph
from perfmodel.ir.graph import Graph
from perfmodel.ir.reading import read_graph
from perfmodel.link.attribution import ROW, attribute
from perfmodel.link.functions import with_function_owners
from perfmodel.link.lines import link_lines
from perfmodel.link.people import file_facts
from perfmodel.link.ranking import by_file, by_person
from perfmodel.link.revisions import code_that_ran, note_other_revisions
from perfmodel.link.sources.maps import SUFFIX, MapSource, OperatorMap, read_map
from perfmodel.link.sources.search import map_operators
from perfmodel.link.tables import LINKS, RECURRING, UNMAPPED
from perfmodel.logs.reading import read_calls
from perfmodel.machine import Machine, read_machine
from perfmodel.profiles.reading import ProfileSource, read_profile
from perfmodel.roofline import Roofline
from perfmodel.roofline.fitted import roof_for
from perfmodel.schema import CALLS
from perfmodel.units import duration

CallsOrGraph: TypeAlias = pd.DataFrame | Graph | SourceName | Sequence[SourceName]


@public
def link_owners(
    calls: CallsOrGraph,
    history: HistorySource,
    *,
    by: Literal["operator", "file", "person"] = "operator",
    map: MapSource | None = None,
    roofline: Roofline | None = None,
    machine: Machine | SourceName | None = None,
    profile: ProfileSource | None = None,
) -> pd.DataFrame:
    """Where time is lost, in which files and functions, and who to ask.

    Each call's time is split among its files, so ``seconds`` adds up to the log's total. Time that
    was tied to no file has the path ``(unmapped)``. The row with most recurring loss comes first.

    Parameters
    ----------
    calls
        A log, its calls, or calls already judged by `Roofline.assess`. IR, its graph or its
        `cost_graph` gives one row for each operator and source line, whose ``owner`` last changed
        that line, and whose ``file_owner`` owns its file.
    history
        The code that ran: a History, or a repository, which is read at the commit that the log
        names.
    by
        Sum the rows of a log for each ``"file"``, or for each ``"person"`` to ask.
    map
        A map file, ``example:NAME`` or an `OperatorMap`. By default the repository is searched
        (`map_operators`), and an example uses its own map.
    roofline
        What lost time is measured against. By default, the one fitted to the calls.
    machine
        From `read_machine`, or what it reads. Its roofs bound that fit, and predict IR's times.
    profile
        A profile of the same run (see `read_profile`). It measures how each call's time divides
        among files and functions, which is otherwise a guess.

    Returns
    -------
    operator, implementation, dtype
        The calls.
    path, function, line, evidence
        The code, and the line of source that ties the calls to it.
    seconds, seconds_lost, flops, bytes
        This row's part of the calls' time, of their time above the roof, and of their work.
    seconds_lost_recurring, seconds_lost_once
        The two parts of ``seconds_lost``: what comes again in every step, and warm-up and loading.
    seconds_judged
        The part of ``seconds`` in calls that recur and whose roof is known.
    split
        What that part rests on: ``measured`` by the profile, the ``map``'s weights, an even
        ``guess``, or ``whole`` if the calls have no other file.
    share, efficiency
        ``seconds`` over the log's total, and attainable over actual time in the judged calls;
        both from 0 to 1.
    owner, owner_share, owner_active
        The author of most of the file's commits, their share (0 to 1), and if they still commit.
    function_owner, function_owner_share
        Who last changed most of the function's lines, and their share of those (0 to 1). Only if
        the repository is at hand.
    ask
        The active person who knows the function best, or else the file. Missing if all have gone.
    authors, minor_contributors, fragmentation, active_share, hotspot_score, commits, lines, churn
        As in `cochange.knowledge` and `cochange.hotspots`. Churn is lines added and deleted.
    changes_with
        The files that are in at least a quarter of this one's commits, beyond chance.

    Examples
    --------
    >>> import perfmodel as pm
    >>> links = pm.link_owners("example:zendnn", "example:zendnn")
    >>> print(f"{links['seconds'].sum():.3f} s in {links['path'].nunique()} files")
    1.016 s in 5 files
    """
    if by not in ("operator", "file", "person"):
        raise CochangeError(f"by must be 'operator', 'file' or 'person', not {by!r}.")
    machine = None if machine is None else read_machine(machine)
    operator_map = None if map is None else read_map(map)
    calls = calls_or_costs(calls, machine)
    history = code_that_ran(history, calls)
    if _is_of_ir(calls):
        if map is not None or profile is not None:
            raise CochangeError(
                "IR names its own source lines, so it takes no map and no profile. Leave them out."
            )
        if by != "operator":
            raise CochangeError(f"{option('by', by)} is for timing logs. For IR, leave it out.")
        return link_lines(calls, history)

    assessed = calls
    if not _is_assessed(calls) or roofline is not None or machine is not None:
        calls = read_calls(calls)
        assessed = roof_for(calls, roofline, machine).assess(calls)
    operator_map = operator_map or default_map(calls, history)
    if operator_map is None:
        raise CochangeError(
            f"{history.name} is a saved history, which holds no sources to search. "
            f"Give the repository itself, or a map file with {option('map')}."
        )
    links = link_assessed(assessed, history, operator_map, profile=profile)
    note_other_revisions(calls, history)
    note(_one_off_note(links))
    if by == "operator":
        return links
    return by_file(links) if by == "file" else by_person(links)


def calls_or_costs(source: CallsOrGraph, machine: Machine | None) -> pd.DataFrame:
    """A log's calls, or the costs of IR."""
    if isinstance(source, Graph):
        return cost_graph(source, machine=machine)
    if isinstance(source, pd.DataFrame):
        return source if _is_of_ir(source) or _is_assessed(source) else read_calls(source)
    try:
        return read_calls(source)
    except CochangeError as not_a_log:
        names = values_in(source, "a log")
        if len(names) != 1:
            raise
        try:
            graph = read_graph(names[0])
        except CochangeError:
            raise not_a_log from None
    return cost_graph(graph, machine=machine)


def _is_of_ir(table: pd.DataFrame) -> bool:
    return {"source_file", "source_line"} <= set(table.columns)


def _is_assessed(table: pd.DataFrame) -> bool:
    return {"seconds_lost", *CALLS} <= set(table.columns)


def _one_off_note(links: pd.DataFrame) -> str:
    lost_once = links.groupby("operator")["seconds_lost_once"].sum()
    if not lost_once.sum() > 0:
        return ""
    return (
        f"{duration(links[RECURRING].sum())} of the lost time recurs, and the rows are ranked by "
        f"that. Another {duration(lost_once.sum())} is lost once, in warm-up or loading, "
        f"most of it in {lost_once.idxmax()}."
    )


def default_map(calls: pd.DataFrame, history: History) -> OperatorMap | None:
    """A search's result if the sources are at hand; else, for an example, the map that ships."""
    if history.has_contents:
        return map_operators(calls, history)
    revisions = {source.revision for source in history.provenance.sources}
    for name in examples(SUFFIX):
        shipped = read_map(name)
        if revisions <= set(shipped.revisions.values()):
            return replace(shipped, name=f"the map {shipped.name}")
    return None


@public
def link_assessed(
    assessed: pd.DataFrame,
    history: History | None,
    operator_map: OperatorMap,
    *,
    profile: ProfileSource | None = None,
) -> pd.DataFrame:
    """The link table of calls whose lost time is known. Without a History, it names no people."""
    recorded = None if profile is None else read_profile(profile)
    table = attribute(assessed, history, operator_map, profile=recorded)
    if history is not None:
        facts = file_facts(history, set(table["path"]) - {UNMAPPED})
        table = table.join(facts, on="path")

    table = make_table(LINKS, table.reindex(columns=list(LINKS)))
    order = [RECURRING, "seconds", *ROW]
    table = table.sort_values(order, ascending=[name in ROW for name in order], ignore_index=True)
    if history is not None and history.has_contents:
        return make_table(LINKS, with_function_owners(table, history))
    return table
