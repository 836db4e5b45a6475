"""What a SOURCE names, and which reader it goes to."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from cochange.common.errors import CochangeError
from cochange.common.sources import PREFIX, example_path, is_url, split_source, without_secrets
from cochange.git import remote
from cochange.git.repository import SHORTEST_HASH, find_repository
from cochange.mining.identity.mailmap import Mailmap, read_aliases
from cochange.mining.local import Options, mine_repository

if TYPE_CHECKING:
    from cochange.history import History

SourceName = str | os.PathLike[str]


def mine(
    source: SourceName | Iterable[SourceName],
    *,
    rev: str | None = None,
    lines: bool = True,
    merges: bool = False,
    aliases: SourceName | None = None,
    merge_aliases: bool = True,
    cache: bool = True,
) -> History:
    """Read a history. The repository is never written to.

    Parameters
    ----------
    source
        A repository's folder, a folder inside one, or a URL, each with an optional ``#REV``; a file
        that `cochange.save` or ``git log --numstat`` wrote; or ``example:NAME``. Several sources
        join into one History, each path prefixed with its repository's name.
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
    cache
        Ask git only about the commits that no earlier run has seen.

    Returns
    -------
    History
        Tables of commits, changes, files and people; see the manual's page on mining.

    Examples
    --------
    >>> import cochange as cc
    >>> cc.mine("example:flexflow").name
    'flexflow'
    """
    names = _names(source)
    options = Options(
        lines=lines, merges=merges, aliases=read_aliases(aliases), merge_aliases=merge_aliases
    )
    histories = [_mine_one(name, rev, options, cache=cache) for name in names]
    if len(histories) == 1:
        return histories[0]
    from cochange.mining.joining import join

    return join(histories, Mailmap(options.aliases), merge_aliases=merge_aliases)


def _names(source: SourceName | Iterable[SourceName]) -> list[str]:
    sources = [source] if isinstance(source, str | os.PathLike) else source
    names = [os.fspath(name) for name in sources]
    if not names or not all(names):
        raise CochangeError("No source was given. Name a repository, or try example:flexflow.")
    for position, name in enumerate(names):
        if name in names[:position]:
            raise CochangeError(f"{without_secrets(name)} is given twice. Give each source once.")
    return names


def _mine_one(name: str, default_rev: str | None, options: Options, *, cache: bool) -> History:
    place, own_rev = split_source(name)
    rev = own_rev or default_rev
    if is_url(place):
        return _from_url(place, rev, options, cache=cache)
    if os.path.isdir(place):
        return mine_repository(find_repository(Path(place), rev), options, cache=cache)
    return _from_file(place, rev, options)


def _from_url(url: str, rev: str | None, options: Options, *, cache: bool) -> History:
    folder = remote.local_clone(url, cache=cache)
    try:
        repository = replace(find_repository(folder, rev), name=remote.name_of(url))
    except CochangeError as error:
        message = str(error).replace(str(folder), without_secrets(url))
        raise CochangeError(message) from None
    return mine_repository(repository, options, cache=cache)


def _from_file(place: str, rev: str | None, options: Options) -> History:
    from cochange.mining.identity.people import identify
    from cochange.mining.logs.history import log_history
    from cochange.mining.saved import is_saved_history, load

    path = example_path(place, ".cochange") if place.startswith(PREFIX) else Path(place)
    if not path.exists():
        raise CochangeError(
            f"{place} does not exist. "
            "Give a repository, a URL, a saved history or log, or an example."
        )
    mailmap = Mailmap(options.aliases)
    if is_saved_history(path):
        history = load(path)
        if options.aliases:
            history = identify(history, mailmap, merge=False)
    else:
        history = log_history(path, mailmap, merge_aliases=options.merge_aliases)
    if rev is not None and not _ends_at(history, rev):
        raise CochangeError(
            f"{place} holds one revision only, so it cannot give {rev!r}. "
            "Use --until, or the repository."
        )
    return history


def _ends_at(history: History, rev: str) -> bool:
    sources = history.provenance.sources
    return len(rev) >= SHORTEST_HASH and any(source.revision.startswith(rev) for source in sources)
