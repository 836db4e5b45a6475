"""What a file is for, told from its path and from what it says about itself."""

from __future__ import annotations

import functools
import re
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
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

_CODE_SUFFIXES = (
    r"c|cc|cpp|cxx|c\+\+|h|hh|hpp|hxx|cu|cuh|inc|inl|ipp|tcc|m|mm|py|pyi|pyx|pxd|js|jsx|mjs|cjs|ts"
    r"|tsx|mts|cts|vue|svelte|java|kt|kts|scala|groovy|clj|cljs|go|rs|swift|cs|fs|vb|rb|php|pl|pm"
    r"|lua|r|jl|hs|ml|mli|ex|exs|erl|dart|zig|nim|sh|bash|zsh|ps1|tcl|sql|f|f90|f95|s|asm|cl|metal"
    r"|glsl|proto|td|v|sv|vhd|el|lisp|css|scss|less"
)
_RULES = {  # the first role with a pattern that matches wins
    "lock file": [
        r"(\.lock|\.lockb|\.lockfile|[-.]lock\.(json|ya?ml|hcl))$",
        r"(^|/)(npm-shrinkwrap\.json|go\.(work\.)?sum|package\.resolved|pylock\.toml)$",
    ],
    "vendored": [
        r"(^|/)(vendor|vendored|_vendor|vendors|vendored[-_][^/]*|third[-_]?party|3rd[-_]?party)/",
        r"(^|/)(node_modules|bower_components|site-packages|extern)/",
        r"^(external|deps)/",
    ],
    "generated": [
        r"(\.min\.(js|css)|\.(js|css)\.map|\.snap|\.bundle\.js)$",
        r"(_pb2(_grpc)?\.pyi?|\.pb(\.gw)?\.(go|cc|h)|[._]generated\.\w+|\.g\.dart|\.designer\.cs)$",
        r"(^|/)(_*generated_*/|zz_generated)|^dist/",
    ],
    "changelog": [
        r"(^|/)(change[-_]?log|changes|history|news|release[-_]?notes|releases|whats[-_]?new"
        r"|authors|contributors|thanks|\.mailmap)([-_.][\d.]+)?(\.(md|rst|txt|adoc|markdown))?$",
        r"(^|/)(changelog(s|\.d)?|relnotes|release[-_]?notes|newsfragments|upcoming_changes"
        r"|whats_?new|news(\.d)?|\.changeset|releases?)/.*\.(md|rst|txt|adoc)$",
    ],
    "translation": [r"\.(po|pot|xlf|xliff)$"],
    "test": [
        r"(^|/)(tests?|__tests__|specs?|testdata|testsuite|gtests?|unittests?|e2e)/|^t/",
        r"(^|/)(test_[^/]*|tests?\.\w+|conftest\.py)$",
        r"([-_.](tests?|spec|unittest)|(?-i:[a-z](Tests?|IT)))\.\w+$",
    ],
    "docs": [
        r"(^|/)(docs?|documentation)/",
        r"\.(md|rst|adoc|tex)$",
        r"(^|/)(readme|license|licence|copying)[^/]*$",
    ],
    "example": [r"(^|/)(examples?|demos?|samples?|tutorials?|benchmarks?|[^/]*_demo)/"],
    "code": [rf"(?<!setup)\.({_CODE_SUFFIXES})(\.(src|in))?$"],
}
_PATTERNS = {role: re.compile("|".join(rules), re.IGNORECASE) for role, rules in _RULES.items()}


@functools.lru_cache(maxsize=2**17)
def role_of(path: str) -> str:
    """The role that the path suggests; ``other`` stands for build files, settings and data."""
    for role, pattern in _PATTERNS.items():
        if pattern.search(path):
            return role
    return "other"


def _role(path: str, kind: str, marked: str) -> str:
    if kind != "text":
        return kind
    return marked or role_of(path)


def roles(history: History) -> np.ndarray:
    """The role of each row of ``history.files``.

    A component or a function is ``code``, and a deleted file has the role "".
    """
    alive = history.files["alive"].to_numpy()
    result = np.where(alive, "code", "").astype(object)
    if history.provenance.unit == "file":
        prefixes = "|".join(re.escape(source.prefix) for source in history.provenance.sources)
        living = history.files[alive]
        paths = living["path"].str.replace(f"^(?:{prefixes})", "", regex=True).tolist()
        result[alive] = list(map(_role, paths, living["kind"].tolist(), living["marked"].tolist()))
    return result


def set_aside(history: History) -> tuple[np.ndarray, str]:
    """Which files are left out as noise, and a sentence that says so ("" if none is)."""
    role = roles(history)
    parts = []
    for name in SET_ASIDE:
        paths = history.files["path"][role == name]
        if len(paths):
            more = ", …" if len(paths) > 1 else ""
            parts.append(f"{len(paths):,} {name} ({paths.iloc[0]}{more})")
    note = f"Set aside: {'; '.join(parts)}." if parts else ""
    return np.isin(role, SET_ASIDE), note
