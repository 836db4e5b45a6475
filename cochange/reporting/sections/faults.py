"""Where fixes land, where their causes were written, and how long faults lived."""

from __future__ import annotations

from functools import cached_property

import pandas as pd

from cochange.analysis.faults import lives
from cochange.analysis.faults.places import YEARS, fixes_by_place, work_on_code
from cochange.common.pages.findings import Finding, Part, listed
from cochange.common.pages.section import Section
from cochange.common.pages.tables import COUNT, PATH, PERCENT, TEXT, Column, Form, Table
from cochange.common.wording import counted
from cochange.reporting.columns import FILE, file_link
from cochange.reporting.faulty_folder import faulty_folder
from cochange.reporting.recent_work import PLAINLY_A_FIX, SOME_FIXES, RecentWork
from cochange.reporting.recurring import recurring_faults
from cochange.reporting.subject import Review
from cochange.reporting.untested import untested_fixes
from cochange.reporting.weights import COST, weigh
from cochange.reshape.components import component_names

_TEMPLATE = """\
<h2>Where faults come from</h2>
{% if tables.fixes_by_file.length %}
<p>The fixes to source code in the last {{ years }} years. Large and busy code gets more fixes as \
a matter of course. So code stands out only with twice what its size and its other changes \
explain, and more than chance would give.</p>
{{ show.table(tables.fixes_by_file) }}
<h3>Modules</h3>
{{ show.table(tables.fixes_by_module) }}
<h3>Is it rising?</h3>
<p>{{ trends }}</p>
{{ show.table(tables.fixes_by_year) }}
<p class="caption">{{ coverage }}</p>
{% else %}
<p>No commit to source code in the last {{ years }} years is known to be a fix, so nothing was \
checked. <code>[fixes]</code> in <code>cochange.toml</code> can say which commits are.</p>
{% endif %}
"""
_WHOLE = Form("{:,.0f}".format)
_FIXES = Column("fixes", "Fixes", COUNT)
_LIVED = Column("median_days", "Days lived", _WHOLE)
_PLACE_COLUMNS = [
    _FIXES,
    Column("expected", "Expected", Form("{:,.1f}".format)),
    Column("stands_out", "Stands out", TEXT),
    Column("changes", "Other changes", COUNT),
    Column("lines", "Lines", COUNT),
    Column("written_share", "Faults written here", PERCENT),
    _LIVED,
]
_MEANINGS = {
    "expected": "the fixes of other code in this project that is as large and as busy.",
    "written_share": "its share of the bugs whose cause is known, wherever they were fixed.",
    "median_days": "the median time from the cause to the fix.",
}
_FILE_COLUMNS = [FILE, *(c._replace(meaning=_MEANINGS.get(c.name, "")) for c in _PLACE_COLUMNS)]
_YEAR_COLUMNS = [
    Column("period", "Period", TEXT),
    Column("changes", "Changes to code", COUNT),
    _FIXES,
    Column("fix_share", "Share", PERCENT),
    Column("causes", "Causes found", COUNT),
    _LIVED,
]
_PERIODS = ("The last year", "The year before", "Two years before")
_FILES_NAMED = 3
_LEAST_FIX_SHARE = 1 / 4
_ADVICE = "Read those fixes for what they have in common, and test for that."


class Faults(Section[Review]):
    id = "faults"
    title = "Faults"
    template = _TEMPLATE
    is_apart = True

    def applies(self) -> bool:
        facts = self.subject.history.provenance
        return facts.unit == "file" and not facts.grouped

    @cached_property
    def work(self) -> pd.DataFrame:
        return work_on_code(self.subject.history, self.subject.options.max_files)

    @cached_property
    def faults(self) -> pd.DataFrame:
        return lives.faults_of(self.subject.history, self.work)

    @cached_property
    def files(self) -> pd.DataFrame:
        return self._by_place(self.subject.history.files["path"], "path")

    @cached_property
    def years(self) -> pd.DataFrame:
        return lives.by_year(self.work, self.faults)

    def _by_place(self, places: pd.Series, name: str) -> pd.DataFrame:
        table = fixes_by_place(self.subject.history, self.work, places)
        table = table.join(lives.written_in(self.faults, places))
        table = table[(table["fixes"] > 0) | table["written_share"].notna()]
        if self.faults["file"].notna().any():
            table = table.fillna({"written_share": 0})
        table = table.rename_axis(name).reset_index()
        return table.sort_values(["stands_out", "fixes", name], ascending=[False, False, True])

    def tables(self) -> list[Table]:
        paths = self.subject.history.files["path"]
        names = pd.Series(component_names(paths, **self.subject.options.modules), dtype="str")
        module_columns = [Column("module", "Module", PATH), *_PLACE_COLUMNS]
        years = self.years.rename(index=dict(enumerate(_PERIODS))).rename_axis("period")
        return [
            Table("fixes_by_file", self.files, _FILE_COLUMNS, limit=10),
            Table("fixes_by_module", self._by_place(names, "module"), module_columns, limit=10),
            Table("fixes_by_year", years.reset_index(), _YEAR_COLUMNS),
        ]

    def _keeps_failing(self, path: str) -> bool:
        paths = self.subject.history.files["path"].to_numpy()[self.work["file"]]
        fixes = self.work["first"][self.work["is_fix"] & (paths == path)]
        centred = self.subject.last_years.fixes(path)  # the others only pass through it
        return 2 * len(centred) >= len(fixes) and self.subject.last_year.goes_on(fixes.tolist())

    def findings(self) -> list[Finding]:
        review = self.subject
        places = [*self._most_faulty(), *faulty_folder(review)]
        return [*places, *recurring_faults(review), *untested_fixes(review)]

    def _most_faulty(self) -> list[Finding]:
        files = self.subject.about_code(self.files[self.files["stands_out"]])
        files = files.loc[list(map(self._keeps_failing, files["path"]))].head(_FILES_NAMED)
        if files.empty:
            review = self.subject
            return _most_fixed(review, review.last_year) or _most_fixed(review, review.last_years)
        first = files.iloc[0]
        parts: list[Part] = [
            f"By their messages, {first['fixes']:,} of the {first['fixes'] + first['changes']:,} "
            "changes to ",
            file_link(first["path"]),
            f" in {YEARS} years were fixes. Its size and its other changes explain about "
            f"{max(first['expected'], 1):,.0f}.",
        ]
        if others := [file_link(path) for path in files["path"].iloc[1:]]:
            parts += [" Also beyond their share: ", *listed(others, before_last=" and "), "."]
        weight = weigh(COST, first["recent_fixes"])
        return [Finding("Faults", parts, rank=30, advice=[_ADVICE], weight=weight)]

    def values(self) -> dict[str, object]:
        return {"years": YEARS, "trends": self._trends(), "coverage": self._coverage()}

    def _trends(self) -> str:
        share = lives.direction(self.years["fixes"], self.years["changes"])
        if share is None:
            return "There are no two years to compare."
        text = f"Against the year before, the share of fixes is {share}"
        if ages := lives.direction_of_lives(self.faults):
            text += f", and the time that faults live is {ages}"
        return (
            f"{text}. Steady means that the difference could be chance. The share also moves with "
            "how commits are worded, and faults grow older as the code does."
        )

    def _coverage(self) -> str:
        fixes = counted(len(self.faults), "bug fix", "bug fixes")
        sample = "a sample of " if len(self.faults) == lives.MOST_FIXES else ""
        text = f"A cause was found for {self.faults['cause'].count():,} of {sample}{fixes}."
        history = self.subject.history
        if history.has_contents or len(history.causes):
            return (
                f"{text} Where the message names none it is traced, and right 5 to 7 times in 10."
            )
        return f"{text} Only those that a message names are known, since tracing needs the files."


def _most_fixed(review: Review, work: RecentWork) -> list[Finding]:
    """The complex file that keeps needing most fixes, but for the hotspot, which is told."""
    code = review.hot_code[review.is_complex(review.hot_code)]["path"]
    fewest, told = SOME_FIXES + work.years - 1, review.busy_code["path"].head(1).tolist()
    others = [
        path for path in code.tolist() if len(work.fixes(path)) >= fewest and path not in told
    ]
    for path in sorted(others, key=lambda path: -work.trouble(work.fixes(path))):
        fixes, changes = work.fixes(path), work.changes_by_path[path]
        is_much = len(fixes) >= _LEAST_FIX_SHARE * changes
        if is_much and work.is_lasting(work.occasions(sorted(fixes)), at_least=fewest):
            parts: list[Part] = [
                file_link(path),
                f" keeps needing fixes: by their messages, at least {len(fixes):,} of its "
                f"{changes:,} changes in {work.period}, such as ",
                *work.such_as(fixes, surest=PLAINLY_A_FIX),
                ".",
            ]
            weight = weigh(COST, work.count_of_last_year(fixes))
            return [Finding("Fixes", parts, advice=[_ADVICE], weight=weight)]
    return []
