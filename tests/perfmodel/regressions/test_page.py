"""The page of regressions, on synthetic results."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from benchmark_results import as_results, noise

import cochange as cc
import perfmodel as pm
from perfmodel.regressions.products import products_in

HOSTILE = r"<img src=x onerror=alert(1)>$\x$"


def test_an_event_leads_to_its_series_and_suspects(repo, cli, browse, tmp_path):
    commits = [repo.commit("src/sort.py", message=f"<b>{number}</b>") for number in range(30)]
    values = noise(24, 30)
    values[0, 10:] += np.log(2)
    values[:, 20:] += 0.2
    results = as_results(values, commits).replace("suite.Class0.time_0(0)", HOSTILE)
    results.to_csv(tmp_path / "results.csv", index=False)
    done = cli(
        "perfmodel", "report", tmp_path / "results.csv", "--repo", repo, "-o", tmp_path / "out"
    )
    assert f"Its only commit is {commits[10][:10]}; ask Ada Lovelace." in done.out
    assert "Not due to the code: 1 event." in done.out

    page = browse(tmp_path / "out" / "index.html")
    assert HOSTILE in page.inner_text("#findings")
    page.click("#events table a[href='#event-1']")
    assert page.evaluate("document.querySelector(':target').textContent").startswith("Event 1")
    assert page.locator("#event-1 ~ figure img").first.evaluate("image => image.naturalWidth") > 0
    assert "<b>10</b>" in page.inner_text("#events")
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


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
