import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack

import pandas as pd
import psutil
import pytest
from repos import Repo

import cochange as cc
from cochange.common.notes import notes_of
from cochange.mining.corpus import scheduling as corpus
from cochange.mining.corpus.folder import JOURNAL, file_name
from cochange.mining.corpus.job import Job, failure, run_job

pytestmark = pytest.mark.filterwarnings("ignore::cochange.CochangeWarning")
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs a named pipe")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.name != JOURNAL}


def wait_for(condition):
    deadline = time.monotonic() + 180
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


@pytest.fixture(scope="module")
def listing(tmp_path_factory):
    """Two repositories of one name, a URL with a revision, a missing folder and an empty one."""
    top = tmp_path_factory.mktemp("sources")
    Repo(top / "one" / "app").import_commits([["a", "b"]] * 3)
    other = Repo(top / "two" / "app").import_commits([["a"], ["b"], ["c"], ["a"], ["b"]])
    Repo(top / "empty")
    (top / "list.txt").write_text(
        f"one/app\nmissing\ntwo/app\nempty\n{other.path.as_uri()}#main~1\none/app\n"
    )
    return top / "list.txt"


@pytest.fixture(scope="module")
def local(listing, tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpus")
    return folder, cc.mine_corpus(listing, folder, jobs=2)


def unmoved(job):
    return failure("not mined") if job.kept is None else ({"status": "kept"}, b"")


@pytest.fixture
def asked(monkeypatch):
    """Stand in for the mining, and list the jobs that it was asked for."""
    sources = []
    monkeypatch.setattr(corpus, "run_job", lambda job, *_: sources.append(job) or unmoved(job))
    return sources


def test_bad_sources_are_recorded_and_the_others_saved(listing, local):
    folder, summary = local
    assert summary["status"].tolist() == ["ok", "failed", "ok", "failed", "ok"]
    assert summary["commits"].dropna().tolist() == [3, 5, 4]
    assert "does not exist" in summary["reason"][1] and "empty repository" in summary["reason"][3]
    assert notes_of(summary)[0] == "Passed over 1 repeated source."
    assert pd.read_csv(folder / "summary.csv")["source"].tolist() == summary["source"].tolist()
    saved, direct = cc.mine(folder / summary["file"][2]), cc.mine(listing.parent / "two" / "app")
    pd.testing.assert_frame_equal(saved.changes, direct.changes)


def test_a_rerun_mines_only_what_is_failed_damaged_or_unrecorded(listing, local, tmp_path, asked):
    folder = shutil.copytree(local[0], tmp_path / "corpus")
    (folder / file_name("one/app")).write_bytes(b"cut off")
    lines = (folder / JOURNAL).read_text().split("\n")
    last = next(line for line in lines if '"two/app"' in line)
    (folder / JOURNAL).write_text("\n".join([*(line for line in lines if line != last), last[:30]]))
    summary = cc.mine_corpus(listing, folder, jobs=1)
    mined = [os.path.basename(job.source) for job in asked if job.kept is None]
    assert mined == ["app", "missing", "app", "empty"]
    assert summary["status"].tolist() == ["failed"] * 4 + ["ok"]


def test_an_interrupted_run_keeps_what_it_finished(tmp_path, monkeypatch):
    def job(job, *_):
        if job.source == "second":
            raise KeyboardInterrupt
        return {"status": "ok", "commits": 7}, b"saved"

    monkeypatch.setattr(corpus, "run_job", job)
    with pytest.raises(KeyboardInterrupt):
        cc.mine_corpus(["first", "second"], tmp_path, jobs=1)
    assert pd.read_csv(tmp_path / "summary.csv")[["source", "commits"]].values.tolist() == [
        ["first", 7]
    ]
    mined = {"status": "ok", "commits": 9}, b"saved"
    monkeypatch.setattr(corpus, "run_job", lambda job, *_: unmoved(job) if job.kept else mined)
    assert cc.mine_corpus(["first", "second"], tmp_path)["commits"].tolist() == [7, 9]


def test_a_version_1_journal_resumes_without_its_source(tmp_path, samples):
    shutil.copy(samples.parent / "formats" / "corpus-v1.jsonl", tmp_path / JOURNAL)
    (tmp_path / "app-a172cedcae.cochange").write_bytes(b"saved")
    with pytest.warns(cc.CochangeWarning, match="could not be reached"):
        summary = cc.mine_corpus(["app"], tmp_path)
    assert summary[["status", "commits"]].values.tolist() == [["ok", 3]]
    assert (tmp_path / summary["file"][0]).read_bytes() == b"saved"


def test_a_source_that_moved_on_is_mined_again(repo, tmp_path, cli):
    repo.commit("a")
    repo.git("tag", "-am", "first", "v1")
    url = repo.path.as_uri()
    (tmp_path / "list").write_text(f"{repo}\n{url}\n{url}#v1\n")
    command = ["cochange", "corpus", tmp_path / "list", "-o", tmp_path / "out", "--no-lines"]
    assert cli(*command).status == 0
    repo.commit("a")
    done = cli(*command)
    assert done.status == 0 and "Kept 1 history" in done.err
    assert pd.read_csv(tmp_path / "out" / "summary.csv")["commits"].tolist() == [2, 2, 1]
    shutil.rmtree(repo)
    assert cli(*command).status == 1
    assert pd.read_csv(tmp_path / "out" / "summary.csv")["commits"].tolist() == [2, 2, 1]


@posix_only
def test_a_hanging_source_times_out_and_leaves_nothing(tmp_path, monkeypatch):
    os.mkfifo(tmp_path / "pipe")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    job = Job(str(tmp_path / "pipe"), lines=True, anonymize=False, timeout=0.3)
    cells, content = run_job(job, lambda: False, {})
    assert (cells["status"], content) == ("failed", b"") and "Raise timeout" in cells["reason"]
    assert os.listdir(tmp_path) == ["pipe"]


@posix_only
@pytest.mark.parametrize("caller", ["command", "script"])
def test_sigterm_leaves_no_worker(tmp_path, caller):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "list").write_text("pipe\n")
    arguments = {
        "command": ["-m", "cochange", "corpus", "list", "-o", "out"],
        "script": ["-c", "import cochange; cochange.mine_corpus('list', 'out')"],
    }
    env = os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen([sys.executable, *arguments[caller]], cwd=tmp_path, env=env) as run:
        wait_for(lambda: list(tmp_path.glob("cochange-corpus-*/log")))
        workers = wait_for(psutil.Process(run.pid).children)
        run.terminate()
    assert run.returncode == 143
    assert not any(worker.is_running() for worker in workers)
    assert not list(tmp_path.glob("cochange-corpus-*"))


def test_passwords_are_not_written(tmp_path, asked):
    cc.mine_corpus(["https://ada:hunter2@example.org/app.git"], tmp_path)
    assert [job.source for job in asked] == ["https://example.org/app.git"]
    assert not any(b"hunter2" in path.read_bytes() for path in tmp_path.iterdir())


@pytest.mark.parametrize(
    "content",
    [
        b"a b\nc#v1\n",
        b"\xef\xbb\xbf# mine\r\n\r\n  a b  # the first\r\nc#v1",
        'URL,\n"a b",\nc#v1,\n,\n'.encode("utf-16"),
        b"Sample of May\nstars;url\n12;a b\n3;c#v1\n",
    ],
)
def test_lists_as_people_save_them(tmp_path, content):
    (tmp_path / "list").write_bytes(content)
    assert corpus.read_list(tmp_path / "list") == ["a b", "c#v1"]


def test_refusals_destroy_nothing(cli, listing, local, tmp_path):
    (tmp_path / "thesis.tex").write_text("% nothing yet")
    before = contents(local[0])
    for arguments, message in [
        ([listing, "-o", tmp_path], "no corpus"),
        ([listing, "-o", tmp_path / "thesis.tex"], "it is a file"),
        ([listing, "-o", local[0], "--anonymize"], "without --anonymize"),
        ([local[0] / "summary.csv", "-o", local[0]], "overwritten"),
        ([tmp_path / "none.txt", "-o", tmp_path / "new"], "does not exist"),
        ([tmp_path, "-o", tmp_path / "new"], "is a folder"),
        ([listing, "-o", tmp_path / "new", "--jobs", "0"], "--jobs"),
    ]:
        done = cli("cochange", "corpus", *arguments)
        assert done.status == 2 and message in done.err
    assert os.listdir(tmp_path) == ["thesis.tex"] and contents(local[0]) == before


def test_an_absent_scheduler_is_one_message(cli, listing, tmp_path, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(corpus, "_CONNECT_SECONDS", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        done = cli("cochange", "corpus", listing, "-o", tmp_path / "new", "--scheduler", address)
    assert done.status == 2 and "Cannot reach" in done.err and not (tmp_path / "new").exists()


def test_a_cluster_that_loses_a_worker_gives_the_local_results(listing, local, tmp_path):
    distributed = pytest.importorskip("distributed")
    loopback = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    with ExitStack() as stack:

        def start(name, *arguments):
            home = tmp_path / name
            (home / "tmp").mkdir(parents=True)
            log = stack.enter_context((home / "log").open("wb"))
            env = os.environ | {"TMPDIR": str(home / "tmp")}
            command = [sys.executable, "-m", *map(str, arguments)]
            process = stack.enter_context(
                subprocess.Popen(command, cwd=home, env=env, stdout=log, stderr=log)
            )
            stack.callback(process.kill)
            return process

        about = tmp_path / "scheduler.json"
        start("scheduler", "dask", "scheduler", "--port", 0, "--scheduler-file", about, *loopback)
        wait_for(lambda: about.exists() and about.read_text().endswith("}"))
        address = json.loads(about.read_text())["address"]
        victim, _ = (
            start(name, "dask", "worker", address, "--nthreads", 1, "--no-nanny", *loopback)
            for name in "ab"
        )
        client = stack.enter_context(distributed.Client(address, set_as_default=False))
        client.wait_for_workers(2, timeout=180)

        run = start("client", "cochange", "corpus", listing, "-o", "out", "--scheduler", address)
        jobs = wait_for(lambda: list((tmp_path / "a" / "tmp").glob("cochange-corpus-*/log")))
        victim.kill()
        assert run.wait(180) == 1, (tmp_path / "client" / "log").read_text()
        assert len(client.nthreads()) == 1
        wait_for(lambda: not jobs[0].parent.exists())  # the orphaned job cleans up after itself
    assert contents(tmp_path / "client" / "out") == contents(local[0])


def test_a_job_reads_nothing_from_its_parent(repo, monkeypatch):
    """A thread that waits on stdin while NumPy is imported deadlocks on Windows."""
    repo.commit("a")
    inputs, real = [], subprocess.Popen

    def start(command, **options):
        inputs.append(options["stdin"])
        return real(command, **options)

    monkeypatch.setattr(subprocess, "Popen", start)
    cells, _ = run_job(
        Job(str(repo), lines=False, anonymize=False, timeout=None), lambda: False, {}
    )
    assert (inputs, cells["status"]) == ([subprocess.DEVNULL], "ok")


def test_the_cache_is_filled_only_on_request(repo, tmp_path, monkeypatch):
    repo.commit("a.py")
    monkeypatch.setenv("COCHANGE_CACHE", str(cache := tmp_path / "own-cache"))
    for wanted in (False, True):
        cc.mine_corpus([repo], tmp_path / f"corpus-{wanted}", cache=wanted)
        assert any(cache.glob("repositories/*/result-*")) == wanted
