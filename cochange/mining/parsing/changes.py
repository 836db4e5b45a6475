"""Raw entries and their line counts → `Changes`."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cochange.git.diffs import KIND_BY_MODE
from cochange.mining.columns import KINDS, UNKNOWN, Changes, numbered_paths
from cochange.mining.parsing.fields import Fields

_NO_FIELD = -1
_NO_LINES = b"0\t0\t"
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
    return np.isin(blobs, np.array(list(missing), blobs.dtype))


def with_line_counts(
    changes: Changes, fields: Fields, *, counted: np.ndarray, unreadable: np.ndarray
) -> Changes:
    """The listed changes, with the lines of those that are ``counted`` and not ``unreadable``."""
    places = _count_places(fields, counted)
    texts = fields.values.take(pa.array(places, mask=places == _NO_FIELD)).fill_null(_NO_LINES)
    parts = pc.split_pattern(texts, b"\t", max_splits=2)
    is_known = counted & ~unreadable & (changes.kind == _TEXT)
    is_binary = pc.starts_with(texts, "-").to_numpy(zero_copy_only=False)

    def lines(part: int) -> np.ndarray:
        digits = pc.if_else(is_binary, b"0", pc.list_element(parts, part))
        return np.where(is_known & ~is_binary, digits.cast(pa.int64()).to_numpy(), UNKNOWN)

    kind = np.where(is_known & is_binary, _BINARY, changes.kind)
    return replace(changes, kind=kind, added=lines(0), deleted=lines(1))


def _count_places(fields: Fields, counted: np.ndarray) -> np.ndarray:
    """By entry: the field of its line counts. Two more follow for the paths of a rename."""
    widths = np.where(fields.is_rename, 3, 1)
    passed = np.concatenate([[0], np.cumsum(widths)])
    first_rows = fields.positions.searchsorted(np.arange(len(fields.starts) + 1))
    offsets = fields.counts_start - passed[first_rows[:-1]]
    places = passed[:-1] + offsets[fields.positions]
    is_short = np.diff(passed[first_rows]) != fields.ends - fields.counts_start
    for position in np.unique(fields.positions[counted & is_short[fields.positions]]):
        rows = range(first_rows[position], first_rows[position + 1])
        places[rows] = _places_by_path(fields, rows, int(fields.counts_start[position]))
    return np.where(counted, places, _NO_FIELD)


def _places_by_path(fields: Fields, rows: range, field: int) -> list[int]:
    """`_count_places` for one commit. git gives none where a stand-in makes two sides equal."""
    places = []
    for row in rows:
        is_rename = fields.is_rename[row]
        path = b"" if is_rename else fields.values[fields.headers[row] + 1].as_py()
        if fields.values[field].as_py().split(b"\t", 2)[2:] == [path]:
            places.append(field)
            field += 3 if is_rename else 1
        else:
            places.append(_NO_FIELD)
    return places
