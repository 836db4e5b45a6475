"""The architecture review."""

from __future__ import annotations

import sys
import tempfile
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

import cochange as cc
from cochange.cli.options import Grouping, MaxFiles, MinShared, Sources
from cochange.common.cli.running import default_folder
from cochange.common.cli.scope import WHOLE, Scope
from cochange.common.defaults import MAX_FILES, MIN_SHARED, REPORT_ROWS
from cochange.common.output import atomic_file, check_folder, spare_input
from cochange.common.process.startup import UNUSED_BY_SCIPY, load_when_used
from cochange.common.public import public


def report(
    sources: Sources,
    /,
    *,
    output: Annotated[Path | None, Parameter(alias="-o")] = None,
    format: Literal["html", "markdown"] = "html",
    compare: str | None = None,
    functions: int = 0,
    without: list[str] | None = None,
    depth: int | None = None,
    components: Path | None = None,
    teams: Path | None = None,
    tickets: str | None = None,
    author_day: bool = False,
    top: int = REPORT_ROWS,
    min_shared: MinShared = MIN_SHARED,
    max_files: MaxFiles = MAX_FILES,
    addresses: bool = False,
    scope: Scope = WHOLE,
) -> None:
    """Write an architecture review: one offline page, with its tables and figures beside it.

    Parameters
    ----------
    output
        A new, empty or earlier report folder; by default cochange-report. With --format markdown,
        also a .md file.
    format
        markdown prints a summary for a pull request or a wiki.
    compare
        A revision or a date: open with what is new, resolved, better or worse since.
    functions
        Also look at the functions inside the top N hotspots.
    without
        Play through this person's leaving. Repeatable.
    depth
        Modules are folders of this depth. By default it is chosen to suit the repository.
    components
        Modules are the components that this file of globs defines.
    teams
        Show the teams of this CSV (author, team), not people.
    tickets
        Treat commits whose messages name the same ticket, by this regular expression, as one.
    author_day
        Treat one author's commits of one day as one.
    top
        The rows that a table shows on the page.
    addresses
        Show email addresses. By default each is replaced, as in address-1.
    """
    names_no_folder = output is None or output.suffix.lower() in (".md", ".markdown")
    summary_only = format == "markdown" and names_no_folder
    grouping = Grouping(teams=teams, tickets=tickets, author_day=author_day)
    with tempfile.TemporaryDirectory() as scratch:
        if summary_only:
            folder = Path(scratch)
        else:
            folder = output or default_folder("cochange-report", sources)
        check_folder(folder)
        # This comes first, so that git works during the imports. It carries its notes to the page.
        history = public(lambda: grouping.apply(scope.load(sources)))()
        if output is not None:
            spare_input(output)
        load_when_used(*UNUSED_BY_SCIPY)  # a twentieth of the run
        written = cc.report(
            history,
            folder,
            min_shared=min_shared,
            max_files=max_files,
            depth=depth,
            components=components,
            compare=compare,
            functions=functions,
            without=without or (),
            top=top,
            cache=not scope.no_cache,
            addresses=addresses,
        )
        summary = (folder / "summary.md").read_bytes()
    if summary_only and output is not None:
        with atomic_file(output) as partial:
            partial.write_bytes(summary)
    elif format == "markdown":
        sys.stdout.write(summary.decode())
    else:
        print(written)
