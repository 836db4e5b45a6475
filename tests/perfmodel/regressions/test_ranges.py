"""Results beside a real repository: their order, their ranges, and the check for CI."""

import hashlib
import io
import random

import numpy as np
import pandas as pd
import pytest
from benchmark_results import as_results, noise
from repos import Repo

import cochange as cc
import perfmodel as pm
from cochange.git.graph import CommitGraph


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """30 commits whose dates run backwards. The 21st changes only a page that is later deleted."""
    repo = Repo(tmp_path_factory.mktemp("project"))
    repo.hashes = []
    for number in range(30):
        files = {"docs/news.rst": None} if number == 25 else None
        path = "docs/news.rst" if number == 20 else "src/sort.py"
        repo.hashes.append(repo.commit(path, files=files, days=-1))
    repo.git("tag", "v1", repo.hashes[5])
    repo.git("tag", "v2", repo.hashes[15])
    return repo


@pytest.fixture
def table(project, tmp_path):
    """Steps at the 11th and the 21st commit, with short hashes, in no order."""
    values = noise(4, 30)
    values[0, 10:] += 0.3
    values[2, 20:] += 0.3
    results = as_results(values, [commit[:8] for commit in project.hashes])
    results.loc[len(results)] = ["deadbeef", "suite.Class0.time_0(0)", 50]
    results.sample(frac=1, random_state=0).to_csv(tmp_path / "results.csv", index=False)
    return tmp_path / "results.csv"


def test_the_graph_orders_the_commits_and_clears_a_range_without_code(project, table, cli):
    done = cli("perfmodel", "regressions", table, "--repo", project, "--format", "csv")
    steps = pd.read_csv(io.StringIO(done.out))
    assert steps[["before_commit", "after_commit", "cause", "commits"]].values.tolist() == [
        [*project.hashes[9:11], "code", 1],
        [*project.hashes[19:21], "environment", 1],
    ]
    assert done.status == 0 and "lacks 1 measured commit, such as deadbeef" in done.err
    results = pm.read_results(table, cc.mine(project))
    assert results["commit"].unique().tolist() == [*project.hashes, "deadbeef"]


def test_the_only_commit_of_a_range_is_its_suspect(project, table, cli):
    arguments = ["--repo", project, "--by", "suspect", "--format", "csv"]
    suspects = pd.read_csv(io.StringIO(cli("perfmodel", "regressions", table, *arguments).out))
    assert suspects[["event", "commit"]].values.tolist() == [[1, project.hashes[10]]]
    assert "--repo" in cli("perfmodel", "regressions", table, "--by", "suspect").err


def test_since_fails_a_job_only_for_the_codes_later_slowdowns(project, table, cli):
    def since(revision):
        return cli("perfmodel", "regressions", table, "--repo", project, "--since", revision)

    assert since("v1").status == 1 and since(project.hashes[9][:7]).status == 1
    assert since("v2").status == 0 and since(project.hashes[10]).status == 0
    assert "does not fail the check: the commits in this range change no code" in since("v2").err
    assert "only a slowdown far beyond the noise" in since("HEAD~1").err
    assert since("v3").status == 2


@pytest.mark.parametrize("since", ["v1", "v2"])
@pytest.mark.parametrize("by", ["step", "event", "suspect"])
def test_python_gives_the_command_s_table_and_verdict(project, table, cli, by, since):
    steps = pm.find_regressions(table, project, since=since)
    ours = {
        "step": steps,
        "event": pm.regression_events(steps),
        "suspect": pm.rank_suspects(steps, project),
    }[by]
    options = ["--repo", project, "--since", since, "--by", by, "--format", "csv"]
    done = cli("perfmodel", "regressions", table, *options)
    printed = pd.read_csv(io.StringIO(done.out))
    commits = "commit" if by == "suspect" else "after_commit"
    assert list(printed) == list(ours) and printed[commits].tolist() == ours[commits].tolist()
    assert done.status == steps.attrs["fails"] == (since == "v1")
    assert all(note in done.err for note in ours.attrs["notes"])


def test_every_function_takes_the_results_and_the_project_by_name(project, table):
    history = cc.mine(project)
    steps = pm.find_regressions(pm.read_results(table), history)
    assert pm.regression_events(table, project).equals(pm.regression_events(steps))
    assert pm.rank_suspects(table, project).equals(pm.rank_suspects(steps, history))


def test_a_commit_that_the_settings_skip_can_still_be_the_cause(repo):
    repo.commit(files={"cochange.toml": '[skip]\nmessages = ["^Tidy"]\n'})
    hashes = [repo.commit("a.py", message="Tidy" if at == 10 else "Work") for at in range(20)]
    values = noise(4, 20)
    values[0, 10:] += 0.5
    history = cc.mine(repo)
    assert hashes[10] not in history.commits["hash"].tolist()
    steps = pm.find_regressions(as_results(values, hashes), history, since=hashes[2])
    assert steps.attrs["fails"]
    assert pm.rank_suspects(steps, history)["commit"].tolist() == [hashes[10]]


def test_a_python_user_is_told_of_no_flag(table):
    assert "(history)" in " ".join(pm.find_regressions(table).attrs["notes"])
    with pytest.raises(cc.CochangeError, match=r"since='v1' names no .* \(history\)"):
        pm.find_regressions(table, since="v1")


def test_another_projects_repository_is_refused(table, repo):
    repo.commit("a.py")
    with pytest.raises(cc.CochangeError, match="holds none of the 31 measured commits"):
        pm.find_regressions(pm.read_results(table), cc.mine(repo))


def test_an_order_by_hash_is_not_taken_for_an_order_in_time():
    hashes = sorted(hashlib.sha1(bytes([number])).hexdigest() for number in range(20))
    with pytest.raises(cc.CochangeError, match="in no known order"):
        pm.find_regressions(as_results(noise(4, 20), hashes))


def test_a_slow_branch_beside_the_line_makes_no_step(repo):
    line = [repo.commit("a.py") for _ in range(10)]
    repo.git("checkout", "-q", "-b", "side")
    side = [repo.commit("b.py") for _ in range(5)]
    repo.git("checkout", "-q", "main")
    line += [repo.commit("a.py") for _ in range(10)]
    repo.merge("side")
    values = noise(4, 25)
    values[:, 20:] += 0.5
    steps = pm.find_regressions(as_results(values, line + side), cc.mine(repo))
    assert steps.empty and "5 measured commits on branches" in " ".join(steps.attrs["notes"])


@pytest.mark.parametrize("seed", range(3))
def test_ranges_and_lines_agree_with_git_on_random_graphs(repo, seed):
    chance = random.Random(seed)
    tree = repo.git("rev-parse", f"{repo.commit('a.py')}^{{tree}}")
    commits = [repo.git("rev-parse", "HEAD")]
    for number in range(20):
        parents = set(chance.choices(commits[-5:], k=chance.choice([1, 1, 2])))
        flags = [f"-p{parent}" for parent in sorted(parents)]
        repo.clock += chance.randint(-100, 100)
        commits.append(repo.git("commit-tree", tree, *flags, "-m", str(number)))
    graph = CommitGraph(cc.mine(repo, rev=commits[-1]))
    reached = {name: set(repo.git("rev-list", name).split()) for name in graph.hashes}
    merges = set(repo.git("rev-list", "--merges", commits[-1]).split())
    for before in graph.hashes:
        assert graph.ancestors(graph.find(before)) == reached[before]
        for after in graph.hashes:
            found = {graph.hashes[row] for row in graph.between(before, after)}
            assert found == reached[after] - reached[before] - merges

    measured = sorted(chance.sample(range(len(graph.hashes)), len(graph.hashes) // 2))
    longest = {}
    for row in measured:
        earlier = [
            size for old, size in longest.items() if graph.hashes[old] in reached[graph.hashes[row]]
        ]
        longest[row] = 1 + max(earlier, default=0)
    line = np.array(graph.hashes)[graph.longest_line(measured)]
    assert len(line) == max(longest.values())
    assert all(line[at] in reached[line[at + 1]] for at in range(len(line) - 1))
