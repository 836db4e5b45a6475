"""Files rewritten in another language. Git sees a deletion and an addition: only the name tells."""

from __future__ import annotations

from collections import defaultdict

import numpy as np

from cochange.code.paths import is_code, role_by_path
from cochange.git.repository import decode
from cochange.mining.columns import Commits

_STYLES = {"css", "scss", "sass", "less"}
_COMMON_NAMES = {  # which say nothing without their folder
    *("__init__", "app", "base", "common", "config", "constants", "helpers", "index", "init"),
    *("lib", "main", "mod", "setup", "style", "styles", "test", "tests", "types", "util", "utils"),
}


def translations(commits: Commits) -> dict[int, int]:
    """The row of ``commits.changes`` that adds each translation → the one that deletes its source.

    The two are the only source files of that name which their commit adds or deletes.
    """
    changes = commits.changes
    is_added, is_deleted = changes.status == b"A", changes.status == b"D"
    does_both = np.intersect1d(changes.positions[is_added], changes.positions[is_deleted])
    rows = np.flatnonzero((is_added | is_deleted) & np.isin(changes.positions, does_both))
    namesakes = defaultdict(list)
    for row in rows.tolist():
        path = decode(commits.paths[changes.path[row]])
        if is_code(path):
            namesakes[changes.positions[row], _name(path)].append((row, path))
    found = {}
    for group in namesakes.values():
        if len(group) == 2:
            (old_row, old), (new_row, new) = sorted(group, key=lambda one: bool(is_added[one[0]]))
            if is_deleted[old_row] and is_added[new_row] and is_translation(old, new):
                found[new_row] = old_row
    return found


def is_translation(old: str, new: str) -> bool:
    """Whether these paths of one file are source code of one role, in two languages."""
    return (
        _suffix(old) != _suffix(new)
        and is_code(old)
        and is_code(new)
        and role_by_path(old).name == role_by_path(new).name
    )


def _suffix(path: str) -> str:
    return path.rpartition(".")[2].lower()


def _name(path: str) -> tuple[str, bool]:
    """What a translation keeps: the name without its suffix, and whether it is a style sheet."""
    whole = path.rpartition(".")[0]
    name = whole.rpartition("/")[2]
    return whole if name.lower() in _COMMON_NAMES else name, _suffix(path) in _STYLES
