import math
import random

import pandas as pd
import pytest
from repos import synthetic_history
from sklearn.metrics import adjusted_mutual_info_score

import cochange as cc


def test_planted_groups_are_found_whatever_the_order_of_commits():
    rng = random.Random(0)
    groups = [[f"g{g}/f{n}" for n in range(4 + g)] for g in range(3)]
    commits = [rng.sample(rng.choice(groups), 3) for _ in range(200)] + [["g0/f0", "g1/f0"]] * 3
    table = cc.clusters(synthetic_history(commits))
    assert table.groupby("cluster")["path"].agg(list).tolist() == groups[::-1]
    assert table.equals(cc.clusters(synthetic_history(commits[::-1])))
    assert cc.folder_agreement(table) == pytest.approx(1)


@pytest.mark.parametrize("seed", range(5))
def test_agreement_is_scikit_learns(seed):
    rng = random.Random(seed)
    folders = [rng.randrange(2 + seed) for _ in range(60)]
    clusters = [folder if rng.random() < 0.5 else rng.randrange(7) for folder in folders]
    table = pd.DataFrame(
        {"path": [f"{folder}/{n}" for n, folder in enumerate(folders)], "cluster": clusters}
    )
    assert cc.folder_agreement(table) == pytest.approx(
        adjusted_mutual_info_score(folders, clusters)
    )
    assert math.isnan(cc.folder_agreement(table.assign(cluster=1)))


def test_matrix_misplaced_files_and_components():
    history = synthetic_history(
        [["ui/stray", "db/a"]] * 4 + [["ui/stray", "ui/b"]] + [["db/a", "db/b"]] * 5 + [["top"]]
    )
    assert cc.structure_matrix(history).values.tolist() == [[1, 0, 0], [0, 9, 4], [0, 4, 5]]
    assert cc.misplaced(history).values.tolist() == [["ui/stray", "ui", 5, 1, "db", 4, 1, 4]]
    assert cc.pairs(cc.by_component(history)).iloc[0, :5].tolist() == ["db", "ui", 4, 9, 5]
    named = cc.by_component(history, components={"odd": "stray", "rest": ["ui/", "db/"]})
    assert cc.hotspots(named)[["path", "commits", "lines"]].values.tolist() == [
        ["rest", 10, 30],
        ["odd", 5, 10],
        ["(other)", 1, 10],
    ]


def test_hubs_count_significant_partners():
    commits = [["core/hub", f"m{n}/f"] for n in range(3)] * 15 + [
        [f"x{n}", f"y{n}"] for n in range(150)
    ] * 2
    assert cc.hubs(cc.pairs(synthetic_history(commits))).iloc[0].tolist() == ["core/hub", 3, 3, 45]


def test_trends_over_halves_and_at_a_date():
    before = [["a", "b"], ["c"], ["d"], ["e", "f"], ["e"]] * 20
    after = [["a"], ["b"], ["c", "d"], ["e", "f"], ["hot"]] * 20
    history = synthetic_history(before + after)
    for at in (None, "2020-12-21"):
        trends = cc.coupling_trend(history, at=at).set_index("file_a")
        assert trends["trend"][["a", "c"]].tolist() == ["fading", "rising"]
        assert trends["shared_before"].to_dict() == {"a": 20, "c": 0, "e": 20}
        files = cc.hotspot_trend(history, at=at).set_index("path")["trend"]
        assert files[["hot", "e", "a"]].tolist() == ["rising", "fading", "steady"]
    assert cc.timeline(history)["commits"].sum() == 200


def test_before_a_revision_means_its_ancestors(repo):
    repo.commit("a", "b")
    repo.git("checkout", "-b", "side")
    repo.commit("a", "b")
    repo.git("checkout", "main")
    repo.commit("c")
    repo.git("tag", "refactoring")
    repo.merge("side")
    table = cc.coupling_trend(cc.mine(repo), at="refactoring", min_shared=1)
    assert table[["shared_before", "shared_after"]].values.tolist() == [[1, 1]]
    with pytest.raises(cc.CochangeError, match="no revision 'v9'"):
        cc.coupling_trend(cc.mine(repo), at="v9")


def test_commits_group_by_ticket_or_by_author_and_day(repo):
    ada, grace = "Ada Lovelace <ada@example.org>", "Grace Hopper <grace@example.org>"
    repo.import_commits(
        [
            (["a"], ada, "X-1 one"),
            (["b"], grace, "two\n\nFor X-1"),
            (["a"], ada, "X-12"),
            (["c"], ada),
        ],
        days=0.01,
    )
    history = cc.mine(repo)
    assert cc.pairs(cc.group_commits(history, ticket=r"X-\d+"), min_shared=1).iloc[
        :, :4
    ].values.tolist() == [["a", "b", 1, 2]]
    assert cc.pairs(cc.group_commits(history), min_shared=1).iloc[:, :4].values.tolist() == [
        ["a", "c", 1, 1]
    ]
    with pytest.raises(cc.CochangeError, match="no regular expression"):
        cc.group_commits(history, ticket="(")


@pytest.mark.parametrize(
    "content",
    [
        b"component,glob\nCore,src/\nD\xc3\xb6cs,*.md\n",
        b"My parts;\r\nPattern;Component\r\nsrc\\;Core\r\n*.md;D\xf6cs\r\n;\r\n",
        "# parts\r\nsrc/ => Core\r\n*.md => Döcs\r\n".encode("utf-16"),
        'sep=,\n"Core","src/"\nDöcs,*.md'.encode("utf-8-sig"),
    ],
)
def test_component_files_as_people_save_them(tmp_path, content):
    (tmp_path / "parts").write_bytes(content)
    history = cc.by_component(synthetic_history([["src/a", "b.md"]]), components=tmp_path / "parts")
    assert history.files["path"].tolist() == ["Core", "Döcs"]


def test_teams_by_any_alias(repo, tmp_path):
    repo.import_commits(
        [
            (["a"], f"{name} <{name[:3]}@example.org>")
            for name in ["Ada Lovelace", "Grace Hopper", "Alan Turing"]
        ]
    )
    (tmp_path / "teams").write_bytes(
        '\ufeffTeam;Author\r\nCore;"Lovelace, Ada"\r\nCore;gra@example.org\r\n'.encode()
    )
    with pytest.warns(cc.CochangeWarning, match="In no team"):
        table = cc.owners(cc.by_team(cc.mine(repo), tmp_path / "teams"))
    assert table[["author", "commits"]].values.tolist() == [["Core", 2], ["Alan Turing", 1]]
    (tmp_path / "teams").write_text("author,team\nAda Lovelace\n")
    with pytest.raises(cc.CochangeError, match="Line 2"):
        cc.by_team(cc.mine(repo), tmp_path / "teams")
