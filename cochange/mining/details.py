"""What a History does not hold of its repository, from the cache or else from git."""

from __future__ import annotations

import io
from typing import TYPE_CHECKING

from cochange.common.notes import collected
from cochange.common.process.collector import without_collection
from cochange.git.cache import Store, store_of
from cochange.git.repository import Objects, Repository, borrow
from cochange.git.snapshot import list_tree, whole_repository
from cochange.mining.checked_in import (
    ignored_hashes,
    read_settings,
)
from cochange.mining.plumbing import CommitReader
from cochange.mining.results import latest, recall, remember, result_key

if TYPE_CHECKING:
    import pandas as pd

    from cochange.history import Source
    from cochange.mining.columns import Commits
    from cochange.mining.lines.history import LineHistory
    from cochange.mining.lines.patches import Patches

_LINES = "lines"
_uncached_lines: dict[tuple[str, str], LineHistory] = {}  # the latest, so as not to mine twice


def line_history(source: Source) -> LineHistory:
    """The history of every line of a source whose repository is at hand."""
    from cochange.mining.lines.history import LineHistory

    repository = whole_repository(source)
    store = store_of(source.location, cache=source.cached)
    with borrow(repository) as objects, without_collection():
        key = result_key(repository, objects, _LINES)
        if kept := recall(store, key, objects):
            return LineHistory.from_bytes(kept)
        if not source.cached and (source.location, key) in _uncached_lines:
            return _uncached_lines[source.location, key]
        reader = CommitReader(objects, store, lines=True)
        commits, patches = _with_patches(repository, objects, reader)
        settings = read_settings(repository, objects, list_tree(objects))
        return follow_and_keep(repository, objects, store, reader, commits, patches, settings)


def diffs_of(source: Source) -> pd.DataFrame:
    """``History.diffs`` with each commit's hash, for a source that was mined without lines."""
    import pandas as pd

    from cochange.mining.diffs import diffs_table

    repository = whole_repository(source)
    store = store_of(source.location, cache=source.cached)
    with borrow(repository) as objects, without_collection():
        key = result_key(repository, objects, "diffs")
        if kept := recall(store, key, objects):
            return pd.read_feather(io.BytesIO(kept))
        commits, patches = _with_patches(
            repository, objects, CommitReader(objects, store, lines=True)
        )
        table = diffs_table(commits, patches, objects, store)
        table["hash"] = pd.array(commits.hashes, dtype="str").take(table.pop("commit"))
        table.to_feather(buffer := io.BytesIO())
        remember(store, key, objects, lambda: [buffer.getvalue()])
        return table


def _with_patches(
    repository: Repository, objects: Objects, reader: CommitReader
) -> tuple[Commits, Patches]:
    from cochange.mining.parsing.commits import parse

    with collected():  # mining has said the same
        return parse(reader.commits(repository.shallow), objects, lines=True)


def _latest_lines(store: Store) -> LineHistory | None:
    from cochange.mining.lines.history import LineHistory

    kept = latest(store, _LINES)
    return LineHistory.from_bytes(kept, copy=False) if kept else None


def follow_and_keep(
    repository: Repository,
    objects: Objects,
    store: Store,
    reader: CommitReader,
    commits: Commits,
    patches: Patches,
    settings: dict[bytes, bytes],
) -> LineHistory:
    """Follow every line, and keep the result for `line_history`."""
    from cochange.mining.lines.tracing import trace_lines

    lines = trace_lines(commits, patches, reader, ignored_hashes(settings), _latest_lines(store))
    key = result_key(repository, objects, _LINES)
    remember(store, key, objects, lines.to_parts)
    _uncached_lines.clear()
    if store.folder is None:
        _uncached_lines[str(repository.folder), key] = lines
    return lines
