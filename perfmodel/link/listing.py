"""Names in a note, which must stay short however many there are."""

from __future__ import annotations

_NAMED = 5


def listing(names: list[str], separator: str = ", ") -> str:
    """The first few names, and how many more there are."""
    text = separator.join(names[:_NAMED])
    if len(names) > _NAMED:
        text += f" and {len(names) - _NAMED:,} more"
    return text
