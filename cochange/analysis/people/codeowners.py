"""Whether the owners that CODEOWNERS declares are the people who do the work."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from cochange.analysis.people.declarations import Declaration, declarations
from cochange.analysis.people.handles import Handles
from cochange.analysis.people.participation import Participation
from cochange.classify.roles import set_aside
from cochange.common.errors import CochangeError
from cochange.common.notes import note
from cochange.common.public import public
from cochange.common.schemas import make_table
from cochange.common.wording import counted, listing, option
from cochange.history import History, HistorySource, as_history
from cochange.reshape.codeowners import (
    HOSTS,
    Host,
    Matcher,
    Rule,
    host_of,
    parse_rules,
)
from cochange.reshape.components import balanced_depth
from cochange.reshape.groupfiles import File, read_memberships

CODEOWNERS = {
    "pattern": "str",
    "declared": "str",
    "files": "int64",
    "declared_share": "Float64",
    "status": "str",
    "suggestion": "str",
    "recent_changes": "int64",
    "code_changes": "int64",
    "gone": "str",
    "main_authors": "str",
    "reason": "str",
    "line": "Int64",
    "section": "str",
}
STATUSES = ("stale", "unowned", "unused", "unknown", "fits")
_FEWEST_CHANGES = 5  # from which an owner's absence says something
_LEAST_SHARE = 0.05

Row = dict[str, object]


def _escaped(path: str) -> str:
    return re.sub(r"([\s*?\[\]\\])", r"\\\1", path)


class _Audit:
    """Holds one CODEOWNERS file against the work."""

    def __init__(
        self,
        history: History,
        declared: Declaration,
        host: Host,
        handles: Handles,
        work: Participation,
    ) -> None:
        self._history, self._source = history, declared.source
        self._handles, self._work = handles, work
        self.rules = parse_rules(declared.text, host)
        self._matcher = Matcher(declared.paths, host)
        self._deciding = self._matcher.deciding(self.rules)
        living = history.files[history.files["alive"]]
        living = living[living["path"].str.startswith(self._source.prefix)]
        from_top = map(self._source.path_in_repository, living["path"])
        self._file_at = dict(zip(from_top, living["file"].tolist(), strict=True))
        self._files = np.array([self._file_at.get(path, -1) for path in declared.paths], int)
        handles.prefer(owner for rule in self.rules for owner in rule.owners)

    def rule_rows(self) -> Iterator[Row]:
        """A row for each rule, but for those whose files are all outside the selection."""
        for place, rule in enumerate(self.rules):
            decided = self._files[self._deciding[rule.section] == place]
            files = decided[decided >= 0]
            if len(files) or not len(decided):
                yield {
                    "pattern": rule.pattern,
                    "declared": " ".join(rule.owners) or None,
                    "files": len(files),
                    "line": rule.line,
                    "section": rule.section or None,
                    **self._work.counts(files),
                    **(self._judged(rule, files) if len(files) else self._unused(rule)),
                }

    def _new_owners(self, pattern: str, files: np.ndarray, staying: Sequence[str] = ()) -> Row:
        """main_authors, and a suggestion that adds them. Owners who stay may review unseen."""
        authors = self._work.main_authors(files)
        owners = list(dict.fromkeys([*staying, *self._handles.spelled(authors)]))
        return {
            "main_authors": " and ".join(authors) or None,
            "suggestion": " ".join([pattern, *owners]) if owners else None,
        }

    def _judged(self, rule: Rule, files: np.ndarray) -> Row:
        if not rule.owners:
            return {"status": "unowned", "reason": "the rule itself names nobody"}
        people = {owner: self._handles.people(owner) for owner in rule.owners}
        unknown = [owner for owner in people if not people[owner]]
        gone = [one for one in people if people[one] and not self._work.is_around(people[one])]
        staying = [owner for owner in people if owner not in gone]
        changes = self._work.counts(files)["recent_changes"]
        theirs = self._work.taken_part(set().union(*people.values()), files)
        is_absent = changes >= _FEWEST_CHANGES and theirs < _LEAST_SHARE * changes

        reasons = [f"nothing by {listing(gone)} in the last year"] if gone else []
        if len(staying) > len(unknown):
            reasons.append(f"owners took part in {theirs:,} of {counted(changes, 'change')}")
        if unknown:
            reasons.append(f"cannot identify {listing(unknown)}")
        status = "fits"
        if is_absent or len(staying) == len(unknown):
            status = "unknown" if unknown else "stale"
        mended: Row = {"suggestion": " ".join([rule.pattern, *staying]) if gone else None}
        if status == "stale":
            mended = self._new_owners(rule.pattern, files, staying)
        has_share = changes and (status == "fits" or not unknown)
        return {
            "status": status,
            "declared_share": theirs / changes if has_share else None,
            "gone": " ".join(gone) or None,
            "reason": "; ".join(reasons),
            **mended,
        }

    def _unused(self, rule: Rule) -> Row:
        reason, pattern = self._why_unused(rule)
        if any(other.pattern == pattern for other in self.rules):  # it is there already
            pattern = None
        line = " ".join([pattern or f"# {rule.pattern}", *rule.owners])
        return {"status": "unused", "reason": reason, "suggestion": None if rule.fault else line}

    def _why_unused(self, rule: Rule) -> tuple[str, str | None]:
        """The reason, and a pattern that would do what was meant."""
        matcher, pattern = self._matcher, rule.pattern
        if rule.fault:
            return f"{HOSTS[matcher.host]} skips the line: {rule.fault}", None
        if len(matched := matcher.matches(pattern)):
            later = np.bincount(self._deciding[rule.section][matched]).argmax()
            return f"other rules decide all its files, as line {self.rules[later].line} does", None
        for meant, reason in [
            (pattern + "/", "a folder needs a slash at its end"),
            (pattern.removesuffix("*"), "a star does not reach into folders"),
            (pattern.rstrip("/"), "it names a file as a folder"),
            (pattern.removeprefix("."), "a pattern cannot start with ./"),
            ("**/" + pattern, "a pattern with a slash starts at the top"),
        ]:
            if len(matcher.matches(meant)):
                return f"it matches no file: {reason}", meant
        if len(alike := matcher.matches(pattern, ignore_case=True)):
            return "it matches no file: the letter case differs", self._pattern_for(alike)
        if len(moved := self._moved_files(pattern)):
            return "it matches no file: its files were moved", self._pattern_for(moved)
        return "it matches no file", None

    def _moved_files(self, pattern: str) -> np.ndarray:
        """The positions of the living files that a pattern matched under a former name."""
        renames = self._history.changes.dropna(subset="old_path")
        renames = renames[renames["file"].isin(self._files)]
        old = renames["old_path"].map(self._source.path_in_repository).sort_values()
        matched = old.index[Matcher(old.tolist(), self._matcher.host).matches(pattern)]
        return np.flatnonzero(np.isin(self._files, renames["file"][matched]))

    def _pattern_for(self, positions: np.ndarray) -> str | None:
        """A pattern for one file, or for a folder that holds these files and not many more."""
        shared = "/" + _escaped(posixpath.commonpath([self._matcher.paths[at] for at in positions]))
        if len(positions) == 1:
            return shared
        is_theirs = shared != "/" and len(self._matcher.matches(f"{shared}/")) <= 2 * len(positions)
        return f"{shared}/" if is_theirs else None

    def unowned_rows(self) -> Iterator[Row]:
        """A row for each module whose files with no rule changed in the last year."""
        has_rule = np.any([places >= 0 for places in self._deciding.values()], axis=0)
        is_unowned = ~has_rule & (self._files >= 0) & ~set_aside(self._history)[self._files]
        depth = balanced_depth(self._history) + self._source.subfolder.count("/")
        by_pattern: dict[str, list[int]] = {}
        for at in np.flatnonzero(is_unowned).tolist():
            folders = self._matcher.paths[at].split("/")[:-1]
            pattern = "".join(f"/{_escaped(name)}" for name in folders[:depth]) + "/"
            by_pattern.setdefault(pattern + "*" * (len(folders) < depth), []).append(at)
        quiet = 0
        for pattern, positions in by_pattern.items():
            folder = pattern.removesuffix("*")
            if len(self._matcher.matches(folder)) == len(self._matcher.matches(pattern)):
                pattern = folder if folder != "/" else pattern
            files = self._files[positions]
            counts = self._work.counts(files)
            if not counts["recent_changes"]:
                quiet += len(files)
                continue
            yield {
                "pattern": pattern,
                "files": len(files),
                "status": "unowned",
                "reason": "no rule matches these files",
                **self._new_owners(pattern, files),
                **counts,
            }
        if quiet:
            note(f"Not listed: {counted(quiet, 'unowned file')} in folders with no recent change.")


def audit(
    history: History,
    found: list[Declaration],
    *,
    teams: File | Mapping[str, str] | None = None,
    host: Host | None = None,
) -> pd.DataFrame:
    """`codeowners` of files that were found already."""
    if isinstance(teams, Mapping | None):
        memberships = list((teams or {}).items())
    else:
        memberships = read_memberships(teams, with_addresses=True)
    handles, work = Handles(history, memberships), Participation(history)
    rows: list[Row] = []
    for declared in found:
        own_host = host or host_of(declared.name, declared.text, declared.paths)
        prefix = declared.source.prefix
        one = _Audit(history, declared, own_host, handles, work)
        note(
            f"Read {counted(len(one.rules), 'rule')} from {prefix}"
            f"{os.path.basename(declared.name) if os.path.isabs(declared.name) else declared.name}"
            f", as {HOSTS[own_host]} does ({option('host')})."
        )
        owners = {owner for rule in one.rules if not rule.fault for owner in rule.owners}
        if unknown := sorted(owner for owner in owners if not handles.people(owner)):
            note(f"Cannot identify {listing(unknown)}. Name their people with {option('teams')}.")
        for row in (*one.rule_rows(), *one.unowned_rows()):
            rows.append(row | {"pattern": f"{prefix and prefix[:-1] + ':'}{row['pattern']}"})
    table = make_table(CODEOWNERS, pd.DataFrame(rows, columns=list(CODEOWNERS)))
    order = np.lexsort((-table["recent_changes"], pd.Index(STATUSES).get_indexer(table["status"])))
    return table.take(order).reset_index(drop=True)


@public
def codeowners(
    history: HistorySource,
    *,
    teams: File | Mapping[str, str] | None = None,
    file: File | None = None,
    host: Host | None = None,
) -> pd.DataFrame:
    """Each rule of CODEOWNERS held against the last year's work, and the folders with no rule.

    What needs mending comes first, and of that the busiest.

    Parameters
    ----------
    history
        A source, or a History from `mine`.
    teams
        As in `by_team`, but a person may be in several. A team may also be one ``@user``.
    file
        A CODEOWNERS file to read in place of the checked-in one. A saved history needs it.
    host
        ``github`` or ``gitlab``, whose rules differ. By default the file's place and syntax tell.

    Returns
    -------
    pattern, declared, line, section
        The rule. An unowned folder has only a pattern.
    files, recent_changes, code_changes
        The files that it decides, their changes of the last year, and those to source code.
    declared_share
        The part of those changes that an owner wrote, reviewed or merged.
    status, reason
        ``stale``, ``unowned``, ``unused``, ``unknown`` or ``fits``, and why.
    gone
        The owners who took part in nothing in the last year.
    main_authors
        For a stale rule or an unowned folder, who wrote most of those changes.
    suggestion
        A line to put in the rule's place; for an unowned folder, at the top of the file.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import cochange as cc
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     file = pathlib.Path(folder, "CODEOWNERS")
    ...     _ = file.write_text("/no/such/folder/ @ada")
    ...     table = cc.codeowners(".", file=file)
    >>> table["status"].iloc[-1]
    'unused'
    """
    if host not in (None, *HOSTS):
        raise CochangeError(f"{option('host')} must be github or gitlab, not {host!r}.")
    history = as_history(history)
    if history.provenance.anonymized or history.provenance.unit != "file":
        raise CochangeError(
            "Checking owners needs files, and people's real names. Give the repository itself."
        )
    found = declarations(history, file=file, host=host)
    if not found:
        where = "in .github/, .gitlab/, docs/ or at the top" if history.has_contents else "saved"
        raise CochangeError(f"No CODEOWNERS file is {where}. Name one with {option('file')}.")
    if without := len(history.provenance.sources) - len(found):
        note(f"Not checked: {counted(without, 'repository', 'repositories')} with no CODEOWNERS.")
    return audit(history, found, teams=teams, host=host)
