import json
import subprocess
import sys
import time
import zipfile

import pytest
from places import FORMATS
from repos import assert_same

import cochange as cc
from cochange.history import TABLES
from cochange.mining import plumbing

SAMPLE = FORMATS / "history-v1.cochange"


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("COCHANGE_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def assert_as_cold(repo):
    for lines in (True, False):
        assert_same(cc.mine(repo, lines=lines), cc.mine(repo, lines=lines, cache=False))


def test_only_new_commits_are_read(repo, cache, monkeypatch):
    repo.commit("a")
    repo.commit("a", "b")
    cc.mine(repo)
    new, asked, real = repo.commit("b"), [], plumbing.diff_trees
    monkeypatch.setattr(
        plumbing, "diff_trees", lambda *given: asked.extend(given[1]) or real(*given)
    )
    cc.mine(repo)
    assert [question.split()[0].decode() for question in asked] == [new]


def test_the_answer_follows_a_rebase_and_a_mailmap(repo, cache):
    repo.commit("a")
    repo.git("checkout", "-b", "side")
    repo.commit("b", files={"logo": b"\0"})
    assert_as_cold(repo)
    repo.git("checkout", "main")
    repo.commit("a")
    repo.git("rebase", "main", "side")
    assert_as_cold(repo)
    repo.commit(files={".mailmap": "Ada Byron <ada@example.org>\n"})
    assert_as_cold(repo)
    assert set(cc.mine(repo).commits["author"]) == {"Ada Byron"}


@pytest.mark.parametrize(
    "damage", [lambda b: b"", lambda b: b[: len(b) // 2], lambda b: b.replace(b"1", b"2")]
)
def test_a_damaged_cache_is_read_again(repo, cache, damage):
    repo.commit("a", "b")
    cc.mine(repo)
    for path in cache.rglob("*-*.*"):
        path.write_bytes(damage(path.read_bytes()))
    assert_as_cold(repo)


def test_the_cache_stays_a_few_files(repo, cache):
    repo.import_commits([["a"]] * 30)
    for back in reversed(range(30)):
        cc.mine(repo, rev=f"HEAD~{back}", lines=False)
    assert len(list(cache.rglob("*-*.*"))) < 15
    assert_as_cold(repo)


def test_an_unwritable_cache_is_a_note(repo, cache):
    repo.commit("a")
    cache.write_text("a file")
    with pytest.warns(cc.CochangeWarning, match="COCHANGE_CACHE"):
        assert len(cc.mine(repo).commits) == 1


def test_runs_at_once_and_a_killed_one(repo, cache, tmp_path):
    repo.import_commits([[f"f{n % 7}", f"g{n % 5}"] for n in range(300)])
    command = [sys.executable, "-m", "cochange", "mine", str(repo), "-o"]
    runs = [
        subprocess.Popen([*command, str(tmp_path / name)], stdout=subprocess.DEVNULL)
        for name in "abc"
    ]
    while not cache.exists() and runs[0].poll() is None:
        time.sleep(0.005)
    runs[0].kill()
    assert [run.wait() for run in runs][1:] == [0, 0]
    assert (tmp_path / "b").read_bytes() == (tmp_path / "c").read_bytes()
    assert_same(cc.mine(tmp_path / "b"), cc.mine(repo, cache=False))
    assert_as_cold(repo)


def test_a_program_leaves_its_whole_result_in_the_cache_and_says_nothing(repo, cache):
    repo.import_commits([[f"f{n % 7}", f"g{n % 5}"] for n in range(2000)])
    done = subprocess.run([sys.executable, "-m", "cochange", "authors", repo], capture_output=True)
    assert (done.returncode, done.stderr, len(list(cache.rglob("result-*")))) == (0, b"", 1)


def test_an_anonymized_history_holds_no_name_address_message_or_local_path(repo, tmp_path, cli):
    repo.commit("a", message="secret\n\nCo-authored-by: Grace Hopper <grace@example.org>")
    assert cli("cochange", "mine", repo, "--anonymize", "-o", tmp_path / "h").status == 0
    history = cc.mine(tmp_path / "h")
    everything = " ".join(
        table.to_csv() for table in (history.commits, history.credits, history.aliases)
    )
    everything += zipfile.ZipFile(tmp_path / "h").read("manifest.json").decode()
    assert not [
        word for word in ("Ada", "Grace", "@", "secret", tmp_path.name) if word in everything
    ]
    assert history.credits["author"].tolist() == ["Author 1", "Author 2"]


def test_format_version_1_opens_whole():
    history = cc.mine(SAMPLE)
    assert history.commits["subject"].tolist() == [
        "synthetic start",
        "synthetic side",
        "synthetic move",
        "Merge branch 'side'",
    ]
    assert history.files[["path", "lines"]].values.tolist() == [["b.py", 22], ["c.py", 22]]
    assert history.changes["old_path"].dropna().tolist() == ["a.py"]
    assert history.merge_changes["path"].tolist() == ["b.py"]
    assert history.credits["share"].tolist() == [1, 0.5, 0.5, 1]
    assert history.aliases["email"].tolist() == ["ada@example.org", "grace@example.org"]


def test_format_version_2_opens_whole():
    history = cc.mine(SAMPLE.with_name("history-v2.cochange"))
    assert history.files["path"].tolist() == ["app.py", "base.py", "cochange.toml"]
    assert history.parents.values.tolist() == [[1, 0, 0], [2, 1, 0]]
    assert history.inherited[["commit", "file", "origin", "status"]].values.tolist() == [
        [0, 1, "app.py", "A"],
        [1, 1, "app.py", "M"],
    ]
    assert ["app.py", "base.py", "import"] in history.imports.values.tolist()
    assert history.provenance.sources[0].settings == "# synthetic\n"
    assert history.inherited["taken"].tolist() == [1, 1]
    assert cc.mine(SAMPLE).inherited.empty


def test_format_version_3_opens_whole():
    history = cc.mine(SAMPLE.with_name("history-v3.cochange"))
    assert history.files["path"].tolist() == ["app.py", "base.py"]
    rows = history.inherited[["commit", "file", "origin", "added", "taken"]]
    assert rows.values.tolist() == [[0, 1, "app.py", 20, 0.25]]


def test_format_version_4_opens_whole():
    history = cc.mine(SAMPLE.with_name("history-v4.cochange"))
    assert [name for name in TABLES if getattr(history, name).empty] == []
    assert history.verdicts["kind"].tolist() == ["change", "change", "formatting", "merge"]
    assert history.diffs["restyled"].tolist() == [0, 0, 1]
    assert history.reviews.values.tolist() == [[1, "Grace Hopper"]]
    assert history.causes[["commit", "probability"]].values.tolist() == [[1, 0.75]]
    assert history.grouping["change"].tolist() == [history.commits["hash"][3]] * 3
    assert cc.files(history)["role"].tolist() == ["code", "code", "other", "vendored"]
    assert cc.blame(history, "app.py")["lines"].tolist() == [21, 1]


def test_a_damaged_or_newer_saved_history_is_refused(tmp_path):
    (tmp_path / "cut").write_bytes(SAMPLE.read_bytes()[:-300])
    with pytest.raises(cc.CochangeError, match="not a whole saved history"):
        cc.mine(tmp_path / "cut")
    with zipfile.ZipFile(tmp_path / "newer", "w") as archive:
        archive.writestr("manifest.json", json.dumps({"format": "cochange-history", "version": 99}))
    with pytest.raises(cc.CochangeError, match="Upgrade"):
        cc.mine(tmp_path / "newer")
