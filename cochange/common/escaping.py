"""Keeping users' text as text, in a terminal, in Markdown, in a spreadsheet and in LaTeX."""

from __future__ import annotations

import re

_CONTROL_CHARACTER = re.compile(
    "[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
_MARKDOWN_SIGN = re.compile(
    r"[\\`*\[\]<>|$~&@#]"
    r"|(?<![^\W_])_|_(?![^\W_])"  # an underscore is harmless only inside a word
)
_FORMULA_START = re.compile(r" *[=+\-@\t\r\n](?s:.)")
_LATEX = {char: f"\\{char}" for char in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # after a line break, LaTeX would read [ and * as its options
    "*": "{*}",
    "×": r"$\times$",
    "−": "$-$",
    "≥": r"$\geq$",
    "≤": r"$\leq$",
    "ρ": r"$\rho$",
    "µ": r"$\mu$",
    "→": r"$\to$",
}


def printable(text: str) -> str:
    """``text`` with control characters spelled out, so that it cannot drive a terminal.

    So are the code points that XML cannot hold.
    """
    if text.isprintable():
        return text
    return _CONTROL_CHARACTER.sub(lambda found: ascii(found[0])[1:-1], text)


def markdown_text(text: str) -> str:
    """``text`` escaped so that Markdown shows it as it is, in a sentence or a table cell."""
    return _MARKDOWN_SIGN.sub(r"\\\g<0>", printable(text))


def latex_text(text: str) -> str:
    """``text`` escaped so that LaTeX sets it as it is."""
    return text.translate(str.maketrans(_LATEX))


def with_formula_guard(cell: object) -> object:
    """A cell, behind an apostrophe if a spreadsheet would otherwise run it as a formula."""
    if isinstance(cell, str) and _FORMULA_START.match(cell):
        return "'" + cell
    return cell


def without_formula_guard(cell: str) -> str:
    """A cell of our CSV without the apostrophe of `with_formula_guard`."""
    return re.sub(r"^'(?=[=+@-])", "", cell)
