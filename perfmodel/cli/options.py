"""The options that several commands share."""

from __future__ import annotations

from typing import Annotated

from cyclopts import Parameter

import perfmodel as pm

Logs = Annotated[
    list[str],
    Parameter(
        name="LOG",
        help="A ZenDNN, oneDNN or MKL log, a PyTorch trace, a CSV of times, or example:zendnn.",
    ),
]
MachineFile = Annotated[
    str | None,
    Parameter(help="A file saved by the machine command, whose roofs then serve as the ceilings."),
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
    """The machine that --machine names."""
    return None if name is None else pm.read_machine(name)
