"""`check`: from the user's question to a verdict and a table."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from cochange.common.errors import CochangeError, require_at_least
from cochange.common.notes import collected, note
from cochange.common.public import public
from cochange.common.wording import counted, listing, option
from cochange.git.repository import decode, temporary_folder
from cochange.history import HistorySource
from perfmodel.checking.explaining import Explanation, explain_runs
from perfmodel.checking.recording import cost_of
from perfmodel.checking.revisions import Change, open_change
from perfmodel.checking.verdict import FAILED, Measured, Verdict, judge
from perfmodel.regressions.hashes import short
from perfmodel.regressions.reading import read_results
from perfmodel.running.checkouts import Checkouts, Untestable
from perfmodel.running.comparing import FEWEST_ROUNDS
from perfmodel.running.journal import Journal
from perfmodel.running.processes import Command, RunFailed, open_runner
from perfmodel.running.recipe import Measure, Recipe
from perfmodel.running.rounds import Rounds
from perfmodel.units import duration, rate

_LEAST_MEMORY = 30e6  # a process starts as a copy of `keeper`, whose size counts as its first peak


@dataclass(frozen=True)
class Checked:
    """All that `check` found."""

    verdict: Verdict
    headline: str
    measured: list[Measured] = field(default_factory=list)
    explanation: Explanation = field(default_factory=Explanation)


@public
def check(
    repo: HistorySource,
    command: Command,
    *,
    base: str,
    head: str | None = None,
    build: Command | None = None,
    measure: Measure = "time",
    metric: str | None = None,
    results: str | None = None,
    threshold: float = 0.02,
    max_rounds: int = 100,
    timeout: float | None = None,
    env: Mapping[str, str] | None = None,
    explain: bool = True,
) -> pd.DataFrame:
    """Whether a branch makes a command slower, and in which function the added time begins.

    Both sides are built and run in scratch clones. The repository is only read.

    Parameters
    ----------
    repo, command, build, metric, timeout, env
        As for `bisect`.
    base
        The branch to compare with, at the commit where this one left it.
    head
        The revision to check. By default the working tree, with its uncommitted edits.
    measure
        ``time`` is the wall clock less the wait for a core, which a busy machine hardly disturbs.
        Or ``wall``, ``cpu``, ``memory`` (the peak) or ``instructions``.
    results
        A file or folder that the command writes, in a format of `read_results`. Each
        benchmark in it is judged, and the worst is explained.
    threshold
        The smallest slowdown that counts: 0.02 is 2%. ``not slower`` rules out twice as much.
    max_rounds
        How often each side may run before the noise is said to hide the answer.
    explain
        If it is slower, profile both sides.

    Returns
    -------
    DataFrame
        ``attrs["verdict"]`` is ``slower``, ``not slower`` or ``noisy``, and the first of
        ``attrs["notes"]`` says it in words. ``attrs["measured"]`` has a dictionary for each
        benchmark. If it is slower, there is a row for each function, the likeliest cause first:
        its ``path``, ``function`` and ``line``; its total ``seconds_before`` and ``seconds_after``;
        ``calls_before`` and ``calls_after``; whether it was ``edited``, and if so that line's
        ``commit``, the ``changed_lines``, their ``other_commits`` and a ``diff``; what it ``was``
        before a move; who to ``ask``; and its ``score`` from 0 to 1, with the ``reason``.

    Notes
    -----
    Memory under about 20 MB cannot be told, and names no function. Instructions are counted by
    ``perf stat``, or else by valgrind, which is far slower. A script that the command names and
    only the newer side has is run on both. Outside Linux, a process that has left its group and
    lost its parent outlives the run.

    ``line`` is the function's line that gained most time, or the nearest edited line before it. For
    native code it is the first edited line, and calls are not counted. For an edited function,
    ``ask`` is the author of its ``commit``.

    Examples
    --------
    Inside a repository that holds a benchmark:

    >>> import perfmodel as pm
    >>> functions = pm.check(".", "sh benchmark.sh", base="HEAD~1")
    """
    recipe = Recipe(
        command=command,
        build=build,
        measure=measure,
        metric=metric,
        results=results,
        timeout=timeout,
        env=os.environ if env is None else env,
    )
    checked = run_check(
        repo,
        recipe,
        base=base,
        head=head,
        threshold=threshold,
        max_rounds=max_rounds,
        explain=explain,
    )
    note(checked.headline, first=True)
    table = checked.explanation.functions
    table.attrs = {
        "verdict": checked.verdict,
        "measured": [as_row(one) for one in checked.measured],
    }
    return table


def as_row(measured: Measured) -> dict[str, object]:
    """A benchmark's figures under the names that `bisect` gives them."""
    name, verdict, ratio, before, after, rounds = measured
    ratios = dict(zip(("ratio", "ratio_low", "ratio_high"), ratio, strict=True))
    figures = {**ratios, "before": before, "after": after, "rounds": rounds}
    return {"benchmark": name, **figures, "verdict": verdict}


def run_check(
    repo: HistorySource,
    recipe: Recipe,
    *,
    base: str,
    head: str | None,
    threshold: float,
    max_rounds: int,
    explain: bool,
) -> Checked:
    """`check`, with the profiles that a page needs."""
    require_at_least(0, threshold=threshold)
    require_at_least(FEWEST_ROUNDS, max_rounds=max_rounds)
    with open_change(repo, base, head) as change, temporary_folder() as folder:
        names = {change.new: head or "the working tree", change.old: _base_name(base, change)}
        if change.old == change.new:
            nothing = f"{head or 'the working tree'} has no changes that {base} lacks"
            return Checked("not slower", f"Nothing was run: {nothing}.")
        with open_runner() as runner:
            lent = _new_files_named(change, recipe)
            checkouts = Checkouts(
                change.repository, recipe, runner, folder, change.uncommitted, lent, _times_in
            )
            rounds = Rounds(checkouts, Journal(), max_rounds)
            try:
                measured = judge(rounds, change.old, change.new, threshold)
            except Untestable as failure:
                raise CochangeError(
                    f"Cannot measure {names[failure.commit]}: {failure}. Commands run in a fresh "
                    "clone, without the files that git ignores. Name the repository's own files "
                    "by relative paths, and others by absolute ones."
                ) from None
            worst = measured[0]
            explanation = Explanation()
            if explain and worst.verdict == "slower":
                cost = cost_of(rounds.journal.rounds([change.old, change.new]))
                explanation = explain_runs(change, checkouts, cost, worst if worst.name else None)
        if recipe.measure == "memory" and worst.before < _LEAST_MEMORY:
            note("A peak under about 20 MB cannot be measured, and reads as about that much.")
        headline = _headline(measured, recipe, names[change.old], names[change.new])
        return Checked(worst.verdict, headline, measured, explanation)


def _base_name(base: str, change: Change) -> str:
    return short(change.old) if change.old.startswith(base) else f"{base} ({short(change.old)})"


def _named_in_the_working_tree(change: Change, recipe: Recipe) -> set[str]:
    """The files in the user's own tree that the command names by their absolute paths."""
    top = change.working_tree
    files = [Path(os.path.realpath(word)) for word in recipe.words if os.path.isabs(word)]
    paths = set()
    for file in sorted(files):
        if top and file.is_relative_to(top) and os.path.isfile(file):
            paths.add(path := file.relative_to(top).as_posix())
            if os.access(file, os.X_OK) and not (file.parent.parent / "pyvenv.cfg").exists():
                note(
                    f"Both sides run your own {path}. If it is what you changed, build it in each."
                )
    return paths


def _new_files_named(change: Change, recipe: Recipe) -> dict[str, tuple[int, bytes]]:
    """The mode and content of each file that the command names and only the newer side has."""
    objects = change.revisions.objects
    named = {posixpath.normpath(change.repository.subfolder + word) for word in recipe.words}
    fields = objects.run("diff-tree", "-r", "-z", change.old, change.new).split(b"\0")[:-1]
    own = _named_in_the_working_tree(change, recipe)
    new, edited = {}, []
    for header, path in zip(fields[::2], map(decode, fields[1::2]), strict=True):
        _, mode, _, blob, status = header.decode().split()
        if path in own and status == "M":
            raise CochangeError(
                f"The command names your own {path}, so both sides would get the same version. "
                "Name it by its relative path."
            )
        if path in named and mode.startswith("100"):
            if status == "A":
                new[path] = int(mode[-3:], 8), objects.run("cat-file", "blob", blob)
            else:
                edited.append(path)
    if new:
        note(f"Both sides run with {listing(list(new))}, which only the newer has.")
    if edited:
        note(f"The command names {listing(edited)}, and each side runs its own version of that.")
    return new


def _times_in(place: Path) -> dict[str, float]:
    """Each benchmark's median in one run's results, or `FAILED`."""
    if not place.exists():
        raise RunFailed(f"wrote no {place.name}")
    with collected():  # the notes are of commits and their order
        table = read_results(place, commit="0" * 40, cache=False)
    names = table["benchmark"].astype(str)
    if table["environment"].nunique() > 1:
        names += " on " + table["environment"].astype(str)
    medians = table["seconds"].groupby(names).median()
    if untimed := medians.index[medians.isna()].tolist():
        note(f"Not checked, since they failed or are no times: {listing(untimed)}.")
    medians = medians.mask(medians.isna() & table["failed"].groupby(names).all(), FAILED)
    return {str(name): float(seconds) for name, seconds in medians.dropna().items()}


def _amount(value: float, recipe: Recipe) -> str:
    if recipe.metric:
        return f"{value:.3g}"
    if recipe.measure == "instructions":
        return f"{value:,.0f}"
    return rate(value, "B") if recipe.measure == "memory" else duration(value)


def _headline(measured: list[Measured], recipe: Recipe, old: str, new: str) -> str:
    worst = measured[0]
    amounts = " → ".join(_amount(value, recipe) for value in (worst.before, worst.after))
    figures = (
        f"{new} takes {worst.ratio} the {recipe.quantity} of {old}: "
        f"{amounts}, over {worst.rounds} rounds."
    )
    among = ""
    if worst.name:
        alike = sum(one.verdict == worst.verdict for one in measured)
        among = f" in {alike:,} of {counted(len(measured), 'benchmark')}"
        figures = f"in {worst.name}, {figures}"
    if worst.verdict == "noisy":
        steadier = f", or {option('measure', 'instructions')}"
        if recipe.measure in ("time", "wall"):
            steadier = f", or {option('measure', 'cpu')} or instructions"
        if recipe.metric or recipe.results or recipe.measure in ("memory", "instructions"):
            steadier = ""
        return (
            f"The noise hides the answer{among}: {figures} "
            f"Try a higher {option('max_rounds')} or {option('threshold')}{steadier}."
        )
    word = "larger" if recipe.measure == "memory" else "slower"
    word = word if worst.verdict == "slower" else f"not {word}"
    return f"{word.capitalize()}{among}: {figures}"
