"""The command that finds where faults came from."""

from __future__ import annotations

from typing import Annotated

from cyclopts import Parameter

import cochange as cc
from cochange.common.cli.running import STDOUT, Output
from cochange.common.cli.scope import WHOLE, Scope


def causes(
    source: str,
    fixes: Annotated[list[str] | None, Parameter(name="FIX")] = None,
    /,
    *,
    candidates: int = 1,
    ignore_named: bool = False,
    scope: Scope = WHOLE,
    output: Output = STDOUT,
) -> None:
    """The commit that caused each fix, with a probability and a reason.

    Parameters
    ----------
    source
        A repository path or URL (with #REV), a saved history or git log, or example:NAME.
    fixes
        Commits to trace. By default every fix.
    candidates
        The most rows for each fix, the likeliest first.
    ignore_named
        Trace every fix, without reading any reference to a commit or a pull request.
    """
    history = scope.load([source])
    output.show(cc.causes(history, fixes, candidates=candidates, ignore_named=ignore_named))
