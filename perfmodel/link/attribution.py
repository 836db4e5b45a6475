"""Dealing each call's time out to the files that a map gives it.

Every second lands in exactly one row. A call gets the targets of all the rules that match it. Its
time is split among their files by weight, and each file's part among its functions by weight
again. A call that no rule places goes whole to the path ``(unmapped)``. With a
profile of the run, the split is measured instead, for the calls that it has samples of.
"""

from __future__ import annotations

import difflib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from cochange import History
from cochange.common.errors import CochangeError, no_such_file
from cochange.common.notes import note, warn
from cochange.common.wording import counted, listing, option
from perfmodel.link.profiled.weights import Split, Targets, measured_splits
from perfmodel.link.sources.maps import OperatorMap
from perfmodel.link.sources.paths import FileIndex
from perfmodel.link.sources.rules import SIZE_KEYS, TEXT_KEYS, Rule, Target, fits
from perfmodel.link.tables import CAVEAT, RECURRING, UNMAPPED, efficiency_of
from perfmodel.profiles.profile import Profile
from perfmodel.units import duration

ROW = ["operator", "implementation", "dtype", "path", "function"]
"""The columns that tell one row of a link table from another."""

_SUMS = [
    "seconds",
    "seconds_judged",
    "seconds_lost",
    RECURRING,
    "seconds_lost_once",
    "flops",
    "bytes",
]
_CLOSE_ENOUGH = 0.8  # difflib's similarity, from which a name is offered in place of a misspelt one


def attribute(
    assessed: pd.DataFrame,
    history: History | None,
    operator_map: OperatorMap,
    *,
    profile: Profile | None = None,
    by: Sequence[str] = (),
) -> pd.DataFrame:
    """The columns of a link table that come from the log, for calls from `Roofline.assess`.

    Without a History, the map's paths are taken as they are. ``by`` names columns of the calls
    that keep rows apart too.
    """
    work = _distinct_work(assessed, by)
    rules = list(operator_map.rules)
    note(operator_map.note and CAVEAT + operator_map.note)
    if history is not None:
        rules = _with_paths_of(history, operator_map)
    _warn_of_unused_rules(operator_map, work)

    targets_of_work = _targets_of_work(work, rules)
    measured: dict[Targets, Split] = {}
    if profile is not None and history is not None:
        target_sets = {frozenset(targets) for targets in targets_of_work if targets}
        measured = measured_splits(profile, history, target_sets)
    parts = _deal_out(work, targets_of_work, measured)
    table = _sum_by_row(parts, by)
    _note_splits(parts, has_profile=profile is not None)
    _note_unmapped(table)
    return table


def _distinct_work(assessed: pd.DataFrame, by: Sequence[str]) -> pd.DataFrame:
    """The calls summed over everything that a rule can tell apart."""
    keys = [*TEXT_KEYS, *SIZE_KEYS, *by]
    lost = assessed["seconds_lost"]
    is_one_off = pd.Series(False, assessed.index)
    own = assessed["seconds"] - assessed.filter(["seconds_waiting", "seconds_doubtful"]).sum(axis=1)
    if "one_off" in assessed:  # calls that the user has judged may lack it
        is_one_off = assessed["one_off"].isin([True])
    lost_once = lost.mask(lost.notna() & ~is_one_off, 0)
    table = assessed[[*keys, "seconds", "seconds_lost"]].assign(
        seconds_judged=own.where(lost.notna() & ~is_one_off),
        seconds_lost_recurring=lost - lost_once,
        seconds_lost_once=lost_once,
        flops=assessed["flops"].astype(float),
        bytes=assessed["bytes"].astype(float),
    )
    return table.groupby(keys, dropna=False, as_index=False)[_SUMS].sum(min_count=1)


def _with_paths_of(history: History, operator_map: OperatorMap) -> list[Rule]:
    """The map's rules with the History's own paths."""
    targets: list[Target] = []
    for rule in operator_map.rules:
        targets.extend(rule.files)
    index = FileIndex(history)
    repositories = frozenset(operator_map.revisions)
    written_paths = dict.fromkeys(target.path for target in targets)
    found = {path: index.named(path, repositories) for path in written_paths}

    _warn_of_absent_paths(found, history, operator_map.name)
    keep_lines = _is_of_this_revision(operator_map, history)
    if not keep_lines and any(target.line for target in targets):
        warn(
            f"The line numbers of {operator_map.name} are of another revision, "
            "so they are left out."
        )
    return [_with_found_paths(rule, found, keep_lines=keep_lines) for rule in operator_map.rules]


def _with_found_paths(rule: Rule, found: dict[str, list[str]], *, keep_lines: bool) -> Rule:
    """The rule with a target for each file that was found. A pattern's files split its weight."""
    files = []
    for target in rule.files:
        paths = found[target.path]
        line = target.line if keep_lines else None
        for path in paths:
            files.append(replace(target, path=path, line=line, weight=target.weight / len(paths)))
    return replace(rule, files=tuple(files))


def _is_of_this_revision(operator_map: OperatorMap, history: History) -> bool:
    """Whether the map names each repository's commit, or names none."""
    commits = tuple(operator_map.revisions.values())
    if not commits:
        return True
    return all(source.revision.startswith(commits) for source in history.provenance.sources)


def _warn_of_absent_paths(found: dict[str, list[str]], history: History, map_name: str) -> None:
    """Name the paths that match no file. If that is all of them, the map is refused."""
    absent = [path for path, files in found.items() if not files]
    if not absent:
        return
    living = history.files.loc[history.files["alive"], "path"].tolist()
    advice = no_such_file(absent[0], living)
    if len(absent) == len(found):
        raise CochangeError(
            f"No path of {map_name} matches a file of {history.name}: {listing(absent)}. {advice}"
        )
    warn(f"In {map_name}, no file of {history.name} matches {listing(absent)}. {advice}")


def _warn_of_unused_rules(operator_map: OperatorMap, work: pd.DataFrame) -> None:
    """What the map names and the log lacks is often a misspelling."""
    lacking = []
    for rule in operator_map.rules:
        names = _absent_names(rule, work)
        if names:
            lacking.extend(names)
        elif not rule.matches(work).any():
            lacking.append(f"calls with {rule}")
    if not lacking:
        return
    distinct = list(dict.fromkeys(lacking))
    warn(f"The log lacks what {operator_map.name} names: {listing(distinct, '; ')}.")


def _absent_names(rule: Rule, work: pd.DataFrame) -> list[str]:
    """The rule's operators and implementations that no call has, each with the closest that is."""
    absent = []
    for key, names in rule.when.items():
        if key not in ("operator", "implementation"):
            continue
        for name in names:
            if "*" not in name and not fits(work[key], name).any():
                absent.append(f"{key} {name}{_closest(name, work[key].unique().tolist())}")
    return absent


def _closest(name: str, known: list[str]) -> str:
    close = [other for other in known if other.endswith(f"::{name}")]
    if not close:
        close = difflib.get_close_matches(name, known, n=1, cutoff=_CLOSE_ENOUGH)
    return f" (the closest: {close[0]})" if close else ""


def _targets_of_work(work: pd.DataFrame, rules: list[Rule]) -> list[list[Target]]:
    """For each piece of work, the targets of all the rules that match it."""
    targets_of_work: list[list[Target]] = [[] for _ in range(len(work))]
    for rule in rules:
        for row in np.flatnonzero(rule.matches(work)):
            targets_of_work[row].extend(rule.files)
    return targets_of_work


def _deal_out(
    work: pd.DataFrame, targets_of_work: list[list[Target]], measured: dict[Targets, Split]
) -> pd.DataFrame:
    """One row for each piece of work and each of its targets, with its ``part`` of the sums."""
    rows = []
    for row, targets in enumerate(targets_of_work):
        split, basis = measured.get(frozenset(targets)), "measured"
        if split is None:
            split = _split(targets)
            basis = _basis(split)
        for target, part in split:
            place = (target.path, target.function, target.line, target.evidence)
            rows.append((row, *place, part, basis))
    columns = ["work", "path", "function", "line", "evidence", "part", "split"]
    parts = pd.DataFrame(rows, columns=columns)
    parts = parts.join(work, on="work")
    parts[_SUMS] = parts[_SUMS].mul(parts["part"], axis=0)
    return parts


def _split(targets: list[Target]) -> list[tuple[Target, float]]:
    """The targets of one call, each with its part of the time. The parts add up to 1.

    A file that several rules name counts once, at its highest weight.
    """
    if not targets:
        return [(Target(UNMAPPED), 1.0)]
    by_file: dict[str, dict[str, Target]] = defaultdict(dict)
    for target in sorted(targets, key=lambda target: -target.weight):
        by_file[target.path].setdefault(target.function, target)
    file_weights = {
        path: max(target.weight for target in by_function.values())
        for path, by_function in by_file.items()
    }
    total = sum(file_weights.values())

    parts = []
    for path, by_function in by_file.items():
        if len(by_function) > 1:
            by_function.pop("", None)  # the file as a whole gives way to its functions
        file_part = file_weights[path] / total
        functions_weight = sum(target.weight for target in by_function.values())
        for target in by_function.values():
            parts.append((target, file_part * target.weight / functions_weight))
    return parts


def _basis(split: Split) -> str:
    """What a split that was not measured rests on."""
    if len(split) == 1:
        return "whole"
    return "map" if len({target.weight for target, _ in split}) > 1 else "guess"


def _note_splits(parts: pd.DataFrame, *, has_profile: bool) -> None:
    shares = parts.groupby("split")["seconds"].sum() / (parts["seconds"].sum() or 1)
    if "measured" in shares:
        note(f"The profile measures how {shares['measured']:.0%} of the time divides.")
    elif has_profile:
        note("The profile has too few samples in the mapped files to measure any split.")
    if "guess" in shares:
        remedy = f"Give a profile of the run ({option('profile')})"
        remedy = "Record for longer" if has_profile else remedy
        note(
            f"{shares['guess']:.0%} of the time is split evenly among the files and functions that "
            f"its calls run through, which is a guess. {remedy} to measure it."
        )
    if "map" in shares:
        note(f"{shares['map']:.0%} of the time is split by the map's weights.")


def _sum_by_row(parts: pd.DataFrame, by: Sequence[str]) -> pd.DataFrame:
    """The parts summed for each `ROW`, with the line and evidence of the costliest."""
    groups = parts.sort_values("seconds", ascending=False, kind="stable").groupby([*by, *ROW])
    sums = groups[_SUMS].sum(min_count=1)
    table = sums.join(groups[["line", "evidence", "split"]].first()).reset_index()
    return table.assign(
        share=table["seconds"] / table["seconds"].sum(),
        efficiency=efficiency_of(table),
    )


def _note_unmapped(table: pd.DataFrame) -> None:
    unmapped = table[table["path"] == UNMAPPED]
    if unmapped.empty:
        return
    unmapped = unmapped.sort_values("seconds", ascending=False, kind="stable")
    operators = list(dict.fromkeys(unmapped["operator"]))
    note(
        f"{duration(unmapped['seconds'].sum())} ({unmapped['share'].sum():.1%}) is unmapped, "
        f"in {counted(len(operators), 'operator')}: {listing(operators)}. "
        "Add rules to a map file to place it."
    )
