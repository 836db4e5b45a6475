"""The sections of the architecture review, in the order of the page."""

from cochange.common.pages.section import sections_in

_NAMES = [
    "findings:Findings",
    "graph:Graph",
    "hotspots:Hotspots",
    "functions:Functions",
    "ownership:Ownership",
    "hidden:Hidden",
    "structure:Structure",
    "trends:Trends",
    "pairs:Pairs",
    "method:Method",
]

SECTIONS = sections_in(__name__, _NAMES)
