import csv
import json
import pickle
import subprocess
import sys
from dataclasses import replace
from functools import partial

import pandas as pd
import pytest
from repos import Repo, synthetic_history

import cochange as cc
from cochange.common.process import other_core

MARKUP, FORMULA, MATHS = (
    "<img src=x onerror=alert(1)>.py",
    "=1+1.py",
    "$a_b$ `x` $\\frac$</script>.py",
)


@pytest.fixture(scope="module")
def flexflow(tmp_path_factory):
    return cc.report(cc.mine("example:flexflow"), tmp_path_factory.mktemp("flexflow"))


def test_the_folder_holds_the_tables_figures_and_provenance(flexflow):
    folder = flexflow.page.parent
    assert (
        pd.read_csv(folder / "tables" / "pairs.csv")["shared"].tolist()
        == cc.pairs(cc.mine("example:flexflow"))["shared"].tolist()
    )
    assert len(list((folder / "figures").glob("*.svg"))) == 4
    assert json.loads((folder / "provenance.json").read_text())["sources"][0][
        "revision"
    ].startswith("9810a7d69db6")
    assert flexflow.findings[0].startswith("Hotspot: src/runtime/model.cc")
    assert any("nobody but Author 1" in finding for finding in flexflow.findings)


def test_the_demo_shows_hidden_dependencies(flexflow):
    assert len(pd.read_csv(flexflow.page.parent / "tables" / "hidden_now.csv")) > 0
    assert any(finding.startswith("Hidden dependency") for finding in flexflow.findings)


def test_the_page_works_in_a_browser(flexflow, browse):
    page = browse(flexflow.page)
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    for scheme, paper in [("dark", "rgb(23, 25, 28)"), ("light", "rgb(255, 255, 255)")]:
        page.emulate_media(color_scheme=scheme)
        for part in ("body", "#explorer", "#leaving"):
            assert page.locator(part).evaluate("e => getComputedStyle(e).backgroundColor") == paper
    panel, lines = page.locator("#explorer aside"), page.locator("#explorer line:visible")
    page.fill("#explorer [type=search]", "runtime model.cc")
    page.press("#explorer [type=search]", "Enter")
    assert "Owners" in panel.inner_text()
    panel.get_by_role("link", name="96 of 159").click()
    assert "96 shared commits in " in panel.inner_text()
    panel.get_by_role("button", name="Show 46 more").click()
    assert panel.locator(".commit").count() == 96
    page.get_by_role("button", name="Reset").click()
    drawn = lines.count()
    page.fill("#explorer [type=range]", "70")
    assert 0 < lines.count() < drawn
    page.select_option("#explorer [name=colour]", "owner")
    assert "Author 1" in page.inner_text("#explorer .legend")
    page.locator("#hotspots th", has_text="Lines").click()
    at = page.locator("[data-name=hotspots] th").all_inner_texts().index("Lines") + 1
    sizes = [
        int(cell.replace(",", ""))
        for cell in page.locator(f"[data-name=hotspots] td:nth-child({at})").all_inner_texts()
    ]
    assert sizes == sorted(sizes, reverse=True)


def test_no_two_labels_overlap_among_ten_thousand_files(tmp_path, browse):
    commits = [
        [f"module{n % 40}/a_long_file_name_{(n + step) % 10_000}.py" for step in (0, 40, 80)]
        for n in range(10_000)
    ]
    cc.explore(synthetic_history(commits * 2)).save(tmp_path / "map.html")
    boxes = [
        label.bounding_box()
        for label in browse(tmp_path / "map.html").locator("text:not(.region):visible").all()
    ]
    assert len(boxes) > 40 and (tmp_path / "map.html").stat().st_size < 8e6
    for at, a in enumerate(boxes):
        assert not [
            b
            for b in boxes[:at]
            if abs(a["y"] - b["y"]) < 11
            and a["x"] + 4 < b["x"] + b["width"]
            and b["x"] + 4 < a["x"] + a["width"]
        ]


def test_users_text_stays_text(tmp_path, browse):
    history = synthetic_history(
        [[MARKUP, FORMULA, MATHS]] * 4, ["<b onclick=x>Bold", "@SUM(A1)", "$x^$", "_under"]
    )
    written = cc.report(history, tmp_path / "out")
    page = browse(written.page)
    page.locator("#explorer circle").first.click()
    assert page.locator("img[src=x], b").count() == 0
    assert all(name in page.inner_text("#pairs") for name in (MARKUP, FORMULA, MATHS))
    for table in (tmp_path / "out" / "tables").iterdir():
        with open(table, encoding="utf-8", newline="") as stream:
            assert not [
                cell for row in csv.reader(stream) for cell in row if cell.startswith(("=", "@"))
            ]
    assert "$x^$" in (tmp_path / "out" / "figures" / "ownership.svg").read_text()
    assert "<img" not in (tmp_path / "out" / "summary.md").read_text().replace("\\<", "")


@pytest.mark.parametrize("case", ["one commit", "no files", "only a bot", "nothing selected"])
def test_a_history_with_little_in_it_still_gives_a_page(repo, cli, tmp_path, case, browse):
    who = {"author": "ci[bot] <ci@example.org>"} if case == "only a bot" else {}
    repo.commit(*([] if case == "no files" else ["a.py", "b.py"]), **who)
    flags = ["--since", "2030"] if case == "nothing selected" else []
    done = cli("cochange", "report", repo, "-o", tmp_path / "out", *flags)
    assert done.status == 0, done.err
    assert "pair" in browse(tmp_path / "out" / "index.html").inner_text("#findings")


def test_every_option_on_a_repository(tmp_path, cli, monkeypatch):
    repo = Repo(tmp_path / "project")
    for n in range(8):
        repo.commit(files=dict.fromkeys(("a/x.py", "b/y.py"), f"def f():\n    return {n}\n"))
    (tmp_path / "parts.csv").write_text("component,glob\nFirst,a/\nSecond,b/\n")
    flags = [
        "--compare",
        "HEAD~3",
        "--functions",
        2,
        "--without",
        "ada@example.org",
        "--components",
        tmp_path / "parts.csv",
    ]
    monkeypatch.chdir(repo.path)
    assert cli("cochange", "report", ".", *flags).status == 0
    assert repo.git("status", "--porcelain") == ""
    page = (tmp_path / "project-cochange-report" / "index.html").read_text(encoding="utf-8")
    assert all(
        words in page
        for words in ("Before and after HEAD~3", "a/x.py::f", '"first":["Ada Lovelace"]', "Second")
    )
    summary = cli("cochange", "report", ".", "--format", "markdown").out
    assert (
        summary.startswith("# Architecture review of project")
        and "| a/x.py | b/y.py | 8 |" in summary
    )


def test_an_occupied_folder_is_refused_and_an_earlier_report_replaced(repo, cli, tmp_path):
    repo.commit("a")
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "index.html").write_text("precious")
    for place, cause in [("mine", "did not write"), ("mine/index.html/below", "is a file")]:
        done = cli("cochange", "report", repo, "-o", tmp_path / place)
        assert done.status == 2 and cause in done.err
    assert (tmp_path / "mine" / "index.html").read_text() == "precious"
    assert cli("cochange", "report", repo, "-o", tmp_path / "out", "--compare", "v9").status == 2
    assert not (tmp_path / "out").exists()
    cli("cochange", "report", repo, "-o", tmp_path / "out")
    first = (tmp_path / "out" / "index.html").read_bytes()
    (tmp_path / "out" / "notes.txt").write_text("kept")
    assert cli("cochange", "report", repo, "-o", tmp_path / "out").status == 0
    assert (tmp_path / "out" / "notes.txt").exists() and (
        tmp_path / "out" / "index.html"
    ).read_bytes() == first


def test_the_program_with_its_second_process_writes_the_same_bytes(cli, tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "cochange", "report", "example:flexflow"]
    imported = subprocess.run(command, cwd=tmp_path, check=True, capture_output=True).stderr
    assert b"pandas" in imported
    assert not [slow for slow in (b"matplotlib", b"scipy.linalg", b"f2py") if slow in imported]
    assert cli("cochange", "report", "example:flexflow", "-o", tmp_path / "alone").status == 0
    pages = [tmp_path / name / "index.html" for name in ("cochange-report", "alone")]
    assert pages[0].read_bytes() == pages[1].read_bytes()


def test_sections_made_on_another_core_are_the_same(repo, tmp_path, only_thread):
    pairs = [[f"{turn % 4}/read.py", f"{turn % 4}/write.py"] for turn in range(60)]
    history = cc.mine(repo.import_commits(pairs))
    in_place = cc.report(history, tmp_path / "in_place")
    with other_core.allowed():
        handed_over = cc.report(replace(history), tmp_path / "handed_over")
    assert any(finding.startswith("Hidden dependency") for finding in handed_over.findings)
    assert handed_over.page.read_bytes() == in_place.page.read_bytes()


def test_every_section_apart_can_be_sent_back(tmp_path, monkeypatch):
    """Or it would silently be made twice."""
    sent = []

    def through_a_pipe(call):
        sent.append(pickle.dumps(call()))
        return partial(pickle.loads, sent[-1])

    monkeypatch.setattr(other_core, "in_a_copy", through_a_pipe)
    cc.report("example:flexflow", tmp_path)
    assert len(sent) == 4 and b"import_problems" in sent[2]
