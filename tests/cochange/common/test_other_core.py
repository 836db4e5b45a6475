import os
import signal
import subprocess
import sys

import pytest

from cochange.common.process.other_core import cores

PROGRAM = """
import os, time
from cochange.common.process import other_core
with other_core.allowed(), other_core.second_process():
    other_core.start(os.getpid)()
    waiting = other_core.start(time.sleep, 600)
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
