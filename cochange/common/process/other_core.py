"""Work that a command hands to another core. In a notebook or a script, it is done in place."""

from __future__ import annotations

import functools
import gc
import importlib
import io
import os
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import ContextVar, copy_context
from typing import TYPE_CHECKING, TypeVar

from cochange.common.notes import Note, collected, pass_on
from cochange.common.process.children import end_descendants, stoppable
from cochange.common.wording import for_a_command

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

T = TypeVar("T")
_threads: ContextVar[Executor | None] = ContextVar("threads", default=None)
_pool: ContextVar[Executor | None] = ContextVar("pool", default=None)


def cores() -> int:
    """The cores that this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@contextmanager
def allowed() -> Iterator[None]:
    """Let work go to another core in this block, and wait for it at the end. SIGTERM ends it all.

    Only our own programs do: a new process runs its parent's main script again, which a user's
    script may not bear.
    """
    with stoppable(end_descendants), ThreadPoolExecutor(1) as threads:
        token = _threads.set(threads)
        try:
            yield
        finally:
            _threads.reset(token)


def meanwhile(function: Callable[[], object]) -> None:
    """Make a call whose result nobody waits for."""
    threads = _threads.get()
    if threads is None:
        function()
    else:
        threads.submit(copy_context().run, function)


def _end_with_parent() -> None:
    from multiprocessing import parent_process

    if parent := parent_process():
        parent.join()
        end_descendants()
        os._exit(1)


def _follow_parent() -> None:
    threading.Thread(target=_end_with_parent, daemon=True).start()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers it


def _load(modules: tuple[str, ...]) -> None:
    _follow_parent()
    gc.disable()
    for name in modules:
        importlib.import_module(name)
    gc.freeze()


@contextmanager
def second_process(*modules: str) -> Iterator[None]:
    """Start a process that imports ``modules`` at once, and runs what `start` is given."""
    pool = None
    if _threads.get() and cores() > 1:
        from concurrent.futures import ProcessPoolExecutor
        from multiprocessing import get_context

        with suppress(OSError, NotImplementedError):  # some sandboxes have no semaphores
            pool = ProcessPoolExecutor(1, get_context("spawn"))
            pool.submit(_load, modules)
    token = _pool.set(pool)
    try:
        yield
    finally:
        _pool.reset(token)
        if pool is not None:
            pool.shutdown(cancel_futures=True)


def _with_its_notes(call: Callable[[], T]) -> tuple[T, list[Note]]:
    with for_a_command(), collected() as notes:
        return call(), notes


def start(function: Callable[..., T], *arguments: object, **options: object) -> Callable[[], T]:
    """Begin a call, in the second process if there is one. Returns a function for its result."""
    call = functools.partial(function, *arguments, **options)
    pool = _pool.get()
    if pool is None:
        return call
    try:
        future = pool.submit(_with_its_notes, call)
    except BrokenExecutor:
        return call

    def result() -> T:
        try:
            value, notes = future.result()
        except BrokenExecutor:
            return call()
        pass_on(notes)
        return value

    return result


def _answer(call: Callable[[], object], pipe: Connection) -> None:
    _follow_parent()
    _threads.set(None)  # a copy has none of its parent's threads
    _pool.set(None)
    with suppress(BaseException):  # the parent makes the call again, and meets the fault itself
        pipe.send(_with_its_notes(call))


def in_a_copy(call: Callable[[], T]) -> Callable[[], T]:
    """Begin a call in a copy of this process. Returns a function for its result.

    The copy has all that has been imported and computed so far, so only the result is pickled. The
    call should write no output, since it may be ended or repeated. Only on Linux is such a copy
    safe; elsewhere the call is made when its result is asked for.
    """
    threads = _threads.get()
    if threads is None or sys.platform != "linux" or cores() < 2:
        return call
    from multiprocessing import get_context

    threads.submit(int).result()  # a thread at work may hold a lock, which the copy would never get
    context, starter = get_context("fork"), os.getpid()
    reader, writer = context.Pipe(duplex=False)
    with writer, suppress(OSError), warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".* is multi-threaded", DeprecationWarning)
        context.Process(target=_answer, args=(call, writer), daemon=True).start()

    def result() -> T:
        if os.getpid() == starter:  # and not a later copy
            with reader, suppress(EOFError, OSError):
                value, notes = reader.recv()
                pass_on(notes)
                return value
        return call()

    return result


def shared(calls: Sequence[Callable[[], T]]) -> Callable[[], list[T]]:
    """Begin up to 256 calls `in_a_copy`. The result makes those that the copy has not come to.

    Each process makes its calls in the given order. They must return their notes, not give them.
    """
    reader, writer = os.pipe()  # a queue, from which no two processes can read the same byte
    os.write(writer, bytes(range(len(calls))))
    os.close(writer)
    queue = io.FileIO(reader)

    def take_turns() -> dict[int, T]:
        return {at: calls[at]() for (at,) in iter(lambda: queue.read(1), b"")}

    wait = in_a_copy(take_turns) if calls else dict

    def results() -> list[T]:
        with queue:
            done = take_turns() | wait()
        return [done[at] if at in done else call() for at, call in enumerate(calls)]

    return results
