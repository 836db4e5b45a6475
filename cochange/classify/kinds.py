"""What each commit of a History does, and whether it is a chore.

A chore keeps a project tidy and changes nothing that its code does. The rules are tried from the
surest to the least sure, and the first that has an answer decides.
"""

from __future__ import annotations

from pathlib import Path

import numpy as np
import pandas as pd

from cochange.classify.fixes import ONLY_WORDS, purposes
from cochange.classify.messages import kinds_of_messages, says
from cochange.classify.references import (
    BLAMES,
    QUOTES_REVERTED,
    REVERTED,
    SAYS_REAPPLY,
    SAYS_REVERT,
    TRAILER,
)
from cochange.classify.roles import roles_with_reasons
from cochange.classify.settings import CHORES, settings_of
from cochange.common.memos import memoized
from cochange.history import History

_CODING_AGENT = r"(?i)copilot|claude|cursor|devin|codex|jules|\bgpt\b|\bamp\b"
_SAYS_MOVE = (
    r"(?i)(?:^|: )(?:\w+ )?(?:mov(?:e|ing)|renam(?:e|ing)|relocate|reorgani[sz]e|restructure)"
)
_SAYS_UPGRADE = r"(?i)\b(?:deps|bump\w*|upgrad\w+|updat\w+|vendor)\b"
_MANIFEST = (  # where dependencies are named
    r"(?i)(?:^|/)(?:package\.json|go\.mod|(?:cargo|pyproject|[\w.]*versions)\.toml|pom\.xml|deps"
    r"|setup\.(?:py|cfg)|tox\.ini|gemfile|pipfile|dockerfile[^/]*|composer\.json|mix\.exs"
    r"|cmakelists\.txt|\.pre-commit-config\.yaml|(?:environment|pubspec|pnpm-\w+)[^/]*\.ya?ml"
    r"|\.github/.*|(?:requirements|constraints).*|[^/]*requirements[^/]*"
    r"|[^/]*\.(?:gradle|gradle\.kts|properties|gemspec|csproj|props|sbt|cmake|bzl|bazel|nix))$"
)
_SAYS_RELEASE = r"(?i)\b(?:version|release)\b"
_FEWEST_RELEASES, _FEW_LINES = 3, 12
_REVERTS = "it reverts a commit"
_CALLED_A_CHORE = r"(?i)^chore\b"
_SHOWN_BY_DIFF = {
    "formatting": "its diff changes only layout",
    "comments": "its diff changes only comments",
    "release": "its diff changes only version numbers",
    "dependencies": "its diff changes only version numbers",
}


class _Verdicts:
    """Each commit's kind and reason. The first to be given stays."""

    def __init__(self, commits: int) -> None:
        self.kind = np.full(commits, "", object)
        self.reason = np.full(commits, "", object)
        self.open = np.ones(commits, bool)

    def give(self, kind: str, reason: str, where: np.ndarray | pd.Series) -> None:
        chosen = self.open & np.asarray(where, bool)
        self.kind[chosen] = kind
        self.reason[chosen] = reason
        self.open &= ~chosen

    def restore(self, stored: pd.DataFrame) -> None:
        """Give the verdicts in these rows of ``History.verdicts``."""
        stored = stored[self.open[stored["commit"]]]
        self.kind[stored["commit"]] = stored["kind"]
        self.reason[stored["commit"]] = stored["reason"]
        self.open[stored["commit"]] = False


class _Changes:
    """Counts of each commit's changes."""

    def __init__(self, history: History) -> None:
        changes = history.changes
        self._commit = changes["commit"].to_numpy()
        self._file = changes["file"].to_numpy()
        self._roles = roles_with_reasons(history)["role"]
        lines = (changes["added"] + changes["deleted"]).fillna(_FEW_LINES + 1)
        is_swap = (changes["added"] == changes["deleted"]).fillna(False)
        is_small = lines <= np.where(is_swap, 2 * _FEW_LINES, _FEW_LINES)
        self._is_touch_up = (is_small & (changes["status"] == "M")).to_numpy(bool)
        self._paths = history.files["path"]
        self._commits = len(history.commits)
        self.total = np.bincount(self._commit, minlength=self._commits)
        self.renames = self._count(changes["status"] == "R")
        self.additions = self._count(changes["status"] == "A")
        self.modifications = self._count(changes["status"] == "M")
        # After a selection of files, nothing can be said about all that a commit changes.
        sees_every_edit = self._count(changes["edited"]) == history.commits["size"].to_numpy()
        self.whole = sees_every_edit & (self.total > 0) & (history.provenance.unit == "file")

    def _count(self, where: np.ndarray | pd.Series) -> np.ndarray:
        return np.bincount(self._commit[np.asarray(where, bool)], minlength=self._commits)

    def of_role(self, *roles: str) -> np.ndarray:
        return self._count(self._roles.isin(roles).to_numpy()[self._file])

    def only_name_dependencies(self) -> np.ndarray:
        is_own_work = self._roles.isin(("code", "test", "example", "other")).to_numpy()
        return self._count((is_own_work & ~says(self._paths, _MANIFEST))[self._file]) == 0

    def only_touch_up_version(self, says_release: np.ndarray) -> np.ndarray:
        """Whether of the code it edits only a few lines, in files that releases often edit."""
        releases = np.bincount(self._file[says_release[self._commit]], minlength=len(self._paths))
        fits = (releases[self._file] >= _FEWEST_RELEASES) & self._is_touch_up
        return self.whole & (
            self._count(self._roles.eq("code").to_numpy()[self._file] & ~fits) == 0
        )

    def only(self, *roles: str) -> np.ndarray:
        return self.whole & (self.of_role(*roles) == self.total)


def _diffs_by_commit(history: History) -> pd.DataFrame:
    """``history.diffs`` with a row for every commit. Without lines, the diffs are read now."""
    diffs, commits = history.diffs, history.commits
    if not history.provenance.has_lines:
        from cochange.mining.details import diffs_of

        sources = history.provenance.sources
        read = [diffs_of(one) for one in sources if one.location and Path(one.location).is_dir()]
        if read:
            diffs = commits[["commit", "hash"]].merge(pd.concat(read).drop_duplicates("hash"))
    return diffs.set_index("commit").reindex(range(len(commits)))


def _borne_out(said: np.ndarray, diffs: pd.DataFrame, changes: _Changes) -> dict[str, pd.Series]:
    """For each chore that a subject can announce: the commits whose diffs allow for it."""
    spares_code = diffs["edits_code"].eq(False)
    return {
        "release": spares_code | changes.only_touch_up_version(said == "release"),
        "dependencies": diffs["kind"].ne("change") | changes.only_name_dependencies(),
        "formatting": diffs["kind"].ne("change") | ~diffs["restyled"].lt(0.5),
        "housekeeping": spares_code,
    }


def _by_files(verdicts: _Verdicts, commits: pd.DataFrame, changes: _Changes) -> None:
    only_renames = changes.whole & (changes.renames == changes.total)
    verdicts.give("move", "it only renames files", only_renames & (commits["size"] == 0))
    mostly_renames = changes.whole & (2 * changes.renames >= changes.total)
    mostly_renames &= changes.renames > changes.additions
    says_move = says(commits["subject"], _SAYS_MOVE)
    verdicts.give("move", "it mostly renames files, and says so", mostly_renames & says_move)
    verdicts.give("dependencies", "it changes only lock files", changes.only("lock file"))
    upgrades = changes.only("vendored", "lock file") & says(commits["subject"], _SAYS_UPGRADE)
    verdicts.give("dependencies", "it upgrades vendored files", upgrades)
    only_lists = changes.only("changelog")
    verdicts.give("housekeeping", "it changes only changelogs or lists of people", only_lists)
    no_code = changes.whole & (changes.of_role("code", "test") == 0)
    called_a_chore = says(commits["subject"], _CALLED_A_CHORE)
    verdicts.give(
        "housekeeping", "it is called a chore, and edits no code", no_code & called_a_chore
    )


def _by_content(verdicts: _Verdicts, history: History) -> None:
    commits, subjects = history.commits, history.commits["subject"]
    changes, diffs = _Changes(history), _diffs_by_commit(history)
    said = kinds_of_messages(subjects)
    is_unread = diffs["kind"].isna()
    for kind, allowed in _borne_out(said, diffs, changes).items():
        verdicts.give(kind, "its subject says so", (said == kind) & (allowed | is_unread))
    _by_files(verdicts, commits, changes)
    # A build file spells its own version like those of its dependencies, so the subject decides.
    upgrades = says(subjects, _SAYS_UPGRADE) & ~says(subjects, _SAYS_RELEASE)
    shown = diffs["kind"].mask(diffs["kind"].eq("release") & upgrades, "dependencies")
    is_mixed = (shown == "formatting") & (diffs["restyled"] < 1)
    verdicts.give("formatting", "its diff changes little but layout", is_mixed)
    for kind, reason in _SHOWN_BY_DIFF.items():
        verdicts.give(kind, reason, shown == kind)
    is_prose = diffs["edits_code"].ne(True)
    verdicts.give("comments", "its subject says so", (said == "comments") & is_prose)
    by_program = commits["bot"] & ~says(commits["author"], _CODING_AGENT)
    verdicts.give("automated", "a bot made it", by_program)
    _by_purpose(verdicts, history, changes, announces_chore=said != "")


def _by_purpose(
    verdicts: _Verdicts, history: History, changes: _Changes, *, announces_chore: np.ndarray
) -> None:
    """Fixes. A project's own rule for a kind takes the place of our reading of its messages."""
    subjects, bodies = history.commits["subject"], history.commits["body"]
    says_revert = says(subjects, SAYS_REVERT) & ~says(subjects, SAYS_REAPPLY)
    is_duplicate = subjects.index.isin(history.grouping.dropna(subset="duplicate_of")["commit"])
    tells_which = says(bodies, REVERTED, among=says_revert) | says(subjects, QUOTES_REVERTED)
    reverts = says_revert & (tells_which | is_duplicate)
    own_rules = list(settings_of(history).fix_rules(history))[::-1]
    edits_code = changes.of_role("code") > 0
    may_mend = (edits_code | ~changes.whole | ~edits_code.any()) & ~announces_chore
    verdicts.give("fix", _REVERTS, reverts & may_mend)
    is_asked = verdicts.open & may_mend  # searching is slow, so the others are blanked
    guesses = purposes(subjects.where(is_asked, ""), bodies.where(is_asked, ""))
    for kind in ("performance", "fix"):
        is_guessed = may_mend.copy()
        for rule, matched, ruled in own_rules:
            if rule.name == kind:
                verdicts.give(kind, rule.reason, matched)
                is_guessed &= ~ruled
        for guess, reason, matched in guesses:
            if guess == kind:
                verdicts.give(kind, reason, matched & is_guessed)
    bodies = bodies.where(verdicts.open, "")
    names_cause = says(bodies, TRAILER) | says(subjects + "\n" + bodies, BLAMES)
    mends_words = changes.only("docs", "changelog", "test") | says(
        subjects, ONLY_WORDS, names_cause
    )
    verdicts.give("fix", "its message names its cause", names_cause & ~mends_words)


def judge_commits(history: History) -> pd.DataFrame:
    """kind, reason and chore for each row of ``history.commits``."""
    commits = history.commits
    verdicts = _Verdicts(len(commits))
    for verdict, matched in reversed(list(settings_of(history).kind_overrides(commits))):
        verdicts.give(verdict.name, verdict.reason, matched)
    stored = history.verdicts
    verdicts.restore(stored[stored["reason"].str.startswith("set by ")])
    verdicts.give("merge", "it has several parents", commits["parents"] > 1)
    verdicts.give("formatting", "it is listed in .git-blame-ignore-revs", commits["ignored"])
    if history.provenance.grouped:  # the last message and diff do not speak for a whole group
        verdicts.give("automated", "a bot made it", commits["bot"])
    else:
        # A role or a bot that was set after the verdicts were stored can still make a chore.
        verdicts.restore(stored[stored["kind"].isin(CHORES) | stored["bot"]])
        _by_content(verdicts, history)
        verdicts.restore(stored)
    verdicts.give("change", "no other kind fits", verdicts.open)
    table = pd.DataFrame({"kind": verdicts.kind, "reason": verdicts.reason}, dtype=object)
    return table.assign(chore=table["kind"].isin(CHORES))


@memoized
def kinds_with_reasons(history: History) -> pd.DataFrame:
    """`judge_commits`, worked out once for each History."""
    return judge_commits(history)


def kinds(history: History) -> np.ndarray:
    """The kind of each row of ``history.commits``."""
    return kinds_with_reasons(history)["kind"].to_numpy(object)


@memoized
def is_chore(history: History) -> np.ndarray:
    """Whether each row of ``history.commits`` is a chore."""
    return kinds_with_reasons(history)["chore"].to_numpy(bool)


@memoized
def fix_kinds(history: History) -> np.ndarray:
    """``bug``, ``performance`` or "" for each commit. A fix that is repeated counts only once."""
    judged, grouping = kinds_with_reasons(history), history.grouping
    is_repeat = judged.index.isin(grouping["commit"][grouping["duplicate_of"].notna()])
    is_new = ~is_repeat | (judged["reason"] == _REVERTS)
    names = judged["kind"].map({"fix": "bug", "performance": "performance"})
    return names.where(is_new).fillna("").to_numpy(object)
