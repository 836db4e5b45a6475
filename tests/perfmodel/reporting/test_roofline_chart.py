"""The way from a finding to its calls, its files and the review, in a real browser."""

import pandas as pd
import pytest

import cochange as cc
import perfmodel as pm

pytestmark = [
    pytest.mark.slow,
    pytest.mark.filterwarnings("ignore::cochange.common.errors.CochangeWarning"),
]
MARKS = ".chart circle.mark"


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    return pm.report("example:zendnn", folder, history=cc.mine("example:zendnn")).page


def test_a_finding_leads_to_its_calls_its_files_and_their_place_in_the_review(example, browse):
    page = browse(example)
    page.click("#findings a[href='#finding-1']")
    page.wait_for_selector(".about-finding:visible")
    assert page.inner_text(".about-finding:visible h3").startswith("m=1 calls take longer")
    assert page.inner_text(".chart .status").startswith("226 calls, 787 ms")
    shapes = page.locator(".chosen td:nth-child(2)").all_inner_texts()
    assert len(shapes) == page.locator(MARKS).count() and {shape[:2] for shape in shapes} == {"1x"}
    file = page.locator("[data-finding='1'] td a").first
    assert file.is_visible() and "Ask" in page.inner_text("[data-finding='1'] thead")
    review = browse(example.parent / "review" / "index.html")
    address = file.get_attribute("href")
    assert address == f"review/index.html#file={file.inner_text()}"
    before = review.inner_text("body")
    review.evaluate("anchor => { location.hash = anchor }", address.partition("#")[2])
    review.wait_for_function("text => document.body.innerText !== text", arg=before)


def test_the_files_of_each_finding_add_up_to_its_loss(example):
    tables = example.parent / "tables"
    by_file = pd.read_csv(tables / "finding_files.csv").groupby("finding")["seconds_lost"].sum()
    findings = pd.read_csv(tables / "findings.csv").set_index("finding")["seconds_lost"]
    assert by_file[findings.index].tolist() == pytest.approx(findings.tolist())


def test_hover_filters_and_keys(example, browse):
    page = browse(example)
    page.locator(MARKS).first.hover(force=True)
    assert "GB/s" in page.inner_text(".tip") and "m=1 calls" in page.inner_text(".tip")
    page.mouse.move(0, 0)
    page.select_option("[name=phase]", "prefill")
    assert page.inner_text(".chart .status").startswith("226 calls")
    page.fill("[name=search]", "8x14336:")
    assert page.inner_text(".chart .status").startswith("32 calls")
    page.fill("[name=search]", "nothing like it")
    assert "No call passes" in page.inner_text(".chart .status")
    page.fill("[name=search]", "")
    page.select_option("[name=phase]", "")
    page.focus("[name=view]")
    for key in ("Tab", "ArrowRight"):
        page.keyboard.press(key)
    assert "1x4096:4096x14336" in page.inner_text(".tip")
    page.keyboard.press("Enter")
    page.wait_for_function("document.querySelector('[name=finding]').value === '1'")


def test_the_axes_fit_whatever_is_chosen_on_a_phone(example, browse):
    page = browse(example)
    page.set_viewport_size({"width": 390, "height": 800})
    assert "beyond the axes" in page.inner_text(".chart .status")
    for label in ("Warm-up calls", "m=1 calls take longer than m=8 on the same weights"):
        page.select_option("[name=finding]", label=label)
        assert "beyond the axes" not in page.inner_text(".chart .status")
        page.locator(MARKS).first.hover(force=True)
        tip = page.locator(".tip").bounding_box()
        assert tip["x"] >= 0 and tip["x"] + tip["width"] <= 390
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
    assert page.input_value("[name=view]") == "bytes" and page.locator(MARKS).count() > 3
