"""The words in files, and how many rare ones two files share.

This finds the partner that history cannot: the other user of a function, in a file that never
changed with this one. A word is a run of ASCII letters, digits and underscores, in any case, so no
language needs a parser.
"""

from __future__ import annotations

import functools
import itertools
import re
import threading
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cochange.common.notes import note
from cochange.common.wording import counted
from cochange.git.versions import Version, Versions
from cochange.history import History

HISTORY_ALONE = "Judged from the history alone, without the files' contents."

_HEAD_BYTES = 200_000
_REMEMBERED = 4096  # versions of files
_BINARY_PROBE_BYTES = 8000  # as in git
# A table for bytes.translate, which lowers letters and turns all that is no word into spaces.
_LOWERED = re.sub(rb"\W", b" ", bytes(range(256))).lower()
_NO_WORD = 0  # the code of "", which no file holds
_BLANK_LINE = re.compile(rb"\n[ \t\r]*\n")
_SHORTEST_PASSAGE = 800  # bytes
_PASSAGE_BYTES = 2**24  # that are remembered


class Words(NamedTuple):
    """A file's distinct words."""

    codes: np.ndarray  # their numbers in a `Vocabulary`, in rising order
    size: int  # bytes of the file


NO_WORDS = Words(np.zeros(0, np.int32), 0)


def _distinct(codes: np.ndarray) -> np.ndarray:
    """As `sorting.distinct`, but by marking: for thousands of codes, that takes half as long."""
    is_met = np.zeros(codes.max(initial=0) + 1, bool)
    is_met.put(codes, True)
    return is_met.nonzero()[0].astype(codes.dtype)


def _passages_of(contents: bytes) -> list[bytes]:
    """The head of a file, cut at some of its blank lines. A binary file has none.

    The cuts follow the text, so soon after an edit they fall where they did before it.
    """
    if b"\0" in contents[:_BINARY_PROBE_BYTES]:
        return []
    head, cuts = contents[:_HEAD_BYTES], [0]
    while blank := _BLANK_LINE.search(head, cuts[-1] + _SHORTEST_PASSAGE):
        cuts.append(blank.end())
    return [head[start:end] for start, end in itertools.pairwise([*cuts, len(head)])]


class Vocabulary:
    """Numbers words as they are met. The numbers are only ever compared.

    A file's versions share most of their passages, so each passage is split into words once.
    """

    def __init__(self) -> None:
        self._codes = defaultdict(itertools.count(_NO_WORD + 1).__next__, {b"": _NO_WORD})
        self._passages: dict[bytes, bytes] = {}  # the codes of each one's words, packed
        self._passage_bytes = 0

    def words_in(self, contents: Sequence[bytes]) -> list[Words]:
        """The words of each file."""
        if self._passage_bytes > _PASSAGE_BYTES:
            self._passages.clear()
            self._passage_bytes = 0
        files = list(map(_passages_of, contents))
        known = self._passages
        self._learn([*{one: None for file in files for one in file if one not in known}])
        found = []
        for passages, size in zip(files, map(len, contents), strict=True):
            codes = np.frombuffer(b"".join(map(known.__getitem__, passages)), np.int32)
            found.append(Words(_distinct(codes), size) if len(codes) else NO_WORDS)
        return found

    def _learn(self, passages: list[bytes]) -> None:
        if not passages:
            return
        texts = [one.translate(_LOWERED).strip() or None for one in passages]
        split = pc.ascii_split_whitespace(pa.array(texts, pa.string()))
        words = split.values.view(pa.binary()).dictionary_encode()
        distinct = words.dictionary.to_numpy(zero_copy_only=False)
        codes = np.fromiter(map(self._codes.__getitem__, distinct), np.int32, len(distinct))
        packed = codes.take(words.indices.to_numpy()).tobytes()
        bounds = itertools.pairwise((split.offsets.to_numpy() * codes.itemsize).tolist())
        for passage, (start, end) in zip(passages, bounds, strict=True):
            self._passages[passage] = packed[start:end]
        self._passage_bytes += sum(map(len, passages))

    def names_of(self, paths: Iterable[str]) -> np.ndarray:
        """The code of the word by which other files would mention each of these."""
        return np.array([self._codes[_stem(path)] for path in paths], int)

    def spell(self, codes: np.ndarray) -> list[bytes]:
        """The word of each code."""
        words = list(self._codes)
        return [words[code] for code in codes.tolist()]


@functools.lru_cache(_REMEMBERED)
def _stem(path: str) -> bytes:
    return path.rpartition("/")[2].partition(".")[0].lower().replace("-", "_").encode()


class Wording:
    """The words of a History's files.

    ``read(commit, path)`` gives contents, or None; without it, none are at hand. Call ``close``
    after each use. What was read is still known then.
    """

    def __init__(self, read: Callable[[str, str], bytes | None] | None = None) -> None:
        self.at_hand = read is not None
        self.lacking: set[str] = set()  # the paths that were asked for in vain
        self.vocabulary = Vocabulary()
        self._read = read or (lambda commit, path: None)
        self._known: OrderedDict[Version, Words] = OrderedDict()  # the latest in use come last
        self._lock = threading.Lock()

    def of(self, versions: Sequence[Version]) -> list[Words]:
        """The words of each version."""
        with self._lock:
            known = self._known
            if unknown := [version for version in versions if version not in known]:
                contents = dict(zip(unknown, self._contents(unknown), strict=True))
                self.lacking.update(path for (_, path), one in contents.items() if one is None)
                words = self.vocabulary.words_in([one or b"" for one in contents.values()])
                known.update(zip(contents, words, strict=True))
            for version in versions:
                known.move_to_end(version)
            found = [known[version] for version in versions]
            while len(known) > _REMEMBERED:
                known.popitem(last=False)
            return found

    def _contents(self, versions: list[Version]) -> Iterable[bytes | None]:
        return itertools.starmap(self._read, versions)

    def close(self) -> None:
        """End the processes that reading started."""


class _WordingInGit(Wording):
    def __init__(self, versions: Versions) -> None:
        super().__init__(versions.read)
        self._versions = versions

    def _contents(self, versions: list[Version]) -> Iterable[bytes | None]:
        return self._versions.read_all(versions)

    def close(self) -> None:
        self._versions.close()


def wording_of(history: History) -> Wording:
    """The wording as the History's repositories hold it, if they are at hand."""
    if not history.provenance.sources or not history.has_contents:
        return Wording()
    return _WordingInGit(Versions(history.provenance.sources))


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


class Concordance:
    """Which of some files hold each word. A word's rarity is judged among these files alone."""

    def __init__(self, files: Sequence[Words]) -> None:
        self.count = len(files)
        # The first file's words, then the second's, and so on.
        self._codes = np.concatenate([words.codes for words in files], dtype=np.intp)
        self._owners = np.repeat(np.arange(self.count), [len(words.codes) for words in files])
        # By code. The last stands for all higher ones, which no file holds.
        self._holders = np.bincount(self._codes, minlength=self._codes.max(initial=0) + 2)

    def holders_of(self, codes: np.ndarray) -> np.ndarray:
        """How many of the files hold each of these words."""
        return self._holders.take(codes, mode="clip")

    def holds(self, codes: np.ndarray) -> np.ndarray:
        """Whether each of the files (rows) holds each of the words (columns)."""
        row_of = np.zeros(len(self._holders), np.intp)  # a spare row takes all other words
        row_of.put(codes, np.arange(1, len(codes) + 1), mode="clip")
        held = np.zeros((len(codes) + 1, self.count), bool)
        held.ravel()[row_of.take(self._codes) * self.count + self._owners] = True
        return held[row_of.take(codes, mode="clip")].T

    def shared(
        self, first: int, weightings: Iterable[np.ndarray]
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Two results for each weighting, which gives a word's weight by its number of holders.

        They are the weight that each of the ``first`` files shares with each later file, and the
        weight of all the words that each file holds.
        """
        codes = _distinct(self._codes[: self._owners.searchsorted(first)])
        codes = codes[self._holders[codes] > 1]
        held = self.holds(codes).astype(float)
        cells = self._holders.take(self._codes) * self.count + self._owners
        words_by_holders = np.bincount(cells, minlength=(self.count + 1) * self.count)
        for weights in weightings:
            weighted = held[:first] * weights[self._holders[codes]]
            yield weighted @ held[first:].T, weights @ words_by_holders.reshape(-1, self.count)


def wording_signals(
    query: Sequence[Words], others: Sequence[Words], names: np.ndarray
) -> dict[str, np.ndarray | float]:
    """How each of the others is worded like the query's files. ``names`` has the codes of both."""
    readable = [at for at, words in enumerate(query) if words.size]
    query_words = [query[at] for at in readable] or [NO_WORDS]
    query_names = names[readable] if readable else np.array([_NO_WORD])
    files = [*query_words, *others]
    index = Concordance(files)
    first = len(query_words)
    sizes = np.log1p(np.array([words.size for words in files]) / 100) / 4
    return {
        **_overlap_signals(index, first),
        **_mention_signals(index, first, np.append(query_names, names[len(query) :])),
        "text_size": sizes[first:],
        "text_own_size": float(sizes[:first].mean()),
        "text_read": len(readable) / max(len(query), 1),
    }


def _overlap_signals(index: Concordance, first: int) -> dict[str, np.ndarray]:
    """The words that each later file shares with the ``first`` files, weighted by rarity."""
    holders = np.maximum(np.arange(index.count + 1), 1)
    weightings = {"usual": np.log(index.count / holders) ** 2, "rare": 1 / holders**2}
    overlaps = index.shared(first, [weights * (holders > 1) for weights in weightings.values()])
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


def _mention_signals(index: Concordance, first: int, codes: np.ndarray) -> dict[str, np.ndarray]:
    """Whether each later file is named in the ``first`` files, or names them."""
    rarity = 1 / np.sqrt(np.maximum(index.holders_of(codes), 1))
    held = index.holds(codes)
    named, naming = held[:first, first:], held[first:, :first]
    return {
        "text_named": named.max(axis=0) * rarity[first:],
        "text_named_share": named.mean(axis=0),
        "text_naming": (naming * rarity[:first]).max(axis=1),
        "text_naming_share": naming.mean(axis=1),
    }
