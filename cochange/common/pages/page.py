"""Writing a report's folder: one offline page, with its tables and figures."""

from __future__ import annotations

import base64
import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from markupsafe import Markup

from cochange import __version__
from cochange.common.pages.findings import Finding
from cochange.common.pages.policy import POLICY
from cochange.common.pages.section import Content
from cochange.common.wording import option

if TYPE_CHECKING:
    import jinja2

_BEFORE_SECTION = '{% import "parts.html" as show %}<section id="{{ section_id }}">\n'
_AFTER_SECTION = "</section>"


@dataclass(frozen=True, kw_only=True)
class Page:
    """What a page has besides its sections.

    Attributes
    ----------
    top
        The rows that a table shows.
    style
        CSS of our own to add to style.css. It is not escaped.
    former_names
        For a path, its earlier ones, by which a table's filter also finds it.
    back_to
        The address of the report that this page is part of, if any.
    """

    title: str
    subtitle: str
    top: int
    style: str = ""
    back_to: str = ""
    former_names: Mapping[str, Sequence[str]] = field(default_factory=dict)


class _Image(NamedTuple):
    """A finished figure, as ``show.figure`` takes it."""

    address: str
    caption: str


def write_figures(
    folder: Path, contents: Sequence[Content], mask: Callable[[str], str]
) -> dict[str, _Image]:
    """Write figures/NAME.svg."""
    (folder / "figures").mkdir(exist_ok=True)
    images = {}
    for content in contents:
        for drawing in content.drawings:
            svg = mask(drawing.svg).encode()
            (folder / "figures" / f"{drawing.name}.svg").write_bytes(svg)
            address = "data:image/svg+xml;base64," + base64.b64encode(svg).decode()
            images[drawing.name] = _Image(address, drawing.caption)
    return images


class Renderer:
    """Makes a page's HTML, a section at a time."""

    def __init__(
        self, page: Page, findings: Sequence[Finding], images: Mapping[str, _Image]
    ) -> None:
        self._page = page
        self._images = images
        self._environment = _environment()
        self._notes: dict[str, Sequence[str]] = {}  # filled in place: macros copy the globals
        self._environment.globals.update(
            top=page.top, findings=findings, option=option, run_notes=self._notes
        )
        environment = self._environment
        self._template = functools.cache(
            lambda text: environment.from_string(_BEFORE_SECTION + text + _AFTER_SECTION)
        )

    def compile(self, contents: Iterable[Content]) -> None:
        """Compile now the page's templates and those of these sections, not at their first use."""
        for name in ("page.html", "parts.html"):
            self._environment.get_template(name)
        for content in contents:
            if content.template is not None:
                self._template(content.template)

    def add_notes(self, *, in_view: Sequence[str], folded: Sequence[str]) -> None:
        """Give ``show.notes_of_run`` its notes, once they are known."""
        self._notes.update(in_view=in_view, folded=folded)

    def section(self, content: Content) -> str:
        """The HTML of a section that has its values."""
        if content.template is None:
            return ""
        template = self._template(content.template)
        html = template.render(
            section_id=content.id,
            tables={table.name: table for table in content.tables},
            figures={one.name: self._images[one.name] for one in content.drawings},
            **content.values or {},
        )
        return html + "\n"

    def whole(self, contents: Sequence[Content], sections: Mapping[Content, str]) -> str:
        """The page around the HTML of the sections."""
        return self._environment.get_template("page.html").render(
            page=self._page,
            links=[content for content in contents if content.template is not None],
            sections=Markup("\n".join(sections[content] for content in contents)),
            policy=POLICY,
            version=__version__,
        )


def _environment() -> jinja2.Environment:
    import jinja2  # not before a report has given the other core its first work

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("cochange.common.pages"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment
