"""The files in which a repository says how it is to be read."""

from __future__ import annotations

import re

from cochange.common.notes import note
from cochange.common.textfiles import to_text
from cochange.git.snapshot import Listing

MAILMAP = b".mailmap"
_IGNORED = b".git-blame-ignore-revs"
OWN_SETTINGS = b"cochange.toml"
SETTINGS = (MAILMAP, _IGNORED, OWN_SETTINGS)


def ignored_hashes(settings: dict[bytes, bytes]) -> set[str]:
    """The commits that .git-blame-ignore-revs lists."""
    without_comments = re.sub("#.*", "", to_text(settings.get(_IGNORED, b"")).lower())
    return set(re.findall(r"(?m)^\W*?([0-9a-f]{40,64})\b", without_comments))


def note_unread_settings(tree: Listing, settings: dict[bytes, bytes]) -> None:
    """Say which of these files the tree names and the clone lacks."""
    for name in SETTINGS:
        kind, _ = tree.get(name, ("", b""))
        if kind == "text" and name not in settings:
            note(f"{name.decode()} is not applied: the clone lacks its contents.")
