"""Commands that show or save a history itself."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import cochange as cc
from cochange.cli.options import Sources
from cochange.common.cli.running import STDOUT, Output
from cochange.common.cli.scope import WHOLE, Scope
from cochange.common.escaping import printable
from cochange.common.output import atomic_file, spare_input


def mine(
    sources: Sources,
    /,
    *,
    output: Annotated[Path, Parameter(alias="-o")],
    anonymize: bool = False,
    merges: bool = False,
    imports: bool = False,
    causes: bool = False,
    scope: Scope = WHOLE,
) -> None:
    """Save a history as one file, which every command takes as a SOURCE.

    Parameters
    ----------
    output
        The file to write, such as project.cochange.
    anonymize
        Keep only what is safe to share: no name, address or message. It implies --imports and
        --causes.
    merges
        Also keep the merges' diffs, which only cocommits uses.
    imports
        Also keep which file imports which, so that hidden works on the saved history.
    causes
        Also keep the traced cause of each fix, for causes and report.
    """
    with atomic_file(output) as partial:
        history = scope.select(scope.mine(sources, merges=merges))
        spare_input(output)
        if imports:
            from cochange.reshape.imports import with_imports

            history.require_contents("Keeping the imports")
            history = with_imports(history)
        if causes:
            from cochange.faults.finding import with_causes

            history.require_contents("Tracing causes")
            history = with_causes(history)
        if anonymize:
            history = cc.anonymize(history)
        cc.save(history, partial)
    for line in repr(history).split("\n"):
        print(printable(line))
    print(printable(f"Saved as {output}"))


def authors(sources: Sources, /, *, scope: Scope = WHOLE, output: Output = STDOUT) -> None:
    """Each name and address in the history, the person it was taken for, and why.

    Override it with --aliases.
    """
    output.show(cc.authors(scope.load(sources, lines=False)))
