"""The architecture review that a performance report holds. A command makes it on another core."""

from __future__ import annotations

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeAlias

import cochange as cc
from cochange import History
from cochange.common.memos import ahead
from cochange.common.notes import collected
from cochange.common.pages.findings import Finding
from cochange.common.process import other_core


class Review(NamedTuple):
    """Its findings, and its files by their paths within its folder."""

    findings: tuple[Finding, ...]
    files: dict[Path, bytes]


StartReview: TypeAlias = Callable[[], Callable[[], Review]]
"""Begins the review, and returns a function for the result."""


def prepare_review(history: History, *, top: int, addresses: bool) -> StartReview:
    """Begin, on another core, what both the report and its review need of the history."""
    wait = ahead(_judge_files_and_commits, history)

    def start() -> Callable[[], Review]:
        _ = cc.pairs, cc.experts, cc.knowledge  # so that these and SciPy load before the fork
        wait()
        return other_core.in_a_copy(partial(_review, history, top, addresses))

    return start


def _judge_files_and_commits(history: History) -> None:
    if history.provenance.has_lines:
        with collected():
            cc.hotspots(history)


def _review(history: History, top: int, addresses: bool) -> Review:
    """It stays out of the report's folder, which is removed if the report fails meanwhile."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "review")
        written = cc.report(history, folder, top=top, addresses=addresses, back_to="../index.html")
        paths = filter(Path.is_file, folder.rglob("*"))
        files = {path.relative_to(folder): path.read_bytes() for path in paths}
    return Review(written.statements, files)
