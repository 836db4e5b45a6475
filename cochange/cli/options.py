"""The options that say which history a command works on."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

import cochange as cc
from cochange.cli.running import say
from cochange.errors import CochangeError

if TYPE_CHECKING:
    from cochange.history import History

Sources = Annotated[
    list[str],
    Parameter(name="SOURCE", help="A repository path or URL (with #REV), a saved history or git log, or example:NAME."),
]
MaxFiles = Annotated[int, Parameter(help="Leave out commits of more files than this; 0 for no cap.")]
MinShared = Annotated[int, Parameter(help="The fewest shared commits that make a pair.")]


@Parameter(name="*", group="History")
@dataclass(frozen=True, kw_only=True)
class Scope:
    """Which part of a history to read.

    Parameters
    ----------
    since
        Only commits from this date on: 2021-01-24, or "18 months" before the last commit.
    until
        Only commits up to and including this date.
    include
        Only files that match this gitignore-style pattern. Repeatable.
    exclude
        Leave out files that match this pattern. Repeatable.
    aliases
        A file in mailmap format that overrides who is who.
    no_merge_aliases
        Merge no names or addresses beyond what a mailmap says.
    no_cache
        Neither read nor write the cache.
    """

    since: str | None = None
    until: str | None = None
    include: list[str] | None = None
    exclude: list[str] | None = None
    aliases: Path | None = None
    no_merge_aliases: bool = False
    no_cache: bool = False

    def mine(self, sources: Sequence[str], *, lines: bool = True, merges: bool = False) -> History:
        """The whole history of the sources, with its notes shown."""
        history = cc.mine(
            sources,
            lines=lines,
            merges=merges,
            aliases=self.aliases,
            merge_aliases=not self.no_merge_aliases,
            cache=not self.no_cache,
        )
        say(*history.provenance.notes)
        return history

    def select(self, history: History) -> History:
        """The part of a history that these options name."""
        return cc.select(history, include=self.include, exclude=self.exclude, since=self.since, until=self.until)

    def load(self, sources: Sequence[str], *, lines: bool = True) -> History:
        """`mine`, then `select`."""
        return self.select(self.mine(sources, lines=lines))


@Parameter(name="*", group="Grouping")
@dataclass(frozen=True, kw_only=True)
class Grouping:
    """Coarser units than files, people and commits.

    Parameters
    ----------
    depth
        Work on folders of this depth, not on files.
    components
        Work on the components that this file of globs defines.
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


WHOLE = Scope()
UNGROUPED = Grouping()
