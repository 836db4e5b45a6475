"""The commits that a ``pydriller.Repository`` would traverse.

Only its options are read. PyDriller itself never runs, since it rewrites the config of a repository
that it opens. The rules follow its ``Conf.build_args`` and ``Conf.is_commit_filtered``.
"""

from __future__ import annotations

import bisect
import datetime as dt
import os
import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cochange.common.errors import CochangeError
from cochange.common.notes import note, warn
from cochange.common.wording import counted, listing
from cochange.git.repository import GitFailed, Objects, Repository, ask, borrow, resolve
from cochange.mining.local import mine_repository
from cochange.mining.reading import Options

if TYPE_CHECKING:
    from cochange.history import History

_ONE_REVISION = "a History ends at one revision. Name it with only_in_branch"
_REFUSED = {
    "include_refs": _ONE_REVISION,
    "include_remotes": _ONE_REVISION,
    "skip_whitespaces": "every changed line is counted. Leave it out",
    "histogram_diff": "lines are counted by git's default diff. Leave it out",
}
_STORED_AS = {"histogram_diff": "histogram"}
_STARTS = ("since", "since_as_filter", "from_commit", "from_tag")
_ENDS = ("to", "to_commit", "to_tag")
_DATE_FLAGS = {"since": "--since", "since_as_filter": "--since-as-filter", "to": "--until"}
_FILE_TYPES = "only_modifications_with_file_types"
_FILTERS = (
    *(*_STARTS, *_ENDS, "single", "only_no_merge", "only_authors", "only_commits"),
    *("only_releases", "filepath", _FILE_TYPES),
)


def is_traversal(source: object) -> bool:
    """Whether this is a ``pydriller.Repository``, told without loading PyDriller."""
    pydriller = sys.modules.get("pydriller")
    return pydriller is not None and isinstance(source, pydriller.Repository)


class Traversal:
    """The range and the filters of a ``pydriller.Repository``."""

    def __init__(self, source: Any) -> None:
        self._get = source._conf.get
        self.places: list[str] = self._get("path_to_repos")
        for name, reason in _REFUSED.items():
            if self._get(_STORED_AS.get(name, name)):
                raise CochangeError(f"PyDriller's {name} cannot be honoured, since {reason}.")
        for exclusive in (("single", *_STARTS), ("single", *_ENDS)):
            if len(given := self._given(exclusive)) > 1:
                raise CochangeError(f"PyDriller takes only one of {' and '.join(given)}.")
        if self._get("clone_repo_to"):
            note("PyDriller's clone_repo_to is not used: a URL is cloned into cochange's cache.")

    def _given(self, names: tuple[str, ...]) -> list[str]:
        return [name for name in names if self._get(name) not in (None, False)]

    def mine(self, repository: Repository, options: Options, *, cache: bool) -> History:
        """The History at the end of the range, with the commits that pass the filters."""
        try:
            with borrow(repository) as objects:
                end, hashes = self._range(repository, objects)
                hashes = self._filtered(repository, objects, hashes)
        except GitFailed as error:
            raise CochangeError(f"git refuses PyDriller's filters: {error}.") from None
        history = mine_repository(replace(repository, revision=end), options, cache=cache)
        return self._narrowed(history, hashes)

    def _commit(self, repository: Repository, side: str) -> str | None:
        """The hash that ``from_tag`` or ``from_commit`` names; or likewise for ``to``."""
        tag = self._get(f"{side}_tag")
        name = f"refs/tags/{tag}" if tag else self._get(f"{side}_commit")
        return _resolved(repository, name) if name else None

    def _range(self, repository: Repository, objects: Objects) -> tuple[str, set[str]]:
        """The revision that the History ends at, and the commits that git lists."""
        start, end = self._commit(repository, "from"), self._commit(repository, "to")
        if start and end and self._get("from_commit") and self._get("to_commit"):
            start, end = sorted([start, end], key=lambda one: _dates(objects, one))
        limits = self._limits()
        if single := self._get("single"):
            end = _resolved(repository, single)
            limits.append("--max-count=1")
        elif start:
            limits += [f"--ancestry-path={start}", "--not", f"{start}^@", "--not"]
        elif not end and self._get("only_in_branch"):  # PyDriller ignores it beside a range
            end = _resolved(repository, self._get("only_in_branch"))
        end = end or repository.revision
        hashes = set(_words(objects, "rev-list", *limits, end, "--"))
        if self._get("to"):
            end = _first_to_hold(objects, end, hashes)
        return end, hashes

    def _limits(self) -> list[str]:
        authors = self._get("only_authors") or []
        if isinstance(authors, str):
            authors = [authors]
        limits = [f"--author={name}" for name in authors]
        if self._get("only_no_merge"):
            limits.append("--no-merges")
        for name in self._given(tuple(_DATE_FLAGS)):
            moment = self._get(name)
            if not isinstance(moment, dt.datetime):
                raise CochangeError(f"PyDriller's {name} must be a datetime, not {moment!r}.")
            if moment.utcoffset() is None:
                moment = moment.replace(tzinfo=dt.UTC)
            limits.append(f"{_DATE_FLAGS[name]}=@{max(int(moment.timestamp()), 0)} +0000")
        return limits

    def _filtered(self, repository: Repository, objects: Objects, hashes: set[str]) -> set[str]:
        if (wanted := self._get("only_commits")) is not None:
            if missing := sorted(wanted - hashes):
                note(f"In only_commits, but no full hash of this range: {listing(missing)}.")
            hashes = hashes & wanted
        if self._get("only_releases"):
            tagged = ask(repository.folder, "rev-list", "--no-walk", "--tags")
            hashes = hashes & set(tagged.decode().split())
        if self._get("filepath") is not None:
            hashes = hashes & set(self._commits_of_file(repository, objects))
        return hashes

    def _commits_of_file(self, repository: Repository, objects: Objects) -> list[str]:
        """As in PyDriller, the file is followed back from HEAD, wherever the range ends."""
        path = Path(self._get("filepath"))
        if path.is_absolute():
            path = Path(os.path.relpath(path.resolve(), repository.folder.parent))
        where = [repository.revision, "--", path.as_posix()]
        is_found = "*" in str(path) or objects.run("ls-tree", *where)
        if not is_found and not self._get("include_deleted_files"):
            raise CochangeError(
                f"PyDriller's filepath {path} is not in {repository.name} at HEAD. "
                "For a deleted file, add include_deleted_files=True."
            )
        return _words(objects, "log", "--follow", "--format=%H", *where)

    def _narrowed(self, history: History, hashes: set[str]) -> History:
        from cochange.derived import subset

        kept = history.commits["hash"].isin(hashes)
        if (endings := self._get(_FILE_TYPES)) is not None:
            changes = history.changes
            has_type = [os.path.basename(path).endswith(tuple(endings)) for path in changes["path"]]
            kept &= history.commits["commit"].isin(changes.loc[has_type, "commit"])
        if kept.all():
            return history
        filters = f"PyDriller's {', '.join(self._given(_FILTERS))}"
        if not kept.any():
            warn(f"No commit of {history.name} passes {filters}.")
        step = f"Kept {kept.sum():,} of {counted(len(kept), 'commit')} ({filters})."
        return subset(history, commits=kept.to_numpy(), step=step)


def _resolved(repository: Repository, name: str) -> str:
    """The hash of a revision. A linked worktree has its own HEAD, which the git folder lacks."""
    if ".." in name:
        raise CochangeError(f"{name} is a range. Give PyDriller's from_commit and to_commit.")
    if name.startswith(("HEAD~", "HEAD^")) or name == "HEAD":
        name = repository.revision + name.removeprefix("HEAD")
    return resolve(repository.folder, name)


def _words(objects: Objects, *command: str) -> list[str]:
    return objects.run(*command).decode().split()


def _dates(objects: Objects, commit: str) -> list[int]:
    """Those of the commit and of its author, by which PyDriller tells the start from the end."""
    return list(map(int, _words(objects, "log", "-1", "--format=%ct %at", commit, "--")))


def _first_to_hold(objects: Objects, tip: str, hashes: set[str]) -> str:
    """The oldest commit of the main line that holds all of these, so that files are as of then."""
    main_line = _words(objects, "rev-list", "--first-parent", "--reverse", tip, "--")

    def holds_all(commit: str) -> bool:
        return hashes.isdisjoint(_words(objects, "rev-list", f"{commit}..{tip}", "--"))

    return main_line[bisect.bisect_left(main_line, True, key=holds_all)]
