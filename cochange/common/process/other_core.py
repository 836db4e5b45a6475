"""Work that a command hands to another core. In a notebook or a script, it is done in place."""

from __future__ import annotations

import io
import os
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar, copy_context
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from cochange.common.notes import collected, pass_on
from cochange.common.process.children import end_descendants, stoppable
from cochange.common.wording import for_a_command

if TYPE_CHECKING:
    from multiprocessing.connection import Connection
    from multiprocessing.process import BaseProcess

T = TypeVar("T")
Item = TypeVar("Item")
_FEWEST_TO_HALVE = 100
_SECONDS_TO_TIDY_UP = 2


class _Permit(NamedTuple):
    thread: Executor
    endings: ExitStack  # of the processes that were started
    may_fork: bool


_permit: ContextVar[_Permit | None] = ContextVar("permit", default=None)


def cores() -> int:
    """The cores that this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@contextmanager
def allowed() -> Iterator[None]:
    """Let work go to another core in this block. However it ends, no process works on after it.

    Only our own programs do: a new process runs its parent's main script again, which a user's
    script may not bear.
    """
    # A fork would never get a lock that another thread holds, as in a notebook's %run.
    may_fork = sys.platform == "linux" and threading.active_count() == 1
    with stoppable(end_descendants), ThreadPoolExecutor(1) as thread, ExitStack() as endings:
        endings.callback(_permit.reset, _permit.set(_Permit(thread, endings, may_fork)))
        yield


def meanwhile(function: Callable[[], object]) -> None:
    """Make a call whose result nobody waits for, but the end of `allowed`."""
    if permit := _permit.get():
        permit.thread.submit(copy_context().run, function)
    else:
        function()


def in_a_copy(call: Callable[[], T]) -> Callable[[], T]:
    """Begin a call in a copy of this process. Returns a function for its result.

    The copy has all that has been imported and computed so far, so only the result is pickled. The
    call should write no output, since it may be ended or repeated. Where a copy is not safe, the
    call is made when its result is asked for.
    """
    permit = _permit.get()
    if permit is None or not permit.may_fork or cores() < 2:
        return call
    permit.thread.submit(int).result()  # it too may hold a lock
    return _start("fork", call, permit.endings)


def in_a_new_process(call: Callable[[], T]) -> Callable[[], T]:
    """Like `in_a_copy`, but safe on any system and beside threads. The call is pickled too."""
    permit = _permit.get()
    if permit is None or cores() < 2:
        return call
    return _start("spawn", call, permit.endings)


def in_halves(produce: Callable[[list[Item]], Iterable[T]], items: list[Item]) -> Iterator[T]:
    """What ``produce`` gives for the items, in order. Of many, the later half goes `in_a_copy`."""
    half = len(items) // 2

    def later() -> list[T]:
        return list(produce(items[half:]))

    wait = in_a_copy(later) if len(items) >= _FEWEST_TO_HALVE else later
    if wait is later:  # there is no copy
        yield from produce(items)
    else:
        yield from produce(items[:half])
        yield from wait()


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


def _start(method: str, call: Callable[[], T], endings: ExitStack) -> Callable[[], T]:
    from multiprocessing import get_context

    context: Any = get_context(method)
    reader, writer = context.Pipe(duplex=False)
    process, starter = context.Process(target=_answer, args=(call, writer)), os.getpid()
    endings.callback(_end, process, reader)
    with writer, suppress(OSError), warnings.catch_warnings(), _ctrl_c_put_off(method):
        warnings.filterwarnings("ignore", ".* is multi-threaded", DeprecationWarning)
        process.start()

    def result() -> T:
        if os.getpid() == starter:  # and not a later copy
            with suppress(EOFError, OSError):
                value, notes = reader.recv()
                reader.close()
                pass_on(notes)
                return value
        return call()

    return result


@contextmanager
def _ctrl_c_put_off(method: str) -> Iterator[None]:
    """A process that starts in this block takes no Ctrl-C, which its parent answers."""
    if sys.platform == "win32":
        yield
        return
    if method == "spawn":
        from multiprocessing import resource_tracker

        resource_tracker.ensure_running()  # whose start would lift the mask
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _end(process: BaseProcess, reader: Connection) -> None:
    """End a process whose answer was not taken. Any other is on its way out."""
    if process.pid and not reader.closed:
        process.terminate()
        process.join(_SECONDS_TO_TIDY_UP)
        process.kill()
        process.join()
    reader.close()


def _answer(call: Callable[[], object], pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with suppress(BaseException):  # the parent makes the call again, and meets the fault itself
        with allowed(), for_a_command(), collected() as notes:
            threading.Thread(target=_end_with_parent, daemon=True).start()
            value = call()
        pipe.send((value, notes))


def _end_with_parent() -> None:
    from multiprocessing import parent_process

    if parent := parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(_SECONDS_TO_TIDY_UP)
        os._exit(1)
