"""How an object sums itself up in a terminal and in a notebook."""

from __future__ import annotations

import html


def facts_text(title: str, facts: list[tuple[str, str]]) -> str:
    """`facts_html` for a terminal."""
    return "\n".join([title, *(f"  {label}: {value}" for label, value in facts)])


def facts_html(title: str, facts: list[tuple[str, str]]) -> str:
    """A notebook summary: a title over rows of label and value."""
    rows = "".join(_row(label, value) for label, value in facts)
    content = f"<b>{html.escape(title)}</b><table>{rows}</table>"
    return f'<div class="tex2jax_ignore mathjax_ignore">{content}</div>'


def _row(label: str, value: str) -> str:
    left = 'style="text-align:left"'
    return f"<tr><th {left}>{html.escape(label)}</th><td {left}>{html.escape(value)}</td></tr>"
