"""A report's findings: sentences in which users' text stays text, wherever they are shown."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from markupsafe import Markup, escape

from cochange.common.escaping import markdown_text, printable
from cochange.common.pages.addresses import address

LAST = 100
"""The rank of a finding that names none."""


@dataclass(frozen=True)
class Code:
    """A path or an identifier inside a `Finding`. ``link`` is as in `Form`."""

    text: str
    link: str = ""


@dataclass(frozen=True)
class Link:
    """Plain words inside a `Finding`, which on a page lead to ``address``."""

    text: str
    address: str


Part = str | Code | Link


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
        Among equal weights, the lower rank is told first, and then the earlier section.
    advice
        What to do about it, in pieces.
    section
        The id of that section, which `prepare` fills in.
    weight
        How much it is worth discussing. The heaviest is told first. The architecture review takes
        it from `cochange.reporting.weights.weigh`.
    about
        Its subjects, if other kinds of finding can have the same.
    """

    topic: str
    parts: Sequence[Part]
    rank: int = LAST
    advice: Sequence[Part] = ()
    section: str = ""
    weight: float = 0
    about: frozenset[str] = frozenset()

    def covers(self, other: Finding) -> bool:
        """Whether the other need not be told: this one has its subjects, and a lower rank."""
        return bool(other.about) and other.about <= self.about and self.rank < other.rank

    @property
    def text(self) -> str:
        """The statement for a terminal."""
        return self._joined(_as_text)

    @property
    def html(self) -> Markup:
        """The statement for a page."""
        statement = Markup().join(map(_as_html, self.parts))
        if not self.advice:
            return statement
        advice = Markup().join(map(_as_html, self.advice))
        return Markup('%s <span class="advice">%s</span>') % (statement, advice)

    @property
    def markdown(self) -> str:
        """The statement for a pull request."""
        return self._joined(_as_markdown)

    def _joined(self, write: Callable[[Part], str]) -> str:
        statement = "".join(map(write, self.parts)).strip()
        advice = "".join(map(write, self.advice))
        return f"{statement} {advice}".strip()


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
    return printable(part if isinstance(part, str) else part.text)


def _as_html(part: Part) -> Markup:
    if isinstance(part, Link):
        return Markup('<a href="%s">%s</a>') % (part.address, _as_text(part))
    if not isinstance(part, Code):
        return escape(_as_text(part))
    code = Markup("<code>%s</code>") % _as_text(part)
    if part.link:
        return Markup('<a href="%s">%s</a>') % (address(part.link, part.text), code)
    return code


def _as_markdown(part: Part) -> str:
    if not isinstance(part, Code):
        return markdown_text(part if isinstance(part, str) else part.text)
    if "`" in part.text or "<" in part.text:  # these could break out of a code span
        return markdown_text(part.text)
    return f"`{_as_text(part)}`"
