"""From commits and their patches to a `LineHistory`."""

from __future__ import annotations

from itertools import chain

import numpy as np

from cochange.mining.columns import KINDS, NO_PATCH, NO_PATH, Changes, Commits
from cochange.mining.lines.history import LineHistory
from cochange.mining.lines.links import NEW, NO_LINE, UNSURE
from cochange.mining.lines.matching import Lines
from cochange.mining.lines.patches import Patches, joined, read_tokens, spans
from cochange.mining.lines.replay import Edits, Surroundings, fit_hunks, replay
from cochange.mining.lines.tokens import LOW_HALF
from cochange.mining.lines.versions import NONE, Rows, trace_versions
from cochange.mining.parsing.changes import lacks
from cochange.mining.plumbing import CommitReader


def trace_lines(commits: Commits, patches: Patches, reader: CommitReader) -> LineHistory:
    """Follow every line."""
    changes = commits.all_changes
    versions, sides, tree = trace_versions(_rows(commits))
    makes_version = versions == np.arange(len(changes))
    tips = tree[tree != NONE]

    # A merge that changes a file has no patch yet. Nor has a version that follows one whose lines
    # are unknown: it gets a patch that adds all of its lines, in place of the last known ones.
    is_merge = commits.parent_counts[changes.positions] > 1
    is_binary = patches.is_binary[changes.patch]
    has_blob = makes_version & (changes.kind != KINDS.index("submodule"))
    unread = changes.blob[has_blob & is_merge].tolist()
    is_lost = ~has_blob | lacks(changes.blob, reader.missing_blobs(unread))
    follows_gap = (changes.edited | is_merge) & np.append(is_lost, False)[sides[:, 0]]
    may_be_text = _is_among(len(changes), tips, sides[makes_version & ~is_binary])
    starts_anew = follows_gap | (is_binary & may_be_text & (changes.status != b"A"))
    asked = np.flatnonzero(~is_lost & (is_merge | starts_anew))
    old_blobs = np.where(starts_anew | (sides[:, 0] == NONE), b"", changes.blob[sides[:, 0]])
    pairs = zip(old_blobs[asked].tolist(), changes.blob[asked].tolist(), strict=True)
    more = read_tokens(reader.blob_patches(list(pairs)))

    chosen = changes.patch.copy()
    chosen[asked] = NO_PATCH
    chosen[asked[more.answers]] = len(patches.is_binary) + np.arange(len(more.answers))
    chosen[is_lost] = NO_PATCH
    patches = joined(patches, more)
    hunks, first_hunks = spans(patches.first_hunks[chosen], patches.end_hunks[chosen])
    lines, first_lines = spans(patches.first_lines[hunks], patches.first_lines[hunks + 1])
    removals = patches.removals[hunks]
    removals[first_hunks[:-1][starts_anew & (np.diff(first_hunks) > 0)]] = LOW_HALF
    edits = Edits(
        first_rows=changes.first_rows(len(commits)),
        makes_version=makes_version,
        sides=sides,
        last_uses=_last_uses(changes, sides, tips, never=len(commits)),
        follows_gap=follows_gap,
        first_hunks=first_hunks,
        starts=patches.starts[hunks],
        first_lines=first_lines + 1,
        first_removed=np.zeros(len(hunks) + 1, "int64"),
    )
    fit_hunks(edits, removals)
    tokens = np.concatenate([[0], patches.lines[lines]])
    del patches, lines
    return _replayed(commits, edits, tokens, tree, is_lost)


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


def _replayed(
    commits: Commits, edits: Edits, tokens: np.ndarray, tree: np.ndarray, is_lost: np.ndarray
) -> LineHistory:
    lines = Lines(
        tokens=tokens,
        earlier=np.full(len(tokens), NO_LINE, "int32"),
        links=np.full(len(tokens), NEW, "int8"),
        opens_hunk=np.zeros(len(tokens) + 1, bool),
        moves_along=np.zeros(len(tokens), bool),
    )
    lines.links[NO_LINE] = UNSURE
    lines.opens_hunk[edits.first_lines] = True
    hunks = len(edits.starts)
    around = Surroundings(
        removed=np.empty(edits.first_removed[-1], "int32"),
        neighbours=np.zeros((hunks, 2), "int32"),
    )
    changes = commits.all_changes
    paths = np.flatnonzero(tree != NONE)
    paths = paths[~is_lost[tree[paths]]]
    standing, first_standing = replay(edits, lines, around, tree[paths])
    return LineHistory(
        hashes=np.array(commits.hashes, "S"),
        paths=commits.paths,
        row_commits=changes.positions,
        row_paths=changes.path,
        row_bases=edits.sides[:, 0],
        first_hunks=edits.first_hunks,
        starts=edits.starts,
        first_lines=edits.first_lines,
        first_removed=edits.first_removed,
        removed=around.removed,
        neighbours=around.neighbours,
        tokens=tokens,
        earlier=lines.earlier,
        links=lines.links,
        moves_along=lines.moves_along,
        standing_paths=paths,
        first_standing=first_standing,
        standing=standing,
    )
