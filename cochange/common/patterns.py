"""Matching paths against patterns in gitignore style."""

from __future__ import annotations

import re
from collections.abc import Iterable

import numpy as np
from pathspec import GitIgnoreSpec

from cochange.common.errors import CochangeError

Globs = str | Iterable[str] | None


def as_list(globs: Globs) -> list[str]:
    """One pattern, several or none, as a list."""
    if globs is None:
        return []
    if isinstance(globs, str):
        return [globs]
    return list(globs)


def matches(paths: Iterable[str], globs: Globs) -> np.ndarray:
    """Whether each path matches the gitignore-style patterns."""
    try:
        spec = GitIgnoreSpec.from_lines(re.sub(r"^\./", "/", glob) for glob in as_list(globs))
    except (ValueError, re.error) as error:
        raise CochangeError(
            f"{error}. Patterns are in gitignore style, such as 'src/' or '*.py'."
        ) from None
    return np.array([spec.match_file(path) for path in paths], dtype=bool)
