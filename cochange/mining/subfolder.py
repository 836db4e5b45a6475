"""A repository's History → that of one of its folders."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from cochange.common.errors import CochangeError

if TYPE_CHECKING:
    from cochange.history import History


class NothingThere(CochangeError):
    """The repository never had a file in the subfolder."""


def in_subfolder(history: History, folder: str) -> History:
    """The files under the folder and the commits that touch them, with paths as seen from there."""
    import numpy as np

    from cochange.derived import subset, with_paths

    inside = history.files["path"].str.startswith(folder).to_numpy(bool)
    if not inside.any():
        raise NothingThere(
            f"{folder} is not a git repository, and the repository around it tracks no file there."
        )
    merged = history.merge_changes
    merged = merged[merged["path"].str.startswith(folder)].reset_index(drop=True)
    touched = np.zeros(len(history.commits), bool)
    for rows in (history.changes, history.inherited, history.surviving):
        touched[rows["commit"][inside[rows["file"]]]] = True
    touched[merged["commit"]] = True
    step = f"Kept the files under {folder} and the commits that touch them."
    history = subset(
        replace(history, merge_changes=merged), files=inside, commits=touched, step=step
    )
    up = "../" * folder.count("/")  # for the names that files had before they moved in
    return with_paths(history, lambda paths: (up + paths).str.removeprefix(up + folder))
