"""A repository on this disk → a History, through the cache."""

from __future__ import annotations

import io
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from cochange.common.notes import collected, note
from cochange.common.process.collector import without_collection
from cochange.common.textfiles import mixed_text, to_text
from cochange.common.wording import counted
from cochange.git.cache import Store, store_of
from cochange.git.repository import Objects, Repository, borrow
from cochange.git.snapshot import list_tree
from cochange.mining.checked_in import (
    MAILMAP,
    OWN_SETTINGS,
    ignored_hashes,
    note_unread_settings,
    read_settings,
)
from cochange.mining.identity.mailmap import Mailmap
from cochange.mining.keeping import with_own_notes
from cochange.mining.plumbing import CommitReader
from cochange.mining.results import recall, remember, result_key
from cochange.mining.standing import Standing, standings
from cochange.mining.subfolder import in_subfolder

if TYPE_CHECKING:
    import pandas as pd

    from cochange.history import History, Source
    from cochange.mining.columns import Commits
    from cochange.mining.identity.inheritance import Bequest
    from cochange.mining.identity.lineage import Lineage
    from cochange.mining.lines.history import LineHistory
    from cochange.mining.lines.patches import Patches

T = TypeVar("T")
_LINES = "lines"
_uncached_lines: dict[tuple[str, str], LineHistory] = {}  # the latest, so as not to mine twice


class Options(NamedTuple):
    """How to mine. `cochange.mine` explains each; ``aliases`` is text in mailmap format."""

    lines: bool
    merges: bool
    aliases: str
    merge_aliases: bool


def mine_repository(repository: Repository, options: Options, *, cache: bool) -> History:
    """The History of a repository, or of its subfolder."""
    store = store_of(str(repository.folder), cache=cache)
    with borrow(repository) as objects, without_collection():
        key = result_key(repository, objects, options)
        if kept := recall(store, key, objects):
            from cochange.mining.saved import from_bytes

            history = from_bytes(kept, "the cache")
        else:
            history = with_own_notes(lambda: _read(repository, objects, store, options))
            from cochange.mining.saved import to_bytes

            remember(store, key, objects, partial(to_bytes, history, small=False))
    history = _named(history, repository, options, cached=cache)
    return in_subfolder(history, repository.subfolder) if repository.subfolder else history


def line_history(source: Source) -> LineHistory:
    """The history of every line of a source whose repository is at hand."""
    from cochange.mining.lines.history import LineHistory

    repository = Repository(source.name, Path(source.location), "", source.revision)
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
        return _trace_lines(repository, objects, store, reader, commits, patches, settings)


def diffs_of(source: Source) -> pd.DataFrame:
    """``History.diffs`` with each commit's hash, for a source that was mined without lines."""
    import pandas as pd

    from cochange.mining.diffs import diffs_table

    repository = Repository(source.name, Path(source.location), "", source.revision)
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
        remember(store, key, objects, buffer.getvalue)
        return table


def _with_patches(
    repository: Repository, objects: Objects, reader: CommitReader
) -> tuple[Commits, Patches]:
    from cochange.mining.parsing.commits import parse

    with collected():  # mining has said the same
        return parse(reader.commits(repository.shallow), objects, lines=True)


@contextmanager
def _beside(objects: Objects, work: Callable[[], T]) -> Iterator[Future[T]]:
    """Do work that mostly waits for git on another thread, during the block."""
    with ThreadPoolExecutor(1) as pool:
        try:
            future = pool.submit(copy_context().run, work)
            yield future
            future.result()
        except KeyboardInterrupt:
            objects.interrupted = True
            raise


def _read(repository: Repository, objects: Objects, store: Store, options: Options) -> History:
    """Mine, with git at work on another thread while this one imports and builds the tables."""
    reader = CommitReader(objects, store, lines=options.lines)
    # It must be this way round: some builds of pyarrow crash later on if the thread that imported
    # them has ended.
    with _beside(objects, lambda: reader.commits(repository.shallow)) as reading:
        from cochange.mining.assembly import with_files
        from cochange.mining.grouping.patches import patch_numbers
        from cochange.mining.grouping.table import with_grouping
        from cochange.mining.identity.lineage import trace
        from cochange.mining.parsing.commits import parse, renames_in

        if options.lines:
            from cochange.mining.diffs import diffs_table
            from cochange.mining.lines.surviving import surviving_table
            from cochange.mining.lines.tracing import load_loops

            load_loops(reader)

    commits, patches = parse(reading.result(), objects, lines=options.lines)
    del reading  # the answers take as much memory as the commits

    def renames(merge: int, parent: int) -> dict[bytes, bytes]:
        answer = reader.with_renames(commits.hashes[merge], commits.hashes[parent])
        return renames_in(answer, objects)

    tree = list_tree(objects)
    settings = read_settings(repository, objects, tree)

    def follow_lines() -> LineHistory | None:
        if not options.lines:
            return None
        return _trace_lines(repository, objects, store, reader, commits, patches, settings)

    with (
        _beside(objects, follow_lines) as following,
        _beside(objects, lambda: standings(objects, tree, store, lines=options.lines)) as measuring,
    ):
        history = _commits_and_people(repository, commits, settings, options)
        lineage = trace(commits, renames)
        if options.lines:
            history = replace(history, diffs=diffs_table(commits, patches, objects, store))
    lines, standing = following.result(), measuring.result()
    inherit = None if lines is None else partial(_inheritance, commits, lines, objects)
    history = with_files(history, commits, lineage, standing, inherit)
    history = with_grouping(history, patch_numbers(commits, lines))
    if lines is not None:
        surviving = surviving_table(history, history.provenance.sources[0], lines)
        history = replace(history, surviving=surviving)
    note_unread_settings(tree, settings)
    if options.lines:
        _note_unknown_sizes(standing)
    _note_shallowness(commits)
    return _with_merge_diffs(history, commits, reader, objects) if options.merges else history


def _trace_lines(
    repository: Repository,
    objects: Objects,
    store: Store,
    reader: CommitReader,
    commits: Commits,
    patches: Patches,
    settings: dict[bytes, bytes],
) -> LineHistory:
    from cochange.mining.lines.tracing import trace_lines

    lines = trace_lines(commits, patches, reader, ignored_hashes(settings))
    key = result_key(repository, objects, _LINES)
    remember(store, key, objects, lines.to_bytes)
    _uncached_lines.clear()
    if store.folder is None:
        _uncached_lines[str(repository.folder), key] = lines
    return lines


def _with_merge_diffs(
    history: History, commits: Commits, reader: CommitReader, objects: Objects
) -> History:
    """The History with all that each merge changes against its first parent."""
    from cochange.mining.assembly import with_merge_changes
    from cochange.mining.parsing.commits import paths_in

    merges = [position for position, parents in enumerate(commits.parents) if len(parents) > 1]
    hashes = commits.hashes
    answers = reader.without_renames(
        [(hashes[merge], hashes[commits.parents[merge][0]]) for merge in merges]
    )
    rows = [(merges[number], path, status) for number, path, status in paths_in(answers, objects)]
    return with_merge_changes(history, rows)


def _commits_and_people(
    repository: Repository, commits: Commits, settings: dict[bytes, bytes], options: Options
) -> History:
    from cochange.history import Provenance, Source
    from cochange.mining.assembly import assemble, with_parents

    own_settings = to_text(settings.get(OWN_SETTINGS, b""))
    source = Source(repository.name, repository.revision, settings=own_settings)
    history = assemble(
        commits,
        Provenance((source,), has_lines=options.lines, has_merges=options.merges),
        mailmap=Mailmap(mixed_text(settings.get(MAILMAP, b"")), options.aliases),
        merge_aliases=options.merge_aliases,
        ignored=ignored_hashes(settings),
    )
    return with_parents(history, commits.parents)


def _inheritance(
    commits: Commits, lines: LineHistory, objects: Objects, lineage: Lineage
) -> list[Bequest]:
    from cochange.mining.identity.inheritance import Ledger, bequests, fork_origins
    from cochange.mining.identity.origins import bequests_of_lines

    ledger = Ledger(commits, lineage)
    forks = fork_origins(ledger, lineage)
    heirs = lineage.alive | {fork.source for fork in forks}
    return bequests(ledger, forks, bequests_of_lines(ledger, lines, objects, heirs))


def _note_unknown_sizes(standing: dict[bytes, Standing]) -> None:
    if unsized := sum(file.kind == "text" and file.lines is None for file in standing.values()):
        note(f"The size of {counted(unsized, 'file')} is unknown: the clone lacks the contents.")


def _note_shallowness(commits: Commits) -> None:
    if cut := int((~commits.counts).sum()):
        note(
            "This clone is shallow: what happened in and before its "
            f"{counted(cut, 'oldest commit')} is unknown, so owners and counts cover only the "
            "later ones. Run git fetch --unshallow for the whole history."
        )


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
