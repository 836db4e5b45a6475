"""The files in which a repository says how it is to be read."""

from __future__ import annotations

import re

from cochange.common.notes import note
from cochange.common.textfiles import to_text
from cochange.git.repository import Objects, Repository, decode
from cochange.git.snapshot import Listing, read_named

MAILMAP = b".mailmap"
_IGNORED = b".git-blame-ignore-revs"
OWN_SETTINGS = b"cochange.toml"
_SETTINGS = (MAILMAP, _IGNORED, OWN_SETTINGS)


def read_settings(repository: Repository, objects: Objects, tree: Listing) -> dict[bytes, bytes]:
    """The revision's files. Those that blame.ignoreRevsFile names join .git-blame-ignore-revs."""
    settings = read_named(objects, tree, [*_SETTINGS, *repository.ignore_lists])
    for path in repository.ignore_lists:
        if path in settings:
            lists = (to_text(settings.get(name, b"")) for name in (_IGNORED, path))
            settings[_IGNORED] = "\n".join(lists).encode()
        elif path != _IGNORED:
            note(f"blame.ignoreRevsFile is not applied: the revision holds no {decode(path)}.")
    return settings


def ignored_hashes(settings: dict[bytes, bytes]) -> set[str]:
    """The commits that .git-blame-ignore-revs lists."""
    without_comments = re.sub("#.*", "", to_text(settings.get(_IGNORED, b"")).lower())
    return set(re.findall(r"(?m)^\W*?([0-9a-f]{40,64})\b", without_comments))


def note_unread_settings(tree: Listing, settings: dict[bytes, bytes]) -> None:
    """Say which of these files the tree names and the clone lacks."""
    for name in _SETTINGS:
        kind, _ = tree.get(name, ("", b""))
        if kind == "text" and name not in settings:
            note(f"{name.decode()} is not applied: the clone lacks its contents.")
