"""A pydriller.Repository as a source, against PyDriller's own traversal."""

import datetime as dt

import pytest
from pydriller import Repository
from repos import DAY, START, Repo

import cochange as cc

GRACE = "Grace Hopper <grace@example.org>"


def day(number):
    return dt.datetime.fromtimestamp(START + number * DAY, dt.UTC)


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    repo = Repo(tmp_path_factory.mktemp("traversal") / "repo")
    repo.hashes = [repo.commit("a.py", "gone.c"), repo.commit("a.py", "b.c", author=GRACE)]
    repo.git("tag", "v1")
    repo.git("checkout", "-qb", "side")
    repo.hashes.append(repo.commit("side.py", author=GRACE))
    repo.git("checkout", "-q", "main")
    repo.move("a.py", "new.py")
    repo.hashes += [repo.commit(), repo.commit("b.c", files={"gone.c": None})]
    repo.merge("side")
    repo.git("tag", "-a", "-m", "Two", "v2")
    repo.hashes += [repo.commit("new.py", days=-4), repo.commit("b.c", "new.py", days=6)]
    repo.git("checkout", "-qb", "unmerged", "v1")
    repo.commit("other.py")
    repo.git("checkout", "-q", "main")
    return repo


def filters(hashes):
    return [
        {},
        *({name: day(n)} for name in ("since", "since_as_filter", "to") for n in (2, 4, 5)),
        {
            "since": day(2).replace(tzinfo=None),
            "to": day(5).astimezone(dt.timezone(dt.timedelta(hours=9))),
        },
        *({name: one} for name in ("from_commit", "to_commit", "single") for one in hashes[:4]),
        *({"from_commit": hashes[a], "to_commit": hashes[b]} for a, b in [(1, 4), (4, 1), (2, 2)]),
        {"from_tag": "v1", "to_tag": "v2"},
        {"from_tag": "v1", "to": day(5)},
        {"to_tag": "v1", "only_in_branch": "unmerged"},
        {"only_in_branch": "unmerged"},
        {"only_no_merge": True, "order": "reverse", "num_workers": 2},
        {"only_authors": ["Grace", "nobody"]},
        {"only_commits": hashes[1:3]},
        {"only_releases": True},
        {"filepath": "new.py"},
        {"filepath": "new.py", "to_tag": "v1"},
        {"filepath": "gone.c", "include_deleted_files": True},
        {"only_modifications_with_file_types": [".c"]},
        {"only_modifications_with_file_types": [".py"], "only_authors": ["ada@"]},
    ]


def test_the_commits_are_pydrillers(scratch):
    for options in filters(scratch.hashes):
        ours = cc.mine(Repository(str(scratch), **options), lines=False).commits["hash"]
        theirs = [commit.hash for commit in Repository(str(scratch), **options).traverse_commits()]
        assert theirs and sorted(ours) == sorted(theirs), options


def test_files_are_as_at_the_end_of_the_range(scratch):
    for end, paths in [({"to": day(1)}, "a.py gone.c"), ({"to_tag": "v1"}, "a.py b.c gone.c")]:
        assert cc.files(Repository(str(scratch), **end))["path"].tolist() == paths.split()


def test_several_places_join_and_none_is_written_to(scratch, repo):
    repo.commit("x.py", author=GRACE)
    repo.commit("x.py")
    before = (repo.path / ".git" / "config").read_bytes()
    history = cc.mine(Repository([scratch.path.as_uri(), str(repo)], only_authors=["Grace"]))
    assert history.commits["repository"].value_counts().tolist() == [2, 1]
    assert (repo.path / ".git" / "config").read_bytes() == before


@pytest.mark.parametrize(
    "options",
    [
        *({name: True} for name in ("include_refs", "include_remotes", "skip_whitespaces")),
        {"histogram_diff": True},
        {"since": "2020"},
        {"since": day(1), "from_tag": "v1"},
        {"single": "v1", "to": day(3)},
        {"filepath": "gone.c"},
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(scratch, options):
    with pytest.raises(cc.CochangeError, match=next(iter(options))):
        cc.mine(Repository(str(scratch), **options))


def test_two_folders_of_one_repository_do_not_join(repo):
    repo.commit("src/a.py", "tests/a.py")
    with pytest.raises(cc.CochangeError, match="folders of one repository"):
        cc.mine([repo.path / "src", repo.path / "tests"])
