"""What the commits of a step's range change, and what that says of its cause."""

from __future__ import annotations

import re

import numpy as np
import pandas as pd

import cochange as cc
from cochange.common.wording import listing
from cochange.git.graph import graph_of
from perfmodel.regressions.causes import BLAMING, CODE, ENVIRONMENT, HARNESS, MISSING, UNCLEAR
from perfmodel.regressions.reach import file_beyond_reach
from perfmodel.regressions.tables import is_of_code

SOURCE_ROLES = ("code", "vendored", "generated", "submodule")
_NOT_CODE = ("docs", "test", "changelog", "translation")
_PARTS = {
    "source": "the source ({})",
    "benchmarks": "the benchmarks or their settings ({})",
    "build": "the build or dependencies ({})",
    "version": "a release's version number ({})",
    "rest": "other files or formatting ({})",
}
NO_EDITS = "the commits in this range change no code"
_VAST_RATIO = 10_000
_DID_NO_WORK = "a benchmark that gets 10,000 times slower probably did no work before"
_HARMLESS = re.compile(
    r"\.(?!gitmodules$|cargo/|bazel)|[^/]*\.ya?ml$|tox\.ini$|(tools/)?ci/"  # the settings of tools
    r"|(docs?|documentation|website|branding)/|.*\.(png|jpe?g|gif|svg|ico|pyi)$"
    r"|.*(doc|test|lint)\w*[-_]requirements|.*requirements[-_/](doc|test|lint)"
)
_OF_THE_BUILD = re.compile(
    r"(.*/)?(setup\.(py|cfg)|pyproject\.toml|requirements[^/]*\.txt|Cargo\.toml|go\.mod|pom\.xml"
    r"|(package|composer)\.json|build\.gradle(\.kts)?|[^/]*\.lock)$"
)
_READ_BY_CODE = re.compile(r"(^|/)(prompts?|templates?|resources|assets|data)/")
_NAMES_BENCHMARKS = re.compile(r"(?<![a-z])(bench(es|marks?|marking)?|asv)(?![a-z])|Bench")
_FOLDER_OF_BENCHMARKS = re.compile(r"(?!src/|lib/|include/)(.*/)?(asv_)?bench(es|marks?)?/")


class Edits:
    """Each change's ``part``: source, benchmarks, build, version (numbers), the rest, or none."""

    def __init__(self, history: cc.History) -> None:
        files = cc.files(history, deleted=True)
        parts = dict(zip(files["file"], map(_part, files["path"], files["role"]), strict=True))
        kinds = cc.commits(history).set_index("commit")["kind"]
        changes = history.changes[["commit", "path", "status"]].assign(
            part=history.changes["file"].map(parts),
            kind=history.changes["commit"].map(kinds),
        )
        paths, is_code = changes["path"].astype("str"), changes["part"].isin(["source", "rest"])
        changes.loc[(changes["part"] == "rest") & paths.str.match(_OF_THE_BUILD), "part"] = "build"
        changes.loc[(changes["kind"] == "formatting") & is_code, "part"] = "rest"
        changes.loc[(changes["kind"] == "release") & is_code, "part"] = "version"
        changes.loc[changes["kind"] == "comments", "part"] = ""
        is_old = (changes["status"] != "A") & ~paths.str.startswith(".")  # and no job of CI
        self._is_of = {part: changes["part"] == part for part in _PARTS}
        self._is_of["old benchmarks"] = self._is_of["benchmarks"] & is_old
        self._history = history
        self._changes = changes
        self._commits = changes["commit"].to_numpy()
        self._edits = {part: self._commits_with(rows) for part, rows in self._is_of.items()}

    def _commits_with(self, is_change: pd.Series) -> np.ndarray:
        return np.bincount(self._commits[is_change], minlength=len(self._history.commits)) > 0

    @property
    def changes_code(self) -> np.ndarray:
        """Whether each commit changes anything but docs, comments, tests and tools' settings."""
        return np.any(list(self._edits.values()), axis=0)

    def paths(self, commits: np.ndarray, part: str) -> list[str]:
        """The likeliest to matter first: files that were there before, and no tool's settings."""
        own = self._changes[np.isin(self._commits, commits) & self._is_of[part]]
        added = set(own["path"][own["status"] == "A"])
        newest_first = dict.fromkeys(map(str, own["path"].iloc[::-1]))
        return sorted(newest_first, key=lambda path: (path in added, bool(_HARMLESS.match(path))))

    def out_of_reach(self, start: str, end: str, benchmark: str) -> str:
        """In words, if a range changes only source files that the benchmark does not import."""
        commits = graph_of(self._history).between(start, end)
        if self._has(commits, "build", "rest", "old benchmarks"):
            return ""
        changed = self.paths(commits, "source")
        if not (own := file_beyond_reach(self._history, end, benchmark, changed)):
            return ""
        return f"no chain of imports leads from {own} to what changed, {listing(changed, limit=2)}"

    def _in_words(self, commits: np.ndarray, *parts: str) -> str:
        """What the commits change of these parts."""
        told = [
            _PARTS[part.removeprefix("old ")].format(listing(self.paths(commits, part), limit=2))
            for part in parts
            if self._edits[part][commits].any()
        ]
        return " and ".join(told)

    def judge(self, steps: pd.DataFrame) -> pd.DataFrame:
        """The steps with the ``commits`` of each range counted, and the causes that they allow.

        A benchmark that went missing where the benchmarks were edited was removed, and is left out.
        """
        graph = graph_of(self._history)
        causes, reasons = (steps[name].to_numpy(object, copy=True) for name in ("cause", "reason"))
        is_blamed = steps["cause"].isin(BLAMING).to_numpy()
        has_version = np.array([is_of_code(version) for version in steps["version"]], dtype=bool)
        located = steps["located"].to_numpy()
        widest = steps[["earliest_commit", "latest_commit"]].to_numpy()
        sizes = np.zeros(len(steps), dtype=np.int32)
        is_removed = np.zeros(len(steps), dtype=bool)
        for ends, rows in steps.groupby(["before_commit", "after_commit"]).indices.items():
            commits = graph.between(*ends)
            sizes[rows] = len(commits)
            edits = {part for part, does in self._edits.items() if does[commits].any()}
            if "benchmarks" in edits or not edits:
                is_removed[rows] = reasons[rows] == MISSING
            rows = rows[is_blamed[rows]]
            if "source" in edits:
                rows = rows[causes[rows] == CODE]
                if len(rows) and (more := self._in_words(commits, "old benchmarks", "build")):
                    reasons[rows] = f"besides the source, the range changes {more}"
                if "old benchmarks" in edits:
                    # A version would have told of new code, but not of new data or settings.
                    paths = self.paths(commits, "old benchmarks")
                    is_cleared = has_version[rows] & all(path.endswith(".py") for path in paths)
                    causes[rows[~is_cleared]] = UNCLEAR
            elif len(rows):
                around = graph.between(*widest[rows[located[rows].argmax()]])
                causes[rows], reasons[rows] = self._cause_without_source(commits, around)
        is_vast = (steps["after"] > _VAST_RATIO * steps["before"]).to_numpy()
        did_no_work = is_vast & np.isin(causes, list(BLAMING))
        causes[did_no_work], reasons[did_no_work] = UNCLEAR, _DID_NO_WORK
        return steps.assign(cause=causes, reason=reasons, commits=sizes)[~is_removed]

    def _cause_without_source(self, commits: np.ndarray, around: np.ndarray) -> tuple[str, str]:
        """``around`` holds the commits of the range, and those beside it where the step may lie."""
        only = (
            f"docs, tests and CI aside, the range changes only {self._in_words(commits, *_PARTS)}"
        )
        if self._has(commits, "build", "rest"):
            return UNCLEAR, only
        if self._has(around, "source", "build", "rest"):
            return UNCLEAR, "the likeliest range changes no code, but one beside it does"
        if self._has(around, "benchmarks"):
            return HARNESS, f"the range changes only {self._in_words(around, *_PARTS)}"
        if self._has(commits, "version"):  # told from its message, so it excuses nothing
            return UNCLEAR, only
        return ENVIRONMENT, NO_EDITS

    def _has(self, commits: np.ndarray, *parts: str) -> bool:
        return any(self._edits[part][commits].any() for part in parts)


def _part(path: str, role: str) -> str:
    is_source = role in SOURCE_ROLES and not _HARMLESS.match(path)
    is_named_so = not is_source and _NAMES_BENCHMARKS.search(path)
    if role != "docs" and (is_named_so or _FOLDER_OF_BENCHMARKS.match(path)):
        return "benchmarks"
    if role == "docs" and _READ_BY_CODE.search(path) and not _HARMLESS.match(path):
        return "rest"
    if role in _NOT_CODE or _HARMLESS.match(path):
        return ""
    return "source" if is_source else "rest"
