"""Which source files are the product, and which only help to make it."""

from __future__ import annotations

import posixpath

import pandas as pd

from cochange.code.paths import stem
from cochange.history import History
from cochange.mining.packages import packages

_HELPERS = (
    r"(?:scripts?|tools?|tooling|misc|contrib|hack|builds?|perf|profiling|maint|dev|support"
    r"|website|www|x?tasks?|extras?)/"
)
_FOR_TESTS = (
    r"(?:^|/)(?:(?:[^/]*[-_])?test[-_]?(?:utils?|helpers?|kit|support)|testing|fuzz(?:ing|ers?)?)/"
    r"|(?:^|/)(?:run[-_]?test\w*|(?:\w+_)?(?:stub|mock|fake)s?)\.\w+$"
    r"|\w(?<!\bla)(?<!\bat)test/[^/]+\.go$"  # as Go's httptest, but not latest or attest
)
_SHELL_SCRIPT = r"\.(?:sh|bash|ps1)$"
_IN_A_HOME = r"(?:^|/)(?:src|lib|bin)/"
_HOMES = ("src", "source", "sources", "lib", "include", "packages", "crates")
_MAKES_A_HOME = r"[^/]+/(?:__init__\.py$|src/|lib/)"  # a package, or a module of a build
_BESIDE_A_HOME = ("ext", "bin", "exe", "cmd", "app", "main", "index", "cli", "server")

# Parts of all lines:
_MOST_ASIDE = 1 / 2  # more must be the product itself
_LEAST_AT_HOME, _MOST_BESIDE_IT = 2 / 3, 0.1
_MOST_IN_THE_ROOT = 1 / 50


def product_files(history: History, code: pd.DataFrame) -> pd.DataFrame:
    """Of a table of source files with path and lines, the rows of the product."""
    code = _without(code, code["path"].str.match(_HELPERS), _MOST_ASIDE)
    code = _without(code, code["path"].str.contains(_FOR_TESTS), _MOST_ASIDE)
    is_script = code["path"].str.contains(_SHELL_SCRIPT) & ~code["path"].str.contains(_IN_A_HOME)
    code = _without(code, is_script, _MOST_BESIDE_IT)
    code = _without(code, _is_unpublished(history, code), _MOST_ASIDE)
    is_beside = _is_beside_a_home(code)
    if is_beside is not None:
        return code[~is_beside]
    return _without(code, ~code["path"].str.contains("/", regex=False), _MOST_IN_THE_ROOT)


def _without(code: pd.DataFrame, is_aside: pd.Series, most: float) -> pd.DataFrame:
    """All, if those aside hold more than ``most`` of the lines, and many of the files."""
    is_small = code["lines"][is_aside].sum() < most * code["lines"].sum()
    return code[~is_aside] if is_small or is_aside.mean() < most / 2 else code


def _is_unpublished(history: History, code: pd.DataFrame) -> pd.Series:
    """Whether each file lies in a small package that says that it is never published.

    A large one is shipped in some other way, as a web front end is.
    """
    is_published = packages(history)
    if all(is_published.values()):
        return pd.Series(False, code.index)

    def package_of(path: str) -> str:
        while path and path not in is_published:
            path = posixpath.dirname(path)
        return path

    package = pd.Series(list(map(package_of, code["path"].tolist())), code.index, object)
    lines = code["lines"].fillna(0).groupby(package).transform("sum")
    is_private = package.isin([name for name in is_published if name and not is_published[name]])
    return is_private & (lines <= _MOST_BESIDE_IT * code["lines"].sum()).astype(bool)


def _is_beside_a_home(code: pd.DataFrame) -> pd.Series | None:
    """Where most code lies in src/ or its like, the small folders and files beside it are helpers.

    None if the code has no such home.
    """
    tops = [stem(path.partition("/")[0]).lower() for path in code["path"].tolist()]
    top = pd.Series(tops, code.index, object)
    lines = code["lines"].groupby(top).sum()
    is_home = lines.index.isin([*_HOMES, *top[code["path"].str.match(_MAKES_A_HOME)].unique()])
    if lines[is_home].sum() <= _LEAST_AT_HOME * lines.sum():
        return None
    is_small = lines <= _MOST_BESIDE_IT * lines.sum()
    return top.isin(lines.index[is_small & ~is_home & ~lines.index.isin(_BESIDE_A_HOME)])
