"""Raw entries and their patches → `Changes`."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cochange.git.diffs import KIND_BY_MODE
from cochange.mining.columns import KINDS, NO_PATCH, UNKNOWN, Changes, numbered_paths
from cochange.mining.lines.patches import Patches
from cochange.mining.parsing.fields import Fields
from cochange.mining.sorting import among

_TEXT = KINDS.index("text")
_BINARY = KINDS.index("binary")


def listed_changes(fields: Fields, hash_size: int) -> tuple[Changes, list[bytes]]:
    """The changes as git lists them, without line counts; and the paths that they number."""
    headers = _headers(fields, hash_size)
    status = headers["status"].copy()
    status[~np.isin(status, [b"A", b"D", b"R"])] = b"M"
    mode = np.where(status == b"D", headers["old_mode"], headers["mode"])
    kind = np.full(len(headers), _TEXT, "int8")
    for special_mode, name in KIND_BY_MODE.items():
        kind[mode == special_mode] = KINDS.index(name)
    first_paths = fields.headers + 1
    paths, new_paths, old_paths = numbered_paths(
        fields.values.take(first_paths + fields.is_rename),
        fields.values.take(pa.array(first_paths, mask=~fields.is_rename)),
    )
    changes = Changes(
        positions=fields.positions,
        status=status,
        path=new_paths,
        old_path=old_paths,
        kind=kind,
        edited=headers["old_blob"] != headers["blob"],
        added=np.full(len(headers), UNKNOWN),
        deleted=np.full(len(headers), UNKNOWN),
        blob=headers["blob"],
        old_blob=headers["old_blob"],
        patch=np.full(len(headers), NO_PATCH),
    )
    return changes, paths


def _headers(fields: Fields, hash_size: int) -> np.ndarray:
    """The headers as records. Each part has a fixed width, after a colon or a space."""
    widths = {"old_mode": 6, "mode": 6, "old_blob": hash_size, "blob": hash_size, "status": 1}
    parts = []
    for name, width in widths.items():
        parts += [(f"before {name}", "S1"), (name, f"S{width}")]
    layout = np.dtype(parts)
    if not len(fields.headers):
        return np.zeros(0, layout)
    texts = pc.ascii_ltrim(fields.values.take(fields.headers).view(pa.large_string()), "\n")
    cut = pc.binary_slice(texts.view(pa.large_binary()), 0, layout.itemsize)
    _, _, content = cut.buffers()
    return np.frombuffer(content, layout, len(cut))


def lacks(blobs: np.ndarray, missing: Collection[bytes]) -> np.ndarray:
    """Whether each blob is one of the missing ones."""
    names = np.array(list(missing), blobs.dtype)
    # Hashes compare much faster as numbers, so their first digits rule out nearly all.
    found = among(blobs.astype("S8").view("int64"), np.sort(names.astype("S8").view("int64")))
    found[found] = among(blobs[found], np.sort(names))
    return found


def with_patches(changes: Changes, patches: Patches, *, counted: np.ndarray) -> Changes:
    """The listed changes with their patches, and with the line counts of the ``counted`` ones."""
    first_rows = changes.positions.searchsorted(patches.answers)
    numbers = changes.patch.copy()
    numbers[first_rows + patches.entries] = np.arange(len(first_rows))
    is_text = counted & (changes.kind == _TEXT)
    is_binary = is_text & patches.is_binary[numbers]
    added, deleted = (
        np.where(is_text & ~is_binary, counts[numbers], UNKNOWN) for counts in patches.counts()
    )
    kind = np.where(is_binary, _BINARY, changes.kind)
    return replace(changes, kind=kind, added=added, deleted=deleted, patch=numbers)
