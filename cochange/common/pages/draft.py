"""A report while it is written: the one way by which every kind reaches the disk."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from cochange import History
from cochange.common.notes import Note, notes_of, overheard, pass_on, texts_of
from cochange.common.output import atomic_folder, check_folder, write_text
from cochange.common.pages.findings import Finding
from cochange.common.pages.masking import Mask
from cochange.common.pages.page import Page, Renderer, write_figures
from cochange.common.pages.provenance import software_versions, write_provenance
from cochange.common.pages.report import Report
from cochange.common.pages.section import Section, findings_of, prepare
from cochange.common.process import other_core
from cochange.common.tables import render_table

Subject = TypeVar("Subject")
_NOTES_IN_VIEW = 6


@dataclass(frozen=True)
class Draft:
    """What `drafting` yields. Read and judge the input, and then `write`."""

    folder: Path
    staging: Path
    heard: list[Note]
    addresses: bool

    def write(
        self,
        sections: Sequence[type[Section[Subject]]],
        subject: Subject,
        page: Page,
        *,
        history: History | None,
        provenance: Mapping[str, object],
        summary: Callable[[Sequence[Finding], Sequence[str]], str] | None = None,
    ) -> Report:
        """Write all files. ``summary`` makes summary.md from the findings and the notes.

        The notes so far are on the input, and the first of them stand in view under the findings.
        Those of the sections are folded away there.
        """
        check_folder(self.folder)  # the inputs have been read by now, and may lie in it
        warnings_first = sorted(self.heard, key=lambda one: not one.is_warning)
        in_view = texts_of(warnings_first)[:_NOTES_IN_VIEW]
        mask = Mask(history, addresses=self.addresses)
        told = {one.text for one in self.heard}
        contents, with_all_values = prepare(sections, subject, self.staging, told)
        findings = findings_of(contents)
        images = write_figures(self.staging, contents, mask)
        ready = [content for content in contents if content.values is not None]
        saved = [table for content in contents for table in content.tables if table.saved]
        renderer = Renderer(page, findings, images)
        calls: list[Callable[[], Any]] = [software_versions]
        calls += [partial(renderer.section, content) for content in ready]
        calls += [partial(render_table, table.rows, "csv") for table in saved]
        wait = other_core.shared(calls)
        # Ahead of the values, since a section may have to wait for its own.
        renderer.compile(content for content in contents if content not in ready)
        contents = with_all_values()
        notes = tuple(dict.fromkeys([*in_view, *texts_of(self.heard)]))
        renderer.add_notes(in_view=in_view, folded=notes[len(in_view) :])
        html = {one: renderer.section(one) for one in contents if one not in ready}
        if summary is not None:
            write_text(self.staging / "summary.md", summary(findings, notes))
        versions, *texts = wait()
        write_provenance(self.staging, {**provenance, "notes": notes, "versions": versions})
        html.update(zip(ready, texts[: len(ready)], strict=True))
        index = renderer.whole(contents, html)
        (self.staging / "index.html").write_bytes(index.encode(errors="backslashreplace"))
        for table, text in zip(saved, texts[len(ready) :], strict=True):
            (self.staging / "tables").mkdir(exist_ok=True)
            (self.staging / "tables" / f"{table.name}.csv").write_bytes(text.encode())
        for path in sorted(self.staging.rglob("*")):
            text = path.read_bytes().decode() if path.is_file() else ""
            if (masked := mask(text)) != text:
                path.write_bytes(masked.encode())
        return Report.of(self.folder, findings, mask)


@contextmanager
def drafting(folder: str | os.PathLike[str], *inputs: object, addresses: bool) -> Iterator[Draft]:
    """Begin a report, whose page gets the notes of this block and those that ``inputs`` carry."""
    with atomic_folder(folder) as staging, overheard() as heard:
        for given in inputs:
            pass_on(Note(text, is_repeat=True) for text in notes_of(given))
        yield Draft(Path(folder), staging, heard, addresses)
