"""Coarser units: components for files, teams for people, and tickets or days for commits."""

from __future__ import annotations

import itertools
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeGuard

import numpy as np
import pandas as pd

from cochange.classify.roles import role_of, roles, set_aside
from cochange.common.defaults import DEPTH
from cochange.common.errors import CochangeError, require_at_least
from cochange.common.notes import warn
from cochange.common.patterns import Searcher, as_list, expression, matches
from cochange.common.public import public
from cochange.common.schemas import make_table
from cochange.common.sources import locate
from cochange.common.textfiles import read_text
from cochange.common.wording import counted, listing
from cochange.history import (
    ALIASES,
    CHANGES,
    COMMITS,
    CREDITS,
    FILES,
    MERGE_CHANGES,
    REVIEWS,
    History,
    HistorySource,
    as_history,
    regrouped,
)
from cochange.mining.identity.people import find_person, rename_authors
from cochange.mining.identity.reviews import reviews
from cochange.reshape.codeowners import HOSTS, MOST_CHARACTERS, Matcher, host_of, parse_rules
from cochange.reshape.configuration import reshaped
from cochange.reshape.groupfiles import File, composed, listed_globs, read_components, read_teams

Components = str | os.PathLike[str] | Mapping[str, str | Iterable[str]]
TOP = "(top)"
OTHER = "(other)"
_DEEPEST_MODULES = 10


def _rules(components: Components, paths: list[str]) -> list[tuple[str, list[str]]]:
    """(component, globs), the first to be tried first. A component's adjacent rows are one rule."""
    rows = []
    if isinstance(components, Mapping):
        rows = [(name, glob) for name, globs in components.items() for glob in as_list(globs)]
    elif not _is_codeowners(components):  # whose idle rules are for `codeowners` to show
        for name, cell in read_components(components):
            globs = listed_globs(cell)
            is_one_path = len(globs) > 1 and matches(paths, cell).any()
            rows += [(name, glob) for glob in ([cell] if is_one_path else globs)]
    return [
        (name, [composed(glob) for _, glob in adjacent])
        for name, adjacent in itertools.groupby(rows, key=lambda row: row[0])
    ]


def warn_of_idle_patterns(history: History, components: Components | None) -> None:
    """Name each pattern that matches no file."""
    if components is None:
        return
    paths = list(map(composed, history.files["path"].tolist()))
    idle = [
        f"{glob!r} ({name})"
        for name, globs in _rules(components, paths)
        for glob in globs
        if not matches(paths, glob.removeprefix("!")).any()
    ]
    if idle:
        warn(f"No file matches {listing(idle)}. Patterns are in gitignore style.")


def _folder(path: str, depth: int) -> str:
    folders = path.split("/")[:-1]
    return "/".join(folders[:depth]) or TOP


def _least_depth(paths: pd.Series, weights: np.ndarray) -> int:
    """The least depth, from 2, that leaves no subfolders in a module with over half the weight."""
    for depth in range(DEPTH, _DEEPEST_MODULES):
        folders = np.array([_folder(path, depth) for path in paths], object)
        shares = pd.Series(weights).groupby(folders).transform("sum") / max(weights.sum(), 1)
        if not ((shares > 0.5).to_numpy() & (paths.str.count("/") > depth).to_numpy()).any():
            return depth
    return _DEEPEST_MODULES


def balanced_depth(history: History) -> int:
    """The default depth of modules: deep enough to divide the folder with most edits to code."""
    edited = history.changes["file"][history.changes["edited"]]
    edits = np.bincount(edited, minlength=len(history.files))
    is_code = roles(history) == "code"
    counts = is_code if is_code.any() else history.files["alive"].to_numpy()
    return _least_depth(history.files["path"][counts], edits[counts])


def _is_codeowners(components: Components) -> TypeGuard[File]:
    return not isinstance(components, Mapping) and "codeowners" in Path(components).name.lower()


def _by_owners(paths: list[str], file: File) -> list[str]:
    """Each path's owners in a CODEOWNERS file, as the name of a component."""
    place = locate(file).path.absolute()
    text = read_text(place, limit=MOST_CHARACTERS)
    host = host_of(str(place), text, paths)
    rules = parse_rules(text, host)
    if skipped := [str(rule.line) for rule in rules if rule.fault]:
        warn(f"{HOSTS[host]} skips these lines of {place.name}, and so do we: {listing(skipped)}.")
    matcher = Matcher(sorted(paths), host)
    owners = dict(zip(matcher.paths, matcher.owners(rules), strict=True))
    return [" ".join(owners[path]) or OTHER for path in paths]


def component_names(
    paths: pd.Series, *, depth: int | None = None, components: Components | None = None
) -> list[str]:
    """Each path's component: by the first glob that it matches, or its folder at ``depth``.

    With neither, the depth is chosen as in `balanced_depth`, from these paths alone.
    """
    codes, unique = paths.factorize()
    distinct = unique.tolist()
    if components is None:
        require_at_least(1, depth=depth)
        if depth is None:
            code = paths[np.array([role_of(path) == "code" for path in paths], bool)]
            depth = _least_depth(code, np.ones(len(code)))
        names = np.array([_folder(path, depth) for path in distinct], dtype=object)
    elif _is_codeowners(components):
        names = np.array(_by_owners(distinct, components), dtype=object)
    else:
        names = np.full(len(distinct), OTHER, dtype=object)
        distinct = list(map(composed, distinct))
        for name, globs in reversed(_rules(components, distinct)):
            names[matches(distinct, globs)] = name
    return names[codes].tolist()


def _summed(changes: pd.DataFrame, files: pd.DataFrame) -> pd.DataFrame:
    """One row for each commit and file, where regrouping has made several."""
    groups = changes.groupby(["commit", "file"])
    # "A" sorts first, so an addition among the changes makes their sum one.
    table = groups.agg(status=("status", "min"), edited=("edited", "any"))
    table = table.join(groups[["added", "deleted"]].sum(min_count=1)).reset_index()
    paths = files["path"].array.take(table["file"].to_numpy())
    return make_table(CHANGES, table.assign(path=paths, old_path=None))


def _with_step(history: History, step: str) -> History:
    steps = (*history.provenance.steps, step)
    return replace(history, provenance=replace(history.provenance, steps=steps))


def _warn_of_empty_components(components: Components, names: pd.Series) -> None:
    used = set(names)
    empty = [name for name in dict(_rules(components, [])) if name not in used]
    if empty:
        warn(f"No file belongs to {', '.join(empty)}. Check the patterns, and their order.")


def _component_tables(history: History, names: pd.Series) -> tuple[pd.DataFrame, pd.DataFrame]:
    """``files`` and ``changes``, with each file put into the component that ``names`` gives it."""
    aside = set_aside(history)
    groups = history.files.assign(path=names, lines=history.files["lines"].mask(aside, 0))
    by_name = groups.groupby("path")
    files = by_name[["alive"]].any().join(by_name["lines"].sum(min_count=1)).reset_index()
    files = files.assign(file=files.index, kind="text", marked="", complexity=None)
    files = make_table(FILES, files)

    component_of = by_name.ngroup().to_numpy()
    changes = history.changes.assign(file=component_of[history.changes["file"]])
    is_first = changes["commit"] == changes.groupby("file")["commit"].transform("min")
    changes["status"] = np.where(is_first & (changes["status"] == "A"), "A", "M")
    return files, _summed(changes, files)


@public
def by_component(
    history: HistorySource, *, depth: int | None = None, components: Components | None = None
) -> History:
    """A History whose files are components: folders, or named sets of globs.

    A file brings its whole history to the component that its last name lies in. A component's size
    leaves out the files that `hotspots` sets aside. The cap on commit size still counts files.

    Parameters
    ----------
    history
        A source, or a History from `mine`.
    depth
        How many folder levels make a component. By default 2, or as many more as divide a folder
        that has most of the edits to code, such as src/package/.
    components
        A file (see the manual) or a mapping from name to globs, instead of ``depth``. The first
        match wins, and other files make up ``(other)``. A CODEOWNERS file groups files by owner.

    Returns
    -------
    History
        Each row of its ``files`` is a component.

    Examples
    --------
    >>> import cochange as cc
    >>> parts = cc.by_component(cc.mine("example:flexflow"), components={"ops": "src/ops/"})
    >>> parts.files["path"].tolist()
    ['(other)', 'ops']
    """
    history = as_history(history)
    if depth is not None and components is not None:
        raise CochangeError("Give depth or components, not both.")
    again = partial(by_component, depth=depth, components=components)
    depth = balanced_depth(history) if depth is None else depth
    alive = history.files["alive"]
    name_of = component_names(history.files["path"], depth=depth, components=components)
    names = pd.Series(name_of, dtype="str")
    if components is None:
        rule = f"folders of depth {depth}"
    else:
        warn_of_idle_patterns(history, components)
        _warn_of_empty_components(components, names)
        rule = f"globs; {(names[alive] == OTHER).sum():,} match none"
    files, changes = _component_tables(history, names)
    grouped = replace(
        history,
        files=files,
        changes=changes,
        merge_changes=make_table(MERGE_CHANGES),
        provenance=replace(history.provenance, unit="component", has_merges=False),
    )
    made = counted(files["alive"].sum(), "component")
    grouped = regrouped(grouped, file_of=pd.Index(files["path"]).get_indexer(names))
    step = f"Grouped {counted(alive.sum(), 'file')} into {made} ({rule})."
    return reshaped(history, _with_step(grouped, step), again)


def members(history: History, cell: str) -> dict[str, set[str]]:
    """Each name in a cell, and the people whom it names. "Lovelace, Ada" is one name."""
    found = {}
    for entry in filter(None, map(str.strip, re.split(r"[;|\n]", cell))):
        people = find_person(history, entry)
        if "," in entry and (not people or entry.count("<") > 1):
            names = filter(None, map(str.strip, entry.split(",")))
            several = {name: find_person(history, name) for name in names}
            if any(several.values()):
                found.update(several)
                continue
        found[entry] = people
    return found


def _teams_of_people(history: History, listed: Mapping[str, str]) -> dict[str, str]:
    """Person → team, from a list that names people by any alias or address."""
    team_of: dict[str, str] = {}
    unknown = []
    for cell, team in listed.items():
        named = members(history, cell)
        unknown += [name for name, people in named.items() if not people]
        for person in sorted(set().union(*named.values())):
            if team_of.setdefault(person, team) != team:
                raise CochangeError(
                    f"{person} is in both {team_of[person]} and {team}, under two aliases. "
                    "Keep one."
                )
    if unknown:
        warn(f"Not in this history, though listed in a team: {listing(unknown)}.")
    return team_of


@public
def by_team(history: HistorySource, teams: str | os.PathLike[str] | Mapping[str, str]) -> History:
    """A History whose authors are teams. Someone who is in no team stays under their own name.

    Parameters
    ----------
    history
        A source, or a History from `mine`.
    teams
        A CSV or a mapping of author (any alias or address) to team.

    Returns
    -------
    History
        Its ``credits`` go to teams.

    Examples
    --------
    >>> import cochange as cc
    >>> history = cc.mine("example:flexflow")
    >>> everyone = dict.fromkeys(history.credits["author"], "core")
    >>> cc.owners(cc.by_team(history, everyone))["author"].unique().tolist()
    ['core']
    """
    history = as_history(history)
    listed = teams if isinstance(teams, Mapping) else read_teams(teams, with_addresses=True)
    team_of = _teams_of_people(history, listed)
    alone = len(set(history.credits["author"].unique()) - team_of.keys())
    if alone:
        warn(f"In no team, and so listed by name: {counted(alone, 'person', 'people')}.")
    people = counted(len(team_of), "person", "people")
    step = f"Put {people} into {counted(len(set(team_of.values())), 'team')}; {alone:,} in none."
    reviewed = replace(history, reviews=reviews(history))
    in_teams = _with_step(rename_authors(reviewed, team_of, aliases=make_table(ALIASES)), step)
    return reshaped(history, in_teams, partial(by_team, teams=listed))


def _tickets(commits: pd.DataFrame, ticket: str) -> pd.Series:
    """The ticket that each commit's message names, if any."""
    messages = (commits["subject"] + "\n" + commits["body"]).tolist()
    hits = Searcher().search(expression(ticket), messages)
    found = pd.Series([hit and (hit[hit.lastindex or 0] or None) for hit in hits], dtype="str")
    if found.isna().all():
        warn(
            f"No commit message matches the ticket pattern {ticket!r}, so no commits were grouped."
        )
    return found


def _grouped_credits(credits: pd.DataFrame, group_of: np.ndarray) -> pd.DataFrame:
    credits = credits.assign(commit=group_of[credits["commit"]])
    credits = credits.groupby(["commit", "author"], as_index=False)["share"].sum()
    credits["share"] /= credits.groupby("commit")["share"].transform("sum")
    return make_table(CREDITS, credits)


def _grouped_reviews(rows: pd.DataFrame, group_of: np.ndarray) -> pd.DataFrame:
    return make_table(REVIEWS, rows.assign(commit=group_of[rows["commit"]]).drop_duplicates())


@public
def group_commits(history: HistorySource, *, ticket: str | None = None) -> History:
    r"""A History in which related commits are one: an author's of one UTC day, or a ticket's.

    A group takes the hash, date and message of its last commit.

    Parameters
    ----------
    history
        A source, or a History from `mine`.
    ticket
        A regular expression, such as ``r"PROJ-\d+"``. Its first match in a message names the
        commit's ticket, and a commit with none stays alone.

    Returns
    -------
    History
        Each row of its ``commits`` is a group.

    Examples
    --------
    >>> import cochange as cc
    >>> history = cc.mine("example:flexflow")
    >>> len(cc.group_commits(history).commits) < len(history.commits)
    True
    """
    history = as_history(history)
    old = history.commits
    if ticket is None:
        keys = old["author"] + old["time"].dt.strftime("\n%Y-%m-%d")
        rule = "author and day"
    else:
        keys = _tickets(old, ticket)
        rule = f"ticket, {ticket}"
    keys = keys.where((old["parents"] < 2) & ~old["ignored"])
    last_of_group = old["commit"].groupby(keys).transform("max").fillna(old["commit"])
    leaders, group_of = np.unique(last_of_group.to_numpy("int64"), return_inverse=True)

    changes = history.changes.assign(commit=group_of[history.changes["commit"]])
    changes = _summed(changes, history.files)
    edited = np.bincount(changes["commit"][changes["edited"]], minlength=len(leaders))
    largest_member = old["size"].groupby(group_of).max().to_numpy()
    size = np.maximum(edited, largest_member)  # a selection hides some of the files
    commits = old.take(leaders).assign(commit=np.arange(len(leaders)), size=size)
    grouped = replace(
        history,
        commits=make_table(COMMITS, commits),
        changes=changes,
        credits=_grouped_credits(history.credits, group_of),
        reviews=_grouped_reviews(reviews(history), group_of),
        merge_changes=make_table(MERGE_CHANGES),
        provenance=replace(history.provenance, has_merges=False, grouped=True),
    )
    step = f"Grouped {counted(len(old), 'commit')} into {len(leaders):,} (by {rule})."
    grouped = _with_step(regrouped(grouped, commit_of=group_of), step)
    return reshaped(history, grouped, partial(group_commits, ticket=ticket))
