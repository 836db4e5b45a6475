from xml.etree import ElementTree

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import perfmodel as pm
from cochange.common.figures.svg import SvgSheet
from perfmodel.plot.drawings.roofline import draw_roofline


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def test_the_roofline_shows_each_gemm_and_dashes_a_lower_bound(zendnn):
    ax = pm.plot.roofline(zendnn)
    *within, on_the_edge = (points.get_offsets() for points in ax.collections)
    drawn = np.concatenate(within)
    assert len(on_the_edge) == 2
    gemms = zendnn[zendnn["k"] > 1]
    assert np.sort(drawn[:, 1]).tolist() == pytest.approx(
        sorted(gemms["flops"] / gemms["seconds"] / 1e9)
    )
    (dashed,) = (line for line in ax.lines if line.get_linestyle() == "--")
    assert dashed.get_ydata()[0] == pytest.approx(600, rel=0.01)
    assert "2 calls off the scale" in [text.get_text() for text in ax.texts]


def test_the_bars_add_up_to_the_loss(samples):
    losses = pm.find_losses(samples / "onednn_v1.log")
    ax = pm.plot.losses(losses, top=3)
    assert len(ax.patches) <= 5  # three findings, the others that recur, and those paid once
    assert sum(bar.get_width() for bar in ax.patches) == pytest.approx(
        1e3 * losses["seconds_lost"].sum()
    )


def test_the_largest_losses_have_bars_of_their_own_wherever_they_rank():
    losses = pd.DataFrame({"finding": list("abcde"), "seconds_lost": [5, 3, 2, 1, 9]})
    ax = pm.plot.losses(losses.assign(one_off=losses["finding"] == "e"), top=2)
    names = [name.get_text() for name in ax.get_yticklabels()]
    assert names == ["a", "Once: e", "3 other findings"]


@pytest.mark.parametrize("ms", [[0, 0], [1, 30]])
def test_odd_names_and_empty_results_draw(ms):
    calls = pd.DataFrame({"impl": r"ref $\bad{$", "m": [1, 2], "n": 8, "k": 8, "ms": ms})
    for ax in (pm.plot.roofline(calls), pm.plot.losses(pm.find_losses(calls))):
        ax.figure.canvas.draw()
        assert ax.texts or ax.collections


def test_a_page_gets_the_same_words_and_points_without_matplotlib(zendnn):
    roof = pm.fit_roofline(zendnn, resamples=0)
    calls = zendnn.assign(code_path=zendnn["code_path"].str.replace("zendnn", "<b>&"))
    sheet = SvgSheet(is_narrow=False)
    draw_roofline(roof.assess(calls), roof, sheet)
    svg, ax = ElementTree.fromstring(str(sheet)), pm.plot.roofline(calls, roof)
    words = [*ax.texts, *ax.get_legend().get_texts()]
    assert {line for text in words for line in text.get_text().splitlines()} <= {*svg.itertext()}
    marks = [path for path in svg.iterfind("{*}path") if "scale" in path.get("transform", "")]
    in_legend = 3
    assert len(marks) - in_legend == sum(len(dots.get_offsets()) for dots in ax.collections)
