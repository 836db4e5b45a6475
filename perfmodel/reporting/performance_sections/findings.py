"""The first screen: the main figures, and what each section found."""

from __future__ import annotations

from cochange.common.pages.section import Section
from cochange.common.wording import counted
from perfmodel.reporting.look import TILES_TEMPLATE, Tile
from perfmodel.reporting.performance_subject import Performance
from perfmodel.units import duration, percent, rate

_TEMPLATE = """\
<h2>Findings</h2>
<ul class="findings">
{% for finding in findings %}
<li><a href="#{{ finding.anchor | default(finding.section) }}">{{ finding.topic }}</a>\
<span>{{ finding.html }}</span></li>
{% endfor %}
</ul>
{{ show.notes_of_run() }}
"""


class Findings(Section[Performance]):
    id = "findings"
    title = "Findings"
    template = TILES_TEMPLATE + _TEMPLATE

    def values(self) -> dict[str, object]:
        tiles = _time_tiles(self.subject) + _ceiling_tiles(self.subject)
        return {"tiles": tiles}


def _time_tiles(performance: Performance) -> list[Tile]:
    verdict = performance.verdict
    time = "the time that recurs" if verdict.one_off else "the time"
    tiles = [
        Tile(percent(verdict.judged_share), f"of {time} could be judged"),
        Tile(duration(performance.seconds), f"in {counted(len(performance.calls), 'call')}"),
    ]
    if verdict.judged:
        share = percent(verdict.lost / verdict.judged)
        lost = ("≥ " if verdict.is_least else "") + duration(verdict.lost)
        what = "lost or waiting" if verdict.may_be_waiting else "lost"
        tiles.append(Tile(lost, f"{what}, {share} of the time judged"))
    else:
        tiles.append(Tile("Unknown", "how much time is lost"))
    if verdict.one_off:
        tiles.append(Tile(duration(verdict.one_off), "paid once, for loading or warm-up"))
    return tiles


def _ceiling_tiles(performance: Performance) -> list[Tile]:
    ceilings = performance.roofline.ceilings
    if ceilings.empty or not performance.verdict.judged:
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
