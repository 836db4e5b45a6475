"""`bisect`: from the user's question to a table and a sentence."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping

import pandas as pd

from cochange.common.errors import CochangeError, require_at_least
from cochange.common.notes import note
from cochange.common.public import public
from cochange.common.schemas import make_table
from cochange.common.wording import counted, option
from cochange.git.repository import Repository, borrow
from cochange.history import HistorySource
from perfmodel.bisecting.search import Outcome, Search
from perfmodel.checking.explaining import explain_runs, likeliest_cause
from perfmodel.checking.recording import cost_of
from perfmodel.checking.revisions import Change, Revisions, commit_of, repository_of
from perfmodel.regressions.hashes import short
from perfmodel.running.checkouts import Untestable
from perfmodel.running.comparing import FEWEST_ROUNDS
from perfmodel.running.processes import Command
from perfmodel.running.recipe import Measure, Recipe
from perfmodel.running.rounds import Comparison, Rounds, open_rounds

COLUMNS = {
    "commit": "str",
    "author": "str",
    "subject": "str",
    "ratio": "float64",
    "ratio_low": "float64",
    "ratio_high": "float64",
    "before": "float64",
    "after": "float64",
    "rounds": "int32",
    "verdict": "str",
}
_MOST_OF_IT = 0.75  # of the whole slowdown, on the log scale
_SKIPS_QUOTED = 3


@public
def bisect(
    repo: HistorySource,
    command: Command,
    *,
    good: str,
    bad: str = "HEAD",
    build: Command | None = None,
    measure: Measure = "time",
    metric: str | None = None,
    threshold: float = 0.02,
    max_rounds: int = 40,
    timeout: float | None = None,
    env: Mapping[str, str] | None = None,
    fresh: bool = False,
    explain: bool = True,
    report: Callable[[str], None] | None = None,
) -> pd.DataFrame:
    """Find the commit that made a command slower, by running it in scratch clones.

    The repository is only read. After an interruption, the same call goes on where it stopped.

    Parameters
    ----------
    repo
        A repository's folder or URL, or its History. For a folder inside one, the commands run in
        that folder.
    command
        What to time in each revision's clone. Text runs in the shell, and a list runs as it is.
    good, bad
        A revision at which the command was fast, and a later one at which it is slow.
    build
        Run once in each clone, and not timed. A revision at which it fails is skipped.
    measure
        As for `check`.
    metric
        A regular expression with one group. Its last match in the command's output is taken as the
        time, in place of the wall clock. A unit after it, such as ms or items/s, is converted to
        seconds. Matches on lines that open with different words are refused.
    threshold
        The smallest slowdown worth a search: 0.02 is 2%.
    max_rounds
        How often each revision may run in one comparison before the noise is said to hide it.
    timeout
        Skip a revision at which one run takes more seconds than this.
    env
        The environment variables of both commands. By default, this process's.
    fresh
        Forget what an interrupted run has measured.
    explain
        Profile the commit that was found and its parent, and rank their functions as `check` does.
    report
        Is called with a sentence after each comparison, as ``print`` can be.

    Returns
    -------
    DataFrame
        With the ``verdict`` ``found``, one row: the ``commit``, its ``author`` and ``subject``, and
        the ``ratio`` of its time to its parent's, with a 99% interval from ``ratio_low`` to
        ``ratio_high``. ``before`` and ``after`` are the median times over ``rounds`` rounds, in
        seconds or a metric's own unit. With ``untestable`` or ``noisy``, a row for each commit that
        may be the cause, and the ratio across them all. There are no rows if ``bad`` could not be
        shown to be slower. The first of ``attrs["notes"]`` gives the answer in words, and
        ``attrs["functions"]`` holds the rows of `check`'s table, as dictionaries.

    Examples
    --------
    Inside a repository that holds a benchmark:

    >>> import perfmodel as pm
    >>> answer = pm.bisect(".", "sh benchmark.sh", good="HEAD~1")
    """
    require_at_least(0, threshold=threshold)
    require_at_least(FEWEST_ROUNDS, max_rounds=max_rounds)
    recipe = Recipe(
        command=command,
        build=build,
        measure=measure,
        metric=metric,
        timeout=timeout,
        env=os.environ if env is None else env,
    )
    repository, _ = repository_of(repo)
    report = report or (lambda sentence: None)
    with borrow(repository) as objects:
        revisions = Revisions(objects)
        ends = _ends(repository, revisions, good, bad)
        with open_rounds(repository, recipe, ends, max_rounds=max_rounds, fresh=fresh) as rounds:
            overall, outcome = _search(Search(revisions, rounds, threshold, report), *ends)
            note(_headline(outcome, threshold, recipe), _remainder(outcome, overall), first=True)
            functions = []
            if explain and outcome.verdict == "found":
                change = Change(repository, revisions, *outcome.comparison[:2])
                functions = _explanation(change, rounds).to_dict("records")
        note(_skipped_note(rounds.journal.skipped))
        table = _table(outcome, revisions)
    table.attrs["functions"] = functions
    return table


def _search(search: Search, old: str, new: str) -> tuple[Comparison, Outcome]:
    """The comparison of the two ends, and what explains it."""
    journal = search.rounds.journal
    if journal.runs:
        runs = counted(journal.runs, "run")
        resumed = f"Resumed after {runs}. {option('fresh', True)} starts again."
        note(resumed)
        search.report(resumed)
    try:
        overall = search.compare(old, new)
        return overall, search.explain(overall)
    except Untestable as failure:
        if not journal.runs:  # the user will change something, and so needs new builds
            search.rounds.checkouts.keep_only([])
        raise _cannot_go_on(failure, is_first_run=not journal.runs) from None


def _explanation(change: Change, rounds: Rounds) -> pd.DataFrame:
    """`check`'s table for the commit that was found."""
    cost = cost_of(rounds.journal.rounds([change.old, change.new]))
    functions = explain_runs(change, rounds.checkouts, cost).functions
    note(likeliest_cause(functions))
    return functions


def _ends(repository: Repository, revisions: Revisions, good: str, bad: str) -> tuple[str, str]:
    """The hashes between which to search."""
    old, new = commit_of(repository, good), commit_of(repository, bad)
    if old == new:
        raise CochangeError(f"{good} and {bad} are the same commit. Give an earlier one as good.")
    fork = revisions.fork_point(old, new)
    if fork is None:
        raise CochangeError(
            f"{good} and {bad} share no history. If the clone is shallow, fetch the rest."
        )
    if fork == new:
        raise CochangeError(
            f"The good revision, {good}, comes after the bad one, {bad}. Swap them."
        )
    if fork != old:
        note(f"{good} does not lead to {bad}, so their fork {short(fork)} stands for it.")
    return fork, new


def _cannot_go_on(failure: Untestable, *, is_first_run: bool) -> CochangeError:
    advice = "It worked there before. Run this again to resume."
    if is_first_run:
        advice = (
            "Both ends must work. Commands run in a fresh clone, so give a file that is not "
            "committed there by its absolute path."
        )
    return CochangeError(f"Cannot time {short(failure.commit)}: {failure}. {advice}")


def _table(outcome: Outcome, revisions: Revisions) -> pd.DataFrame:
    measured = outcome.comparison
    figures = (*measured.ratio, measured.before, measured.after, measured.rounds, outcome.verdict)
    rows = [(commit, *revisions.author_and_subject(commit), *figures) for commit in outcome.commits]
    return make_table(COLUMNS, pd.DataFrame(rows, columns=list(COLUMNS)))


def _headline(outcome: Outcome, threshold: float, recipe: Recipe) -> str:
    measured = outcome.comparison
    old, new = short(measured.old), short(measured.new)
    times = f"takes {measured.ratio} the {recipe.quantity} of"
    takes = f"{new} {times} {old}"
    one_of = f"one of {counted(len(outcome.commits), 'commit')}"
    remedy = (
        f"Use a quieter machine, a longer command, {option('metric')} "
        f"or a higher {option('max_rounds')}."
    )
    if outcome.verdict == "found":
        return f"{new} made the command slower: it {times} its parent."
    if outcome.verdict == "untestable":
        return f"{takes}. The cause is {one_of}, and the revisions between them cannot be tested."
    if outcome.verdict == "not slower":
        return (
            f"There is no slowdown of {threshold * 100:g}% or more: {takes}. Check that the "
            "command uses the code in its working folder, and not an installed copy."
        )
    if not outcome.commits:
        return (
            f"The noise hides whether there is a slowdown: after {measured.rounds} rounds, "
            f"{takes}. {remedy}"
        )
    return (
        f"{takes}, but the noise hides which {one_of} is the cause, or several each add a little. "
        f"{remedy}"
    )


def _remainder(outcome: Outcome, overall: Comparison) -> str:
    part = outcome.comparison.ratio
    is_less = part.high < overall.ratio.low
    if not outcome.commits or not is_less or part.estimate > overall.ratio.estimate**_MOST_OF_IT:
        return ""
    return (
        f"That is only a part of the whole slowdown of {overall.ratio}. For the rest, bisect up "
        f"to {short(outcome.comparison.old)} and from {short(outcome.comparison.new)}."
    )


def _skipped_note(skipped: dict[str, str]) -> str:
    if not skipped:
        return ""
    quoted = [f"at {short(commit)} {reason}" for commit, reason in skipped.items()][:_SKIPS_QUOTED]
    more = "; and so on" if len(skipped) > _SKIPS_QUOTED else ""
    return f"Skipped {counted(len(skipped), 'revision')}: {'; '.join(quoted)}{more}."
