"""Commands that read timing logs."""

from __future__ import annotations

import sys
import textwrap
from collections.abc import Iterator
from typing import TYPE_CHECKING

import perfmodel as pm
from cochange.common.cli.running import STDOUT, Output, say
from cochange.common.errors import notes_of
from cochange.common.escaping import printable
from cochange.common.output import atomic_file
from cochange.common.tables import Format, render_table
from perfmodel.cli.options import Logs, MachineFile, machine_if_given, protect_inputs
from perfmodel.units import duration

if TYPE_CHECKING:
    import pandas as pd

_SLICE = 50_000
_HEADER_LINES: dict[Format, int] = {"table": 1, "csv": 1, "tsv": 1, "json": 1, "markdown": 2}
_BY_SUFFIX: dict[str, Format] = {".csv": "csv", ".tsv": "tsv", ".json": "json"}
_FITS_DESCRIBED = 10  # the ceilings are printed for the dtypes of this many code paths
_PROSE_WIDTH = 100
_PROSE_INDENT = " " * 10
_OPERATORS_WIDTH = 200


def _for_a_reader(output: Output) -> bool:
    return output.output is None and output.format is None


def calls(logs: Logs, /, *, output: Output = STDOUT) -> None:
    """One row for each call, with its shape, FLOPs, bytes and seconds.

    An unknown cost is left empty.
    """
    protect_inputs(output, logs)
    table = pm.read_calls(logs)
    form = _format_for_slices(output)
    if len(table) <= _SLICE or output.top or form is None:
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


def _format_for_slices(output: Output) -> Format | None:
    """The format of the output, if it can be written a piece at a time."""
    if output.format is not None:
        return output.format if output.format in _HEADER_LINES else None
    if output.output is None:
        return "table"
    return _BY_SUFFIX.get(output.output.suffix.lower())


def _slices(table: pd.DataFrame, form: Format) -> Iterator[str]:
    """A long table's text in pieces. All of it would take several times the table's memory."""
    for start in range(0, len(table), _SLICE):
        text = render_table(table.iloc[start : start + _SLICE], form)
        if start:
            text = text.split("\n", _HEADER_LINES[form])[-1]
        is_last = start + _SLICE >= len(table)
        if form == "json" and not is_last:
            text = text.removesuffix("\n]\n") + ",\n"
        yield text


def fit(logs: Logs, /, *, machine: MachineFile = None, output: Output = STDOUT) -> None:
    """Fit overhead, bandwidth and peak for each dtype and code path, with 95% intervals.

    With --format or -o, units are seconds, bytes/s and FLOP/s. Where a path never reaches a roof,
    the value is left empty and its _low column is a lower bound. The best_ columns are what the log
    shows attainable on any path.
    """
    protect_inputs(output, [*logs, machine])
    profile = machine_if_given(machine)
    roof = pm.fit_roofline(pm.read_calls(logs), machine=profile)
    if _for_a_reader(output):
        _print_fit(roof, output)
    else:
        output.show(roof.groups)


def _print_fit(roof: pm.Roofline, output: Output) -> None:
    from perfmodel.roofline.descriptions import best_text, readable

    say(*notes_of(roof.groups))
    output.show(readable(roof.groups))
    dtypes = roof.groups["dtype"].head(_FITS_DESCRIBED)
    for best in roof.ceilings[roof.ceilings["dtype"].isin(dtypes)].to_dict("records"):
        line = f"Best attainable, {best['dtype']} on {best['device']}: {best_text(best)}"
        print(printable(line))


def findings(logs: Logs, /, *, machine: MachineFile = None, output: Output = STDOUT) -> None:
    """Where time is lost against the best that the log shows attainable, and why.

    No time is counted twice.
    """
    protect_inputs(output, [*logs, machine])
    profile = machine_if_given(machine)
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
        operators = textwrap.shorten(row.operators, _OPERATORS_WIDTH, placeholder=" …")
        for text in (row.evidence, f"In: {operators}"):
            paragraph = textwrap.fill(printable(text), _PROSE_WIDTH)
            print(textwrap.indent(paragraph, _PROSE_INDENT))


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
    protect_inputs(output, [before, after])
    output.show(pm.compare_calls(pm.read_calls(before), pm.read_calls(after), threshold=threshold))
