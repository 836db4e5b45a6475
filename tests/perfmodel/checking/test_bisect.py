"""Bisecting real repositories. Their file `time` says what each revision is to take."""

import os
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.stats import mstats

import cochange as cc
import perfmodel as pm
from cochange.common.cache_folder import cache_folder
from cochange.common.errors import CochangeError
from cochange.common.notes import notes_of
from perfmodel.bisecting.search import Search
from perfmodel.running.comparing import ratio_of
from perfmodel.running.journal import Journal
from perfmodel.running.rounds import Rounds

NUMBER = r"([\d.]+)"


def commits(repo, times, broken=()):
    return [
        repo.commit(
            "code",
            files={"time": f"{time}\n", "builds": "no\n" if at in broken else "yes\n"},
            message=f"change {at}",
        )
        for at, time in enumerate(times)
    ]


def run(repo, good, **options):
    return pm.bisect(repo, ["cat", "time"], good=good, metric=NUMBER, explain=False, **options)


def snapshot(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*")}


def test_the_command_finds_the_commit_and_leaves_the_repository_alone(repo, cli):
    hashes = commits(repo, [2, 2, 2, 2, 2, 3, 3], broken=[3])
    repo.write("time", "99\n")
    before = snapshot(repo.path)
    options = ["--good", hashes[0], "--build", "grep yes builds", "--metric", NUMBER]
    done = cli("perfmodel", "bisect", repo, *options, "--format", "csv", "--", "cat", "-u", "time")
    assert done.status == 0
    assert done.out.splitlines()[1].startswith(f"{hashes[5]},Ada Lovelace,change 5,1.5,1.5,1.5,2")
    assert f"Skipped 1 revision: at {hashes[3][:10]} the build exited with 1" in done.err
    assert snapshot(repo.path) == before
    assert not list((cache_folder() / "rounds").rglob(hashes[5]))


def test_revisions_that_do_not_build_leave_several_candidates(repo):
    hashes = commits(repo, [1, 1, 1, 2, 2, 2], broken=[2, 3])
    table = run(repo, hashes[0], build="grep yes builds")
    assert table["commit"].tolist() == hashes[2:5]
    assert set(table["verdict"]) == {"untestable"}


def test_of_two_slowdowns_the_larger_is_named_and_the_rest_is_mentioned(repo):
    hashes = commits(repo, [1, 1.5, 1.5, 3, 3])
    table = run(repo, hashes[0])
    assert table[["commit", "ratio"]].values.tolist() == [[hashes[3], pytest.approx(2)]]
    assert "only a part of the whole slowdown of 3.00" in notes_of(table)[1]


def test_the_search_enters_a_merged_branch(repo):
    (first,) = commits(repo, [1])
    repo.git("checkout", "-qb", "side")
    side = commits(repo, [1, 4, 4])
    repo.git("checkout", "-q", "main")
    other = repo.commit("other")
    repo.merge("side")
    table = run(repo, other)
    assert table["commit"].tolist() == [side[1]]
    assert "came in with the merge" in notes_of(table)[1]
    assert f"their fork {first[:10]}" in notes_of(run(repo, other, bad="side"))[-1]


def test_an_interrupted_search_resumes_without_repeating_runs_or_builds(repo, tmp_path):
    hashes = commits(repo, [1, 1, 1, 2, 2])
    log = tmp_path / "builds"
    options = {"build": f"git rev-parse HEAD >> {log}"}

    def interrupt(sentence):
        if "is fast" in sentence:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run(repo, hashes[0], report=interrupt, **options)
    table = run(repo, hashes[0], **options)
    assert table["commit"].tolist() == [hashes[3]]
    assert "Resumed after 30 runs" in notes_of(table)[-1]
    assert log.read_text().split() == [hashes[at] for at in (0, 4, 2, 3)]


@pytest.mark.parametrize("change", ["terminal", "variable", "script", "build script", "journal"])
def test_times_are_resumed_only_if_nothing_has_changed(repo, tmp_path, change):
    hashes = commits(repo, [1, 1, 2])
    script, build = tmp_path / "my bench.sh", tmp_path / "build.sh"
    script.write_text("cat time")
    build.write_text("true")
    env = dict(os.environ)
    options = {"good": hashes[0], "build": f"sh {build}", "metric": NUMBER, "env": env}

    def interrupt(sentence):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        pm.bisect(repo, f"sh '{script}'", report=interrupt, **options)
    if change == "journal":
        journal = max(cache_folder().glob("rounds/*/*/journal.json"), key=os.path.getmtime)
        journal.write_text(journal.read_text().replace("2.0", "3.0"))
    elif change.endswith("script"):
        edited = script if change == "script" else build
        edited.write_text(edited.read_text() + "\n")
    else:
        env["SSH_TTY" if change == "terminal" else "OMP_NUM_THREADS"] = "7"
    notes = " ".join(notes_of(pm.bisect(repo, f"sh '{script}'", **options)))
    assert ("Resumed after 12 runs. fresh=True" in notes) == (change == "terminal")
    assert ("is not resumed" in notes) == (change not in ("terminal", "journal"))


def test_the_same_search_cannot_run_twice_at_once(repo):
    hashes = commits(repo, [1, 2])
    with pytest.raises(CochangeError, match="Another process"):
        run(repo, hashes[0], report=lambda sentence: run(repo, hashes[0]))


def test_the_clone_s_configuration_neither_runs_nor_changes_the_answer(repo, tmp_path):
    repo.commit(files={".gitattributes": "* filter=x\n"})
    hashes = commits(repo, [1, 1, 2, 2])
    repo.git("tag", "-am", "First", "v1", hashes[0])
    repo.git("replace", "--graft", hashes[3], hashes[0])
    ran = tmp_path / "ran"
    for key in ("filter.x.smudge", "filter.x.clean", "core.fsmonitor"):
        repo.git("config", key, f"touch {ran}")
    repo.git("config", "i18n.logOutputEncoding", "UTF-16")
    repo.git("config", "uploadpack.hideRefs", "refs/tags")
    table = run(repo, "v1", build='git describe && test -z "$(git status --porcelain)"')
    assert table[["commit", "subject"]].values.tolist() == [[hashes[2], "change 2"]]
    assert not ran.exists()


def test_any_source_of_a_repository_serves(repo, tmp_path):
    hashes = [repo.commit("a.py", files={"sub/time": str(time)}) for time in (1, 2, 2, 9)]
    repo.git("worktree", "add", "-q", "--detach", str(tmp_path / "linked"), hashes[2])
    for source in (tmp_path / "linked/sub", f"{repo.path}/sub#{hashes[2]}"):
        assert run(source, "HEAD~2")["commit"].tolist() == [hashes[1]]
    for source in (cc.mine(repo), repo.path.as_uri()):
        table = pm.bisect(source, "cat sub/time", good="HEAD~2", metric=NUMBER)
        assert table["commit"].tolist() == [hashes[3]]
    with pytest.raises(CochangeError, match="Give the repository itself"):
        run("example:flexflow", "HEAD~")


def test_no_slowdown_is_said_plainly(repo, cli):
    hashes = commits(repo, [2, 3, 2])
    done = cli("perfmodel", "bisect", repo, "--good", hashes[0], "--metric", NUMBER, "cat time")
    assert done.status == 1 and "There is no slowdown of 2% or more" in done.err


@pytest.mark.parametrize(
    ("command", "options", "message"),
    [
        ("true", {"good": "nowhere"}, "no revision 'nowhere'"),
        ("true", {"good": "HEAD"}, "the same commit"),
        ("true", {"good": "HEAD", "bad": "HEAD~"}, "Swap them"),
        (" ", {}, "Give the command"),
        ("true", {"metric": "took"}, "one group"),
        ("true", {"metric": "("}, "no regular expression"),
        ("true", {"max_rounds": 2}, "6 or more"),
        ("echo 0", {"metric": NUMBER}, "no number above 0"),
        ("echo oops; exit 3", {}, r"exited with 3 \(oops\)"),
        (["./absent"], {}, "could not start"),
        ("sleep 60", {"timeout": 0.05}, "took over 0.05 s"),
    ],
)
def test_bad_input(repo, command, options, message):
    commits(repo, [1, 2])
    with pytest.raises(CochangeError, match=message):
        pm.bisect(repo, command, **{"good": "HEAD~"} | options)


def test_a_hook_s_variables_do_not_lead_back_to_the_working_tree(repo, monkeypatch):
    hashes = commits(repo, [1, 2])
    monkeypatch.setenv("GIT_DIR", os.fspath(repo.path / ".git"))
    before = snapshot(repo.path)
    assert run(repo, hashes[0], build="git reset --hard")["commit"].tolist() == [hashes[1]]
    assert snapshot(repo.path) == before


def test_the_interval_agrees_with_scipy_s():
    differences = np.random.default_rng(0).standard_t(3, 25) / 10
    ratio = ratio_of(np.exp(differences), np.ones(25), risk=0.05)
    expected = mstats.trimmed_mean_ci(differences, (0.2, 0.2), alpha=0.05)
    assert np.log([ratio.low, ratio.high]) == pytest.approx(expected)


def simulated(seed, slowdown, noise):
    """Synthetic: 64 commits, heavy-tailed noise and a drifting machine. Gives truth and outcome."""
    random = np.random.default_rng(seed)
    culprit = random.integers(1, 65)
    drift = iter(np.cumsum(random.normal(0, noise / 10, 5000)))

    def reading(commit):
        level = slowdown if int(commit) >= culprit else 1
        return {"values": {"": level * np.exp(noise * random.standard_t(3) + next(drift))}}

    revisions = SimpleNamespace(
        line=lambda old, new: [str(at) for at in range(int(old), int(new) + 1)],
        parents=lambda commit: [],
    )
    checkouts = SimpleNamespace(reading=reading, keep_only=lambda commits: None)
    search = Search(revisions, Rounds(checkouts, Journal(), 40), 0.02, report=lambda sentence: None)
    return str(culprit), search.explain(search.compare("0", "64"))


@pytest.mark.parametrize(
    ("slowdown", "noise", "least_found"), [(1.2, 0.03, 190), (1.1, 0.05, 180), (1, 0.05, 0)]
)
def test_noise_gives_no_answer_rather_than_a_wrong_one(slowdown, noise, least_found):
    trials = [simulated(seed, slowdown, noise) for seed in range(200)]
    found = [(truth, outcome) for truth, outcome in trials if outcome.verdict == "found"]
    wrong = [truth for truth, outcome in found if outcome.commits != [truth] or slowdown == 1]
    print(slowdown, noise, len(found), len(wrong))
    assert len(found) >= least_found and len(wrong) <= 2


def test_the_command_does_not_inherit_the_settings_of_our_own_program(repo):
    good = repo.commit(files={"bench.py": "import lib", "lib.py": "print(1)"})
    repo.commit(files={"lib.py": "print(1.5)"})
    program = [sys.executable, "-m", "perfmodel", "bisect", repo.path, "--good", good]
    command = ["--metric", NUMBER, "--", sys.executable, "-S", "bench.py"]
    env = {name: value for name, value in os.environ.items() if name != "PYTHONSAFEPATH"}
    done = subprocess.run([*program, *command], env=env, capture_output=True, encoding="utf-8")
    assert "it takes 1.50 ×" in done.stderr
