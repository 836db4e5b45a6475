"""Putting an interactive component on a page.

A component is a package under ``views/``. Its scripts and those of ``views/`` itself share one
scope, and its ``view.js`` defines::

    function mount(element, data, {selected, onSelect, addressOf}) { …; return {select}; }

What is selected is a flat object, or null for the first view. ``select(value)`` shows one, and
``onSelect(value, {isStep})`` reports the reader's choice, where a step is one that Back should
undo. ``addressOf(value)``, if given, is the link to a value of any component, or null. A component
touches nothing outside its element: templates/address.js ties it to the address bar.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from importlib.resources import files

from markupsafe import Markup


def assets(component: str, suffix: str) -> str:
    """All ``.js`` or all ``.css`` of a component, such as ``cochange.views.map``."""
    views, _, name = component.rpartition(".")
    texts = []
    for folder in (files(views), files(views) / name):
        for path in sorted(folder.iterdir(), key=lambda path: path.name):
            if path.name.endswith(suffix) and path.name != "page.js":  # which is for a page alone
                texts.append(path.read_text(encoding="utf-8"))
    return "\n".join(texts)


def embedded(
    component: str, data: Mapping[str, object], *, id: str, fields: Sequence[str]
) -> Markup:
    """A component as a piece of a page. ``fields`` are its names in the page's address."""
    from jinja2.utils import htmlsafe_json_dumps  # by now, the other core has work to do meanwhile

    return Markup(
        f"<style>{assets(component, '.css')}</style>"
        f'<div id="{id}" data-fields="{" ".join(fields)}"><script type="application/json">'
        f"{htmlsafe_json_dumps(data, separators=(',', ':'))}</script></div>"
        f'<script>(() => {{\n"use strict";\n{assets(component, ".js")}'
        f'document.getElementById("{id}").mount = mount;\n}})();</script>'
    )


def address_script() -> str:
    """The script that mounts whatever was `embedded` before it."""
    return (files("cochange.common.pages") / "templates" / "address.js").read_text(encoding="utf-8")
