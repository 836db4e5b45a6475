"""Compiling with numba, through its cache on disk. Importing this does not load numba.

Stored loops are loaded through numba's internal cache class (tried on 0.63 and 0.68), since numba's
own way first imports its whole compiler and SciPy.
"""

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

import numpy as np

from cochange.common.notes import warn
from cochange.common.process import other_core

Compiled = TypeVar("Compiled")
Function = TypeVar("Function", bound=Callable[..., object])

_SETTINGS_THAT_CHANGE_CODE = ("OPT", "LOOP_VECTORIZE", "SLP_VECTORIZE", "BOUNDSCHECK")
_SECONDS_BEFORE_NOTICE = 3.0
_LOOPS = "the loops that read a history"
_cache_faults: list[str] = []  # after the first, this process leaves the cache alone
_noticed: set[str] = set()
_unregistered: list[Callable[..., object]] = []  # the loops that numba has not been told of
# Python works through so many array elements in about the time that it takes to load numba.
_elements_left = 100_000
_ran_uncompiled: dict[Any, tuple[object, ...]] = {}  # each such function's latest arguments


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
        import numba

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
    from numba.core.caching import FunctionCache
    from numba.core.compiler_lock import global_compiler_lock
    from numba.core.registry import cpu_target
    from numba.core.runtime import rtsys

    with global_compiler_lock:
        context = cpu_target.target_context
        rtsys.initialize(context)
        return FunctionCache(function).load_overload(types, context.subtarget(refresh=lambda: None))


def _compile(types: tuple[object, ...], cache: bool, function: Function) -> Any:
    import numba
    from numba.core.compiler_lock import global_compiler_lock
    from numba.extending import register_jitable

    if cache and (stored := _stored(function, types)):
        return stored
    with notice_if_slow(_LOOPS), global_compiler_lock:
        while _unregistered:
            register_jitable(_unregistered.pop())
        compiler = numba.njit(types, nogil=True, cache=cache, no_cfunc_wrapper=True)
        return compiler(function).overloads[types]


def _elements(value: object) -> int:
    if isinstance(value, tuple):
        return sum(map(_elements, value))
    return value.size if isinstance(value, np.ndarray) else 1


def _kind(value: object) -> object:
    """All that numba's type of a value rests on. Asking numba takes longer than many a call."""
    if isinstance(value, tuple):
        return type(value), *map(_kind, value)
    if isinstance(value, np.ndarray):
        return value.dtype, value.ndim, value.flags.num
    return type(value)


def _uncompiled(function: Callable[..., object], arguments: tuple[object, ...]) -> object:
    """Run it with numba's arithmetic: that widens a byte to 64 bits, and wraps around silently."""
    widened = (
        one.astype("int64") if isinstance(one, np.ndarray) and one.dtype == "uint8" else one
        for one in arguments
    )
    with np.errstate(over="ignore"):
        return function(*widened)


def always_compile() -> None:
    """From now on, compile even for small inputs."""
    global _elements_left
    _elements_left = 0


def compile_ahead(rehearsal: Callable[[], object]) -> None:
    """`always_compile`, and load or compile now what a rehearsal on tiny inputs calls.

    In a command's first run, a second process compiles the last third into numba's cache.
    """
    _ran_uncompiled.clear()
    rehearsal()
    always_compile()
    import numba

    calls = [
        (one, tuple(map(numba.typeof, given))) for one, given in _ran_uncompiled.copy().items()
    ]
    cut = len(calls) - len(calls) // 3
    if calls[cut:] and calls[-1][0].is_missing(calls[-1][1]):
        wait = other_core.in_a_new_process(functools.partial(_load_silently, calls[cut:]))
        _load(calls[:cut])
        wait()
    _load(calls)


def _load(calls: list[tuple[Any, tuple[object, ...]]]) -> None:
    for function, types in calls:
        function.load(types)


def _load_silently(calls: list[tuple[Any, tuple[object, ...]]]) -> None:
    _noticed.add(_LOOPS)  # the first process says it
    _load(calls)


def compiled(function: Function) -> Function:
    """Compile a function that Python calls, once that pays. It then lets other threads run.

    Until a process has had enough work for such functions, they run as plain Python. So they must
    give the same results both ways, and must not write to an array of bytes that they are given.
    """
    sources = _sources_in(Path(function.__code__.co_filename).parent)
    lock = threading.Lock()
    by_kind: dict[object, Any] = {}

    @functools.cache
    def for_types(types: tuple[object, ...]) -> Any:
        return sources.cached(lambda cache: functools.partial(_compile, types, cache), function)

    def load(types: tuple[object, ...]) -> Any:
        with lock:
            return for_types(types)

    def is_missing(types: tuple[object, ...]) -> bool:
        return sources.cached(
            lambda cache: lambda _: cache and not _stored(function, types), function
        )

    @functools.wraps(function)
    def call(*arguments: object) -> object:
        global _elements_left
        if _elements_left > 0 and (_elements_left := _elements_left - _elements(arguments)) > 0:
            _ran_uncompiled[call] = arguments
            return _uncompiled(function, arguments)
        if (kind := _kind(arguments)) not in by_kind:
            import numba

            by_kind[kind] = load(tuple(map(numba.typeof, arguments)))
        return by_kind[kind].entry_point(*arguments)

    vars(call).update(load=load, is_missing=is_missing)
    return cast(Function, call)


def loop(function: Callable[..., object]) -> Callable[..., Any]:
    """For a function that only `compiled` ones call. It is compiled as a part of them."""
    _unregistered.append(function)
    return function
