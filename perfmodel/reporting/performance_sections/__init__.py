"""The sections of the performance report, in the order of the page."""

from cochange.common.pages.section import Section
from perfmodel.reporting.performance_sections.code import WhoToAsk
from perfmodel.reporting.performance_sections.coupling import Coupling
from perfmodel.reporting.performance_sections.findings import Findings
from perfmodel.reporting.performance_sections.losses import Losses
from perfmodel.reporting.performance_sections.method import Method
from perfmodel.reporting.performance_sections.operators import Operators
from perfmodel.reporting.performance_sections.review import ArchitectureReview
from perfmodel.reporting.performance_sections.roofline import Roofs
from perfmodel.reporting.performance_sections.statistics import Statistics
from perfmodel.reporting.performance_subject import Performance

SECTIONS: list[type[Section[Performance]]] = [
    Findings,
    Roofs,
    Losses,
    WhoToAsk,
    Coupling,
    Statistics,
    Operators,
    ArchitectureReview,
    Method,
]
