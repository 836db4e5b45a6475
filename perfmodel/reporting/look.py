"""What perfmodel's pages add to the common look: units in tables, and tiles with large figures."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import pandas as pd

from cochange.common.pages.addresses import FILE_ANCHOR
from cochange.common.pages.findings import Code, Finding
from cochange.common.pages.tables import COUNT, FINE_PERCENT, PATH, TEXT, Column, Form
from perfmodel.link.tables import UNMAPPED
from perfmodel.units import duration, percent, rate

DURATION = Form(duration)
BANDWIDTH = Form(partial(rate, unit="B/s"))
FLOP_RATE = Form(partial(rate, unit="FLOP/s"))

FILE = Column("path", "File", PATH)
ASK = Column("ask", "Ask", TEXT)
CALLS = Column("calls", "Calls", COUNT)
TIME = Column("seconds", "Time", DURATION)
LOST = Column("seconds_lost", "Lost", DURATION)
SHARE = Column("share", "Share", FINE_PERCENT)
EFFICIENCY = Column("efficiency", "Efficiency", Form(percent))
TIME_SPENT = [
    TIME,
    SHARE,
    LOST._replace(
        meaning="In the calls that recur. A dash means unknown, or that all is paid once."
    ),
    EFFICIENCY,
]

IN_REVIEW = "review/index.html" + FILE_ANCHOR
FINDING_ANCHOR = "finding="
SHAPES_IN_WORDS = (
    "A matrix product multiplies an input of m rows and k columns by weights of k rows and n "
    "columns, and its shape is written m×k:k×n. In a language model, m is the number of tokens."
)
_SPLIT = Column(
    "split",
    "Split",
    TEXT,
    "How a call's time was divided among its files: whole (it has one), measured (by a profile), "
    "map (by the map's weights), or a guess (evenly).",
)


def file_column(name: str = "path", heading: str = "File", *, has_review: bool) -> Column:
    """A column of files, which lead to their place in the review if there is one."""
    link = IN_REVIEW if has_review else ""
    return Column(name, heading, PATH._replace(link=link, unlinked={UNMAPPED}))


def file_part(path: str, *, has_review: bool) -> Code:
    """The same for a file in a sentence."""
    return Code(path, link=IN_REVIEW if has_review else "")


def split_columns(links: pd.DataFrame) -> list[Column]:
    """The column that tells a guessed share from a measured one, if any call was divided."""
    is_divided = "split" in links and (links["split"].dropna() != "whole").any()
    return [_SPLIT] if is_divided else []


@dataclass(frozen=True)
class AnchoredFinding(Finding):
    """A finding whose topic leads to ``anchor``, and not to the top of its section."""

    anchor: str = ""


class Tile(NamedTuple):
    """A large figure at the top of a page, and the words under it."""

    figure: str
    meaning: str


TILES_TEMPLATE = """\
<div class="tiles">\
{% for tile in tiles %}<div><b>{{ tile.figure }}</b>{{ tile.meaning }}</div>{% endfor %}\
</div>
"""
"""The start of a template whose values hold ``tiles``. Its page needs `STYLE`."""

STYLE = """\
.tiles { display: flex; flex-wrap: wrap; gap: 12px; margin: 20px 0 0; }
.tiles div { flex: 1 1 150px; }
.tiles div { padding: 10px 14px; border-radius: 6px; background: #f4f7f9; color: #5f6368; \
font-size: 13.5px; }
.tiles b { display: block; color: #12344d; font-size: 24px; font-weight: 600; white-space: nowrap; }
#code td.text { white-space: nowrap; }
figure img { margin: 0 auto; display: block; max-width: 1020px; }
"""
