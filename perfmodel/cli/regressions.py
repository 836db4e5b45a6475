"""Commands that read benchmark results across a repository's history."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter

import perfmodel as pm
from cochange.common.cli.running import STDOUT, Output
from cochange.common.cli.scope import Scope
from cochange.common.errors import CochangeError
from perfmodel.regressions.defaults import EXIT_STATUS, MAX_Q, PASS, THRESHOLD, UNDECIDED
from perfmodel.regressions.hashes import short

if TYPE_CHECKING:
    import pandas as pd

Results = Annotated[
    list[str],
    Parameter(
        name="RESULTS",
        help="Files or folders of asv, pytest-benchmark, pyperf, Google Benchmark, hyperfine, Go, "
        "Criterion, JMH or github-action-benchmark; a CSV of commit, benchmark and seconds; timing "
        "logs with a commit's hash in their names; or example:numpy-bench.",
    ),
]
Repository = Annotated[
    str | None,
    Parameter(
        help="The measured project: a repository path or URL (with #REV), a saved history or "
        "example:NAME."
    ),
]
NoCache = Annotated[bool, Parameter(help="Neither read nor write the cache.")]

_HASHES = ("commit", "before_commit", "after_commit")
_FOR_PROGRAMS = ["suite_share", "version", "run_before", "run_after", "ends_a_dip"]


def results(
    sources: Results,
    /,
    *,
    repo: Repository = None,
    no_cache: NoCache = False,
    output: Output = STDOUT,
) -> None:
    """One row for each measurement: commit, benchmark, environment and seconds."""
    history = Scope(no_cache=no_cache).mine([repo], lines=False) if repo else None
    table = pm.read_results(sources, history, cache=not no_cache)
    if output.is_on_screen:  # the rest of how it was measured would not fit
        is_plain = table["seconds"].notna().all()
        table = table.loc[:, : "time" if is_plain else "failed"]
    output.show(table)


def regressions(
    sources: Results,
    /,
    *,
    repo: Repository = None,
    by: Literal["step", "event", "suspect"] = "step",
    since: str | None = None,
    threshold: float = THRESHOLD,
    max_q: float = MAX_Q,
    config: Path | None = None,
    aliases: Path | None = None,
    no_cache: NoCache = False,
    output: Output = STDOUT,
) -> int:
    """Where benchmarks got lastingly slower or faster, and which commits to suspect.

    Parameters
    ----------
    by
        One row for each step of a benchmark, for each event (the steps that share a range of
        commits), or for each suspected commit. Suspects need --repo.
    since
        Only the steps after this revision. The exit status is then 1 if something got slower or
        broke there and stays so, and 3 if nothing could be judged or the newest runs are slow.
    threshold
        The smallest change worth a row: 0.02 is 2%.
    max_q
        The share of all steps that may be expected to be false.
    config
        A settings file whose [benchmarks] add to those of the project's cochange.toml.
    aliases
        A file in mailmap format that overrides who is who.
    """
    if by == "suspect" and not repo:
        raise CochangeError("Suspects are commits of the measured project. Give it with --repo.")
    measured = pm.read_results(sources, cache=not no_cache)
    scope = Scope(aliases=aliases, no_cache=no_cache)
    history = scope.mine([repo], lines=by == "suspect") if repo else None
    steps = pm.find_regressions(
        measured, history, since=since, threshold=threshold, max_q=max_q, config=config
    )
    if by == "suspect" and history is not None:
        table = pm.rank_suspects(steps, history)
    elif by == "event":
        table = pm.regression_events(steps)
    else:
        table = steps
    output.show(_for_a_screen(table) if output.is_on_screen else table)
    return EXIT_STATUS[
        steps.attrs.get("verdict", PASS if steps.attrs["series_judged"] else UNDECIDED)
    ]


def _for_a_screen(table: pd.DataFrame) -> pd.DataFrame:
    """With short hashes, and without the columns that only programs need."""
    hashes = {name: table[name].map(short) for name in _HASHES if name in table}
    return table.assign(**hashes).drop(columns=_FOR_PROGRAMS, errors="ignore")
