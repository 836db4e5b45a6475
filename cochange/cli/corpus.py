"""The command that mines many repositories."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import cochange as cc
from cochange.common.escaping import printable
from cochange.common.wording import counted


def corpus(
    sources: Annotated[Path, Parameter(name="LIST")],
    /,
    *,
    output: Annotated[Path, Parameter(alias="-o")],
    scheduler: str | None = None,
    jobs: int | None = None,
    no_lines: bool = False,
    anonymize: bool = False,
    timeout: float | None = None,
    cache: bool = False,
) -> int:
    """Save the history of each repository in a list, with summary.csv. Run it again to resume.

    Exits with 1 if a source failed, or could not be reached.

    Parameters
    ----------
    sources
        A text file with one SOURCE a line.
    output
        The folder to write.
    scheduler
        The address of a Dask scheduler, such as tcp://127.0.0.1:8786. By default this machine's
        cores do the work.
    jobs
        How many repositories to mine at once on this machine.
    no_lines
        Count no lines: about five times as fast, and enough for pairs and suggestions.
    anonymize
        Replace people by pseudonyms, and drop messages and addresses.
    timeout
        Give a repository up after this many seconds.
    cache
        Use and fill the cache, so that tracing or mining these repositories later is quick.
    """
    summary = cc.mine_corpus(
        sources,
        output,
        scheduler=scheduler,
        jobs=jobs,
        lines=not no_lines,
        anonymize=anonymize,
        timeout=timeout,
        cache=cache,
    )
    saved = int((summary["status"] == "ok").sum())
    total = counted(len(summary), "source")
    print(printable(f"{saved:,} of {total} saved. See {output / 'summary.csv'}"))
    return int((summary["reason"] != "").any())
