"""Whether the modules match the groups of files that change together."""

from __future__ import annotations

import math
from functools import cached_property, partial

import pandas as pd

from cochange.analysis.coupling.clusters import cluster_summary, folder_agreement
from cochange.analysis.coupling.modules import hubs, misplaced, structure_matrix
from cochange.analysis.recency import ages
from cochange.common.pages.figures import Sketch
from cochange.common.pages.findings import Finding
from cochange.common.pages.section import Section
from cochange.common.pages.tables import COUNT, PATH, PERCENT, Column, Form, Table
from cochange.derived import subset
from cochange.plot.layout import named_clusters
from cochange.plot.structure import draw_matrix
from cochange.reporting.columns import COMMITS, FILE, FILE_PATH, PAIRED_COMMITS
from cochange.reporting.ripple import ripple
from cochange.reporting.subject import Review

_TEMPLATE = """\
<h2>Do the folders match how we work?</h2>
<p>{{ agreement }}</p>
{{ show.figure(figures.structure_matrix) }}
<h3>Clusters</h3>
{{ show.table(tables.cluster_summary) }}
<h3>Source files that change with another module more than with their own</h3>
<p>In the last two years, without chores.</p>
{{ show.table(tables.misplaced) }}
<h3>Hubs</h3>
{{ show.table(tables.hubs) }}
"""
_CLUSTER_COLUMNS = [
    Column("name", "Cluster", Form(str, "path", link="#cluster=")),
    Column("files", "Files", COUNT),
    Column("modules", "Modules", COUNT),
    Column("module", "Main module", PATH),
    Column("module_share", "Files in it", PERCENT),
    Column("busiest", "Busiest file", FILE_PATH),
]
_MISPLACED_COLUMNS = [
    FILE,
    COMMITS._replace(heading="Commits in two years"),
    Column("with_own", "With its own module", COUNT),
    Column("other_module", "Other module", PATH),
    Column("with_other", "With that one", COUNT),
    Column("changes_with_other", "In changes", COUNT),
]
_HUB_COLUMNS = [
    FILE,
    Column("partners", "Significant partners", COUNT),
    Column("modules", "In modules", COUNT),
    PAIRED_COMMITS,
]

_CLOSE_AGREEMENT = 0.7
_PARTIAL_AGREEMENT = 0.35
_MISPLACED_DAYS = 730


class Structure(Section[Review]):
    id = "structure"
    title = "Structure"
    template = _TEMPLATE
    is_apart = True

    @cached_property
    def matrix(self) -> pd.DataFrame:
        options = self.subject.options
        return structure_matrix(self.subject.work, max_files=options.max_files, **options.modules)

    @cached_property
    def clusters(self) -> pd.DataFrame:
        return named_clusters(self.subject.shown_pairs)

    @cached_property
    def misplaced(self) -> pd.DataFrame:
        """The misplaced source files, by the work of the last two years."""
        options = self.subject.options
        code = self.subject.work_on_code
        return misplaced(
            subset(code, commits=ages(code) < _MISPLACED_DAYS),
            min_shared=options.min_shared,
            max_files=options.max_files,
            **options.modules,
        )

    @cached_property
    def hubs(self) -> pd.DataFrame:
        return hubs(self.subject.shown_pairs, **self.subject.options.modules)

    def figures(self) -> list[Sketch]:
        options = self.subject.options
        if options.components is None:
            modules = f"folders of depth {options.depth}"
        else:
            modules = "the given components"
        caption = f"The design structure matrix of the busiest modules, which are {modules}."
        return [Sketch("structure_matrix", partial(draw_matrix, matrix=self.matrix), caption)]

    def tables(self) -> list[Table]:
        review = self.subject
        commits = dict(zip(review.hotspot_paths, review.hotspots["commits"], strict=True))
        summary = cluster_summary(self.clusters, pd.Series(commits), **review.options.modules)
        summary = summary.merge(self.clusters[["cluster", "name"]].drop_duplicates(), on="cluster")
        return [
            Table("structure_matrix", self.matrix.reset_index(allow_duplicates=True)),
            Table("clusters", self.clusters),
            Table("cluster_summary", summary, _CLUSTER_COLUMNS, link_to="clusters"),
            Table("misplaced", self.misplaced, _MISPLACED_COLUMNS),
            Table("hubs", self.hubs, _HUB_COLUMNS),
        ]

    def findings(self) -> list[Finding]:
        review = self.subject
        return ripple(review)

    def values(self) -> dict[str, object]:
        agreement = folder_agreement(self.clusters, **self.subject.options.modules)
        return {"agreement": _agreement_in_words(agreement)}


def _agreement_in_words(agreement: float) -> str:
    if math.isnan(agreement):
        return ""
    if agreement >= _CLOSE_AGREEMENT:
        how = "closely"
    elif agreement >= _PARTIAL_AGREEMENT:
        how = "partly"
    else:
        how = "poorly"
    return (
        f"The modules match the clusters of files that change together {how}: their agreement is "
        f"{agreement:.2f}, where 0 is chance and 1 a perfect match."
    )
