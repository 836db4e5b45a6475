"""Where cached results are kept."""

from __future__ import annotations

import os
from pathlib import Path


def cache_folder() -> Path:
    """``$COCHANGE_CACHE``, or the platform's place for caches."""
    if chosen := os.environ.get("COCHANGE_CACHE"):
        return Path(chosen).expanduser().absolute()
    from platformdirs import user_cache_path

    return user_cache_path("cochange")
