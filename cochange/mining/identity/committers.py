"""Who applied each commit. A History holds only who wrote it."""

from __future__ import annotations

import pandas as pd

from cochange.common.schemas import make_table
from cochange.git.cache import remembered
from cochange.git.repository import decode
from cochange.git.snapshot import objects_of
from cochange.history import REVIEWS, History
from cochange.mining.identity.people import recognize

_LOG = ("log", "--no-walk", "--stdin", "--ignore-missing", "--format=%H%x00%cn%x00%ce")


def committers(history: History, commits: pd.Series) -> pd.DataFrame:
    """commit and author, for those of the commits whose committer is a known person.

    That is who merged by rebasing. It is empty without the repository.
    """
    if not history.has_contents or commits.empty:
        return make_table(REVIEWS)
    hashes = history.commits["hash"].take(commits).tolist()
    rows = remembered(history, "committers", hashes, lambda: _read(history, hashes))
    numbers = dict(zip(hashes, commits.tolist(), strict=True))
    people = recognize(history.aliases, [(name, email) for _, name, email in rows])
    table = pd.DataFrame({"commit": [numbers[name] for name, *_ in rows], "author": people})
    return make_table(REVIEWS, table.dropna())


def _read(history: History, hashes: list[str]) -> list[list[str]]:
    rows = []
    for source in history.provenance.sources:
        with objects_of(source) as objects:
            printed = objects.run(*_LOG, input="".join(f"{name}\n" for name in hashes).encode())
        rows += [decode(line).split("\0") for line in printed.split(b"\n") if line]
    return rows
