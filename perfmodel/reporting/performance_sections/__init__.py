"""The sections of the performance report, in the order of the page."""

from cochange.common.pages.section import sections_in

_NAMES = [
    "findings:Findings",
    "roofline:Roofs",
    "losses:Losses",
    "parts:ModelParts",
    "code:WhoToAsk",
    "coupling:Coupling",
    "statistics:Statistics",
    "operators:Operators",
    "review:ArchitectureReview",
    "method:Method",
]

SECTIONS = sections_in(__name__, _NAMES)
