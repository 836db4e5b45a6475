"""Commands that predict what else will change, and that test those predictions."""

from __future__ import annotations

import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter

import cochange as cc
from cochange.cli.options import MaxFiles, Sources
from cochange.common.cli.running import STDOUT, Output, say
from cochange.common.cli.scope import WHOLE, Scope
from cochange.common.defaults import MAX_FILES, QUERIES
from cochange.common.errors import CochangeError, counted, notes_of, require_at_least
from cochange.common.escaping import markdown_text, printable
from cochange.common.output import write_text
from cochange.common.tables import BY_SUFFIX

if TYPE_CHECKING:
    import pandas as pd

    from cochange.mining.git.pending import Pending

CheckFormat = Literal["text", "markdown", "json", "github", "table", "csv", "tsv", "parquet"]
_BY_SUFFIX: dict[str, CheckFormat] = {**BY_SUFFIX, ".txt": "text"}
# What GitHub's workflow commands need percent-encoded.
_SPECIAL_IN_PROPERTY = "%\r\n:,"
_SPECIAL_IN_MESSAGE = "%"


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
    format
        By default text, or what the suffix of -o names. github prints workflow annotations.
    output
        Write to this file, not to stdout.
    """
    from cochange.mining.git.pending import is_unborn, pending_changes

    require_at_least(1, top=top)
    for name, score in [("--fail-above", fail_above), ("--min-score", min_score)]:
        if score is not None and not 0 <= score <= 1:
            raise CochangeError(f"{name} is a probability from 0 to 1, such as 0.8, not {score:g}.")
    if staged and base is None and is_unborn(repo):  # a hook must not block the first commit
        say("There is no history yet to learn from.")
        return 0
    pending = pending_changes(repo, base=base, staged=staged, cache=not scope.no_cache)
    history = scope.load([pending.source], lines=False)

    from cochange.analysis.prediction.suggest import forgotten

    pending = _selected(pending, scope)
    table = forgotten(history, pending, top=top, max_files=max_files)
    failing = float("inf") if fail_above is None else fail_above
    least = min(min_score, failing)
    table = table[table["score"] >= least]
    say(*notes_of(table))
    format = format or _BY_SUFFIX.get(output.suffix.lower() if output else "", "text")
    if format == "github":
        _write(_annotations(table, pending.subfolder, failing), output)
    elif format == "text" or format == "markdown":
        _write(_prose(table, pending, least, markdown=format == "markdown"), output)
    else:
        Output(format=format, output=output).show(table)
    return int((table["score"] >= failing).any())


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


def _percent(score: float) -> str:
    """Rounded down, so that a file shown at 80% does fail at 0.8."""
    return f"{min(int(round(score * 100, 6)), 99)}%"


def _prose(table: pd.DataFrame, pending: Pending, least: float, *, markdown: bool) -> str:
    changed = f"You changed {counted(len(pending.edited) + len(pending.added), 'file')}"
    if table.empty:
        return f"{changed}. Nothing seems forgotten: no other file scores {least:g} or more.\n"
    rows = [
        (_percent(score), path, reason) for path, score, reason in table.itertuples(index=False)
    ]
    if markdown:
        lines = ["", "| Score | File | Reason |", "| ---: | --- | --- |"]
        lines += [f"| {' | '.join(map(markdown_text, row))} |" for row in rows]
    else:
        lines = [
            f"{score:>5}  {printable(path)}\n       {printable(reason)}"
            for score, path, reason in rows
        ]
    return "\n".join([f"{changed}. You may have forgotten:", *lines, ""])


def _percent_encoded(text: str, special: str) -> str:
    return text.translate({ord(character): f"%{ord(character):02X}" for character in special})


def _annotations(table: pd.DataFrame, subfolder: str, failing: float) -> str:
    lines = []
    for path, score, reason in table.itertuples(index=False):
        level = "error" if score >= failing else "warning"
        file = printable(_percent_encoded(subfolder + path, _SPECIAL_IN_PROPERTY))
        message = printable(f"{path} ({_percent(score)}): {reason}")
        message = _percent_encoded(message, _SPECIAL_IN_MESSAGE)
        lines.append(f"::{level} file={file},title=Possibly forgotten::{message}\n")
    return "".join(lines)


def backtest(
    sources: Sources,
    /,
    *,
    queries: int = QUERIES,
    seed: int = 0,
    calibration: bool = False,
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
    no_contents
        Let cochange judge from the history alone, as it must for a saved one. This is quicker.
    """
    analysis = cc.calibration if calibration else cc.backtest
    history = scope.load(sources, lines=False)
    output.show(
        analysis(history, queries=queries, max_files=max_files, seed=seed, contents=not no_contents)
    )
