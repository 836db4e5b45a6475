"""What git's raw diffs look like.

With ``--raw -z``, git prints for each file a header ``:old_mode new_mode old_blob new_blob status``
and its path, or two paths for a rename. With ``--numstat``, the line counts of all files follow.
Every field ends with a NUL.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator

RENAME_LIMIT = 3000
KIND_BY_MODE = {b"120000": "symlink", b"160000": "submodule"}

_BLOBS = re.compile(rb":(\d{6}) (\d{6}) ([0-9a-f]{40,64}) ([0-9a-f]{40,64}) [A-Z]\d*\0")
_MODES_WITH_BLOBS = (b"10", b"12")  # files and links
_FEW_BLOBS = 8


def blobs_in(diff: bytes) -> Iterator[bytes]:
    """Every blob that a diff compares."""
    for old_mode, new_mode, old, new in _BLOBS.findall(diff):
        if old_mode.startswith(_MODES_WITH_BLOBS):
            yield old
        if new_mode.startswith(_MODES_WITH_BLOBS):
            yield new


def names_any(diff: bytes, blobs: Collection[bytes]) -> bool:
    """Whether a diff names one of these blobs."""
    if len(blobs) <= _FEW_BLOBS:  # then a search for each is quicker than taking the diff apart
        return any(blob in diff for blob in blobs)
    return any(blob in blobs for blob in blobs_in(diff))
