"""Coarser units: components for files, teams for people, and tickets or days for commits."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from cochange.classify.roles import set_aside
from cochange.common.defaults import DEPTH
from cochange.common.errors import CochangeError, counted, require_at_least, warn
from cochange.common.patterns import matches
from cochange.common.schemas import make_table
from cochange.history import ALIASES, CHANGES, COMMITS, CREDITS, FILES, MERGE_CHANGES, History
from cochange.mining.identity.people import find_person, rename_authors
from cochange.reshape.groupfiles import read_components, read_teams

Components = str | os.PathLike[str] | Mapping[str, str | Iterable[str]]
TOP = "(top)"
OTHER = "(other)"


def _rules(components: Components) -> list[tuple[str, str]]:
    if not isinstance(components, Mapping):
        return read_components(components)
    return [
        (name, g)
        for name, globs in components.items()
        for g in ([globs] if isinstance(globs, str) else globs)
    ]


def component_names(
    paths: pd.Series, *, depth: int = DEPTH, components: Components | None = None
) -> list[str]:
    """Each path's component: that of the first glob that it matches, or else its folder cut to ``depth`` levels."""
    codes, unique = paths.factorize()
    distinct = unique.tolist()
    if components is None:
        require_at_least(1, depth=depth)
        names = np.array(
            ["/".join(path.split("/")[:-1][:depth]) or TOP for path in distinct], dtype=object
        )
    else:
        names = np.full(len(distinct), OTHER, dtype=object)
        for name, glob in reversed(_rules(components)):
            names[matches(distinct, glob)] = name
    return names[codes].tolist()


def _summed(changes: pd.DataFrame, files: pd.DataFrame) -> pd.DataFrame:
    """One row for each commit and file, where regrouping has made several."""
    groups = changes.groupby(["commit", "file"])
    table = groups.agg(
        status=("status", "min"), edited=("edited", "any")
    )  # an A among them makes it an A
    table = table.join(groups[["added", "deleted"]].sum(min_count=1)).reset_index()
    return make_table(
        CHANGES,
        table.assign(path=files["path"].array.take(table["file"].to_numpy()), old_path=None),
    )


def _stepped(history: History, step: str, **changed: object) -> History:
    provenance = replace(history.provenance, steps=(*history.provenance.steps, step), **changed)  # type: ignore[arg-type]
    return replace(history, provenance=provenance)


def by_component(
    history: History, *, depth: int | None = None, components: Components | None = None
) -> History:
    """A History whose files are components: folders of ``depth`` levels (2 by default), or named sets of globs.

    ``components`` is a file (see the manual) or a mapping from name to globs; the first match wins, and other files
    make up ``(other)``. A file brings its whole history to the component that its last name lies in. A component's
    size leaves out the files that `hotspots` sets aside. The cap on commit size still counts files.
    """
    if depth is not None and components is not None:
        raise CochangeError("Give depth or components, not both.")
    depth = DEPTH if depth is None else depth
    old = history.files
    names = pd.Series(component_names(old["path"], depth=depth, components=components), dtype="str")
    if components is not None and (
        idle := [n for n in dict(_rules(components)) if n not in set(names)]
    ):
        warn(f"No file belongs to {', '.join(idle)}. Check the patterns, and their order.")
    groups = old.assign(path=names, lines=old["lines"].mask(set_aside(history)[0], 0)).groupby(
        "path"
    )
    files = groups[["alive"]].any().join(groups["lines"].sum(min_count=1)).reset_index()
    files = make_table(
        FILES, files.assign(file=files.index, kind="text", marked="", complexity=None)
    )
    changes = history.changes.assign(file=groups.ngroup().to_numpy()[history.changes["file"]])
    first = changes["commit"] == changes.groupby("file")["commit"].transform("min")
    changes = _summed(
        changes.assign(status=np.where(first & (changes["status"] == "A"), "A", "M")), files
    )
    rule = (
        f"folders of depth {depth}"
        if components is None
        else f"globs; {(names[old['alive']] == OTHER).sum():,} match none"
    )
    step = f"Grouped {counted(old['alive'].sum(), 'file')} into {counted(files['alive'].sum(), 'component')} ({rule})."
    history = replace(
        history, files=files, changes=changes, merge_changes=make_table(MERGE_CHANGES)
    )
    return _stepped(history, step, unit="component", has_merges=False)


def by_team(history: History, teams: str | os.PathLike[str] | Mapping[str, str]) -> History:
    """A History whose authors are teams, from a CSV or a mapping of author (any alias or address) to team.

    Someone who is in no team stays under their own name.
    """
    team_of: dict[str, str] = {}
    unknown = []
    for name, team in (teams if isinstance(teams, Mapping) else read_teams(teams)).items():
        people = find_person(history, name)
        unknown += [name] * (not people)
        for person in sorted(people):
            if team_of.setdefault(person, team) != team:
                raise CochangeError(
                    f"{person} is in both {team_of[person]} and {team}, under two aliases. Keep one."
                )
    if unknown:
        more = f" and {len(unknown) - 5:,} more" if len(unknown) > 5 else ""
        warn(f"Not in this history, though listed in a team: {', '.join(unknown[:5])}{more}.")
    alone = len(set(history.credits["author"].unique()) - team_of.keys())
    step = f"Put {counted(len(team_of), 'person', 'people')} into {counted(len(set(team_of.values())), 'team')}"
    if alone:
        warn(f"In no team, and so listed by name: {counted(alone, 'person', 'people')}.")
    return _stepped(
        rename_authors(history, team_of, aliases=make_table(ALIASES)), f"{step}; {alone:,} in none."
    )


def _tickets(commits: pd.DataFrame, ticket: str) -> list[str | None]:
    try:
        pattern = re.compile(ticket)
    except re.error as error:
        raise CochangeError(
            f"The ticket pattern {ticket!r} is no regular expression: {error}."
        ) from None
    found = (
        pattern.search(message)
        for message in (commits["subject"] + "\n" + commits["body"]).tolist()
    )
    return [(match[match.lastindex or 0] or None) if match else None for match in found]


def group_commits(history: History, *, ticket: str | None = None) -> History:
    """A History in which related commits are one: those of one author on one UTC day, or those of one ticket.

    ``ticket`` is a regular expression, such as ``r"PROJ-\\d+"``; its first match in a message names the commit's
    ticket, and a commit with none stays alone. A group takes the hash, date and message of its last commit.
    """
    old = history.commits
    if ticket is None:
        keys = old["author"] + old["time"].dt.strftime("\n%Y-%m-%d")
    else:
        keys = pd.Series(_tickets(old, ticket), dtype="str")
        if keys.isna().all():
            warn(
                f"No commit message matches the ticket pattern {ticket!r}, so no commits were grouped."
            )
    keys = keys.where((old["parents"] < 2) & ~old["ignored"])
    last = old["commit"].groupby(keys).transform("max").fillna(old["commit"]).to_numpy("int64")
    leaders, group = np.unique(last, return_inverse=True)
    changes = _summed(
        history.changes.assign(commit=group[history.changes["commit"]]), history.files
    )
    edited = np.bincount(changes["commit"][changes["edited"]], minlength=len(leaders))
    size = np.maximum(
        edited, old["size"].groupby(group).max().to_numpy()
    )  # a selection hides some of the files
    credits = history.credits.assign(commit=group[history.credits["commit"]])
    credits = credits.groupby(["commit", "author"], as_index=False)["share"].sum()
    credits["share"] /= credits.groupby("commit")["share"].transform("sum")
    history = replace(
        history,
        commits=make_table(
            COMMITS, old.take(leaders).assign(commit=np.arange(len(leaders)), size=size)
        ),
        changes=changes,
        credits=make_table(CREDITS, credits),
        merge_changes=make_table(MERGE_CHANGES),
    )
    rule = "author and day" if ticket is None else f"ticket, {ticket}"
    step = f"Grouped {counted(len(old), 'commit')} into {len(leaders):,} (by {rule})."
    return _stepped(history, step, has_merges=False, grouped=True)
