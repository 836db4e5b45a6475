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
