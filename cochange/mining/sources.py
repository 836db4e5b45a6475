"""What a SOURCE names, and which reader it goes to."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

from cochange.common.arguments import described
from cochange.common.errors import CochangeError
from cochange.common.sources import (
    is_url,
    locate,
    split_source,
    without_secrets,
)
from cochange.common.wording import option
from cochange.git import remote
from cochange.git.repository import SHORTEST_HASH, Repository, find_repository
from cochange.mining.identity.mailmap import Mailmap
from cochange.mining.local import mine_repository
from cochange.mining.reading import Options
from cochange.mining.traversal import Traversal, is_traversal

if TYPE_CHECKING:
    from cochange.history import History


def read_sources(source: object, rev: str | None, options: Options, *, cache: bool) -> History:
    """The one History of whatever `cochange.mine` takes, before any settings."""
    if is_traversal(source):
        histories = _traversed(source, rev, options, cache=cache)
    else:
        histories = [_mine_one(name, rev, options, cache=cache) for name in _names(source)]
    if len(histories) == 1:
        return histories[0]
    from cochange.mining.joining import join

    return join(histories, Mailmap(options.aliases), merge_aliases=options.merge_aliases)


def _names(source: object) -> list[str]:
    is_text_or_table = isinstance(source, str | bytes | os.PathLike) or hasattr(source, "columns")
    sources = list(source) if isinstance(source, Iterable) and not is_text_or_table else [source]
    names = []
    for one in sources:
        if not isinstance(one, str | os.PathLike):
            raise CochangeError(
                f"A history cannot be read from {described(one)}. Give a repository's folder or "
                "URL, a saved history or log, an example, or a pydriller.Repository."
            )
        names.append(os.fspath(one))
    if not names or not all(names):
        raise CochangeError("No source was given. Name a repository, or try example:flexflow.")
    for position, name in enumerate(names):
        if name in names[:position]:
            raise CochangeError(f"{without_secrets(name)} is given twice. Give each source once.")
    return names


def _traversed(source: object, rev: str | None, options: Options, *, cache: bool) -> list[History]:
    if rev is not None:
        raise CochangeError("A pydriller.Repository names its own revision. Leave rev out.")
    traversal = Traversal(source)
    histories = []
    for place in _names(traversal.places):
        repository = _repository_at(place, None, cache=cache)
        histories.append(traversal.mine(repository, options, cache=cache))
    return histories


def _mine_one(name: str, default_rev: str | None, options: Options, *, cache: bool) -> History:
    place, own_rev = split_source(name)
    rev = own_rev or default_rev
    if is_url(place) or os.path.isdir(place):
        return mine_repository(_repository_at(place, rev, cache=cache), options, cache=cache)
    return _from_file(place, rev, options)


def _repository_at(place: str, rev: str | None, *, cache: bool) -> Repository:
    if not is_url(place):
        return find_repository(locate(place).path, rev)
    folder = remote.local_clone(place, cache=cache)
    try:
        return replace(find_repository(folder, rev), name=remote.name_of(place))
    except CochangeError as error:
        raise CochangeError(str(error).replace(str(folder), without_secrets(place))) from None


def _from_file(place: str, rev: str | None, options: Options) -> History:
    from cochange.mining.identity.people import identify
    from cochange.mining.logs.history import log_history
    from cochange.mining.saved import is_saved_history, load

    advice = "Give a repository, a URL, a saved history or log, or an example."
    path = locate(place, example=".cochange", advice=advice).path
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
            f"Use {option('until')}, or the repository."
        )
    return history


def _ends_at(history: History, rev: str) -> bool:
    sources = history.provenance.sources
    return len(rev) >= SHORTEST_HASH and any(source.revision.startswith(rev) for source in sources)
