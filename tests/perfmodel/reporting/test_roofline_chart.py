"""The way from a finding to its calls, its files and the review, in a real browser."""

import re
from urllib.parse import parse_qsl

import pandas as pd
import pytest

import cochange as cc
import perfmodel as pm
from perfmodel.findings import explain_calls
from perfmodel.views.roofline import RooflineChart

pytestmark = [
    pytest.mark.slow,
    pytest.mark.filterwarnings("ignore::cochange.common.errors.CochangeWarning"),
]
MARKS = "#chart circle.mark"
STATUS = "#chart .status"
FIRST_FINDING = "#findings a[href='#finding=1']"


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    return pm.report("example:zendnn", folder, history=cc.mine("example:zendnn")).page


def selection(page):
    return dict(parse_qsl(page.evaluate("location.hash").lstrip("#")))


def test_a_finding_leads_to_its_calls_and_files_whatever_was_filtered(example, browse):
    page = browse(example)
    page.click(FIRST_FINDING)
    page.fill("[name=search]", "nothing like it")
    assert "No call passes" in page.inner_text(STATUS)
    page.click(FIRST_FINDING)
    assert page.input_value("[name=search]") == ""
    assert page.inner_text("#chart h3").startswith("m=1 calls take longer")
    assert page.inner_text(STATUS).startswith("226 calls, 787 ms")
    shapes = page.locator(".chosen td:nth-child(2)").all_inner_texts()
    assert len(shapes) == page.locator(MARKS).count() and {shape[:2] for shape in shapes} == {"1x"}
    file = page.locator("#chart .files td a").first
    assert "Ask" in page.inner_text("#chart .files thead")
    assert file.get_attribute("href") == f"review/index.html#file={file.inner_text()}"


def test_back_from_the_review_shows_the_same_filters_and_calls(example, browse):
    page = browse(example, and_then=example.parent / "review" / "index.html")
    page.click(FIRST_FINDING)
    page.select_option("[name=phase]", "decode")
    assert selection(page) == {"finding": "1", "phase": "decode"}
    shown = page.inner_text(STATUS)
    page.locator("#chart .files td a").first.click()
    page.wait_for_url(re.compile("/review/index.html#file="))
    way_back = page.locator("nav a").first.evaluate("link => link.href")
    assert way_back == example.as_uri()
    page.go_back()
    assert page.input_value("[name=phase]") == "decode" and page.inner_text(STATUS) == shown
    page.go_back()
    page.wait_for_function("() => document.querySelector('[name=phase]').value === ''")
    assert page.inner_text(STATUS).startswith("226 calls")


def test_the_figure_of_people_shows_those_of_the_table(example):
    figure = (example.parent / "figures" / "ownership_roofline.svg").read_text(encoding="utf-8")
    people = pd.read_csv(example.parent / "tables" / "people.csv")
    drawn = people[people["share"] > 0.01]  # the last one's only call is a warm-up
    assert set(re.findall(r"Author \d+", figure)) == set(drawn["ask"])


def test_a_trace_opens_with_all_its_time_and_each_finding_in_one_colour(samples, browse, tmp_path):
    calls = pm.read_calls(samples / "torch_trace.json")
    written = pm.report(calls, tmp_path)
    assert "aten::" in next(told for told in written.findings if "Overhead-bound" in told)
    page = browse(written.page)
    in_panels = re.findall(r"(\d+) calls", " ".join(page.locator(".panels p").all_inner_texts()))
    assert len(in_panels) == 3 and sum(map(int, in_panels)) == (calls["seconds"] > 0).sum()
    assert page.locator(".roof-name").all_text_contents() == ["float32"]

    ax = pm.plot.losses(pm.find_losses(calls), top=100)
    bars = [
        "rgb({}, {}, {})".format(*(round(255 * part) for part in bar.get_fc()))
        for bar in ax.patches
    ]
    swatches = page.locator(".legend i").evaluate_all(
        "all => all.map(one => getComputedStyle(one).backgroundColor)"
    )
    assert swatches == bars[:9]


def test_the_files_of_each_finding_add_up_to_its_loss(example):
    tables = example.parent / "tables"
    by_file = pd.read_csv(tables / "finding_files.csv").groupby("finding")["seconds_lost"].sum()
    findings = pd.read_csv(tables / "findings.csv").set_index("finding")["seconds_lost"]
    assert by_file[findings.index].tolist() == pytest.approx(findings.tolist())


def test_python_finds_the_calls_that_a_click_a_box_or_a_key_selects(example, browse):
    calls = pm.read_calls("example:zendnn")
    chart = RooflineChart(explain_calls(calls), pm.find_losses(calls), pm.fit_roofline(calls))
    page = browse(example)

    def selected_calls(before):
        page.wait_for_function("before => location.hash !== before", arg=before)
        found = chart.calls_of(selection(page))
        assert page.inner_text(".chosen h4").startswith(f"Selected: {len(found)} calls")
        return found

    page.locator(MARKS).first.click(force=True)
    assert "GB/s" in page.inner_text(".tip") and "m=1 calls" in page.inner_text(".tip")
    assert set(selected_calls("")["shape"].str[:17]) == {"1x4096:4096x14336"}

    page.select_option("[name=phase]", "prefill")
    page.locator("#chart svg").first.scroll_into_view_if_needed()
    box, before = page.locator("#chart svg").first.bounding_box(), page.evaluate("location.hash")
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + 1)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] + 5, box["y"] + box["height"] + 5, steps=2)
    page.mouse.up()
    boxed = selected_calls(before)
    assert set(boxed["phase"]) == {"prefill"} and set(boxed["m"]) == {8}

    before = page.evaluate("location.hash")
    for key in ("Escape", "ArrowRight", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    assert selected_calls(before)["shape"].nunique() == page.locator(".selected").count() == 1


def test_the_axes_fit_whatever_is_chosen_on_a_phone(example, browse):
    page = browse(example)
    page.set_viewport_size({"width": 390, "height": 800})
    widths = page.evaluate("[...document.images].map(image => image.width)")
    assert widths and max(widths) <= 390
    assert "beyond the axes" in page.inner_text(STATUS)
    for label in ("Warm-up calls", "m=1 calls take longer than m=8 on the same weights"):
        page.select_option("[name=finding]", label=label)
        assert "beyond the axes" not in page.inner_text(STATUS)
        page.locator(MARKS).first.hover(force=True)
        tip = page.locator(".tip").bounding_box()
        assert tip["width"] > 100 and tip["x"] >= 0 and tip["x"] + tip["width"] <= 390
        assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_headings_are_distinct_and_an_empty_section_is_left_out(example, browse):
    page = browse(example)
    for head in page.locator("thead").all():
        headings = head.locator("th").all_text_contents()
        assert len(set(headings)) == len(headings)
    text = page.inner_text("body")
    assert "Not tested" not in text and "m rows and k columns" in text


def test_a_report_on_one_module_and_copies_shown_by_their_bytes(samples, browse, tmp_path):
    calls = pm.read_calls(samples / "onednn_v1.log")
    calls["module"] = ("net." + calls["kind"]).astype("str")
    written = pm.report(calls, tmp_path, module="reorder")
    assert written.findings[0].startswith("Overall: 169 calls")
    page = browse(written.page)
    assert page.locator(".panels b").all_inner_texts() == ["Calls that only move data"]
    assert page.locator(MARKS).count() > 3
