"""What the functions that write a report return."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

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
    """

    page: Path
    findings: tuple[str, ...]
    statements: tuple[Finding, ...] = field(default=(), compare=False)

    @classmethod
    def of(cls, folder: str | os.PathLike[str], findings: Sequence[Finding]) -> Report:
        """The report in ``folder``."""
        return cls(
            page=Path(folder) / "index.html",
            findings=tuple(f"{finding.topic}: {finding.text}" for finding in findings),
            statements=tuple(findings),
        )

    def __repr__(self) -> str:
        lines = [f"- {finding}" for finding in self.findings]
        lines.append(f"Report: {printable(str(self.page))}")
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        numbered = [(str(number), finding) for number, finding in enumerate(self.findings, 1)]
        return facts_html(f"Report: {self.page}", numbered)
