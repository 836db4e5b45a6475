"""The command that finds a slow commit by running revisions."""

from __future__ import annotations

import perfmodel as pm
from cochange.common.cli.running import STDOUT, Output
from cochange.common.notes import note
from cochange.common.process.startup import ENVIRONMENT_AT_START
from perfmodel.cli.check import Measure, Metric, Repo, Words, refuse_unusable
from perfmodel.regressions.hashes import short


def bisect(
    repo: Repo,
    command: Words,
    /,
    *,
    good: str,
    bad: str = "HEAD",
    build: str | None = None,
    measure: Measure = "time",
    metric: Metric = None,
    threshold: float = 0.02,
    max_rounds: int = 40,
    timeout: float | None = None,
    fresh: bool = False,
    no_explain: bool = False,
    output: Output = STDOUT,
) -> int:
    """Find the commit that slowed a command, by running it in scratch clones.

    Exits with 1 if no single commit was found. After an interruption, run the same line to resume.

    Parameters
    ----------
    good
        A revision at which the command was fast.
    bad
        A later revision at which it is slow.
    build
        A shell command that runs once in each clone, untimed. Where it fails, the revision is
        skipped.
    threshold
        The smallest slowdown worth a search: 0.02 is 2%.
    max_rounds
        Give up on a comparison after this many runs of each revision.
    timeout
        Skip a revision at which one run takes more seconds than this.
    fresh
        Forget what an interrupted run has measured.
    no_explain
        Do not profile the commit that was found to name the likeliest functions.
    """
    import pandas as pd

    from perfmodel.reporting.check import suspects_as_text

    refuse_unusable(output)
    table = pm.bisect(
        repo,
        command[0] if len(command) == 1 else command,
        good=good,
        bad=bad,
        build=build,
        measure=measure,
        metric=metric,
        threshold=threshold,
        max_rounds=max_rounds,
        timeout=timeout,
        env=ENVIRONMENT_AT_START,
        fresh=fresh,
        explain=not no_explain,
        report=note,
    )
    if output.is_on_screen:
        table = table.assign(commit=table["commit"].map(short))
    output.show(table)
    if output.is_on_screen and table.attrs["functions"]:
        functions = pd.DataFrame(table.attrs["functions"], dtype=object)
        print(suspects_as_text(functions, output.top), end="")
    return 0 if table["verdict"].tolist() == ["found"] else 1
