"""provenance.json, which says what a report was made from."""

from __future__ import annotations

import functools
import json
import platform
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path

from cochange import History, __version__

_FORMAT = 1
_LIBRARIES = ("numpy", "pandas", "scipy", "matplotlib")


def history_provenance(history: History) -> dict[str, object]:
    """Where a History came from, without the paths of this machine."""
    sources = [
        {"name": source.name, "revision": source.revision, "subfolder": source.subfolder}
        for source in history.provenance.sources
    ]
    return asdict(history.provenance) | {"sources": sources}


@functools.cache
def software_versions() -> dict[str, str]:
    """The versions of the software that the results depend on."""
    from importlib.metadata import version

    versions = {"cochange": __version__, "python": platform.python_version()}
    return versions | {library: version(library) for library in _LIBRARIES}


def write_provenance(folder: Path, facts: Mapping[str, object]) -> None:
    """Write the facts, with the number of their format."""
    text = json.dumps({"format": _FORMAT, **facts}, indent=2, default=str)
    (folder / "provenance.json").write_text(text + "\n", encoding="utf-8", newline="\n")
