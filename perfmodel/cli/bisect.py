"""The command that finds a slow commit by running revisions."""

from __future__ import annotations

from contextlib import suppress
from typing import Annotated

from cyclopts import Parameter

import perfmodel as pm
from cochange.common.cli.running import STDOUT, Output
from cochange.common.errors import CochangeError
from cochange.common.notes import note
from cochange.common.output import atomic_file
from cochange.common.process.startup import ENVIRONMENT_AT_START
from perfmodel.regressions.hashes import short


def bisect(
    repo: Annotated[str, Parameter(name="REPO")],
    command: Annotated[list[str], Parameter(name="COMMAND")],
    /,
    *,
    good: str,
    bad: str = "HEAD",
    build: str | None = None,
    metric: str | None = None,
    threshold: float = 0.02,
    max_rounds: int = 40,
    timeout: float | None = None,
    fresh: bool = False,
    output: Output = STDOUT,
) -> int:
    """Find the commit that slowed a command, by running it in scratch clones.

    Exits with 1 if no single commit was found. After an interruption, run the same line to resume.

    Parameters
    ----------
    repo
        A repository's folder or URL. It is only read.
    command
        What to time, after --. A single quoted argument runs in the shell.
    good
        A revision at which the command was fast.
    bad
        A later revision at which it is slow.
    build
        A shell command that runs once in each clone, untimed. Where it fails, the revision is
        skipped.
    metric
        Read the time from the output, with a regular expression such as 'took ([0-9.]+)'.
    threshold
        The smallest slowdown worth a search: 0.02 is 2%.
    max_rounds
        Give up on a comparison after this many runs of each revision.
    timeout
        Skip a revision at which one run takes more seconds than this.
    fresh
        Forget what an interrupted run has measured.
    """
    _refuse_unusable(output)
    table = pm.bisect(
        repo,
        command[0] if len(command) == 1 else command,
        good=good,
        bad=bad,
        build=build,
        metric=metric,
        threshold=threshold,
        max_rounds=max_rounds,
        timeout=timeout,
        env=ENVIRONMENT_AT_START,
        fresh=fresh,
        report=note,
    )
    if output.is_on_screen:
        table = table.assign(commit=table["commit"].map(short))
    output.show(table)
    return 0 if table["verdict"].tolist() == ["found"] else 1


def _refuse_unusable(output: Output) -> None:
    """A result that took an hour must not be lost for want of a place to put it."""
    if output.output is None:
        if output.format == "parquet":
            raise CochangeError("The parquet format cannot be printed. Name a file with -o.")
        return
    with suppress(_OnlyTrying), atomic_file(output.output):
        raise _OnlyTrying


class _OnlyTrying(Exception):
    """Leaves `atomic_file` without replacing anything."""
