"""Dealing each call's time out to the files that a map gives it.

Every second lands in exactly one row. A call gets the targets of all the rules that match it. Its
time is split among their files by weight, and each file's part among its functions by weight
again. A call that no rule places goes whole to the path ``(unmapped)``.
"""

from __future__ import annotations

import difflib
from collections import defaultdict
from dataclasses import replace

import numpy as np
import pandas as pd

from cochange import History
from cochange.common.errors import CochangeError, counted, no_such_file, warn, with_notes
from perfmodel.link.listing import listing
from perfmodel.link.sources.maps import OperatorMap
from perfmodel.link.sources.paths import FileIndex
from perfmodel.link.sources.rules import SIZE_KEYS, TEXT_KEYS, Rule, Target, fits
from perfmodel.link.tables import UNMAPPED
from perfmodel.units import duration

ROW = ["operator", "implementation", "dtype", "path", "function"]
"""The columns that tell one row of a link table from another."""

_SUMS = ["seconds", "seconds_lost", "judged_seconds", "flops", "bytes"]
_CLOSE_ENOUGH = 0.8  # difflib's similarity, from which a name is offered in place of a misspelt one
_SPLIT_NOTE = (
    "A log cannot tell how a call's time divides among the files that it runs through, "
    "so it is split by the map's weights, evenly unless they are given."
)


def attribute(
    assessed: pd.DataFrame, history: History | None, operator_map: OperatorMap
) -> pd.DataFrame:
    """The columns of a link table that come from the log, for calls from `Roofline.assess`.

    Without a History, the map's paths are taken as they are.
    """
    work = _distinct_work(assessed)
    rules = list(operator_map.rules)
    notes: list[str] = []
    if history is not None:
        rules, notes = _with_paths_of(history, operator_map)
    notes += _unused_rule_notes(operator_map, work)
    for note in notes:
        warn(note)

    parts = _deal_out(work, rules)
    table = _sum_by_row(parts)
    if (parts["part"] < 1).any():
        notes.append(_SPLIT_NOTE)
    notes += _unmapped_notes(table)
    return with_notes(table, operator_map.note, *notes)


def _distinct_work(assessed: pd.DataFrame) -> pd.DataFrame:
    """The calls summed over everything that a rule can tell apart."""
    keys = [*TEXT_KEYS, *SIZE_KEYS]
    table = assessed[[*keys, "seconds", "seconds_lost"]].assign(
        judged_seconds=assessed["seconds"].where(assessed["seconds_lost"].notna()),
        flops=assessed["flops"].astype(float),
        bytes=assessed["bytes"].astype(float),
    )
    return table.groupby(keys, dropna=False, as_index=False)[_SUMS].sum(min_count=1)


def _with_paths_of(history: History, operator_map: OperatorMap) -> tuple[list[Rule], list[str]]:
    """The map's rules with the History's own paths, and notes on what was not found there."""
    targets: list[Target] = []
    for rule in operator_map.rules:
        targets.extend(rule.files)
    index = FileIndex(history)
    repositories = frozenset(operator_map.revisions)
    written_paths = dict.fromkeys(target.path for target in targets)
    found = {path: index.named(path, repositories) for path in written_paths}

    notes = _absent_path_notes(found, history, operator_map.name)
    keep_lines = _is_of_this_revision(operator_map, history)
    if not keep_lines and any(target.line for target in targets):
        notes.append(
            f"The line numbers of {operator_map.name} are of another revision, "
            "so they are left out."
        )
    rules = [_with_found_paths(rule, found, keep_lines=keep_lines) for rule in operator_map.rules]
    return rules, notes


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


def _absent_path_notes(found: dict[str, list[str]], history: History, map_name: str) -> list[str]:
    """A note on the paths that match no file. If that is all of them, the map is refused."""
    absent = [path for path, files in found.items() if not files]
    if not absent:
        return []
    living = history.files.loc[history.files["alive"], "path"].tolist()
    advice = no_such_file(absent[0], living)
    if len(absent) == len(found):
        raise CochangeError(
            f"No path of {map_name} matches a file of {history.name}: {listing(absent)}. {advice}"
        )
    return [f"In {map_name}, no file of {history.name} matches {listing(absent)}. {advice}"]


def _unused_rule_notes(operator_map: OperatorMap, work: pd.DataFrame) -> list[str]:
    """A note on what the map names and the log lacks, which is often a misspelling."""
    lacking = []
    for rule in operator_map.rules:
        names = _absent_names(rule, work)
        if names:
            lacking.extend(names)
        elif not rule.matches(work).any():
            lacking.append(f"calls with {rule}")
    if not lacking:
        return []
    distinct = list(dict.fromkeys(lacking))
    return [f"The log lacks what {operator_map.name} names: {listing(distinct, '; ')}."]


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


def _deal_out(work: pd.DataFrame, rules: list[Rule]) -> pd.DataFrame:
    """One row for each piece of work and each of its targets, with its ``part`` of the sums."""
    covers = np.array([rule.matches(work) for rule in rules]).reshape(len(rules), len(work))
    rows = []
    for row in range(len(work)):
        targets: list[Target] = []
        for number in np.flatnonzero(covers[:, row]):
            targets.extend(rules[number].files)
        for target, part in _split(targets):
            rows.append((row, target.path, target.function, target.line, target.evidence, part))
    parts = pd.DataFrame(rows, columns=["work", "path", "function", "line", "evidence", "part"])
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


def _sum_by_row(parts: pd.DataFrame) -> pd.DataFrame:
    """The parts summed for each `ROW`, with the line and evidence of the costliest."""
    groups = parts.sort_values("seconds", ascending=False, kind="stable").groupby(ROW)
    sums = groups[_SUMS].sum(min_count=1)
    table = sums.join(groups[["line", "evidence"]].first()).reset_index()
    return table.assign(
        share=table["seconds"] / table["seconds"].sum(),
        efficiency=(1 - table["seconds_lost"] / table["judged_seconds"]).clip(lower=0),
    )


def _unmapped_notes(table: pd.DataFrame) -> list[str]:
    unmapped = table[table["path"] == UNMAPPED]
    if unmapped.empty:
        return []
    unmapped = unmapped.sort_values("seconds", ascending=False, kind="stable")
    operators = list(dict.fromkeys(unmapped["operator"]))
    return [
        f"{duration(unmapped['seconds'].sum())} ({unmapped['share'].sum():.1%}) is unmapped, "
        f"in {counted(len(operators), 'operator')}: {listing(operators)}. "
        "Add rules to a map file to place it."
    ]
