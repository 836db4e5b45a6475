"""The words in files, and how many rare ones two files share.

This finds the partner that history cannot: the other user of a function, in a file that never changed with this one.
A word is a run of ASCII letters, digits and underscores, in any case, so no language needs a parser.
"""

from __future__ import annotations

import functools
import re
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from cochange.common.errors import counted
from cochange.history import History
from cochange.mining.git.versions import Versions

HISTORY_ALONE = "Judged from the history alone, without the files' contents."

_HEAD_BYTES = 200_000
_REMEMBERED = 4096  # versions of files
_LOWERED = bytes(byte if re.match(rb"\w", bytes([byte])) else 32 for byte in range(256)).lower()
_FILE_BITS = 16


class Words(NamedTuple):
    """A file's distinct words, in no set order."""

    codes: np.ndarray
    spelled: bytes  # in the same order, with spaces between
    size: int  # bytes of the file


def words_in(contents: bytes) -> Words:
    """The words at the head of a file. A binary one has none."""
    words = (
        () if b"\0" in contents[:8000] else set(contents[:_HEAD_BYTES].translate(_LOWERED).split())
    )
    codes = np.fromiter(map(zlib.crc32, words), np.uint32, len(words))
    return Words(codes, b" ".join(words), len(contents) if words else 0)


NO_WORDS = words_in(b"")


class Wording:
    """The words of a History's files. ``read(commit, path)`` gives contents, or None; without it, none are at hand.

    Call ``close`` after each use. What was read is still known then.
    """

    def __init__(
        self,
        read: Callable[[str, str], bytes | None] | None = None,
        close: Callable[[], None] = lambda: None,
    ) -> None:
        self.at_hand, self.close = read is not None, close
        lacking: set[str] = set()
        self.lacking = lacking  # the paths that were asked for in vain

        @functools.lru_cache(_REMEMBERED)
        def of(commit: str, path: str) -> Words:
            if read is None or (contents := read(commit, path)) is None:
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


def gap_note(history: History, wording: Wording, among: Iterable[str] | None = None) -> str:
    """What was judged without its contents: everything, or some of the paths that were asked for."""
    if not wording.at_hand:
        return HISTORY_ALONE
    if not (lacking := wording.lacking if among is None else wording.lacking.intersection(among)):
        return ""
    files, changes = history.files, history.changes
    lacking = lacking - set(
        changes["path"][changes["file"].isin(files["file"][files["kind"] == "submodule"])]
    )
    return (
        f"Judged {counted(len(lacking), 'file')} without the contents, which the clone lacks."
        if lacking
        else ""
    )


def name_code(path: str) -> int:
    """The code of the word by which other files would mention this one."""
    return zlib.crc32(path.rpartition("/")[2].partition(".")[0].lower().replace("-", "_").encode())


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
        """For each weighting of the words: what each of the ``first`` files shares with each other file, and the
        weight of all that each file shares with any."""
        common = self.holders > 1
        kept = common & (self._owners[self._starts] < first)
        held = np.zeros((self.count, kept.sum()))
        held[
            self._owners[np.repeat(kept, self.holders)],
            np.repeat(np.arange(kept.sum()), self.holders[kept]),
        ] = 1
        for weights in weightings:
            totals = np.bincount(
                self._owners, np.repeat(weights * common, self.holders), self.count
            )
            yield (held[:first] * weights[kept]) @ held[first:].T, totals


def wording_signals(
    query: Sequence[Words], others: Sequence[Words], paths: Sequence[str]
) -> dict[str, np.ndarray | float]:
    """How each of the others is worded like the query's files; ``paths`` names both."""
    worded = [at for at, words in enumerate(query) if words.size]
    share, names = len(worded) / max(len(query), 1), [paths[at] for at in worded] or [""]
    own = [query[at] for at in worded] or [NO_WORDS]
    files = [*own, *others]
    index, first = Concordance(files), len(own)
    signals: dict[str, np.ndarray | float] = {}
    weightings = {"usual": np.log(index.count / index.holders) ** 2, "rare": 1 / index.holders**2}
    for name, (shared, totals) in zip(
        weightings, index.shared(first, list(weightings.values())), strict=True
    ):
        ours, theirs = totals[:first, None] + 1e-3, totals[first:] + 1e-3
        cosines = shared / np.sqrt(ours * theirs)
        mean = cosines.mean(axis=0)
        signals |= {
            f"text_{name}_most": np.sqrt(cosines.max(axis=0)),
            f"text_{name}_mean": np.sqrt(mean),
            f"text_{name}_relative": mean / (mean.max() + 1e-9),
            f"text_{name}_of_query": np.sqrt((shared / ours).max(axis=0)),
            f"text_{name}_of_file": np.sqrt((shared / theirs).max(axis=0)),
        }
    codes = np.array([name_code(path) for path in [*names, *paths[len(query) :]]])
    telling = 1 / np.sqrt(np.maximum(index.holders_of(codes), 1))
    named = index.holds(np.arange(first), codes[first:])
    naming = index.holds(np.arange(first, index.count), codes[:first])
    sizes = np.log1p(np.array([words.size for words in files]) / 100) / 4
    return signals | {
        "text_named": named.max(axis=0) * telling[first:],
        "text_named_share": named.mean(axis=0),
        "text_naming": (naming * telling[:first]).max(axis=1),
        "text_naming_share": naming.mean(axis=1),
        "text_size": sizes[first:],
        "text_own_size": float(sizes[:first].mean()),
        "text_read": share,
    }
