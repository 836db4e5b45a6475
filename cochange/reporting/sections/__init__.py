"""The sections of the architecture review, in the order of the page."""

from cochange.common.pages.section import Section
from cochange.reporting.sections.findings import Findings
from cochange.reporting.sections.functions import Functions
from cochange.reporting.sections.graph import Graph
from cochange.reporting.sections.hidden import Hidden
from cochange.reporting.sections.hotspots import Hotspots
from cochange.reporting.sections.method import Method
from cochange.reporting.sections.ownership import Ownership
from cochange.reporting.sections.pairs import Pairs
from cochange.reporting.sections.structure import Structure
from cochange.reporting.sections.trends import Trends
from cochange.reporting.subject import Review

SECTIONS: list[type[Section[Review]]] = [
    Findings,
    Graph,
    Hotspots,
    Functions,
    Ownership,
    Hidden,
    Structure,
    Trends,
    Pairs,
    Method,
]
