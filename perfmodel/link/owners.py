"""The link: from operators through files and functions to the people who know them."""

from __future__ import annotations

from dataclasses import replace

import pandas as pd

from cochange import History
from cochange.common.errors import CochangeError, with_notes
from cochange.common.notes import notes_of
from cochange.common.schemas import make_table
from cochange.common.sources import PREFIX, data_folder
from perfmodel.ir.costing import cost_graph
from perfmodel.ir.graph import Graph
from perfmodel.link.attribution import ROW, attribute
from perfmodel.link.functions import with_function_owners
from perfmodel.link.lines import link_lines
from perfmodel.link.people import file_facts, require_files
from perfmodel.link.revisions import other_revision_notes
from perfmodel.link.sources.maps import SUFFIX, MapSource, OperatorMap, read_map
from perfmodel.link.sources.search import map_operators
from perfmodel.link.tables import LINKS, RECURRING, UNMAPPED
from perfmodel.logs.reading import read_calls
from perfmodel.profiles.reading import ProfileSource, read_profile
from perfmodel.roofline import Roofline, fit_roofline
from perfmodel.schema import CALLS
from perfmodel.units import duration


def link_owners(
    calls: pd.DataFrame | Graph,
    history: History,
    *,
    map: MapSource | None = None,
    roofline: Roofline | None = None,
    profile: ProfileSource | None = None,
) -> pd.DataFrame:
    """Where time is lost, in which files and functions, and who to ask.

    Each call's time is split among its files, so ``seconds`` adds up to the log's total. Time that
    was tied to no file has the path ``(unmapped)``. The row with most recurring loss comes first.

    Parameters
    ----------
    calls
        From `read_calls`, or already judged by `Roofline.assess`. A graph or its `cost_graph`
        gives one row for each operator and source line, whose ``owner`` last changed that line.
    history
        From `cochange.mine`: the history of the code that ran.
    map
        A map file, ``example:NAME`` or an `OperatorMap`. By default the repository is searched
        (`map_operators`), and an example uses its own map.
    roofline
        What lost time is measured against. By default, the one fitted to the calls.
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
    >>> import cochange as cc
    >>> import perfmodel as pm
    >>> links = pm.link_owners(pm.read_calls("example:zendnn"), cc.mine("example:zendnn"))
    >>> print(f"{links['seconds'].sum():.3f} s in {links['path'].nunique()} files")
    1.016 s in 5 files
    """
    require_files(history)
    if isinstance(calls, Graph):
        calls = cost_graph(calls)
    columns = set(calls.columns) if isinstance(calls, pd.DataFrame) else set()
    if {"source_file", "source_line"} <= columns:
        if map is not None or profile is not None:
            raise CochangeError(
                "IR names its own source lines, so it takes no map and no profile. Leave them out."
            )
        return link_lines(calls, history)

    is_assessed = {"seconds_lost", *CALLS} <= columns
    if is_assessed and roofline is None:
        assessed = calls
    else:
        calls = read_calls(calls)
        roofline = roofline or fit_roofline(calls)
        assessed = roofline.assess(calls)
    operator_map = default_map(calls, history) if map is None else read_map(map)
    if operator_map is None:
        raise CochangeError(
            f"{history.name} is a saved history, which holds no sources to search. "
            "Give the repository itself, or a map file with --map."
        )
    links = link_assessed(assessed, history, operator_map, profile=profile)
    return with_notes(links, *other_revision_notes(calls, history), _one_off_note(links))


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
    for path in sorted(data_folder().glob(f"*{SUFFIX}")):
        shipped = read_map(PREFIX + path.name.removesuffix(SUFFIX))
        if revisions <= set(shipped.revisions.values()):
            return replace(shipped, name=f"the map {shipped.name}")
    return None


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
    notes = notes_of(assessed) + notes_of(table)
    if history is not None:
        facts = file_facts(history, set(table["path"]) - {UNMAPPED})
        table = table.join(facts, on="path")
        notes += notes_of(facts)

    table = make_table(LINKS, table.reindex(columns=list(LINKS)))
    order = [RECURRING, "seconds", *ROW]
    table = table.sort_values(order, ascending=[name in ROW for name in order], ignore_index=True)
    table.attrs = {"caveat": operator_map.note}
    table = with_notes(table, *notes)
    if history is not None and history.has_contents:
        return with_function_owners(table, history)
    return table
