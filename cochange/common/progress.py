"""Progress bars, shown only for work that turns out to be long."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from tqdm import tqdm

T = TypeVar("T")

_SECONDS_BEFORE_SHOWING = 2
_REFRESH_SECONDS_ON_SCREEN = 0.2
_REFRESH_SECONDS_IN_A_FILE = 10


def progress(
    items: Iterable[T] | None = None, *, what: str, unit: str, total: int | None = None
) -> tqdm[T]:
    """A tqdm bar on stderr that appears after two seconds. Into a log file it writes every ten."""
    from tqdm import tqdm

    return tqdm(
        items,
        desc=what,
        unit=f" {unit}",
        total=total,
        delay=_SECONDS_BEFORE_SHOWING,
        mininterval=_REFRESH_SECONDS_ON_SCREEN if _is_watched() else _REFRESH_SECONDS_IN_A_FILE,
        leave=False,
    )


def _is_watched() -> bool:
    if sys.stderr is None:
        return False
    return sys.stderr.isatty() or "ipykernel" in sys.modules
