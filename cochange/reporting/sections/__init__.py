"""The sections of the architecture review, in the order of the page."""

from cochange.common.pages.section import sections_in

_NAMES = [
    "since:Since",
    "findings:Findings",
    "graph:Graph",
    "hotspots:Hotspots",
    "faults:Faults",
    "knots:Knots",
    "functions:Functions",
    "twins:RepeatedCode",
    "hidden:Hidden",
    "cycles:Cycles",
    "ownership:Ownership",
    "codeowners:CodeOwners",
    "structure:Structure",
    "trends:Trends",
    "pairs:Pairs",
    "left_out:LeftOut",
    "method:Method",
]

SECTIONS = sections_in(__name__, _NAMES)
