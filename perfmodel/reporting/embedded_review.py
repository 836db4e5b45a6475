"""The architecture review that a performance report holds. A command makes it on another core."""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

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


@contextmanager
def judging_meanwhile(history: History | None) -> Iterator[None]:
    """Do once what both the report and its review need, partly on another core during the block."""
    if history is None or not history.provenance.has_lines:
        yield
        return
    wait = ahead(_judge_files_and_commits, history)
    yield
    _ = cc.pairs, cc.experts, cc.knowledge  # which loads their modules, and SciPy
    wait()


def _judge_files_and_commits(history: History) -> None:
    with collected():
        cc.hotspots(history)


def start_review(history: History, *, top: int, addresses: bool) -> Callable[[], Review]:
    """Begin the review. Returns a function for the result."""
    return other_core.in_a_copy(partial(_review, history, top, addresses))


def _review(history: History, top: int, addresses: bool) -> Review:
    """It stays out of the report's folder, which is removed if the report fails meanwhile."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "review")
        written = cc.report(history, folder, top=top, addresses=addresses, back_to="../index.html")
        paths = filter(Path.is_file, folder.rglob("*"))
        files = {path.relative_to(folder): path.read_bytes() for path in paths}
    return Review(written.statements, files)
