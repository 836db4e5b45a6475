"""Commands that predict what else will change, and that test those predictions."""

from __future__ import annotations

import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal, cast

from cyclopts import Parameter

import cochange as cc
from cochange.cli.check_formats import WRITERS, Verdict
from cochange.cli.options import MaxFiles, Sources
from cochange.common.arguments import require_probability
from cochange.common.cli.running import STDOUT, Output
from cochange.common.cli.scope import WHOLE, Scope
from cochange.common.defaults import MAX_FILES, QUERIES
from cochange.common.errors import CochangeError
from cochange.common.notes import note
from cochange.common.output import write_text
from cochange.common.tables import BY_SUFFIX, Format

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
    from cochange.analysis.prediction.suggest import path_from_top

    paths = [path_from_top(source, path) for path in paths]
    output.show(cc.suggest(history, paths, top=output.top or 10, max_files=max_files))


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
    no_structure: bool = False,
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
    no_structure
        Do not look for new cycles or imports against the layers, for which it exits with 1.
    format
        By default text, or what the suffix of -o names. github prints workflow annotations, and
        sarif is for code scanning.
    output
        Write to this file, not to stdout.
    """
    require_probability(fail_above=fail_above, min_score=min_score)
    failing = float("inf") if fail_above is None else fail_above
    least = min(min_score, failing)
    every_file = replace(scope, include=None, exclude=None)
    table = cc.check(
        repo,
        base=base,
        staged=staged,
        min_score=least,
        top=top,
        reviewers=reviewers,
        structure=not no_structure,
        max_files=max_files,
        include=scope.include,
        exclude=scope.exclude,
        cache=not scope.no_cache,
        read=lambda source: every_file.load([source], lines=False),
    )
    if "subfolder" not in table.attrs:  # before the first commit there is no verdict
        return 0
    verdict = Verdict(table, least_score=least, failing_score=failing)
    format = format or _format_of(output)
    if format not in ("text", "markdown", "sarif"):  # the others have no place for them
        note(*(f"Suggested reviewer: {line}." for line in verdict.reviewer_lines))
    if format not in ("text", "markdown"):
        note(*verdict.remarks)
    if format in WRITERS:
        _write(WRITERS[format](verdict), output)
    else:
        note(*verdict.import_lines)
        Output(format=cast("Format", format), output=output).show(table)
    return int(bool(verdict.imports) or (table["score"] >= failing).any())


def _format_of(output: Path | None) -> CheckFormat:
    if output is None:
        return "text"
    if output.name.lower().endswith(".sarif.json"):
        return "sarif"
    return _BY_SUFFIX.get(output.suffix.lower(), "text")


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
        cc.backtest_recency(history)  # its notes are the summary
