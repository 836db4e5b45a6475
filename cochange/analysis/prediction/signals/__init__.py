"""The numbers by which the ranker judges whether a file belongs with some changed files.

The changed files are the *query*. Judging it takes two stages:

1. `shortlist` gives every living file a few cheap votes, and keeps the most promising.
2. Each file on the shortlist gets about a hundred *signals*: how it changed with the query's files
   (`co_change`), how alike the paths are (`likeness`), how busy and how old the files are
   (`standing`), and which rare words they share (`shared_words`).

Most signals are a *vote*. Past commits are weighted in some way, and a file gets the share of the
weight that edited it::

    vote(file) = weight of the commits that edited the file / (weight of all + doubt)

The *doubt* is a small constant, so that 1 of 1 counts for less than 20 of 20. Ages count commits,
not days, so a quiet year or a broken date changes nothing.

The constants in these modules only shape the inputs of a network that learns their worth. It is
trained on exactly these numbers, in this order: after any change, run training/train_ranker.py.
"""

from __future__ import annotations

import numpy as np

from cochange.analysis.prediction.shared_words import NO_WORDS, wording_signals
from cochange.analysis.prediction.signals.co_change import co_change_signals
from cochange.analysis.prediction.signals.evidence import TINY, Evidence, Signals, log_scaled
from cochange.analysis.prediction.signals.likeness import likeness_signals
from cochange.analysis.prediction.signals.shortlist import SHORTLIST, shortlist, wide_votes
from cochange.analysis.prediction.signals.standing import standing_signals
from cochange.analysis.prediction.timeline import KnownBefore, Query

__all__ = ["SHORTLIST", "read_signals"]

_ALSO_AGAINST_THE_BEST = (
    "direct",
    "second_hand",
    "with_kin",
    "lately_most",
    "similar_just_now",
    "path_words_most",
    "activity_30",
)


def read_signals(
    moment: KnownBefore, query: Query, allowed: np.ndarray
) -> tuple[np.ndarray, list[str], np.ndarray]:
    """The shortlist among the ``allowed`` files, the signals' names, and a row for each file.

    A signal that is the same for every file has a name that starts with ``query_``. Those with
    ``text_`` in their names are 0 where the contents are not at hand.
    """
    evidence = Evidence(moment, query)
    spelled = moment.timeline.names.spell(query.paths)
    votes = wide_votes(moment, query, evidence, spelled)
    files = shortlist(moment, votes, allowed)
    if not len(files):
        return files, [], np.empty((0, 0))

    signals: Signals = {name: np.sqrt(vote[files]) for name, vote in votes.items()}
    signals |= co_change_signals(moment, query, evidence, files)
    signals |= likeness_signals(moment, query, spelled, files)
    signals |= standing_signals(moment, query, files)
    signals |= _content_signals(moment, query, files)
    for name in _ALSO_AGAINST_THE_BEST:
        top = np.max(signals[name])
        signals[f"{name}_relative"] = signals[name] / (top + TINY)
        signals[f"{name}_top"] = top
    signals["place"] = log_scaled(np.arange(len(files)))

    names = [name if np.ndim(value) else f"query_{name}" for name, value in signals.items()]
    values = np.empty((len(signals), len(files)))
    for row, signal in zip(values, signals.values(), strict=True):
        row[:] = signal
    return files, names, values.T


def _content_signals(moment: KnownBefore, query: Query, files: np.ndarray) -> Signals:
    query_words = moment.words(query.files)
    if any(words.size for words in query_words):
        file_words = moment.words(files)
    else:
        file_words = [NO_WORDS] * len(files)  # nothing to compare with, so nothing is read
    paths = [*query.paths[: len(query.files)], *map(moment.path, files)]
    names = moment.timeline.wording.vocabulary.names_of(paths)
    return wording_signals(query_words, file_words, names)
