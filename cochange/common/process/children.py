"""Ending the processes that we started, however the run ends."""

from __future__ import annotations

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

_STOPS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


def end_descendants(process: int | None = None) -> None:
    """Terminate all that a process has started, at any depth. By default, all that we have."""
    import psutil

    with suppress(psutil.Error):
        for child in psutil.Process(process).children(recursive=True):
            with suppress(psutil.Error):
                child.terminate()


@contextmanager
def stoppable(first: Callable[[], None] = lambda: None) -> Iterator[None]:
    """Let SIGTERM and SIGHUP call ``first``, unwind the block as Ctrl-C does, and then exit.

    Python would otherwise die at once, and leave its children. A program's own handler stays.
    """
    received: list[int] = []

    def stop(number: int, _: object) -> None:
        if not received:  # a second signal must not cut the clean-up short
            received.append(number)
            first()
            raise KeyboardInterrupt

    may_handle = threading.current_thread() is threading.main_thread()
    handled = [one for one in _STOPS if may_handle and signal.getsignal(one) == signal.SIG_DFL]
    for number in handled:
        signal.signal(number, stop)
    try:
        yield
    finally:
        for number in handled:
            signal.signal(number, signal.SIG_DFL)
        if received:
            raise SystemExit(128 + received[0])
