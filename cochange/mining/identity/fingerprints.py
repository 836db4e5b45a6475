"""A version of a file, reduced to the set of its lines, to tell which file was made from which.

White space is ignored, so code that moved into or out of a class still matches. The preamble is
left out: a licence, a header comment and the imports say nothing about where the code came from.
"""

from __future__ import annotations

import re
import zlib
from collections.abc import Iterable

import numpy as np

from cochange.mining.git.cache import Store
from cochange.mining.git.repository import Objects
from cochange.mining.git.snapshot import is_binary, read_blobs

_TOPIC = "fingerprints1"  # the number changes whenever `fingerprint` does
_SHORTEST_LINE = 4
_MOST_BYTES = 2**20  # anything larger is data or generated
_PREAMBLE = re.compile(  # of a text without spaces
    rb"""(?:
        \n | \xef\xbb\xbf
      | /\*.*?\*/ | <!--.*?--> | r?\"\"\".*?\"\"\" | r?'''.*?'''      # a block of comment
      | (?:from[\w.]+)?import\([^)]*\) | import(?:type)?\{[^}]*\}[^\n]*  # a block of imports
      | (?:\#(?!define)|//|--|;|<\?|import|from[\w.]+import|package|using|use)[^\n]*
    )*+""",
    re.VERBOSE | re.DOTALL,
)
_HASH = np.dtype("<u4")
_NO_LINES = np.zeros(0, _HASH)


def fingerprint(content: bytes) -> np.ndarray:
    """The checksums of the distinct lines after the preamble, sorted."""
    if len(content) > _MOST_BYTES or is_binary(content):
        return _NO_LINES
    text = content.translate(None, b" \t\r")
    preamble = _PREAMBLE.match(text)
    lines = set(text[preamble.end() if preamble else 0 :].split(b"\n"))
    checksums = [zlib.crc32(line) for line in lines if len(line) >= _SHORTEST_LINE]
    return np.sort(np.array(checksums, _HASH))


def among(lines: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Whether each of the lines is one of the others, which are sorted."""
    if not len(others):
        return np.zeros(len(lines), bool)
    return others.take(others.searchsorted(lines), mode="clip") == lines


class Fingerprints:
    """The fingerprints of blobs, from the cache or else from git."""

    def __init__(self, objects: Objects, store: Store) -> None:
        self._objects = objects
        self._store = store
        self._known = store.answers(_TOPIC)

    def load(self, blobs: Iterable[bytes]) -> None:
        """Make these blobs known. One that the clone lacks is added to ``objects.missing``."""
        wanted = [blob for blob in dict.fromkeys(blobs) if blob and blob not in self._known]
        if not wanted:
            return
        fresh = {}
        for blob, content, _ in read_blobs(self._objects, wanted):
            if self._objects.interrupted:
                raise KeyboardInterrupt
            fresh[blob] = fingerprint(content).tobytes()
        self._store.add(_TOPIC, fresh)
        self._known |= fresh
        self._objects.missing |= set(wanted) - fresh.keys()

    def __getitem__(self, blob: bytes) -> np.ndarray:
        """A loaded blob's fingerprint. Any other has no lines."""
        return np.frombuffer(self._known.get(blob, b""), _HASH)
