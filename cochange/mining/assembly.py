"""From commit records to a History's tables."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np
import pandas as pd
import pyarrow as pa

from cochange.common.errors import counted
from cochange.common.schemas import make_table
from cochange.history import (
    ALIASES,
    CHANGES,
    COMMITS,
    CREDITS,
    FILES,
    MERGE_CHANGES,
    PARENTS,
    History,
    Provenance,
    inherited_table,
)
from cochange.mining.git.repository import decode
from cochange.mining.identity.inheritance import Bequest
from cochange.mining.identity.lineage import Lineage
from cochange.mining.identity.mailmap import Mailmap
from cochange.mining.identity.people import co_authors, identify, is_bot
from cochange.mining.records import Change, Commit, Standing

Identity = tuple[str, str]  # a name and an address, as a commit spells them


def _numbers(values: Sequence[int | None]) -> pd.Series:
    return pa.array(values, pa.int32()).to_pandas(types_mapper={pa.int32(): pd.Int32Dtype()}.get)


def _paths(paths: Sequence[bytes | None]) -> pd.api.extensions.ExtensionArray:
    """The paths as text. Each distinct one is decoded only once."""
    coded = pa.array(paths, pa.binary()).dictionary_encode()
    distinct = pa.array(map(decode, coded.dictionary.to_pylist()), pa.string())
    return pd.array(distinct.take(coded.indices), dtype="str")


def _change_columns(commits: list[Commit]) -> dict[str, tuple]:
    """Each field of `Change` as a column, over all commits but the merges."""
    rows = [change for commit in commits if not commit.is_merge for change in commit.changes]
    if not rows:
        return dict.fromkeys(Change._fields, ())
    return dict(zip(Change._fields, zip(*rows, strict=True), strict=True))


def _files_table(
    lineage: Lineage, kinds: Sequence[str], standing: Mapping[bytes, Standing]
) -> tuple[pd.DataFrame, np.ndarray]:
    """The table, and the row in it of each of the lineage's files. ``kinds`` is by change."""
    last_kinds = dict(zip(lineage.files, kinds, strict=True))
    paths, alive = lineage.last_paths, lineage.alive
    order = sorted(
        last_kinds.keys() | alive, key=lambda file: (decode(paths[file]), file not in alive, file)
    )
    rows = np.full(len(paths), -1, "int32")
    rows[order] = np.arange(len(order))
    facts = [
        standing.get(paths[file], Standing()) if file in alive else Standing(last_kinds[file])
        for file in order
    ]
    files = {
        "file": range(len(order)),
        "path": _paths([paths[file] for file in order]),
        "alive": [file in alive for file in order],
        "kind": [fact.kind for fact in facts],
        "lines": _numbers([fact.lines for fact in facts]),
        "marked": [fact.marked for fact in facts],
        "complexity": None,
    }
    return make_table(FILES, files), rows


def _every_change(
    commits: list[Commit], columns: dict[str, tuple], files: np.ndarray
) -> pd.DataFrame:
    """A row for each change in order, even those that do not count."""
    sizes = [0 if commit.is_merge else len(commit.changes) for commit in commits]
    return pd.DataFrame(
        {
            "commit": np.repeat(np.arange(len(commits)), sizes),
            "file": files,
            "path": _paths(columns["path"]),
            "old_path": _paths(columns["old_path"]),
            "status": pd.array(columns["status"], dtype="str"),
            "edited": np.array(columns["edited"], bool),
            "added": _numbers(columns["added"]),
            "deleted": _numbers(columns["deleted"]),
            "counts": np.repeat([commit.counts for commit in commits], sizes),
        }
    )


def _changes_table(every_change: pd.DataFrame) -> pd.DataFrame:
    changes = every_change[every_change["counts"]]
    # An unnoticed rename on one branch can make one file appear twice in a commit, as a deletion
    # and as an addition. The addition stays.
    changes = changes.assign(gone=changes["status"] == "D").sort_values(["commit", "file", "gone"])
    return make_table(CHANGES, changes.drop_duplicates(["commit", "file"]))


def _inherited_rows(
    bequests: Sequence[Bequest], every_change: pd.DataFrame, file_rows: np.ndarray
) -> pd.DataFrame:
    """The edits among what is handed down. ``file_rows`` is -1 for a file that has no row."""
    sizes = [len(bequest.rows) for bequest in bequests]
    rows = every_change.take(np.concatenate([bequest.rows for bequest in bequests]))
    shares = np.concatenate([bequest.shares for bequest in bequests])
    origins = _paths([bequest.origin for bequest in bequests])
    rows = rows.assign(
        file=np.repeat(file_rows[[bequest.heir for bequest in bequests]], sizes),
        origin=origins.take(np.repeat(np.arange(len(bequests)), sizes)),
        added=(rows["added"] * shares).round(),
        deleted=(rows["deleted"] * shares).round(),
    )
    return rows[rows["edited"] & rows["counts"] & (rows["status"] != "D") & (rows["file"] >= 0)]


def with_files(
    history: History,
    commits: list[Commit],
    lineage: Lineage,
    standing: Mapping[bytes, Standing],
    inherit: Callable[[Lineage], Sequence[Bequest]] | None = None,
) -> History:
    """What `assemble` made of these commits, with their changes and files.

    ``inherit`` is called last, so that what it waits for has the most time.
    """
    columns = _change_columns(commits)
    files, file_rows = _files_table(lineage, columns["kind"], standing)
    every_change = _every_change(commits, columns, file_rows[lineage.files])
    changes = _changes_table(every_change)
    sizes = np.bincount(changes["commit"][changes["edited"]], minlength=len(commits))
    sized = history.commits.assign(size=sizes.astype(COMMITS["size"]))
    history = replace(history, commits=sized, changes=changes, files=files)
    bequests = inherit(lineage) if inherit else []
    if not bequests:
        return history
    rows = _inherited_rows(bequests, every_change, file_rows)
    return replace(history, inherited=inherited_table(rows, changes))


def with_parents(history: History, parents: Iterable[Sequence[int | None]]) -> History:
    """The History with each commit's parents. None stands for one that it does not hold."""
    edges = [
        (commit, parent, position)
        for commit, own in enumerate(parents)
        for position, parent in enumerate(own)
        if parent is not None
    ]
    numbers = np.fromiter(chain.from_iterable(edges), "int32").reshape(-1, len(PARENTS))
    table = pd.DataFrame(numbers, columns=list(PARENTS))
    return replace(history, parents=make_table(PARENTS, table))


def with_merge_changes(history: History, rows: list[tuple[int, str, str]]) -> History:
    """The History with these rows of (commit, path, status) as its merges' diffs."""
    table = pd.DataFrame(rows, columns=list(MERGE_CHANGES))
    return replace(history, merge_changes=make_table(MERGE_CHANGES, table))


def assemble(
    commits: list[Commit],
    provenance: Provenance,
    *,
    mailmap: Mailmap,
    merge_aliases: bool,
    ignored: Collection[str] = (),
    merges: Collection[int] = (),
    uncredited: Collection[int] = (),
) -> History:
    """The History's commits and people, which need not wait for the files' identities.

    ``ignored`` holds hashes that earn no credit. For a log, ``merges`` marks the merges, and
    ``uncredited`` the commits that hold other people's work.
    """
    parents = [
        2 if position in merges else len(commit.parents) for position, commit in enumerate(commits)
    ]
    authors = [(commit.name, commit.email) for commit in commits]
    teams = [
        _team(commit) if count < 2 and commit.counts and commit.hash not in ignored else []
        for commit, count in zip(commits, parents, strict=True)
    ]
    for position in uncredited:
        teams[position] = []
    uses = Counter(authors) + Counter(co_author for team in teams for co_author in team[1:])
    labels = {who: str(number) for number, who in enumerate(uses)}  # until `identify` names them
    bots = {who for who in uses if _is_bot(who, mailmap)}
    credits = [
        (position, labels[who], 1.0)
        for position, team in enumerate(teams)
        for who in team
        if who not in bots
    ]
    table = _own_columns(commits) | {
        "repository": provenance.sources[0].name,
        "author": [labels[who] for who in authors],
        "parents": parents,
        "bot": [who in bots for who in authors],
        "ignored": [commit.hash in ignored for commit in commits],
    }
    aliases = [(labels[who], *who, count, "") for who, count in uses.items()]
    history = History(
        commits=make_table(COMMITS, table),
        changes=make_table(CHANGES),
        files=make_table(FILES),
        credits=make_table(CREDITS, pd.DataFrame(credits, columns=list(CREDITS))),
        aliases=make_table(ALIASES, pd.DataFrame(aliases, columns=list(ALIASES))),
        provenance=replace(provenance, notes=(*provenance.notes, *_undated_notes(commits))),
    )
    return with_equal_shares(identify(history, mailmap, merge=merge_aliases))


def _team(commit: Commit) -> list[Identity]:
    """The author, and then each co-author once."""
    author = commit.name, commit.email
    others = co_authors(commit.message)
    return list(dict.fromkeys([author, *others])) if others else [author]


def _is_bot(who: Identity, mailmap: Mailmap) -> bool:
    proper = mailmap.lookup(*who)
    return is_bot(*who) or (proper is not None and is_bot(*proper))


def _own_columns(commits: list[Commit]) -> dict[str, object]:
    """The columns of ``commits`` that need nothing but each commit itself."""
    messages = [commit.message.strip().partition("\n") for commit in commits]
    seconds = ["NaT" if commit.time is None else commit.time for commit in commits]
    return {
        "commit": range(len(commits)),
        "hash": [commit.hash for commit in commits],
        "time": pd.DatetimeIndex(np.array(seconds, "datetime64[s]")).tz_localize("UTC"),
        "subject": [subject.rstrip() for subject, _, _ in messages],
        "body": [body.strip() for _, _, body in messages],
        "size": 0,  # until `with_files`
    }


def _undated_notes(commits: list[Commit]) -> list[str]:
    undated = sum(commit.time is None for commit in commits)
    if not undated:
        return []
    return [
        f"No date could be read for {counted(undated, 'commit')}; "
        "a period (since, until) leaves such commits out."
    ]


def with_equal_shares(history: History) -> History:
    """Split each commit equally among its people. Someone listed under two aliases counts once."""
    commit = history.credits["commit"].to_numpy()
    team_sizes = np.bincount(commit)[commit]
    return replace(history, credits=history.credits.assign(share=1 / team_sizes))
