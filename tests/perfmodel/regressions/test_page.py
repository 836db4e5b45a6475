"""The page of regressions, on synthetic results."""

import json
import re

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from benchmark_results import as_results, noise
from repos import Repo

import cochange as cc
import perfmodel as pm
from perfmodel.regressions.products import products_in

HOSTILE = r"<img src=x onerror=alert(1)>$\x$"


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    """Five slowdowns, of which the largest is mended, in two environments; and a slow last run."""
    repo = Repo(tmp_path_factory.mktemp("project"))
    commits = [repo.commit("src/sort.py", message=f"<b>{number}</b>") for number in range(40)]
    values = noise(24, 40, scale=0.003)
    values[0, 30:] += np.log(2)
    values[1, 30:] += np.log(1.24)
    values[4, 5:15] += np.log(5)
    for row, run in {8: 8, 12: 12, 16: 20}.items():
        values[row, run:] += row / 36
    values[20, -1] += 0.5
    both = [as_results(values, commits).assign(environment=name) for name in ("fast", "slow")]
    results = pd.concat(both).replace("suite.Class0.time_0(0)", HOSTILE)
    return pm.report(results, tmp_path_factory.mktemp("page"), history=repo.path, top=4), commits


def test_the_findings_lead_with_what_is_new_and_give_the_suspect_s_subject(written):
    report, commits = written
    topics = [finding.partition(":")[0] for finding in report.findings]
    assert topics == ["Unconfirmed", "Overall", *["Slowdown"] * 4]
    assert f"Check its only commit, {commits[30][:10]} “<b>30</b>”; ask Ada" in report.findings[2]


def test_the_help_of_report_mentions_results(cli):
    assert "example:numpy-bench" in cli("perfmodel", "report", "--help").out


@pytest.mark.slow
def test_any_benchmark_is_found_drawn_whole_and_has_an_address(written, browse):
    report, commits = written
    page = browse(report.page)
    page.fill("#series input", "class0 time_0(1)")
    assert "+24% in event 1" in page.inner_text(".series-found")
    page.fill("#series input", "onerror")
    page.press("#series input", "Enter")
    page.reload()
    assert page.inner_text("#series h3") == HOSTILE
    captions = page.locator("#series figcaption").all_inner_texts()
    assert [caption.split(" · ")[0] for caption in captions] == ["fast", "slow"]
    dots = page.locator(".series-dots").first
    assert dots.get_attribute("d").count("M") == 40
    box = dots.bounding_box()
    page.mouse.move(box["x"] + box["width"] * 20 / 39, box["y"] + 5)
    readout = page.locator(".series-readout").first.inner_text()
    assert readout.startswith(commits[20][:10]) and readout.endswith("s · <b>20</b>")
    assert page.evaluate("document.documentElement.scrollHeight") < 3000


@pytest.mark.slow
def test_a_phone_shows_the_step(written, browse):
    page = browse(written[0].page)
    page.set_viewport_size({"width": 390, "height": 800})
    page.click("#findings a[href='#event-1']")
    page.wait_for_function("document.querySelector('.series-range')?.getBBox().x < 390")
    dots = page.locator(".series-dots").first.bounding_box()
    assert dots["x"] > 0 and dots["x"] + dots["width"] < 390 and 0 < dots["y"] < 800
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


@pytest.mark.slow
def test_the_findings_and_the_table_agree_and_every_event_opens(written, browse):
    page = browse(written[0].page)
    told = page.locator("#findings a[href^='#event-']").all_inner_texts()
    listed = page.locator("#events a[href^='#event-']").all_inner_texts()
    assert told == [f"event {number}" for number in listed] and len(told) == 4
    page.click("#events .more")
    page.click("#events a[href='#event-6']")
    page.wait_for_selector("#series h3:has-text('Event 6')")


@pytest.mark.slow
def test_an_event_shows_its_suspects_subjects_as_text(written, browse):
    page = browse(written[0].page)
    assert HOSTILE in page.inner_text("#findings") and "<b>30</b>" in page.inner_text("#findings")
    page.click("#findings a[href='#event-1']")
    page.wait_for_selector("#series td:text-is('<b>30</b>')")


@pytest.mark.slow
@pytest.mark.parametrize("link", ["#event-1", "#benchmark="])
def test_a_headline_s_chart_leads_with_its_figure_and_its_environment(tmp_path, browse, link):
    retired, current = noise(1, 60, scale=1e-4), noise(1, 60, scale=1e-4)
    retired[0, 20:] += np.log(2)
    retired[0, 30:] = np.nan
    current[0, 20:] += np.log(1.5)
    both = {"a": retired, "b": current}
    results = pd.concat(as_results(own).assign(environment=name) for name, own in both.items())
    results["time"] = pd.to_datetime(results["commit"].str[3:].astype(int), unit="D", utc=True)
    report = pm.report(results, tmp_path)
    assert "got 50% slower" in report.findings[1]
    page = browse(report.page)
    page.click(f"#findings a[href^='{link}']")
    page.wait_for_selector(".series-range", state="attached")
    caption = page.locator("#series figcaption").first.inner_text()
    assert caption.endswith("50% slower in b") or caption == "b · 50% slower in event 1"


def test_the_header_has_the_dates_of_the_axis(tmp_path):
    """The first commits only failed, and the repository lacks the last and dates them otherwise."""
    repo = Repo(tmp_path / "repo")
    commits = [repo.commit("src/sort.py") for _ in range(9)]
    results = as_results(noise(1, 10), [*commits, "f" * 40])
    results["time"] = pd.date_range("1999-01-01", periods=10, tz="UTC")
    results["failed"] = results.index < 2
    days = cc.mine(repo.path).commits["time"].dt.strftime("%Y-%m-%d").tolist()
    for history, ends in [(None, ["1999-01-01", "1999-01-10"]), (repo.path, [days[0], days[-1]])]:
        page = pm.report(results, tmp_path / "page", history=history).page.read_text("utf-8")
        axis = json.loads(re.search(r'"date": ?(\[.*?\])', page)[1])
        assert [axis[0], axis[-1]] == ends
        assert f"measured commits, dated {ends[0]} to {ends[1]}" in page


def test_a_page_with_nothing_to_judge_gives_no_all_clear(tmp_path):
    report = pm.report(as_results(noise(4, 3)), tmp_path)
    assert report.findings == (
        "Overall: Nothing could be judged, since no benchmark was measured at 6 commits.",
    )


def test_a_level_is_drawn_down_where_a_step_is_not_listed():
    values = noise(4, 120, scale=0.002)
    values[0, 30:] += 0.3
    values[0, 60:] -= 0.05
    values[0, 90:] += 0.3
    results = as_results(values)
    ax = pm.plot.event(results, pm.find_regressions(results, threshold=0.1))
    runs, levels = ax.lines[1].get_data()
    assert list(runs) == [0, 29.5, 59.5, 89.5, 119]
    assert np.diff(np.log(levels)) == pytest.approx([0.3, -0.05, 0.3, 0], abs=0.01)
    plt.close("all")


def test_options_for_timing_logs_are_refused(cli, tmp_path):
    options = ["--map", "example:zendnn", "-o", tmp_path]
    done = cli("perfmodel", "report", "example:numpy-bench", *options)
    assert done.status == 2 and "--map is for timing logs" in done.err


@pytest.mark.parametrize(
    ("name", "work"),
    [
        ("benchmarks.gemm.time_gemm(100, 'd')", ["float64", 2 * 100**3, 8 * 3 * 100**2]),
        ("benchmarks.gemm.time_gemm(100, 'c')", ["complex64", 8 * 100**3, 8 * 3 * 100**2]),
        ("BM_sgemm/2/3/5", ["float32", 60, 4 * (10 + 15 + 6)]),
        ("test_blas.py::test_gemv[10-float32]", ["float32", 200, 4 * 120]),
        ("time_gemm(100)", None),
        ("time_sgemm(100, 'd')", None),
        ("time_sgemm(100, 4)", None),
        ("time_sort(100, 'd')", None),
    ],
)
def test_a_product_is_costed_only_if_its_name_says_enough(name, work):
    found = products_in(pd.DataFrame({"benchmark": [name]}))
    assert found[["dtype", "flops", "bytes"]].values.tolist() == ([work] if work else [])


def test_the_path_across_the_roofline_has_a_line_for_each_commit():
    results = pd.DataFrame({"commit": ["a", "b"], "benchmark": "sgemm/60", "seconds": [2e-5, 1e-5]})
    ax = pm.plot.gemm_path(results, machine=pm.read_machine("example:reference"))
    assert np.ravel([line.get_xydata() for line in ax.lines[:2]]) == pytest.approx(
        [10, 21.6, 10, 43.2]
    )
    with pytest.raises(cc.CochangeError, match="no such GEMM"):
        pm.plot.gemm_path(results, dtype="float64")
    plt.close("all")
