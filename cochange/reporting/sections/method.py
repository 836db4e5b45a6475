"""How the review counts, and how well this history predicts itself."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property

import pandas as pd

from cochange.analysis.prediction.backtest import backtest
from cochange.common.notes import collected, pass_on
from cochange.common.pages.findings import Code, Finding, Part
from cochange.common.pages.section import Section
from cochange.common.pages.tables import TEXT, Column, Table
from cochange.common.wording import option
from cochange.history import History
from cochange.reporting.columns import COMMITS
from cochange.reporting.subject import Options, Review

_TEMPLATE = """\
<h2>Method</h2>
<p>Files are followed through renames along the commit graph. Merges and pure renames count for \
nothing, and deleted files are hidden. A pair needs {{ min_shared }} shared commits\
{% if max_files %} of at most {{ max_files }} files{% endif %}. Findings on files, q-values, \
status, heat and trends count changes: a pull request is one, as large as all its commits \
together, and a cherry-pick, a backport or a revert is none. Hotspots and ownership count commits \
of any size. Ownership is the share of \
commits, split among co-authors, and says nothing about the quality of anyone's work. "The last \
year" is the 365 days up to the history's last commit, without chores.</p>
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

_BACKTEST_QUERIES = 80


class Method(Section[Review]):
    id = "method"
    title = "Method"
    template = _TEMPLATE

    _wait_for_backtest: Callable[[], pd.DataFrame]

    def start_work(self) -> None:
        self._wait_for_backtest = self.subject.begin(_quick_backtest)

    @cached_property
    def backtest(self) -> pd.DataFrame:
        return self._wait_for_backtest()

    def tables(self) -> list[Table]:
        return [
            Table("aliases", _merged_aliases(self.subject.history), _ALIAS_COLUMNS),
            Table("backtest", self.backtest),
        ]

    def findings(self) -> list[Finding]:
        if self.backtest.empty:
            return []
        ours = self.backtest.set_index("method").loc["cochange"]
        statement = (
            f"In {ours['queries']:,.0f} past commits with some files hidden, the history put "
            f"one of those among its first three guesses {ours['hit_at_3']:.0%} of the time "
            f"(95% interval {ours['hit_low']:.0%} to {ours['hit_high']:.0%})."
        )
        advice: list[Part] = [
            "Run ",
            Code("cochange check"),
            " on a branch to see what it may have forgotten.",
        ]
        return [Finding("Prediction", [statement], rank=80, advice=advice)]

    def values(self) -> dict[str, object]:
        return {
            "min_shared": self.subject.options.min_shared,
            "max_files": self.subject.options.max_files,
        }


def _quick_backtest(history: History, options: Options) -> pd.DataFrame:
    """A backtest with few queries and without the files' contents, which would take long."""
    with collected() as notes:
        table = backtest(
            history, queries=_BACKTEST_QUERIES, max_files=options.max_files, contents=False
        )
    # The finding says how many commits were asked about, and a report has no option for more.
    pass_on(one for one in notes if option("queries", 0) not in one.text)
    return table


def _merged_aliases(history: History) -> pd.DataFrame:
    """The names and addresses of those authors who have more than one."""
    authors = history.credits["author"].unique()
    aliases = history.aliases[history.aliases["author"].isin(authors)]
    return aliases[aliases["author"].duplicated(keep=False)]
