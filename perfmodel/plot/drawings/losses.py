"""Findings as bars of lost time."""

from __future__ import annotations

import textwrap

import pandas as pd

from cochange.common.figures.colours import COLOURS, GREY
from cochange.common.wording import counted
from perfmodel.plot.drawings.plane import SMALL, Plane
from perfmodel.units import duration

OWN_BARS = 8
_ONE_OFF = "Once: "


def draw_losses(findings: pd.DataFrame, plane: Plane, *, top: int = OWN_BARS) -> None:
    """See `perfmodel.plot.losses`."""
    titles, lost, colours = _bars(findings, top)
    lines_of_text = max(len(titles), 1) * 3.2 + 4.5
    aspect = lines_of_text * plane.points / 72 / plane.inches
    if not titles:
        plane.nothing(aspect, "No loss is known")
        return
    scale, unit = _time_unit(max(lost))
    lengths = [seconds * scale for seconds in lost]
    letters, room_for_labels = (28, 1.3) if plane.is_narrow else (48, 1.12)
    names = [textwrap.wrap(title, letters, max_lines=2, placeholder=" …") for title in titles]
    most = (max(lengths) or 1) * room_for_labels
    plane.bars(aspect, names, lengths, colours, title=f"Time lost ({unit})", most=most)
    for at, (length, seconds) in enumerate(zip(lengths, lost, strict=True)):
        plane.beside(length, at, (3, 0), duration(seconds), size=SMALL * plane.points)


def _bars(findings: pd.DataFrame, top: int) -> tuple[list[str], list[float], list[str]]:
    """Each bar's title, lost seconds and colour."""
    findings = findings.reset_index(drop=True).dropna(subset="seconds_lost")
    findings = findings.assign(one_off=findings.get("one_off", False))
    is_shown = findings["seconds_lost"].rank(ascending=False, method="first") <= top
    is_shown |= (~is_shown).groupby(findings["one_off"]).transform("sum") == 1  # none to share with
    shown, rest = findings[is_shown], findings[~is_shown]
    titles = [_ONE_OFF * row.one_off + row.finding for row in shown.itertuples()]
    lost = shown["seconds_lost"].tolist()
    colours = [COLOURS[place] if place < len(COLOURS) else GREY for place in shown.index]
    for is_one_off, others in rest.groupby("one_off"):
        prefix = _ONE_OFF if is_one_off else ""
        titles.append(prefix + counted(len(others), "other finding"))
        lost.append(others["seconds_lost"].sum())
        colours.append(GREY)
    return titles, lost, colours


def _time_unit(longest: float) -> tuple[float, str]:
    """How many of the axis's unit make a second, and its name."""
    if longest >= 10:
        return 1, "s"
    if longest >= 2e-3:
        return 1e3, "ms"
    return 1e6, "µs"
