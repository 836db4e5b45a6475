"""What the functions that write a report return."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from urllib.parse import quote

from cochange.common.escaping import printable
from cochange.common.pages.findings import Finding
from cochange.common.summaries import facts_html


@dataclass(frozen=True, repr=False)
class Report:
    """A report that has been written.

    Attributes
    ----------
    page
        Its index.html.
    findings
        Its findings as sentences, each after its topic.
    statements
        The same findings in pieces, for a page that quotes them.
    notes
        Whatever was skipped, assumed or unknown, as on the page.
    """

    page: Path
    findings: tuple[str, ...]
    statements: tuple[Finding, ...] = field(default=(), compare=False)
    notes: tuple[str, ...] = field(default=(), compare=False)

    @classmethod
    def of(
        cls, folder: str | os.PathLike[str], findings: Sequence[Finding], mask: Callable[[str], str]
    ) -> Report:
        """The report in ``folder``."""
        return cls(
            page=Path(folder) / "index.html",
            findings=tuple(mask(f"{finding.topic}: {finding.text}") for finding in findings),
            statements=tuple(findings),
        )

    def with_notes(self, notes: tuple[str, ...]) -> Report:
        """The same Report with these notes in place of its own."""
        return replace(self, notes=notes)

    def __repr__(self) -> str:
        lines = [f"- {finding}" for finding in self.findings]
        lines.append(f"Report: {printable(str(self.page))}")
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        numbered = [(str(number), finding) for number, finding in enumerate(self.findings, 1)]
        # Jupyter serves a file by its path from the notebook.
        link = quote(Path(os.path.relpath(self.page)).as_posix(), errors="surrogateescape")
        return facts_html(f"Report: {printable(str(self.page))}", numbered, link=link)
