"""How kernels are compiled and run: the instruction set, the cache of compiled code, and how many threads."""

from __future__ import annotations

import functools
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core.registry import cpu_target

from cochange.common.errors import CochangeError
from perfmodel.kernels.codegen.tiles import ISAS, Isa
from perfmodel.kernels.host import usable_cpus


@functools.cache
def host_isa() -> Isa:
    """The widest instruction set that numba compiles for, which NUMBA_CPU_NAME and NUMBA_CPU_FEATURES can narrow."""
    triple, cpu, features = cpu_target.target_context.codegen().magic_tuple()
    if triple.startswith(("aarch64", "arm64")):
        return ISAS["neon"]
    present = features.split(",")
    isa = ISAS["avx512" if "+avx512f" in present else "avx2" if "+avx2" in present else "sse"]
    return isa.for_zen() if cpu.startswith("znver") else isa


_usable_cpus = functools.cache(usable_cpus)


def thread_count(threads: int | None = None) -> int:
    """The threads to run on: as many as asked for, or by default all, but never more than this process may use."""
    if threads is not None and (
        isinstance(threads, bool) or not isinstance(threads, (int, np.integer)) or threads < 1
    ):
        raise CochangeError(
            f"threads (--threads) must be a whole number, 1 or more, not {threads!r}."
        )
    most = min(_usable_cpus(), numba.config.NUMBA_NUM_THREADS)
    return most if threads is None else min(int(threads), most)


@functools.cache
def _sources_digest() -> str:
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:10]


def cached(decorate: Callable[..., Any], function: Callable[..., Any], variant: str = "") -> Any:
    """Compile with ``decorate(cache=...)``, through numba's disk cache if there is a folder that it can write.

    numba files code under the function's name, and notices edits to that function's file only. So the name is given
    the variant, which also keeps two processes from racing for one file, and a digest of the code generators.
    """
    function.__qualname__ = "_".join(filter(None, [function.__name__, variant, _sources_digest()]))
    try:
        return decorate(cache=True)(function)
    except (RuntimeError, OSError):
        return decorate(cache=False)(function)
