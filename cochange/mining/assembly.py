"""From the columns of commits to a History's tables."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from cochange.common.notes import note
from cochange.common.schemas import make_table
from cochange.common.wording import counted
from cochange.derived import inherited_table
from cochange.git.repository import decode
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
)
from cochange.mining.columns import KINDS, UNKNOWN, Commits
from cochange.mining.identity.inheritance import Bequest
from cochange.mining.identity.lineage import Lineage
from cochange.mining.identity.mailmap import Mailmap
from cochange.mining.identity.people import CO_AUTHOR_MARK, co_authors, identify, is_bot
from cochange.mining.standing import Standing

Identity = tuple[str, str]  # a name and an address, as a commit spells them


def _numbers(values: Sequence[int | None]) -> pd.Series:
    return pa.array(values, pa.int32()).to_pandas(types_mapper={pa.int32(): pd.Int32Dtype()}.get)


def _line_counts(counts: np.ndarray) -> pd.arrays.IntegerArray:
    return pd.arrays.IntegerArray(counts.astype("int32"), counts == UNKNOWN)


def _texts(texts: pa.Array | Sequence[str]) -> pd.api.extensions.ExtensionArray:
    return pd.array(pa.array(texts, pa.large_string()), dtype="str")


def _paths(paths: Sequence[bytes]) -> pd.api.extensions.ExtensionArray:
    return _texts([decode(path) for path in paths])


def _file_rows(lineage: Lineage) -> tuple[list[int], np.ndarray]:
    """The lineage's files in the order of their table; and by file its row there, or -1."""
    paths, alive = lineage.last_paths, lineage.alive
    order = sorted(
        {*lineage.files, *alive}, key=lambda file: (decode(paths[file]), file not in alive, file)
    )
    rows = np.full(len(paths), -1, "int32")
    rows[order] = np.arange(len(order))
    return order, rows


def _files_table(
    lineage: Lineage, order: list[int], kinds: np.ndarray, standing: Mapping[bytes, Standing]
) -> pd.DataFrame:
    """``kinds`` is by change."""
    last_kinds = dict(zip(lineage.files, kinds.tolist(), strict=True))
    paths, alive = lineage.last_paths, lineage.alive
    facts = [
        standing.get(paths[file], Standing())
        if file in alive
        else Standing(KINDS[last_kinds[file]])
        for file in order
    ]
    files = {
        "file": range(len(order)),
        "path": _paths([paths[file] for file in order]),
        "alive": [file in alive for file in order],
        "kind": [fact.kind for fact in facts],
        "lines": _numbers([fact.lines for fact in facts]),
        "marked": [fact.marked for fact in facts],
        "complexity": _numbers([fact.complexity for fact in facts]),
    }
    return make_table(FILES, files)


def _every_change(commits: Commits, files: np.ndarray) -> pd.DataFrame:
    """A row for each change in order, even those that do not count."""
    changes = commits.changes
    paths = _paths(commits.paths)
    return pd.DataFrame(
        {
            "commit": changes.positions,
            "file": files,
            "path": paths.take(changes.path),
            "old_path": paths.take(changes.old_path, allow_fill=True),  # NO_PATH is filled
            "status": _texts(pa.array(changes.status).cast(pa.large_string())),
            "edited": changes.edited,
            "added": _line_counts(changes.added),
            "deleted": _line_counts(changes.deleted),
            "counts": commits.counts[changes.positions],
        }
    )


def _as_renames(every_change: pd.DataFrame, translations: Mapping[int, int]) -> pd.DataFrame:
    """Each translation's addition and deletion as one rename, which replaces every line."""
    if not translations:
        return every_change
    new, old = list(translations), list(translations.values())
    every_change.loc[new, "status"] = "R"
    every_change.loc[new, "old_path"] = every_change["path"].array.take(old)
    every_change.loc[new, "deleted"] = every_change["deleted"].array.take(old)
    every_change.loc[old, "counts"] = False
    return every_change


def _changes_table(every_change: pd.DataFrame) -> pd.DataFrame:
    commit, file = every_change["commit"].to_numpy(), every_change["file"].to_numpy()
    # An unnoticed rename on one branch can make one file appear twice in a commit, as a deletion
    # and as an addition. The addition stays.
    is_gone = (every_change["status"] == "D").to_numpy(bool)
    keys = commit.astype("int64") << 32 | file
    rows = np.flatnonzero(every_change["counts"])
    rows = rows[np.argsort(2 * keys[rows] + is_gone[rows], kind="stable")]
    is_first = np.diff(keys[rows], prepend=-1) != 0
    return make_table(CHANGES, every_change.take(rows[is_first]))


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
        taken=shares,
    )
    return rows[rows["edited"] & rows["counts"] & (rows["status"] != "D") & (rows["file"] >= 0)]


def with_files(
    history: History, commits: Commits, lineage: Lineage, standing: Mapping[bytes, Standing]
) -> History:
    """What `assemble` made of these commits, with their changes and files."""
    order, file_rows = _file_rows(lineage)
    files = _files_table(lineage, order, commits.changes.kind, standing)
    every_change = _every_change(commits, file_rows[lineage.files])
    changes = _changes_table(_as_renames(every_change, lineage.translations))
    sizes = np.bincount(changes["commit"][changes["edited"]], minlength=len(commits))
    sized = history.commits.assign(size=sizes.astype(COMMITS["size"]))
    return replace(history, commits=sized, changes=changes, files=files)


def with_inherited(
    history: History, commits: Commits, lineage: Lineage, bequests: Sequence[Bequest]
) -> History:
    """What `with_files` made, with the changes that its files inherit."""
    if not bequests:
        return history
    _, file_rows = _file_rows(lineage)
    rows = _inherited_rows(bequests, _every_change(commits, file_rows[lineage.files]), file_rows)
    return replace(history, inherited=inherited_table(rows, history.changes))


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
    commits: Commits,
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
    parents = commits.parent_counts.copy()
    parents[list(merges)] = 2
    is_ignored = np.array([own in ignored for own in commits.hashes], bool)
    earns_credit = (parents < 2) & commits.counts & ~is_ignored
    earns_credit[list(uncredited)] = False

    numbers, authors = _authors(commits)
    co_authored, co_author_numbers = _co_authors(commits, earns_credit, authors, numbers)
    uses = np.bincount(np.concatenate([authors, co_author_numbers]), minlength=len(numbers))
    labels = _texts([str(number) for number in numbers.values()])  # until `identify` names them
    is_a_bot = np.array([_is_bot(who, mailmap) for who in numbers], bool)
    credited = np.concatenate([np.flatnonzero(earns_credit), co_authored])
    earners = np.concatenate([authors[earns_credit], co_author_numbers])
    is_human = ~is_a_bot[earners]
    credits = {"commit": credited[is_human], "author": labels.take(earners[is_human]), "share": 1.0}
    table = _own_columns(commits) | {
        "repository": provenance.sources[0].name,
        "author": labels.take(authors),
        "parents": parents,
        "bot": is_a_bot[authors],
        "ignored": is_ignored,
    }
    aliases = {
        "author": labels,
        "name": [name for name, _ in numbers],
        "email": [email for _, email in numbers],
        "commits": uses,
        "reason": "",
    }
    history = History(
        commits=make_table(COMMITS, table),
        changes=make_table(CHANGES),
        files=make_table(FILES),
        credits=make_table(CREDITS, credits),
        aliases=make_table(ALIASES, aliases),
        provenance=provenance,
    )
    _note_undated(commits)
    return with_equal_shares(identify(history, mailmap, merge=merge_aliases))


def _authors(commits: Commits) -> tuple[dict[Identity, int], np.ndarray]:
    """A number for each identity, and that of each commit's author."""
    name_codes = commits.names.dictionary_encode().indices.to_numpy().astype("int64")
    email_codes = commits.emails.dictionary_encode().indices.to_numpy()
    _, first, authors = np.unique(
        name_codes << 32 | email_codes, return_index=True, return_inverse=True
    )
    names, emails = commits.names.take(first).to_pylist(), commits.emails.take(first).to_pylist()
    return {who: number for number, who in enumerate(zip(names, emails, strict=True))}, authors


def _co_authors(
    commits: Commits, earns_credit: np.ndarray, authors: np.ndarray, numbers: dict[Identity, int]
) -> tuple[np.ndarray, np.ndarray]:
    """The commit and the number of each co-author. New identities are added to ``numbers``."""
    has_mark = pc.match_substring_regex(commits.messages, CO_AUTHOR_MARK)
    marked = np.flatnonzero(earns_credit & has_mark.to_numpy(zero_copy_only=False))
    positions, found = [], []
    for position, message in zip(marked, commits.messages.take(marked).to_pylist(), strict=True):
        for who in dict.fromkeys(co_authors(message)):
            number = numbers.setdefault(who, len(numbers))
            if number != authors[position]:
                positions.append(position)
                found.append(number)
    return np.array(positions, "int64"), np.array(found, "int64")


def _is_bot(who: Identity, mailmap: Mailmap) -> bool:
    proper = mailmap.lookup(*who)
    return is_bot(*who) or (proper is not None and is_bot(*proper))


def _own_columns(commits: Commits) -> dict[str, object]:
    """The columns of ``commits`` that need nothing but each commit itself."""
    line_end, nothing = pa.scalar("\n", pa.large_string()), pa.scalar("", pa.large_string())
    trimmed = pc.utf8_trim_whitespace(commits.messages)
    ended = pc.binary_join_element_wise(trimmed, line_end, nothing)  # so that each has a body
    parts = pc.split_pattern(ended, "\n", max_splits=1)
    return {
        "commit": np.arange(len(commits)),
        "hash": _texts(commits.hashes),
        "time": pd.DatetimeIndex(commits.times).tz_localize("UTC"),
        "subject": _texts(pc.utf8_rtrim_whitespace(pc.list_element(parts, 0))),
        "body": _texts(pc.utf8_trim_whitespace(pc.list_element(parts, 1))),
        "size": 0,  # until `with_files`
    }


def _note_undated(commits: Commits) -> None:
    if undated := int(np.isnat(commits.times).sum()):
        note(
            f"No date could be read for {counted(undated, 'commit')}; "
            "a period (since, until) leaves such commits out."
        )


def with_equal_shares(history: History) -> History:
    """Split each commit equally among its people. Someone listed under two aliases counts once."""
    commit = history.credits["commit"].to_numpy()
    team_sizes = np.bincount(commit)[commit]
    return replace(history, credits=history.credits.assign(share=1 / team_sizes))
