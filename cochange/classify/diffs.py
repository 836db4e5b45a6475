"""What commits' diffs show: layout, comments or version numbers alone, or a real change."""

from __future__ import annotations

from cochange.classify.edits import is_cosmetic, may_be_cosmetic, version_change
from cochange.classify.paths import role_by_path
from cochange.git.cache import store_of
from cochange.git.patches import Patch, read_patches
from cochange.git.repository import Objects
from cochange.git.snapshot import MAX_SOURCE_BYTES, objects_of, read_blobs
from cochange.history import Source

REAL = "change"
_TOPIC = "cosmetic2"  # the number changes with the rules
_STRONGEST_FIRST = (REAL, "release", "dependencies", "comments", "formatting")


def _by_lines(patch: Patch) -> str | None:
    """The patch's kind if its lines settle it, and None if the whole texts must."""
    if not (patch.removed or patch.added):
        return "formatting" if patch.old_blob == patch.new_blob else REAL
    kind = version_change(patch.removed, patch.added)
    if kind == "dependencies" and role_by_path(patch.path).name in ("code", "test"):
        kind = None
    if kind is None and not may_be_cosmetic(patch.path, patch.removed, patch.added):
        return REAL
    return kind


def _by_texts(patch: Patch, texts: dict[bytes, bytes]) -> str:
    old, new = texts.get(patch.old_blob), texts.get(patch.new_blob)
    if old is None or new is None or max(len(old), len(new)) >= MAX_SOURCE_BYTES:
        return REAL
    return is_cosmetic(patch.path, old, new) or REAL


def _telling(patches: list[Patch]) -> tuple[list[Patch], set[str]]:
    """The patches that must be examined, and the kinds that the others imply.

    Lock files and changelogs follow other files. Documentation counts as comments beside code, and
    as a real change by itself.
    """
    roles = [role_by_path(patch.path).name for patch in patches]
    passive = {"lock file", "changelog"}
    implied = set()
    if "docs" in roles and "code" in roles:
        passive.add("docs")
        implied.add("comments")
    telling = [patch for patch, role in zip(patches, roles, strict=True) if role not in passive]
    return telling, implied if telling else {REAL}


def _judge(objects: Objects, commits: list[bytes]) -> dict[bytes, bytes]:
    found: dict[bytes, set[str]] = {}
    undecided: list[tuple[bytes, Patch]] = []
    for commit, patches in read_patches(objects, commits).items():
        telling, implied = _telling(patches)
        verdicts = [_by_lines(patch) for patch in telling]
        found[commit] = implied | {kind for kind in verdicts if kind}
        if REAL not in verdicts:
            undecided += [
                (commit, p) for p, kind in zip(telling, verdicts, strict=True) if not kind
            ]
    blobs = [blob for _, patch in undecided for blob in (patch.old_blob, patch.new_blob)]
    texts = {blob: text for blob, text, _ in read_blobs(objects, blobs)} if blobs else {}
    for commit, patch in undecided:
        if REAL not in found[commit]:
            found[commit].add(_by_texts(patch, texts))
    return {
        commit: min(kinds, key=_STRONGEST_FIRST.index).encode() for commit, kinds in found.items()
    }


def kinds_by_diff(source: Source, hashes: list[str]) -> dict[str, str]:
    """Hash → kind, for those of the commits whose diffs can be read. The answers are cached."""
    store = store_of(source.location, cache=source.cached)
    known = store.answers(_TOPIC)
    commits = [commit.encode() for commit in hashes]
    unseen = [commit for commit in commits if commit not in known]
    if unseen:
        with objects_of(source) as objects:
            fresh = _judge(objects, unseen)
        store.add(_TOPIC, fresh)
        known |= fresh
    return {commit.decode(): known[commit].decode() for commit in commits if commit in known}
