"""What a library's conventions say about a route."""

from __future__ import annotations

from typing import NamedTuple, Protocol

from perfmodel.link.sources.routes import Route
from perfmodel.link.sources.rules import Target


class Answer(NamedTuple):
    """The code that runs, which is none if that cannot be told; and other places worth a look."""

    files: tuple[Target, ...]
    others: tuple[Target, ...] = ()


class Conventions(Protocol):
    """One library's sources, indexed."""

    def answer(self, route: Route) -> Answer | None:
        """None leaves the route to the search by name."""


def one_of(targets: list[Target]) -> Answer:
    """The first target if all are in one file. Else none is chosen, and all are shown."""
    if len({target.path for target in targets}) == 1:
        return Answer((targets[0],))
    return Answer((), tuple(dict.fromkeys(targets)))
