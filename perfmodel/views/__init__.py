"""Interactive components, each written once for a page and a notebook."""

from __future__ import annotations

from collections.abc import Mapping
from importlib.resources import files

from jinja2.utils import htmlsafe_json_dumps
from markupsafe import Markup


def embedded(name: str, data: Mapping[str, object], *, element: str = "") -> Markup:
    """A component for a page, with its style and scripts. A page holds one of each.

    Its page.js finds the data in ``#NAME-data``, and mounts it in ``element`` or ``#NAME-view``.
    """
    style, view, page = (
        files(__name__).joinpath(name, file).read_text(encoding="utf-8")
        for file in ("view.css", "view.js", "page.js")
    )
    as_json = htmlsafe_json_dumps(data, separators=(",", ":"), allow_nan=False)
    element = element or f"{name}-view"
    return Markup(
        f'<style>{style}</style>\n<div id="{element}"></div>\n'
        f'<script type="application/json" id="{name}-data">{as_json}</script>\n'
        f"<script>{{\n{view}\n{page}}}</script>"
    )
