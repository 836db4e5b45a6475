"""The words in files, and how many rare ones two files share.

This finds the partner that history cannot: the other user of a function, in a file that never
changed with this one. A word is a run of ASCII letters, digits and underscores, in any case, so no
language needs a parser.
"""

from __future__ import annotations

import functools
import re
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cochange.common.notes import note
from cochange.common.wording import counted
from cochange.git.versions import Versions
from cochange.history import History

HISTORY_ALONE = "Judged from the history alone, without the files' contents."

_HEAD_BYTES = 200_000
_REMEMBERED = 4096  # versions of files
_BINARY_PROBE_BYTES = 8000  # as in git
# A table for bytes.translate, which lowers letters and turns all that is no word into spaces.
_LOWERED = re.sub(rb"\W", b" ", bytes(range(256))).lower()
_FILE_BITS = 16


class Words(NamedTuple):
    """A file's distinct words, in no set order."""

    codes: np.ndarray
    spelled: bytes  # in the same order, with spaces between
    size: int  # bytes of the file


def words_in(contents: bytes) -> Words:
    """The words at the head of a file. A binary one has none."""
    text, words = contents[:_HEAD_BYTES].translate(_LOWERED).strip(), []
    if text and b"\0" not in contents[:_BINARY_PROBE_BYTES]:
        every = pc.ascii_split_whitespace(pa.array([text], pa.string())).values
        words = every.unique().view(pa.binary()).to_numpy(zero_copy_only=False).tolist()
    codes = np.fromiter(map(zlib.crc32, words), np.uint32, len(words))
    return Words(codes, b" ".join(words), len(contents) if words else 0)


NO_WORDS = words_in(b"")


class Wording:
    """The words of a History's files.

    ``read(commit, path)`` gives contents, or None; without it, none are at hand. Call ``close``
    after each use. What was read is still known then.
    """

    def __init__(
        self,
        read: Callable[[str, str], bytes | None] | None = None,
        close: Callable[[], None] = lambda: None,
    ) -> None:
        self.at_hand = read is not None
        self.close = close
        lacking: set[str] = set()
        self.lacking = lacking  # the paths that were asked for in vain

        @functools.lru_cache(_REMEMBERED)
        def of(commit: str, path: str) -> Words:
            contents = read(commit, path) if read else None
            if contents is None:
                lacking.add(path)
                return NO_WORDS
            return words_in(contents)

        self.of = of


def wording_of(history: History) -> Wording:
    """The wording as the History's repositories hold it, if they are at hand."""
    if not history.provenance.sources or not history.has_contents:
        return Wording()
    versions = Versions(history.provenance.sources)
    return Wording(versions.read, versions.close)


def note_gaps(history: History, wording: Wording, among: Iterable[str] | None = None) -> None:
    """Say what was judged without its contents: everything, or some of the paths."""
    if not wording.at_hand:
        note(HISTORY_ALONE)
        return
    lacking = wording.lacking if among is None else wording.lacking.intersection(among)
    if lacking:
        files, changes = history.files, history.changes
        submodules = files["file"][files["kind"] == "submodule"]
        lacking = lacking - set(changes["path"][changes["file"].isin(submodules)])
    if lacking:
        note(f"Judged {counted(len(lacking), 'file')} without the contents, which the clone lacks.")


def name_code(path: str) -> int:
    """The code of the word by which other files would mention this one."""
    stem = path.rpartition("/")[2].partition(".")[0]
    return zlib.crc32(stem.lower().replace("-", "_").encode())


class Concordance:
    """Which of some files hold each word. A word's rarity is judged among these files alone."""

    def __init__(self, files: Sequence[Words]) -> None:
        self.count = len(files)
        owners = np.repeat(np.arange(self.count), [len(words.codes) for words in files])
        codes = np.concatenate([words.codes for words in files]).astype(np.int64)
        self._keys = np.sort(codes << _FILE_BITS | owners)  # by word, then by file
        self._owners = self._keys & (2**_FILE_BITS - 1)
        self._starts = np.flatnonzero(np.diff(self._keys >> _FILE_BITS, prepend=-1))
        self.holders = np.diff(self._starts, append=len(self._keys))  # for each word

    def _count(self, low: np.ndarray, width: int) -> np.ndarray:
        return np.searchsorted(self._keys, low + width) - np.searchsorted(self._keys, low)

    def holders_of(self, codes: np.ndarray) -> np.ndarray:
        """How many of the files hold each of these words."""
        return self._count(codes.astype(np.int64) << _FILE_BITS, 2**_FILE_BITS)

    def holds(self, files: np.ndarray, codes: np.ndarray) -> np.ndarray:
        """Whether each of the files (rows) holds each of the words (columns)."""
        return self._count(codes.astype(np.int64) << _FILE_BITS | files[:, None], 1) > 0

    def shared(
        self, first: int, weightings: Sequence[np.ndarray]
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Two results for each weighting of the words.

        They are the weight that each of the ``first`` files shares with each later file, and the
        weight of all the words that each file shares with any other.
        """
        common = self.holders > 1
        kept = common & (self._owners[self._starts] < first)
        files = self._owners[np.repeat(kept, self.holders)]
        words = np.repeat(np.arange(kept.sum()), self.holders[kept])
        held = np.zeros((self.count, kept.sum()))
        held[files, words] = 1
        for weights in weightings:
            totals = np.bincount(
                self._owners, np.repeat(weights * common, self.holders), self.count
            )
            yield (held[:first] * weights[kept]) @ held[first:].T, totals


def wording_signals(
    query: Sequence[Words], others: Sequence[Words], paths: Sequence[str]
) -> dict[str, np.ndarray | float]:
    """How each of the others is worded like the query's files; ``paths`` names both."""
    readable = [at for at, words in enumerate(query) if words.size]
    query_words = [query[at] for at in readable] or [NO_WORDS]
    query_paths = [paths[at] for at in readable] or [""]
    files = [*query_words, *others]
    index = Concordance(files)
    first = len(query_words)
    sizes = np.log1p(np.array([words.size for words in files]) / 100) / 4
    return {
        **_overlap_signals(index, first),
        **_mention_signals(index, first, [*query_paths, *paths[len(query) :]]),
        "text_size": sizes[first:],
        "text_own_size": float(sizes[:first].mean()),
        "text_read": len(readable) / max(len(query), 1),
    }


def _overlap_signals(index: Concordance, first: int) -> dict[str, np.ndarray]:
    """The words that each later file shares with the ``first`` files, weighted by rarity."""
    weightings = {"usual": np.log(index.count / index.holders) ** 2, "rare": 1 / index.holders**2}
    overlaps = index.shared(first, list(weightings.values()))
    signals: dict[str, np.ndarray] = {}
    for name, (shared, totals) in zip(weightings, overlaps, strict=True):
        query_totals = totals[:first, None] + 1e-3
        file_totals = totals[first:] + 1e-3
        cosines = shared / np.sqrt(query_totals * file_totals)
        mean = cosines.mean(axis=0)
        signals |= {
            f"text_{name}_most": np.sqrt(cosines.max(axis=0)),
            f"text_{name}_mean": np.sqrt(mean),
            f"text_{name}_relative": mean / (mean.max() + 1e-9),
            f"text_{name}_of_query": np.sqrt((shared / query_totals).max(axis=0)),
            f"text_{name}_of_file": np.sqrt((shared / file_totals).max(axis=0)),
        }
    return signals


def _mention_signals(index: Concordance, first: int, paths: list[str]) -> dict[str, np.ndarray]:
    """Whether each later file is named in the ``first`` files, or names them."""
    codes = np.array([name_code(path) for path in paths])
    rarity = 1 / np.sqrt(np.maximum(index.holders_of(codes), 1))
    named = index.holds(np.arange(first), codes[first:])
    naming = index.holds(np.arange(first, index.count), codes[:first])
    return {
        "text_named": named.max(axis=0) * rarity[first:],
        "text_named_share": named.mean(axis=0),
        "text_naming": (naming * rarity[:first]).max(axis=1),
        "text_naming_share": naming.mean(axis=1),
    }
