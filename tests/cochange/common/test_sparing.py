"""No output replaces a file that the run has read, or that the user has edited."""

import os
import shutil

import pytest
from places import FORMATS, ROOT

import cochange as cc
from cochange.common.output import atomic_folder


def write(folder, **files):
    with atomic_folder(folder) as staging:
        for name, text in files.items():
            (staging / name.replace("_", ".")).write_text(text)


@pytest.fixture
def inputs(repo, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    repo.import_commits([["a.py", "b.py"]] * 3)
    cc.save(repo, "h.cochange")
    os.link("h.cochange", "link")
    (tmp_path / "h.log").write_text(repo.git("log", "--numstat") + "\n")
    (tmp_path / "parts.csv").write_text("component,glob\nall,*.py\n")
    (tmp_path / "who.md").write_text("Ada Byron <ada@example.org>\n")
    (tmp_path / "my.toml").write_text("bots = []\n")
    shutil.copy(ROOT / "data/zendnn.cochange", ".")
    (tmp_path / "res").mkdir()
    shutil.copy(FORMATS / "results-v1.csv", "res/base.csv")


@pytest.mark.parametrize(
    "command",
    [
        "cochange hotspots h.cochange -o h.cochange",
        "cochange hotspots h.cochange -o link",
        "cochange hotspots h.log -o h.log",
        "cochange mine h.cochange -o h.cochange",
        "cochange mine repo --aliases who.md -o who.md",
        "cochange pairs repo --components parts.csv -o parts.csv",
        "cochange pairs repo --config my.toml -o my.toml",
        "cochange report repo --aliases who.md --format markdown -o who.md",
        "perfmodel link example:zendnn --map example:zendnn "
        "--repo zendnn.cochange -o zendnn.cochange",
        "perfmodel regressions res -o res/base.csv",
    ],
)
def test_an_input_is_not_overwritten(command, inputs, tmp_path, cli):
    target = tmp_path / command.split()[-1]
    before = target.read_bytes()
    done = cli(*command.split())
    assert (done.status, target.read_bytes()) == (2, before)
    assert "is an input of this run" in done.err


def test_a_report_does_not_replace_its_own_input(inputs, tmp_path, cli):
    write("out", my_toml="bots = []\n")
    done = cli("cochange", "report", "repo", "--config", "out/my.toml", "-o", "out")
    assert done.status == 2 and "is an input of this run" in done.err
    assert (tmp_path / "out/my.toml").exists()


def test_an_edited_file_is_refused_before_the_work_and_after_it(tmp_path):
    write(tmp_path, map_toml="ours")
    with pytest.raises(cc.CochangeError, match="has been edited"), atomic_folder(tmp_path):
        (tmp_path / "map.toml").write_text("mine")
    with pytest.raises(cc.CochangeError, match="has been edited"), atomic_folder(tmp_path):
        pytest.fail("the work began")
    (tmp_path / "map.toml").rename(tmp_path / "mine.toml")
    write(tmp_path, map_toml="new")
    assert [(tmp_path / name).read_text() for name in ("map.toml", "mine.toml")] == ["new", "mine"]


def test_a_listing_without_checksums_loses_nothing(tmp_path):
    out = tmp_path / "out"
    out.mkdir()
    shutil.copy(FORMATS / "listing-v1.json", out / ".cochange-files.json")
    (out / "index.html").write_text("same")
    (out / "map.toml").write_text("mine")
    for text in ("new", "newer"):
        write(out, index_html="same", map_toml=text)
        assert (out / "map.toml").read_text() == text
    kept = {path.name: path.read_text() for path in tmp_path.glob("out-earlier-*/*")}
    assert kept == {"map.toml": "mine"}
