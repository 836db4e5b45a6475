"""The table of functions: the ranking, with each function's changed lines, commit and person."""

from __future__ import annotations

import itertools
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd

import cochange as cc
from cochange.common.errors import CochangeError
from cochange.common.notes import collected, note
from cochange.common.schemas import make_table
from cochange.git.worktree import current_user
from perfmodel.checking.edits import Edit, Edits, Function
from perfmodel.checking.ranking import rank
from perfmodel.checking.recording import Cost, of_one_benchmark, record_native, record_python
from perfmodel.checking.revisions import Change
from perfmodel.checking.sides import Recorded, Side, sides_of
from perfmodel.checking.verdict import Measured
from perfmodel.link.authors import credits_of, people_of
from perfmodel.running.checkouts import Checkouts, Untestable
from perfmodel.running.processes import RunFailed
from perfmodel.units import percent

COLUMNS = {
    "path": "str",
    "function": "str",
    "line": "Int64",
    "seconds_before": "float64",
    "seconds_after": "float64",
    "calls_before": "Int64",
    "calls_after": "Int64",
    "edited": "bool",
    "commit": "str",
    "ask": "str",
    "score": "float64",
    "reason": "str",
    "was": "str",
    "changed_lines": "str",
    "other_commits": "str",
    "diff": "str",
}
UNCOMMITTED = "uncommitted"
LEAST_SCORE = 0.05
"""A function with less is hardly a suspect: it is not worth words, or mining the history for."""

_SHORTEST_RUN = 0.02  # seconds
_LINES_QUOTED = 8
_NOTABLE = 0.01  # of the added time


@dataclass(frozen=True)
class Explanation:
    """The table of `check`, and the two profiles behind it."""

    functions: pd.DataFrame = field(default_factory=lambda: make_table(COLUMNS))
    sides: tuple[Side, Side] | None = None


def explain_runs(
    change: Change, checkouts: Checkouts, cost: Cost, benchmark: Measured | None = None
) -> Explanation:
    """Profile both revisions and explain. If that fails, a note says why and the table is empty."""
    try:
        return _explain_runs(change, checkouts, cost, benchmark)
    except RunFailed as failure:
        reason = f"the profiler {failure}. Native code needs Linux perf, and leave to use it."
    except (CochangeError, Untestable) as error:
        reason = str(error)
    note(f"No function is named: {reason}")
    return Explanation()


def _explain_runs(
    change: Change, checkouts: Checkouts, cost: Cost, benchmark: Measured | None
) -> Explanation:
    if checkouts.recipe.measure == "memory":
        raise CochangeError("profiles tell where time goes, and not memory.")
    if cost.seconds[1] < _SHORTEST_RUN:
        raise CochangeError("the command ends too soon to be profiled. Give it more work.")
    commits = change.old, change.new
    for commit in commits:
        checkouts.make_ready(commit)
    edits = Edits(change.revisions.objects, *commits)
    edits.leave_out(checkouts.lent_files)
    has_native_edits = any(not function.path.endswith(".py") for function in edits.edited)

    tried: list[tuple[pd.DataFrame, tuple[Side, Side]]] = []
    for record in (record_python, record_native):
        with suppress(*[RunFailed, CochangeError] if tried else []):  # one answer will do
            recorded = record(checkouts, commits, cost)
            if recorded and benchmark is not None:
                recorded = of_one_benchmark(recorded, benchmark)
            if recorded and any((sides := sides_of(change, edits, *recorded))[1].functions):
                tried.append((rank(edits, *sides), sides))
        if tried and (not has_native_edits or tried[0][0]["under_edit"].sum() > 0.5):
            break
    if not tried:
        raise CochangeError(
            "none of the repository's functions is in the profile. Build with -g, and do not strip."
        )
    ranked, sides = max(tried[::-1], key=lambda one: one[0]["under_edit"].sum())
    if cost.is_waiting and not any(one and one.path.endswith(".py") for one in sides[1].functions):
        note("Most of the added time is spent waiting, which perf's profile does not show.")
    return Explanation(_table(change, edits, ranked, sides), sides)


def explain_recorded(change: Change, before: Recorded, after: Recorded) -> Explanation:
    """Explain two profiles that were recorded at a change's revisions."""
    edits = Edits(change.revisions.objects, change.old, change.new)
    sides = sides_of(change, edits, before, after)
    if not all(any(side.functions) for side in sides):
        raise CochangeError(
            f"A profile holds no function of {change.repository.name}. "
            "Check that it is the code that ran."
        )
    return Explanation(_table(change, edits, rank(edits, *sides), sides), sides)


def likeliest_cause(functions: pd.DataFrame) -> str:
    """The first row in a sentence; empty if there is none."""
    for row in functions.head(1).to_dict("records"):
        place = row["path"] + ("" if row["line"] is None else f":{row['line']}")
        return f"The likeliest cause is {row['function']}, at {place}. {row['reason']}"
    return ""


def _table(
    change: Change, edits: Edits, ranked: pd.DataFrame, sides: tuple[Side, Side]
) -> pd.DataFrame:
    before, after = sides
    ranked = ranked[[function not in edits.removed for function in ranked["function"]]]
    writers = cache(partial(change.revisions.writers, change.old, change.new))
    author = cache(partial(_author, change))
    earlier = {function: was for was, function in edits.moved.items() if was[:2] != function[:2]}
    hottest = _hottest_lines(before, after)
    rows = []
    for one in ranked.to_dict("records"):
        function = one["function"]
        edit, was = edits.edited.get(function), earlier.get(function)
        hot = hottest.get(function)
        lines = list(edit.lines if edit else after.spans.get(function, []))
        if hot:  # the hottest line, or else the edit that leads to it
            lines = [at for at in lines[::-1] if at <= hot[0]] + [at for at in lines if at > hot[0]]
        row = {
            "path": function.path,
            "function": function.name,
            "line": lines[0] if lines else None,
            "edited": edit is not None,
            "score": one["score"],
            "reason": _reason(one, edits),
            "was": was and f"{was.path}:{was.name}",
        }
        for name, side in (("before", before), ("after", after)):
            count = side.calls.get(function)
            row[f"seconds_{name}"] = None if side.profile.seconds is None else one[name]
            row[f"calls_{name}"] = count and count.calls
        if function in edits.new and row["calls_after"] is not None:
            row["calls_before"] = 0
        if edit is not None:
            commit, *others = _commits_of(lines, writers(function.path), change)
            row |= {"commit": commit, "ask": author(commit), "other_commits": " ".join(others)}
            row |= {"changed_lines": _as_ranges(edit.lines), "diff": _quoted(edit, lines[0], hot)}
        elif one["score"] >= LEAST_SCORE:
            # It is the same code at both revisions, and only the older is sure to be committed.
            span = before.spans.get(function)
            row |= {"old_path": (was or function).path}
            row |= {"first_line": span[0], "last_line": span[-1]} if span else {}
        rows.append(row)
    table = pd.DataFrame(rows).reindex(columns=[*COLUMNS, "old_path", "first_line", "last_line"])
    table["ask"] = table["ask"].astype("str").fillna(_who_knows(change, table))
    return make_table(COLUMNS, table)


def _hottest_lines(before: Side, after: Side) -> dict[Function | None, tuple[int, str]]:
    """Each function's line that gained most. Lines move, so they are matched by their text."""
    gains: Counter[tuple[Function | None, str]] = Counter()
    for sign, side in ((-1, before), (1, after)):
        keys = [
            (one, line[1].strip() if line else "")
            for one, line in zip(side.functions, side.lines, strict=True)
        ]
        numbers = {key: number for number, key in enumerate(dict.fromkeys(keys))}
        totals = side.profile.sums(np.array([numbers[key] for key in keys])).total
        gains.update(dict(zip(numbers, sign * totals, strict=True)))
    ran = [(one, line) for one, line in zip(after.functions, after.lines, strict=True) if line]
    return dict(sorted(ran, key=lambda pair: gains[pair[0], pair[1][1].strip()]))


def _reason(row: dict[Any, Any], edits: Edits) -> str:
    function = row["function"]
    state = "New" if function in edits.new else "Edited"
    if function not in edits.edited:
        if row["begins"] >= _NOTABLE:
            return f"Not edited, but {percent(row['begins'])} of the added time begins here."
        return "Not edited: its added time comes from its callers or from what it calls."
    if row["under_edit"] >= max(row["from_afar"], _NOTABLE):
        return f"{state}, and {percent(row['under_edit'])} of the added time begins in or under it."
    if row["from_afar"] >= _NOTABLE:
        return f"{state}. The time is added elsewhere, so only the diff points here."
    return f"{state}, but little of the added time begins here."


def _commits_of(lines: list[int], writers: dict[int, str], change: Change) -> list[str]:
    commits = [writers[line] for line in lines if line in writers] or [writers[0]]
    pending = change.uncommitted and change.uncommitted.commit
    return [UNCOMMITTED if commit == pending else commit for commit in dict.fromkeys(commits)]


def _author(change: Change, commit: str) -> str | None:
    if commit != UNCOMMITTED:
        return change.revisions.author_and_subject(commit)[0]
    with suppress(CochangeError):  # git may not know the user
        return current_user(change.repository.folder)[0]
    return None


def _who_knows(change: Change, table: pd.DataFrame) -> pd.Series:
    """Who to ask about each suspect that was not edited."""
    places = table.dropna(subset="old_path")[["old_path", "first_line", "last_line"]]
    if places.empty:
        return pd.Series(dtype="str")
    try:
        with collected():  # the notes are of the whole history
            history = cc.mine(change.repository.folder, rev=change.old)
            credits = credits_of(places.rename(columns={"old_path": "path"}), history)
            rows = places.index.to_series()
            return people_of(credits, rows, pd.Series(1.0, places.index), history)["ask"]
    except CochangeError as error:
        note(f"Nobody is named for the functions that were not edited. {error}")
        return pd.Series(dtype="str")


def _as_ranges(lines: list[int]) -> str:
    """Such as ``3-5, 9``."""
    runs = itertools.groupby(enumerate(sorted(set(lines))), key=lambda pair: pair[1] - pair[0])
    spans = [[line for _, line in run] for _, run in runs]
    return ", ".join(f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in spans)


def _quoted(edit: Edit, line: int, hottest: tuple[int, str] | None) -> str:
    """The added lines nearest to one, with the hottest line, and the deleted ones if they fit."""
    nearest = sorted(edit.added, key=lambda number: abs(number - line))[:_LINES_QUOTED]
    shown = dict([hottest] if hottest else []) | {number: edit.added[number] for number in nearest}
    are_few = len(edit.deleted) + len(nearest) <= _LINES_QUOTED
    deleted = list(edit.deleted.values())[:_LINES_QUOTED] if are_few or not nearest else []
    quoted = [("-", "", text) for text in deleted]
    quoted += [("+" if at in edit.added else " ", str(at), shown[at]) for at in sorted(shown)]
    texts = [text.expandtabs(8).rstrip() for _, _, text in quoted]
    indent = min((len(text) - len(text.lstrip()) for text in texts if text), default=0)
    width = len(str(max(shown, default="")))
    return "\n".join(
        f"{sign} {number:>{width}}  {text[indent:][:160]}"
        for (sign, number, _), text in zip(quoted, texts, strict=True)
    )
