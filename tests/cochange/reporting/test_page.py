"""The review as a reader uses it, in Chromium and in Firefox."""

import base64
import re

import pandas as pd
import pytest
from browsers import BROWSERS, Tab
from repos import Repo, synthetic_history
from selenium.webdriver import Keys
from selenium.webdriver.common.actions.action_builder import ActionBuilder

import cochange as cc
from cochange.common.pages import tables
from cochange.common.pages.addresses import FILE_ANCHOR, address

pytestmark = pytest.mark.slow

PAIRS = "[data-name=by_recency]"
HUBS = "[data-name=hubs]"
HOTSPOTS = "[data-name=hotspots]"
PANEL = "#explorer aside"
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


@pytest.fixture(scope="module")
def eventful(tmp_path_factory):
    """A synthetic repository. Of main.py's 7 commits, a bot made one and two are large."""
    repo = Repo(tmp_path_factory.mktemp("eventful") / "repo")
    for _ in range(4):
        repo.commit("start.py", "helper.py", "yarn.lock")
    repo.git("mv", "start.py", "main.py")
    repo.commit()
    repo.commit("main.py", author="ci[bot] <ci@example.org>")
    for _ in range(2):
        repo.commit("main.py", "helper.py", "a.py", "b.py", "yarn.lock")
    return cc.report(repo, tmp_path_factory.mktemp("eventful"), max_files=4, top=3).page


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


def covered_names(tab):
    """The clusters' names on which a dot lies."""
    rectangle = "e.getBoundingClientRect().toJSON()"
    dots = tab.each(f"{MAP} circle", rectangle)

    def touch(a, b):
        sides = [("left", "right"), ("top", "bottom")]
        return all(a[low] < b[high] and b[low] < a[high] for low, high in sides)

    names = [name for name in tab.each(f"{MAP} .region", rectangle) if name["width"]]
    assert names
    return [name for name in names if any(touch(name, dot) for dot in dots)]


def filtered(tab, table, query):
    """The number of rows that a query keeps."""
    tab.find(f"{table} input").clear()
    tab.find(f"{table} input").send_keys(query)
    return int(re.search(r"(\d+) matching", tab.texts(f"{table} .count")[0])[1])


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
    path = tab.texts(f"{HUBS} td a")[0]
    tab.click(f"{HUBS} td a")
    assert opened(tab) == path and is_on_screen(tab, MAP) and not is_on_screen(tab, HUBS)
    tab.driver.back()
    tab.wait_until(lambda: opened(tab) == "Hottest files" and is_on_screen(tab, f"{HUBS} td"))
    assert tab.js("document.activeElement.textContent") == path
    tab.driver.forward()
    tab.wait_until(lambda: opened(tab) == path)


def test_an_address_opens_the_same_view(tab, review):
    def seen():
        dot = tab.each(f"{MAP} circle", "[e.cx.baseVal.value, e.cy.baseVal.value]")[0]
        return tab.texts("#explorer :is(aside, .legend, output)"), dot

    tab.open(f"{review.as_uri()}#file=src/runtime/model.cc&colour=owner&shared=9")
    tab.click("#explorer aside .row > a")
    assert opened(tab).startswith("src/runtime/model.cc and ") and tab.texts("#explorer .commit")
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
    tab.open(f"{review.as_uri()}#file=", width=390, height=844)
    assert tab.js("document.documentElement.scrollWidth") <= 390
    for source, pixels in tab.each("figure img", "[e.src, e.width]"):
        svg = base64.b64decode(source.partition(",")[2]).decode()
        points = float(re.search(r'viewBox="0 0 ([\d.]+)', svg)[1])
        smallest = min(map(float, re.findall(r"font(?:-size)?:[^;\"]*?([\d.]+)px", svg)))
        assert smallest * pixels / points >= 9
    assert not covered_names(tab)
    tab.js("document.querySelector(arguments[0]).scrollIntoView({block: 'center'})", MAP)
    scrolled, before = tab.js("scrollY"), tab.box(f"{MAP} circle")
    tab.swipe(MAP, -60, -80)
    moved = pytest.approx((before["x"] - 60, before["y"] - 80), abs=3)
    tab.wait_until(lambda: tuple(map(tab.box(f"{MAP} circle").get, "xy")) == moved)
    assert tab.js("scrollY") == scrolled

    is_cut = tab.each(".scroll, .wide", "e.scrollWidth > e.clientWidth + 1")
    assert any(is_cut) and not all(is_cut)
    assert tab.each(".sideways", "e.checkVisibility()") == is_cut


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


def test_the_page_leads_with_three_findings_on_the_repository(tab, review):
    tab.open(review.as_uri(), height=650)
    assert len(tab.texts("#findings .lead li")) == 3
    assert tab.each("#findings .lead li", "e.getBoundingClientRect().top < innerHeight")[-1]
    assert "Prediction" not in tab.texts("#findings")[0]
    assert (
        "(UTC)" in tab.texts("header p")[0] and "in UTC" in tab.texts("[data-name=hidden_now]")[0]
    )


def test_anyone_can_be_played_through_as_what_if_does(tab, review):
    history = cc.mine("example:flexflow")

    def check(*people):
        expected = cc.what_if(history, people)
        alone = expected["path"][expected["orphaned"]]
        while tab.js("!document.querySelector('#leaving .link').hidden"):
            tab.click("#leaving .link")
        paths = tab.texts("#leaving .row a")
        assert tab.texts("#leaving h3") == [f"If {' and '.join(people)} left"]
        assert sorted(paths) == sorted(expected["path"])
        assert set(paths[: len(alone)]) == set(alone)
        assert len(tab.texts("#leaving .row b")) == len(alone)

    tab.open(review.as_uri())
    check("Author 1")
    tab.find("#leaving input").send_keys("author 7", Keys.ENTER)
    check("Author 1", "Author 7")
    tab.click("#leaving .chosen button", "Author 1 ×")
    tab.find("#leaving input").send_keys("author 19", Keys.ENTER)
    check("Author 7", "Author 19")
    tab.wait_until(
        lambda: tab.driver.current_url.endswith("#without=Author%207&without=Author%2019")
    )
    tab.click(f"{HOTSPOTS} td a", "Author 1")
    assert is_on_screen(tab, "#leaving h3")
    check("Author 1")


def test_a_pair_leads_to_its_commits_and_the_slider_never_hides_a_named_one(tab, review):
    tab.open(f"{review.as_uri()}#shared=9999")
    named = tab.each("#findings a[href*='&partner=']", "e.hash")
    assert tab.each(f"{MAP} line", "e.style.display").count("") == len(set(named)) >= 2
    tab.find(SEARCH).send_keys("runtime/optimizer.cc", Keys.ENTER)
    assert "src/mapper/mapper.cc" in tab.texts(f"{PANEL} .row a")
    tab.click("#findings a", "9 of the 16 changes")
    assert "shared commits" in tab.texts(PANEL)[0] and len(tab.texts(f"{PANEL} .commit")) >= 9
    for _ in ("as written", "as drawn anew"):
        file, partner, shared = (
            column(tab, PAIRS, name)[0] for name in ("File", "Partner", "Shared commits")
        )
        tab.click(f"{PAIRS} td a", file)
        assert opened(tab) == f"{file} and {partner}"
        assert f"{shared} shared commits" in tab.texts(PANEL)[0]
        tab.click(f"{PAIRS} th button", "Lift")


def test_a_cluster_can_be_chosen_and_has_one_name(tab, review):
    table = "[data-name=cluster_summary]"
    tab.open(review.as_uri())
    sizes = dict(zip(column(tab, table, "Cluster"), column(tab, table, "Files"), strict=True))
    on_map = tab.texts(f"{MAP} rect.cluster")
    assert len(on_map) > 3 and set(on_map) <= set(sizes)
    tab.click(f"{table} a", on_map[1])
    assert [opened(tab)] == tab.texts(f"{MAP} rect.chosen") == [on_map[1]]
    assert f"cluster of {sizes[on_map[1]]} files" in tab.texts(PANEL)[0]
    name = tab.box(f"{MAP} .region")
    actions = ActionBuilder(tab.driver)
    actions.pointer_action.move_to_location(int(name["x"]) + 3, int(name["y"]) + 3).click()
    actions.perform()
    assert opened(tab) == on_map[0]


@pytest.mark.parametrize("width", [1366, 390])
def test_an_opened_name_is_in_sight_on_a_low_screen(tab, review, width):
    tab.open(review.as_uri(), width=width, height=650)
    tab.click("#findings a", "src/runtime/model.cc")
    name = tab.box(f"{PANEL} h3")
    assert tab.box("nav")["bottom"] <= name["top"] and name["bottom"] < 650
    assert not covered_names(tab)


def test_the_filter_reads_numbers_as_a_reader_does(tab, review):
    hotspots = pd.read_csv(review.parent / "tables" / "hotspots.csv")
    tab.open(review.as_uri())
    theirs = hotspots[hotspots["ask"] == "Author 1"]
    assert filtered(tab, HOTSPOTS, "Author 1") == len(theirs)
    assert filtered(tab, HOTSPOTS, "nmt/ author 1") == theirs["path"].str.contains("nmt/").sum()
    for query in ("3145", "3,145"):
        assert filtered(tab, HOTSPOTS, query) == 1
    assert filtered(tab, HOTSPOTS, "runtime/model.cc 314") == 0


def test_a_file_is_found_by_its_old_name_and_explains_its_counts(tab, eventful):
    tab.open(eventful.as_uri())
    assert sorted(tab.texts(f"{PANEL} .row a")) == ["a.py", "b.py", "helper.py", "main.py"]
    assert filtered(tab, HOTSPOTS, "start.py") == 1 and column(tab, HOTSPOTS, "File") == ["main.py"]
    tab.find(SEARCH).send_keys("start.py")
    assert tab.texts(f"{PANEL} .row > :first-child") == ["main.py was start.py"]
    tab.press(Keys.ENTER)
    text = tab.texts(PANEL)[0]
    assert "7 commits in" in text and "the 6 commits that count for a person" in text
    assert "Pairs count 5 of its commits, leaving out 2 of over 4 files" in text


def test_a_table_is_one_tab_stop_and_keeps_the_focus_after_showing_more(tab, review):
    def focused_row():
        return tab.js("document.activeElement.closest('tr').sectionRowIndex")

    tab.open(review.as_uri())
    shown = len(column(tab, PAIRS, "File"))
    tab.focus(f"{PAIRS} .more")
    tab.press(Keys.ENTER)
    assert focused_row() == shown
    tab.press(Keys.ARROW_DOWN)
    assert focused_row() == shown + 1
    tab.press(Keys.TAB)
    assert tab.js("document.activeElement.className") == "more"
    for part in (f"{PAIRS} .scroll", f"{PANEL} .rows", "#leaving .rows"):
        assert sum(tab.each(f"{part}, {part} :is(a, button)", "e.tabIndex >= 0")) == 1
    tab.focus(f"{PANEL} button")
    tab.press(Keys.ENTER)
    assert tab.js("document.activeElement.textContent") == tab.texts(f"{PANEL} .row a")[30]


def test_the_explorer_works_as_a_page(tab, tmp_path):
    cc.explore(synthetic_history([["a.py", "b.py"]] * 4)).save(tmp_path / "map.html")
    tab.open((tmp_path / "map.html").as_uri())
    tab.click("#explorer aside a", "b.py")
    assert opened(tab) == "b.py"
