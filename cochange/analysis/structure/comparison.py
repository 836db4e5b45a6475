"""The cycles and the breaches of layers that one revision has, and another lacks."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping

import pandas as pd

from cochange.analysis.structure.rules import with_imported
from cochange.code.imports.rust import module_of
from cochange.code.paths import folders_of

_IMPORT = ["problem", "source", "imported"]
_DEPENDENCY = ["problem", "source_module", "target_module"]


def as_named_today(table: pd.DataFrame, today: Mapping[str, str]) -> pd.DataFrame:
    """An earlier result of `structure`. A folder has gone where most of its files have."""
    moves: dict[str, Counter[str]] = defaultdict(Counter)
    for end in ("source", "target"):
        for path, folder in set(zip(table[end], table[f"{end}_module"], strict=True)):
            if folder.endswith("/") and path.startswith(folder) and path in today:
                moves[folder].update(folders_of(today[path])[folder.count("/") - 1 :][:1])
    folders = {old: max(sorted(new), key=new.__getitem__) for old, new in moves.items() if new}
    columns = {}
    for end in ("source", "target"):
        columns[end] = [today.get(path, path) for path in table[end]]
        columns[f"{end}_module"] = [folders.get(name, name) for name in table[f"{end}_module"]]
    return table.assign(**columns).astype(dict.fromkeys(columns, "str"))


def reshaped_modules(then: Collection[str], now: Collection[str]) -> set[str]:
    """The modules of Rust that are a folder with a file of its own at one time only.

    At the other they are a plain file, or are declared in place. Their imports are then judged
    differently, and old ones would pass for new or resolved.
    """
    before, after = _rust_modules(then), _rust_modules(now)
    return {module for module in before.keys() & after.keys() if before[module] != after[module]}


def _rust_modules(paths: Collection[str]) -> dict[str, bool]:
    """Each as a folder with its slash, and whether it is one that has a file of its own."""
    files = [path for path in paths if path.endswith(".rs")]
    folders = {folder for path in files for folder in folders_of(path)}
    with_file = {module_of(path) + "/" for path in files}
    return {module: module in folders and module in with_file for module in folders | with_file}


def without_modules(table: pd.DataFrame, modules: set[str]) -> pd.DataFrame:
    """A result of `structure`, without the cycles' imports from and of some modules."""
    is_theirs = table["source_module"].isin(modules) | table["target_module"].isin(modules)
    return table[~(is_theirs & (table["problem"] == "cycle"))]


def only_in(table: pd.DataFrame, other: pd.DataFrame) -> pd.DataFrame:
    """The breaches and the dependencies in cycles that only one result of `structure` has.

    A dependency is all the imports of one module by another. It goes by one to cut if it has any,
    and stays the same one if its modules get other names.
    """
    table = with_imported(table.sort_values("cut", ascending=False, kind="stable"))
    other = with_imported(other)
    is_same_import, is_same_dependency = (
        pd.Series(table.set_index(key).index.isin(other.set_index(key).index), table.index)
        for key in (_IMPORT, _DEPENDENCY)
    )
    was_renamed = is_same_import.groupby([table[name] for name in _DEPENDENCY]).transform("any")
    is_cycle = table["problem"] == "cycle"
    cycles = table[is_cycle & ~is_same_dependency & ~was_renamed].drop_duplicates(_DEPENDENCY)
    return pd.concat([table[~is_cycle & ~is_same_import], cycles])


def imports_to_cut(table: pd.DataFrame) -> int:
    """Their number in a result of `structure`. One that ends two problems counts once."""
    return len(with_imported(table[table["cut"]]).drop_duplicates(["source", "imported"]))
