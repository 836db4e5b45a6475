"""The cycles and the breaches of layers that a branch would add."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Mapping
from dataclasses import replace

import pandas as pd

from cochange.analysis.structure.problems import rules_of
from cochange.analysis.structure.rules import Rules, dependency_table, once_each, with_imported
from cochange.code.imports import Imports, is_read, language_of
from cochange.code.paths import role_by_path
from cochange.common.notes import collected, note
from cochange.common.wording import listing
from cochange.git.pending import Pending, new_contents
from cochange.git.snapshot import objects_of
from cochange.history import History

_ENDS = ["source", "target"]
_STATEMENT = ["source", "imported"]
_MODULES = ["source_module", "target_module"]


def _among(table: pd.DataFrame, others: pd.DataFrame, columns: list[str]) -> pd.Series:
    known = set(map(tuple, others[columns].to_numpy().tolist()))
    return pd.Series([tuple(row) in known for row in table[columns].to_numpy()], table.index, bool)


def _rules_after(before: Rules, pending: Pending) -> Rules:
    """The same rules for the files as the changes leave them."""
    new = [*pending.added, *dict(pending.renamed).values()]
    role_of = {path: role_by_path(path).name for path in new}
    for verdict, matched in before.settings.role_overrides(new):
        role_of |= {path: verdict.name for path, holds in zip(new, matched, strict=True) if holds}
    gone = {*pending.removed}
    return replace(
        before,
        paths={*before.paths} - gone | {*new},
        code={*before.code} - gone | {path for path in new if role_of[path] == "code"},
    )


def _way_back(cycles: pd.DataFrame, start: str, goal: str) -> list[str]:
    """The fewest modules that lead from one module of a cycle to another."""
    imported = defaultdict(list)
    for source, target in sorted(cycles[_MODULES].to_numpy().tolist()):
        imported[source].append(target)
    ways, waiting = {start: [start]}, deque([start])
    while goal not in ways:
        module = waiting.popleft()
        for target in imported[module]:
            if target not in ways:
                ways[target] = [*ways[module], target]
                waiting.append(target)
    return ways[goal]


def _new_rows(
    old: pd.DataFrame, new: pd.DataFrame, before: Rules, after: Rules, renamed: Mapping[str, str]
) -> list[dict[str, object]]:
    """From the imports before and after: the new breaches, and the imports that close a cycle."""

    def as_named_now(table: pd.DataFrame) -> pd.DataFrame:
        paths = {end: [renamed.get(one, one) for one in table[end]] for end in _ENDS}
        return table.assign(**paths).astype(dict.fromkeys(_ENDS, "str"))

    found, known = after.problems(new), before.problems(old)
    breaches, cycles = (found[found["problem"] == problem] for problem in ("layer", "cycle"))
    known_breaches = with_imported(as_named_now(known[known["problem"] == "layer"]))
    breaches = breaches[~_among(with_imported(breaches), known_breaches, _STATEMENT)]
    known = known[known["problem"] == "cycle"]
    known_cycles = pd.concat([known, after.between_modules(as_named_now(known[old.columns]))])
    # All imports of a new cycle are new to it, but only those that the changes touch closed it.
    was_moved = cycles[_ENDS].isin(set(renamed.values())).any(axis=1)
    is_touched = was_moved | ~_among(cycles, after.between_modules(as_named_now(old)), _MODULES)
    closing = cycles[is_touched & ~_among(cycles, known_cycles, _MODULES)]
    breaches, closing = map(once_each, (breaches, closing))

    reasons = [
        f"{lower} may not import from {upper}, a layer above it"
        for lower, upper in breaches[_MODULES].to_numpy()
    ] + [
        "it closes the cycle " + " → ".join([source, *_way_back(cycles, target, source)])
        for source, target in closing[_MODULES].to_numpy()
    ]
    rows = pd.concat([breaches, closing])[["problem", *_ENDS, "line"]]
    return rows.assign(reason=reasons).to_dict("records")


def new_problems(history: History, pending: Pending) -> list[dict[str, object]]:
    """problem, source, target, line and reason. The History ends where the changes start."""
    before = rules_of(history)
    after = _rules_after(before, pending)
    changed = [path for path, _ in pending.written if path in after.code]
    if after.layered_settings and (unread := [path for path in changed if not language_of(path)]):
        note(f"Not checked against the layers, since we do not read them: {listing(unread)}.")
    if not any(map(language_of, changed)):
        return []
    old = Imports.at_revision(history)
    with objects_of(history.provenance.sources[0]) as objects:
        written = new_contents(pending, objects, is_read)
    kept = {path: text for path, text in old.contents.items() if path not in pending.removed}
    new = Imports(kept | written)
    if None in new.contents.values():
        note("A new cycle may be missed, since the clone lacks the contents of some files.")

    def imports_of_changed(graph: Imports) -> set[tuple[object, ...]]:
        return {one[:3] for path in changed for one in graph.dependencies(path)}

    with collected():  # they are about the whole repository, which `structure` is for
        # Most changes add no import, and then no other file need be parsed.
        if not pending.renamed and imports_of_changed(new) <= imports_of_changed(old):
            return []
        imports = dependency_table(new, after.code)
        if not after.problems(imports)[_ENDS].isin(changed).any(axis=None):
            return []
        earlier = dependency_table(old, before.code)
        return _new_rows(earlier, imports, before, after, dict(pending.renamed))
