"""The imports that break the design, with what they cost and when they came."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pandas as pd

from cochange.analysis.changes import by_change
from cochange.analysis.incidence import edits
from cochange.analysis.recency import is_recent
from cochange.analysis.structure.cuts import MOST_EXACT, edges_to_cut
from cochange.analysis.structure.dating import first_commits
from cochange.analysis.structure.rules import Rules, dependency_table, once_each
from cochange.analysis.unread import unread_code
from cochange.classify.roles import roles
from cochange.classify.settings import settings_of
from cochange.code.imports import IMPORT
from cochange.code.imports.links import FIRM_KINDS
from cochange.code.imports.stored import CachedImports, import_graph
from cochange.common.defaults import MAX_FILES
from cochange.common.errors import CochangeError, require_at_least
from cochange.common.notes import collected, note, warn
from cochange.common.public import public
from cochange.common.schemas import make_table
from cochange.common.wording import counted, listing, option
from cochange.history import TIME, History, HistorySource, as_history
from cochange.reshape.components import Components, warn_of_idle_patterns

STRUCTURE = {
    "problem": "str",
    "source": "str",
    "target": "str",
    "since": "str",
    "recent_shared": "int64",
    "cut": "bool",
    "group": "int64",
    "crossings": "int64",
    "line": "Int64",
    "kind": "str",
    "added": TIME,
    "source_module": "str",
    "target_module": "str",
}
_GROUPS = {
    "group": "int64",
    "problem": "str",
    "between": "str",
    "imports": "int64",
    "to_cut": "int64",
    "crossings": "int64",
}


def can_judge(history: History) -> bool:
    """Whether `structure` can work: the files are at hand, or their firm imports were saved."""
    kinds = set(history.imports["kind"].unique())
    was_saved = bool(kinds) and (IMPORT not in kinds or not kinds.isdisjoint(FIRM_KINDS))
    return history.has_contents or was_saved


def rules_of(history: History) -> Rules:
    """The default rules for a History's living files."""
    paths = history.files["path"]
    return Rules(
        settings=settings_of(history),
        paths=set(paths[history.files["alive"]]),
        code=set(paths[roles(history) == "code"]),
    )


def _with_costs(history: History, table: pd.DataFrame, max_files: int) -> pd.DataFrame:
    """With recent_shared of each import, and the crossings of its group."""
    rows = edits(history, max_files=max_files)
    rows = rows[is_recent(history)[rows["commit"]]]

    def shared(edited: pd.DataFrame) -> list[set[int]]:
        paths = history.files["path"].take(edited["file"]).to_numpy()
        commits = edited["commit"].groupby(paths).agg(set).to_dict()
        ends = zip(table["source"], table["target"], strict=True)
        return [commits.get(a, set()) & commits.get(b, set()) for a, b in ends]

    crossed: dict[str, set[int]] = {group: set() for group in table["group"]}
    changes = shared(by_change(history, rows, max_files=max_files))
    for group, own in zip(table["group"], changes, strict=True):
        crossed[group] |= own
    return table.assign(
        recent_shared=list(map(len, shared(rows))),
        crossings=[len(crossed[group]) for group in table["group"]],
    )


def _cuts(table: pd.DataFrame) -> pd.Series:
    """Every breach of a layer, and the fewest imports of each cycle.

    Among equally few, breaches go first and then the newest imports.
    """
    cut = table["problem"] == "layer"
    is_breach = cut.groupby([table["source"], table["target"]]).transform("any")
    age = table["added"].rank(ascending=False, pct=True).fillna(1).mask(is_breach, 0)
    large = 0
    for _, cycle in table[~cut].groupby("group"):
        sources, targets = (cycle[end].to_numpy() for end in ("source_module", "target_module"))
        costs = 1 + age[cycle.index].to_numpy() / (len(cycle) + 1)
        cut[cycle.index] = edges_to_cut(sources, targets, costs)
        large += len(set(sources)) > MOST_EXACT
    if large:
        note(
            f"For {counted(large, 'cycle')} of over {MOST_EXACT} modules, the imports to cut are "
            "the fewest that a search found."
        )
    return cut


def _note_what_was_judged(
    history: History, rules: Rules, imports: pd.DataFrame, table: pd.DataFrame
) -> None:
    table = once_each(table)
    is_cycle = table["problem"] == "cycle"
    cycles = counted(table["group"][is_cycle].nunique(), "cycle")
    layers = f"{counted((~is_cycle).sum(), 'import')} against the layers"
    note(
        f"Judged {counted(len(once_each(imports)), 'import')} in source code: {cycles}, and "
        f"{layers if rules.layered_settings else 'no layers are declared'}."
    )
    with collected():
        everything = replace(rules, all_imports=True).problems(imports)
    if more := len(once_each(everything)) - len(table):
        note(
            f"Imports inside functions or for types alone make no cycle here. With them, "
            f"{more:,} more would lie in one ({option('all_imports', True)})."
        )
    if unread := unread_code(history):
        (note if len(imports) else warn)(f"Not checked, since we do not read them: {unread}.")


def groups(table: pd.DataFrame) -> pd.DataFrame:
    """From the result of `structure`, a row for each cycle and each two layers."""
    rows = []
    for group, own in table.groupby("group"):
        first = own.iloc[0]
        between = listing(own["source_module"].value_counts().index.tolist())
        if first["problem"] == "layer":
            between += f" → {first['target_module']}"
        rows.append(
            (group, first["problem"], between, len(own), own["cut"].sum(), first["crossings"])
        )
    return make_table(_GROUPS, pd.DataFrame(rows, columns=list(_GROUPS)))


@public
def structure(
    history: HistorySource,
    *,
    depth: int | None = None,
    components: Components | None = None,
    all_imports: bool = False,
    dates: bool = True,
    max_files: int = MAX_FILES,
) -> pd.DataFrame:
    """Each import that lies in a cycle, or goes against the ``layers`` of the settings.

    The problems that most changes crossed come first, and within each the imports to cut. Tests,
    examples and generated files are not judged.

    Parameters
    ----------
    history
        Of a repository that is at hand, or saved by ``cochange mine --imports``.
    depth, components
        What a module is, as in `by_component`. By default the folders inside each folder must form
        no cycle, and in Python, JavaScript and TypeScript its files with them.
    all_imports
        Let imports inside functions, and those for types alone, make cycles too. They always count
        against the layers.
    dates
        If false, ``since`` and ``added`` stay missing, which is quicker.
    max_files
        As in `pairs`.

    Returns
    -------
    problem
        ``cycle`` or ``layer``. An import that is both has two rows.
    source, target, line
        The importing file, the imported one, and where it says so. For a package of Go, the file
        that was most often edited with the source stands for it.
    since, added
        The commit that brought the import into its file, and that commit's date. Missing for a
        saved history, and where a shallow clone cannot tell.
    recent_shared
        The commits of the last year that edited both files, without chores.
    cut
        Whether it is among the fewest imports whose removal ends its problem.
    group, crossings
        A number for all the imports of one cycle, or between two layers; and the changes of the
        last year that edited both ends of one of them. Cycles that share a module are one.
    kind
        ``plain``, ``deferred`` (inside a function) or ``type``.
    source_module, target_module
        The modules or layers of the two files.

    Examples
    --------
    Inside a repository:

    >>> import cochange as cc
    >>> table = cc.structure(".")
    >>> to_cut = table[table["cut"]]
    """
    require_at_least(1, depth=depth)
    if depth is not None and components is not None:
        raise CochangeError(f"Give {option('depth')} or {option('components')}, not both.")
    history = as_history(history)
    if not can_judge(history):
        history.require_contents("Finding cycles")
    warn_of_idle_patterns(history, components)
    rules = replace(rules_of(history), depth=depth, components=components, all_imports=all_imports)
    with import_graph(history) as graph:
        imports = dependency_table(graph, rules.code)
    table = rules.problems(imports)
    _note_what_was_judged(history, rules, imports, table)
    if table.empty:
        return make_table(STRUCTURE)

    table = _with_costs(history, table, max_files)
    table = once_each(table.sort_values("recent_shared", ascending=False, kind="stable"))
    table = table.sort_index()
    since: list[str | None] = [None] * len(table)
    if dates and isinstance(graph, CachedImports):
        since = first_commits(history, graph.contents, table)
    times = history.commits.drop_duplicates("hash").set_index("hash")["time"]
    table = table.assign(since=since, added=times.reindex(pd.Index(since, dtype="str")).array)
    table = table.assign(cut=_cuts(table)).sort_values(
        ["crossings", "problem", "group", "cut", "recent_shared", "source", "target"],
        ascending=[False, False, True, False, False, True, True],
    )
    return make_table(STRUCTURE, table.assign(group=np.add(table["group"].factorize()[0], 1)))
