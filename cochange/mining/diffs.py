"""What each commit's diff shows: layout, comments or version numbers alone, or a real change.

The hints in the patches' tokens settle most commits. Only for the rest are whole files compared.
"""

from __future__ import annotations

import re
from collections import defaultdict
from typing import NamedTuple

import numpy as np
import pandas as pd

from cochange.code.edits import cosmetic_kind, has_syntax
from cochange.code.paths import is_code, role_by_path
from cochange.common.schemas import make_table
from cochange.git.cache import Store
from cochange.git.repository import Objects, decode
from cochange.git.snapshot import MAX_SOURCE_BYTES, read_blobs
from cochange.history import DIFFS
from cochange.mining.columns import UNKNOWN, Commits
from cochange.mining.lines.patches import Patches
from cochange.mining.lines.tokens import CODE, COMMENTS, LAYOUT, NO_PERCENT, PROSE
from cochange.mining.parsing.changes import lacks

_REAL = "change"
_TOPIC = "cosmetic5"  # the number changes with the rules
_STRONGEST_FIRST = (_REAL, "release", "dependencies", "comments", "formatting")
# A formatter's run over a project also sorts imports and mends what the linter finds.
_SWEEP_FILES, _SWEEP_RESTYLED = 10, 0.75
_EDITS_AT_ONCE = 200  # whose texts are held in memory
# Where a comment can go on for lines without any mark.
_WITH_PROSE = (".py", ".pyi", ".pyx", ".c", ".h", ".cc", ".cpp", ".hpp")
_FORMATTER_SETTINGS = re.compile(
    r"(?:^|/)\.?(?:pyproject\.toml|setup\.cfg|tox\.ini|pre-commit-config|editorconfig|clang-format"
    r"|prettier|rustfmt|ruff|flake8|isort|style\.yapf|git-blame-ignore-revs)[^/]*$"
)


class _Edit(NamedTuple):
    path: str
    old_blob: bytes
    blob: bytes

    @property
    def question(self) -> bytes:
        return b"%s %s %s" % (self.old_blob, self.blob, ascii(self.path).encode())


class _Rows:
    """Facts on each change of a commit that is no merge."""

    def __init__(self, commits: Commits, patches: Patches) -> None:
        changes = self.changes = commits.changes
        self._commits = len(commits)
        self.paths = [decode(path) for path in commits.paths]
        self.roles = np.array([role_by_path(path).name for path in self.paths], object)
        self.is_code = self.of_paths([is_code(path) for path in self.paths])
        self.is_code &= ~self.of_role("generated", "vendored", "docs", "other")
        self.is_edit = (changes.status == b"M") & (changes.added != UNKNOWN)
        self.depths = np.where(self.is_edit, patches.depths[changes.patch], CODE)
        self.only_numbers = self.is_edit & patches.only_numbers[changes.patch]
        self.percents = np.where(self.is_edit, patches.percents[changes.patch], 0)
        # Lock files and changelogs follow other files, and so does a formatter's configuration.
        configures = self.of_paths([_FORMATTER_SETTINGS.search(path) for path in self.paths])
        only_restyles = self.any(self.is_code) & ~self.any(self.is_code & (self.percents != 100))
        follows = configures & only_restyles[changes.positions]
        self.tells = changes.edited & ~follows & ~self.of_role("lock file", "changelog")

    def of_paths(self, truths: list | np.ndarray) -> np.ndarray:
        return np.array(truths, bool)[self.changes.path]

    def of_role(self, *roles: str) -> np.ndarray:
        return self.of_paths(np.isin(self.roles, roles))

    def sum(self, values: np.ndarray) -> np.ndarray:
        """By commit."""
        return np.bincount(self.changes.positions, values, self._commits)

    def any(self, truths: np.ndarray) -> np.ndarray:
        return self.sum(truths) > 0


def _restyled(rows: _Rows) -> np.ndarray:
    """By commit: the part of its lines, or of its files if that is less, that is only layout."""
    counts = rows.tells & (rows.percents != NO_PERCENT)
    lines = np.maximum(rows.changes.added + rows.changes.deleted, 1) * counts
    with np.errstate(invalid="ignore"):
        of_lines = rows.sum(lines * rows.percents / 100) / rows.sum(lines)
        of_files = rows.sum(counts & (rows.percents >= 50)) / rows.sum(counts)
    return np.minimum(of_lines, of_files)


def _open_edits(rows: _Rows, examined: np.ndarray, wanted: np.ndarray) -> dict[int, list[_Edit]]:
    """The examined edits of each wanted commit in which all of them may be cosmetic."""
    changes = rows.changes
    deepest = [
        PROSE if path.endswith(_WITH_PROSE) else COMMENTS if has_syntax(path) else LAYOUT
        for path in rows.paths
    ]
    is_open = rows.depths <= np.array(deepest, "int8")[changes.path]
    is_open |= rows.only_numbers & (changes.added == changes.deleted)
    wanted = wanted & ~rows.any(examined & ~is_open)
    edits = defaultdict(list)
    for row in np.flatnonzero(examined & wanted[changes.positions]):
        edit = _Edit(rows.paths[changes.path[row]], changes.old_blob[row], changes.blob[row])
        edits[int(changes.positions[row])].append(edit)
    return edits


def _kind_of(edit: _Edit, texts: dict[bytes, bytes]) -> str:
    old, new = texts.get(edit.old_blob), texts.get(edit.blob)
    if old is None or new is None or max(len(old), len(new)) >= MAX_SOURCE_BYTES:
        return _REAL
    kind = cosmetic_kind(edit.path, old, new)
    if kind == "dependencies" and role_by_path(edit.path).name in ("code", "test"):
        return _REAL
    return kind or _REAL


def _compared(edits: dict[int, list[_Edit]], objects: Objects, store: Store) -> dict[int, str]:
    """Each commit's kind, by the whole texts. One real edit spares reading the others."""
    known = store.answers(_TOPIC)
    fresh: dict[bytes, bytes] = {}
    kinds = dict.fromkeys(edits, "formatting")
    for turn in (slice(1), slice(1, 4), slice(4, None)):
        asked = [(one, edit) for one in edits if kinds[one] != _REAL for edit in edits[one][turn]]
        unseen = sorted({edit for _, edit in asked if edit.question not in known})
        for first in range(0, len(unseen), _EDITS_AT_ONCE):
            some = unseen[first : first + _EDITS_AT_ONCE]
            blobs = {blob: None for edit in some for blob in (edit.old_blob, edit.blob)}
            texts = {blob: text for blob, text, _ in read_blobs(objects, blobs)}
            fresh |= {edit.question: _kind_of(edit, texts).encode() for edit in some}
        known |= fresh
        for one, edit in asked:
            kinds[one] = min(kinds[one], known[edit.question].decode(), key=_STRONGEST_FIRST.index)
    store.add(_TOPIC, fresh)
    return kinds


def diffs_table(commits: Commits, patches: Patches, objects: Objects, store: Store) -> pd.DataFrame:
    """``History.diffs``."""
    rows = _Rows(commits, patches)
    changes = rows.changes
    is_lost = lacks(changes.blob, objects.missing) | lacks(changes.old_blob, objects.missing)
    is_known = (commits.parent_counts < 2) & commits.counts & ~rows.any(is_lost)
    restyled = _restyled(rows)
    is_sweep = rows.sum(rows.tells & rows.is_code) >= _SWEEP_FILES
    is_sweep &= restyled >= _SWEEP_RESTYLED
    # Documentation counts as comments beside code, and as a real change by itself.
    is_aside = rows.of_role("docs") & rows.any(rows.of_role("code"))[changes.positions]
    edits = _open_edits(rows, rows.tells & ~is_aside, is_known & ~is_sweep)
    kinds = np.where(is_sweep, "formatting", _REAL).astype(object)
    kinds[list(edits)] = list(_compared(edits, objects, store).values())
    documents = rows.any(is_aside & (rows.depths != LAYOUT))
    kinds[documents & (kinds == "formatting") & ~is_sweep] = "comments"
    table = {
        "commit": np.arange(len(commits)),
        "kind": kinds,
        "restyled": restyled,
        "edits_code": rows.any(rows.tells & rows.is_code & ~rows.only_numbers) & (kinds == _REAL),
    }
    return make_table(DIFFS, pd.DataFrame(table)[is_known])
