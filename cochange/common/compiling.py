"""Compiling with numba, through its cache on disk."""

from __future__ import annotations

import functools
import hashlib
import pickle
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys

from cochange.common.notes import warn

Compiled = TypeVar("Compiled")
Function = TypeVar("Function", bound=Callable[..., object])

_SETTINGS_THAT_CHANGE_CODE = ("OPT", "LOOP_VECTORIZE", "SLP_VECTORIZE", "BOUNDSCHECK")
_SECONDS_BEFORE_NOTICE = 3.0
_cache_faults: list[str] = []  # after the first, this process leaves the cache alone
_noticed: set[str] = set()


class Sources:
    """A folder of compiled code, which uses none of ours from elsewhere. Make it on import."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._at_import = self.digest()
        self._key = functools.cache(self._make_key)

    def digest(self) -> bytes:
        """A digest of every source file in the folder, as it is now."""
        paths = filter(Path.is_file, sorted(self._folder.rglob("*.py")))
        return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).digest()

    def _make_key(self, own_file: str) -> str | None:
        """A digest of the sources, of a function's own file wherever it lies, and of the settings.

        None if the sources changed since their import, as by an upgrade under a running notebook:
        the files are then not the code that gets compiled.
        """
        if self.digest() != self._at_import:
            return None
        own = Path(own_file).read_bytes() if Path(own_file).is_file() else b""
        settings = repr([getattr(numba.config, name) for name in _SETTINGS_THAT_CHANGE_CODE])
        return hashlib.sha256(self._at_import + own + settings.encode()).hexdigest()[:10]

    def cached(
        self,
        compiler: Callable[..., Callable[..., Compiled]],
        function: Callable[..., object],
        *,
        variant: str = "",
        source: Callable[..., object] | None = None,
    ) -> Compiled:
        """Compile with ``compiler(cache=...)``, through numba's disk cache if that can be written.

        The compiler must have a signature, so that the cache is written now and not later.

        numba files code under the processor and the function's name, and notices edits to that
        function's file only. So the name gets a digest of all the code that it can use. ``source``
        is the function that holds the real code, if ``function`` only wraps it. The name also gets
        the ``variant``, which keeps two processes from racing for one file.
        """
        digest = self._key((source or function).__code__.co_filename)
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


def _give_notice(what: str) -> None:
    if what not in _noticed:
        _noticed.add(what)
        print(f"Compiling {what}. Later calls will find them in numba's cache.", file=sys.stderr)


@contextmanager
def notice_if_slow(what: str) -> Iterator[None]:
    """Say on stderr that ``what`` is being compiled, once that has taken a few seconds."""
    timer = threading.Timer(_SECONDS_BEFORE_NOTICE, _give_notice, [what])
    with suppress(RuntimeError):  # no more threads are allowed
        timer.start()
    try:
        yield
    finally:
        timer.cancel()


_sources_in = functools.cache(Sources)


def _stored(function: Callable[..., object], types: tuple[object, ...]) -> Any:
    """What numba's cache holds for these types, or None.

    numba itself would first load all that it needs for compiling, SciPy included. That takes longer
    than to mine a small repository.
    """
    with global_compiler_lock:
        context = cpu_target.target_context
        rtsys.initialize(context)
        return FunctionCache(function).load_overload(types, context.subtarget(refresh=lambda: None))


def compiled(function: Function) -> Function:
    """Compile a function that Python calls, at its first call. It lets other threads run."""
    sources = _sources_in(Path(function.__code__.co_filename).parent)
    lock = threading.Lock()

    def compile_for(types: tuple[object, ...], cache: bool, named: Function) -> Any:
        if cache and (stored := _stored(named, types)):
            return stored
        with notice_if_slow("the loops that read a history"):
            return numba.njit(types, nogil=True, cache=cache)(named).overloads[types]

    @functools.cache
    def for_types(types: tuple[object, ...]) -> Any:
        return sources.cached(lambda cache: functools.partial(compile_for, types, cache), function)

    @functools.wraps(function)
    def call(*arguments: object) -> object:
        with lock:
            machine_code = for_types(tuple(map(numba.typeof, arguments)))
        return machine_code.entry_point(*arguments)

    return cast(Function, call)


loop = numba.njit(no_cpython_wrapper=True, no_cfunc_wrapper=True)
"""For a function that only compiled code calls. With no wrappers, it compiles in half the time."""
