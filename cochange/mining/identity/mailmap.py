"""git's mailmap format, read here so that it also applies to co-authors and to saved logs."""

from __future__ import annotations

import os
import re

from cochange.common.errors import CochangeError
from cochange.common.textfiles import read_text

_LINE = re.compile(r"([^<]*)<([^>]*)>(?:([^<]*)<([^>]*)>)?")


class Mailmap:
    """Who a name and address really stand for. Later texts and lines override earlier ones."""

    def __init__(self, *texts: str) -> None:
        self._layers = [self._parse(text) for text in reversed(texts)]

    @staticmethod
    def _parse(text: str) -> dict[tuple[str, str], tuple[str, str]]:
        entries: dict[tuple[str, str], tuple[str, str]] = {}
        for line in text.removeprefix("\ufeff").split("\n"):
            if not line.startswith("#") and (found := _LINE.match(line)):
                name, email, old_name, old_email = found.groups()
                if old_email is None:
                    old_name, old_email, email = "", email, ""
                key = (old_name.strip().lower(), old_email.lower())
                before = ("", "") if key[0] else entries.get(key, ("", ""))
                entries[key] = (name.strip() or before[0], email or before[1])
        return entries

    def lookup(self, name: str, email: str) -> tuple[str, str] | None:
        """The proper name and address, either of which is "" if it stays as it is. None if no line applies."""
        for entries in self._layers:
            if found := entries.get((name.lower(), email.lower())) or entries.get(
                ("", email.lower())
            ):
                return found
        return None


def read_aliases(path: str | os.PathLike[str] | None) -> str:
    """The text of a user's file in mailmap format, checked line by line."""
    text = "" if path is None else read_text(path)
    for number, line in enumerate(lines := [line.strip() for line in text.split("\n")], 1):
        if line and not line.startswith("#") and not _LINE.match(line):
            raise CochangeError(
                f"Line {number} of {path} is not a mailmap line. Write: Proper Name <address in commits>"
            )
    return "\n".join(lines)
