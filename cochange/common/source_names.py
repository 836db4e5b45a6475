"""How a SOURCE is written in a command or a call."""

from __future__ import annotations

import os


def split_source(source: str) -> tuple[str, str | None]:
    """``SOURCE#REV`` as its two parts. A ``#`` that is part of an existing path stays in it."""
    source = os.path.expanduser(source)
    signs = [at for at, character in enumerate(source) if character == "#"]
    if not signs or os.path.exists(source):
        return source, None
    after_a_path = [at for at in signs if os.path.exists(source[:at])]
    cut = after_a_path[-1] if after_a_path else signs[0]
    revision = source[cut + 1 :]
    return source[:cut], revision or None
