"""The commits of a project, and which kinds of later commit were traced to each.

The units are commits that edit code, without chores, repeats, reverts and commits of over 30 files.
One has an outcome if ``causes`` gives it as the likeliest cause of a later commit, of another pull
request and a day or more later. That later commit decides the outcome:

- ``mended``: it is a performance fix that names its cause or speaks of a regression, or any fix of
  a "performance regression".
- ``sped_up``: it is any other performance fix.
- ``bug``: it is any other fix. We drew 500 by lot from each project; ``sample`` is 2,000 by
  default.
- ``edited``: it is an ordinary change, drawn likewise and traced as if it were a fix. It shows what
  tracing alone favours.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pandas as pd

import cochange as cc
from cochange.common.notes import note
from cochange.common.wording import counted
from cochange.history import last_time
from perfmodel.regressions.risk.ratios import TRAITS

KINDS = ("mended", "sped_up", "bug", "edited")
OUTCOMES = (*KINDS, "mended_named", "bug_named")

_MEASURES = ["added", "deleted", "files", "new_files", "lines_before", "recent_commits"]
_MOST_FILES = 30
_LEAST_DAYS = 1  # a quicker fix is part of writing the change
_LOST_SPEED = r"\b(?:perf|performance|speed|throughput) (?:regression|degradation|drop)"
_LOST_IN_BODY = (
    rf"\b(?:fix(?:e[sd])?|caus(?:e[sd]|ing)|introduce[sd])\s+(?:\S+\s+){{0,3}}{_LOST_SPEED}"
)
_REGRESSED = r"\bregress(?:ions?|ed)\b|\b(?:restor|recover|regain)\w* (?:\S+ ){0,3}(?:perf|speed)"
_DENIED = r"\b(?:no|not|without|avoids?|prevents?)\s+(?:\S+\s+){0,3}(?:regress|degrad|drop)\w*"
_TESTS = r"regression[\s-]+test"


class Traced(NamedTuple):
    """What the study of fixes is fitted to.

    ``commits`` has ``hash``, ``project``, the ``month`` counted from the year 0, the ``days`` from
    it to the end of the history, its measures and traits, and the `OUTCOMES`. ``links`` has each
    traced commit's ``fix``, ``cause``, ``probability``, ``evidence``, ``days`` and ``outcome``, and
    whether it is ``counted``.
    """

    commits: pd.DataFrame
    links: pd.DataFrame


def _affirmed(texts: pd.Series) -> pd.Series:
    """The texts in lower case, without such words as "no regression" and "regression test"."""
    return texts.str.lower().str.replace(f"{_DENIED}|{_TESTS}", " ", regex=True)


def _kinds(history: cc.History, judged: pd.DataFrame) -> pd.Series:
    """Which of `KINDS` each commit is by its message, or missing."""
    kinds = judged["kind"].map({"performance": "sped_up", "fix": "bug", "change": "edited"})
    fixes = history.commits[kinds.isin(["sped_up", "bug"])]
    subjects, bodies = _affirmed(fixes["subject"]), _affirmed(fixes["body"])
    regressed = subjects.str.contains(_REGRESSED) | bodies.str.contains(_REGRESSED)
    regressed &= kinds[fixes.index] == "sped_up"
    mends = regressed | subjects.str.contains(_LOST_SPEED) | bodies.str.contains(_LOST_IN_BODY)
    kinds = kinds.mask(kinds.index.isin(fixes.index[mends]), "mended")
    is_revert = history.commits["subject"].str.contains(r"(?i)\brevert") & (judged["kind"] == "fix")
    return kinds.where(judged["duplicate_of"].isna() | is_revert)


def _links(history: cc.History, judged: pd.DataFrame, kinds: pd.Series) -> pd.DataFrame:
    """The cause of each commit that ``kinds`` holds."""
    by_hash = judged.assign(outcome=kinds).drop_duplicates("hash").set_index("hash")
    links = cc.causes(history, judged["hash"][kinds.index].tolist())
    links = links[["fix", "cause", "probability", "evidence", "days"]]
    outcome = links["fix"].map(by_hash["outcome"])
    is_named = links["evidence"].isin(["named", "revert"])
    is_later_work = links["fix"].map(by_hash["change"]) != links["cause"].map(by_hash["change"])
    return links.assign(
        outcome=outcome.mask(is_named & (outcome == "sped_up"), "mended"),
        counted=is_later_work & (links["days"] >= _LEAST_DAYS),
    )


def gather_fixes(history: cc.History, *, sample: int, seed: int) -> Traced:
    """Trace all performance fixes, and at most ``sample`` each of bug fixes and other changes."""
    measures = cc.commit_measures(history)
    judged = cc.commits(history).set_index("commit").sort_index()
    kinds = _kinds(history, judged)[measures["commit"]].dropna()
    if not history.has_contents:
        kinds = kinds[kinds != "edited"]  # only the causes of fixes are stored
    if history.provenance.anonymized:
        note("Without messages, only a fix that names its cause counts as mending a regression.")
    lots = kinds.sample(frac=1, random_state=seed)
    drawn = lots[lots.isin(["mended", "sped_up"]) | (lots.groupby(lots).cumcount() < sample)]
    links = _links(history, judged, drawn)

    own = judged.loc[measures["commit"]].set_index(measures.index)
    days = (last_time(history.commits["time"]) - measures["time"]).dt.days
    is_small = history.commits["size"].to_numpy()[measures["commit"]] <= _MOST_FILES
    is_studied = ~own["chore"] & own["duplicate_of"].isna() & is_small & (days >= _LEAST_DAYS)
    commits = measures[["hash", *_MEASURES, "established", *TRAITS]].assign(
        project=history.commits["repository"].to_numpy()[measures["commit"]],
        month=measures["time"].dt.year * 12 + measures["time"].dt.month - 1,
        days=days,
        lines_before=np.round(measures["lines_before"]),
    )[is_studied]

    links["counted"] &= links["cause"].isin(commits["hash"])
    blaming = links[links["counted"]]
    named = blaming[blaming["evidence"] != "traced"]
    blaming = pd.concat([blaming, named.assign(outcome=named["outcome"] + "_named")])
    for outcome in OUTCOMES:
        commits[outcome] = commits["hash"].isin(blaming["cause"][blaming["outcome"] == outcome])
    is_performance = links["outcome"].isin(["mended", "sped_up"])
    note(
        f"Studied {len(commits):,} of the {counted(len(measures), 'commit')} to code, without "
        f"chores, repeats and those of over {_MOST_FILES} files. Of "
        f"{counted(is_performance.sum(), 'performance fix', 'performance fixes')}, "
        f"{links['counted'][is_performance].sum():,} lead to one of them that is a day older and "
        "of another pull request."
    )
    if len(drawn) < len(kinds):
        note(f"At most {sample:,} bug fixes and {sample:,} other changes were drawn by lot.")
    return Traced(commits.reset_index(drop=True), links)
