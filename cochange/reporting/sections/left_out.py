"""What each file and commit was taken for, so that the reader can check and correct it."""

from __future__ import annotations

import pandas as pd

from cochange.analysis.inventory import commits
from cochange.classify.roles import SET_ASIDE
from cochange.common.pages.section import Section
from cochange.common.pages.tables import COUNT, DATE, PATH, TEXT, Column, Table
from cochange.reporting.columns import FILE
from cochange.reporting.subject import Review

_TEMPLATE = """\
<h2>What was left out</h2>
<p>The findings are about source code alone. Chores, such as releases and formatting, add no heat \
and make nobody active. If something here is wrong, correct it in a <code>cochange.toml</code> at \
the top of the repository.</p>
{{ show.notes(filtered_out) }}
<h3>Files that are not source code</h3>
{{ show.table(tables.roles) }}
{{ show.table(tables.other_files) }}
<h3>Commits that are chores</h3>
{{ show.table(tables.chores) }}
"""
_ROLE = Column("role", "Role", TEXT)
_WHY = Column("reason", "Why", TEXT)
_ROLE_COLUMNS = [_ROLE, Column("files", "Files", COUNT), Column("use", "Counts in", TEXT)]
_CHORE_COLUMNS = [
    Column("short_hash", "Commit", PATH),
    Column("time", "Date", DATE),
    Column("subject", "Subject", TEXT),
    Column("kind", "Kind", TEXT),
    _WHY,
]
_HASH_DIGITS = 10


class LeftOut(Section[Review]):
    id = "left-out"
    title = "Left out"
    template = _TEMPLATE
    is_apart = True

    def tables(self) -> list[Table]:
        files = self.subject.files
        judged = commits(self.subject.history)
        chores = judged[judged["chore"]].drop(columns=["chore", "commit"])
        shown_chores = chores.assign(short_hash=chores["hash"].str[:_HASH_DIGITS])
        others = files[files["role"] != "code"]
        return [
            Table("files", files.drop(columns="file")),
            Table("roles", _roles(files), _ROLE_COLUMNS, saved=False),
            Table("other_files", others, [FILE, _ROLE, _WHY], saved=False, link_to="files"),
            Table("chores", shown_chores, _CHORE_COLUMNS),
        ]

    def values(self) -> dict[str, object]:
        return {"filtered_out": self.subject.filtered_out}


def _roles(files: pd.DataFrame) -> pd.DataFrame:
    """How many files have each role, and what they count in."""
    table = files["role"].value_counts().rename("files").reset_index()
    return table.assign(use=table["role"].map(_use_of))


def _use_of(role: str) -> str:
    if role == "code":
        return "the findings, the map and all tables"
    if role in SET_ASIDE:
        return "neither the findings, the map nor the hotspots"
    return "the map and all tables"
