"""The interactive flame graph, of one profile or of the change between two.

A `Section` returns ``{"flame": flame_html(flame_data(linked))}`` from ``values``, and its template
shows ``{{ flame }}``. A link to `ANCHOR` followed by a function's or a file's name finds it there.
"""

from __future__ import annotations

from collections.abc import Mapping

from markupsafe import Markup

from perfmodel.views import embedded
from perfmodel.views.flame.data import flame_data

__all__ = ["ANCHOR", "flame_data", "flame_html"]

ANCHOR = "#frame="  # page.js spells it too


def flame_html(data: Mapping[str, object]) -> Markup:
    """The graph for a page, with its style and script. A page holds one."""
    return embedded("flame", data, element="flame-graph")
