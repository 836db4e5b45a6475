"""Commands that read timing logs."""

from __future__ import annotations

import os
import sys
import textwrap
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

import perfmodel as pm
from cochange.common.cli.running import STDOUT, Output, say
from cochange.common.errors import CochangeError, notes_of
from cochange.common.output import atomic_file
from cochange.common.tables import Format, printable, render_table
from perfmodel.units import duration

if TYPE_CHECKING:
    import pandas as pd

Logs = Annotated[
    list[str],
    Parameter(
        name="LOG",
        help="A ZenDNN, oneDNN or MKL log, a PyTorch trace, a CSV of times, or example:zendnn.",
    ),
]
MachineFile = Annotated[
    str | None,
    Parameter(
        help="A profile saved by the machine command, whose roofs then serve as the ceilings."
    ),
]

_SLICE = 50_000
_HEADER_LINES: dict[Format, int] = {"table": 1, "csv": 1, "tsv": 1, "json": 1, "markdown": 2}
_BY_DEFAULT: dict[str | None, Format] = {
    None: "table",
    ".csv": "csv",
    ".tsv": "tsv",
    ".json": "json",
}


def guard(output: Output, inputs: Iterable[str | None]) -> None:
    """Refuse to write over one of the inputs."""
    if output.output and output.output.is_file():
        for name in inputs:
            if name and os.path.exists(name) and output.output.samefile(name):
                raise CochangeError(
                    f"{output.output} is also an input. Choose another file with -o."
                )


def _for_a_reader(output: Output) -> bool:
    return output.output is None and output.format is None


def calls(logs: Logs, /, *, output: Output = STDOUT) -> None:
    """One row for each call, with its shape, FLOPs, bytes and seconds. An unknown cost is left empty."""
    guard(output, logs)
    table = pm.read_calls(logs)
    form = output.format or _BY_DEFAULT.get(output.output.suffix.lower() if output.output else None)
    if len(table) <= _SLICE or output.top or form is None or form not in _HEADER_LINES:
        output.show(table)
        return
    say(*notes_of(table))
    if output.output is None:
        sys.stdout.writelines(_slices(table, form))
    else:
        with (
            atomic_file(output.output) as partial,
            partial.open("w", encoding="utf-8", newline="\n") as file,
        ):
            file.writelines(_slices(table, form))


def _slices(table: pd.DataFrame, form: Format) -> Iterator[str]:
    """The text of a long table in pieces, since all of it would take several times the table's memory."""
    for start in range(0, len(table), _SLICE):
        text = render_table(table.iloc[start : start + _SLICE], form)
        if start:
            text = text.split("\n", _HEADER_LINES[form])[-1]
        yield (
            text.removesuffix("\n]\n") + ",\n"
            if form == "json" and start + _SLICE < len(table)
            else text
        )


def fit(logs: Logs, /, *, machine: MachineFile = None, output: Output = STDOUT) -> None:
    """Fit overhead, bandwidth and peak for each dtype and code path, with 95% intervals.

    With --format or -o, units are seconds, bytes/s and FLOP/s. Where a path never reaches a roof, the value is left
    empty and its _low column is a lower bound. The best_ columns are what the log shows attainable on any path.
    """
    guard(output, [*logs, machine])
    profile = None if machine is None else pm.read_machine(machine)
    roof = pm.fit_roofline(pm.read_calls(logs), machine=profile)
    if _for_a_reader(output):
        from perfmodel.roofline.descriptions import best_text, readable

        say(*notes_of(roof.groups))
        output.show(readable(roof.groups))
        for best in roof.ceilings[roof.ceilings["dtype"].isin(roof.groups["dtype"][:10])].to_dict(
            "records"
        ):
            print(
                printable(
                    f"Best attainable, {best['dtype']} on {best['device']}: {best_text(best)}"
                )
            )
    else:
        output.show(roof.groups)


def findings(logs: Logs, /, *, machine: MachineFile = None, output: Output = STDOUT) -> None:
    """Where time is lost against the best that the log shows attainable, and why. No time is counted twice."""
    guard(output, [*logs, machine])
    profile = None if machine is None else pm.read_machine(machine)
    table = pm.read_calls(logs)
    losses = pm.find_losses(table, pm.fit_roofline(table, machine=profile, resamples=0))
    if _for_a_reader(output):
        say(*notes_of(losses))
        _print_findings(losses, table["seconds"].sum(), output.top)
    else:
        output.show(losses)


def _print_findings(losses: pd.DataFrame, seconds: float, top: int | None) -> None:
    """Evidence is prose, which a table's column would run off the screen."""
    print(f"{duration(losses['seconds_lost'].sum())} of {duration(seconds)} is lost.")
    for row in losses.iloc[:top].itertuples():
        print(f"\n{duration(row.seconds_lost):>8}  {printable(row.finding)}")
        for text in (row.evidence, f"In: {textwrap.shorten(row.operators, 200, placeholder=' …')}"):
            sys.stdout.write(textwrap.indent(textwrap.fill(printable(text), 100), " " * 10) + "\n")


def compare(
    before: str, after: str, /, *, threshold: float = 0.05, output: Output = STDOUT
) -> None:
    """What got slower or faster between two runs, by operator and shape, with 95% intervals.

    Parameters
    ----------
    before
        The log of the first run.
    after
        The log of the second run.
    threshold
        The smallest change worth a verdict: 0.05 is 5%.
    """
    guard(output, [before, after])
    output.show(pm.compare_calls(pm.read_calls(before), pm.read_calls(after), threshold=threshold))
