"""Plain SVG, against matplotlib and an XML parser. All data is synthetic."""

from xml.etree import ElementTree

import matplotlib as mpl
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cochange.common.figures.colours import BLUES, REDS, shade
from cochange.common.figures.sheet import Dates, Key, Names, Shares, round_numbers
from cochange.common.figures.svg import SvgSheet


def elements(sheet, tag):
    return ElementTree.fromstring(str(sheet)).findall(f".//{{*}}{tag}")


def places_of_texts(sheet):
    return {
        text.text: [float(part) for part in text.get("transform")[10:].split(")")[0].split()]
        for text in elements(sheet, "text")
    }


@pytest.mark.parametrize(("ramp", "name"), [(REDS, "OrRd"), (BLUES, "Blues")])
def test_shades_are_matplotlibs(ramp, name):
    for darkness in np.linspace(0, 1.1, 23):
        ours = mpl.colors.to_rgba(shade(ramp, darkness))
        assert ours == pytest.approx(mpl.colormaps[name](darkness), abs=0.02)


@given(st.floats(1e-6, 1e9), st.integers(3, 9))
def test_round_numbers_are_few_and_within_reach(most, steps):
    marks = round_numbers(most, steps)
    assert 2 <= len(marks) <= steps + 2 and marks[0] == 0 and marks[-1] <= most * (1 + 1e-6)


def test_a_bar_ends_at_its_mark_and_names_stay_text():
    sheet = SvgSheet()
    names = ["<script>&\x00", "$b$"]
    sheet.chart(0.3, Shares("Share"), Names(names), [Key("</svg>", "red")])
    sheet.boxes([(0.2, 0.75, 0.4, 0.5)], ["blue"])
    places, bar = places_of_texts(sheet), elements(sheet, "rect")[-1]
    x, y, width, height = (float(bar.get(name)) for name in ("x", "y", "width", "height"))
    assert {"<script>&\\x00", "</svg>"} <= places.keys()
    assert [x, x + width] == pytest.approx([places["20%"][0], places["60%"][0]], abs=0.1)
    assert y + height / 2 == pytest.approx(places["$b$"][1], abs=0.1)


@pytest.mark.parametrize(
    ("first", "last"),
    [
        ("2020-03-01", "2020-03-01"),
        ("2020-01", "2020-06"),
        ("2019-10", "2021-04"),
        ("1970", "2030"),
    ],
)
def test_a_dot_stands_over_its_date_and_beside_its_share(first, last):
    sheet, times = SvgSheet(), np.array([first, last], "datetime64[s]")
    sheet.chart(0.3, Dates(times), Shares("Share", 0.6))
    sheet.curve(times, np.array([0.1, 0.5]), np.array([9, 9]))
    places, dots = places_of_texts(sheet), elements(sheet, "circle")
    assert [float(dot.get("cx")) for dot in dots] == [places[first][0], places[last][0]]
    assert [float(dot.get("cy")) for dot in dots] == [places["10%"][1], places["50%"][1]]
