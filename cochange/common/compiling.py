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

from cochange.common.notes import warn

Compiled = TypeVar("Compiled")
Function = TypeVar("Function", bound=Callable[..., object])

_SECONDS_BEFORE_NOTICE = 3.0
_cache_faults: list[str] = []  # after the first, this process leaves the cache alone


@functools.cache
def sources_digest(folder: Path, own_file: str) -> str:
    """A digest of every source file under a folder, and of one more wherever it lies."""
    digest = hashlib.sha256()
    for path in [*sorted(folder.rglob("*.py")), Path(own_file)]:
        if path.is_file():
            digest.update(path.read_bytes())
    return digest.hexdigest()[:10]


def through_cache(
    compiler: Callable[..., Callable[..., Compiled]], function: Callable[..., object], tag: str
) -> Compiled:
    """Compile with ``compiler(cache=...)``, through numba's disk cache if that can be written.

    The compiler must have a signature, so that the cache is written now and not in some later call.
    numba files code under the function's name, and notices edits to that function's file only. So
    the name gets a ``tag``, which must change with any code that the function can use.
    """
    function.__qualname__ = f"{function.__name__}_{tag}"
    try:
        return compiler(cache=not _cache_faults)(function)
    except RuntimeError:  # numba found no folder that it may write to
        pass
    except (OSError, EOFError, pickle.UnpicklingError) as error:
        _cache_faults.append(getattr(error, "strerror", None) or "a file in it is damaged")
        warn(
            f"numba's cache cannot be used ({_cache_faults[-1]}), so each process compiles "
            "again. Set NUMBA_CACHE_DIR to an empty folder with free space."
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


def compiled(function: Function) -> Function:
    """Compile at the first call with each kind of arguments. Other threads run meanwhile.

    The function may use compiled code from its own folder only.
    """
    own_file = function.__code__.co_filename
    lock = threading.Lock()

    @functools.cache
    def for_types(types: tuple[object, ...]) -> Any:
        import numba

        compiler = functools.partial(numba.njit, types, nogil=True)
        with notice_if_slow("the loops that follow lines"):
            return through_cache(compiler, function, sources_digest(Path(own_file).parent, own_file))

    @functools.wraps(function)
    def call(*arguments: object) -> object:
        import numba

        with lock:
            machine_code = for_types(tuple(map(numba.typeof, arguments)))
        return machine_code(*arguments)

    return cast(Function, call)
