"""What perfmodel's pages add to the common look: units in tables, and tiles with large figures."""

from __future__ import annotations

from typing import NamedTuple

from cochange.common.pages.tables import COUNT, FINE_PERCENT, PATH, PERCENT, Column, Form
from perfmodel.units import duration, rate

DURATION = Form(duration)
BANDWIDTH = Form(lambda value: rate(value, "B/s"))
FLOP_RATE = Form(lambda value: rate(value, "FLOP/s"))

FILE = Column("path", "File", PATH)
CALLS = Column("calls", "Calls", COUNT)
TIME = Column("seconds", "Time", DURATION)
LOST = Column("seconds_lost", "Lost", DURATION)
TIME_SPENT = [
    TIME,
    Column("share", "Share", FINE_PERCENT),
    LOST,
    Column("efficiency", "Efficiency", PERCENT),
]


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
.tiles { display: grid; grid-template-columns: repeat(auto-fit, minmax(220px, 1fr)); gap: 12px; \
margin: 20px 0 0; }
.tiles div { padding: 10px 14px; border-radius: 6px; background: #f4f7f9; color: #5f6368; \
font-size: 13.5px; }
.tiles b { display: block; color: #12344d; font-size: 24px; font-weight: 600; white-space: nowrap; }
#code td.text { white-space: nowrap; }
figure img { margin: 0 auto; display: block; max-width: 1020px; }
"""
