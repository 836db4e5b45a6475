"""The files in which a repository says how it is to be read."""

from __future__ import annotations

import json
import posixpath
import re
from contextlib import suppress

from cochange.common.errors import CochangeError
from cochange.common.notes import note
from cochange.common.settings_files import parse_toml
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


def is_list_of_fixes(entry: object) -> bool:
    """Whether an entry under ``[fixes]`` names a file."""
    return isinstance(entry, str) and entry.lower().endswith(".csv")


def fix_lists(own_settings: str, objects: Objects, tree: Listing) -> str:
    """``Source.fix_lists``. A fault in the settings is refused later, when they are applied."""
    names: list[str] = []
    with suppress(CochangeError):
        section = parse_toml(own_settings, "").get("fixes")
        for entries in section.values() if isinstance(section, dict) else ():
            names += filter(is_list_of_fixes, entries if isinstance(entries, list) else [entries])
    paths = {name: posixpath.normpath(name).encode() for name in names}
    texts = read_named(objects, tree, paths.values())
    found = {name: to_text(texts[path]) for name, path in paths.items() if path in texts}
    return json.dumps(found) if found else ""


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
