"""What the commits of a step's range change, and what that says of its cause."""

from __future__ import annotations

import re

import numpy as np
import pandas as pd

import cochange as cc
from cochange.git.graph import graph_of
from perfmodel.regressions.causes import BLAMING, CODE, ENVIRONMENT, HARNESS, MISSING, UNCLEAR
from perfmodel.regressions.tables import is_of_code

SOURCE_ROLES = ("code", "vendored", "generated", "submodule")
_NOT_CODE = ("docs", "test", "changelog", "translation")
_LEAVE_THE_CODE_AS_IT_RUNS = ("release", "formatting")  # kinds of commit; very nearly
_VAST_RATIO = 10_000
_DID_NO_WORK = "the step is so large that the benchmark probably did no work before it"
_HARMLESS = re.compile(
    r"\.(?!gitmodules$|cargo/|bazel)|[^/]*\.ya?ml$|tox\.ini$|(tools/)?ci/"  # the settings of tools
    r"|(docs?|documentation|website|branding)/|.*\.(png|jpe?g|gif|svg|ico|pyi)$"
    r"|.*(doc|test|lint)\w*[-_]requirements|.*requirements[-_/](doc|test|lint)"
)
_OF_THE_BUILD = re.compile(
    r"(.*/)?(setup\.(py|cfg)|pyproject\.toml|requirements[^/]*\.txt|Cargo\.toml|go\.mod|pom\.xml"
    r"|(package|composer)\.json|build\.gradle(\.kts)?|[^/]*\.lock)$"
)
_NAMES_BENCHMARKS = re.compile(r"(?<![a-z])(bench(es|marks?|marking)?|asv)(?![a-z])|Bench")
_FOLDER_OF_BENCHMARKS = re.compile(r"(?!src/|lib/|include/)(.*/)?(asv_)?bench(es|marks?)?/")


class Edits:
    """Each change's ``part`` of the project: the source, the benchmarks, the rest, or none."""

    def __init__(self, history: cc.History) -> None:
        files = cc.files(history, deleted=True)
        parts = dict(zip(files["file"], map(_part, files["path"], files["role"]), strict=True))
        kinds = cc.commits(history).set_index("commit")["kind"]
        changes = history.changes[["commit", "path", "status"]].assign(
            part=history.changes["file"].map(parts),
            kind=history.changes["commit"].map(kinds),
        )
        changes.loc[changes["kind"] == "comments", "part"] = ""
        is_idle = changes["kind"].isin(_LEAVE_THE_CODE_AS_IT_RUNS) & (changes["part"] == "source")
        changes.loc[is_idle, "part"] = "rest"
        paths = changes["path"].astype("str")
        is_old = (changes["status"] != "A") & ~paths.str.startswith(".")  # and no job of CI
        self._is_of = {
            **{part: changes["part"] == part for part in ("source", "rest", "benchmarks")},
            "old benchmarks": (changes["part"] == "benchmarks") & is_old,
            "build": (changes["part"] == "rest") & ~is_idle & paths.str.match(_OF_THE_BUILD),
        }
        self._history = history
        self._changes = changes
        self._commits = changes["commit"].to_numpy()
        self._edits = {part: self._commits_with(rows) for part, rows in self._is_of.items()}

    def _commits_with(self, is_change: pd.Series) -> np.ndarray:
        return np.bincount(self._commits[is_change], minlength=len(self._history.commits)) > 0

    @property
    def changes_code(self) -> np.ndarray:
        """Whether each commit changes anything but docs, comments, tests and tools' settings."""
        return self._edits["source"] | self._edits["rest"] | self._edits["benchmarks"]

    def _a_path(self, commits: np.ndarray, part: str) -> str:
        """The likeliest to matter: a file that was there before, and no tool's settings."""
        own = self._changes[np.isin(self._commits, commits) & self._is_of[part]]
        added = set(own["path"][own["status"] == "A"])
        newest_first = map(str, own["path"].iloc[::-1])
        return min(newest_first, key=lambda path: (path in added, bool(_HARMLESS.match(path))))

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
                if len(rows) and "old benchmarks" in edits:
                    path = self._a_path(commits, "old benchmarks")
                    reasons[rows] = f"the range edits the benchmarks too, in {path}"
                    causes[rows[~has_version[rows]]] = UNCLEAR  # a version would have told
                elif len(rows) and "build" in edits:
                    path = self._a_path(commits, "build")
                    reasons[rows] = f"the range edits the build or dependencies too, in {path}"
            elif len(rows):
                around = graph.between(*widest[rows[located[rows].argmax()]])
                causes[rows], reasons[rows] = self._cause_without_source(commits, around)
        is_vast = (steps["after"] > _VAST_RATIO * steps["before"]).to_numpy()
        did_no_work = is_vast & np.isin(causes, list(BLAMING))
        causes[did_no_work], reasons[did_no_work] = UNCLEAR, _DID_NO_WORK
        return steps.assign(cause=causes, reason=reasons, commits=sizes)[~is_removed]

    def _cause_without_source(self, commits: np.ndarray, around: np.ndarray) -> tuple[str, str]:
        """``around`` holds the commits of the range, and those beside it where the step may lie."""
        if self._edits["rest"][commits].any():
            path = self._a_path(commits, "build" if self._edits["build"][commits].any() else "rest")
            return UNCLEAR, f"the range changes no logic in the source, but it edits {path}"
        if (self._edits["source"] | self._edits["rest"])[around].any():
            return UNCLEAR, "the likeliest range changes no code, but one beside it does"
        if self._edits["benchmarks"][around].any():
            path = self._a_path(around, "benchmarks")
            return HARNESS, f"the range changes only the benchmarks, in {path}"
        return ENVIRONMENT, "the commits in this range change no code"


def _part(path: str, role: str) -> str:
    is_source = role in SOURCE_ROLES and not _HARMLESS.match(path)
    is_named_so = not is_source and _NAMES_BENCHMARKS.search(path)
    if role != "docs" and (is_named_so or _FOLDER_OF_BENCHMARKS.match(path)):
        return "benchmarks"
    if role in _NOT_CODE or _HARMLESS.match(path):
        return ""
    return "source" if is_source else "rest"
