"""What must happen before a command imports anything else."""

import ctypes
import importlib.util
import os
import platform
import sys
from pathlib import Path

ENVIRONMENT_AT_START = dict(os.environ)
"""The variables as the user set them, for running the user's own commands."""

UNUSED_BY_SCIPY = (
    "numpy.f2py",
    "numpy.testing",
    "numpy.polynomial",
    "numpy.fft",
    "numpy.ctypeslib",
)
"""For `load_when_used`, ahead of SciPy."""

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # as malloc.h numbers them


def ignore_working_folder() -> None:
    """Stop ``python -m`` from searching the working folder for modules.

    That folder is often the analysed repository, whose code must not run.
    """
    os.environ["PYTHONSAFEPATH"] = "1"  # the same for worker processes
    here = os.getcwd()
    holds_this_package = Path(here) == Path(__file__).parents[3]
    if sys.path[0] == here and not holds_this_package:
        del sys.path[0]


def reuse_freed_memory() -> None:
    """Let tables and arrays share one heap, which keeps what they free.

    Fresh pages cost more than most work on them. Arrow's own allocator takes huge ones, which a
    fork then has to copy.
    """
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    if sys.platform == "linux" and platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, 2**25)
        mallopt(_M_TRIM_THRESHOLD, 2**28)


def rest_idle_threads() -> None:
    """Let OpenBLAS's threads sleep when they have no work. Otherwise each spins on a core."""
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")


def load_when_used(*names: str) -> None:
    """Let submodules load at their first use. SciPy imports all of NumPy's, and uses few."""
    for name in names:
        spec = None if name in sys.modules else importlib.util.find_spec(name)
        if spec and spec.loader:
            spec.loader = importlib.util.LazyLoader(spec.loader)
            module = sys.modules[name] = importlib.util.module_from_spec(spec)
            spec.loader.exec_module(module)
            package, _, last = name.rpartition(".")
            setattr(sys.modules[package], last, module)
