"""Commands that show what each file and commit was taken for."""

from __future__ import annotations

import cochange as cc
from cochange.cli.options import Sources
from cochange.common.cli.running import STDOUT, Output
from cochange.common.cli.scope import WHOLE, Scope


def files(
    sources: Sources, /, *, deleted: bool = False, scope: Scope = WHOLE, output: Output = STDOUT
) -> None:
    """Each file's role (code, test, generated, vendored …) and the reason for it.

    Correct one with --set-role, or in cochange.toml.

    Parameters
    ----------
    deleted
        Also list the files that no longer exist.
    """
    output.show(cc.files(scope.load(sources), deleted=deleted).drop(columns="file"))


def commits(
    sources: Sources, /, *, all_diffs: bool = False, scope: Scope = WHOLE, output: Output = STDOUT
) -> None:
    """Each commit's kind (change, fix, release, formatting, move …) and the reason for it.

    Correct one with --set-kind, or in cochange.toml.

    Parameters
    ----------
    all_diffs
        Has no effect: every commit's diff is read.
    """
    output.show(cc.commits(scope.load(sources), all_diffs=all_diffs).drop(columns="commit"))
