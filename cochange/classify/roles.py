"""What a file is for, told from its path and from what it says about itself."""

from __future__ import annotations

import functools
import re
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    import pandas as pd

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
"""Roles whose changes say nothing about design: hotspots and knowledge leave them out, and say so."""

_CODE = (
    "c cc cpp cxx c\\+\\+ h hh hpp hxx cu cuh inc inl ipp tcc m mm py pyi pyx pxd js jsx mjs cjs ts tsx mts cts "
    "vue svelte java kt kts scala groovy clj cljs go rs swift cs fs vb rb php pl pm lua r jl hs ml mli ex exs erl "
    "dart zig nim sh bash zsh ps1 tcl sql f f90 f95 s asm cl metal glsl proto td v sv vhd el lisp css scss less"
)
_RULES = {  # the first that matches wins
    "lock file": r"(^|/)([^/]*\.lock|[^/]*\.lockb|[^/]*[-.]lock\.(json|ya?ml|hcl)|npm-shrinkwrap\.json|go\.(work\.)?sum"
    r"|package\.resolved|[^/]*\.lockfile|pylock\.toml)$",
    "vendored": r"(^|/)(vendor|vendored|_vendor|vendors|vendored[-_][^/]*|third[-_]?party|3rd[-_]?party|node_modules"
    r"|bower_components|site-packages|extern)/|^(external|deps)/",
    "generated": r"(\.min\.(js|css)|\.(js|css)\.map|_pb2(_grpc)?\.pyi?|\.pb(\.gw)?\.(go|cc|h)|[._]generated\.\w+"
    r"|\.g\.dart|\.designer\.cs|\.snap|\.bundle\.js)$|(^|/)(_*generated_*/|zz_generated)|^dist/",
    "changelog": r"(^|/)(change[-_]?log|changes|history|news|release[-_]?notes|releases|whats[-_]?new|authors"
    r"|contributors|thanks|\.mailmap)([-_.][\d.]+)?(\.(md|rst|txt|adoc|markdown))?$|(^|/)(changelog(s|\.d)?|relnotes"
    r"|release[-_]?notes|newsfragments|upcoming_changes|whats_?new|news(\.d)?|\.changeset|releases?)"
    r"/.*\.(md|rst|txt|adoc)$",
    "translation": r"\.(po|pot|xlf|xliff)$",
    "test": r"(^|/)(tests?|__tests__|specs?|testdata|testsuite|gtests?|unittests?|e2e)/|^t/|(^|/)(test_[^/]*"
    r"|tests?\.\w+|conftest\.py|[^/]*[-_.](tests?|spec|unittest)\.\w+|[^/]*(?-i:[a-z](Tests?|IT))\.\w+)$",
    "docs": r"(^|/)(docs?|documentation)/|\.(md|rst|adoc|tex)$|(^|/)(readme|license|licence|copying)[^/]*$",
    "example": r"(^|/)(examples?|demos?|samples?|tutorials?|benchmarks?|[^/]*_demo)/",
    "code": rf"(?<!setup)\.({_CODE.replace(' ', '|')})(\.(src|in))?$",
}
_PATTERNS = [(role, re.compile(rule, re.IGNORECASE)) for role, rule in _RULES.items()]


@functools.lru_cache(maxsize=2**17)
def role_of(path: str) -> str:
    """The role that the path alone suggests; ``other`` stands for build files, settings and data."""
    return next((role for role, pattern in _PATTERNS if pattern.search(path)), "other")


def roles(history: History) -> np.ndarray:
    """The role of each row of ``history.files``. A component or a function is ``code``; a deleted file has none."""
    files = history.files
    alive = files["alive"].to_numpy()
    result = np.where(alive, "code", "").astype(object)
    if history.provenance.unit == "file":
        prefixes = "|".join(re.escape(source.prefix) for source in history.provenance.sources)
        living = files[alive]
        paths = living["path"].str.replace(f"^(?:{prefixes})", "", regex=True)
        result[alive] = [
            kind if kind != "text" else marked or role_of(path)
            for path, kind, marked in zip(
                paths.tolist(), living["kind"].tolist(), living["marked"].tolist(), strict=True
            )
        ]
    return result


def set_aside(history: History) -> tuple[np.ndarray, str]:
    """Which files are left out as noise, and a sentence that says so ("" if none is)."""
    role = roles(history)
    mask = np.isin(role, SET_ASIDE)
    paths: pd.Series = history.files["path"]
    found = [(name, paths[role == name]) for name in SET_ASIDE]
    parts = [
        f"{len(some):,} {name} ({some.iloc[0]}{', …' * (len(some) > 1)})"
        for name, some in found
        if len(some)
    ]
    return mask, f"Set aside: {'; '.join(parts)}." if parts else ""
