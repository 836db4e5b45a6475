"""Paths as rows of integers, so that their likeness is array arithmetic.

Each distinct text gets a number. For ``src/io/test_csv_reader.py``, the columns stand for the
folder ``src/io/``, the suffix ``.py``, the stem ``test_csv_reader``, the core ``csv reader`` (the
stem's words, less those that only name a role), the base name, and then three padded lists.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Iterable, Sequence

import numpy as np

FOLDER, SUFFIX, STEM, CORE, BASE = range(5)
WORDS = slice(5, 11)  # of the file's name
PATH_WORDS = slice(11, 21)  # of its name and its nearest folders
ANCESTORS = slice(21, 29)  # the folders above it, outermost first
WIDTH = 29
PADDING = 0
_UNSEEN = 1

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+|\d+")
# parser_test.go is about the parser.
_ROLES = frozenset({"test", "tests", "spec", "unittest", "impl"})


def _singular(word: str) -> str:
    return word.removesuffix("s") if len(word) > 3 else word


@functools.lru_cache(maxsize=4096)
def _words(text: str) -> tuple[str, ...]:
    lowered = (word.lower() for word in _WORD.findall(text))
    return tuple(dict.fromkeys(_singular(word) for word in lowered if word not in _ROLES))


def _padded(texts: Sequence[str], columns: slice) -> list[str]:
    width = columns.stop - columns.start
    return [*texts[:width], *[""] * (width - len(texts))]


def _parts(path: str) -> list[str]:
    folder, _, base = path.rpartition("/")
    stem, _, suffixes = base[1:].partition(".")  # a leading dot starts no suffix
    stem = base[:1] + stem
    name_words = _words(stem)
    path_words = list(dict.fromkeys([*name_words, *reversed(_words(folder))]))
    ancestors = [path[: at + 1] for at, character in enumerate(path) if character == "/"]
    return [
        folder + "/",
        "." + suffixes.rpartition(".")[2],
        stem.lower(),
        " ".join(name_words) or stem,
        base,
        *_padded(name_words, WORDS),
        *_padded(path_words, PATH_WORDS),
        *_padded(ancestors, ANCESTORS),
    ]


class Names:
    """``rows[i]`` spells ``paths[i]``.

    The numbers are only ever compared, so in a replay a later path gives nothing away.
    """

    def __init__(self, paths: list[str]) -> None:
        self.paths = paths
        numbers = self._numbers = {"": PADDING, "\0": _UNSEEN}
        cells = [numbers.setdefault(part, len(numbers)) for path in paths for part in _parts(path)]
        self.rows = np.array(cells, np.intp).reshape(-1, WIDTH)
        self.size = len(numbers)

    def spell(self, paths: Iterable[str]) -> np.ndarray:
        """Rows for any paths. A part that no known path has matches nothing."""
        cells = [self._numbers.get(part, _UNSEEN) for path in paths for part in _parts(path)]
        return np.array(cells, np.intp).reshape(-1, WIDTH)


def rarity(words: np.ndarray, size: int) -> np.ndarray:
    """The squared inverse frequency of each word among these rows of words; 0 for the padding."""
    path_count = len(words)
    weight_by_count = np.log((path_count + 2) / (np.arange(path_count + 1) + 1.0)) ** 2
    counts = np.bincount(words.ravel(), minlength=size)
    weights = weight_by_count[np.minimum(counts, path_count)]
    weights[PADDING] = 0
    return weights


def cosine(first: np.ndarray, second: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The likeness, 0 to 1, of each row of words in ``first`` to each in ``second``."""
    own = weights[first]
    held = (first[:, :, None, None] == second.T[None, None]).any(axis=2)
    norms = np.sqrt(np.outer(own.sum(axis=1), weights[second].sum(axis=1)))
    return np.einsum("aw,awb->ab", own, held) / (norms + 1e-9)
