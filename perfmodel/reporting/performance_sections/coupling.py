"""The files that change along with those that lose time."""

from __future__ import annotations

from functools import cached_property, partial

import pandas as pd

from cochange.common.defaults import MAX_FILES
from cochange.common.pages.figures import Sketch
from cochange.common.pages.findings import Finding, Part
from cochange.common.pages.section import Section
from cochange.common.pages.tables import COUNT, PERCENT, Column, Table
from perfmodel.link.people import MIN_CONFIDENCE, partners
from perfmodel.plot.drawings.lost_time import draw_lost_time
from perfmodel.reporting.look import file_column, file_part
from perfmodel.reporting.performance_subject import FILES_TOLD, Performance

_TEMPLATE = """\
<h2>What changes along with that code</h2>
<p>A fix in one of these files is likely to touch its partners too.</p>
{{ show.figure(figures.lost_time_graph) }}
{{ show.table(tables.partners) }}
"""
_CAPTION = (
    "The coupling graph around the files that lose most time. A circle's area is lost time. "
    "A line's width is the share of the file's commits that the partner is in; "
    f"it is blue from {MIN_CONFIDENCE:.0%} up."
)
_NO_PARTNERS = f"No file is in {MIN_CONFIDENCE:.0%} of these files' commits, beyond chance."
_COLUMNS = [
    file_column(has_review=True),
    file_column("partner", "Partner", has_review=True),
    Column("shared", "Shared commits", COUNT),
    Column(
        "commits",
        "The file's commits",
        COUNT,
        f"Of up to {MAX_FILES} files. Larger ones are sweeps and say nothing of coupling, so this "
        "can be less than all the file's commits.",
    ),
    Column("confidence", "Share", PERCENT),
]


class Coupling(Section[Performance]):
    id = "coupling"
    title = "What changes along"
    template = _TEMPLATE

    def applies(self) -> bool:
        return self.subject.has_code_and_history

    def is_shown(self) -> bool:
        return self.subject.reaches_owners

    @cached_property
    def partners(self) -> pd.DataFrame:
        return partners(self.subject.repository, self.subject.code.links["path"])

    def figures(self) -> list[Sketch]:
        draw = partial(draw_lost_time, self.subject.code.links, self.subject.repository)
        return [Sketch("lost_time_graph", draw, _CAPTION, is_narrow=True)]

    def tables(self) -> list[Table]:
        return [Table("partners", self.partners, _COLUMNS, if_empty=_NO_PARTNERS)]

    def findings(self) -> list[Finding]:
        leading = self.subject.code.ranked_files[["path"]].head(FILES_TOLD)
        pairs = leading.merge(self.partners)
        if pairs.empty:
            return []
        surest = next(pairs.sort_values("confidence", ascending=False, kind="stable").itertuples())
        parts: list[Part] = [
            f"{surest.shared:,} of the {surest.commits:,} commits to ",
            file_part(surest.path, has_review=True),
            " also change ",
            file_part(surest.partner, has_review=True),
            f", not counting commits of over {MAX_FILES} files.",
        ]
        return [Finding("Changes along", parts, rank=50)]
