"""The review as a reader uses it, in Chromium and in Firefox."""

import base64
import re

import pandas as pd
import pytest
from browsers import BROWSERS, Tab
from repos import synthetic_history
from selenium.webdriver import Keys

import cochange as cc
from cochange.common.pages import tables
from cochange.common.pages.addresses import FILE_ANCHOR, address

pytestmark = pytest.mark.slow

PAIRS = "[data-name=by_recency]"
SEARCH = "#explorer [type=search]"
MAP = "#explorer svg"
ODD = "a b/c+d&e=f#g%20é.py"


@pytest.fixture(scope="module")
def review(tmp_path_factory):
    return cc.report(cc.mine("example:flexflow"), tmp_path_factory.mktemp("review")).page


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    """A synthetic history, with two clusters in one folder and a path inside a busier one."""
    commits = [["lib/a.py", "lib/b.py", "lib/c.py"], ["lib/x.py", "lib/y.py", "lib/z.py"]] * 8
    commits += [["old/util.py", ODD]] * 5 + [["util.py"]]
    return cc.report(synthetic_history(commits), tmp_path_factory.mktemp("small")).page


@pytest.fixture(scope="module", params=BROWSERS)
def any_tab(request):
    tab = Tab(request.param)
    yield tab
    tab.driver.quit()


@pytest.fixture
def tab(any_tab):
    any_tab.errors.clear()
    yield any_tab
    assert not any_tab.errors


def column(tab, table, heading):
    at = tab.texts(f"{table} th").index(heading)
    return tab.texts(f"{table} td:nth-child({at + 1})")


def opened(tab):
    return tab.texts("#explorer aside h3")[0]


def is_inside(inner, outer):
    across = outer["left"] <= inner["left"] and inner["right"] <= outer["right"]
    return across and outer["top"] <= inner["top"] and inner["bottom"] <= outer["bottom"]


def is_on_screen(tab, selector):
    return 0 <= tab.box(selector)["top"] < tab.js("innerHeight")


def test_sorting_and_filtering_cover_all_rows(tab, review):
    pairs = pd.read_csv(review.parent / "tables" / "pairs.csv")
    tab.open(review.as_uri())
    shown = len(column(tab, PAIRS, "Lift"))
    assert pairs.nlargest(shown, "recent_shared")["lift"].max() < pairs["lift"].max()
    for expected in (pairs["lift"].nlargest(shown), pairs["lift"].nsmallest(shown)):
        tab.click(f"{PAIRS} th button", "Lift")
        assert column(tab, PAIRS, "Lift") == [f"{lift:,.1f}" for lift in expected]
    tab.click(f"{PAIRS} .more")
    assert len(column(tab, PAIRS, "Lift")) == shown + 200

    tab.focus(f"{PAIRS} input")
    tab.press("SOFTMAX .cu")
    both = (pairs["file_a"] + " " + pairs["file_b"]).str.lower()
    matching = pairs[both.str.contains("softmax") & both.str.contains(".cu", regex=False)]
    assert sorted(column(tab, PAIRS, "Partner")) == sorted(matching["file_b"])
    assert tab.texts(f"{PAIRS} .count") == [f"{len(matching)} matching rows."]


def test_a_table_too_long_for_the_page_keeps_both_ends_of_each_column(monkeypatch):
    monkeypatch.setattr(tables, "MOST_ROWS", 10)
    rows = pd.DataFrame({"n": [*range(1, 2000), None, -5, 9999]}, dtype="Int64")
    table = tables.Table("long", rows, [tables.Column("n", "N", tables.COUNT)])
    texts = table.data()[0]["texts"]
    assert (texts[0], texts[-1], len(texts)) == ("-5", "9,999", 500)
    assert "Of 2,002 rows" in table.cut_in_words


def test_a_search_brings_its_file_into_view(tab, review):
    tab.open(review.as_uri())
    on_map = tab.texts(f"{MAP} circle")
    for _ in range(5):
        tab.click("#explorer [data-zoom='1.5']")
    for path in (on_map[0], on_map[-1]):
        tab.find(SEARCH).clear()
        tab.find(SEARCH).send_keys(path, Keys.ENTER)
        assert opened(tab) == path
        assert is_inside(tab.box(f"{MAP} circle.chosen"), tab.box(MAP))
    tab.find(SEARCH).clear()
    tab.find(SEARCH).send_keys("LICENSE", Keys.ENTER)
    assert "Not on the map" in tab.texts("#explorer aside")[0]
    assert len(tab.texts(f"{MAP} circle:not(.faint)")) > 50


def test_an_exact_path_wins_the_search(tab, small):
    tab.open(small.as_uri())
    tab.find(SEARCH).send_keys("util.py", Keys.ENTER)
    assert opened(tab) == "util.py"


def test_back_returns_from_a_clicked_path(tab, review):
    tab.open(review.as_uri())
    path = tab.texts(f"{PAIRS} td a")[0]
    tab.click(f"{PAIRS} td a")
    assert opened(tab) == path and is_on_screen(tab, MAP) and not is_on_screen(tab, PAIRS)
    tab.driver.back()
    tab.wait_until(lambda: opened(tab) == "Hottest files" and is_on_screen(tab, f"{PAIRS} td"))
    assert tab.js("document.activeElement.textContent") == path
    tab.driver.forward()
    tab.wait_until(lambda: opened(tab) == path)


def test_an_address_opens_the_same_view(tab, review):
    def seen():
        dot = tab.each(f"{MAP} circle", "[e.cx.baseVal.value, e.cy.baseVal.value]")[0]
        return tab.texts("#explorer :is(aside, .legend, output)"), dot

    tab.open(f"{review.as_uri()}#file=src/runtime/model.cc&colour=owner&shared=9")
    tab.click("#explorer aside .row > :last-child a")
    assert opened(tab).startswith("With ") and tab.texts("#explorer .commit")
    tab.click("#explorer [data-zoom='1.5']")
    tab.wait_until(lambda: "zoom=1.5" in tab.driver.current_url)
    texts, dot = seen()
    tab.open(tab.driver.current_url)
    assert seen() == (texts, pytest.approx(dot, abs=2)) and is_on_screen(tab, MAP)


def test_any_path_has_an_address(tab, small):
    tab.open(small.as_uri() + address(FILE_ANCHOR, ODD))
    assert opened(tab) == ODD and "5 commits" in tab.texts("#explorer aside")[0]
    tab.open(f"{small.as_uri()}#file=gone.py&zoom=x&colour=constructor")
    assert "no such file" in tab.texts("#explorer aside")[0]


def test_the_keyboard_moves_the_map_and_opens_a_path(tab, review):
    tab.open(review.as_uri())
    tab.focus("#explorer [data-reset]")
    tab.press(Keys.TAB)
    tab.press("+", "+")
    before = tab.box(f"{MAP} circle")["x"] - tab.box(MAP)["x"]
    tab.press(Keys.ARROW_RIGHT)
    assert tab.box(f"{MAP} circle")["x"] - tab.box(MAP)["x"] == pytest.approx(before - 60, abs=1)
    tab.focus("#findings li > a")
    tab.press(Keys.TAB)
    path = tab.js("document.activeElement.textContent")
    tab.press(Keys.ENTER)
    assert opened(tab) == path
    assert tab.js("document.activeElement.closest('#explorer aside') !== null")


def test_focus_stays_clear_of_the_sticky_bar(tab, review):
    tab.open(review.as_uri())
    tab.focus(f"{PAIRS} .scroll")
    tab.js(f"scrollBy(0, {tab.box(f'{PAIRS} input')['top'] - 2})")
    assert tab.box(f"{PAIRS} input")["top"] < tab.box("nav")["bottom"]
    tab.press(Keys.SHIFT, Keys.TAB)
    assert tab.js("document.activeElement.type") == "search"
    tab.wait_until(lambda: tab.box(f"{PAIRS} input")["top"] >= tab.box("nav")["bottom"])


def test_a_phone_can_read_the_figures_and_drag_the_map(tab, review):
    tab.open(f"{review.as_uri()}#zoom=3", width=390, height=844)
    assert tab.js("document.documentElement.scrollWidth") <= 390
    for source, pixels in tab.each("figure img", "[e.src, e.width]"):
        svg = base64.b64decode(source.partition(",")[2]).decode()
        points = float(re.search(r'viewBox="0 0 ([\d.]+)', svg)[1])
        smallest = min(map(float, re.findall(r"font(?:-size)?:[^;\"]*?([\d.]+)px", svg)))
        assert smallest * pixels / points >= 9
    scrolled, before = tab.js("scrollY"), tab.box(f"{MAP} circle")["y"]
    tab.swipe(MAP, 0, -80)
    tab.wait_until(lambda: abs(tab.box(f"{MAP} circle")["y"] - (before - 80)) < 3)
    assert tab.js("scrollY") == scrolled


def test_clusters_have_their_own_names_and_one_is_singular(tab, small):
    tab.open(f"{small.as_uri()}#file=util.py")
    names = tab.texts(f"{MAP} .region")
    assert len(names) == len(set(names)) == 3
    assert "1 commit" in tab.texts("#explorer aside")[0]
    assert not re.search(r"\b1 (commit|line|file|row|pair)s", tab.js("document.body.innerText"))


def test_the_map_says_how_it_thins_its_lines(tab, review):
    tab.open(review.as_uri())
    assert f"{len(tab.texts(f'{MAP} line'))} of the" in tab.texts("#explorer .about")[0]


def test_terms_are_explained_and_findings_say_what_to_do(tab, review):
    tab.open(review.as_uri())
    for table in tab.each(".table", "e.dataset.name"):
        explained = " ".join(tab.texts(f"[data-name={table}] dt"))
        headings = " ".join(tab.texts(f"[data-name={table}] th"))
        for term in ("Lift", "Jaccard", "Fragmentation", "Heat"):
            assert (term in explained) == (term in headings), table
        assert "Last owner" not in headings
    findings = tab.texts("#findings .findings li")
    assert len(findings) == len(tab.texts("#findings .advice")) >= 5
    assert not re.search("MAP@10|TARMAQ|of them has not", " ".join(findings))


def test_the_explorer_works_in_a_notebook_frame(tab, tmp_path):
    explorer = cc.explore(synthetic_history([["a.py", "b.py"]] * 4))
    (tmp_path / "cell.html").write_text(f"<meta charset=utf-8>{explorer._repr_html_()}", "utf-8")
    tab.open((tmp_path / "cell.html").as_uri())
    tab.driver.switch_to.frame(0)
    tab.click("#explorer aside a", "b.py")
    assert opened(tab) == "b.py"
    tab.driver.switch_to.default_content()
