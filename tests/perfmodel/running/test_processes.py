"""No process outlives the run that started it."""

import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

import perfmodel as pm
from perfmodel.running.processes import RunFailed, open_runner

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux hands over orphans")

# A plain child, one in a session of its own, and a double fork that ignores polite signals.
STRAYS = """
sleep 40 & echo $! >> "$PIDS"
setsid sleep 40 & echo $! >> "$PIDS"
(trap '' TERM HUP INT; env -i setsid sleep 40 & echo $! >> "$PIDS")
"""


@pytest.fixture
def pids(tmp_path, monkeypatch):
    path = tmp_path / "pids"
    path.touch()
    monkeypatch.setenv("PIDS", str(path))
    return path


def living(pids):
    numbers = [int(number) for number in pids.read_text().split()]
    assert len(numbers) >= 3
    return list(filter(psutil.pid_exists, numbers))


def wait_until(condition):
    for _ in range(3000):
        if condition():
            return
        time.sleep(0.02)
    pytest.fail("it never happened")


def test_a_run_ends_all_that_it_started_and_nothing_else(pids, tmp_path):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as bystander, open_runner() as runner:
        assert runner.run(STRAYS + "echo done", tmp_path, os.environ).output == b"done\n"
        assert not living(pids)
        with pytest.raises(RunFailed, match="took over 1 s"):
            runner.run(STRAYS + "sleep 40", tmp_path, os.environ, timeout=1)
        assert not living(pids)
        assert bystander.poll() is None


def test_a_script_may_wait_for_its_daemon_and_signal_its_own_group(tmp_path):
    script = """
    (sleep 0.1 & echo $! > daemon)
    while kill -0 "$(cat daemon)" 2> /dev/null; do sleep 0.02; done
    trap '' TERM; kill 0; echo done
    """
    with open_runner() as runner:
        assert runner.run(script, tmp_path, os.environ, timeout=30).output == b"done\n"


def test_a_bisection_s_builds_and_runs_leave_nothing(repo, pids):
    hashes = [repo.commit(files={"time": time}) for time in "12"]
    table = pm.bisect(repo, STRAYS + "cat time", good=hashes[0], build=STRAYS, metric=r"(\S+)")
    assert table["commit"].tolist() == hashes[1:] and not living(pids)


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP", "SIGKILL"])
def test_a_signal_to_our_process_group_ends_the_run(pids, name):
    program = f"""
import os, signal
from perfmodel.running.processes import open_runner
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_DFL)
with open_runner() as runner:
    runner.run({STRAYS + "sleep 40"!r}, ".", os.environ)
"""
    with subprocess.Popen([sys.executable, "-c", program], start_new_session=True) as process:
        wait_until(lambda: len(pids.read_text().split()) == 3)
        os.killpg(process.pid, signal.Signals[name])
    assert process.returncode in (-signal.Signals[name], 128 + signal.Signals[name])
    if name == "SIGKILL":  # which leaves no time to wait for the keeper
        wait_until(lambda: not living(pids))
    assert not living(pids)
