"""Commands about hotspots and the people who know them."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

import cochange as cc
from cochange.cli.options import UNGROUPED, Grouping, MaxFiles, Sources
from cochange.common.cli.running import STDOUT, Output
from cochange.common.cli.scope import WHOLE, Scope
from cochange.common.errors import require_at_least


def hotspots(
    sources: Sources,
    /,
    *,
    max_files: MaxFiles = 0,
    keep_all: bool = False,
    by: Literal["score", "heat"] = "score",
    scope: Scope = WHOLE,
    grouping: Grouping = UNGROUPED,
    output: Output = STDOUT,
) -> None:
    """Large files that change often: the score is commits × lines, and heat favours recent work.

    Parameters
    ----------
    keep_all
        Keep lock files, changelogs, translations, and generated, vendored and binary files.
    by
        Sort by the all-time score, or by heat to see where the work is today.
    """
    history = grouping.apply(scope.load(sources))
    output.show(cc.hotspots(history, max_files=max_files, keep_all=keep_all, by=by))


def owners(
    sources: Sources,
    /,
    *,
    scope: Scope = WHOLE,
    grouping: Grouping = UNGROUPED,
    output: Output = STDOUT,
) -> None:
    """Each author's share of each file's commits."""
    history = grouping.apply(scope.load(sources))
    output.show(cc.owners(history))


def truck_factor(
    sources: Sources,
    /,
    *,
    scope: Scope = WHOLE,
    grouping: Grouping = UNGROUPED,
    output: Output = STDOUT,
) -> None:
    """The people without whom over half of the source files have no author: one row each."""
    history = grouping.apply(scope.load(sources))
    output.show(cc.truck_factor(history))


def knowledge(
    sources: Sources,
    /,
    *,
    without: list[str] | None = None,
    scope: Scope = WHOLE,
    grouping: Grouping = UNGROUPED,
    output: Output = STDOUT,
) -> None:
    """How the knowledge of each file is spread.

    Parameters
    ----------
    without
        Show instead what would be exposed if this person left. Repeatable.
    """
    history = grouping.apply(scope.load(sources))
    output.show(cc.what_if(history, without) if without else cc.knowledge(history))


def experts(
    source: str,
    paths: Annotated[list[str] | None, Parameter(name="PATH")] = None,
    /,
    *,
    people: int = 3,
    scope: Scope = WHOLE,
    grouping: Grouping = UNGROUPED,
    output: Output = STDOUT,
) -> None:
    """Who to ask about a file today: people who know it and are still around, the best first.

    Parameters
    ----------
    source
        A repository path or URL (with #REV), a saved history or git log, or example:NAME.
    paths
        Files, folders or patterns, from the top of the repository. By default every file.
    people
        The most people for each path; 0 for all.
    """
    require_at_least(0, people=people)
    history = grouping.apply(scope.load([source]))
    output.show(cc.experts(history, paths, top=people))


def blame(
    source: str,
    paths: Annotated[list[str] | None, Parameter(name="PATH")] = None,
    /,
    *,
    teams: Path | None = None,
    scope: Scope = WHOLE,
    output: Output = STDOUT,
) -> None:
    """Who wrote the lines that are there now, as git blame -w -M -C counts them.

    Parameters
    ----------
    source
        A repository path or URL (with #REV).
    paths
        Files, folders or patterns, from the top of the repository. By default every text file that
        is not set aside.
    teams
        Count the teams of this CSV (author, team), not people.
    """
    history = Grouping(teams=teams).apply(scope.load([source]))
    output.show(cc.blame(history, paths))


def codeowners(
    sources: Sources,
    /,
    *,
    teams: Path | None = None,
    file: Path | None = None,
    host: Literal["github", "gitlab"] | None = None,
    scope: Scope = WHOLE,
    output: Output = STDOUT,
) -> None:
    """Each rule of CODEOWNERS held against the last year's work, and the folders with no rule.

    Parameters
    ----------
    teams
        A CSV (author, team) that says who is behind each @org/team or @user.
    file
        A CODEOWNERS file to read in place of the checked-in one.
    host
        Whose rules to read it by. By default the file's place and syntax tell.
    """
    output.show(cc.codeowners(scope.load(sources), teams=teams, file=file, host=host))
