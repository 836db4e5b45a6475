"""Which commit last changed each line, by git blame at the revision."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

import pandas as pd

from cochange.common.progress import progress
from cochange.history import History
from cochange.mining.git.repository import GitFailed, Objects
from cochange.mining.git.snapshot import objects_of, tree_of

_HUNK = re.compile(rb"(?m)^([0-9a-f]{40,64}) \d+ (\d+) (\d+)$")
_BLAMES_AT_ONCE = 4


def _blame_file(
    objects: Objects, path: bytes, spans: Sequence[range], ignore_flag: str
) -> list[tuple[int, str]]:
    """(line, commit) for each line in the spans."""
    ranges = [f"-L{span.start},{span.stop - 1}" for span in spans]
    flags = ["--incremental", "-w", ignore_flag, *ranges]
    try:
        output = objects.run("blame", *flags, objects.revision, "--", path)
    except GitFailed:  # a partial clone lacks earlier versions
        return []
    return [
        (line, commit.decode())
        for commit, first, count in _HUNK.findall(output)
        for line in range(int(first), int(first) + int(count))
    ]


def last_commits(history: History, wanted: Mapping[str, Sequence[range]]) -> pd.DataFrame:
    """path, line, hash for these lines, looking through white space and ignored revisions."""
    commits = history.commits
    rows: list[tuple[str, int, str]] = []
    for source in history.provenance.sources:
        with objects_of(source) as objects, ThreadPoolExecutor(_BLAMES_AT_ONCE) as pool:
            skipped = commits.loc[
                commits["ignored"] & (commits["repository"] == source.name), "hash"
            ]
            listing = objects.folder / "ignored-revisions"
            listing.write_bytes("".join(f"{commit}\n" for commit in skipped).encode())
            ignore_flag = f"--ignore-revs-file={listing}"
            jobs = {
                path: pool.submit(_blame_file, objects, raw, wanted[path], ignore_flag)
                for path, (raw, _, _) in tree_of(source, objects).items()
                if wanted.get(path)
            }
            for path, job in progress(jobs.items(), what="Running git blame", unit="files"):
                rows += [(path, line, commit) for line, commit in job.result()]
    table = pd.DataFrame(rows, columns=["path", "line", "hash"])
    return table.astype({"path": "str", "line": "int64", "hash": "str"})
