import os
import signal
import subprocess
import sys
import threading

import pytest

from cochange.common.notes import collected, note
from cochange.common.process import other_core
from cochange.common.process.other_core import allowed, cores, in_a_copy, shared

needs_copies = pytest.mark.skipif(sys.platform != "linux" or cores() < 2, reason="needs a copy")

PROGRAM = """
import functools, signal, sys, tempfile, time
from cochange.common.process import other_core

def in_scratch():
    with tempfile.TemporaryDirectory(dir=sys.argv[1]):
        print("started", flush=True)
        time.sleep(600)

signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    with other_core.allowed():
        other_core.in_a_new_process(functools.partial(time.sleep, 600))
        other_core.in_a_copy(lambda: other_core.in_a_copy(in_scratch)())()
except KeyboardInterrupt:
    sys.exit(130)
"""


@needs_copies
@pytest.mark.parametrize(("name", "status"), [("SIGINT", 130), ("SIGTERM", 143), ("SIGKILL", -9)])
def test_all_processes_tidy_up_and_end_in_silence_with_the_first(tmp_path, name, status):
    program, pipe = [sys.executable, "-c", PROGRAM, tmp_path], subprocess.PIPE
    with subprocess.Popen(program, stdout=pipe, stderr=pipe, process_group=0) as run:
        assert run.stdout.readline() == b"started\n"
        send = os.killpg if name == "SIGINT" else os.kill  # a terminal tells the whole group
        send(run.pid, getattr(signal, name))
        _, said = run.communicate(timeout=120)  # a pipe closes with the last process that has it
    assert (run.returncode, said, os.listdir(tmp_path)) == (status, b"", [])


@needs_copies
def test_a_fault_here_ends_the_copy(only_thread):
    reader, writer = os.pipe()
    with pytest.raises(ZeroDivisionError), allowed():
        in_a_copy(lambda: os.write(writer, b"%d" % os.getpid()) and threading.Event().wait())
        copy = int(os.read(reader, 20))
        _ = 1 / 0
    with pytest.raises(ProcessLookupError):
        os.kill(copy, 0)


def test_python_callers_get_no_copy():
    assert in_a_copy(os.getpid)() == other_core.in_a_new_process(os.getpid)() == os.getpid()


def test_there_is_no_copy_beside_a_foreign_thread():
    done = threading.Event()
    threading.Thread(target=done.wait, daemon=True).start()
    with allowed():
        assert in_a_copy(os.getpid)() == os.getpid()
    done.set()


def test_one_core_does_all_the_work_in_order(monkeypatch, only_thread):
    monkeypatch.setattr(other_core, "cores", lambda: 1)
    with allowed():
        assert shared([os.getpid, str])() == [os.getpid(), ""]


@needs_copies
def test_a_copy_gives_its_result_and_notes(only_thread):
    with allowed(), collected() as notes:
        assert in_a_copy(lambda: note("told") or os.getpid())() != os.getpid()
    assert [one.text for one in notes] == ["told"]


@needs_copies
@pytest.mark.parametrize(("count", "processes"), [(3, 1), (101, 2)])
def test_many_items_are_halved_and_keep_their_order(only_thread, count, processes):
    items = list(range(count))
    with allowed():
        made = list(other_core.in_halves(lambda some: [(one, os.getpid()) for one in some], items))
    assert [one for one, _ in made] == items
    assert len({maker for _, maker in made}) == processes


@needs_copies
def test_a_fault_in_a_copy_is_met_here(only_thread):
    with allowed(), pytest.raises(ZeroDivisionError):
        in_a_copy(lambda: 1 / 0)()


@needs_copies
def test_what_a_lost_copy_had_taken_is_done_here(only_thread):
    here, (reader, writer) = os.getpid(), os.pipe()

    def dies_elsewhere():
        if os.getpid() != here:
            os.write(writer, b"!")
            os._exit(1)
        return "first"

    with allowed():
        results = shared([dies_elsewhere, lambda: "second"])
        assert os.read(reader, 1) == b"!"
        assert results() == ["first", "second"]
