"""The notes of one source's reading, which stay with its History through the cache and a join."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from cochange.common.notes import collected, pass_on, texts_of

if TYPE_CHECKING:
    from cochange.history import History


def with_own_notes(read: Callable[[], History]) -> History:
    """What ``read`` returns, with its notes on it. A warning is of this run, and rises instead."""
    with collected() as notes:
        history = read()
    pass_on(one for one in notes if one.is_warning)
    return history.with_notes(texts_of(one for one in notes if not one.is_warning))
