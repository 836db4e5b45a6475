"""From commits and their patches to a `LineHistory`."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain
from typing import TypeVar

import numpy as np

from cochange.code.complexity import complexity_of
from cochange.common.compiling import compile_ahead
from cochange.common.process.other_core import cores
from cochange.mining.columns import KINDS, NO_PATCH, NO_PATH, Changes, Commits, from_records
from cochange.mining.lines.edits import Descent, Hunks, fit_hunks
from cochange.mining.lines.history import LineHistory
from cochange.mining.lines.links import NEW, NO_LINE, REWRITTEN, UNSURE
from cochange.mining.lines.matching import Lines
from cochange.mining.lines.patches import Patches, joined, read_tokens, spans
from cochange.mining.lines.replay import Surroundings, replay
from cochange.mining.lines.resuming import Beginning, Edits, fingerprints
from cochange.mining.lines.scanning import without_text
from cochange.mining.lines.spacing import without_spacing
from cochange.mining.lines.tokens import LOW_HALF
from cochange.mining.lines.versions import MOST_SIDES, NONE, Rows, trace_versions
from cochange.mining.parsing.changes import lacks
from cochange.mining.plumbing import CommitReader
from cochange.mining.records import Commit

T = TypeVar("T")
_MOST_THREADS = 4  # each applies every patch
_MOSTLY = 0.9  # with more commits known, applying the patches is most of the work
_COMMITS_PER_TURN = 16
_MANY_COMMITS = 250  # too many for plain Python, however small they are


def trace_lines(
    commits: Commits,
    patches: Patches,
    reader: CommitReader,
    ignored: Collection[str],
    earlier: LineHistory | None = None,
) -> LineHistory:
    """Follow every line. ``ignored`` holds the hashes in .git-blame-ignore-revs.

    ``earlier`` may be of any revision. It saves time, and changes no result.
    """
    changes = commits.all_changes
    width = np.clip(commits.parent_counts.max(), 2, MOST_SIDES)
    versions, sides = np.empty(len(changes), "int32"), np.full((len(changes), width), NONE, "int32")
    tree = trace_versions(_rows(commits), versions, sides)
    tips = tree[tree != NONE]
    descent = Descent(
        first_rows=changes.first_rows(len(commits)),
        makes_version=versions == np.arange(len(changes)),
        sides=sides,
        last_uses=_last_uses(changes, sides, tips, never=len(commits)),
    )
    is_merge = commits.parent_counts[changes.positions] > 1
    has_blob = descent.makes_version & (changes.kind != KINDS.index("submodule"))
    missing = reader.missing_blobs(changes.blob[has_blob & is_merge].tolist())
    is_lost = ~has_blob | lacks(changes.blob, missing)  # such a row keeps the last known lines

    chosen = np.where(is_lost, NO_PATCH, changes.patch)

    def ask_again(patches: Patches, is_asked: np.ndarray, bases: np.ndarray) -> Patches:
        """Give these rows the patch from their base's blob to their own."""
        asked = np.flatnonzero(is_asked & ~is_lost)
        asked = asked[np.argsort(changes.path[asked], kind="stable")]  # for git's cache of deltas
        old_blobs = np.where(bases[asked] == NONE, b"", changes.blob[bases[asked]])
        pairs = zip(old_blobs.tolist(), changes.blob[asked].tolist(), strict=True)
        more = read_tokens(reader.blob_patches(list(pairs)))
        chosen[asked] = NO_PATCH
        chosen[asked[more.answers]] = len(patches.is_binary) + np.arange(len(more.answers))
        return joined(patches, more) if len(asked) else patches

    # git's patch is of no use after a version that is lost or binary. The row then gets one that
    # adds all of its lines, in the place of the last known ones.
    follows_gap = (changes.edited | is_merge) & np.append(is_lost, False)[sides[:, 0]]
    patches = ask_again(patches, is_merge & ~follows_gap, sides[:, 0])
    is_binary = patches.is_binary[chosen]
    may_be_text = _is_among(
        len(changes), tips, sides[descent.makes_version & (is_merge | ~is_binary)]
    )
    starts_anew = ~is_lost & (follows_gap | (is_binary & may_be_text & (sides[:, 0] != NONE)))
    patches = ask_again(patches, starts_anew, np.full(len(changes), NONE))
    has_no_hunk = patches.first_hunks[chosen] == patches.end_hunks[chosen]
    sides[starts_anew & has_no_hunk & ~patches.is_binary[chosen], 0] = NONE  # it is empty

    is_unsure = np.append(follows_gap | ~commits.counts[changes.positions], True)  # NO_LINE last
    edits = _plain_edits(patches, chosen, starts_anew, descent)
    del patches
    prints = fingerprints(edits, descent, is_unsure)
    beginning = earlier and Beginning(earlier, prints, descent)
    known = beginning.commits if beginning else 0
    edits = _without_spacing(edits, descent, known)
    tokens, is_restyled, hunks = beginning.followed_by(edits) if beginning else edits
    lines, around = _unlinked(tokens, hunks)
    if beginning:
        beginning.fill_in(lines, around)
    paths = np.flatnonzero(tree != NONE)
    paths = paths[~is_lost[tree[paths]]]
    (standing, first_standing), *_ = _shared(
        partial(replay, hunks, descent, lines, around, tree[paths]), descent, known
    )
    history = LineHistory(
        hashes=np.array(commits.hashes, "S"),
        is_ignored=np.array([own in ignored for own in commits.hashes], bool),
        paths=commits.paths,
        row_commits=changes.positions,
        row_paths=changes.path,
        row_bases=sides[:, 0].copy(),
        **hunks._asdict(),
        **around._asdict(),
        tokens=tokens,
        is_restyled=is_restyled,
        earlier=lines.earlier,
        links=lines.links,
        moves_along=lines.moves_along,
        standing_paths=paths,
        first_standing=first_standing,
        standing=standing,
        fingerprints=prints,
    )
    lines.links[is_unsure[history.line_rows] & (lines.links >= REWRITTEN)] = UNSURE
    return history


def load_loops(reader: CommitReader) -> None:
    """Load or compile the loops ahead of their use, by following the lines of an empty commit."""

    def rehearsal() -> None:
        without_text(b"", [], [], hash_size=0)
        empty = Commit(hash="", parents=(), time=None, name="", email="", message="", changes=[])
        trace_lines(from_records([empty]), read_tokens([]), reader, ())
        complexity_of(b"", "c")

    if reader.has_at_least(_MANY_COMMITS):
        compile_ahead(rehearsal)


def _plain_edits(
    patches: Patches, chosen: np.ndarray, starts_anew: np.ndarray, descent: Descent
) -> Edits:
    """Each row's chosen patch."""
    numbers, first_hunks = spans(patches.first_hunks[chosen], patches.end_hunks[chosen])
    lines, first_lines = spans(patches.first_lines[numbers], patches.first_lines[numbers + 1])
    tokens = np.concatenate([[0], patches.lines[lines]])  # the first is for NO_LINE
    is_restyled = np.concatenate([[False], patches.is_restyled[lines]])
    del lines
    removals = patches.removals[numbers]
    removals[first_hunks[:-1][starts_anew & (np.diff(first_hunks) > 0)]] = LOW_HALF
    plain = Hunks(first_hunks, patches.starts[numbers], np.zeros_like(first_lines), first_lines + 1)
    fit_hunks(plain, removals, descent.sides[:, 0].copy())
    return Edits(tokens, is_restyled, plain)


def _without_spacing(plain: Edits, descent: Descent, known: int) -> Edits:
    """The edits of more than white space, after the first ``known`` commits."""
    work = partial(without_spacing, plain.tokens, plain.hunks, descent)
    lines, hunks = _by_row(_shared(work, descent, known))
    return Edits(plain.tokens[lines], plain.is_restyled[lines], hunks)


def _by_row(parts: Sequence[tuple[np.ndarray, ...]]) -> tuple[np.ndarray, Hunks]:
    """The lines and hunks that the threads got from `without_spacing`, in the order of the rows."""
    kept, hunk_bounds, starts, removed_bounds, line_bounds = zip(*parts, strict=True)
    rows = [np.repeat(np.arange(len(bounds) - 1), np.diff(bounds)) for bounds in hunk_bounds]
    order = np.argsort(np.concatenate(rows), kind="stable")
    removed = np.concatenate([np.diff(bounds) for bounds in removed_bounds])
    added = np.concatenate([np.diff(bounds) for bounds in line_bounds])
    ends = np.cumsum(added)
    places, first_lines = spans((ends - added)[order], ends[order])
    hunks = Hunks(
        first_hunks=np.sum(hunk_bounds, axis=0),
        starts=np.concatenate(starts)[order],
        first_removed=np.concatenate([[0], np.cumsum(removed[order])]),
        first_lines=first_lines + 1,
    )
    return np.insert(np.concatenate([own[1:] for own in kept])[places], 0, NO_LINE), hunks


def _shared(work: Callable[[np.ndarray], T], descent: Descent, known: int) -> list[T]:
    """Each thread's result. ``work`` is told for each commit whether it is that thread's turn.

    The first ``known`` commits are no thread's.
    """
    commits = len(descent.first_rows) - 1
    threads = 1 if known > _MOSTLY * commits else min(cores(), _MOST_THREADS)
    turns = np.arange(commits) // _COMMITS_PER_TURN % threads
    turns[:known] = threads
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, (turns == thread for thread in range(threads))))


def _rows(commits: Commits) -> Rows:
    changes = commits.all_changes
    path_before = np.where(changes.old_path == NO_PATH, changes.path, changes.old_path)
    first_digits = np.ascontiguousarray(changes.blob, "S16").view("int64").reshape(-1, 2)
    return Rows(
        path=np.where(changes.status == b"D", NONE, changes.path).astype("int32"),
        path_before=np.where(changes.status == b"A", NONE, path_before).astype("int32"),
        blob=first_digits[:, 0] * 31 + first_digits[:, 1] * 0x2545F4914F6CDD1D,
        first_rows=changes.first_rows(len(commits)),
        parents=np.fromiter(chain.from_iterable(commits.parents), "int64"),
        first_parents=np.concatenate([[0], np.cumsum(commits.parent_counts)]),
        last_children=np.array(commits.last_children, "int64"),
        paths=len(commits.paths),
    )


def _is_among(count: int, *versions: np.ndarray) -> np.ndarray:
    found = np.zeros(count + 1, bool)  # the last stands for NONE
    for some in versions:
        found[some] = True
    return found[:-1]


def _last_uses(changes: Changes, sides: np.ndarray, tips: np.ndarray, *, never: int) -> np.ndarray:
    last = np.append(changes.positions, 0).astype("int64")
    for side in sides.T:
        np.maximum.at(last, side, changes.positions)
    last[tips] = never
    return last[:-1]


def _unlinked(tokens: np.ndarray, hunks: Hunks) -> tuple[Lines, Surroundings]:
    """What `replay` fills in."""
    lines = Lines(
        tokens=tokens,
        earlier=np.full(len(tokens), NO_LINE, "int32"),
        links=np.full(len(tokens), NEW, "int8"),
        opens_hunk=np.zeros(len(tokens) + 1, bool),
        moves_along=np.zeros(len(tokens), bool),
    )
    lines.links[NO_LINE] = UNSURE
    lines.opens_hunk[hunks.first_lines] = True
    around = Surroundings(
        removed=np.empty(hunks.first_removed[-1], "int32"),
        neighbours=np.zeros((len(hunks.starts), 2), "int32"),
    )
    return lines, around
