"""What each file of a History is for.

The first of these that has an answer decides: the user's settings, what git stores (a binary, a
link), the file's own header and .gitattributes, a source that it is compiled from, and its path.
Code that only holds the texts of one locale is a translation.
"""

from __future__ import annotations

import posixpath
import re

import numpy as np
import pandas as pd

from cochange.classify.messages import says
from cochange.classify.settings import settings_of
from cochange.code.paths import Verdict, role_by_path
from cochange.common.memos import memoized
from cochange.common.notes import note
from cochange.history import History

SET_ASIDE = (
    "lock file",
    "generated",
    "vendored",
    "changelog",
    "translation",
    "binary",
    "symlink",
    "submodule",
)
"""Roles whose changes say nothing about design. Hotspots and knowledge leave them out."""

_STORED_AS = {
    "binary": "it holds no text",
    "symlink": "it is a symbolic link",
    "submodule": "it is another repository",
}
_MARKED_BY = {
    "generated": "its header or .gitattributes says so, or it is minified",
    "translation": "it is a file of Qt Linguist",
    "vendored": ".gitattributes says so",
}
_COMPILED_FROM = {
    ".css": (".scss", ".sass", ".less", ".styl"),
    ".js": (".ts", ".tsx", ".coffee", ".pegjs", ".peggy", ".jison", ".ne"),
    ".c": (".pyx", ".y", ".l", ".rl", ".re", ".gperf"),
    ".cc": (".y", ".yy", ".l", ".rl", ".re"),
    ".cpp": (".pyx", ".y", ".yy", ".ypp", ".l", ".lpp", ".rl", ".re"),
    ".go": (".y", ".rl"),
    ".java": (".jj", ".flex", ".jflex", ".cup", ".rl"),
    ".php": (".y", ".phpy"),
    ".rb": (".y", ".ry", ".racc", ".rl", ".rex", ".kpeg", ".treetop"),
}
_STYLE_FOLDER = re.compile(r"(^|/)(scss|sass|less|stylus)/")
_FOR_A_LOCALE = (
    r"(?i)^(?P<folder>(?:.*/)?(?:lang|languages?|locales?|i18n|l10n|translations?)/)(?:.*?[-_./])??"
    r"(?P<language>[a-z]{2})(?:[-_][a-z]{2,4})?(?:\.\w+$|/)"
)
_SPOKEN = ("de", "es", "fr", "it", "ja", "ko", "nl", "pt", "ru", "zh")  # unlike go, js and cs
_FEWEST_SPOKEN = 3
_MOST_COMPLEX_TABLE = 2


def _compiled_files(paths: list[str]) -> dict[str, str]:
    """Each file that a compiler makes from another of the paths, and that other one.

    The two have one name and lie in one folder. A style sheet's source may also lie in a folder
    such as scss/.
    """
    present = set(paths)
    style_sources = {posixpath.basename(path): path for path in paths if _STYLE_FOLDER.search(path)}
    found = {}
    for path in paths:
        stem, suffix = posixpath.splitext(path)
        for source in (stem + other for other in _COMPILED_FROM.get(suffix, ())):
            if source in present:
                found[path] = source
            elif suffix == ".css" and posixpath.basename(source) in style_sources:
                found[path] = style_sources[posixpath.basename(source)]
    return found


def _translations(code: pd.DataFrame) -> pd.Index:
    """The rows of ``files`` that hardly branch, and are named after one of several locales."""
    is_table = code["complexity"].to_numpy(float, na_value=np.inf) <= _MOST_COMPLEX_TABLE
    paths = code["path"][says(code["path"], _FOR_A_LOCALE, is_table)]
    if paths.empty:
        return paths.index
    named = paths.str.extract(_FOR_A_LOCALE)
    spoken = named[named["language"].isin(_SPOKEN)].groupby("folder")["language"].nunique()
    return named.index[named["folder"].isin(spoken.index[spoken >= _FEWEST_SPOKEN])]


def _judge(path: str, kind: str, marked: str, compiled_from: str | None) -> Verdict:
    if kind in _STORED_AS:
        return Verdict(kind, _STORED_AS[kind])
    if marked in _MARKED_BY:
        return Verdict(marked, _MARKED_BY[marked])
    if compiled_from and "not generated" not in marked:
        return Verdict("generated", f"it is compiled from {compiled_from}")
    verdict = role_by_path(path, marked)
    if marked and verdict != role_by_path(path):
        return Verdict(verdict.name, f".gitattributes says that it is {marked}")
    return verdict


def _judge_files(history: History) -> pd.DataFrame:
    files = history.files
    unit = history.provenance.unit
    if unit != "file":
        return pd.DataFrame({"role": "code", "reason": f"it is a {unit}"}, files.index)
    prefixes = "|".join(re.escape(source.prefix) for source in history.provenance.sources)
    paths = files["path"].str.replace(f"^(?:{prefixes})", "", regex=True)
    sources = map(_compiled_files(paths[files["alive"]].tolist()).get, paths.tolist())
    verdicts = map(
        _judge, paths.tolist(), files["kind"].tolist(), files["marked"].tolist(), sources
    )
    table = pd.DataFrame(list(verdicts), columns=["role", "reason"], dtype=object)
    translations = _translations(files[(table["role"] == "code").to_numpy()])
    table.loc[translations] = ["translation", "it is one of several locales, with hardly a branch"]
    for verdict, matched in settings_of(history).role_overrides(files["path"].tolist()):
        table.loc[matched, ["role", "reason"]] = list(verdict)
    return table


@memoized
def roles_with_reasons(history: History) -> pd.DataFrame:
    """role and reason for each row of ``history.files``. A deleted file goes by its last path."""
    return _judge_files(history)


@memoized
def roles(history: History) -> np.ndarray:
    """The role of each row of ``history.files``.

    A component or a function is ``code``, and a deleted file has the role "".
    """
    role = roles_with_reasons(history)["role"].to_numpy(object)
    return np.where(history.files["alive"].to_numpy(), role, "")


@memoized
def set_aside(history: History) -> np.ndarray:
    """Which files are noise."""
    return np.isin(roles(history), SET_ASIDE)


def leave_aside(history: History) -> np.ndarray:
    """`set_aside`, with a note that the result lacks those files."""
    role, paths = roles(history), history.files["path"]
    parts = []
    for name in SET_ASIDE:
        files = np.flatnonzero(role == name)
        if len(files):
            more = ", …" if len(files) > 1 else ""
            parts.append(f"{len(files):,} {name} ({paths.iloc[files[0]]}{more})")
    if parts:
        note(f"Set aside: {'; '.join(parts)}.")
    return set_aside(history)
