"""The command that tells whether a branch is slower, and why."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter

from cochange.common.cli.running import STDOUT, Output
from cochange.common.errors import CochangeError
from cochange.common.notes import note, overheard, texts_of
from cochange.common.output import atomic_file, write_text
from cochange.common.process.startup import ENVIRONMENT_AT_START
from cochange.common.tables import BY_SUFFIX

if TYPE_CHECKING:
    import pandas as pd

Repo = Annotated[str, Parameter(name="REPO", help="A repository's folder or URL. It is only read.")]
Words = Annotated[
    list[str],
    Parameter(name="COMMAND", help="What to run, after --. One quoted argument runs in the shell."),
]
Measure = Annotated[
    Literal["time", "wall", "cpu", "memory", "instructions"],
    Parameter(help="time is the wall clock, less the wait for a core. memory is the peak."),
]
Metric = Annotated[
    str | None,
    Parameter(
        help="Read the time from the output, with a regular expression such as 'took ([0-9.]+)'."
    ),
]

_STATUS = {"not slower": 0, "slower": 1, "noisy": 3}


def check(
    repo: Repo,
    command: Words,
    /,
    *,
    base: str,
    head: str | None = None,
    build: str | None = None,
    measure: Measure = "time",
    metric: Metric = None,
    results: str | None = None,
    threshold: float = 0.02,
    max_rounds: int = 100,
    timeout: float | None = None,
    no_explain: bool = False,
    output: Output = STDOUT,
) -> int:
    """Whether a branch makes a command slower, and in which function the added time begins.

    Exits with 1 if it is slower, and with 3 if the noise hides the answer. --format markdown suits
    a pull request, and -o FILE.html writes a page with a flame graph of the change.

    Parameters
    ----------
    base
        The branch to compare with, at the commit where this one left it.
    head
        The revision to check. By default the working tree, with its uncommitted edits.
    build
        A shell command that runs once in each side's clone, untimed.
    results
        Judge each benchmark in this file or folder, which the command writes.
    threshold
        The smallest slowdown that counts: 0.02 is 2%.
    max_rounds
        Give up after this many runs of each side.
    timeout
        Stop if one run takes more seconds than this.
    no_explain
        Do not profile a slower branch to name the likeliest functions.
    """
    from perfmodel.checking.answer import run_check
    from perfmodel.reporting.check import as_markdown, as_text
    from perfmodel.running.recipe import Recipe

    refuse_unusable(output)
    recipe = Recipe(
        command=command[0] if len(command) == 1 else command,
        build=build,
        measure=measure,
        metric=metric,
        results=results,
        timeout=timeout,
        env=ENVIRONMENT_AT_START,
    )
    with overheard() as notes:
        checked = run_check(
            repo,
            recipe,
            base=base,
            head=head,
            threshold=threshold,
            max_rounds=max_rounds,
            explain=not no_explain,
        )

    file = output.output
    suffix = file.suffix.lower() if file else ""
    format = output.format or BY_SUFFIX.get(suffix)
    text = as_text(checked, output.top)
    if format == "markdown":
        text = as_markdown(checked, output.top, texts_of(notes))
    if file and (suffix in (".html", ".htm") or format is None):
        from perfmodel.reporting.check_page import as_page

        write_text(file, as_page(checked, output.top, texts_of(notes)))
    elif file and format == "markdown":
        write_text(file, text)
    elif format not in (None, "markdown"):
        output.show(checked.explanation.functions)
        if not file:  # stdout holds the table alone
            note(checked.headline)
            text = ""
    print(text, end="")
    return _STATUS[checked.verdict]


def show_functions(functions: pd.DataFrame, output: Output) -> None:
    """The likeliest few in words, or the whole table if a format or a file is named."""
    from perfmodel.reporting.check import suspects_as_text

    if output.format or output.output:
        output.show(functions)
    else:
        print(suspects_as_text(functions, output.top).lstrip("\n"), end="")


def refuse_unusable(output: Output) -> None:
    """A result that took an hour must not be lost for want of a place to put it."""
    if output.output is None:
        if output.format == "parquet":
            raise CochangeError("The parquet format cannot be printed. Name a file with -o.")
        return
    with suppress(_OnlyTrying), atomic_file(output.output):
        raise _OnlyTrying


class _OnlyTrying(Exception):
    """Leaves `atomic_file` without replacing anything."""
