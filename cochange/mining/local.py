"""A repository on this disk → a History, through the cache."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from dataclasses import replace
from typing import TYPE_CHECKING, TypeVar

from cochange.common.errors import CochangeError, counted
from cochange.common.process import other_core
from cochange.common.process.collector import without_collection
from cochange.mining.git.cache import Store, digest, store_of
from cochange.mining.git.plumbing import CommitReader
from cochange.mining.git.repository import Objects, Repository, borrow, decode
from cochange.mining.git.snapshot import list_tree, read_named, standings
from cochange.mining.identity.lineage import trace
from cochange.mining.identity.mailmap import Mailmap

if TYPE_CHECKING:
    from cochange.history import History

T = TypeVar("T")
_MAILMAP, _IGNORED = b".mailmap", b".git-blame-ignore-revs"


def mine_repository(
    repository: Repository,
    *,
    lines: bool,
    merges: bool,
    aliases: str,
    merge_aliases: bool,
    cache: bool,
) -> History:
    """The History of a repository, or of its subfolder. ``aliases`` is text in mailmap format."""
    store = store_of(str(repository.folder), cache=cache)
    with borrow(repository) as objects, without_collection():
        key = digest(
            repository.revision,
            repository.shallow,
            objects.run("version"),
            lines,
            merges,
            aliases,
            merge_aliases,
        )
        missing, _, saved = (store.result(key) or b"").partition(b"\n")
        if saved and len(objects.absent(missing.split())) == len(missing.split()):
            from cochange.mining.saved import from_bytes

            history = from_bytes(saved, "the cache")
        else:
            history = _read(repository, objects, store, lines, merges, aliases, merge_aliases)
            if store.folder:
                from cochange.mining.saved import to_bytes

                lacking = b" ".join(sorted(objects.missing)) + b"\n"
                other_core.meanwhile(
                    lambda: store.keep(key, lacking + to_bytes(history, small=False))
                )
    return _placed(history, repository)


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


def _read(
    repository: Repository,
    objects: Objects,
    store: Store,
    lines: bool,
    merges: bool,
    aliases: str,
    merge_aliases: bool,
) -> History:
    reader = CommitReader(objects, store, lines=lines)
    # It must be this way round: some builds of pyarrow crash later on if the thread that imported them has ended.
    with _beside(objects, lambda: reader.commits(repository.shallow)) as reading:
        import pandas as pd

        from cochange.common.schemas import make_table
        from cochange.history import MERGE_CHANGES, Provenance, Source
        from cochange.mining.assembly import assemble, with_files

    commits, tree = reading.result(), list_tree(objects)
    settings = read_named(objects, tree, [_MAILMAP, _IGNORED])
    ignored = re.sub("#.*", "", decode(settings.get(_IGNORED, b"")).lower())
    with _beside(
        objects,
        lambda: (trace(commits, reader.renames), standings(objects, tree, store, lines=lines)),
    ) as tracing:
        history = assemble(
            commits,
            Provenance(
                (Source(repository.name, repository.revision),), has_lines=lines, has_merges=merges
            ),
            mailmap=Mailmap(decode(settings.get(_MAILMAP, b"")), aliases),
            merge_aliases=merge_aliases,
            ignored=set(re.findall(r"(?m)^\W*?([0-9a-f]{40,64})\b", ignored)),
        )
    lineage, standing = tracing.result()
    notes = reader.notes()
    for name in (_MAILMAP, _IGNORED):
        if name in tree and name not in settings and tree[name][0] == "text":
            objects.missing.add(tree[name][1])
            notes.append(f"{name.decode()} is not applied: the clone lacks its contents.")
    if lines and (
        unsized := sum(fact.kind == "text" and fact.lines is None for fact in standing.values())
    ):
        notes.append(
            f"The size of {counted(unsized, 'file')} is unknown: the clone lacks the contents."
        )
    if cut := sum(not commit.counts for commit in commits):
        notes.append(
            f"This clone is shallow: what happened in and before its {counted(cut, 'oldest commit')} is unknown, so "
            "owners and counts cover only the later ones. Run git fetch --unshallow for the whole history."
        )
    provenance = replace(history.provenance, notes=(*notes, *history.provenance.notes))
    history = with_files(replace(history, provenance=provenance), commits, lineage, standing)
    if merges:
        rows = pd.DataFrame(reader.merge_diffs(commits), columns=list(MERGE_CHANGES))
        history = replace(history, merge_changes=make_table(MERGE_CHANGES, rows))
    return history


def _placed(history: History, repository: Repository) -> History:
    """The History under the name that it was asked for by, and narrowed to the subfolder if one was."""
    import numpy as np

    from cochange.history import Source, subset, with_paths

    name, folder = repository.name, repository.subfolder
    provenance = replace(
        history.provenance,
        sources=(Source(name, repository.revision, str(repository.folder), folder),),
    )
    history = replace(
        history, commits=history.commits.assign(repository=name), provenance=provenance
    )
    if not folder:
        return history
    inside = history.files["path"].str.startswith(folder).to_numpy(bool)
    if not inside.any():
        raise CochangeError(
            f"{folder} is not a git repository, and the repository around it tracks no file there."
        )
    merged = history.merge_changes[
        history.merge_changes["path"].str.startswith(folder)
    ].reset_index(drop=True)
    touched = np.zeros(len(history.commits), bool)
    touched[history.changes["commit"][inside[history.changes["file"]]]] = True
    touched[merged["commit"]] = True
    step = f"Kept the files under {folder} and the commits that touch them."
    history = subset(
        replace(history, merge_changes=merged), files=inside, commits=touched, step=step
    )
    up = "../" * folder.count("/")  # for the names that files had before they moved in
    return with_paths(history, lambda paths: (up + paths).str.removeprefix(up + folder))
