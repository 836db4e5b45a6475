import pytest

import cochange as cc
from cochange.compat.maat import ANALYSES

LOG = """\
[a4] Grace Hopper 2021-03-31 Fix bug
1\t5\tsrc/a.c
-\t-\tdoc/b.png

[a3f0] Ada Lovelace 2021-01-02 Merge
[a2f0] Ada Lovelace 2021-01-02 More
2\t0\tsrc/c.c

[a1f0] Ada Lovelace 2021-01-01 Start
7\t0\tsrc/a.c
-\t-\tdoc/b.png
""".replace("[a4]", "[a4f0]")
LOOSE = ["-n", 1, "-m", 1]


@pytest.fixture
def maat(cli, tmp_path):
    (tmp_path / "log").write_text(LOG)
    return lambda name, *flags: cli(
        "cochange", "maat", "-l", tmp_path / "log", "-c", "git", "-a", name, *flags
    ).out.splitlines()


@pytest.mark.parametrize(
    ("name", "flags", "lines"),
    [
        ("coupling", LOOSE, ["entity,coupled,degree,average-revs", "doc/b.png,src/a.c,100,2"]),
        ("coupling", [*LOOSE, "-x", 99], ["entity,coupled,degree,average-revs"]),
        ("coupling", [*LOOSE, "-s", 1], ["entity,coupled,degree,average-revs"]),
        ("soc", ["-n", 1], ["entity,soc", "src/a.c,2", "doc/b.png,2"]),
        ("summary", ["-r", 2], ["statistic,value", "number-of-commits,3", "number-of-entities,3"]),
        ("abs-churn", ["-r", 1], ["date,added,deleted,commits", "2021-01-01,7,0,1"]),
        (
            "author-churn",
            [],
            ["author,added,deleted,commits", "Ada Lovelace,9,0,2", "Grace Hopper,1,5,1"],
        ),
        ("entity-churn", ["-r", 1], ["entity,added,deleted,commits", "src/a.c,8,5,2"]),
        (
            "main-dev",
            ["-r", 2],
            [
                "entity,main-dev,added,total-added,ownership",
                "doc/b.png,Ada Lovelace,0,0,0.0",
                "src/a.c,Ada Lovelace,7,8,0.88",
            ],
        ),
        (
            "communication",
            ["-r", 1],
            ["author,peer,shared,average,strength", "Grace Hopper,Ada Lovelace,2,3,66"],
        ),
        ("messages", ["-e", "bug", "-r", 1], ["entity,matches", "src/a.c,1"]),
        (
            "age",
            ["-d", "2021-04-30"],
            ["entity,age-months", "doc/b.png,1", "src/a.c,1", "src/c.c,3"],
        ),
        ("age", ["-d", "2021-01-02"], ["entity,age-months", "doc/b.png,0", "src/a.c,0"]),
    ],
)
def test_analyses_by_eye(maat, name, flags, lines):
    assert maat(name, *flags) == lines


def test_groups_teams_and_periods(maat, tmp_path):
    (tmp_path / "groups").write_text("src => Code\n^.*\\.png$ => Art\n")
    (tmp_path / "teams").write_text("author,team\nAda Lovelace,Core\nGrace Hopper,Core\n")
    assert maat("authors", "-g", tmp_path / "groups", "-p", tmp_path / "teams")[1:] == [
        "Code,1,3",
        "Art,1,2",
    ]
    assert "src/a.c,src/c.c,66,2" in maat("coupling", *LOOSE, "-t", 2)


@pytest.mark.parametrize("name", ANALYSES)
def test_every_analysis_has_a_header_when_no_row_is_left(maat, tmp_path, name):
    (tmp_path / "groups").write_text("nowhere => None\n")
    assert maat(name, "-e", "x", "-g", tmp_path / "groups")[0] == maat(name, "-e", "x")[0]


@pytest.fixture(scope="module")
def flexflow_log(tmp_path_factory):
    """The example as a log without renames. It cannot give authors' aliases or local dates."""
    history = cc.mine("example:flexflow")
    lines = []
    for commit, changes in history.changes.groupby("commit"):
        lines.append(f"--{history.commits['hash'][commit][:7]}--2021-01-01--x")
        lines += [f"1\t0\t{path}" for path in {*changes["path"], *changes["old_path"].dropna()}]
    path = tmp_path_factory.mktemp("maat") / "log"
    path.write_text("\n".join(lines))
    return path


@pytest.mark.parametrize("name", ["coupling", "revisions", "soc"])
def test_code_maats_own_output_for_flexflow(cli, outside, flexflow_log, name):
    ours = cli("cochange", "maat", "-l", flexflow_log, "-c", "git2", "-a", name).out
    assert sorted(ours.splitlines()) == sorted(
        (outside / "code-maat" / f"{name}.csv").read_text().splitlines()
    )


@pytest.mark.parametrize(
    ("encoding", "name"), [("UTF-16BE", "Åsa"), ("KOI8-R", "Иван"), ("Shift_JIS", "山田")]
)
def test_input_encoding(encoding, name, cli, tmp_path):
    log = tmp_path / "log"
    log.write_bytes(f"--abc1234--2020-01-01--{name}\n1\t0\ta.c\n".encode(encoding))
    flags = ["cochange", "maat", "-l", log, "-a", "author-churn", "--input-encoding"]
    assert cli(*flags, encoding).out.splitlines()[1] == f"{name},1,0,1"
    assert "is not in ascii" in cli(*flags, "ascii").err
    assert "no encoding 'klingon'" in cli(*flags, "klingon").err


def test_the_long_flags_of_code_maats_usage(cli, tmp_path):
    (tmp_path / "log").write_text("[abc1234] Ada 2020-01-01 fix\n1\t0\tsrc/a.c\n1\t0\tlib/b.c\n")
    (tmp_path / "layers").write_text("src => Core\nlib => Library\n")
    flags = (
        "--version-control git --analysis coupling --input-encoding UTF-8 --rows 5 --min-revs 1 "
        "--min-shared-revs 1 --min-coupling 30 --max-coupling 100 --max-changeset-size 30 "
        "--expression-to-match fix --temporal-period 1 --age-time-now 2021-01-01"
    )
    command = ["cochange", "maat", "--log", tmp_path / "log", "--group", tmp_path / "layers"]
    assert cli(*command, *flags.split()).out.splitlines()[1] == "Core,Library,100,1"
    assert "Only git's logs" in cli(*command, "-c", "svn").err
