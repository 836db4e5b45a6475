import json
import re
import subprocess
import sys

import pandas as pd
import pytest

import cochange as cc
import perfmodel as pm
from cochange.common.figures.paper import style
from cochange.common.sources import data_folder
from perfmodel.link import studies

pytestmark = pytest.mark.filterwarnings("ignore::cochange.common.errors.CochangeWarning")
HOSTILE = '<img src=x onerror="alert(1)">$x^$'


@pytest.mark.slow
def test_the_example_report_in_a_browser(cli, browse, tmp_path):
    done = cli("perfmodel", "report", "example:zendnn", "--repo", "example:zendnn", "-o", tmp_path)
    assert done.status == 0 and str(tmp_path / "index.html") in done.out
    assert all(
        words in done.out
        for words in ["452 calls", "2.3 to 3.9 times", "Warm-up", "Who to ask", "could be judged"]
    )
    for name in ("links", "files", "people", "operators", "shapes"):
        assert pd.read_csv(tmp_path / "tables" / f"{name}.csv")["seconds"].sum() == pytest.approx(
            1.01603, abs=1e-5
        )
    assert pm.read_map(tmp_path / "map.toml") == pm.read_map("example:zendnn")
    provenance = json.loads((tmp_path / "provenance.json").read_text())
    assert [source["name"] for source in provenance["history"]["sources"]] == [
        "zentorch",
        "ZenDNN",
        "blis",
    ]
    page = browse(tmp_path / "index.html")
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 3
    assert all(
        name in page.inner_text("#code")
        for name in ("Matmul.cpp", "zendnn_f32_matmul.cpp", "LPGEMV")
    )
    assert not re.search(r"\b(blame|nan|None)\b|<NA>", page.inner_text("body"))
    for link in page.eval_on_selector_all("a", "all => all.map(a => a.getAttribute('href'))"):
        assert (
            "=" in link or page.query_selector(link)
            if link.startswith("#")
            else (tmp_path / link.partition("#")[0]).is_file()
        )
    page.set_viewport_size({"width": 400, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 400


@pytest.mark.parametrize(
    "log", ["onednn_v1.log", "mkl_verbose.log", "zendnn_new.log", "torch_trace.json"]
)
def test_every_log_format_gives_a_report(samples, tmp_path, log):
    calls = pm.read_calls(samples / log)
    written = pm.report(calls, tmp_path, machine="example:reference" if "mkl" in log else None)
    assert f"{len(calls):,} calls" in written.findings[0]
    assert pd.read_csv(tmp_path / "tables" / "operators.csv")["seconds"].sum() == pytest.approx(
        calls["seconds"].sum()
    )
    assert ("measured roofs" in written.page.read_text(encoding="utf-8")) == ("mkl" in log)


def test_a_finding_has_one_count_of_calls_and_promises_no_more_than_its_phase(samples):
    found = pm.find_losses(samples / "torch_trace.json").set_index("cause").loc["overhead"]
    assert re.findall(r"(\d+) calls", found["evidence"]) == [str(found["calls"])]
    assert "would save 533 ms" in pm.find_losses("example:zendnn")["evidence"][0]
    for cut in ({"phase": "prefill"}, {"by": "phase"}):
        evidence = pm.find_losses("example:zendnn", **cut)["evidence"]
        assert evidence.str.startswith("In the whole log").all()
        assert not evidence.str.contains("533 ms").any()


def test_a_log_with_no_costs_claims_no_loss_and_a_map_works_without_a_repository(cli, tmp_path):
    calls = (
        pm.read_calls("example:zendnn")
        .head(2)
        .assign(operator=["sort", "scan"], seconds=[0.003, 0.001])
    )
    unknown = dict.fromkeys(["batch", "m", "n", "k", "matrix_flops", "flops", "bytes", "shape"])
    calls.assign(**unknown).to_csv(tmp_path / "log.csv", index=False)
    (tmp_path / "map.toml").write_text('[[rule]]\noperator = "sort"\nfiles = ["sort.c"]\n')
    done = cli(
        "perfmodel",
        "report",
        tmp_path / "log.csv",
        "--map",
        tmp_path / "map.toml",
        "-o",
        tmp_path / "out",
    )
    assert "nothing can be said of lost time" in done.out and "3 ms, is in sort.c" in done.out
    assert "1 ms (25.0%) is tied to no file" in done.out and "--repo" in done.err
    (own := tmp_path / "out" / "map.toml").write_text(edited := own.read_text() + "# my edit\n")
    assert (
        cli(
            "perfmodel", "report", tmp_path / "log.csv", "--map", own, "-o", tmp_path / "out"
        ).status
        == 2
    )
    assert own.read_text() == edited


def test_users_text_stays_text_and_an_owner_who_left_is_told(repo, browse, tmp_path):
    repo.commit(files={"k.c": "void mm() {\n}\n"}, author="Ada $x^$ & co <ada@example.org>")
    repo.commit("other.c", author="Bob <bob@example.org>", days=900)
    calls = pd.DataFrame(
        {"operator": ["mm", "mm", HOSTILE], "m": [1, 8, 64], "seconds": [0.5, 0.1, 0.2]}
    )
    written = pm.report(calls.assign(n=512, k=512), tmp_path / "out", history=cc.mine(repo))
    told = " ".join(written.findings)
    assert "No active person knows that code" in told and "no longer active: k.c" in told
    text = browse(written.page).inner_text("body")
    assert HOSTILE in text and "Ada $x^$ & co" in text


def test_bad_input_leaves_nothing_behind(cli, tmp_path):
    (tmp_path / "map.toml").write_text('[[rule]]\noperator = "*"\nfiles = ["nowhere.c"]\n')
    options = ["example:zendnn", "--repo", "example:flexflow", "--map", tmp_path / "map.toml", "-o"]
    done = cli("perfmodel", "report", *options, tmp_path / "out")
    assert done.status == 2 and "nowhere.c" in done.err
    assert "did not write" in cli("perfmodel", "report", *options, tmp_path).err
    assert [path.name for path in tmp_path.iterdir()] == ["map.toml"]


def test_the_numpy_study_has_enough_operators_in_enough_files():
    links, timings = studies.numpy_links(), studies.numpy_timings().set_index("operator")
    assert len(links) == len(timings) >= 40 and links["owner"].notna().all()
    assert links["efficiency"].tolist() == pytest.approx(
        timings.loc[links["operator"], "efficiency"].tolist()
    )
    assert (timings["roof_seconds"] < timings["seconds"]).all()
    result = pm.correlate(links, permutations=99)
    assert len(result.units) == links["path"].nunique() >= 40
    with style("single"):
        ax = pm.plot.correlation(result)
    assert sorted(x for dots in ax.collections[1::2] for x, _ in dots.get_offsets()) == sorted(
        result.tests["rho"]
    )


def test_the_flexflow_study_is_labelled_a_join_by_kind_everywhere():
    links = studies.flexflow_links()
    gemms = pd.read_csv(data_folder() / "reference.gemm.csv")
    assert links.query("operator == 'gemm'")["seconds"].sum() == pytest.approx(
        gemms["numba_seconds"].sum()
    )
    assert {"linear.cu", "batch_matmul.cu", "attention.cu", "element_unary.cu"} <= {
        *links["path"].str[8:]
    }
    result = pm.correlate(links)
    figures = [
        pm.plot.correlation(result),
        pm.plot.correlation(result, measure="owner_share"),
        pm.plot.lost_time_graph(links, cc.mine("example:flexflow")),
        pm.plot.ownership_roofline(pm.read_calls("example:zendnn"), links, by="fragmentation"),
    ]
    for texts in [
        links.attrs["notes"],
        result.summary,
        *([text.get_text() for text in ax.texts] for ax in figures),
    ]:
        assert "join by operator kind" in " ".join(texts)


def test_a_trace_without_shapes_gets_no_all_clear(repo, tmp_path):
    repo.commit(files={"k.c": "void mm() {\n}\n"})
    event = {"ph": "X", "cat": "cpu_op", "name": "aten::mm", "ts": 1000, "dur": 200}
    (tmp_path / "trace.json").write_text(json.dumps({"traceEvents": [event]}))
    written = pm.report(tmp_path / "trace.json", tmp_path / "out", history=cc.mine(repo))
    assert "No part of the 200 µs could be judged" in written.findings[0]
    page = written.page.read_text(encoding="utf-8")
    assert "Unknown" in page and not re.search(r"\b0 s\b|id=\"losses\"|id=\"roofline\"", page)


@pytest.mark.slow
def test_the_program_makes_the_same_report_on_two_cores_without_matplotlib(cli, tmp_path):
    report = ["report", "example:zendnn", "--repo", "example:zendnn", "-o"]
    command = [sys.executable, "-X", "importtime", "-m", "perfmodel", *report, tmp_path / "two"]
    imported = subprocess.run(command, check=True, capture_output=True).stderr
    assert b"pandas" in imported and b"matplotlib" not in imported
    assert cli("perfmodel", *report, tmp_path / "one").status == 0
    for name in ("index.html", "provenance.json", "review/index.html", "review/tables/pairs.csv"):
        assert (tmp_path / "one" / name).read_bytes() == (tmp_path / "two" / name).read_bytes()
