"""Whether the modules match the groups of files that change together.

A file is not called misplaced if its own module imports it and the other does not.
"""

from __future__ import annotations

import math
from functools import cached_property, partial

import pandas as pd

from cochange.analysis.coupling.clusters import cluster_summary, folder_agreement
from cochange.analysis.coupling.hidden import can_label
from cochange.analysis.coupling.modules import hubs, misplaced, structure_matrix
from cochange.analysis.recency import RECENT_DAYS, ages
from cochange.code.imports import import_graph
from cochange.common.pages.figures import Sketch
from cochange.common.pages.findings import Code, Finding, Part, listed
from cochange.common.pages.section import Section
from cochange.common.pages.tables import COUNT, PATH, PERCENT, Column, Form, Table
from cochange.common.pair_tables import both_ways
from cochange.common.wording import counted
from cochange.history import subset
from cochange.plot.layout import named_clusters
from cochange.plot.structure import draw_matrix
from cochange.reporting.columns import COMMITS, FILE, FILE_PATH, PAIRED_COMMITS, file_link
from cochange.reporting.notable_pairs import live_pairs
from cochange.reporting.subject import Review
from cochange.reporting.weights import RISK, weigh
from cochange.reshape.groups import component_names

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
_FEWEST_HUB_PARTNERS = 5
_FEWEST_HUB_MEETINGS, _FEWEST_HUB_CHANGES = 3, 10  # in the last year, with each partner and in all
_PARTNERS_NAMED = 3
_MISPLACED_DAYS = 730
_FEWEST_MISPLACED_CHANGES = 10
_MISPLACED_FACTOR = 2  # a finding needs this many times the changes with the other module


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
        live = live_pairs(review, review.shown_pairs)
        return [
            *_most_misplaced(review, self.misplaced, live),
            *_largest_hub(review, live),
        ]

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


def _serves_its_own_module(review: Review, path: str, other_module: str) -> bool:
    """Whether its own module imports a file and the other does not, as in a layer above that."""
    if not can_label(review.history):
        return False
    imports, paths = import_graph(review.history), review.code_paths.to_series()
    modules = pd.Series(component_names(paths, **review.options.modules), paths)

    def is_used_by(module: str) -> bool:
        return any(path in imports.of(user) for user in modules.index[modules == module])

    return is_used_by(modules[path]) and not is_used_by(other_module)


def _most_misplaced(review: Review, files: pd.DataFrame, live: pd.DataFrame) -> list[Finding]:
    """The first misplaced file that still changes with code in the other module."""
    partners, modules = both_ways(live), review.options.modules
    reaches = set(
        zip(partners["path"], component_names(partners["partner"], **modules), strict=True)
    )
    needed = (_MISPLACED_FACTOR * files["changes_with_own"]).clip(lower=_FEWEST_MISPLACED_CHANGES)
    for file in files[files["changes_with_other"] >= needed].itertuples():
        lies_inside = file.path.startswith(f"{file.other_module}/")
        is_public_header = "/include/" in f"/{file.path}"
        could_move = (file.path, file.other_module) in reaches
        could_move &= not (lies_inside or is_public_header)
        if could_move and not _serves_its_own_module(review, file.path, file.other_module):
            parts: list[Part] = [
                "In the last two years, ",
                file_link(file.path),
                " changed with the module ",
                Code(file.other_module),
                f" in {counted(file.changes_with_other, 'change')}, ",
                f"and with its own in {file.changes_with_own:,}.",
            ]
            advice = "See whether it, or the part of it that keeps changing, belongs there."
            weight = weigh(RISK, file.changes_with_other * RECENT_DAYS / _MISPLACED_DAYS)
            return [Finding("Misplaced", parts, advice=[advice], weight=weight)]
    return []


def _largest_hub(review: Review, live: pd.DataFrame) -> list[Finding]:
    """The file with the most partners, if it met them in many changes and not all in a few."""
    partners, year = both_ways(live), review.last_year
    for hub in hubs(live, **review.options.modules).itertuples():
        theirs = partners["partner"][partners["path"] == hub.path].tolist()
        met = {partner: year.count(year.focused(hub.path, partner)) for partner in theirs}
        close = [partner for partner in theirs if met[partner] >= _FEWEST_HUB_MEETINGS]
        if len(close) < _FEWEST_HUB_PARTNERS:
            continue
        commits = year.focused(hub.path, *close)
        if year.goes_on(commits, at_least=_FEWEST_HUB_CHANGES):
            close.sort(key=met.__getitem__, reverse=True)
            parts: list[Part] = [
                file_link(hub.path),
                f" keeps changing with at least {len(close):,} other source files, such as ",
                *listed(list(map(file_link, close[:_PARTNERS_NAMED])), before_last=" and "),
                ".",
            ]
            advice = "Review its changes widely, and see whether it does jobs that could part."
            return [Finding("Hub", parts, advice=[advice], weight=weigh(RISK, year.count(commits)))]
    return []
