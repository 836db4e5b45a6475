"""Which commits make one change, on synthetic repositories, and what follows for the evidence."""

import random
from dataclasses import replace

import pytest
from repos import Repo, synthetic_history, text

import cochange as cc
from cochange.common.schemas import make_table
from cochange.history import GROUPING
from cochange.mining import saved
from cochange.mining.assembly import with_parents
from cochange.mining.grouping.table import with_grouping

PAIR = ["app/attach.py", "app/detach.py"]


def drawn(*commits):
    """A synthetic History of (message, parents) or (message, parents, paths)."""
    paths = [[] if len(one[1]) > 1 else (*one, ["a.py"])[2] for one in commits]
    history = with_parents(synthetic_history(paths), [one[1] for one in commits])
    parts = [one[0].partition("\n") for one in commits]
    table = history.commits.assign(
        subject=[part[0] for part in parts],
        body=[part[2] for part in parts],
        parents=[len(one[1]) for one in commits],
    )
    return with_grouping(replace(history, commits=table))


def heads(history):
    return [int(change, 16) for change in cc.commits(history)["change"][::-1]]


def branch(merge, length=2):
    return drawn(("start", []), *(("work", [n]) for n in range(length)), (merge, [0, length]))


@pytest.mark.parametrize(
    "subject",
    [
        "Merge pull request #7 from ada/topic",
        "Merge pull request #7 from ada/master",
        "Merge branch 'al/release-the-lock' into maint",
        "Add the thing (#7)",
        "",
    ],
)
def test_a_merged_topic_is_one_change(subject):
    assert heads(branch(subject)) == [0, 3, 3, 3]


@pytest.mark.parametrize(
    "subject",
    [
        "Merge branch 'stable'",
        "Merge branch '2.1.x'",
        "Merge branch 'master' of example.org:project",
        "Merge remote-tracking branch 'origin/release/1.2'",
        "Merge pull request #7 from project/develop",
        "Merge tag 'v1.2'",
        "Sync with 2.3.1",
        "Automated merge with https://example.org/project-0.8",
    ],
)
def test_a_lasting_branch_is_no_change(subject):
    assert heads(branch(subject)) == [0, 1, 2, 3]


def test_a_pull_is_known_by_its_shape_where_the_messages_are_gone():
    history = drawn(("", []), ("", [0]), ("", [1]), ("", [0]), ("", [3, 2]))
    commits = history.commits.assign(author=["Ada", "Grace", "Grace", "Ada", "Ada"])
    assert heads(with_grouping(replace(history, commits=commits))) == [0, 1, 2, 3, 4]


def test_months_of_work_are_no_change():
    assert heads(branch("Merge branch 'rewrite'", 25)) == list(range(27))


def test_a_request_inside_a_lasting_branch_and_a_merge_of_main_inside_a_request():
    history = drawn(
        ("start", []),
        ("on stable", [0]),
        ("topic", [1]),
        ("on stable too", [1]),
        ("Merge branch 'stable' into topic", [2, 3]),
        ("topic again", [4]),
        ("Merge pull request #1 from ada/topic", [3, 5]),
        ("Merge branch 'stable'", [0, 6]),
    )
    assert heads(history) == [0, 1, 6, 3, 6, 6, 6, 7]


@pytest.mark.parametrize(
    "mark",
    [" (#{})", "\nPR-URL: https://example.org/a/b/pull/{}", "\nCloses #{}"],
)
def test_a_rebased_request_is_a_run_with_one_number(mark):
    numbers = [1, 1, 2, 1]
    commits = [(f"work {n}" + mark.format(number), [n]) for n, number in enumerate(numbers)]
    assert heads(drawn(("start", []), *commits)) == [0, 2, 2, 3, 4]


def test_a_message_cannot_make_new_work_a_duplicate():
    history = drawn(
        ("start", []),
        ("Add (#9)", [0]),
        ("[1.x] Add (#9) (#12)", [1]),
        ('Revert "Add (#9)"', [2], ["a.py", "b.py", "c.py"]),
    )
    assert cc.commits(history)["duplicate_of"].notna().tolist() == [False, True, False, False]


@pytest.mark.parametrize("seed", range(3))
def test_the_way_of_merging_does_not_alter_the_evidence(seed):
    rng = random.Random(seed)
    files = [f"f{n}.py" for n in range(12)]
    merged, squashed = [("start", [], files)], [files]
    for number in range(60):
        base = len(merged) - 1
        edits = [rng.sample(files[: rng.choice([2, 12])], 2) for _ in range(rng.randint(1, 4))]
        merged += [("work", [base + n], paths) for n, paths in enumerate(edits)]
        merged.append((f"Merge pull request #{number} from a/b", [base, len(merged) - 1]))
        squashed.append([path for paths in edits for path in paths])
    ours = cc.pairs(drawn(*merged), min_shared=1, max_files=5)
    theirs = cc.pairs(synthetic_history(squashed), min_shared=1, max_files=5)
    both = ours.merge(theirs, on=["file_a", "file_b"], suffixes=("", "_squashed"))
    assert len(both) == (ours["shared_changes"] > 0).sum() > 10
    assert both["shared_changes"].tolist() == both["shared_squashed"].tolist()
    assert both["changes_a"].tolist() == both["commits_a_squashed"].tolist()


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """One request of four commits; and a fix with its backport, its rewording and a revert."""
    repo = Repo(tmp_path_factory.mktemp("grouping") / "project")
    repo.import_commits([[f"lib/part{n % 29}.py"] for n in range(200)])
    repo.git("reset", "-q", "--hard")
    repo.commit(files={"x.py": text("x"), "y.py": text("y")}, message="Start")
    repo.git("branch", "stable")
    repo.git("checkout", "-qb", "topic")
    for _ in range(4):
        repo.commit(*PAIR)
    repo.git("checkout", "-q", "main")
    repo.merge("topic", "-m", "Merge pull request #7 from ada/topic")
    fix = repo.commit("x.py", "y.py", message="Change the rule")
    repo.git("checkout", "-q", "stable")
    repo.git("cherry-pick", fix)
    repo.clock += 60
    repo.git("revert", "--no-edit", "HEAD")
    repo.commit(files={"x.py": "# moved down\n" + text("x")}, message="Comment")
    repo.git("cherry-pick", "-n", fix)
    repo.commit(message="The same in other words")
    repo.git("checkout", "-q", "main")
    repo.merge("stable")
    return repo, cc.mine(repo)


def test_copies_and_reverts_name_their_original(project):
    repo, _ = project
    table = cc.evidence(repo, "x.py", "y.py")
    first = table["hash"][table["duplicate_of"].isna() & (table["subject"] != "Start")].item()
    assert table["duplicate_of"].dropna().tolist() == [first] * 3


def test_neither_gives_a_significant_pair_or_more_heat(project):
    _, history = project
    table = cc.pairs(history)
    assert table[["shared", "shared_changes"]].values.tolist() == [[5, 2], [4, 1]]
    assert table["q_value"].tolist() == [1, 1]
    file = cc.hotspots(history).set_index("path").loc[PAIR[0]]
    assert (file["commits"], file["changes"]) == (4, 1)
    assert 0.9 < file["heat"] <= 1
    trend = cc.hotspot_trend(history).set_index("path").loc[PAIR[0]]
    assert (trend["commits_after"], trend["changes_after"], trend["trend"]) == (4, 1, "steady")


def test_a_request_stays_one_through_every_reshape(project, tmp_path, monkeypatch):
    repo, history = project
    cc.save(cc.anonymize(history), tmp_path / "shared.cochange")
    with monkeypatch.context() as older:
        older.delitem(saved.TABLES, "grouping")
        cc.save(replace(history, grouping=make_table(GROUPING)), tmp_path / "older.cochange")
    log = repo.git("log", "--parents", "--numstat", "--summary")
    (tmp_path / "saved.log").write_text(log + "\n")
    forms = [
        cc.select(history, include="app/", skip_kinds="merge"),
        cc.by_component(history, components={"app/attach.py": PAIR[0], "other": PAIR[1]}),
        cc.group_commits(history),
        *(tmp_path / name for name in ("shared.cochange", "older.cochange", "saved.log")),
    ]
    for form in forms:
        assert cc.pairs(form, of=PAIR[0])[["shared", "shared_changes"]].values.tolist() == [[4, 1]]
    joined = cc.pairs([tmp_path / "shared.cochange", tmp_path / "older.cochange"])
    assert joined["shared_changes"].tolist() == [3, 2, 1, 1]  # the older one has no patches


def test_the_partners_of_one_file_are_seen_from_it():
    history = synthetic_history([["a", "b"]] * 3 + [["b", "c"]] * 4 + [["a", "c"]] * 3 + [["d"]])
    table = cc.pairs(history, of="b")
    columns = ["file_a", "file_b", "shared", "commits_a", "commits_b", "changes_b"]
    assert table[columns].values.tolist() == [["b", "c", 4, 7, 7, 7], ["b", "a", 3, 7, 6, 6]]
    assert table["confidence_ab"].tolist() == [4 / 7, 3 / 7]
    with pytest.raises(cc.CochangeError, match="missing"):
        cc.pairs(history, of="missing")
