"""What a History holds, and what each thing was taken for."""

from __future__ import annotations

import pandas as pd

from cochange.classify.kinds import DIFFS_READ, judge_commits, kinds_with_reasons
from cochange.classify.roles import roles_with_reasons
from cochange.common.arguments import require_history
from cochange.common.errors import with_notes
from cochange.common.schemas import make_table
from cochange.history import TIME, History

FILES = {"path": "str", "role": "str", "reason": "str", "file": "int32"}
COMMITS = {
    "hash": "str",
    "time": TIME,
    "author": "str",
    "subject": "str",
    "kind": "str",
    "reason": "str",
    "chore": "bool",
    "commit": "int32",
}


def files(history: History, *, deleted: bool = False) -> pd.DataFrame:
    """What each file was taken for, and why, by path.

    Parameters
    ----------
    history
        From `mine`, or from `configure`, which corrects roles.
    deleted
        Also list the files that no longer exist, each under its last path.

    Returns
    -------
    path, reason
    role
        code, test, docs, example or other; or one that `hotspots` sets aside: generated, vendored,
        lock file, changelog, translation, binary, symlink or submodule.
    file
        Its row in ``history.files``.

    Examples
    --------
    >>> import cochange as cc
    >>> roles = cc.files(cc.mine("example:flexflow")).set_index("path")
    >>> roles.loc["include/model.h", ["role", "reason"]].tolist()
    ['code', 'its name has .h']
    """
    require_history(history)
    table = history.files.join(roles_with_reasons(history))
    if not deleted:
        table = table[table["alive"]]
    return make_table(FILES, table.sort_values(["path", "file"]))


def _diffs_note(history: History, all_diffs: bool) -> str:
    if not any(source.location for source in history.provenance.sources):
        return (
            "No diffs are at hand, so a commit that changes only layout or comments is known only "
            "by its subject."
        )
    if all_diffs or len(history.commits) <= DIFFS_READ:
        return ""
    return (
        f"The diffs of the newest {DIFFS_READ} commits were read. Older commits go by their "
        "subjects and files (--all-diffs reads them too)."
    )


def commits(history: History, *, all_diffs: bool = False) -> pd.DataFrame:
    """What each commit was taken for, and why, the newest first.

    Parameters
    ----------
    history
        From `mine`, or from `configure`, which corrects kinds.
    all_diffs
        Read every commit's diff, and not only those of the newest 300 as the other analyses do.

    Returns
    -------
    hash, time, author, subject, reason
    kind
        change, fix or merge; or a chore: release, dependencies, formatting, comments, move,
        housekeeping or automated.
    chore
        Whether the kind is a chore. Chores add no heat, and make nobody active or an expert.
    commit
        Its row in ``history.commits``.

    Examples
    --------
    >>> import cochange as cc
    >>> table = cc.commits(cc.mine("example:flexflow"))
    >>> table.loc[table["kind"] == "merge", "reason"].unique().tolist()
    ['it has several parents']
    """
    require_history(history)
    judged = judge_commits(history, None) if all_diffs else kinds_with_reasons(history)
    table = make_table(COMMITS, history.commits.join(judged)[::-1])
    return with_notes(table, _diffs_note(history, all_diffs))
