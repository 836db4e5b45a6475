"""Findings as bars of lost time."""

from __future__ import annotations

import textwrap

import pandas as pd

from cochange.common.figures.colours import COLOURS, GREY
from cochange.common.figures.labels import letters_within
from cochange.common.figures.sheet import SMALL, Linear, Names, Sheet
from cochange.common.wording import counted
from perfmodel.units import duration

OWN_BARS = 8
_ONE_OFF = "Once: "


def draw_losses(findings: pd.DataFrame, sheet: Sheet, *, top: int = OWN_BARS) -> None:
    """See `perfmodel.plot.losses`."""
    titles, lost, colours = _bars(findings, top)
    lines_of_text = max(len(titles), 1) * 3.2 + 4.5
    aspect = lines_of_text * sheet.points / 72 / sheet.inches
    if not titles:
        sheet.nothing(aspect, "No loss is known")
        return
    scale, unit = _time_unit(max(lost))
    lengths = [seconds * scale for seconds in lost]
    room, room_for_labels = (15, 1.3) if sheet.is_narrow else (26, 1.12)
    names = [_in_two_lines(title, room) for title in titles]
    most = (max(lengths) or 1) * room_for_labels
    sheet.chart(aspect, Linear(f"Time lost ({unit})", most), Names(names, sheet.points))
    bars = [(0.0, at - 0.325, length, 0.65) for at, length in enumerate(lengths)]
    sheet.boxes(bars, colours, gap=0)
    size = SMALL * sheet.points
    for at, (length, seconds) in enumerate(zip(lengths, lost, strict=True)):
        sheet.text(length, at, duration(seconds), size=size, align="left", offset=(3, 0))


def _in_two_lines(title: str, room: float) -> list[str]:
    letters = max(letters_within(title, room), 3)  # with room for the placeholder
    return textwrap.wrap(title, letters, max_lines=2, placeholder=" …")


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
