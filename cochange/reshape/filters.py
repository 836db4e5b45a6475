"""Which commits are of some kinds, have some messages, or are by some people."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from cochange.classify.kinds import kinds
from cochange.classify.settings import CHORES, KINDS, known_name, matching_commits
from cochange.history import History
from cochange.mining.identity.people import find_person


def of_kinds(history: History, names: list[str]) -> np.ndarray:
    """Which commits are of these kinds. ``chore`` stands for every kind of chore."""
    wanted = {known_name(name, (*KINDS, "chore"), "kind") for name in names}
    if "chore" in wanted:
        wanted.update(CHORES)
    return np.isin(kinds(history), list(wanted))


def with_messages(history: History, patterns: list[str]) -> np.ndarray:
    """Which commits have a message that one of these regular expressions finds."""
    return matching_commits(history.commits, patterns)


def people_named(history: History, names: list[str]) -> set[str]:
    """The people with one of these names, aliases or addresses."""
    return {person for name in names for person in find_person(history, name)}


def by_authors(history: History, names: list[str]) -> np.ndarray:
    """Which commits have one of these people as their author."""
    return history.commits["author"].isin(people_named(history, names)).to_numpy(bool)


FILTERS: dict[str, Callable[[History, list[str]], np.ndarray]] = {
    "kinds": of_kinds,
    "messages": with_messages,
    "authors": by_authors,
}
