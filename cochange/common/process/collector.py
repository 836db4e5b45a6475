"""Keeping Python's cycle collector out of work that makes millions of objects."""

from __future__ import annotations

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def without_collection() -> Iterator[None]:
    """Pause the cycle collector, which would walk millions of new records again and again."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


@contextmanager
def as_a_program() -> Iterator[None]:
    """Collect seldom in this block, and not on the way out of the process, which must follow.

    By default, each takes a tenth of a short run, in searching new modules for cycles.
    """
    gc.set_threshold(1_000_000, 20)
    yield
    gc.freeze()
