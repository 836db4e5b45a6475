"""Whether the owners that CODEOWNERS declares are the people who do the work."""

from __future__ import annotations

from functools import cached_property

import pandas as pd

from cochange.analysis.people.codeowners import audit
from cochange.analysis.people.declarations import Declaration, declarations
from cochange.analysis.recency import RECENT_DAYS, ages
from cochange.common.pages.findings import Code, Finding, Part, listed
from cochange.common.pages.section import Section
from cochange.common.pages.tables import COUNT, PATH, PERCENT, TEXT, Column, Table
from cochange.common.wording import counted
from cochange.reporting.subject import Review
from cochange.reporting.weights import BREACH, NEWS, RISK, weigh

_TEMPLATE = """\
<h2>Are the declared owners the real ones?</h2>
<p>The rules of CODEOWNERS, and the folders that have none, against the work of the last year: \
{{ counts }}. An approval that was given only on the host leaves no trace in git.</p>
{{ show.table(tables.codeowners) }}
"""
_COLUMNS = [
    Column("pattern", "Pattern", PATH),
    Column("declared", "Declared", TEXT),
    Column("files", "Files", COUNT),
    Column("recent_changes", "Changes last year", COUNT),
    Column(
        "declared_share",
        "With an owner",
        PERCENT,
        "the changes that a declared owner wrote, reviewed or merged.",
    ),
    Column("status", "Status", TEXT),
    Column("reason", "Why", TEXT),
    Column("main_authors", "Main authors", TEXT),
    Column("suggestion", "Suggested line", PATH),
]
_FEWEST_CHANGES = 5
_LEAST_COVERED = 0.5  # of the work; a file that covers less is meant to guard a few places only
_MOST_NAMED = 3


class CodeOwners(Section[Review]):
    id = "codeowners"
    title = "Code owners"
    template = _TEMPLATE

    @cached_property
    def declarations(self) -> list[Declaration]:
        return declarations(self.subject.history)

    @cached_property
    def rules(self) -> pd.DataFrame:
        return audit(self.subject.history, self.declarations)

    def applies(self) -> bool:
        return bool(self.declarations)

    def tables(self) -> list[Table]:
        return [Table("codeowners", self.rules, _COLUMNS)]

    def findings(self) -> list[Finding]:
        absent = _stale_rule(self.rules) or ([] if self._is_tended else _gone_owners(self.rules))
        return [*absent, *_unowned_code(self.rules), *_idle_rules(self.rules)]

    @property
    def _is_tended(self) -> bool:
        """Whether the file was edited in the last year, so that its names were lately chosen."""
        history = self.subject.history
        recent = history.changes[ages(history)[history.changes["commit"]] < RECENT_DAYS]
        return bool(recent["path"].str.endswith("CODEOWNERS").any())

    def values(self) -> dict[str, object]:
        counts = self.rules["status"].value_counts(sort=False)
        return {"counts": ", ".join(f"{count:,} {status}" for status, count in counts.items())}


def _some(names: list[str]) -> list[Part]:
    parts: list[Part] = [Code(name) for name in names[:_MOST_NAMED]]
    if len(names) > len(parts):
        parts.append(f"{len(names) - len(parts):,} more")
    return listed(parts, before_last=" and ")


def _suggesting(rule: pd.Series, otherwise: str) -> list[Part]:
    """It names people, and not the suggested line, in which a page masks their addresses."""
    authors = rule["main_authors"]
    return [
        otherwise
        if pd.isna(authors)
        else f"Sweeps aside, the most changes there came from {authors}."
    ]


def _stale_rule(rules: pd.DataFrame) -> list[Finding]:
    """The busiest one."""
    stale = rules[(rules["status"] == "stale") & (rules["recent_changes"] > 0)]
    if stale.empty:
        return []
    rule = stale.iloc[0]
    changes = rule["recent_changes"]
    have_gone = rule["gone"] == rule["declared"]
    parts = [Code(rule["pattern"]), " belongs to ", *_some(rule["declared"].split())]
    if have_gone:
        parts.append(", of whom git shows no commit, review or merge in the last year. ")
        parts.append(f"It had {counted(changes, 'change')} in that time.")
    else:
        theirs = round(rule["declared_share"] * changes)
        parts.append(f", who wrote, reviewed or merged {theirs:,} of its {changes:,} changes ")
        parts.append("in the last year, as far as git shows.")
    if others := int((rules["status"] == "stale").sum()) - 1:
        parts.append(f" The table calls {counted(others, 'other rule')} stale.")
    advice = _suggesting(rule, "Ask who reviews it today.")
    weight = weigh(BREACH if have_gone else RISK, changes)
    return [Finding("Stale owner", parts, rank=35, advice=advice, weight=weight)]


def _gone_owners(rules: pd.DataFrame) -> list[Finding]:
    """Those who have gone from rules that others uphold."""
    with_gone = rules[rules["gone"].notna()]
    if with_gone.empty:
        return []
    gone = list(dict.fromkeys(" ".join(with_gone["gone"]).split()))
    parts = [
        f"CODEOWNERS still names, in {counted(len(with_gone), 'rule')}, ",
        *_some(gone),
        ", of whom git shows no commit, review or merge in the last year.",
    ]
    advice = ["Ask whether they still review."]
    weight = weigh(NEWS, with_gone["recent_changes"].max())
    return [Finding("Stale owner", parts, rank=70, advice=advice, weight=weight)]


def _unowned_code(rules: pd.DataFrame) -> list[Finding]:
    unowned = rules[rules["line"].isna()].sort_values(
        "code_changes", ascending=False, kind="stable"
    )
    is_meant_to_cover = unowned["code_changes"].sum() < _LEAST_COVERED * rules["code_changes"].sum()
    if unowned.empty or unowned["code_changes"].iloc[0] < _FEWEST_CHANGES or not is_meant_to_cover:
        return []
    folder = unowned.iloc[0]
    parts: list[Part] = [
        f"No rule of CODEOWNERS covers {counted(folder['files'], 'file')} in ",
        Code(folder["pattern"]),
        f", whose code had {counted(folder['code_changes'], 'change')} in the last year.",
    ]
    weight = weigh(RISK, folder["code_changes"])
    advice = _suggesting(folder, "Give it an owner.")
    return [Finding("No owner", parts, rank=55, advice=advice, weight=weight)]


def _idle_rules(rules: pd.DataFrame) -> list[Finding]:
    has_twin = (rules["pattern"] + "/").isin(rules["pattern"])  # written both ways, to be safe
    unused = rules[(rules["status"] == "unused") & ~has_twin]
    if unused.empty:
        return []
    parts = [
        f"In CODEOWNERS, nobody is ever asked on account of {counted(len(unused), 'rule')}: ",
        *_some(unused["pattern"].tolist()),
        ".",
    ]
    advice = ["Mend or remove them; the table says why each has no effect."]
    return [Finding("Unused rule", parts, rank=75, advice=advice, weight=weigh(RISK, len(unused)))]
