"""How kernels are compiled and run: the instruction set, the disk cache, and how many threads."""

from __future__ import annotations

import functools
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import numba
import numpy as np
from numba.core.registry import cpu_target

from cochange.common.errors import CochangeError
from perfmodel.kernels.codegen.tiles import ISAS, Isa
from perfmodel.kernels.host import usable_cpus

Compiled = TypeVar("Compiled")

_KERNELS_FOLDER = Path(__file__).parents[1]
_usable_cpus = functools.cache(usable_cpus)


@functools.cache
def host_isa() -> Isa:
    """The widest instruction set that numba compiles for.

    NUMBA_CPU_NAME and NUMBA_CPU_FEATURES can narrow it.
    """
    triple, cpu, feature_list = cpu_target.target_context.codegen().magic_tuple()
    if triple.startswith(("aarch64", "arm64")):
        return ISAS["neon"]
    features = feature_list.split(",")
    if "+avx512f" in features:
        isa = ISAS["avx512"]
    elif "+avx2" in features:
        isa = ISAS["avx2"]
    else:
        isa = ISAS["sse"]
    return isa.for_zen() if cpu.startswith("znver") else isa


def thread_count(threads: int | None = None) -> int:
    """The threads to run on: as many as asked for, but no more than this process may use."""
    most = min(_usable_cpus(), numba.config.NUMBA_NUM_THREADS)
    if threads is None:
        return most
    is_whole = isinstance(threads, (int, np.integer)) and not isinstance(threads, bool)
    if not is_whole or threads < 1:
        raise CochangeError(
            f"threads (--threads) must be a whole number, 1 or more, not {threads!r}."
        )
    return min(int(threads), most)


@functools.cache
def sources_digest(own_file: str) -> str:
    """A digest of every source file under ``kernels/``, and of a kernel's own wherever it lies."""
    digest = hashlib.sha256()
    for path in [*sorted(_KERNELS_FOLDER.rglob("*.py")), Path(own_file)]:
        if path.is_file():
            digest.update(path.read_bytes())
    return digest.hexdigest()[:10]


def cached(
    compiler: Callable[..., Callable[..., Compiled]],
    function: Callable[..., object],
    *,
    variant: str = "",
    source: Callable[..., object] | None = None,
) -> Compiled:
    """Compile with ``compiler(cache=...)``, through numba's disk cache if that can be written.

    numba files code under the function's name, and notices edits to that function's file only.
    So the name gets a digest of all the code that a kernel can use. ``source`` is the function
    that holds the kernel's own code, if ``function`` only wraps it. The name also gets the
    ``variant``, which keeps two processes from racing for one file.
    """
    digest = sources_digest((source or function).__code__.co_filename)
    function.__qualname__ = "_".join(filter(None, [function.__name__, variant, digest]))
    try:
        return compiler(cache=True)(function)
    except (RuntimeError, OSError):
        return compiler(cache=False)(function)
