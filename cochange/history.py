"""A repository's history as tidy tables.

``commit`` and ``file`` are integers that equal the row's position in ``commits`` and ``files``, so
they index arrays and sparse matrices directly. Every reshape renumbers them.
"""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

import cochange
from cochange.common.errors import CochangeError
from cochange.common.memos import memoized
from cochange.common.notes import collected
from cochange.common.schemas import make_table
from cochange.common.sources import SourceName
from cochange.common.summaries import facts_html, facts_text
from cochange.common.wording import counted

TIME = "datetime64[s, UTC]"
_YEAR_DAYS = 366

COMMITS = {  # parents come before their children; otherwise by commit date
    "commit": "int32",
    "hash": "str",
    "repository": "str",
    "time": TIME,  # the author date; the commit date if that is broken; missing if both are
    "author": "str",  # the person, aliases merged
    "subject": "str",
    "body": "str",
    "parents": "int16",  # a merge has two or more, and no rows in `changes`
    "size": "int32",  # files edited, before any selection: what the cap on commit size looks at
    "bot": "bool",
    "ignored": "bool",  # listed in .git-blame-ignore-revs
}
CHANGES = {  # one row for each commit and file, sorted by both
    "commit": "int32",
    "file": "int32",
    "path": "str",  # as it was spelled in that commit
    "old_path": "str",  # missing unless renamed
    "status": "str",  # A added, M modified, D deleted, R renamed
    # A pure rename or a change of mode is no edit: it is no co-change and earns no ownership.
    "edited": "bool",
    "added": "Int32",  # lines; missing for binaries, links, submodules and whatever is unreadable
    "deleted": "Int32",
}
FILES = {  # a row for each file through all its renames, by path; dead files can share a path
    "file": "int32",
    "path": "str",  # its last name
    "alive": "bool",  # exists at the revision
    "kind": "str",  # text, binary, symlink or submodule
    "lines": "Int32",  # at the revision; missing unless alive, text and readable
    # "generated" or "vendored" if its header or .gitattributes says so; "not generated", "not
    # vendored" or both if .gitattributes denies it; else "".
    "marked": "str",
    "complexity": "Int32",  # one more than its branches at the revision; missing if unknown
}
CREDITS = {  # who a commit counts for; bots, merges and ignored commits have no rows
    "commit": "int32",
    "author": "str",
    "share": "float64",  # co-authors split a commit equally
}
ALIASES = {  # each name and address seen, and the person it was taken for
    "author": "str",
    "name": "str",
    "email": "str",
    "commits": "int32",
    "reason": "str",
}
MERGE_CHANGES = {  # merges' diffs against their first parent, without rename detection
    "commit": "int32",
    "path": "str",
    "status": "str",
}
PARENTS = {  # one row for each edge of the commit graph; empty where the graph is unknown
    "commit": "int32",
    "parent": "int32",  # also a row of `commits`
    # 0 for the first parent. ~n for a nearest ancestor that stands in for a removed parent n.
    "position": "int16",
}
INHERITED = {  # the edits that a living file's forebears had before it was made from them
    "commit": "int32",
    "file": "int32",  # the heir, which has no edit of its own in that commit
    "origin": "str",  # the path, at the time, of the file that it was made from
    "status": "str",
    "added": "Int32",  # lines, scaled by `taken`
    "deleted": "Int32",
    "taken": "float64",  # the part of the edit that fell on the heir's lines, from 0 to 1
}
SURVIVING = {  # the lines at the revision, by the commit that they are from; empty if unknown
    "commit": "int32",
    "file": "int32",
    "lines": "int32",  # as git blame -w -M -C counts them
    "written": "int32",  # the same, but looking through every move and every reformatting
}
GROUPING = {  # a commit with no row here is a change by itself
    "commit": "int32",
    "change": "str",  # the hash of the merge, or last commit, of its pull request
    "size": "int32",  # the files that this change edits, before any selection
    "duplicate_of": "str",  # the hash of the commit that it repeats or undoes; else missing
}
DIFFS = {  # what each commit's diff shows; one that is not known has no row
    "commit": "int32",
    "kind": "str",  # formatting, comments, release or dependencies if that is all; else change
    "restyled": "float64",  # the part of it that changes only layout; missing if all is imports
    "edits_code": "bool",  # beyond layout, comments and numbers
}
IMPORTS = {  # which file imports which, stored for use without the contents; otherwise empty
    "path": "str",
    "target": "str",
    "kind": "str",
}
VERDICTS = {  # each commit's kind, stored for use without its message and diff; otherwise empty
    "commit": "int32",
    "kind": "str",
    "reason": "str",
    "bot": "bool",  # whether its author counted as a bot when it was judged
}
REVIEWS = {  # who reviewed a commit, stored for use without its message or aliases; otherwise empty
    "commit": "int32",
    "author": "str",  # the reviewer
}
CAUSES = {  # each fix's cause, stored for use without the repository; otherwise empty
    "commit": "int32",  # the fix
    "cause": "str",  # a hash, since it can lie outside a selection; missing if none was found
    "written": TIME,  # the cause's time
    "probability": "float64",
    "evidence": "str",
    "path": "str",
    "reason": "str",
}
TABLES = {
    "commits": COMMITS,
    "changes": CHANGES,
    "files": FILES,
    "credits": CREDITS,
    "aliases": ALIASES,
    "merge_changes": MERGE_CHANGES,
    "parents": PARENTS,
    "inherited": INHERITED,
    "imports": IMPORTS,
    "verdicts": VERDICTS,
    "surviving": SURVIVING,
    "reviews": REVIEWS,
    "grouping": GROUPING,
    "diffs": DIFFS,
    "causes": CAUSES,
}
ROW_NUMBERS = {"commit": "commits", "parent": "commits", "file": "files"}
"""Each column that holds row numbers, and the table that they are rows of."""


@dataclass(frozen=True)
class Source:
    """One repository behind a History."""

    name: str
    revision: str = ""  # the full hash; empty for a saved log
    location: str = ""  # the git folder to read contents from; empty if there is none
    subfolder: str = ""  # "src/" when scoped to that folder: paths in the History leave it out
    prefix: str = ""  # "name/" when several sources are joined: paths in the History start with it
    settings: str = ""  # the text of the revision's cochange.toml
    fix_lists: str = ""  # as JSON, the text of each file of fixes that it names
    cached: bool = field(default=False, compare=False)  # later readings may use the cache
    mined_with: tuple = field(default=(), compare=False, repr=False)  # to mine another revision

    def path_in_repository(self, path: str) -> str:
        """A History's path as this source's repository spells it."""
        return posixpath.normpath(self.subfolder + path.removeprefix(self.prefix))


@dataclass(frozen=True)
class Provenance:
    """Where a History came from and what has been done to it."""

    sources: tuple[Source, ...] = ()
    notes: tuple[str, ...] = ()  # what could not be read
    steps: tuple[str, ...] = ()  # each reshape, as a sentence
    unit: str = "file"  # what a row of `files` is: file, component or function
    has_lines: bool = True
    has_merges: bool = False
    anonymized: bool = False
    grouped: bool = False  # a row of `commits` can stand for several
    settings: tuple[str, ...] = ()  # what `configure` added, each as JSON; the last one wins

    def source_of(self, path: str) -> Source | None:
        """The source that a History's path belongs to."""
        return next((source for source in self.sources if path.startswith(source.prefix)), None)


@dataclass(frozen=True)
class Recipe:
    """How to make a History anew, when the settings that took commits or credit from it change."""

    whole: History  # before [skip] and bots were applied
    reshapes: tuple[Callable[[History], History], ...] = ()  # what was done after that


@dataclass(frozen=True, eq=False, repr=False)
class History:
    """Commits, the files they changed, and the people they count for.

    Make one with `cochange.mine`. The tables are ordinary DataFrames, to be read and not changed.
    Analyses are functions that take a History. The columns ``commit`` and ``file`` are row
    positions in ``commits`` and ``files``.

    - ``commits``: ``time`` is the author date, in UTC, and ``size`` the number of files edited.
    - ``changes``: each commit's files, under their paths of then. ``status`` is A, M, D or R.
    - ``files``: each file through all its renames, under its last path.
    - ``credits``, ``aliases``: who a commit counts for, and the names of each person.
    - ``parents``: the commit graph, if it is known. After a selection, a negative ``position``
      marks the nearest kept ancestor: -1 for the first parent, -2 for the second.
    - ``inherited``: the edits that a file inherits from the one that it was split or copied from.
    - ``surviving``: the lines at the revision, by the commit that wrote them.
    - ``grouping``: the commits that are part of a larger change, or that repeat another.
    - ``diffs``: what each commit's diff alone shows.
    - ``merge_changes``, ``imports``, ``causes``: empty unless mining was asked for them.
    - ``verdicts``, ``reviews``: kinds and reviewers, where messages or aliases were dropped.
    - ``provenance``: no table, but the revisions, each reshape, and notes on what was not read.
    """

    commits: pd.DataFrame
    changes: pd.DataFrame
    files: pd.DataFrame
    credits: pd.DataFrame
    aliases: pd.DataFrame = field(default_factory=lambda: make_table(ALIASES))
    merge_changes: pd.DataFrame = field(default_factory=lambda: make_table(MERGE_CHANGES))
    provenance: Provenance = field(default_factory=Provenance)
    parents: pd.DataFrame = field(default_factory=lambda: make_table(PARENTS))
    inherited: pd.DataFrame = field(default_factory=lambda: make_table(INHERITED))
    imports: pd.DataFrame = field(default_factory=lambda: make_table(IMPORTS))
    verdicts: pd.DataFrame = field(default_factory=lambda: make_table(VERDICTS))
    surviving: pd.DataFrame = field(default_factory=lambda: make_table(SURVIVING))
    reviews: pd.DataFrame = field(default_factory=lambda: make_table(REVIEWS))
    grouping: pd.DataFrame = field(default_factory=lambda: make_table(GROUPING))
    diffs: pd.DataFrame = field(default_factory=lambda: make_table(DIFFS))
    causes: pd.DataFrame = field(default_factory=lambda: make_table(CAUSES))
    # `replace` drops it, so it never outlives the tables that it describes. It is not saved.
    recipe: Recipe | None = field(default=None, init=False)

    @property
    def name(self) -> str:
        """The repository's name, or the names of all that were joined."""
        return " + ".join(source.name for source in self.provenance.sources)

    @property
    def notes(self) -> tuple[str, ...]:
        """What could not be read, or was left out."""
        return self.provenance.notes

    def with_notes(self, notes: tuple[str, ...]) -> History:
        """The same History with these notes in place of its own."""
        noted = replace(self, provenance=replace(self.provenance, notes=notes))
        return noted.with_recipe(self.recipe)

    def with_recipe(self, recipe: Recipe | None) -> History:
        """The same History, with the way to make it anew."""
        history = replace(self)
        object.__setattr__(history, "recipe", recipe)
        return history

    @property
    def whole(self) -> History:
        """The History as it would be if its settings skipped no commit and named no bot."""
        if self.recipe is None:
            return self
        history = self.recipe.whole
        with collected():  # the reshapes have spoken once
            for reshape in self.recipe.reshapes:
                history = reshape(history)
        return history.with_notes(self.notes)

    @property
    def has_contents(self) -> bool:
        """Whether the History is of files, and its repositories are at hand to read them from."""
        if self.provenance.unit != "file":
            return False
        locations = [source.location for source in self.provenance.sources]
        return all(location and Path(location).is_dir() for location in locations)

    def require_contents(self, purpose: str) -> None:
        """Refuse ``purpose``, such as "Reading functions", if the files cannot be read."""
        if not self.has_contents:
            raise CochangeError(
                f"{purpose} needs the files' contents, which an example, a saved history or log "
                "and a history of components do not hold. Give the repository itself."
            )

    def _facts(self) -> list[tuple[str, str]]:
        provenance = self.provenance
        merges = int((self.commits["parents"] > 1).sum())
        commits = f"{len(self.commits):,} ({counted(merges, 'merge')})"
        times = self.commits["time"].dropna()
        if len(times):
            commits += f", {times.min():%Y-%m-%d} to {times.max():%Y-%m-%d}"
        alive = int(self.files["alive"].sum())
        deleted = len(self.files) - alive
        sources = [f"{source.name} {source.revision[:12]}" for source in provenance.sources]
        return [
            *(("Source", source.strip()) for source in sources),
            ("Commits", commits),
            (f"{provenance.unit.capitalize()}s", f"{alive:,} alive, {deleted:,} deleted"),
            ("Authors", f"{self.credits['author'].nunique():,}"),
            *(("Step", step) for step in provenance.steps),
            *(("Note", note) for note in provenance.notes),
        ]

    def __repr__(self) -> str:
        return facts_text("History", self._facts())

    def _repr_html_(self) -> str:
        return facts_html("History", self._facts())


HistorySource = History | SourceName | Iterable[SourceName]
"""A History, or whatever `cochange.mine` takes."""


def as_history(source: HistorySource, *, lines: bool = True) -> History:
    """The History itself, or the one that is mined from a source."""
    return source if isinstance(source, History) else cochange.mine(source, lines=lines)


def last_time(times: pd.Series) -> pd.Timestamp:
    """The moment that ages are measured from: the latest time that is not from a wrong clock.

    A time is wrong that lies over a year after both the last commit's and the median, or over 30
    years after the median.
    """
    known = times.dropna()
    if known.empty:
        return times.max()
    moments = known.to_numpy(f"datetime64[{known.dt.unit}]")
    median = np.sort(moments)[(len(moments) - 1) // 2]
    days_after_median = (moments - median) // np.timedelta64(1, "D")
    a_year_after_the_end = max(days_after_median[-1], 0) + _YEAR_DAYS
    credible = np.flatnonzero(days_after_median <= min(a_year_after_the_end, 30 * _YEAR_DAYS))
    return known.iloc[credible[moments[credible].argmax()]]


def by_arrival(history: History) -> Callable[[pd.Series], pd.Series]:
    """A ``key`` for ``sort_values``, which sorts the column ``author`` by who came first.

    Ties between people are broken so, and not by name, which anonymizing changes.
    """
    people = people_by_arrival(history)

    def key(column: pd.Series) -> pd.Series:
        if column.name != "author":
            return column
        return pd.Series(people.get_indexer(column), column.index).where(column.notna())

    return key


@memoized
def people_by_arrival(history: History) -> pd.Index:
    """Everybody, in the order of their first commits. An author comes before a co-author."""
    rows = pd.concat([table[["commit", "author"]] for table in (history.commits, history.credits)])
    writers = rows.sort_values("commit", kind="stable")["author"]
    return pd.Index(pd.concat([writers, history.reviews["author"]]).unique())
