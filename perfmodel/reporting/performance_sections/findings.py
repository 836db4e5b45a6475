"""The first screen: the main figures, and what each section found."""

from __future__ import annotations

from cochange.common.errors import counted
from cochange.common.pages.section import Section
from perfmodel.reporting.look import TILES_TEMPLATE, Tile
from perfmodel.reporting.performance_subject import Performance
from perfmodel.units import duration, rate

_TEMPLATE = """\
<h2>Findings</h2>
{{ show.findings(findings) }}
{{ show.notes(warnings, "warning") }}
"""


class Findings(Section[Performance]):
    id = "findings"
    title = "Findings"
    template = TILES_TEMPLATE + _TEMPLATE

    def values(self) -> dict[str, object]:
        tiles = _time_tiles(self.subject) + _ceiling_tiles(self.subject)
        return {"tiles": tiles, "warnings": self.subject.notes}


def _time_tiles(performance: Performance) -> list[Tile]:
    tiles = [Tile(duration(performance.seconds), f"in {counted(len(performance.calls), 'call')}")]
    if performance.seconds_lost > 0:
        share = performance.seconds_lost / performance.seconds
        tiles.append(Tile(duration(performance.seconds_lost), f"lost, {share:.0%} of the time"))
    return tiles


def _ceiling_tiles(performance: Performance) -> list[Tile]:
    ceilings = performance.roofline.ceilings
    if ceilings.empty:
        return []
    best = next(ceilings.itertuples())
    tiles = []
    if best.bandwidth > 0:
        tile = Tile(rate(best.bandwidth, "B/s"), "attainable bandwidth")
        tiles.append(tile if best.bandwidth_reached else _as_lower_bound(tile))
    if best.peak_flops > 0:
        tile = Tile(rate(best.peak_flops, "FLOP/s"), f"attainable {best.dtype} rate")
        tiles.append(tile if best.peak_reached else _as_lower_bound(tile))
    return tiles


def _as_lower_bound(tile: Tile) -> Tile:
    return Tile(f"≥ {tile.figure}", f"{tile.meaning}, a lower bound")
