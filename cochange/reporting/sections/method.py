"""How the review counts."""

from __future__ import annotations

import pandas as pd

from cochange.common.membership import is_among
from cochange.common.pages.section import Section
from cochange.common.pages.tables import TEXT, Column, Table
from cochange.history import History
from cochange.reporting.columns import COMMITS
from cochange.reporting.subject import Review

_TEMPLATE = """\
<h2>Method</h2>
<p>Files are followed through renames along the commit graph. Merges and pure renames count for \
nothing, and deleted files are hidden. A pair needs {{ min_shared }} shared commits\
{% if max_files %} of at most {{ max_files }} files{% endif %}. The findings, q-values, \
status, heat and trends count changes: a pull request is one, as large as all its commits \
together, and a cherry-pick, a backport or a revert is none. Hotspots count commits of any size. \
Ownership is the share of those that people made, split among co-authors, and says nothing about \
the quality of anyone's work. "The last year" is the 365 days up to the history's last commit, \
without chores. Dates are those of writing, in UTC.</p>
{% if tables.aliases.length %}
<h3>Names and addresses that were taken for one person</h3>
{{ show.table(tables.aliases) }}
{% endif %}
"""
_ALIAS_COLUMNS = [
    Column("author", "Person", TEXT),
    Column("name", "Name in commits", TEXT),
    Column("email", "Address", TEXT),
    COMMITS,
    Column("reason", "Why", TEXT),
]


class Method(Section[Review]):
    id = "method"
    title = "Method"
    template = _TEMPLATE
    is_apart = True

    def tables(self) -> list[Table]:
        return [Table("aliases", _merged_aliases(self.subject.history), _ALIAS_COLUMNS)]

    def values(self) -> dict[str, object]:
        return {
            "min_shared": self.subject.options.min_shared,
            "max_files": self.subject.options.max_files,
        }


def _merged_aliases(history: History) -> pd.DataFrame:
    """The names and addresses of those authors who have more than one."""
    authors = history.credits["author"].unique()
    aliases = history.aliases[is_among(history.aliases["author"], authors)]
    return aliases[aliases["author"].duplicated(keep=False)]
