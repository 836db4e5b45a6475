"""The options that say which part of a history a command works on."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from cyclopts import Parameter

import cochange as cc
from cochange.common.cli.corrections import Corrections
from cochange.common.notes import collected, pass_on

if TYPE_CHECKING:
    from cochange import History


@Parameter(name="*", group="History")
@dataclass(frozen=True, kw_only=True)
class Scope(Corrections):
    """Which part of a history to read.

    Parameters
    ----------
    since
        Only commits from this date on: 2021-01-24, or "18 months" before the last commit.
    until
        The repository as it was at the end of this date: its commits, files and sizes of then.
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
        """The history of the sources, with the commits that its settings skip still in it."""
        with collected() as notes:  # so that faulty settings are refused in one message
            history = cc.mine(
                sources,
                lines=lines,
                merges=merges,
                aliases=self.aliases,
                merge_aliases=not self.no_merge_aliases,
                config=self.config,
                checked_in=not self.no_config,
                cache=not self.no_cache,
            )
            cc.configure(history)
        pass_on(notes)
        return history.whole

    def select(self, history: History) -> History:
        """The part of a history that these options name, with the corrections applied."""
        # The period comes first, since --until may read the repository again. Files come last,
        # since a commit's kind depends on all of them.
        history = self.correct(cc.select(history, since=self.since, until=self.until))
        return cc.select(history, include=self.include, exclude=self.exclude)

    def load(self, sources: Sequence[str], *, lines: bool = True) -> History:
        """`mine`, then `select`."""
        return self.select(self.mine(sources, lines=lines))


WHOLE = Scope()
