"""The commits of each pull request or topic branch."""

from __future__ import annotations

from collections import Counter

import numpy as np
import pandas as pd

from cochange.mining.grouping.branches import NOBODY, Branches
from cochange.mining.grouping.texts import found_in

# A branch with more people, or more days of somebody's work, is a line of development.
# A numbered request was reviewed as one, and so may be larger.
_MOST_PEOPLE, _MOST_DAYS = 3, 20
_MOST_PEOPLE_IN_A_REQUEST, _MOST_DAYS_IN_A_REQUEST = 8, 60
_FEWEST_RETURNS = 3  # a branch that is merged so often lives on

_NUMBER_IN_SUBJECT = (
    r"(?i)(?:^Merged? (?:pull request|PR) #?|^Auto merge of #|\((?:#|!|gh-))"
    r"(?P<it>\d+)(?:\)\.?$|[ :]|$)"
)
_NUMBER_IN_TRAILER = (
    r"(?im)^(?:(?:PR(?:-URL)?|Pull[- ]Request(?: resolved)?|Part-of|Merge-request): *|"
    r"See merge request |\(?Merged from |Closes:? )\S*?(?:[#!]|gh-|/pull/|/merge_requests/)"
    r"(?P<it>\d+)\b"
)
_MERGED_BRANCH = (
    r"(?i)^(?:Merge pull request #\d+ (?:in \S+ )?from|Merged? (?:in|(?:remote(?:-tracking)? )?"
    r"branch(?:es)?)|(?:(?:Automated )?Merged?|Sync)(?: with)?) ['\"]?(?P<it>[^'\"\s]+)"
)
_MAIN = r"(?i)(?:^|[/:])(?P<it>main|master|trunk|default)$"
_LASTING = (
    r"(?i)^(?:[\w.-]+[/:])?(?P<it>dev|devel|develop|development|next|seen|pu|staging|production|"
    r"upstream|origin|heads|tags?|(?:maint|maintenance|stable|releases?|rel|support|lts)(?:[-_/]?v?\d.*)?|"
    r"v?\d+\.[\dx][\w.-]*|(?:git|ssh|https?)://.*)$"
)


def _on_lasting_branches(merges: list[int], branches: Branches) -> np.ndarray:
    """Whether each commit was made on a branch that one of these merges takes from."""
    is_lasting = np.zeros(len(branches.parents), bool)
    waiting = [parent for merge in merges for parent in branches.parents[merge][1:]]
    while waiting:
        commit = waiting.pop()
        if not is_lasting[commit]:
            is_lasting[commit] = True
            waiting += branches.parents[commit][:1]
    return is_lasting


def _merges_of_lasting_branches(
    commits: pd.DataFrame, branches: Branches, numbers: dict[int, str]
) -> list[int]:
    """Those that the branch's name gives away. A request from ``main`` comes from a fork's."""
    merges = np.setdiff1d(branches.merge_of, NOBODY)
    names = commits["subject"].take(merges)
    named = {int(merges[row]): name for row, name in found_in(names, _MERGED_BRANCH).items()}
    spelled = pd.Series(list(named.values()), dtype="str")
    lasting, main = found_in(spelled, _LASTING), found_in(spelled, _MAIN)
    # Without git's quotes, the word after "Merge" may be no name at all.
    quoted = commits["subject"].str.contains("'", regex=False).to_numpy()
    returns = Counter(name for merge, name in named.items() if quoted[merge])
    return [
        merge
        for row, (merge, name) in enumerate(named.items())
        if row in lasting
        or (merge not in numbers and (row in main or returns[name] >= _FEWEST_RETURNS))
    ]


def _pulls(commits: pd.DataFrame, branches: Branches) -> list[int]:
    """The merges with no message left that bring others' work to their author's own new commit.

    That is how ``git pull`` looks, and what it brings is the main line.
    """
    authors = commits["author"].tolist()
    pulls = []
    for merge in np.flatnonzero(commits["subject"] == "").tolist():
        if len(branches.parents[merge]) > 1:
            ours, theirs, *_ = branches.parents[merge]
            is_new_work = len(branches.parents[ours]) == 1 and branches.base[theirs] < ours
            if is_new_work and authors[ours] == authors[merge] != authors[theirs]:
                pulls.append(merge)
    return pulls


def _oversized(commits: pd.DataFrame, merge_of: np.ndarray, is_numbered: np.ndarray) -> np.ndarray:
    """The merges that bring more than one piece of work, or another project's history."""
    work = commits[["author", "parents"]].assign(merge=merge_of, day=commits["time"].dt.floor("D"))
    work = work[(work["merge"] != NOBODY) & (work["parents"] < 2)]

    def distinct(*columns: str) -> np.ndarray:
        merges = work.drop_duplicates(["merge", *columns])["merge"]
        return np.bincount(merges, minlength=len(commits))

    is_too_large = distinct("author") > np.where(
        is_numbered, _MOST_PEOPLE_IN_A_REQUEST, _MOST_PEOPLE
    )
    is_too_large |= distinct("author", "day") > np.where(
        is_numbered, _MOST_DAYS_IN_A_REQUEST, _MOST_DAYS
    )
    is_too_large[work["merge"][work["parents"] == 0]] = True
    return is_too_large


def request_numbers(commits: pd.DataFrame) -> dict[int, str]:
    """By commit, the number of the request that its message says it is, or merges."""
    in_subject = found_in(commits["subject"], _NUMBER_IN_SUBJECT)
    return found_in(commits["body"], _NUMBER_IN_TRAILER) | in_subject


def request_heads(commits: pd.DataFrame, branches: Branches) -> np.ndarray:
    """For each commit, the last one of its change: the merge, if it has one."""
    in_subject = found_in(commits["subject"], _NUMBER_IN_SUBJECT)
    numbers = request_numbers(commits)
    is_numbered = np.isin(np.arange(len(commits)), list(numbers))
    is_merge = commits["parents"].to_numpy() > 1
    lasting = _merges_of_lasting_branches(commits, branches, numbers) + _pulls(commits, branches)
    merge_of = np.where(_on_lasting_branches(lasting, branches), NOBODY, branches.merge_of)

    # A request that was merged or squashed into a branch is a change of its own. A single number
    # among a branch's subjects is that of its issue.
    on_branches = Counter(
        merge for merge, _ in {(merge_of[row], n) for row, n in in_subject.items()}
    )
    merge_of[[row for row in in_subject if on_branches[merge_of[row]] > 1]] = NOBODY
    merge_of[is_merge & is_numbered] = NOBODY
    is_oversized = _oversized(commits, merge_of, is_numbered)

    heads = np.arange(len(commits))
    for commit, merge in reversed(list(enumerate(merge_of.tolist()))):
        if merge != NOBODY and not is_oversized[merge]:
            heads[commit] = heads[merge]
    # A rebased request leaves a run of commits with one number.
    for commit in sorted(numbers, reverse=True):
        before = (branches.parents[commit] or [commit - 1])[0]
        if numbers.get(before) == numbers[commit] and heads[before] == before:
            heads[before] = heads[commit]
    return heads[heads]
