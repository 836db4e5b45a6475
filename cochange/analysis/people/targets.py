"""The files that a user names: by path, by folder, or by a pattern."""

from __future__ import annotations

import posixpath
import unicodedata

import numpy as np

from cochange.common.arguments import Paths, as_paths
from cochange.common.errors import CochangeError, no_such_file
from cochange.common.patterns import matches
from cochange.history import History


def named_files(history: History, paths: Paths) -> dict[str, np.ndarray]:
    """Path → the living files that it stands for. A folder's path ends in a slash.

    A pattern gives an entry for each file that it matches. An unknown path is refused.
    """
    living = history.files[history.files["alive"]]
    spelled, numbers = living["path"].tolist(), living["file"].to_numpy()
    composed = living["path"].str.normalize("NFC")
    position_of = {path: at for at, path in enumerate(composed.tolist())}
    found = {}
    for typed in as_paths(paths):
        path = unicodedata.normalize("NFC", typed)
        if path not in position_of:
            path = posixpath.normpath(path.replace("\\", "/"))
        if path in position_of:
            found[spelled[position_of[path]]] = numbers[[position_of[path]]]
            continue
        inside = composed.str.startswith("" if path == "." else f"{path}/").to_numpy(bool)
        if inside.any():
            found[f"{path}/"] = numbers[inside]
            continue
        matched = np.flatnonzero(matches(spelled, path))
        if "*" not in path or not len(matched):
            raise CochangeError(no_such_file(path, spelled))
        found.update({spelled[at]: numbers[[at]] for at in matched})
    return found
