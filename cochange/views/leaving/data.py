"""What view.js reads. A file and a person are known by their place in their lists."""

from __future__ import annotations

from collections.abc import Sequence

import pandas as pd

from cochange.analysis.people.knowledge import known_files
from cochange.common.escaping import printable
from cochange.common.grouping import aggregated
from cochange.common.membership import is_among
from cochange.history import History

FIELDS = ("without",)
MOST_SHARES = 150_000  # about 2 MB. Beyond them the quietest files are cut, and the view says so.


def leaving_data(history: History, *, first: Sequence[str], code: pd.Index) -> dict[str, object]:
    """Everyone's share of each file, the busiest file and its largest share first.

    ``first`` are the people to begin with, and ``code`` the paths of the source files.
    """
    rows = known_files(history)
    every_file = aggregated(
        rows.groupby("file"),
        path=("path", "first"),
        commits=("of_all", "first"),
        people=("author", "size"),
    ).sort_values(["commits", "path"], ascending=[False, True])
    files = every_file[every_file["people"].cumsum() <= MOST_SHARES]
    rows = rows[rows["file"].isin(files.index)]
    people = aggregated(
        rows.groupby("author"), active=("active", "first"), credit=("credit", "sum")
    ).sort_values(["active", "credit"], ascending=False, kind="stable")
    shares: dict[int, list[tuple[int, float, int]]] = {file: [] for file in files.index}
    rows = rows.assign(person=people.index.get_indexer(rows["author"]))
    columns = (rows[name].tolist() for name in ("file", "person", "share", "knows"))
    for file, person, share, knows in zip(*columns, strict=True):
        shares[file].append((person, round(share, 4), int(knows)))
    return {
        "paths": [printable(path) for path in files["path"].tolist()],
        "commits": files["commits"].tolist(),
        "isCode": is_among(files["path"], code).astype(int).tolist(),
        "shares": list(shares.values()),
        "people": [printable(name) for name in people.index.tolist()],
        "active": people["active"].astype(int).tolist(),
        "first": [printable(name) for name in first],
        "files": len(every_file),
    }
