"""How kernels are compiled and run: the instruction set, the disk cache, and how many threads."""

from __future__ import annotations

import functools
import hashlib
import pickle
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

import numba
import numpy as np
from numba.core.registry import cpu_target

from cochange.common.errors import CochangeError
from cochange.common.notes import warn
from cochange.common.wording import option
from perfmodel.kernels.codegen.tiles import ISAS, Isa
from perfmodel.kernels.host import usable_cpus

Compiled = TypeVar("Compiled")

_KERNELS_FOLDER = Path(__file__).parents[1]
_CPUS_WITH_F16C = ("haswell", "broadwell", "skylake", "znver", "x86-64-v3")
_SETTINGS_THAT_CHANGE_CODE = ("OPT", "LOOP_VECTORIZE", "SLP_VECTORIZE", "BOUNDSCHECK")
_SECONDS_BEFORE_NOTICE = 3.0
_cache_faults: list[str] = []  # after the first, this process leaves the cache alone
_usable_cpus = functools.cache(usable_cpus)


@functools.cache
def host_isa() -> Isa:
    """The widest instruction set that numba compiles for.

    NUMBA_CPU_NAME and NUMBA_CPU_FEATURES can narrow it.
    """
    return isa_of(*cpu_target.target_context.codegen().magic_tuple())


def isa_of(triple: str, cpu: str, feature_list: str) -> Isa:
    """The instruction set of an LLVM target."""
    if triple.startswith(("aarch64", "arm64")):
        return ISAS["neon"]._replace(extensions=frozenset({"f16c"}))
    features = set(feature_list.split(","))
    if "+avx512f" in features:
        isa = ISAS["avx512"]
        present = {
            "f16c": True,
            "pmaddwd": "+avx512bw" in features,
            "vnni": "+avx512vnni" in features,
            "bf16": "+avx512bf16" in features,
        }
    elif "+avx2" in features:
        isa = ISAS["avx2"]
        implies_f16c = cpu.startswith(_CPUS_WITH_F16C) and "-f16c" not in features
        present = {
            "f16c": "+f16c" in features or implies_f16c,
            "pmaddwd": True,
            "vnni": "+avxvnni" in features,
        }
    else:
        isa = ISAS["sse"]
        present = {"pmaddwd": triple.startswith("x86_64")}
    isa = isa._replace(extensions=frozenset(name for name in present if present[name]))
    return isa.for_zen() if cpu.startswith("znver") else isa


def thread_count(threads: int | None = None) -> int:
    """The threads to run on: as many as asked for, but no more than this process may use."""
    most = min(_usable_cpus(), numba.config.NUMBA_NUM_THREADS)
    if threads is None:
        return most
    is_whole = isinstance(threads, (int, np.integer)) and not isinstance(threads, bool)
    if not is_whole or threads < 1:
        raise CochangeError(
            f"{option('threads')} must be a whole number, 1 or more, not {threads!r}."
        )
    return min(int(threads), most)


def sources_digest() -> bytes:
    """A digest of every source file under ``kernels/``, as it is now."""
    sources = (
        path.read_bytes() for path in sorted(_KERNELS_FOLDER.rglob("*.py")) if path.is_file()
    )
    return hashlib.sha256(b"".join(sources)).digest()


_SOURCES_AT_IMPORT = sources_digest()


@functools.cache
def _cache_key(own_file: str) -> str | None:
    """A digest of the sources, of a kernel's own file wherever it lies, and of numba's settings.

    None if the sources changed since their import, as by an upgrade under a running notebook: the
    files are then not the code that gets compiled.
    """
    if sources_digest() != _SOURCES_AT_IMPORT:
        return None
    own = Path(own_file).read_bytes() if Path(own_file).is_file() else b""
    settings = repr([getattr(numba.config, name) for name in _SETTINGS_THAT_CHANGE_CODE])
    return hashlib.sha256(_SOURCES_AT_IMPORT + own + settings.encode()).hexdigest()[:10]


def cached(
    compiler: Callable[..., Callable[..., Compiled]],
    function: Callable[..., object],
    *,
    variant: str = "",
    source: Callable[..., object] | None = None,
) -> Compiled:
    """Compile with ``compiler(cache=...)``, through numba's disk cache if that can be written.

    The compiler must have a signature, so that the cache is written now and not in some later call.

    numba files code under the processor and the function's name, and notices edits to that
    function's file only. So the name gets a digest of all the code that a kernel can use.
    ``source`` is the function that holds the kernel's own code, if ``function`` only wraps it. The
    name also gets the ``variant``, which keeps two processes from racing for one file.
    """
    digest = _cache_key((source or function).__code__.co_filename)
    function.__qualname__ = "_".join(filter(None, [function.__name__, variant, digest]))
    try:
        return compiler(cache=digest is not None and not _cache_faults)(function)
    except RuntimeError:  # numba found no folder that it may write to
        pass
    except (OSError, EOFError, pickle.UnpicklingError) as error:
        _cache_faults.append(getattr(error, "strerror", None) or "a file in it is damaged")
        warn(
            f"numba's cache cannot be used ({_cache_faults[-1]}), so each process compiles the "
            "kernels again. Set NUMBA_CACHE_DIR to an empty folder with free space."
        )
    return compiler(cache=False)(function)


@contextmanager
def notice_if_slow(what: str) -> Iterator[None]:
    """Say on stderr that ``what`` is being compiled, once that has taken a few seconds."""
    message = f"Compiling {what}. Later calls will find them in numba's cache."
    timer = threading.Timer(_SECONDS_BEFORE_NOTICE, lambda: print(message, file=sys.stderr))
    with suppress(RuntimeError):  # no more threads are allowed
        timer.start()
    try:
        yield
    finally:
        timer.cancel()
