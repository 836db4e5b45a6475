"""A command and its function give one table, with the same settings applied."""

import re

import pytest
from repos import Repo, assert_same

import cochange as cc
from cochange.common.notes import notes_of
from cochange.common.tables import table_in_pieces

pytestmark = pytest.mark.filterwarnings("ignore::cochange.CochangeWarning")
ADA, GRACE = "Ada Lovelace <ada@example.org>", "Grace Hopper <grace@example.org>"
SHIPPER = "Shipper <ship@example.org>"
SETTINGS = """\
bots = ["ship@example.org"]
[roles]
vendored = ["lib/"]
[skip]
messages = ['^wip']
kinds = ["dependencies"]
"""
# Synthetic.
ROUND = [
    (["a.py", "b.py"], ADA, "Parse"),
    (["a.py", "c.py"], GRACE, "WIP"),
    (["d.py", "lib/e.py"], SHIPPER, "Ship"),
    (["c.py", "d.py"], GRACE, "Fix a crash"),
    (["setup.py", "package.json"], ADA, "Bump x from 1.0 to 1.1"),
]
UNTIL = {"until": "20 days"}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    repo = Repo(tmp_path_factory.mktemp("settings") / "repo").import_commits(ROUND * 12)
    repo.git("reset", "-q", "--hard")
    repo.commit(files={"cochange.toml": SETTINGS, "logo.png": b"\0\1"})
    repo.commit("a.py", message="wip")
    return repo


def same_tables(first, second):
    assert_same(first.with_notes(()), second.with_notes(()))


CASES = {
    **{
        name.replace("_", "-"): getattr(cc, name)
        for name in [
            "pairs",
            "clusters",
            "hidden",
            "hotspots",
            "causes",
            "owners",
            "knowledge",
            "truck_factor",
        ]
    },
    **{name: getattr(cc, name) for name in ("experts", "blame", "authors", "cocommits")},
    "files": lambda source: cc.files(source).drop(columns="file"),
    "commits": lambda source: cc.commits(source).drop(columns="commit"),
    "evidence a.py b.py": lambda source: cc.evidence(source, "a.py", "b.py"),
    "suggest a.py": lambda source: cc.suggest(source, "a.py"),
    "knowledge --without ada@example.org": lambda source: cc.what_if(source, "ada@example.org"),
    "backtest --queries 10": lambda source: cc.backtest(source, queries=10),
    "backtest --calibration --queries 10": lambda source: cc.calibration(source, queries=10),
    "backtest --recency": cc.backtest_recency,
    "functions a.py": lambda source: cc.pairs(cc.mine_functions(cc.mine(source), ["a.py"])),
    "owners --no-config": lambda source: cc.owners(cc.mine(source, checked_in=False)),
    "owners --until 20days": lambda source: cc.owners(cc.select(source, **UNTIL)),
    "hotspots --since 20days": lambda source: cc.hotspots(cc.select(source, since="20 days")),
    "pairs --depth 1": lambda source: cc.pairs(cc.by_component(source, depth=1)),
    "pairs --set-kind change ^Bump": lambda source: cc.pairs(
        cc.configure(cc.mine(source), kinds={"change": "^Bump"})
    ),
}


@pytest.mark.parametrize("command", CASES)
def test_the_tables_are_equal(command, project, cli):
    name, *rest = command.split()
    done = cli("cochange", name, project, *rest, "--format", "csv")
    table = CASES[command](project)
    assert (done.status, done.out) == (0, "".join(table_in_pieces(table, "csv"))), done.err
    assert not re.search(r"--[a-z]", " ".join(notes_of(table)))


def test_maat_is_equal(project, cli, tmp_path):
    log = tmp_path / "git.log"
    log.write_text(project.git("log", "--numstat", "--date=short", "--format=--%h--%ad--%aN"))
    done = cli("cochange", "maat", "-l", log, "-a", "coupling", "-i", 35)
    table = cc.maat(log, "coupling", min_coupling=35)
    assert len(table) and done.out == table.to_csv(index=False)


def test_mine_skips_commits_and_knows_bots(project):
    history = cc.mine(project)
    assert set(history.commits["subject"]) == {"Parse", "Ship", "Fix a crash", "change"}
    assert set(history.credits["author"]) == {"Ada Lovelace", "Grace Hopper"}
    assert len(history.whole.commits) == 62


@pytest.mark.parametrize(
    "reshape",
    [
        lambda history: history,
        lambda history: cc.select(history, **UNTIL),
        lambda history: cc.select(cc.select(history, include="a.py"), **UNTIL),
        lambda history: cc.by_component(cc.select(history, authors="Grace Hopper"), depth=1),
        lambda history: cc.group_commits(cc.by_team(history, {"Shipper": "Ops"})),
    ],
)
def test_the_checked_in_file_can_be_dropped_later_and_applied_twice(project, reshape):
    history = reshape(cc.mine(project))
    same_tables(cc.configure(cc.configure(history)), history)
    dropped, never_applied = (
        cc.configure(history, checked_in=False),
        cc.mine(project, checked_in=False),
    )
    assert cc.owners(dropped).equals(cc.owners(reshape(never_applied)))
    assert history.whole.commits.equals(dropped.commits)
    assert dropped.commits.equals(reshape(never_applied).commits)


def test_until_gives_the_earlier_revision_with_todays_settings(project, tmp_path):
    (tmp_path / "today.toml").write_text(SETTINGS)
    earlier = cc.mine(project, rev="HEAD~20", config=tmp_path / "today.toml")
    same_tables(cc.select(cc.mine(project), **UNTIL), earlier)


def test_what_a_saved_history_lost_is_named(project, tmp_path):
    cc.save(cc.mine(project), tmp_path / "saved.cochange")
    saved = cc.mine(tmp_path / "saved.cochange")
    same_tables(saved, cc.mine(project))
    with pytest.warns(cc.CochangeWarning, match="cannot be undone"):
        cc.configure(saved, checked_in=False)
    both = cc.mine([tmp_path / "saved.cochange", project])
    assert len(both.commits) == 2 * len(saved.commits)


def test_a_faulty_file_is_refused_once_or_dropped(repo, cli):
    repo.commit("a.py", files={"cochange.toml": "rolez = 1"})
    with pytest.raises(cc.CochangeError, match="rolez"):
        cc.files(repo)
    assert len(cc.files(cc.configure(cc.mine(repo), checked_in=False))) == 2
    assert cli("cochange", "files", repo).err.count("rolez") == 1
