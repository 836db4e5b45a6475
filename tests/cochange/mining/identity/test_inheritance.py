import random

import pytest
from repos import assert_same, commits_by_file, text

import cochange as cc
from cochange.analysis.incidence import edits, inheritance

GRACE = "Grace Hopper <grace@example.org>"
LICENCE = "".join(f"# Clause {n} of a synthetic licence.\n" for n in range(30))


def heirs(source, **options):
    """Each living heir's inherited commits, and from where."""
    history = source if isinstance(source, cc.History) else cc.mine(source, **options)
    table = inheritance(history).join(history.files["path"])
    return {row.path: (row.inherited_commits, row.inherited_from) for row in table.itertuples()}


def lines_of(repo, path):
    return (repo.path / path).read_text().splitlines(keepends=True)


def grow(repo, path, commits=3, lines=60, header=""):
    repo.commit(files={path: header + text(path, lines)})
    for _ in range(commits - 1):
        repo.commit(path)
    return lines_of(repo, path)


@pytest.fixture
def split(repo):
    lines = text("app.py", 70).splitlines(keepends=True)
    for number in range(4):
        lines[5], lines[20] = f"in_a = {number}\n", f"in_b = {number}\n"
        repo.commit(files={"app.py": "".join(lines)})
    parts = {"a.py": lines[:15], "b.py": lines[15:30], "app.py": lines[30:]}
    repo.commit(files={path: "".join(part) for path, part in parts.items()}, author=GRACE)
    return repo


def test_the_parts_of_a_split_inherit_and_the_cache_agrees(split):
    assert heirs(split) == {"a.py": (4, "app.py"), "b.py": (4, "app.py")}
    split.commit("a.py")
    assert_same(cc.mine(split), cc.mine(split, cache=False))


def test_heirs_did_not_change_together_before_they_existed(split):
    history = cc.mine(split)
    assert cc.pairs(history, min_shared=1)["shared"].tolist() == [1, 1, 1]
    assert edits(history, inherited=True)["inherited"].sum() == 8


def test_a_small_heir_has_the_past_of_its_lines_and_no_more(repo):
    lines = grow(repo, "app.py", commits=6, lines=180)
    helpers = text("helper", 30).splitlines(keepends=True)
    repo.commit(files={"app.py": "".join(lines + helpers)}, author=GRACE)
    del helpers[10:15]
    repo.commit(files={"app.py": "".join(lines[1:] + helpers)}, author=GRACE)
    repo.commit(files={"small.py": "".join(helpers), "app.py": "".join(lines[1:])}, author=GRACE)
    history = cc.mine(repo)
    rows = history.inherited[["commit", "taken"]].values.tolist()
    assert rows == [[6, 1], [7, pytest.approx(5 / 6)]]
    row = cc.hotspots(history).set_index("path").loc["small.py"]
    assert (row.commits, row.authors, row.owner) == (3, 1, "Grace Hopper")


def test_what_the_source_loses_after_a_copy_is_not_passed_on(repo):
    lines = grow(repo, "a.py", commits=1)
    repo.commit(files={"b.py": "".join(lines) + text("own", 30)})
    repo.commit(files={"a.py": "".join(lines[:10] + lines[12:])})
    repo.commit(files={"c.py": "".join(lines_of(repo, "b.py"))})
    assert heirs(repo) == {"b.py": (1, "a.py"), "c.py": (2, "b.py")}


def test_inheritance_survives_saving_selecting_joining_and_grouping(split, tmp_path):
    history = cc.mine(split)
    cc.save(history, tmp_path / "h")
    assert_same(cc.mine(tmp_path / "h"), history)
    assert heirs(cc.select(history, include="b.py")) == {"b.py": (4, "app.py")}
    joined = cc.mine([split, tmp_path / "h"])
    name = joined.provenance.sources[1].name
    assert heirs(joined)[f"{name}/b.py"] == (4, f"{name}/app.py")
    assert heirs(cc.group_commits(history, ticket="change")) == {}
    components = {"parts": ["a.py", "b.py"], "rest": "app.py"}
    assert heirs(cc.by_component(history, components=components)) == {"parts": (4, "app.py")}


def test_a_copy_of_an_untouched_file_inherits_and_passes_it_on(repo):
    first = grow(repo, "a.py")
    repo.commit(files={"b.py": "".join(first) + text("own", 30)})
    repo.commit("a.py")
    repo.commit(files={"c.py": "".join("    " + line for line in lines_of(repo, "b.py"))})
    assert heirs(repo) == {"b.py": (3, "a.py"), "c.py": (4, "b.py")}


@pytest.mark.parametrize("target", ["all.py", "a.py"])
def test_a_file_that_is_merged_out_of_others_inherits_from_each(repo, target):
    whole = "".join(line for path in ("a.py", "b.py", "c.py") for line in grow(repo, path, 2))
    repo.commit(files={"a.py": None, "b.py": None, "c.py": None, target: whole})
    history = cc.mine(repo)
    assert len(edits(history, inherited=True)) == 7


def test_a_deleted_file_that_comes_back_inherits_but_a_reused_name_does_not(repo):
    back, _ = grow(repo, "a.py"), grow(repo, "b.py")
    repo.commit(files={"a.py": None, "b.py": None})
    repo.commit(files={"a.py": "".join(back), "b.py": text("unrelated")})
    assert heirs(repo) == {"a.py": (3, "an earlier a.py")}


def test_edits_on_another_branch_are_not_inherited(repo):
    lines = grow(repo, "a.py")
    repo.git("checkout", "-q", "-b", "side")
    repo.commit("a.py")
    repo.git("checkout", "-q", "main")
    repo.commit(files={"b.py": "".join(lines)})
    repo.merge("side")
    assert heirs(repo) == {"b.py": (3, "a.py")}


@pytest.mark.parametrize("survivor", ["old_a.py", "new_a.py", "both"])
def test_a_file_that_two_branches_rename_keeps_its_past(repo, survivor):
    grow(repo, "a.py")
    repo.git("checkout", "-q", "-b", "side")
    repo.move("a.py", "new_a.py")
    repo.commit()
    repo.git("checkout", "-q", "main")
    repo.move("a.py", "old_a.py")
    repo.commit()
    repo.git("merge", "-q", "-s", "ours", "--no-commit", "side")
    repo.git("checkout", "-q", "side", "--", "new_a.py")
    repo.commit()
    if survivor == "both":
        assert heirs(repo)["new_a.py"][0] == 3
        return
    repo.commit(files=dict.fromkeys({"old_a.py", "new_a.py"} - {survivor}))
    repo.move(survivor, "a.py")
    repo.commit()
    for lines in (True, False):
        assert commits_by_file(cc.mine(repo, lines=lines)) == {"a.py": 3}


def test_boilerplate_inherits_nothing(repo):
    grow(repo, "a.py", lines=3, header=LICENCE)
    frame = "".join(grow(repo, "tests/test_a.py", lines=20))
    template = "".join(grow(repo, "tests/template.py"))
    shared_frame = "".join(grow(repo, "tests/test_long.py"))
    terms = "".join(grow(repo, "LICENSE"))
    repo.commit(files={"one/__init__.py": ""})
    copies = {
        "b.py": LICENCE + "value = 1\n",
        "two/__init__.py": "",
        "two/LICENSE": terms,
        "tests/test_b.py": frame + text("own", 4),
        "tests/test_c.py": template + text("more", 4),
        "tests/test_d.py": shared_frame + text("d", 4),
        "tests/test_e.py": shared_frame + text("e", 4),
    }
    repo.commit(files=copies)
    assert heirs(repo) == {}


def test_the_graph_is_gits(split):
    split.git("checkout", "-q", "-b", "side", "HEAD~2")
    split.commit("other.py")
    split.git("checkout", "-q", "main")
    split.merge("side")
    history = cc.mine(split)
    hashes = history.commits["hash"]
    ours = history.parents.groupby("commit")["parent"].agg(lambda rows: " ".join(hashes[rows]))
    theirs = split.git("rev-list", "--parents", "--min-parents=1", "HEAD").split("\n")
    assert {f"{hashes[commit]} {parents}" for commit, parents in ours.items()} == set(theirs)


@pytest.mark.parametrize("seed", range(3))
def test_random_splits_hand_down_exactly_the_edits_of_the_lines_taken(repo, seed):
    rng = random.Random(seed)
    files = {"f0.py": [(line, {0}) for line in grow(repo, "f0.py", commits=1, lines=400)]}
    past = {"f0.py": {0}}
    for number in range(1, 16):
        path, heir = rng.choice(sorted(files)), f"f{number}.py"
        lines = files[path]
        if rng.random() < 0.7 or len(lines) < 60:
            place = rng.randrange(len(lines))
            lines[place] = (f"rewritten_in_commit = {number}\n", lines[place][1] | {number})
        else:
            cut = len(lines) // 3
            files[heir] = [(line, commits | {number}) for line, commits in lines[:cut]]
            files[path] = lines[cut:]
            past[heir] = set().union(*(commits for _, commits in files[heir]))
        past[path] = past[path] | {number}
        repo.commit(files={name: "".join(line for line, _ in own) for name, own in files.items()})
    history = cc.mine(repo)
    rows = edits(history, inherited=True)
    found = rows.groupby(history.files["path"].to_numpy()[rows["file"]])["commit"].agg(set)
    assert found.to_dict() == past


def test_a_subfolder_keeps_what_its_files_inherit_from_outside(repo):
    lines = grow(repo, "app.py")
    repo.commit(files={"lib/part.py": "".join(lines[:30]), "app.py": "".join(lines[30:])})
    assert heirs(repo.path / "lib") == {"part.py": (1, "../app.py")}
