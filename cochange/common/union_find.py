"""Sets that are joined one pair at a time."""

from __future__ import annotations


def leader(leaders: list[int], member: int) -> int:
    """The one that stands for a member's set. In ``leaders``, each points towards that one."""
    while leaders[member] != member:
        leaders[member] = leaders[leaders[member]]
        member = leaders[member]
    return member
