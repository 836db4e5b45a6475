"""Teams in the place of people."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from cochange.common.errors import CochangeError
from cochange.common.notes import warn
from cochange.common.public import public
from cochange.common.schemas import make_table
from cochange.common.wording import counted, listing
from cochange.derived import with_step
from cochange.history import ALIASES, History, HistorySource, as_history
from cochange.mining.identity.people import find_person, rename_authors
from cochange.mining.identity.reviews import reviews
from cochange.reshape.configuration import reshaped
from cochange.reshape.groupfiles import read_teams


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
    in_teams = with_step(rename_authors(reviewed, team_of, aliases=make_table(ALIASES)), step)
    return reshaped(history, in_teams, partial(by_team, teams=listed))
