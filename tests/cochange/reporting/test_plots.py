import matplotlib.pyplot as plt
import pytest
from hypothesis import given
from hypothesis import strategies as st
from repos import synthetic_history

import cochange as cc
from cochange.common.figures.labels import wrapped


@pytest.fixture(autouse=True)
def no_open_figures():
    yield
    plt.close("all")


def texts_of(ax):
    return [text.get_text().replace("\n", "") for text in ax.texts]


def test_the_coupling_plot_says_what_it_leaves_out_and_cuts_no_name():
    names = [f"AVeryLongReflectiveTypeAdapterFactoryNumber{n}.java" for n in range(40)]
    pairs = cc.pairs(synthetic_history([names[n : n + 2] for n in range(0, 40, 2)] * 4))
    assert "The 10 of 40 files" in texts_of(cc.plot.coupling(pairs, top=10))[-1]
    whole = texts_of(cc.plot.coupling(pairs, top=40))
    assert set(names) <= set(whole) and whole[-1] == ""


@given(st.text("aB_/.", min_size=1), st.integers(1, 9))
def test_wrapping_keeps_every_letter(name, letters):
    lines = wrapped(name, letters)
    assert "".join(lines) == name and all(0 < len(line) <= letters for line in lines)


@pytest.mark.parametrize("name", sorted(set(cc.plot.__all__) - {"save", "style"}))
def test_a_plot_says_which_table_it_wants(name):
    history = synthetic_history([["a.py", "b.py"]] * 3)
    with pytest.raises(cc.CochangeError, match=r"Give the result of cochange\."):
        getattr(cc.plot, name)(cc.files(history))


@pytest.mark.parametrize(
    "name", ["coupling", "hotspots", "ownership", "structure_matrix", "timeline"]
)
def test_a_plot_makes_its_table_from_a_history(name):
    assert getattr(cc.plot, name)(synthetic_history([["a.py", "b.py"]] * 3)).has_data()
