"""From commit records to a History's tables."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from cochange.common.errors import counted
from cochange.common.schemas import make_table
from cochange.history import ALIASES, CHANGES, COMMITS, CREDITS, FILES, History, Provenance
from cochange.mining.git.repository import decode
from cochange.mining.identity.lineage import Lineage
from cochange.mining.identity.mailmap import Mailmap
from cochange.mining.identity.people import co_authors, identify, is_bot
from cochange.mining.records import Change, Commit, Standing


def _numbers(values: Sequence[int | None]) -> Any:
    return pa.array(values, pa.int32()).to_pandas(types_mapper={pa.int32(): pd.Int32Dtype()}.get)


def _paths(paths: Sequence[bytes | None]) -> Any:
    coded = pa.array(paths, pa.binary()).dictionary_encode()
    return pd.array(
        pa.array(map(decode, coded.dictionary.to_pylist()), pa.string()).take(coded.indices),
        dtype="str",
    )


def _changes_and_files(
    commits: list[Commit], lineage: Lineage, standing: Mapping[bytes, Standing]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    counts = [len(commit.changes) if len(commit.parents) < 2 else 0 for commit in commits]
    rows = [change for commit in commits if len(commit.parents) < 2 for change in commit.changes]
    column = (
        dict(zip(Change._fields, zip(*rows, strict=True), strict=True))
        if rows
        else dict.fromkeys(Change._fields, ())
    )
    last_kinds = dict(zip(lineage.files, column["kind"], strict=True))
    order = sorted(
        last_kinds.keys() | lineage.alive,
        key=lambda f: (decode(lineage.last_paths[f]), f not in lineage.alive, f),
    )
    numbers = np.zeros(len(lineage.last_paths), "int32")
    numbers[order] = np.arange(len(order))
    facts = [
        standing.get(lineage.last_paths[file], Standing())
        if file in lineage.alive
        else Standing(last_kinds[file])
        for file in order
    ]
    files = {
        "file": range(len(order)),
        "path": _paths([lineage.last_paths[file] for file in order]),
        "alive": [file in lineage.alive for file in order],
        "kind": [fact.kind for fact in facts],
        "lines": _numbers([fact.lines for fact in facts]),
        "marked": [fact.marked for fact in facts],
        "complexity": None,
    }
    changes = pd.DataFrame(
        {
            "commit": np.repeat(np.arange(len(commits)), counts),
            "file": numbers[lineage.files],
            "path": _paths(column["path"]),
            "old_path": _paths(column["old_path"]),
            "status": pd.array(column["status"], dtype="str"),
            "edited": np.array(column["edited"], bool),
            "added": _numbers(column["added"]),
            "deleted": _numbers(column["deleted"]),
        }
    )
    changes = changes[np.repeat([commit.counts for commit in commits], counts)]
    # An unnoticed rename on one branch can make one file appear twice in a commit, as a deletion and as an addition.
    changes = changes.assign(gone=changes["status"] == "D").sort_values(["commit", "file", "gone"])
    return make_table(CHANGES, changes.drop_duplicates(["commit", "file"])), make_table(
        FILES, files
    )


def with_files(
    history: History, commits: list[Commit], lineage: Lineage, standing: Mapping[bytes, Standing]
) -> History:
    """What `assemble` made of these commits, with their changes and files."""
    changes, files = _changes_and_files(commits, lineage, standing)
    sizes = np.bincount(changes["commit"][changes["edited"]], minlength=len(commits)).astype(
        COMMITS["size"]
    )
    return replace(
        history, commits=history.commits.assign(size=sizes), changes=changes, files=files
    )


def assemble(
    commits: list[Commit],
    provenance: Provenance,
    *,
    mailmap: Mailmap,
    merge_aliases: bool,
    ignored: Collection[str] = (),
    merges: Collection[int] = (),
) -> History:
    """The History's commits and people, which need not wait for the files' identities.

    ``ignored`` holds hashes that earn no credit; ``merges`` marks merges whose parents are unknown.
    """
    parents = [
        2 if position in merges else len(commit.parents) for position, commit in enumerate(commits)
    ]
    authors = [(commit.name, commit.email) for commit in commits]
    teams = [
        list(dict.fromkeys([author, *co_authors(commit.message)]))
        if count < 2 and commit.counts and commit.hash not in ignored
        else []
        for commit, author, count in zip(commits, authors, parents, strict=True)
    ]
    uses = Counter(authors) + Counter(other for team in teams for other in team[1:])
    label = {who: str(number) for number, who in enumerate(uses)}
    bots = {who for who in uses if is_bot(*who) or is_bot(*(mailmap.lookup(*who) or ("", "")))}
    credited = [
        (position, label[who], 1.0)
        for position, team in enumerate(teams)
        for who in team
        if who not in bots
    ]
    messages = [commit.message.strip().partition("\n") for commit in commits]
    times = np.array(
        ["NaT" if commit.time is None else commit.time for commit in commits], "datetime64[s]"
    )
    table = {
        "commit": range(len(commits)),
        "hash": [commit.hash for commit in commits],
        "repository": provenance.sources[0].name,
        "time": pd.DatetimeIndex(times).tz_localize("UTC"),
        "author": [label[who] for who in authors],
        "subject": [subject.rstrip() for subject, _, _ in messages],
        "body": [body.strip() for _, _, body in messages],
        "parents": parents,
        "size": 0,
        "bot": [who in bots for who in authors],
        "ignored": [commit.hash in ignored for commit in commits],
    }
    if undated := int(np.isnat(times).sum()):
        note = f"No date could be read for {counted(undated, 'commit')}; a period (since, until) leaves such commits out."
        provenance = replace(provenance, notes=(*provenance.notes, note))
    aliases = pd.DataFrame(
        [(label[who], *who, count, "") for who, count in uses.items()], columns=list(ALIASES)
    )
    history = History(
        make_table(COMMITS, table),
        make_table(CHANGES),
        make_table(FILES),
        make_table(CREDITS, pd.DataFrame(credited, columns=list(CREDITS))),
        make_table(ALIASES, aliases),
        provenance=provenance,
    )
    return with_equal_shares(identify(history, mailmap, merge=merge_aliases))


def with_equal_shares(history: History) -> History:
    """Split each commit equally among its people, so that someone who is listed under two aliases counts once."""
    commit = history.credits["commit"].to_numpy()
    return replace(history, credits=history.credits.assign(share=1 / np.bincount(commit)[commit]))
