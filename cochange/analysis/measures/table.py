"""The measures of each commit: those of Kamei et al. (2013), and our own."""

from __future__ import annotations

import numpy as np
import pandas as pd

from cochange.analysis.incidence import emptied
from cochange.analysis.measures import past
from cochange.classify.kinds import fix_kinds
from cochange.classify.roles import roles_with_reasons
from cochange.common.notes import note
from cochange.common.public import public
from cochange.common.schemas import make_table
from cochange.history import TIME, History, HistorySource, as_history

COLUMNS = {
    "hash": "str",
    "commit": "int32",
    "time": TIME,
    **dict.fromkeys(["subsystems", "directories", "files", "new_files"], "int64"),
    "entropy": "float64",
    "added": "Int64",
    "deleted": "Int64",
    "lines_before": "float64",
    "fix": "bool",
    "experience": "int64",
    "recent_experience": "float64",
    "subsystem_experience": "int64",
    **past.COLUMNS,
}


def _code_edits(history: History, is_code: np.ndarray) -> pd.DataFrame:
    """These rows of ``history.changes``, with where each file lay and how long it was."""
    edits = history.changes[is_code].astype({"added": "float64", "deleted": "float64"})
    growth = edits["added"] - edits["deleted"]
    directory = edits["path"].str.replace(r"/?[^/]*$", "", regex=True)
    return edits.assign(
        lines_before=(growth.groupby(edits["file"]).cumsum() - growth).clip(lower=0),
        directory=directory,
        subsystem=directory.str.replace(r"/.*", "", regex=True),
        is_new=edits["status"] == "A",
    )


def _sizes(edits: pd.DataFrame) -> pd.DataFrame:
    """How large each commit is, and how widely it is spread."""
    by_commit = edits.groupby("commit")
    lines = edits["added"] + edits["deleted"]
    shares = lines / lines.groupby(edits["commit"]).transform("sum")
    bits = (
        (shares * np.log2(1 / shares.where(shares > 0))).groupby(edits["commit"]).sum(min_count=1)
    )
    return pd.DataFrame(
        {
            "subsystems": by_commit["subsystem"].nunique(),
            "directories": by_commit["directory"].nunique(),
            "files": by_commit.size(),
            "new_files": by_commit["is_new"].sum(),
            "entropy": bits / np.log2(by_commit.size().clip(lower=2)),
            "added": by_commit["added"].sum(min_count=1),
            "deleted": by_commit["deleted"].sum(min_count=1),
            "lines_before": by_commit["lines_before"].mean(),
        }
    )


def _experience(edits: pd.DataFrame, authors: pd.Series, days: np.ndarray) -> pd.DataFrame:
    """Counts of each author's earlier commits to code."""
    visits = edits[["commit", "subsystem"]].drop_duplicates()
    visits = visits.assign(author=pd.factorize(authors)[0][visits["commit"]])
    earlier_visits = visits.groupby(["author", "subsystem"]).cumcount()
    by_author = visits.drop_duplicates("commit").set_index("commit").groupby("author")
    recent = {}
    for commits in by_author.groups.values():
        years = days[commits] / 365
        for place, commit in enumerate(commits):
            recent[commit] = (1 / (1 + (years[place] - years[:place]).clip(min=0))).sum()
    return pd.DataFrame(
        {
            "experience": by_author.cumcount(),
            "recent_experience": pd.Series(recent, dtype="float64"),
            "subsystem_experience": earlier_visits.groupby(visits["commit"]).max(),
        }
    )


@public
def commit_measures(history: HistorySource) -> pd.DataFrame:
    """A row for each commit that edits code, the oldest first, from it and earlier commits alone.

    Only files whose role is ``code`` are measured. A commit of over 30 files has a row, but adds
    nothing to its files' past. The capitals are the names of Kamei et al. (2013).

    Parameters
    ----------
    history
        A source, or a History from `mine`. A selection of commits hides the past before it.

    Returns
    -------
    hash, commit, time
        ``commit`` is its row in ``history.commits``.
    subsystems, directories, files, new_files
        NS (top-level folders), ND and NF, and the files that it creates.
    entropy
        From 0, if all changed lines are in one file, to 1, if they are spread evenly.
    added, deleted, lines_before
        LA, LD and LT. The last is the files' mean length, summed from their earlier changes.
    fix
        FIX: whether it is taken for a bug fix.
    experience, recent_experience, subsystem_experience
        EXP: the author's earlier commits. REXP: the same, each divided by 1 + its age in years.
        SEXP: those in the subsystem, or the most in one of several.
    developers, age_days, last_changes
        NDEV: the files' earlier authors. AGE: the mean time since their last changes, missing if
        they had none. NUC: how many different commits those were.
    recent_commits, hotspot
        The busiest file's commits in the last 365 days, and whether it is in the top tenth of the
        files that had any.
    established
        Whether a file has five earlier commits. Only such a file can have the last three traits.
    fragmented, unfamiliar
        Whether no one person made a third of a file's commits, and whether the author made under
        5% of a file's.
    missing_partner
        Whether it leaves out a living file, of any role, that shared five or more of a file's
        commits and at least half of them.

    Examples
    --------
    >>> import cochange as cc
    >>> first = cc.commit_measures("example:flexflow").iloc[0]
    >>> int(first["experience"]), bool(first["hotspot"])
    (0, False)
    """
    history = as_history(history)
    commits, changes = history.commits, history.changes
    if not history.provenance.has_lines:
        note("The history has no line counts, so size is judged by files alone.")
    is_code_file = (roles_with_reasons(history)["role"] == "code").to_numpy(bool)
    is_code = is_code_file[changes["file"]] & changes["edited"].to_numpy(bool)
    times = commits["time"].ffill().bfill()
    days = (times - times.min()).dt.total_seconds().fillna(0).to_numpy() / 86_400

    edits = _code_edits(history, is_code)
    table = _sizes(edits).join(_experience(edits, commits["author"], days))
    table = table.join(past.replay(history, is_code, days))
    table = table.join(commits[["hash", "commit", "time"]].assign(fix=fix_kinds(history) == "bug"))
    return emptied(make_table(COLUMNS, table), "There are no measures: no commit edits code.")
