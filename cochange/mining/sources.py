"""What a SOURCE names, and which reader it goes to."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from cochange.common.errors import CochangeError
from cochange.common.examples import PREFIX, example_path
from cochange.common.source_names import split_source
from cochange.mining.git import remote
from cochange.mining.git.repository import find_repository
from cochange.mining.identity.mailmap import Mailmap, read_aliases
from cochange.mining.local import mine_repository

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
        A repository's folder, a folder inside one, or a URL, each with an optional ``#REV``; a file that
        `cochange.save` or ``git log --numstat`` wrote; or ``example:NAME``. Several sources join into one History,
        each path prefixed with its repository's name.
    rev
        The revision to read up to, for the sources that name none. By default HEAD.
    lines
        Count lines. Pairs need none, and reading is about five times as fast without.
    merges
        Also keep each merge's diff against its first parent, which only `cochange.cocommits` uses.
    aliases
        A file in mailmap format that overrides the repository's mailmap and our own merging.
    merge_aliases
        Take identities for one person if they share an address, a full name or a GitHub login.
    cache
        Ask git only about the commits that no earlier run has seen.
    """
    names = [
        os.fspath(name) for name in ([source] if isinstance(source, str | os.PathLike) else source)
    ]
    if not names or not all(names):
        raise CochangeError("No source was given. Name a repository, or try example:flexflow.")
    if twice := [name for position, name in enumerate(names) if name in names[:position]]:
        raise CochangeError(
            f"{remote.without_secrets(twice[0])} is given twice. Give each source once."
        )
    overrides = read_aliases(aliases)
    histories = []
    for name in names:
        place, own_rev = split_source(name)
        wanted = own_rev or rev
        notes: tuple[str, ...] = ()
        if remote.is_url(place):
            folder, notes = remote.local_clone(place, cache=cache)
            try:
                repository = replace(find_repository(folder, wanted), name=remote.name_of(place))
            except CochangeError as error:
                raise CochangeError(
                    str(error).replace(str(folder), remote.without_secrets(place))
                ) from None
        elif os.path.isdir(place):
            repository = find_repository(Path(place), wanted)
        else:
            histories.append(_from_file(place, wanted, overrides, merge_aliases))
            continue
        history = mine_repository(
            repository,
            lines=lines,
            merges=merges,
            aliases=overrides,
            merge_aliases=merge_aliases,
            cache=cache,
        )
        provenance = replace(history.provenance, notes=(*notes, *history.provenance.notes))
        histories.append(replace(history, provenance=provenance))
    if len(histories) == 1:
        return histories[0]
    from cochange.mining.joining import join

    return join(histories, Mailmap(overrides), merge_aliases=merge_aliases)


def _from_file(place: str, rev: str | None, overrides: str, merge_aliases: bool) -> History:
    from cochange.mining.identity.people import identify
    from cochange.mining.logfile import log_history
    from cochange.mining.saved import load

    path = example_path(place, ".cochange") if place.startswith(PREFIX) else Path(place)
    if not path.exists():
        raise CochangeError(
            f"{place} does not exist. Give a repository, a URL, a saved history or log, or an example."
        )
    saved = False
    if path.is_file():
        with path.open("rb") as stream:
            saved = stream.read(4) == b"PK\x03\x04"
    history = (
        load(path) if saved else log_history(path, Mailmap(overrides), merge_aliases=merge_aliases)
    )
    if rev is not None and not (
        len(rev) > 3 and any(s.revision.startswith(rev) for s in history.provenance.sources)
    ):
        raise CochangeError(
            f"{place} holds one revision only, so it cannot give {rev!r}. Use --until, or the repository."
        )
    return identify(history, Mailmap(overrides), merge=False) if saved and overrides else history
