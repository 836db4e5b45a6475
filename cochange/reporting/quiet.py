"""Running analyses for a page, which itself says why a table is empty."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from cochange.common.errors import CochangeWarning


@contextmanager
def quietly() -> Iterator[None]:
    """Drop the analyses' warnings in this block."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", CochangeWarning)
        yield
