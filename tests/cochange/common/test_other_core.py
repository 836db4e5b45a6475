import os
import signal
import subprocess
import sys

import pytest

from cochange.common.notes import collected, note
from cochange.common.process.other_core import allowed, cores, in_a_copy, shared

PROGRAM = """
import os, time
from cochange.common.process import other_core
with other_core.allowed(), other_core.second_process():
    other_core.start(os.getpid)()
    waiting = other_core.start(time.sleep, 600)
    other_core.in_a_copy(lambda: time.sleep(600))
    print("started", flush=True)
    waiting()
"""


@pytest.mark.skipif(os.name != "posix" or cores() < 2, reason="needs signals and two cores")
@pytest.mark.parametrize("name", ["SIGTERM", "SIGKILL"])
def test_the_second_process_ends_with_the_first(name):
    with subprocess.Popen([sys.executable, "-c", PROGRAM], stdout=subprocess.PIPE) as run:
        assert run.stdout.readline() == b"started\n"
        run.send_signal(getattr(signal, name))
        run.communicate(timeout=120)  # the pipe closes when the last process that has it ends
    assert run.returncode in (143, -9)


needs_copies = pytest.mark.skipif(sys.platform != "linux" or cores() < 2, reason="needs a copy")


@needs_copies
def test_a_copy_gives_its_result_and_notes():
    with allowed(), collected() as notes:
        assert in_a_copy(lambda: note("told") or os.getpid())() != os.getpid()
    assert [one.text for one in notes] == ["told"]


@needs_copies
def test_a_fault_in_a_copy_is_met_here():
    with allowed(), pytest.raises(ZeroDivisionError):
        in_a_copy(lambda: 1 / 0)()


@needs_copies
def test_what_a_lost_copy_had_taken_is_done_here():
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
