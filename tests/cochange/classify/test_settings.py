import io

import pandas as pd
import pytest

import cochange as cc

ROBOT = "Shipper <ship@example.org>"
SETTINGS = """\
accept = [["a.py", "lib/*"]]
bots = ["ship@example.org"]

[roles]
vendored = ["lib/"]
code = ["vendor/ours.c"]

[kinds]
release = ['^ship it']

[skip]
messages = ['^wip']
"""


@pytest.fixture
def configured(repo):
    repo.commit("a.py", "lib/b.py", "vendor/ours.c", files={"cochange.toml": SETTINGS})
    repo.commit("a.py", "lib/b.py", message="Ship it")
    repo.commit("a.py", message="WIP")
    repo.commit("a.py", "lib/b.py", author=ROBOT)
    repo.commit("a.py", message="Fix a crash")
    return repo


def table_of(cli, *arguments):
    done = cli("cochange", *arguments, "--format", "csv")
    assert done.status == 0, done.err
    return pd.read_csv(io.StringIO(done.out))


def test_the_checked_in_file_applies_to_commands_and_to_a_saved_history(configured, cli, tmp_path):
    cc.save(cc.mine(configured), tmp_path / "saved.cochange")
    for source in (configured, tmp_path / "saved.cochange"):
        files = table_of(cli, "files", source).set_index("path")
        assert files.loc["lib/b.py"].tolist() == ["vendored", "set by cochange.toml"]
        assert files.loc["vendor/ours.c", "role"] == "code"
        kinds = table_of(cli, "commits", source)["kind"].tolist()
        assert kinds == ["fix", "automated", "release", "change"]
        assert set(table_of(cli, "owners", source)["author"]) == {"Ada Lovelace"}


def test_options_override_the_file(configured, cli):
    files = table_of(cli, "files", configured, "--set-role", "test", "lib/").set_index("path")
    assert files.loc["lib/b.py"].tolist() == ["test", "set by the options"]
    assert len(table_of(cli, "commits", configured, "--no-config")) == 5
    assert len(table_of(cli, "commits", configured, "--skip-kind", "chore")) == 2
    assert len(table_of(cli, "commits", configured, "--only-author", "shipper")) == 1
    assert len(table_of(cli, "commits", configured, "--skip-message", "crash")) == 3


def test_checked_in_patterns_start_at_the_top_in_a_subfolder_too(configured):
    assert cc.files(cc.mine(configured.path / "lib"))["role"].tolist() == ["vendored"]


def test_a_kind_is_set_by_hash(configured):
    history = cc.mine(configured)
    newest = history.commits["hash"].iloc[-1]
    assert cc.commits(cc.configure(history, kinds={"move": newest[:9]}))["kind"][0] == "move"


def test_a_pattern_that_matches_nothing_is_named(configured):
    with pytest.warns(cc.CochangeWarning, match="'lbi/' in the options matches no file"):
        cc.configure(cc.mine(configured), roles={"test": "lbi/"})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[roles]\nvendord = ['x']", "Did you mean 'vendored'"),
        ("[role]\ncode = ['x']", "Did you mean 'roles'"),
        ("[kinds]\nfix = ['(']", "no regular expression"),
        ("[roles]\nbots = ['x']", "above the first section"),
        ("accept = ['a', 'b']", "list of pairs"),
        ("bots = 2020-01-01", "list of texts"),
        ("[roles", "not valid TOML"),
    ],
)
def test_a_faulty_file_is_refused_by_name(text, message, tmp_path):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(cc.CochangeError, match=message) as refusal:
        cc.configure(cc.mine("example:flexflow"), tmp_path / "mine.toml")
    assert "mine.toml" in str(refusal.value)
