"""`mine`: a source is read, and then its settings are applied."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from cochange.common.errors import CochangeError
from cochange.common.notes import note, warn
from cochange.common.public import public
from cochange.common.sources import SourceName
from cochange.common.wording import option
from cochange.mining.identity.mailmap import read_aliases
from cochange.mining.reading import Options
from cochange.mining.sources import read_sources

if TYPE_CHECKING:
    from pydriller import Repository

    from cochange.history import History


@public
def mine(
    source: SourceName | Iterable[SourceName] | Repository,
    *,
    rev: str | None = None,
    lines: bool = True,
    merges: bool = False,
    aliases: SourceName | None = None,
    merge_aliases: bool = True,
    config: SourceName | None = None,
    checked_in: bool = True,
    cache: bool = True,
) -> History:
    """Read a history, with its cochange.toml applied. The repository is never written to.

    Parameters
    ----------
    source
        A repository's folder, a folder inside one, or a URL, each with an optional ``#REV``; a file
        that `cochange.save` or ``git log --numstat`` wrote; or ``example:NAME``. Several sources
        join into one History, each path prefixed with its repository's name. Or a
        ``pydriller.Repository``, which gives the commits that it would traverse.
    rev
        The revision to read up to, for the sources that name none. By default HEAD.
    lines
        Count lines, and find the files that were split or copied from others. Pairs need neither,
        and reading is about five times as fast without.
    merges
        Also keep each merge's diff against its first parent, which only `cochange.cocommits` uses.
    aliases
        A file in mailmap format that overrides the repository's mailmap and our own merging.
    merge_aliases
        Take identities for one person if they share an address, a full name or a GitHub login.
    config, checked_in
        A settings file that overrides cochange.toml, and whether that applies; as in `configure`.
    cache
        Ask git only about the commits that no earlier run has seen.

    Returns
    -------
    History
        Tables of commits, changes, files and people, which `History` describes.

    Examples
    --------
    >>> import cochange as cc
    >>> cc.mine("example:flexflow").name
    'flexflow'
    """
    options = Options(
        lines=lines, merges=merges, aliases=read_aliases(aliases), merge_aliases=merge_aliases
    )
    history = read_sources(source, rev, options, cache=cache)

    # These load pandas, which git should not wait for.
    from cochange.classify.settings import settings_of
    from cochange.reshape.configuration import configure

    if checked_in and config is None:
        _mention_uncommitted_settings(history)
        try:
            settings_of(history)
        except CochangeError as error:  # the analyses refuse it, unless `configure` drops it first
            warn(f"{error} None of its settings is applied.")
            return history
    return configure(history, config, checked_in=checked_in)


def _mention_uncommitted_settings(history: History) -> None:
    for source in history.provenance.sources:
        git_folder = Path(source.location)
        draft = git_folder.parent / "cochange.toml"
        if git_folder.name == ".git" and not source.settings and draft.is_file():
            note(
                f"{source.prefix}{draft.name} is not committed at this revision. "
                f"Give it with {option('config')} to apply it."
            )
