"""The architecture review that a performance report holds. A command makes it on another core."""

from __future__ import annotations

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import cochange as cc
from cochange import History
from cochange.common.notes import collected
from cochange.common.pages.findings import Finding
from cochange.common.process import other_core


class Review(NamedTuple):
    """Its findings, and its files by their paths within its folder."""

    findings: tuple[Finding, ...]
    files: dict[Path, bytes]


def start_review(history: History, *, top: int, addresses: bool) -> Callable[[], Review]:
    """Begin the review. Returns a function for the result."""
    if history.provenance.has_lines:
        with collected():
            cc.hotspots(history)  # which judges files and commits, once for both processes
    return other_core.in_a_copy(partial(_review, history, top, addresses))


def _review(history: History, top: int, addresses: bool) -> Review:
    """It stays out of the report's folder, which is removed if the report fails meanwhile."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "review")
        written = cc.report(history, folder, top=top, addresses=addresses, back_to="../index.html")
        paths = filter(Path.is_file, folder.rglob("*"))
        files = {path.relative_to(folder): path.read_bytes() for path in paths}
    return Review(written.statements, files)
