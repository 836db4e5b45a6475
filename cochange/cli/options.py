"""The options that say which history a command works on."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

import cochange as cc
from cochange.common.errors import CochangeError

if TYPE_CHECKING:
    from cochange.history import History

Sources = Annotated[
    list[str],
    Parameter(
        name="SOURCE",
        help="A repository path or URL (with #REV), a saved history or git log, or example:NAME.",
    ),
]
MaxFiles = Annotated[
    int, Parameter(help="Leave out commits of more files than this; 0 for no cap.")
]
MinShared = Annotated[int, Parameter(help="The fewest shared commits that make a pair.")]


@Parameter(name="*", group="Grouping")
@dataclass(frozen=True, kw_only=True)
class Grouping:
    """Coarser units than files, people and commits.

    Parameters
    ----------
    depth
        Work on folders of this depth, not on files.
    components
        Work on the components that this file of globs defines, or on the owners of a CODEOWNERS.
    teams
        Work on the teams of this CSV (author, team), not on people.
    tickets
        Treat commits whose messages name the same ticket, by this regular expression, as one.
    author_day
        Treat one author's commits of one day as one.
    """

    depth: int | None = None
    components: Path | None = None
    teams: Path | None = None
    tickets: str | None = None
    author_day: bool = False

    def __post_init__(self) -> None:
        if self.depth is not None and self.components is not None:
            raise CochangeError("Give --depth or --components, not both.")
        if self.tickets is not None and self.author_day:
            raise CochangeError("Give --tickets or --author-day, not both.")

    def apply(self, history: History) -> History:
        """The history in the units that these options name."""
        if self.tickets is not None:
            history = cc.group_commits(history, ticket=self.tickets)
        elif self.author_day:
            history = cc.group_commits(history)
        if self.teams is not None:
            history = cc.by_team(history, self.teams)
        if self.depth is not None or self.components is not None:
            history = cc.by_component(history, depth=self.depth, components=self.components)
        return history


UNGROUPED = Grouping()
