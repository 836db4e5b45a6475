"""The History that a saved log tells, with a note on each thing that it cannot know."""

from __future__ import annotations

import os
from pathlib import Path

from cochange.common.notes import note
from cochange.common.wording import counted
from cochange.git.repository import decode
from cochange.history import History, Provenance, Source
from cochange.mining.assembly import assemble, with_files, with_inherited, with_parents
from cochange.mining.columns import Commits, from_records
from cochange.mining.grouping.table import with_grouping
from cochange.mining.identity.inheritance import Bequest, Ledger, Origin, bequests, fork_origins
from cochange.mining.identity.lineage import Lineage, trace
from cochange.mining.identity.mailmap import Mailmap
from cochange.mining.keeping import with_own_notes
from cochange.mining.logfile import Entry, read_log
from cochange.mining.logs.order import oldest_first, parent_positions
from cochange.mining.logs.replay import Copy, Replay
from cochange.mining.records import Change, Commit


def log_history(path: Path, mailmap: Mailmap, *, merge_aliases: bool) -> History:
    """The History that a saved log tells."""
    return with_own_notes(lambda: _read(path, mailmap, merge_aliases=merge_aliases))


def _read(path: Path, mailmap: Mailmap, *, merge_aliases: bool) -> History:
    listed = read_log(path)
    entries = _each_once(listed)
    if repeats := len(listed) - len(entries):
        note(f"The log repeats {counted(repeats, 'commit')}; each counts once.")
    entries = oldest_first(entries)
    parents = parent_positions(entries)
    merges = {position for position, entry in enumerate(entries) if entry.merge}
    squashed: set[int] = set()  # merges that stand for the work of their branches
    if merges and not any(_has_its_branch(parents[position]) for position in merges):
        squashed = {position for position in merges if entries[position].files}
        note(_first_parent_note(len(merges), has_files=bool(squashed)))
    merges -= squashed

    replay = Replay(summarised=any(entry.statuses for entry in entries))
    records = [
        _commit(entry, position, [] if position in merges else replay.changes(entry, position))
        for position, entry in enumerate(entries)
    ]
    replay.note_guesses()
    commits = from_records(records)
    name = decode(os.fsencode(path.name)).removesuffix(".gz").rsplit(".", 1)[0] or "log"
    history = assemble(
        commits,
        Provenance((Source(name),)),
        mailmap=mailmap,
        merge_aliases=merge_aliases,
        merges=merges,
        uncredited=squashed,
    )
    if any(entry.parents and not entry.merge for entry in entries):  # written with --parents
        history = with_parents(history, parents)
    elif any(_has_its_branch(parents[position]) for position in merges):
        note(
            "The log does not say which commits each merge brings, so those of one pull request "
            "count as several changes. Write it with --parents."
        )
    lineage = trace(commits, renames=lambda merge, parent: {})
    history = with_files(history, commits, lineage, replay.standing())
    inheritance = _inheritance(commits, replay.copies, lineage)
    return with_grouping(with_inherited(history, commits, lineage, inheritance))


def _each_once(entries: list[Entry]) -> list[Entry]:
    """Each commit's fullest entry. Logs that were joined can overlap, and one be cut off."""
    by_hash: dict[str, Entry] = {}
    for entry in entries:
        if entry.hash not in by_hash or len(entry.files) > len(by_hash[entry.hash].files):
            by_hash[entry.hash] = entry
    return list(by_hash.values())


def _has_its_branch(parents: list[int | None]) -> bool:
    return any(parent is not None for parent in parents[1:])


def _first_parent_note(merges: int, *, has_files: bool) -> str:
    if has_files:
        result = "Each counts as one commit and is credited to nobody"
    else:
        result = "The merged work is missing"
    return (
        f"The log shows {counted(merges, 'merge')} but no merged commit, as with --first-parent. "
        f"{result}. For true pairs and owners, write the log without that option."
    )


def _commit(entry: Entry, position: int, changes: list[Change]) -> Commit:
    moment = entry.moment
    return Commit(
        hash=entry.hash,
        parents=(position - 1,) if position else (),
        time=None if moment is None else int(moment.timestamp()),
        name=entry.name,
        email=entry.email,
        message="\n".join(entry.message),
        changes=changes,
    )


def _inheritance(commits: Commits, copies: list[Copy], lineage: Lineage) -> list[Bequest]:
    if not copies and not lineage.forks:
        return []
    ledger = Ledger(commits, lineage)
    origins = fork_origins(ledger, lineage)
    for copy in copies:
        heir, source = (
            int(ledger.files[ledger.first_rows[position] + offset])
            for position, offset in (copy.place, copy.source_place)
        )
        position, _ = copy.place
        rows = ledger.rows_of_file(source)
        past = rows[ledger.positions[rows] < position]
        origins.append(Origin(heir, source, position, past, copy.share))
    return bequests(ledger, origins)
