"""Dealing each call's time out to the files that a map gives it, so that every second lands in exactly one row."""

from __future__ import annotations

import difflib
from collections import defaultdict

import numpy as np
import pandas as pd

from cochange import History
from cochange.common.errors import CochangeError, counted, no_such_file, warn, with_notes
from perfmodel.link.sources.maps import SIZE_KEYS, TEXT_KEYS, OperatorMap, Rule, Target, fits
from perfmodel.link.sources.paths import FileIndex
from perfmodel.link.tables import UNMAPPED
from perfmodel.units import duration

ROW = ["operator", "implementation", "dtype", "path", "function"]
_SUMS = ["seconds", "seconds_lost", "judged", "flops", "bytes"]
_NAMED = 5


def listing(names: list[str], separator: str = ", ") -> str:
    """The first few names, and how many more there are."""
    return separator.join(names[:_NAMED]) + f" and {len(names) - _NAMED:,} more" * (
        len(names) > _NAMED
    )


def _distinct_work(assessed: pd.DataFrame) -> pd.DataFrame:
    """The calls summed over everything that a rule can tell apart."""
    table = assessed[[*TEXT_KEYS, *SIZE_KEYS, "seconds", "seconds_lost"]].assign(
        judged=assessed["seconds"].where(assessed["seconds_lost"].notna()),
        flops=assessed["flops"].astype(float),
        bytes=assessed["bytes"].astype(float),
    )
    return table.groupby([*TEXT_KEYS, *SIZE_KEYS], dropna=False, as_index=False)[_SUMS].sum(
        min_count=1
    )


def _find_files(
    operator_map: OperatorMap, history: History | None
) -> tuple[list[list[Target]], list[str]]:
    """Each rule's targets with the History's own paths, and a note on the paths that are not there."""
    if history is None:
        return [list(rule.files) for rule in operator_map.rules], []
    index, repositories = FileIndex(history), frozenset(operator_map.revisions)
    paths = dict.fromkeys(target.path for rule in operator_map.rules for target in rule.files)
    found = {path: index.named(path, repositories) for path in paths}
    absent = [path for path, files in found.items() if not files]
    notes = []
    if absent:
        advice = no_such_file(absent[0], history.files.loc[history.files["alive"], "path"].tolist())
        if len(absent) == len(found):
            raise CochangeError(
                f"No path of {operator_map.name} matches a file of {history.name}: {listing(absent)}. {advice}"
            )
        notes.append(
            f"In {operator_map.name}, no file of {history.name} matches {listing(absent)}. {advice}"
        )
    revisions = [source.revision for source in history.provenance.sources]
    stale = bool(operator_map.revisions) and not all(
        any(revision.startswith(commit) for commit in operator_map.revisions.values())
        for revision in revisions
    )
    if stale and any(target.line for rule in operator_map.rules for target in rule.files):
        notes.append(
            f"The line numbers of {operator_map.name} are of another revision, so they are left out."
        )
    targets = [
        [
            Target(
                path,
                own.function,
                None if stale else own.line,
                own.weight / len(found[own.path]),
                own.evidence,
            )
            for own in rule.files
            for path in found[own.path]
        ]
        for rule in operator_map.rules
    ]
    return targets, notes


def _why_idle(rule: Rule, work: pd.DataFrame) -> list[str]:
    """What a rule names that the log lacks."""
    lacking = []
    for key, values in rule.when.items():
        for value in values:
            if (
                key in ("operator", "implementation")
                and "*" not in value
                and not fits(work[key], value).any()
            ):
                known = work[key].unique().tolist()
                close = [
                    name for name in known if name.endswith(f"::{value}")
                ] or difflib.get_close_matches(value, known, 1, 0.8)
                lacking.append(
                    f"{key} {value}" + f" (the closest: {''.join(close[:1])})" * bool(close)
                )
    return lacking or [f"calls with {rule}"] * (not rule.matches(work).any())


def _shares(targets: list[Target]) -> list[tuple[Target, float]]:
    """A file that several rules name counts once, and its functions split its share."""
    by_file: dict[str, dict[str, Target]] = defaultdict(dict)
    for target in sorted(targets, key=lambda target: -target.weight):
        by_file[target.path].setdefault(target.function, target)
    files = [
        [t for t in named.values() if t.function or len(named) == 1] for named in by_file.values()
    ]
    weights = [max(target.weight for target in named.values()) for named in by_file.values()]
    total = sum(weights)
    return [
        (target, weight / total * target.weight / sum(other.weight for other in functions))
        for weight, functions in zip(weights, files, strict=True)
        for target in functions
    ] or [(Target(UNMAPPED), 1.0)]


def attribute(
    assessed: pd.DataFrame, history: History | None, operator_map: OperatorMap
) -> pd.DataFrame:
    """The columns of a link table that come from the log, for calls that `Roofline.assess` has judged.

    Without a History, the map's paths are taken as they are.
    """
    work = _distinct_work(assessed)
    targets, notes = _find_files(operator_map, history)
    covered = np.array([rule.matches(work) for rule in operator_map.rules]).reshape(
        len(targets), len(work)
    )
    if idle := list(
        dict.fromkeys(text for rule in operator_map.rules for text in _why_idle(rule, work))
    ):
        notes.append(f"The log lacks what {operator_map.name} names: {listing(idle, '; ')}.")
    for note in notes:
        warn(note)
    dealt = [
        (at, target.path, target.function, target.line, target.evidence, share)
        for at in range(len(work))
        for target, share in _shares(
            [target for rule in np.flatnonzero(covered[:, at]) for target in targets[rule]]
        )
    ]
    parts = pd.DataFrame(
        dealt, columns=["work", "path", "function", "line", "evidence", "part"]
    ).join(work, on="work")
    parts[_SUMS] = parts[_SUMS].mul(parts["part"], axis=0)
    groups = parts.sort_values("seconds", ascending=False, kind="stable").groupby(ROW)
    table = groups[_SUMS].sum(min_count=1).join(groups[["line", "evidence"]].first()).reset_index()
    table = table.assign(
        share=table["seconds"] / table["seconds"].sum(),
        efficiency=(1 - table["seconds_lost"] / table["judged"]).clip(lower=0),
    )
    if (parts["part"] < 1).any():
        notes.append(
            "A log cannot tell how a call's time divides among the files that it runs through, so it is split by the "
            "map's weights, evenly unless they are given."
        )
    if len(
        left := table[table["path"] == UNMAPPED].sort_values(
            "seconds", ascending=False, kind="stable"
        )
    ):
        names = list(dict.fromkeys(left["operator"]))
        notes.append(
            f"{duration(left['seconds'].sum())} ({left['share'].sum():.1%}) is unmapped, in "
            f"{counted(len(names), 'operator')}: {listing(names)}. Add rules to a map file to place it."
        )
    return with_notes(table, operator_map.note, *notes)
