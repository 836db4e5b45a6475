"""Commands about hotspots and the people who know them."""

from __future__ import annotations

import cochange as cc
from cochange.cli.options import UNGROUPED, Grouping, MaxFiles, Sources
from cochange.common.cli.running import STDOUT, Output
from cochange.common.cli.scope import WHOLE, Scope


def hotspots(
    sources: Sources,
    /,
    *,
    max_files: MaxFiles = 0,
    keep_all: bool = False,
    scope: Scope = WHOLE,
    grouping: Grouping = UNGROUPED,
    output: Output = STDOUT,
) -> None:
    """Large files that change often: the score is commits × lines.

    Parameters
    ----------
    keep_all
        Keep lock files, changelogs, translations, and generated, vendored and binary files.
    """
    history = grouping.apply(scope.load(sources))
    output.show(cc.hotspots(history, max_files=max_files, keep_all=keep_all))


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
    """The people without whom over half of the files have no author: one row each."""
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
