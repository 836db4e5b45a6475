"""How an object sums itself up in a terminal and in a notebook."""

from __future__ import annotations

import html

from cochange.common.notebook import as_written, mark_as_told


def facts_text(title: str, facts: list[tuple[str, str]]) -> str:
    """`facts_html` for a terminal."""
    return "\n".join([title, *(f"  {label}: {value}" for label, value in facts)])


def facts_html(title: str, facts: list[tuple[str, str]], *, link: str = "") -> str:
    """A notebook summary: a title, which may be a link, over rows of label and value."""
    mark_as_told(value for _, value in facts)
    heading = html.escape(title)
    if link:
        heading = f'<a href="{html.escape(link)}" target="_blank">{heading}</a>'
    rows = "".join(_row(label, value) for label, value in facts)
    return as_written(f"<b>{heading}</b><table>{rows}</table>")


def _row(label: str, value: str) -> str:
    left = 'style="text-align:left"'
    return f"<tr><th {left}>{html.escape(label)}</th><td {left}>{html.escape(value)}</td></tr>"
