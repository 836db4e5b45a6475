import pandas as pd
import pytest
from repos import DAY, START, assert_same, commits_by_file, text

import cochange as cc
from cochange.mining.rewind import rewound


def day(number):
    return pd.Timestamp(START + number * DAY, unit="s", tz="UTC")


@pytest.fixture
def then(repo):
    """The revision of day 4. Later, files are renamed, deleted, added, grown and merged in."""
    repo.commit("src/a.py", "src/gone.py", "z.py")
    repo.git("checkout", "-q", "-b", "side")
    repo.commit("unmerged.py", "z.py")
    repo.git("checkout", "-q", "main")
    repo.commit("src/a.py")
    revision = repo.commit("src/a.py", "src/gone.py")
    repo.merge("side")
    repo.move("src/a.py", "zz.py")
    repo.commit("later/new.py", files={"src/gone.py": None, "z.py": text("other", 50)})
    repo.commit("zz.py")
    return revision


def living(history):
    return history.files[history.files["alive"]][["path", "lines"]].values.tolist()


@pytest.mark.parametrize("folder", ["", "src"])
def test_a_repository_is_what_its_revision_of_then_gives(repo, then, folder):
    repo.commit("src/other.py")
    earlier = rewound(cc.mine(repo.path / folder), day(4))
    assert_same(earlier, cc.mine(repo.path / folder, rev=then))
    assert earlier.provenance.sources[0].revision == then


@pytest.mark.parametrize("form", ["saved", "reshaped"])
def test_other_histories_get_the_names_sizes_and_commits_of_then(repo, then, tmp_path, form):
    history = cc.select(cc.mine(repo), exclude="nothing")
    if form == "saved":
        cc.save(history, tmp_path / "h")
        history = cc.mine(tmp_path / "h")
    earlier, truth = rewound(history, day(4)), cc.mine(repo, rev=then)
    assert living(earlier) == living(truth) == [["src/a.py", 23], ["src/gone.py", 22], ["z.py", 21]]
    assert commits_by_file(earlier) == commits_by_file(truth)


def test_a_folder_that_came_later_has_no_changes(repo, then):
    with pytest.warns(cc.CochangeWarning, match="No commit is dated"):
        assert cc.select(cc.mine(repo.path / "later"), until=str(day(4))).changes.empty


def test_until_gives_the_commands_the_revision_of_then(repo, then, cli):
    options = ["--format", "csv", "--include", "src/"]
    by_date = cli("cochange", "hotspots", repo, "--until", str(day(4).date()), *options)
    assert "src/gone.py" in by_date.out
    assert by_date.out == cli("cochange", "hotspots", f"{repo}#{then}", *options).out


def test_a_size_that_a_merge_obscures_is_missing_and_counted(repo, tmp_path):
    def merge_a_twin_edit():
        """Both sides add one line alike, so the tables count it twice."""
        longer = (repo.path / "a.py").read_text() + f"line {repo.clock}\n"
        repo.git("checkout", "-q", "-B", "side")
        repo.commit(files={"a.py": longer})
        repo.git("checkout", "-q", "main")
        repo.commit("b.py", files={"a.py": longer})
        repo.merge("side")

    repo.commit("a.py", "b.py")
    merge_a_twin_edit()
    merge_a_twin_edit()
    cc.save(cc.mine(repo), tmp_path / "h")
    saved = cc.mine(tmp_path / "h")
    assert living(rewound(saved, day(1))) == [["a.py", 21], ["b.py", 21]]
    with pytest.warns(cc.CochangeWarning, match="size that 1 file had"):
        assert rewound(saved, day(4)).files["lines"].tolist() == [pd.NA, 22]
