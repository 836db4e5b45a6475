"""Writing a report's folder: one offline page, with its tables and figures."""

from __future__ import annotations

import base64
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import jinja2
from markupsafe import Markup

from cochange import __version__
from cochange.common.pages.policy import POLICY
from cochange.common.pages.section import Content, findings_of
from cochange.common.wording import option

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


def write_page(
    folder: Path,
    page: Page,
    contents: Sequence[Content],
    images: Mapping[str, _Image],
    *,
    notes: Sequence[str],
    notes_in_view: int,
) -> None:
    """Write index.html into ``folder``."""
    environment = _environment()
    environment.globals |= {
        "top": page.top,
        "findings": findings_of(contents),
        "notes_in_view": notes[:notes_in_view],
        "folded_notes": notes[notes_in_view:],
        "option": option,
    }
    frame = environment.get_template("page.html")
    sections = [_render_section(environment, content, images) for content in contents]
    html = frame.render(
        page=page,
        links=[content for content in contents if content.template is not None],
        sections=Markup("\n").join(sections),
        policy=POLICY,
        version=__version__,
    )
    (folder / "index.html").write_bytes(html.encode(errors="backslashreplace"))


def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("cochange.common.pages"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment


def _render_section(
    environment: jinja2.Environment, content: Content, images: Mapping[str, _Image]
) -> Markup:
    if content.template is None:
        return Markup()
    template = environment.from_string(_BEFORE_SECTION + content.template + _AFTER_SECTION)
    html = template.render(
        section_id=content.id,
        tables={table.name: table for table in content.tables},
        figures={one.name: images[one.name] for one in content.drawings},
        **content.values,
    )
    return Markup(html + "\n")
