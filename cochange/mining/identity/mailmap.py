"""git's mailmap format, read here so that it also applies to co-authors and to saved logs."""

from __future__ import annotations

import os
import re

from cochange.common.errors import CochangeError
from cochange.common.sources import locate
from cochange.common.textfiles import mixed_lines, open_text

_LINE = re.compile(r"([^<]*)<([^>]*)>(?:([^<]*)<([^>]*)>)?")


class Mailmap:
    """Who a name and address really stand for. Later texts and lines override earlier ones."""

    def __init__(self, *texts: str) -> None:
        self._layers = [self._parse(text) for text in reversed(texts)]

    @staticmethod
    def _parse(text: str) -> dict[tuple[str, str], tuple[str, str]]:
        """(name or "", address) as in commits → the proper (name or "", address or "")."""
        entries: dict[tuple[str, str], tuple[str, str]] = {}
        for line in text.split("\n"):
            found = _LINE.match(line)
            if line.startswith("#") or not found:
                continue
            name, email, old_name, old_email = found.groups()
            if old_email is None:  # "Proper Name <address in commits>"
                old_name, old_email, email = "", email, ""
            name, old_name = name.strip(), old_name.strip()
            key = (old_name.lower(), old_email.lower())
            if not old_name and key in entries:  # as in git, such lines complete each other
                earlier_name, earlier_email = entries[key]
                name, email = name or earlier_name, email or earlier_email
            entries[key] = (name, email)
        return entries

    def lookup(self, name: str, email: str) -> tuple[str, str] | None:
        """The proper name and address, each "" if it stays as it is. None if no line applies."""
        name, email = name.lower(), email.lower()
        for entries in self._layers:
            found = entries.get((name, email)) or entries.get(("", email))
            if found:
                return found
        return None


def read_aliases(path: str | os.PathLike[str] | None) -> str:
    """The text of a user's file in mailmap format, checked line by line."""
    if path is None:
        return ""
    with open_text(locate(path).path) as stream:
        lines = [line.strip() for line in mixed_lines(stream)]
    for number, line in enumerate(lines, 1):
        if line and not line.startswith("#") and not _LINE.match(line):
            raise CochangeError(
                f"Line {number} of {path} is not a mailmap line. "
                "Write: Proper Name <address in commits>"
            )
    return "\n".join(lines)
