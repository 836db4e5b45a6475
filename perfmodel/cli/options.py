"""The options that several commands share."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import Annotated

from cyclopts import Parameter

import perfmodel as pm
from cochange.common.cli.running import Output
from cochange.common.errors import CochangeError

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
Repositories = Annotated[
    list[str] | None,
    Parameter(
        help="The operators' code: a repository path or URL (with #REV), a saved history or "
        "example:NAME. Repeatable."
    ),
]
MapFile = Annotated[
    str | None,
    Parameter(help="A map file, or example:NAME. By default the repository is searched."),
]


def machine_if_given(name: str | None) -> pm.Machine | None:
    """The profile that --machine names."""
    return None if name is None else pm.read_machine(name)


def protect_inputs(output: Output, inputs: Iterable[str | None]) -> None:
    """Refuse to write over one of the inputs."""
    target = output.output
    if target is None or not target.is_file():
        return
    for name in inputs:
        if name and os.path.exists(name) and target.samefile(name):
            raise CochangeError(f"{target} is also an input. Choose another file with -o.")
