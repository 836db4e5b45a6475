"""A repository on this disk → a History, through the cache."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from cochange.common.process.collector import without_collection
from cochange.git.cache import store_of
from cochange.git.repository import Repository, borrow
from cochange.mining.keeping import with_own_notes
from cochange.mining.reading import Options, read_history
from cochange.mining.results import recall, remember, result_key
from cochange.mining.subfolder import in_subfolder

if TYPE_CHECKING:
    from cochange.history import History


def mine_repository(repository: Repository, options: Options, *, cache: bool) -> History:
    """The History of a repository, or of its subfolder."""
    store = store_of(str(repository.folder), cache=cache)
    with borrow(repository) as objects, without_collection():
        key = result_key(repository, objects, options)
        if kept := recall(store, key, objects):
            from cochange.mining.saved import from_bytes

            history = from_bytes(kept, "the cache")
        else:
            history = with_own_notes(lambda: read_history(repository, objects, store, options))
            from cochange.mining.saved import to_bytes

            remember(store, key, objects, lambda: [to_bytes(history, small=False)])
    named = _named(history, repository, options, cached=cache)
    return in_subfolder(named, repository.subfolder) if repository.subfolder else named


def _named(history: History, repository: Repository, options: Options, *, cached: bool) -> History:
    """The History under the name that it was asked for by, which the cache cannot know."""
    source = replace(
        history.provenance.sources[0],
        name=repository.name,
        cached=cached,
        mined_with=options,
        location=str(repository.folder),
        subfolder=repository.subfolder,
    )
    return replace(
        history,
        commits=history.commits.assign(repository=source.name),
        provenance=replace(history.provenance, sources=(source,)),
    )
