"""git's answers → `Commits`, with a note for each kind of thing that they leave unknown."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cochange.common.notes import note
from cochange.common.textfiles import mixed_text
from cochange.common.wording import counted
from cochange.git.diffs import RENAME_LIMIT
from cochange.git.repository import Objects, decode
from cochange.mining.columns import Changes, Commits
from cochange.mining.lines.patches import Patches, read_tokens
from cochange.mining.parsing.changes import lacks, listed_changes, with_patches
from cochange.mining.parsing.empty_files import with_moved_empties
from cochange.mining.parsing.fields import AUTHORED, COMMITTED, EMAIL, MESSAGE, NAME, Fields
from cochange.mining.plumbing import Answered

_LAST_SECOND = 253_402_300_799  # of the year 9999
_MOST_DATE_DIGITS = len(str(_LAST_SECOND))
_YEAR = 365 * 86_400
_LACKING = "the clone lacks the contents (it is partial or damaged)"
_TOO_MANY = f"over {RENAME_LIMIT:,} × {RENAME_LIMIT:,} files were added and deleted"


def parse(answered: Answered, objects: Objects, *, lines: bool) -> tuple[Commits, Patches]:
    """The commits that git has told of, and their patches."""
    fields = Fields(answered.answers)
    changes, paths = listed_changes(fields, len(objects.revision))
    counts = np.ones(len(answered.hashes), bool)
    counts[answered.boundary] = False
    is_merge = np.array([len(parents) > 1 for parents in answered.parents])
    is_ordinary = (counts & ~is_merge)[changes.positions]
    lacks_a_side = lacks(changes.blob, objects.missing) | lacks(changes.old_blob, objects.missing)
    unreadable = is_ordinary & changes.edited & lacks_a_side

    patches = read_tokens(answered.tokens)
    if lines:
        changes = with_patches(changes, patches, counted=is_ordinary & ~unreadable)
    if lines and unreadable.any():
        uncounted = counted(int(unreadable.sum()), "change")
        note(f"Line counts are unknown for {uncounted}: {_LACKING}.")
    _note_missed_renames(changes, is_ordinary, unreadable)
    times, redated = _times(fields)
    if redated:
        commits = counted(redated, "commit")
        note(f"The commit date stands in for a broken author date in {commits}.")

    parsed = Commits(
        hashes=answered.hashes,
        parents=answered.parents,
        times=times,
        names=_prose(fields.of_commits(NAME)),
        emails=_prose(fields.of_commits(EMAIL)),
        messages=_prose(fields.of_commits(MESSAGE)),
        counts=counts,
        paths=paths,
        all_changes=with_moved_empties(changes, paths, objects.empty_blob),
    )
    return parsed, patches


def renames_in(answer: bytes, objects: Objects) -> dict[bytes, bytes]:
    """New path → old path."""
    changes, paths = listed_changes(Fields([answer]), len(objects.revision))
    renamed = changes.take(changes.status == b"R")
    return {paths[new]: paths[old] for new, old in zip(renamed.path, renamed.old_path, strict=True)}


def paths_in(answers: Sequence[bytes], objects: Objects) -> Iterator[tuple[int, str, str]]:
    """(the answer's position, path, status) for each change."""
    changes, paths = listed_changes(Fields(answers), len(objects.revision))
    texts = np.array([decode(path) for path in paths], object)
    statuses = changes.status.astype(str).tolist()
    return zip(changes.positions.tolist(), texts[changes.path].tolist(), statuses, strict=True)


def _note_missed_renames(changes: Changes, is_ordinary: np.ndarray, unreadable: np.ndarray) -> None:
    def by_commit(rows: np.ndarray) -> np.ndarray:
        size = changes.positions.max(initial=0) + 1
        return np.bincount(changes.positions[rows & is_ordinary], minlength=size)

    is_gone, has_come = changes.status == b"D", changes.status == b"A"
    comparisons = by_commit(is_gone) * by_commit(has_come)
    affected = {
        _LACKING: (comparisons > 0) & (by_commit(unreadable & (is_gone | has_come)) > 0),
        _TOO_MANY: comparisons > RENAME_LIMIT**2,
    }
    for reason, commits in affected.items():
        if count := int(commits.sum()):
            note(f"In {counted(count, 'commit')}, a rename with edits may be missed: {reason}.")


def _times(fields: Fields) -> tuple[np.ndarray, int]:
    """Each commit's time, and how often that is its commit date.

    The author date is taken, unless it is unreadable, in 1970, or a year after the commit date.
    """
    authored = _seconds(fields.of_commits(AUTHORED))
    committed = _seconds(fields.of_commits(COMMITTED))
    commit_date_is_sound = (committed > _YEAR) & (committed <= _LAST_SECOND)
    latest = np.where(commit_date_is_sound, committed + _YEAR, _LAST_SECOND)
    author_date_is_sound = (authored > _YEAR) & (authored <= latest)
    times = np.where(author_date_is_sound, authored, committed).astype("datetime64[s]")
    times[~author_date_is_sound & ~commit_date_is_sound] = np.datetime64("NaT")
    return times, int((~author_date_is_sound & commit_date_is_sound).sum())


def _seconds(dates: pa.Array) -> np.ndarray:
    """Dates as git prints them; 0 for one that cannot be read."""
    texts = dates.view(pa.large_string())
    is_short = pc.less_equal(pc.binary_length(texts), _MOST_DATE_DIGITS)
    is_readable = pc.and_(pc.ascii_is_decimal(texts), is_short)
    return pc.if_else(is_readable, texts, "0").cast(pa.int64()).to_numpy()


def _prose(raw: pa.Array) -> pa.Array:
    try:
        return raw.cast(pa.large_string())
    except pa.ArrowInvalid:  # not all of it is UTF-8
        return pa.array(map(_text, raw.to_pylist()), pa.large_string())


def _text(raw: bytes) -> str:
    try:
        return raw.decode()
    except UnicodeDecodeError:  # only then is it worth the time to detect an encoding
        return mixed_text(raw)
