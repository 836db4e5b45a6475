import json

import numpy as np
import pandas as pd
import pytest
from repos import Repo

import cochange as cc
import perfmodel as pm
from cochange.common.notes import notes_of
from perfmodel.link.ranking import by_file, by_person
from perfmodel.link.sources.maps import OperatorMap
from perfmodel.link.sources.paths import FileIndex
from perfmodel.link.sources.rules import Rule, Target

ADA, BOB, CY = "Ada Lovelace <ada@example.org>", "Bob <bob@example.org>", "Cy <cy@example.org>"


def mapping(**files):
    rules = (
        Rule({"operator": (name,)}, tuple(Target(t) if isinstance(t, str) else t for t in targets))
        for name, targets in files.items()
    )
    return OperatorMap(tuple(rules))


def judged(**times):
    """Calls from operator=(seconds, seconds_lost)."""
    seconds, lost = zip(*times.values(), strict=True)
    calls = pd.DataFrame({"operator": list(times), "seconds": seconds}).assign(m=8, n=8, k=8)
    return pm.read_calls(calls).assign(seconds_lost=lost)


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    """Ada wrote most of gemm.c and left years ago. gemm.h always changes with it."""
    commits = [(["src/gemm.c", "src/gemm.h"], ADA)] * 6 + [(["src/gemm.c", "src/gemm.h"], BOB)] * 2
    commits += [([f"other/{i % 9}.c", f"other/{i % 7}.h"], CY) for i in range(60)]
    commits += [(["src/api.c"], BOB), (["vendor/blas.c"], CY)]
    return cc.mine(
        Repo(tmp_path_factory.mktemp("link") / "engine").import_commits(commits, days=30)
    )


def test_time_is_split_by_weight_and_unmapped_time_is_shown(history):
    files = mapping(mm=["src/api.c", Target("src/gemm.c", weight=3)], add=["src/api.c"])
    links = pm.link_owners(
        judged(mm=(8.0, 4.0), add=(1.0, 0.1), mystery=(1.0, np.nan)), history, map=files
    )
    assert links[["operator", "path", "seconds"]].to_numpy().tolist() == [
        ["mm", "src/gemm.c", 6.0],
        ["mm", "src/api.c", 2.0],
        ["add", "src/api.c", 1.0],
        ["mystery", "(unmapped)", 1.0],
    ]
    assert links["seconds_lost"].tolist() == pytest.approx([3, 1, 0.1, np.nan], nan_ok=True)
    assert links["efficiency"].tolist() == pytest.approx([0.5, 0.5, 0.9, np.nan], nan_ok=True)
    assert links["share"].tolist() == [0.6, 0.2, 0.1, 0.1]
    assert any("1 s (10.0%) is unmapped" in note and "mystery" in note for note in notes_of(links))
    assert by_file(links).set_index("path")["efficiency"]["src/api.c"] == pytest.approx(1.9 / 3)
    assert by_person(links)[["ask", "seconds"]].to_numpy().tolist() == [["Bob", 9.0]]


def test_time_that_is_lost_once_is_kept_apart_and_ranks_nothing(history):
    calls = judged(load=(100.0, 99.0), add=(2.0, 1.5), mm=(4.0, 2.0))
    calls["one_off"] = [True, False, False]
    files = mapping(load=["src/api.c"], add=["src/api.c"], mm=["src/gemm.c"])
    links = pm.link_owners(calls, history, map=files)
    assert links["operator"].tolist() == ["mm", "add", "load"]
    columns = ["path", "seconds_lost", "seconds_lost_recurring", "seconds_lost_once", "efficiency"]
    assert by_file(links)[columns].to_numpy().tolist() == [
        ["src/gemm.c", 2, 2, 0, 0.5],
        ["src/api.c", 100.5, 1.5, 99, 0.25],
    ]
    assert any("Another 99 s is lost once" in note for note in notes_of(links))


def test_the_owner_who_left_is_named_and_an_active_person_is_asked(history):
    links = pm.link_owners(judged(mm=(2.0, 1.0)), history, map=mapping(mm=["src/gemm.c"]))
    row = links.iloc[0]
    assert (row["owner"], row["owner_share"], row["owner_active"], row["ask"]) == (
        "Ada Lovelace",
        0.75,
        False,
        "Bob",
    )
    assert (row["fragmentation"], row["active_share"], row["hotspot_score"], row["churn"]) == (
        0.375,
        0.25,
        64,
        8,
    )
    assert row["changes_with"] == "src/gemm.h (100%)"


def test_a_vendored_kernel_has_owners_too(history):
    assert (
        pm.link_owners(judged(mm=(2.0, 1.0)), history, map=mapping(mm=["vendor/blas.c"]))[
            "owner"
        ].item()
        == "Cy"
    )


@pytest.mark.filterwarnings("ignore:In the map")
@pytest.mark.parametrize("seed", range(4))
def test_overlapping_rules_and_patterns_count_nothing_twice(history, samples, seed):
    random, calls = np.random.default_rng(seed), pm.read_calls(samples / "onednn_v1.log")
    paths = ["src/", "*.c", "src/gemm.c", "other/1.*", "gone.c"]
    rules = [
        Rule(
            {"operator": (str(random.choice(["*o*", "reorder", "matmul", "conv*"])),)},
            tuple(
                Target(str(path), str(random.choice(["", "f", "g"])), weight=random.uniform(0.1, 5))
                for path in random.choice(paths, 3)
            ),
        )
        for _ in range(3)
    ]
    calls = calls.assign(seconds_lost=calls["seconds"] / 4)
    links = pm.link_owners(calls, history, map=OperatorMap(tuple(rules)))
    for name in ("seconds", "seconds_lost", "flops"):
        assert links.groupby("operator")[name].sum().to_dict() == pytest.approx(
            calls.groupby("operator")[name].sum().to_dict()
        )
    assert links["share"].sum() == pytest.approx(1)


def test_a_map_that_matches_no_file_is_refused_by_name(history):
    with pytest.raises(cc.CochangeError, match=r"src/gem\.c.*The closest: src/gemm\.c"):
        pm.link_owners(judged(mm=(1.0, 0.5)), history, map=mapping(mm=["src/gem.c"]))


def test_a_missing_file_and_a_missing_operator_are_named(history):
    with pytest.warns(cc.CochangeWarning) as caught:
        links = pm.link_owners(
            judged(matmul=(1.0, 0.5)),
            history,
            map=mapping(matmul=["src/gemm.c", "typo.c"], matmull=["src/api.c"]),
        )
    for said in (" ".join(notes_of(links)), " ".join(str(warning.message) for warning in caught)):
        assert "typo.c" in said and "operator matmull (the closest: matmul)" in said
    assert links["seconds"].tolist() == [1.0]


def test_a_map_works_with_or_without_the_repositorys_name_and_after_a_rename(tmp_path):
    one, two = Repo(tmp_path / "one"), Repo(tmp_path / "two")
    one.commit("old/a.c")
    one.move("old/a.c", "src/a.c")
    one.commit()
    two.commit("lib/b.c")
    alone, joined = FileIndex(cc.mine(one)), FileIndex(cc.mine([one, two]))
    assert (
        alone.named("one/src/a.c")
        == alone.named(".\\src\\a.c")
        == alone.named("old/a.c")
        == ["src/a.c"]
    )
    assert joined.named("src/a.c") == joined.named("one/src/*.c") == ["one/src/a.c"]
    assert joined.named("upstream/lib/b.c", frozenset(["upstream"])) == ["two/lib/b.c"]
    assert joined.named("one/lib/b.c") == alone.named("elsewhere/src/a.c") == []


def test_a_functions_owner_comes_from_blame(repo):
    slow, other = "void slow(int n) {\n  a();\n  b();\n}\n", "void other() {\n  c(%d);\n}\n"
    repo.commit(files={"k.c": slow + other % 0}, author=BOB)
    for edit in (1, 2):
        repo.commit(
            files={"k.c": slow.replace("a()", "z()").replace("  b", "\tb") + other % edit},
            author=ADA,
        )
    row = pm.link_owners(
        judged(mm=(1.0, 0.5)), cc.mine(repo), map=mapping(mm=[Target("k.c", line=2)])
    ).iloc[0]
    assert (row["owner"], row["function"]) == ("Ada Lovelace", "slow")
    assert (row["function_owner"], row["function_owner_share"], row["ask"]) == ("Bob", 0.75, "Bob")


HLO = """HloModule m
ENTRY main {
  a = f32[4,8] parameter(0)
  b = f32[8,2] parameter(1)
  c = f32[4,2] dot(a, b), lhs_contracting_dims={1}, rhs_contracting_dims={0}, metadata={source_file="/ci/nets/model.py" source_line=2}
  d = f32[4,2] add(c, c), metadata={source_file="/ci/nets/model.py" source_line=3}
  e = f32[4,2] multiply(d, d), metadata={source_file="/env/site-packages/lib/nets/model.py" source_line=3}
  ROOT f = f32[4,2] subtract(e, c), metadata={source_file="/ci/nets/model.py" source_line=99}
}
"""  # noqa: E501


def test_ir_goes_to_lines_and_through_blame_to_people(repo, cli, tmp_path):
    first = repo.commit(
        files={"nets/model.py": "def f(a, b):\n    c = a @ b\n    return c\n"}, author=ADA
    )
    repo.commit(
        files={"nets/model.py": "def f(a, b):\n    c = a @ b\n    return c + c\n"}, author=BOB
    )
    (tmp_path / "m.hlo").write_text(HLO)
    done = cli("perfmodel", "link", tmp_path / "m.hlo", "--repo", repo, "--format", "json")
    rows = {row["operator"]: row for row in json.loads(done.out)}
    assert [
        rows["dot"][key] for key in ("path", "line", "function", "flops", "owner", "commit")
    ] == [
        "nets/model.py",
        2,
        "f",
        128,
        "Ada Lovelace",
        first,
    ]
    assert (rows["add"]["owner"], rows["multiply"]["path"], rows["subtract"]["owner"]) == (
        "Bob",
        "(unmapped)",
        None,
    )
    assert sum(row["share"] for row in rows.values()) == pytest.approx(1)
    assert "nets/model.py:99" in done.err


def test_the_zendnn_example_adds_up_across_three_repositories(cli):
    done = cli(
        "perfmodel", "link", "example:zendnn", "--repo", "example:zendnn", "--format", "json"
    )
    links = pd.DataFrame(json.loads(done.out))
    assert links["seconds"].sum() == pytest.approx(1.01603, abs=1e-5)
    assert links["seconds_lost"].sum() == pytest.approx(
        pm.find_losses(pm.read_calls("example:zendnn"))["seconds_lost"].sum()
    )
    assert set(links["path"].str.split("/").str[0]) == {"zentorch", "ZenDNN", "blis"}
    hot = cc.hotspots(cc.mine("example:zendnn")).set_index("path").loc[links["path"]]
    assert (
        links[["owner", "hotspot_score"]].to_numpy().tolist()
        == hot[["owner", "score"]].to_numpy().tolist()
    )
    assert (
        "1 independent group"
        in cli("perfmodel", "correlate", "example:zendnn", "--repo", "example:zendnn").err
    )


def test_link_without_sources_or_a_repository_says_what_to_give(history, cli, tmp_path):
    cc.save(history, tmp_path / "saved.cochange")
    for options, remedy in [([], "--repo"), (["--repo", tmp_path / "saved.cochange"], "--map")]:
        done = cli("perfmodel", "link", "example:zendnn", *options)
        assert done.status == 2 and remedy in done.err


def test_python_takes_sources_and_gives_the_commands_table(cli):
    table = pm.link_owners("example:zendnn", "example:zendnn", by="person")
    options = ["--repo", "example:zendnn", "--by", "person", "--format", "json"]
    done = cli("perfmodel", "link", "example:zendnn", *options)
    pd.testing.assert_frame_equal(pd.DataFrame(json.loads(done.out)), table, check_dtype=False)
    assert "(--profile)" in done.err and "(profile)" in " ".join(notes_of(table))


def test_a_maps_caveat_reaches_the_table_the_tests_and_the_figure(history):
    files = OperatorMap(mapping(mm=["src/gemm.c"]).rules, note="Joined by kind.")
    links = pm.link_owners(judged(mm=(2.0, 1.0)), history, map=files)
    result = pm.correlate(links)
    assert "Caveat: Joined by kind." in set(notes_of(links)) & set(notes_of(result.units))
    for ax in (pm.plot.correlation(result), pm.plot.lost_time_graph(links, history)):
        assert "Joined by kind." in [text.get_text() for text in ax.texts]


def test_who_is_asked_about_a_file_does_not_depend_on_the_logs_other_files(tmp_path):
    commits = [(["src/old.c"], ADA)] + [(["src/new.c"], BOB)] * 20
    history = cc.mine(Repo(tmp_path / "engine").import_commits(commits, days=30))
    links = pm.link_owners(judged(mm=(2.0, 1.0)), history, map=mapping(mm=["src/"]))
    assert links.set_index("path")["ask"].fillna("").to_dict() == {
        "src/new.c": "Bob",
        "src/old.c": "",
    }
