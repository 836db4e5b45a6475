"""The steps from git's answers to a History, and which of them run side by side."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import copy_context
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from cochange.common.notes import note
from cochange.common.textfiles import mixed_text, to_text
from cochange.common.wording import counted
from cochange.git.cache import Store
from cochange.git.repository import Objects, Repository
from cochange.git.snapshot import Listing, list_tree
from cochange.mining.checked_in import (
    MAILMAP,
    OWN_SETTINGS,
    fix_lists,
    ignored_hashes,
    note_unread_settings,
    read_settings,
)
from cochange.mining.details import follow_and_keep
from cochange.mining.identity.mailmap import Mailmap
from cochange.mining.plumbing import CommitReader
from cochange.mining.standing import Standing, standings

if TYPE_CHECKING:
    from cochange.history import History, Source
    from cochange.mining.columns import Commits
    from cochange.mining.identity.inheritance import Bequest
    from cochange.mining.identity.lineage import Lineage
    from cochange.mining.lines.history import LineHistory
    from cochange.mining.lines.patches import Patches

T = TypeVar("T")


class Options(NamedTuple):
    """How to mine. `cochange.mine` explains each; ``aliases`` is text in mailmap format."""

    lines: bool
    merges: bool
    aliases: str
    merge_aliases: bool


@contextmanager
def _beside(objects: Objects, work: Callable[[], T]) -> Iterator[Future[T]]:
    """Do work on another thread, during the block."""
    with ThreadPoolExecutor(1) as pool:
        try:
            future = pool.submit(copy_context().run, work)
            yield future
            future.result()
        except KeyboardInterrupt:
            objects.interrupted = True
            raise


def read_history(
    repository: Repository, objects: Objects, store: Store, options: Options
) -> History:
    """Mine, with git at work on another thread while this one imports and builds the tables."""
    reader = CommitReader(objects, store, lines=options.lines)
    # It must be this way round: some builds of pyarrow crash later on if the thread that imported
    # them has ended.
    with _beside(objects, lambda: reader.commits(repository.shallow)) as reading:
        import pyarrow as pa

        from cochange.mining.assembly import with_files, with_inherited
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
    pa.default_memory_pool().release_unused()  # and so did their fields
    if options.lines:
        objects.spare_memory()  # several gits now run beside our largest tables

    def renames(merge: int, parent: int) -> dict[bytes, bytes]:
        answer = reader.with_renames(commits.hashes[merge], commits.hashes[parent])
        return renames_in(answer, objects)

    tree = list_tree(objects)
    settings = read_settings(repository, objects, tree)
    source = _source(repository, objects, tree, to_text(settings.get(OWN_SETTINGS, b"")))

    def follow_lines(patches: Patches) -> LineHistory | None:
        if not options.lines:
            return None
        return follow_and_keep(repository, objects, store, reader, commits, patches, settings)

    with ExitStack() as threads:

        def beside(work: Callable[[], T]) -> Future[T]:
            return threads.enter_context(_beside(objects, work))

        following = beside(partial(follow_lines, patches))
        measuring = beside(lambda: standings(objects, tree, store, lines=options.lines))
        history = _commits_and_people(source, commits, settings, options)
        lineage = trace(commits, renames)
        inheriting = beside(lambda: _inheritance(commits, following.result(), objects, lineage))
        if options.lines:
            history = replace(history, diffs=diffs_table(commits, patches, objects, store))
        del patches  # they are large, and only `following` may still need them
        standing = measuring.result()
        history = with_files(history, commits, lineage, standing)
        lines = following.result()
        history = with_grouping(history, patch_numbers(commits, lines))
        if lines is not None:
            surviving = surviving_table(history, history.provenance.sources[0], lines)
            history = replace(history, surviving=surviving)
    history = with_inherited(history, commits, lineage, inheriting.result())
    note_unread_settings(tree, settings)
    if options.lines:
        _note_unknown_sizes(standing)
    _note_shallowness(commits)
    return _with_merge_diffs(history, commits, reader, objects) if options.merges else history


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


def _source(repository: Repository, objects: Objects, tree: Listing, own_settings: str) -> Source:
    from cochange.history import Source

    lists = fix_lists(own_settings, objects, tree)
    return Source(repository.name, repository.revision, settings=own_settings, fix_lists=lists)


def _commits_and_people(
    source: Source, commits: Commits, settings: dict[bytes, bytes], options: Options
) -> History:
    from cochange.history import Provenance
    from cochange.mining.assembly import assemble, with_parents

    history = assemble(
        commits,
        Provenance((source,), has_lines=options.lines, has_merges=options.merges),
        mailmap=Mailmap(mixed_text(settings.get(MAILMAP, b"")), options.aliases),
        merge_aliases=options.merge_aliases,
        ignored=ignored_hashes(settings),
    )
    return with_parents(history, commits.parents)


def _inheritance(
    commits: Commits, lines: LineHistory | None, objects: Objects, lineage: Lineage
) -> list[Bequest]:
    if lines is None:
        return []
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
