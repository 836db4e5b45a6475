"""Paths as rows of integers, so that their likeness is array arithmetic."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterable

import numpy as np

FOLDER, SUFFIX, STEM, CORE, BASE = range(5)
WORDS = slice(5, 11)  # of the file's name
PATH_WORDS = slice(11, 21)  # of its name and its nearest folders
ANCESTORS = slice(21, 29)  # the folders above it, outermost first
WIDTH = 29
_UNSEEN = 1  # 0 pads a row

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+|\d+")
_ROLES = frozenset(
    {"test", "tests", "spec", "unittest", "impl"}
)  # parser_test.go is about the parser


@functools.lru_cache(maxsize=4096)
def _words(text: str) -> tuple[str, ...]:
    lowered = (word.lower() for word in _WORD.findall(text))
    return tuple(
        dict.fromkeys(w.removesuffix("s") if len(w) > 3 else w for w in lowered if w not in _ROLES)
    )


def _parts(path: str) -> list[str]:
    folder, _, base = path.rpartition("/")
    stem, _, suffix = base[1:].partition(".")
    stem = base[:1] + stem
    own = _words(stem)
    nearest = list(dict.fromkeys([*own, *reversed(_words(folder))]))
    above = [path[: at + 1] for at, character in enumerate(path) if character == "/"]
    parts = [
        folder + "/",
        "." + suffix.rpartition(".")[2],
        stem.lower(),
        " ".join(own) or stem,
        base,
    ]
    for texts, columns in [(own, WORDS), (nearest, PATH_WORDS), (above, ANCESTORS)]:
        parts = (parts + list(texts) + [""] * WIDTH)[: columns.stop]
    return parts


class Names:
    """``rows[i]`` spells ``paths[i]``. The numbers are only ever compared, so a later path tells nothing by its own."""

    def __init__(self, paths: list[str]) -> None:
        self.paths = paths
        numbers = self._numbers = {"": 0, "\0": _UNSEEN}
        cells = [numbers.setdefault(part, len(numbers)) for path in paths for part in _parts(path)]
        self.rows = np.array(cells, np.intp).reshape(-1, WIDTH)
        self.size = len(numbers)

    def spell(self, paths: Iterable[str]) -> np.ndarray:
        """Rows for any paths. A part that no known path has matches nothing."""
        cells = [self._numbers.get(part, _UNSEEN) for path in paths for part in _parts(path)]
        return np.array(cells, np.intp).reshape(-1, WIDTH)


def rarity(words: np.ndarray, size: int) -> np.ndarray:
    """The squared inverse frequency of each word among these rows of words; 0 for the padding."""
    weights = np.log((len(words) + 2) / (np.arange(len(words) + 1) + 1.0)) ** 2
    weights = weights[np.minimum(np.bincount(words.ravel(), minlength=size), len(words))]
    weights[0] = 0
    return weights


def cosine(first: np.ndarray, second: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The likeness, 0 to 1, of each row of words in ``first`` to each in ``second``."""
    own = weights[first]
    held = (first[:, :, None, None] == second.T[None, None]).any(axis=2)
    norms = np.sqrt(np.outer(own.sum(axis=1), weights[second].sum(axis=1)))
    return np.einsum("aw,awb->ab", own, held) / (norms + 1e-9)
