"""How a SOURCE is written in a command or a call."""

from __future__ import annotations

import os


def split_source(source: str) -> tuple[str, str | None]:
    """``SOURCE#REV`` as its two parts. A ``#`` that is part of an existing path stays in it."""
    source = os.path.expanduser(source)
    cuts = [at for at, character in enumerate(source) if character == "#"]
    if not cuts or os.path.exists(source):
        return source, None
    cut = next((at for at in reversed(cuts) if os.path.exists(source[:at])), cuts[0])
    return source[:cut], source[cut + 1 :] or None
