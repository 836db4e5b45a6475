"""Commands that give other tools' exact tables."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import cochange as cc
from cochange.cli.options import MaxFiles, MinShared, Sources
from cochange.common.cli.running import STDOUT, Output
from cochange.common.cli.scope import WHOLE, Scope
from cochange.common.errors import CochangeError, require_at_least


def cocommits(
    sources: Sources,
    /,
    *,
    min_shared: MinShared = 1,
    max_files: MaxFiles = 0,
    scope: Scope = WHOLE,
    output: Output = STDOUT,
) -> None:
    """The five-column co-commit table, by Sokrates' method.

    Merges count, and --since limits only the shared commits. The method misleads, so use pairs
    unless you are reproducing a published table.
    """
    at_any_time = replace(scope, since=None, until=None)
    history = at_any_time.select(scope.mine(sources, lines=False, merges=True))
    table = cc.cocommits(
        history, since=scope.since, until=scope.until, min_shared=min_shared, max_files=max_files
    )
    output.show(table, default="tsv")


def maat(
    *,
    log: Annotated[Path, Parameter(alias="-l")],
    version_control: Annotated[str, Parameter(alias="-c")] = "git2",
    input_encoding: str | None = None,
    analysis: Annotated[str, Parameter(alias="-a")] = "authors",
    min_revs: Annotated[int, Parameter(alias="-n")] = 5,
    min_shared_revs: Annotated[int, Parameter(alias="-m")] = 5,
    min_coupling: Annotated[int, Parameter(alias="-i")] = 30,
    max_coupling: Annotated[int, Parameter(alias="-x")] = 100,
    max_changeset_size: Annotated[int, Parameter(alias="-s")] = 30,
    group: Annotated[Path | None, Parameter(alias="-g")] = None,
    team_map_file: Annotated[Path | None, Parameter(alias="-p")] = None,
    temporal_period: Annotated[int | None, Parameter(alias="-t")] = None,
    age_time_now: Annotated[str | None, Parameter(alias="-d")] = None,
    expression_to_match: Annotated[str | None, Parameter(alias="-e")] = None,
    outfile: Annotated[Path | None, Parameter(alias="-o")] = None,
    rows: Annotated[int | None, Parameter(alias="-r")] = None,
    verbose_results: bool = False,
) -> None:
    """code-maat's analyses of a git log, with its flags and its CSV.

    Parameters
    ----------
    log
        From: git log --numstat --date=short --pretty=format:'--%h--%ad--%aN' --no-renames
    version_control
        git or git2. Either is recognised by its content.
    input_encoding
        The log's encoding, such as ISO-8859-1 or Shift_JIS. UTF-8 and UTF-16 need none.
    analysis
        abs-churn, age, author-churn, authors, communication, coupling, entity-churn, entity-effort,
        entity-ownership, fragmentation, identity, main-dev, main-dev-by-revs, messages,
        refactoring-main-dev, revisions, soc or summary.
    min_revs
        The least mean number of revisions of a coupled pair.
    min_shared_revs
        The fewest shared revisions of a coupled pair.
    min_coupling
        The least degree of coupling, in percent.
    max_coupling
        The highest degree of coupling, in percent.
    max_changeset_size
        Coupling leaves out larger commits.
    group
        A file of lines "folder => name" or "^regex$ => name".
    team_map_file
        A CSV of author and team.
    temporal_period
        Treat each rolling run of this many days as one commit.
    age_time_now
        The date that ages are measured from; today by default.
    expression_to_match
        The regular expression of the messages analysis.
    outfile
        Write to this file, not to stdout.
    rows
        Only the first N rows.
    verbose_results
        Add the counts behind each degree of coupling.
    """
    if version_control not in ("git", "git2"):
        raise CochangeError(
            f"Only git's logs are read (-c git or -c git2), not those of {version_control!r}. "
            "Convert the repository to git first."
        )
    require_at_least(0, rows=rows)
    table = cc.maat(
        log,
        analysis,
        min_revs=min_revs,
        min_shared_revs=min_shared_revs,
        min_coupling=min_coupling,
        max_coupling=max_coupling,
        max_changeset_size=max_changeset_size,
        group=group,
        team_map_file=team_map_file,
        temporal_period=temporal_period,
        age_time_now=age_time_now,
        expression_to_match=expression_to_match,
        verbose_results=verbose_results,
        input_encoding=input_encoding,
    )
    Output(format="csv", output=outfile).show(table.iloc[:rows])
