"""The interactive flame graph, of one profile or of the change between two.

A `Section` returns ``{"flame": flame_html(flame_data(linked))}`` from ``values``, and its template
shows ``{{ flame }}``. A link to `ANCHOR` followed by a function's or a file's name finds it there.
"""

from __future__ import annotations

from collections.abc import Mapping
from importlib.resources import files

from jinja2.utils import htmlsafe_json_dumps
from markupsafe import Markup

from perfmodel.views.flame.data import flame_data

__all__ = ["ANCHOR", "flame_data", "flame_html"]

ANCHOR = "#frame="  # page.js spells it too


def flame_html(data: Mapping[str, object]) -> Markup:
    """The graph for a page, with its style and script. A page holds one."""
    style, view, page = (
        files(__name__).joinpath(name).read_text(encoding="utf-8")
        for name in ("view.css", "view.js", "page.js")
    )
    as_json = htmlsafe_json_dumps(data, separators=(",", ":"), allow_nan=False)
    return Markup(
        f'<style>{style}</style>\n<div id="flame-graph"></div>\n'
        f'<script type="application/json" id="flame-data">{as_json}</script>\n'
        f"<script>{{\n{view}\n{page}}}</script>"
    )
