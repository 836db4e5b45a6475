"""Reading a cochange.toml, of which each package takes its own keys."""

from __future__ import annotations

import os
import tomllib

from cochange.common.errors import CochangeError
from cochange.common.sources import locate
from cochange.common.textfiles import read_text

MOST_CHARACTERS = 2**20


def parse_toml(text: str, origin: str) -> dict[str, object]:
    """The keys of a settings file."""
    if len(text) > MOST_CHARACTERS:
        raise CochangeError(f"{origin} holds over {MOST_CHARACTERS:,} characters, the limit.")
    try:
        return tomllib.loads(text.replace("\xa0", " "))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        hint = " Put a pattern with backslashes in 'single quotes'." if "\\" in str(error) else ""
        raise CochangeError(f"{origin} is not valid TOML: {error}.{hint}") from None


def read_toml(source: str | os.PathLike[str]) -> tuple[str, dict[str, object]]:
    """The name of a settings file, and its keys."""
    path, _, name = locate(source)
    return name, parse_toml(read_text(path, limit=MOST_CHARACTERS), name)
