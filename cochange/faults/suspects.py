"""The commits that may have caused a fix, and what speaks for each.

Only what lies before the fix is read, so later commits never change the answer.
"""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from cochange.classify.messages import says
from cochange.code.paths import role_by_path
from cochange.faults.messages import likeness, names_in, stems_in, without_references
from cochange.faults.sites import WEIGHTS, Site, forms, site_of
from cochange.git.repository import Objects, decode
from cochange.git.snapshot import read_blobs
from cochange.history import History
from cochange.mining.lines.history import LineHistory
from cochange.mining.lines.links import MOVED, NEW, UNSURE
from cochange.mining.lines.patches import spans
from cochange.mining.lines.tokens import CHECKSUM, WEIGHT_SHIFT

MOST_SUSPECTS = 30
_MOST_FILES = 10  # of one fix
_MOST_EDITS = 120  # back through a file's past
_MOST_LATEST = 300  # commits before a fix that are suspects whatever files they change
_FIXES_AT_ONCE = 200  # whose files are held in memory
_LEAST_WEIGHT = 6  # the letters of a line that is worth knowing again
_TIERS = {"code": 0, "other": 1, "example": 1, "test": 2, "docs": 3}  # a fault lies in the first

_REACHES = (0, 2, 8, 30)
_FORMS = ("last", "unmoved", "first")
_SUMS = (
    *(f"{weight} ({form})" for form in _FORMS for weight in WEIGHTS),
    "source",  # it brought the words that the fix changes in a line
    "past",  # it wrote any form of a removed line
    "restored",  # it removed a line that the fix adds
    "cut_close",  # it removed lines near a hunk
    "shrunk_close",  # more than it put in their place
    "recent",  # one over its place among a file's latest edits
    "owned",  # its part of the files
    "created",
    *(f"hunks within {reach}" for reach in _REACHES),  # those that it has a line so near to
    "beside_elsewhere",  # it wrote what the fix changes or adjoins in its tests, docs and so on
    "recent_elsewhere",
    "latest",  # one over its place among all commits before the fix
)
_SUM = {name: column for column, name in enumerate(_SUMS)}
_LIKENESSES = ("subjects", "subject_to_message", "messages", "code_to_message")
_FACTS = (
    *("days", "newer", "newer_removed", "newer_close", "rough", "rough_rank", "same_author"),
    *("same_label", "says_fix", "says_tidy", "files", "added", "removed", "new_part"),
    *("shared_of_fix", "shared_of_own", "kept_part", "fix_files", "fix_hunks", "fix_added"),
    *("fix_removed", "pool", "removed_owners"),
)
FEATURES = (
    *(f"{name}{scale}" for scale in ("", ", share") for name in (*_SUMS, *_LIKENESSES)),
    *_FACTS,
)
_SAYS_TIDY = (
    r"(?i)\b(?:renam|mov(?:e|ing)|refactor|clean|replac|convert|style|typo|spell|remov|simplif"
    r"|reorgani|split|prefix|format|warning|const)"
)


class Suspects(NamedTuple):
    """The suspects of one fix. Commits are rows of the History, and of its lines."""

    fix: int
    commits: np.ndarray
    features: np.ndarray  # by suspect and `FEATURES`
    sites: list[Site]


class Cuts(NamedTuple):
    """The hunks of a file's latest edits that removed lines."""

    commits: np.ndarray
    hunks: np.ndarray
    distances: np.ndarray  # from the place where they stood, to the fix
    restored: np.ndarray  # how many of their lines the fix adds


Clue = tuple[np.ndarray, int, np.ndarray]
"""Commits, the first of some columns of `_SUMS`, and what each commit adds to those."""


def _clue(name: str, commits: np.ndarray, values: np.ndarray | float = 1) -> Clue:
    return commits, _SUM[name], (np.ones(len(commits)) * values)[:, None]


def _chain(earlier: np.ndarray, start: int, most: int) -> np.ndarray:
    found: list[int] = []
    while len(found) < most and (start := earlier.item(start)) >= 0:
        found.append(start)
    return np.array(found, int)


def earlier_rows(lines: LineHistory, row: int) -> np.ndarray:
    """The latest edits that lead up to a row, the newest first."""
    return _chain(lines.row_bases, row, _MOST_EDITS)


def cuts_at(lines: LineHistory, site: Site, rows: np.ndarray) -> Cuts:
    """What these edits removed from a site."""
    hunks, bounds = spans(lines.first_hunks[rows], lines.first_hunks[rows + 1])
    commits = np.repeat(lines.row_commits[rows], np.diff(bounds))
    removes = lines.first_removed[hunks + 1] > lines.first_removed[hunks]
    hunks, commits = hunks[removes], commits[removes]

    order = np.argsort(site.lines, kind="stable")
    neighbours = lines.neighbours[hunks]
    places = order.take(site.lines.searchsorted(neighbours, sorter=order), mode="clip")
    distances = np.where(site.lines[places] == neighbours, site.distances[places], np.inf)

    gone, bounds = spans(lines.first_removed[hunks], lines.first_removed[hunks + 1])
    wanted = lines.tokens[site.added[lines.links[site.added] > MOVED]]
    wanted = wanted[wanted >> WEIGHT_SHIFT >= _LEAST_WEIGHT] & CHECKSUM
    is_back = np.isin(lines.tokens[lines.removed[gone]] & CHECKSUM, wanted)
    restored = np.diff(np.append(0, np.cumsum(is_back))[bounds])
    return Cuts(commits, hunks, distances.min(axis=1), restored)


def _ranks(values: np.ndarray) -> np.ndarray:
    """0 for the largest."""
    return np.argsort(np.argsort(-values, kind="stable"))


class Investigator:
    """Finds suspects in one repository, from its lines and its whole History."""

    def __init__(self, lines: LineHistory, history: History) -> None:
        self.lines, commits = lines, history.commits
        edges = history.parents[history.parents["position"] == 0]
        self._first_parents = np.full(len(commits), -1)
        self._first_parents[edges["commit"]] = edges["parent"]
        self._first_rows = lines.row_commits.searchsorted(np.arange(len(commits) + 1))
        self._files = np.diff(self._first_rows)
        first_hunks = lines.first_hunks[self._first_rows]
        self._first_lines = lines.first_lines[first_hunks]
        self._added = np.diff(self._first_lines)
        self._removed = np.diff(lines.first_removed[first_hunks])
        self._new = np.diff(np.flatnonzero(lines.links == NEW).searchsorted(self._first_lines))
        self._is_merge = commits["parents"].to_numpy() > 1
        self._days = (commits["time"] - commits["time"].min()).dt.total_seconds().to_numpy() / 86400
        self._authors = pd.factorize(commits["author"])[0]
        self._labels = pd.factorize(commits["subject"].str.replace(r"[: ].*", "", regex=True))[0]
        self._says_fix = says(commits["subject"], r"(?i)\b(?:fix|bug)")
        self._says_tidy = says(commits["subject"], _SAYS_TIDY)
        subjects, bodies = commits["subject"].tolist(), commits["body"].tolist()
        self._subject = functools.cache(lambda one: without_references(subjects[one]))
        self._body = lambda one: without_references(bodies[one])
        self._subject_stems = functools.cache(lambda one: stems_in(self._subject(one)))
        self._stems = functools.cache(
            lambda one: self._subject_stems(one) | stems_in(self._body(one))
        )

    def suspects(self, fixes: Sequence[int], objects: Objects) -> Iterator[Suspects]:
        """The suspects of each fix, in an order that suits git."""
        rows = {fix: self._telling_rows(fix) for fix in fixes}
        fixes = sorted(rows, key=lambda fix: (self.lines.row_paths[rows[fix][:1]].tolist(), -fix))
        for first in range(0, len(fixes), _FIXES_AT_ONCE):
            some = fixes[first : first + _FIXES_AT_ONCE]
            versions = [v for fix in some for row in rows[fix] for v in self._sides(row)]
            texts = self._texts(versions, objects)
            for fix in some:
                said = {
                    "subject_words": names_in(self._subject(fix)),
                    "message_words": names_in(self._body(fix)),
                }
                sides = {row: tuple(texts[v] for v in self._sides(row)) for row in rows[fix]}
                sites = [site_of(self.lines, row, sides[row], said) for row in rows[fix]]
                yield self._of(fix, [site for site in sites if site])

    def _sides(self, row: int) -> tuple[int, int]:
        return self.lines.row_bases.item(row), row

    def _edits(self, fix: int) -> list[int]:
        """Its rows that change the lines of an earlier file."""
        lines = self.lines
        return [
            row
            for row in range(*self._first_rows[fix : fix + 2])
            if lines.row_bases[row] >= 0 and lines.first_hunks[row + 1] > lines.first_hunks[row]
        ]

    def _telling_rows(self, fix: int) -> list[int]:
        """Its edits of code, if it has any; or else of what comes next."""
        lines = self.lines
        tiers = {
            row: _TIERS.get(role_by_path(decode(lines.paths[lines.row_paths[row]])).name, 4)
            for row in self._edits(fix)
        }
        best = min(tiers.values(), default=0)
        return [row for row, tier in tiers.items() if tier == best][:_MOST_FILES]

    def _texts(self, rows: list[int], objects: Objects) -> dict[int, bytes]:
        """The version that each row made. It is empty if the clone lacks it."""
        lines = self.lines
        names = [
            b"%s:%s" % (lines.hashes[lines.row_commits[row]], lines.paths[lines.row_paths[row]])
            for row in rows
        ]
        asked = b"".join(name.replace(b"\n", b"?") + b"\n" for name in names)
        answers = objects.run("cat-file", "--batch-check=%(objectname)", "--buffer", input=asked)
        blobs = answers.split(b"\n")[:-1]
        found = [blob for blob in blobs if not blob.endswith(b" missing")]
        texts = {blob: text for blob, text, _ in read_blobs(objects, found)}
        return {row: texts.get(blob, b"") for row, blob in zip(rows, blobs, strict=True)}

    def _commits_of(self, some: np.ndarray) -> np.ndarray:
        """As `LineHistory.commits_of`, without its table of all lines."""
        commits = self._first_lines.searchsorted(some, side="right") - 1
        return np.where(self.lines.links[some] == UNSURE, -1, commits)

    def _clues(self, site: Site) -> Iterator[Clue]:
        lines = self.lines
        matters = site.weights.sum(axis=1) > 0.02
        writers = self._commits_of(forms(lines, site.lines[matters]))
        for form, commits in enumerate(writers):
            yield commits, form * len(WEIGHTS), site.weights[matters]
        has_ink = lines.tokens[site.lines[matters]] >> WEIGHT_SHIFT > 0
        pairs = writers[1] << 32 | site.hunks[matters]
        for reach in _REACHES:
            near = np.unique(pairs[has_ink & (site.distances[matters] <= reach)])
            yield _clue(f"hunks within {reach}", near >> 32)
        rows = earlier_rows(lines, site.row)
        editors, cuts = lines.row_commits[rows], cuts_at(lines, site, rows)
        closeness = np.exp(-cuts.distances / 3)
        growth = lines.first_lines[cuts.hunks + 1] - lines.first_lines[cuts.hunks]
        growth -= lines.first_removed[cuts.hunks + 1] - lines.first_removed[cuts.hunks]
        owners, owned = np.unique(self._commits_of(site.lines), return_counts=True)
        yield _clue("source", self._commits_of(site.sources))
        yield _clue("past", self._commits_of(lines.past(site.lines[site.distances == 0])))
        yield _clue("restored", cuts.commits, cuts.restored)
        yield _clue("cut_close", cuts.commits, closeness)
        yield _clue("shrunk_close", cuts.commits, closeness * (growth < 0))
        yield _clue("recent", editors, 1 / np.arange(1, len(rows) + 1))
        yield _clue("owned", owners, owned)
        yield _clue("created", editors, lines.row_bases[rows] < 0)

    def _clues_elsewhere(self, fix: int, sites: list[Site]) -> Iterator[Clue]:
        """From the fix's other files, and from the commits just before it."""
        lines, examined = self.lines, {site.row for site in sites}
        others = [row for row in self._edits(fix) if row not in examined]
        for row in others[:_MOST_FILES]:
            first, end = lines.first_hunks[row : row + 2]
            removed = lines.removed[lines.first_removed[first] : lines.first_removed[end]]
            beside = np.append(removed, lines.neighbours[first:end])
            yield _clue("beside_elsewhere", self._commits_of(beside), 1 / len(beside))
            editors = lines.row_commits[earlier_rows(lines, row)[:10]]
            yield _clue("recent_elsewhere", editors, 1 / np.arange(1, len(editors) + 1))
        latest = _chain(self._first_parents, fix, _MOST_LATEST)
        yield _clue("latest", latest, 1 / np.arange(1, len(latest) + 1))

    def _sums(self, fix: int, sites: list[Site]) -> tuple[np.ndarray, np.ndarray]:
        """Every commit that has a clue, in order, and its `_SUMS`."""
        clues = [clue for site in sites for clue in self._clues(site)]
        clues += self._clues_elsewhere(fix, sites)
        pool = np.unique(np.concatenate([commits for commits, _, _ in clues]))
        cells = [
            (pool.searchsorted(commits)[:, None] * len(_SUMS) + first + np.arange(values.shape[1]))
            for commits, first, values in clues
        ]
        sums = np.bincount(
            np.concatenate(cells, axis=None),
            np.concatenate([values for _, _, values in clues], axis=None),
            len(pool) * len(_SUMS),
        ).reshape(len(pool), -1)
        is_possible = (pool >= 0) & ~self._is_merge[pool] & (self._files[pool] > 0)
        return pool[is_possible], sums[is_possible]

    def _of(self, fix: int, sites: list[Site]) -> Suspects:
        pool, sums = self._sums(fix, sites) if sites else (np.zeros(0, int), np.zeros(0))
        if not len(pool):
            return Suspects(fix, pool, np.zeros((0, len(FEATURES)), "float32"), sites)
        subject = self._subject_stems(fix)
        alike = np.array(likeness(subject, list(map(self._subject_stems, pool.tolist()))))
        shares = sums / (sums.sum(axis=0) + 1e-9)
        rough = shares.mean(axis=1) + shares.max(axis=1) / 10 + alike / (alike.max() + 1) / 20
        is_local = sums[:, : _SUM["beside_elsewhere"]].any(axis=1)
        rough[~is_local] /= 2
        chosen = np.flatnonzero(_ranks(rough) < MOST_SUSPECTS)
        commits, sums, rough = pool[chosen], sums[chosen], rough[chosen]

        messages = list(map(self._stems, commits.tolist()))
        code = stems_in(b" ".join(name for site in sites for name in site.names).decode())
        others = [likeness(asked, messages) for asked in (subject, self._stems(fix), code)]
        alike = np.column_stack([alike[chosen], *others])
        facts = self._facts(fix, commits, sums, sites) | {
            "newer": (is_local.sum() - np.cumsum(is_local))[chosen],
            "rough": rough,
            "rough_rank": _ranks(rough),
            "pool": is_local.sum(),
        }
        features = np.column_stack(
            [sums, alike, shares[chosen], alike / (alike.max(axis=0) + 1e-9)]
            + [np.broadcast_to(facts[name], len(commits)) for name in _FACTS]
        )
        return Suspects(fix, commits, np.nan_to_num(features).astype("float32"), sites)

    def _paths(self, commit: int) -> np.ndarray:
        return self.lines.row_paths[self._first_rows[commit] : self._first_rows[commit + 1]]

    def _facts(self, fix: int, commits: np.ndarray, sums: np.ndarray, sites: list[Site]) -> dict:
        def newer(is_among: np.ndarray) -> np.ndarray:
            """How many of these are newer, and -1 for the others."""
            return np.where(is_among, is_among.sum() - np.cumsum(is_among), -1)

        paths = set(self._paths(fix).tolist())
        shared = np.array([len(paths.intersection(self._paths(one).tolist())) for one in commits])
        files = self._files[commits]
        wrote_removed = sums[:, _SUM["removed (unmoved)"]] > 0.1
        hunks = self.lines.first_hunks
        return {
            "days": self._days[fix] - self._days[commits],
            "newer_removed": newer(wrote_removed),
            "newer_close": newer(sums[:, _SUM["close (unmoved)"]] > 0.3),
            "same_author": self._authors[commits] == self._authors[fix],
            "same_label": self._labels[commits] == self._labels[fix],
            "says_fix": self._says_fix[commits],
            "says_tidy": self._says_tidy[commits],
            "files": files,
            "added": self._added[commits],
            "removed": self._removed[commits],
            "new_part": self._new[commits] / (self._added[commits] + 1),
            "shared_of_fix": shared / len(paths),
            "shared_of_own": shared / files,
            "kept_part": sums[:, _SUM["around (last)"]] / (self._added[commits] + 1),
            "fix_files": len(sites),
            "fix_hunks": sum(hunks[site.row + 1] - hunks[site.row] for site in sites),
            "fix_added": self._added[fix],
            "fix_removed": self._removed[fix],
            "removed_owners": wrote_removed.sum(),
        }
