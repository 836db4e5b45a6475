"""What the review leads with, on a repository whose story is known."""

import pandas as pd
import pytest
from repos import Repo

import cochange as cc

OLD, NEW = "Olga <olga@example.org>", "Nina <nina@example.org>"


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    """Olga built old/ and left. Nina works on a pair in new/, and releases touch two more."""
    repo = Repo(tmp_path_factory.mktemp("story") / "repo")
    body = "".join(f"value_{n} = compute({n})\n" for n in range(60))
    for n in range(25):
        files = {"old/engine.py": f"{body}a = {n}\n", "old/wheel.py": f"b = {n}\n"}
        repo.commit(files=files, author=OLD)
    repo.commit(files={"vendor/lib.py": "c = 1\n"}, author=NEW, days=1500)
    for n in range(12):
        repo.commit(files={"new/read.py": f"d = {n}\n", "io/write.py": f"e = {n}\n"}, author=NEW)
        repo.commit(files={f"other/part{n}.py": f"f = {n}\n"}, author=NEW, days=9)
    for n in range(15):
        files = dict.fromkeys(["pkg/version.py", "app/about.py"], f'VERSION = "1.{n}.0"\n')
        repo.commit(files=files, author=OLD, message=f"Release 1.{n}.0")
    repo.git("tag", "v2")
    repo.git("mv", "old/wheel.py", "old/tyre.py")
    split = {"old/engine.py": body[: len(body) // 2], "old/piston.py": body[len(body) // 2 :]}
    repo.commit(files=split, author=NEW, message="Give the piston its own behaviour")
    return cc.mine(repo)


@pytest.fixture(scope="module")
def written(story, tmp_path_factory):
    return cc.report(story, tmp_path_factory.mktemp("out"), compare="v2")


def told(written, topic):
    return " ".join(finding for finding in written.findings if finding.startswith(topic))


def table(written, name):
    return pd.read_csv(written.page.parent / "tables" / f"{name}.csv")


def test_the_findings_are_about_today_and_name_who_is_here(written):
    hotspot = told(written, "Hotspot")
    assert "12 changes in the last year" in hotspot and "Ask Nina, who made 12" in hotspot
    assert "new/read.py" in told(written, "Hidden") and "io/write.py" in told(written, "Hidden")
    assert "nobody but Nina" in told(written, ("Truck factor", "Key people"))
    assert "tyre.py" not in " ".join(written.findings)


def test_chores_make_no_finding_and_are_listed_with_what_else_is_left_out(written):
    assert "version.py" not in " ".join(written.findings)
    assert table(written, "chores")["kind"].tolist() == ["release"] * 14  # the first adds code
    assert table(written, "files").set_index("path").at["vendor/lib.py", "role"] == "vendored"


def test_a_difference_within_chance_is_no_trend(written):
    assert not told(written, "Trend") + told(written, "Worse") + told(written, "Better")


def test_the_page_says_where_a_past_came_from(written):
    assert "It took over 1 commit from old/engine.py." in written.page.read_text("utf-8")


def test_an_accepted_pair_makes_no_finding(story, tmp_path):
    accepted = cc.configure(story, accept=[("new/read.py", "io/write.py")])
    written = cc.report(accepted, tmp_path)
    assert not told(written, "Hidden") + told(written, "Coupling")


def test_a_small_part_of_a_busy_file_is_not_said_to_heat_up(repo, tmp_path):
    quiet_year = [["app.py"] if day % 6 == 0 else [f"lib/{day % 5}.py"] for day in range(72)]
    busy_year = [["app.py"] if day % 6 else [f"lib/{day % 5}.py"] for day in range(72)]
    repo.import_commits([*quiet_year, *busy_year], days=5)
    repo.git("reset", "-q", "--hard")
    lines = (repo.path / "app.py").read_text().splitlines(keepends=True)
    repo.commit(files={"a_part.py": "".join(lines[:12]), "app.py": "".join(lines[12:])})
    history = cc.mine(repo)
    assert cc.hotspot_trend(history).query("trend == 'rising'")["path"].tolist() == ["app.py"]
    assert "app.py is heating up" in told(cc.report(history, tmp_path / "out"), "Trend")
