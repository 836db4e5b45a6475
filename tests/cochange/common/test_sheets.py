"""Plain SVG, against matplotlib and an XML parser. All data is synthetic."""

from xml.etree import ElementTree

import matplotlib as mpl
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from matplotlib.textpath import TextPath

from cochange.common.figures.axes import AxesSheet
from cochange.common.figures.colours import BLUES, REDS, shade
from cochange.common.figures.labels import breadth, fitted
from cochange.common.figures.sheet import PERCENT, SWATCH, Dates, Linear, Names, Pen, round_numbers
from cochange.common.figures.svg import SvgSheet


def elements(sheet, tag):
    return ElementTree.fromstring(str(sheet)).findall(f".//{{*}}{tag}")


def place(element):
    return [float(part) for part in element.get("transform")[10:].split(")")[0].split()]


def places_of_texts(sheet):
    return {text.text: place(text) for text in elements(sheet, "text")}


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
    names = Names([["<script>&\x00"], ["$b$"]], 8)
    sheet.chart(0.3, Linear("Share", 1, PERCENT), names, keys=[("</svg>", Pen("red", SWATCH))])
    sheet.boxes([(0.2, 0.75, 0.4, 0.5)], ["blue"], gap=0)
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
    sheet.chart(0.3, Dates(times), Linear("Share", 0.6, PERCENT))
    sheet.dots(times, [0.1, 0.5], 9, Pen(mark="o"))
    places, dots = places_of_texts(sheet), elements(sheet, "path[@transform]")
    assert [place(dot) for dot in dots] == [
        [places[first][0], places["10%"][1]],
        [places[last][0], places["50%"][1]],
    ]


@pytest.mark.parametrize(
    "name", ["src/little/file.rs", "COMMAND_WORDMAP.md", "Привет/Жук.py", "<a> & $b$ 100%", "www"]
)
def test_a_breadth_is_near_that_of_the_font(name):
    set_in_type = TextPath((0, 0), name.replace("$", r"\$"), size=1, prop="DejaVu Sans")
    assert breadth(name) == pytest.approx(set_in_type.get_extents().x1, rel=0.1)


@given(st.text("iW語/\x01"), st.floats(1, 20))
def test_a_fitted_name_fits_and_keeps_its_end(name, room):
    shown = fitted(name, room)
    assert breadth(shown) <= room + 1e-9 and fitted(name, 1e9).endswith(shown.removeprefix("…"))


def test_matplotlib_takes_no_name_for_mathematics_and_drops_none_from_a_legend():
    names, sheet = [r"$\bad{$", "_private"], AxesSheet(Figure().add_subplot())
    keys = [(name, Pen("red", SWATCH)) for name in names]
    sheet.chart(0.3, Linear("Share", 1), Names([names], 8), keys=keys)
    sheet.text(0, 0, *names, size=8)
    sheet.footnote(names)
    sheet.ax.figure.draw_without_rendering()
    assert len(sheet.ax.get_legend().get_texts()) == 2
