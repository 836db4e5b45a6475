"""How well each method would have predicted this very history.

The history is replayed in order. Each commit in its later half that edits 2 to 30 known files is
split at random into a query and an answer, and each method ranks files from the earlier commits
alone.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import closing

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from cochange.analysis.incidence import note_cap
from cochange.analysis.prediction.baselines import BASELINES
from cochange.analysis.prediction.questions import MOST_FILES, Question, Replay
from cochange.analysis.prediction.ranker import predict
from cochange.analysis.prediction.shared_words import (
    HISTORY_ALONE,
    Wording,
    note_gaps,
    wording_of,
)
from cochange.common.defaults import MAX_FILES, QUERIES
from cochange.common.errors import CochangeError, require_at_least
from cochange.common.notes import note, notes_of, warn
from cochange.common.process.other_core import in_halves
from cochange.common.progress import progress
from cochange.common.public import public
from cochange.common.schemas import make_table
from cochange.common.statistics import wilson_interval
from cochange.common.wording import counted, option
from cochange.history import History, HistorySource, as_history

METHODS = (*BASELINES, "cochange")
BACKTEST = {
    "method": "str",
    "queries": "int64",
    **dict.fromkeys(["map_at_10", "map_low", "map_high"], "float64"),
    **dict.fromkeys(["hit_at_3", "hit_low", "hit_high"], "float64"),
    **dict.fromkeys(["vs_tarmaq", "vs_low", "vs_high"], "float64"),
}
CALIBRATION = {
    "threshold": "float64",
    "warnings": "int64",
    **dict.fromkeys(["mean_score", "came_true", "true_low", "true_high", "caught"], "float64"),
    "complete_commits": "int64",
    "false_alarms": "float64",
}
FEWEST_QUERIES = 10
_THRESHOLDS = np.arange(1, 10) / 10
_RESAMPLES = 1000


@public
def backtest(
    history: HistorySource,
    *,
    queries: int = QUERIES,
    max_files: int = MAX_FILES,
    seed: int = 0,
    contents: bool = True,
) -> pd.DataFrame:
    """Score popularity, pairwise, rose, tarmaq and cochange on the same questions, a row each.

    ``map_at_10`` is the mean average precision of the first ten files, ``hit_at_3`` the share of
    queries with a right file among the first three, and ``vs_tarmaq`` the ratio of ``map_at_10`` to
    TARMAQ's. Each has a 95% interval. Too short a history gives no rows, and a note.

    Parameters
    ----------
    history
        A source, or a History from `mine` or a reshape such as `select`.
    queries
        Ask about at most this many commits, evenly spread; 0 for all.
    max_files
        Learn nothing from commits of more files than this; 0 for no cap.
    seed
        Decides the splits and the resampling.
    contents
        Let cochange read the files as the earlier commits left them, if the repository is at hand.
        Without, it is quicker, and gives what a saved history would.

    Returns
    -------
    DataFrame
        A row for each ``method``, with its number of ``queries`` and the scores above.

    Examples
    --------
    >>> import cochange as cc
    >>> cc.backtest(cc.mine("example:flexflow"), queries=10)["method"].tolist()
    ['popularity', 'pairwise', 'rose', 'tarmaq', 'cochange']
    """
    history = as_history(history)
    replay, steps = _plan(history, queries, max_files, seed, contents)
    if not len(steps):
        return make_table(BACKTEST)
    # The matrices are too small for threads to pay.
    with threadpool_limits(1):
        marks = _ask(_marks, replay, steps, seed)
        means = _resampled_means(marks, seed)
    precision, hits = means[..., 0], means[..., 1]
    columns = [
        *_interval(precision),
        *_share_interval(hits, len(steps)),
        *_interval(_ratio(precision, precision[:, [METHODS.index("tarmaq")]])),
    ]
    table = dict(zip(BACKTEST, [METHODS, len(steps), *columns], strict=True))
    note_gaps(history, replay.timeline.wording)
    return make_table(BACKTEST, table)


@public
def calibration(
    history: HistorySource,
    *,
    queries: int = QUERIES,
    max_files: int = MAX_FILES,
    seed: int = 0,
    contents: bool = True,
) -> pd.DataFrame:
    """What a warning is worth on this history: a row for each threshold of `check`'s score.

    ``warnings`` counts the backtest's suggestions with at least that score. ``came_true`` is the
    share that were right (with a 95% interval), and ``caught`` the share of queries that got a
    right one. ``false_alarms`` is the share of ``complete_commits``, given whole and single-file
    ones included, that got a warning all the same.

    Parameters
    ----------
    history, queries, max_files, seed, contents
        As in `backtest`.

    Returns
    -------
    DataFrame
        A row for each ``threshold``, with the columns above. Shares run from 0 to 1.

    Examples
    --------
    >>> import cochange as cc
    >>> cc.calibration(cc.mine("example:flexflow"), queries=10)["threshold"].tolist()[:3]
    [0.1, 0.2, 0.3]
    """
    history = as_history(history, lines=False)
    replay, steps = _plan(history, queries, max_files, seed, contents)
    if not len(steps):
        return make_table(CALIBRATION)
    complete = replay.steps(1)
    complete = _spread(complete[complete >= steps[0]], queries)
    with threadpool_limits(1):
        tallies = _ask(_tally, replay, steps, seed)
        highest = _ask(_highest_score, replay, complete, seed)
        means = _resampled_means(tallies, seed)
    counts = tallies[:, 0].sum(axis=0)
    warned, scored, right, caught = means.transpose(1, 0, 2)
    columns = [
        _THRESHOLDS,
        counts,
        _ratio(scored, warned)[0],
        *_share_interval(_ratio(right, warned), counts),
        caught[0],
        len(complete),
        (highest[:, None] >= _THRESHOLDS).mean(axis=0),
    ]
    note_gaps(history, replay.timeline.wording)
    return make_table(CALIBRATION, dict(zip(CALIBRATION, columns, strict=True)))


def headline(table: pd.DataFrame) -> str:
    """A `backtest` table in one sentence."""
    if table.empty:
        return notes_of(table)[0]
    by_method = table.set_index("method")
    ours, theirs = by_method.loc["cochange"], by_method.loc["tarmaq"]
    basis = " from the history alone" if HISTORY_ALONE in notes_of(table) else ""
    return (
        f"Replaying {ours['queries']:,.0f} later commits with part of each hidden, "
        f"a hidden file was among the first three suggestions in {ours['hit_at_3']:.0%} "
        f"(95% interval {ours['hit_low']:.0%} to {ours['hit_high']:.0%}); "
        f"MAP@10 is {ours['map_at_10']:.2f}{basis}, "
        f"against {theirs['map_at_10']:.2f} for the published method TARMAQ."
    )


def average_precision(ranked: Iterable[Hashable], answer: Iterable[Hashable]) -> float:
    """The mean precision at each right file among the first ten, over as many as could be right."""
    wanted = set(answer)
    places = [place for place, file in zip(range(1, 11), ranked, strict=False) if file in wanted]
    precisions = [found / place for found, place in enumerate(places, 1)]
    return sum(precisions) / min(len(wanted), 10)


def _spread(steps: np.ndarray, most: int) -> np.ndarray:
    """At most ``most`` of the steps, evenly spaced; all of them for 0."""
    if 0 < most < len(steps):
        return steps[np.arange(most) * len(steps) // most]
    return steps


def _plan(
    history: History, queries: int, max_files: int, seed: int, contents: bool
) -> tuple[Replay, np.ndarray]:
    """The replay, and the steps to ask about."""
    require_at_least(0, queries=queries, seed=seed)
    if 0 < queries < FEWEST_QUERIES:
        raise CochangeError(
            f"{option('queries')} must be {FEWEST_QUERIES} or more, or 0 for all, not {queries}."
        )
    if history.provenance.grouped:
        contents = False  # groups interleave, so one group's files hold a later one's edits
    replay = Replay(history, max_files, wording_of(history) if contents else Wording())
    eligible = replay.steps(2)
    if len(eligible) < 2 * FEWEST_QUERIES:
        warn(
            f"This history is too short for a backtest: it has {counted(len(eligible), 'commit')} "
            f"of 2 to {MOST_FILES} known files, and {2 * FEWEST_QUERIES} are needed."
        )
        return replay, eligible[:0]
    later = eligible[len(eligible) // 2 :]
    steps = _spread(later, queries)
    if len(steps) < len(later):
        note(
            f"Asked about {len(steps):,} of the {len(later):,} later commits "
            f"({option('queries', 0)} asks about all)."
        )
    note_cap(history, max_files)
    return replay, steps


def _ask(
    judge: Callable[[Question], object], replay: Replay, steps: np.ndarray, seed: int
) -> np.ndarray:
    """A row for each step: what ``judge`` makes of its question."""
    wording = replay.timeline.wording

    def answers(some: list[int]) -> Iterator[tuple[object, set[str]]]:
        with closing(wording):
            for question in replay.questions(np.array(some, int), seed):
                yield judge(question), wording.lacking

    found = in_halves(answers, steps.tolist())
    rows = list(progress(found, what="Replaying", unit="commits", total=len(steps)))
    wording.lacking.update(rows[-1][1])  # another process may have met them
    return np.array([row for row, _ in rows])


def _marks(question: Question) -> list[tuple[float, bool]]:
    """For each method: its average precision, and whether one of its first three is right."""
    moment, query = question.moment, question.part
    answer = set(question.answer.tolist())
    rankings = [
        *(method(moment, query) for method in BASELINES.values()),
        predict(moment, query)[0],
    ]
    return [
        (average_precision(files, answer), not answer.isdisjoint(files[:3])) for files in rankings
    ]


def _highest_score(question: Question) -> float:
    """The strongest warning about a commit that lacks nothing."""
    _, scores, _ = predict(question.moment, question.whole)
    return scores.max(initial=0)


def _tally(question: Question) -> list[np.ndarray]:
    """At each threshold: the warnings, their total score, the right ones, and whether any is."""
    files, scores, _ = predict(question.moment, question.part)
    warned = scores[:, None] >= _THRESHOLDS
    right = warned[np.isin(files, question.answer)].sum(axis=0)
    return [warned.sum(axis=0), scores @ warned, right, right > 0]


def _resampled_means(rows: np.ndarray, seed: int) -> np.ndarray:
    """The mean of the rows, and then that of each resample.

    Runs of commits are drawn whole, since neighbours are alike (a block bootstrap).
    """
    run_length = max(round(len(rows) ** (1 / 3)), 1)
    starts = np.arange(0, len(rows), run_length)
    run_totals = np.add.reduceat(rows.reshape(len(rows), -1), starts)
    run_lengths = np.diff(starts, append=len(rows))
    equal_chances = np.full(len(starts), 1 / len(starts))
    draws = np.random.default_rng(seed).multinomial(len(starts), equal_chances, _RESAMPLES)
    weights = np.vstack([np.ones(len(starts)), draws])
    means = weights @ run_totals / (weights @ run_lengths)[:, None]
    return means.reshape(-1, *rows.shape[1:])


def _ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    return above / np.where(below > 0, below, np.nan)


def _interval(means: np.ndarray) -> list[np.ndarray]:
    """The estimate and its bounds, from `_resampled_means`."""
    return [means[0], *pd.DataFrame(means[1:]).quantile([0.025, 0.975]).to_numpy()]


def _share_interval(shares: np.ndarray, trials: np.ndarray | int) -> list[np.ndarray]:
    """`_interval`, but no narrower than Wilson's: every resample of 5 out of 5 is 5 out of 5."""
    share, low, high = _interval(shares)
    least, most = wilson_interval(share, trials)
    return [share, np.minimum(low, least).clip(0), np.maximum(high, most).clip(max=1)]
