"""Which commit last changed each line, by git blame at the revision.

White space and the commits in .git-blame-ignore-revs are looked through. One git runs on each core.
"""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed

import pandas as pd

from cochange.common.process.other_core import cores
from cochange.common.progress import progress
from cochange.common.schemas import make_table
from cochange.common.textfiles import to_text
from cochange.git.cache import digest, store_of
from cochange.git.repository import GitFailed, Objects
from cochange.git.snapshot import objects_of, tree_of
from cochange.history import History, Source

_HUNK = re.compile(rb"(?m)^([0-9a-f]{40,64}) \d+ (\d+) (\d+)$")
_FOLLOW_MOVES = ("-M", "-C")
_TOPIC = "blame"
Hunk = tuple[str, int, int]  # the commit, the first line, and how many lines


def _ignored_commits(objects: Objects) -> bytes:
    """The hashes in the revision's .git-blame-ignore-revs, one a line. git refuses other text."""
    try:
        listing = objects.run("cat-file", "blob", f"{objects.revision}:.git-blame-ignore-revs")
    except GitFailed:
        return b""
    whole_hash = rb"(?m)^\W*?([0-9a-f]{%d})\b" % len(objects.revision)
    hashes = re.findall(whole_hash, re.sub(rb"#.*", b"", to_text(listing).lower().encode()))
    return b"".join(commit + b"\n" for commit in hashes)


def _blame_each(
    objects: Objects, ignored: bytes, jobs: Mapping[str, tuple[bytes, Sequence[str]]]
) -> Iterator[tuple[str, list[Hunk]]]:
    """The hunks of each job (git's path and further flags) as it ends. A failed one is left out."""
    listing = objects.folder / "ignored-revisions"
    listing.write_bytes(ignored)
    command = ("blame", "--incremental", "-w", f"--ignore-revs-file={listing}")
    pool = ThreadPoolExecutor(cores())
    try:
        running = {
            pool.submit(objects.run, *command, *flags, objects.revision, "--", raw): path
            for path, (raw, flags) in jobs.items()
        }
        finished = as_completed(running)
        for job in progress(finished, what="Running git blame", unit="files", total=len(running)):
            try:
                hunks = _HUNK.findall(job.result())
            except GitFailed:  # a partial clone lacks earlier versions
                continue
            yield running[job], [(c.decode(), int(first), int(n)) for c, first, n in hunks]
    finally:
        pool.shutdown(cancel_futures=True)


def last_commits(
    history: History, wanted: Mapping[str, Sequence[range]], also_ignored: Sequence[str] = ()
) -> pd.DataFrame:
    """path, line and hash for these lines, looking through the commits ``also_ignored`` too."""
    rows: list[tuple[str, int, str]] = []
    for source in history.provenance.sources:
        with objects_of(source) as objects:
            jobs = {
                path: (raw, [f"-L{span.start},{span.stop - 1}" for span in wanted[path]])
                for path, (raw, _, _) in tree_of(source, objects).items()
                if wanted.get(path)
            }
            more = [f"{commit}\n" for commit in also_ignored if len(commit) == len(source.revision)]
            ignored = _ignored_commits(objects) + "".join(more).encode()
            for path, hunks in _blame_each(objects, ignored, jobs):
                for commit, first, count in hunks:
                    rows += [(path, line, commit) for line in range(first, first + count)]
    schema = {"path": "str", "line": "int64", "hash": "str"}
    return make_table(schema, pd.DataFrame(sorted(rows), columns=list(schema)))


def surviving_lines(source: Source, pasts: Mapping[str, str]) -> dict[str, dict[str, int]]:
    """Path → commit → lines, following lines that moved within and between files.

    ``pasts`` gives each path a text that changes whenever its history does. A file is blamed again
    only if that or its contents have changed.
    """
    store = store_of(source.location, cache=source.cached)
    known = store.answers(_TOPIC)
    with objects_of(source) as objects:
        ignored = _ignored_commits(objects)
        shallow = objects.folder / "shallow"
        setting = digest(ignored, shallow.exists() and shallow.read_bytes(), objects.run("version"))
        keys, jobs = {}, {}
        for path, (raw, _, blob) in tree_of(source, objects).items():
            if path in pasts:
                keys[path] = digest(setting, raw, blob, pasts[path]).encode()
                if keys[path] not in known:
                    jobs[path] = (raw, _FOLLOW_MOVES)
        fresh = {}
        try:
            for path, hunks in _blame_each(objects, ignored, jobs):
                lines: Counter[str] = Counter()
                for commit, _, count in hunks:
                    lines[commit] += count
                fresh[keys[path]] = json.dumps(lines).encode()
        finally:  # an interrupted run keeps what it has
            store.add(_TOPIC, fresh)
    known |= fresh
    return {path: json.loads(known[key]) for path, key in keys.items() if key in known}
