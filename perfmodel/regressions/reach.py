"""Whether a Python benchmark's imports lead to the files that a range changed."""

from __future__ import annotations

import re
from dataclasses import replace
from pathlib import PurePosixPath

from cochange.code.imports import Imports
from cochange.git.snapshot import read_files
from cochange.history import History
from perfmodel.regressions.names import function_of

_MOST_FILES = 10  # more are nearly always reached, and reading a revision takes time


def file_beyond_reach(history: History, commit: str, benchmark: str, changed: list[str]) -> str:
    """The benchmark's file, if at this commit no chain of imports leads from it to a changed one.

    Empty if one does, or if the imports cannot tell: where other files than Python's changed, or
    the benchmark's file is not found or imports nothing of the project.
    """
    is_python = all(path.endswith(".py") for path in changed)
    is_readable = history.has_contents and len(history.provenance.sources) == 1
    if not (is_readable and is_python and 0 < len(changed) <= _MOST_FILES):
        return ""
    source = replace(history.provenance.sources[0], revision=commit)
    then = replace(history, provenance=replace(history.provenance, sources=(source,)))
    contents = dict(read_files(then, lambda path: path.endswith((".py", ".pyx"))))
    names = set(re.split(r"[./:]", function_of(benchmark)))
    own = [path for path in contents if "bench" in path and PurePosixPath(path).stem in names]
    if len(own) != 1 or not contents.keys() >= set(changed):
        return ""

    imports = Imports(contents)
    reached, waiting = set(own), list(own)
    while waiting:
        path = waiting.pop()
        if path in changed or not imports.can_read(path):
            return ""
        packages = {str(folder / "__init__.py") for folder in PurePosixPath(path).parents}
        further = (imports.of(path) | (packages & contents.keys())) - reached
        reached |= further
        waiting += further
    return own[0] if any("bench" not in path for path in reached) else ""
