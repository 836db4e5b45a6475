"""Progress bars, shown only for work that turns out to be long."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from typing import Any


def progress(
    items: Iterable[Any] | None = None, *, what: str, unit: str, total: int | None = None
) -> Any:
    """A tqdm bar on stderr that appears after two seconds. Into a log file it writes every ten."""
    from tqdm import tqdm

    interval = (
        0.2
        if sys.stderr is not None and (sys.stderr.isatty() or "ipykernel" in sys.modules)
        else 10
    )
    return tqdm(
        items, desc=what, unit=f" {unit}", total=total, delay=2, mininterval=interval, leave=False
    )
