"""Old spellings of an import that today's files cannot resolve, as after a namespace's renaming."""

from __future__ import annotations

import posixpath
from collections.abc import Collection

from cochange.code.imports.index import identifiers
from cochange.code.paths import is_front, stem

_KEYWORDS = {"as", "const", "from", "import", "include", "pub", "require", "use", "using", "var"}
_FEWEST_KEPT = 2  # with one word, "import json" would pass for "from ours import json"
_MOST_LOST = 1  # with more, it may be another library's namesake


def is_respelling(old: str, new: str, target_paths: Collection[str], folders: set[str]) -> bool:
    """Whether two lines name one target, which has had these paths, in nearly the same words.

    If the name of one of the repository's other ``folders`` went, the old line meant a namesake.
    """
    before, after = identifiers(old) - _KEYWORDS, identifiers(new)
    kept, lost = before & after, before - after - identifiers(" ".join(target_paths))
    is_named = not kept.isdisjoint(map(title, target_paths)) and lost.isdisjoint(folders)
    return is_named and len(kept) >= _FEWEST_KEPT and len(lost) <= _MOST_LOST


def title(path: str) -> str:
    """What an import calls a file."""
    return stem(posixpath.dirname(path) if is_front(path) or path.endswith(".go") else path)
