"""The address of a file in the architecture review, which opens it on the map."""

from __future__ import annotations

from urllib.parse import quote

from cochange.common.escaping import printable

FILE_ANCHOR = "#file="
"""What stands before a path. From another page, put the review's own address before this."""


def address(link: str, text: str) -> str:
    """``link`` followed by ``text``, such as ``#file=src/a%20b.py``."""
    return link + quote(printable(text), errors="backslashreplace")
