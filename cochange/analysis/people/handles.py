"""Who the owners in a CODEOWNERS file are. git knows names and addresses, and no user names."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

import pandas as pd

from cochange.history import History
from cochange.mining.identity.people import find_person, folded
from cochange.reshape.teams import members

_NOREPLY = re.compile(
    r"(?:\d+\+)?([^@]+)@users\.noreply\.github\.com|\d+-([^@]+)@users\.noreply\..*"
)
_REQUEST = r"^Merge pull request #\d+ from ([\w-]+)/"
_LEAST_OF_A_FORK = 0.8  # of its pull requests are by its owner, unless it is an organization's


def _key(name: str) -> str:
    return folded(name).replace(" ", "")


def _owners_of_forks(history: History) -> Iterator[tuple[str, str]]:
    """(user name, person), from the merges of pull requests and the commits that they brought."""
    commits, grouping = history.commits, history.grouping
    merges = commits[commits["parents"] > 1].drop_duplicates("hash").set_index("hash")
    logins = merges["subject"].str.extract(_REQUEST)[0].str.lower()
    brought = grouping.join(commits[["author", "parents"]], on="commit").query("parents < 2")
    brought = brought.assign(login=logins.reindex(brought["change"]).array)
    shares = (
        brought.drop_duplicates("change").groupby("login")["author"].value_counts(normalize=True)
    )
    return iter(shares.index[shares >= _LEAST_OF_A_FORK])


class Handles:
    """Turns ``@user``, ``@org/team`` and addresses into the History's people, and back."""

    def __init__(self, history: History, memberships: list[tuple[str, str]]) -> None:
        self._history = history
        everyone = {*history.credits["author"].unique(), *history.commits["author"].unique()}
        self._proven: dict[str, set[str]] = defaultdict(set)  # by user name
        self._alike: dict[str, set[str]] = defaultdict(set)  # by name, or by mailbox
        self._teams: dict[str, set[str]] = defaultdict(set)
        self._spelling: dict[str, str] = {}  # how to write each person in a rule

        aliases = history.aliases[history.aliases["author"].isin(everyone)].sort_values("commits")
        for login, person in _owners_of_forks(history):  # not to spell by: it may be a project's
            self._proven[login].add(person)
        logins = []
        for person, name, email in aliases[["author", "name", "email"]].to_numpy().tolist():
            self._alike[_key(name)].add(person)
            if noreply := _NOREPLY.fullmatch(email.lower()):
                logins.append((noreply[1] or noreply[2], person))
            elif "@" in email:
                self._alike[_key(email.partition("@")[0])].add(person)
                self._spelling[person] = email
        for login, person in logins:
            self._proven[login].add(person)
            self._spelling[person] = f"@{login}"
        if history.aliases.empty:  # as after by_team, whose authors are the teams
            memberships = [*memberships, *((team, team) for team in everyone)]
        for cell, team in memberships:
            self._teams[team.lower().lstrip("@")].update(*members(history, cell).values())
        self._known: dict[str, set[str]] = {}
        self.prefer(team for _, team in memberships if team.startswith("@"))

    def people(self, owner: str) -> set[str]:
        """The people whom an owner stands for; nobody if we cannot tell."""
        if owner not in self._known:
            self._known[owner] = self._identify(owner)
        return self._known[owner]

    def _identify(self, owner: str) -> set[str]:
        if not owner.startswith("@"):
            return find_person(self._history, f"<{owner}>")
        name = owner.lower().lstrip("@")
        last = name.rpartition("/")[2]
        namesakes = (people for team, people in self._teams.items() if _key(team) == _key(last))
        if team := self._teams.get(name) or next(namesakes, None):
            return team
        if "/" in name or owner.startswith("@@"):
            return set()
        alike = self._alike.get(_key(name), set())
        return self._proven.get(name, set()) | (alike if len(alike) == 1 else set())

    def prefer(self, owners: Iterable[str]) -> None:
        """Spell people as these owners do: as their team, or else by their user name."""
        for owner in sorted(set(owners), key=lambda owner: ("/" in owner, owner[0] == "@", owner)):
            self._spelling |= dict.fromkeys(self.people(owner), owner)

    def spelled(self, people: pd.Index) -> list[str]:
        """As owners in a rule. Those with no user name or address are left out."""
        return list(dict.fromkeys(filter(None, map(self._spelling.get, people))))
