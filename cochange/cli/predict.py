"""Commands that predict what else will change, and that test those predictions."""

from __future__ import annotations

import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, cast

from cyclopts import Parameter

import cochange as cc
from cochange.cli.check_formats import WRITERS, Verdict
from cochange.cli.options import MaxFiles, Sources
from cochange.common.cli.running import STDOUT, Output
from cochange.common.cli.scope import WHOLE, Scope
from cochange.common.defaults import MAX_FILES, QUERIES
from cochange.common.errors import CochangeError, require_at_least
from cochange.common.notes import note, notes_of
from cochange.common.output import write_text
from cochange.common.tables import BY_SUFFIX, Format

if TYPE_CHECKING:
    from cochange.git.pending import Pending

CheckFormat = Literal[
    "text", "markdown", "json", "github", "sarif", "table", "csv", "tsv", "parquet"
]
_BY_SUFFIX: dict[str, CheckFormat] = {**BY_SUFFIX, ".txt": "text", ".sarif": "sarif"}


def suggest(
    source: Annotated[str, Parameter(name="SOURCE")],
    paths: Annotated[list[str], Parameter(name="PATH")],
    /,
    *,
    max_files: MaxFiles = MAX_FILES,
    scope: Scope = WHOLE,
    output: Output = STDOUT,
) -> None:
    """The ten files likeliest to change with the given ones, with probabilities and reasons.

    Parameters
    ----------
    source
        A repository path or URL (with #REV), a saved history or git log, or example:NAME.
    paths
        The changed files, from the top of the repository.
    """
    history = scope.load([source], lines=False)
    paths = [_inside(source, path) for path in paths]
    output.show(cc.suggest(history, paths, top=output.top or 10, max_files=max_files))


def _inside(source: str, path: str) -> str:
    """The repository's name for a path that is absolute or starts at the working folder."""
    top = Path(source).resolve()
    file = Path(path).parent.resolve() / Path(path).name
    if not path or not top.is_dir() or not file.is_relative_to(top):
        return path
    if Path(path).is_absolute() or (file.exists() and not (top / path).exists()):
        return file.relative_to(top).as_posix()
    return path


def check(
    repo: Annotated[str, Parameter(name="REPO")] = ".",
    /,
    *,
    base: str | None = None,
    staged: bool = False,
    fail_above: float | None = None,
    min_score: float = 0.5,
    top: int = 10,
    reviewers: int = 2,
    format: CheckFormat | None = None,
    output: Annotated[Path | None, Parameter(alias="-o")] = None,
    max_files: MaxFiles = MAX_FILES,
    scope: Scope = WHOLE,
) -> int:
    """Files that a branch or the working tree probably forgot, judged from the earlier history.

    Parameters
    ----------
    repo
        A repository. With #REV, that revision is checked, and not the working tree.
    base
        Check all that changed since the branch left this revision. By default, only what is not
        committed.
    staged
        Leave out unstaged changes, as a pre-commit hook should.
    fail_above
        Exit with 1 if a file has this score or more, such as 0.8.
    min_score
        Show no file with a lower score.
    top
        Show at most this many files.
    reviewers
        Suggest at most this many people to review the changes; 0 for none.
    format
        By default text, or what the suffix of -o names. github prints workflow annotations, and
        sarif is for code scanning.
    output
        Write to this file, not to stdout.
    """
    from cochange.git.pending import is_unborn, pending_changes

    require_at_least(1, top=top)
    require_at_least(0, reviewers=reviewers)
    for name, score in [("--fail-above", fail_above), ("--min-score", min_score)]:
        if score is not None and not 0 <= score <= 1:
            raise CochangeError(f"{name} is a probability from 0 to 1, such as 0.8, not {score:g}.")
    if staged and base is None and is_unborn(repo):  # a hook must not block the first commit
        note("There is no history yet to learn from.")
        return 0
    pending = pending_changes(repo, base=base, staged=staged, cache=not scope.no_cache)
    history = scope.load([pending.source], lines=False)

    from cochange.analysis.prediction.branch import branch_commits, reviewers_for, warnings_for

    pending = _selected(pending, scope)
    commits = branch_commits(pending)
    failing = float("inf") if fail_above is None else fail_above
    least = min(min_score, failing)
    table = warnings_for(history, pending, commits, least_score=least, top=top, max_files=max_files)
    note(*notes_of(table))
    verdict = Verdict(
        pending=pending,
        warnings=table,
        reviewers=reviewers_for(history, pending, commits, top=reviewers),
        least_score=least,
        failing_score=failing,
    )
    format = format or _format_of(output)
    if format not in ("text", "markdown", "sarif"):  # the others have no place for them
        note(*(f"Suggested reviewer: {line}." for line in verdict.reviewer_lines))
    if format in WRITERS:
        _write(WRITERS[format](verdict), output)
    else:
        Output(format=cast("Format", format), output=output).show(table)
    return int((table["score"] >= failing).any())


def _format_of(output: Path | None) -> CheckFormat:
    if output is None:
        return "text"
    if output.name.lower().endswith(".sarif.json"):
        return "sarif"
    return _BY_SUFFIX.get(output.suffix.lower(), "text")


def _selected(pending: Pending, scope: Scope) -> Pending:
    """The changes within --include and --exclude."""
    if not scope.include and not scope.exclude:
        return pending
    import pandas as pd

    from cochange.reshape.selection import path_mask

    def kept(paths: tuple[str, ...]) -> tuple[str, ...]:
        column = pd.Series(paths, dtype="str")
        return tuple(column[path_mask(column, include=scope.include, exclude=scope.exclude)])

    return replace(pending, edited=kept(pending.edited), added=kept(pending.added))


def _write(text: str, output: Path | None) -> None:
    if output is None:
        sys.stdout.write(text)
    else:
        write_text(output, text)


def backtest(
    sources: Sources,
    /,
    *,
    queries: int = QUERIES,
    seed: int = 0,
    calibration: bool = False,
    recency: bool = False,
    no_contents: bool = False,
    max_files: MaxFiles = MAX_FILES,
    scope: Scope = WHOLE,
    output: Output = STDOUT,
) -> None:
    """Replay the history, hide part of each later commit, and score five methods on finding it.

    Parameters
    ----------
    queries
        Ask about at most this many commits, evenly spread; 0 for all.
    seed
        Decides how each commit is split.
    calibration
        Show instead, for each score, how often a warning comes true and how often a complete commit
        gets one.
    recency
        Show instead how well heat and experts foresee the last year, against the all-time measures.
    no_contents
        Let cochange judge from the history alone, as it must for a saved one. This is quicker.
    """
    if calibration and recency:
        raise CochangeError("Choose one of --calibration and --recency.")
    history = scope.load(sources, lines=not calibration)
    if recency:
        output.show(cc.backtest_recency(history))
        return
    analysis = cc.calibration if calibration else cc.backtest
    output.show(
        analysis(history, queries=queries, max_files=max_files, seed=seed, contents=not no_contents)
    )
    if not calibration:
        note(*notes_of(cc.backtest_recency(history)))
