"""A report's findings: sentences in which users' text stays text, wherever they are shown."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from markupsafe import Markup, escape

from cochange.common.escaping import markdown_text, printable

LAST = 100
"""The rank of a finding that names none."""


@dataclass(frozen=True)
class Code:
    """A path or an identifier inside a `Finding`."""

    text: str


Part = str | Code


@dataclass(frozen=True)
class Finding:
    """A statement for the first screen of a report.

    Attributes
    ----------
    topic
        A word or two, which link to the section that backs the statement.
    parts
        The statement in pieces. A finding with none is left out.
    rank
        The lower the rank, the earlier it is told. Equal ranks keep the order of the sections.
    section
        The id of that section, which `prepare` fills in.
    """

    topic: str
    parts: Sequence[Part]
    rank: int = LAST
    section: str = ""

    @property
    def text(self) -> str:
        """The statement for a terminal."""
        return "".join(_as_text(part) for part in self.parts).strip()

    @property
    def html(self) -> Markup:
        """The statement for a page."""
        return Markup().join(_as_html(part) for part in self.parts)

    @property
    def markdown(self) -> str:
        """The statement for a pull request."""
        return "".join(_as_markdown(part) for part in self.parts).strip()


def listed(items: Iterable[Part], *, before_last: str = ", ") -> list[Part]:
    """The items with commas between them, and ``before_last`` in place of the last comma."""
    parts: list[Part] = []
    for item in items:
        if parts:
            parts.append(", ")
        parts.append(item)
    if len(parts) > 1:
        parts[-2] = before_last
    return parts


def _as_text(part: Part) -> str:
    return printable(part.text if isinstance(part, Code) else part)


def _as_html(part: Part) -> Markup:
    if isinstance(part, Code):
        return Markup("<code>%s</code>") % _as_text(part)
    return escape(_as_text(part))


def _as_markdown(part: Part) -> str:
    if not isinstance(part, Code):
        return markdown_text(part)
    if "`" in part.text or "<" in part.text:  # these could break out of a code span
        return markdown_text(part.text)
    return f"`{_as_text(part)}`"
