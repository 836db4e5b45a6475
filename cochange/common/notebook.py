"""What a notebook shows of our work: the notes of a cell, and tables in full."""

from __future__ import annotations

import functools
import html
import itertools
import re
import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from cochange.common.escaping import printable
from cochange.common.wording import counted

if TYPE_CHECKING:
    import pandas as pd

_UNITS = {  # of the columns whose names do not say it
    "seconds": "attainable|predicted|overhead|overhead_low|overhead_high",
    "bytes/s": "(best_)?bandwidth(_low|_high)?",
    "FLOP/s": "(best_)?peak_flops(_low|_high)?",
    "FLOP/byte": "(fused_)?intensity",
    "parts of 1": r"(\w+_)?share|efficiency|probability|confidence_(ab|ba)|cost(_today)?",
}
_OPEN_NOTES = 3
_SENTENCE = r"(?=.{40}).* "  # text that is worth wrapping
_PROSE = ' style="text-align:left;min-width:18em"'
_ONE_LINE = ' style="white-space:nowrap"'

# The notes of the running cell that nothing has shown yet, in order.
_untold: dict[str, None] = {}


def shell() -> Any:
    """The IPython that runs a notebook's cells, or None in a terminal or a script."""
    if "ipykernel" not in sys.modules:
        return None
    from IPython import get_ipython

    running = get_ipython()
    return running if hasattr(running, "kernel") else None


def prepare() -> None:
    """In a notebook, have our tables shown in full. Other DataFrames stay as they are."""
    if running := shell():
        _register(running)


@functools.cache
def _register(running: Any) -> None:
    import pandas as pd

    running.display_formatter.mimebundle_formatter.for_type(pd.DataFrame, table_bundle)
    running.events.register("post_execute", _show_untold)


def tell_under_the_cell(text: str) -> None:
    """Show a note when the cell ends, unless one of its results has shown it by then."""
    if running := shell():
        _register(running)
        _untold[text] = None


def mark_as_told(texts: Iterable[str]) -> None:
    """Keep these notes from being shown again under the cell."""
    for text in texts:
        _untold.pop(text, None)


def _show_untold() -> None:
    from IPython.display import display

    if notes := list(_untold):
        plain = "\n".join(f"Note: {printable(text)}" for text in notes)
        display({"text/plain": plain, "text/html": as_written(notes_html(notes))}, raw=True)


def as_written(markup: str) -> str:
    """Markup in which a notebook takes no ``$`` for mathematics."""
    return f'<div class="tex2jax_ignore mathjax_ignore">{markup}</div>'


def _aside(text: str) -> str:
    return f'<div style="font-size:90%"><i>{html.escape(printable(text))}</i></div>'


def notes_html(notes: Sequence[str]) -> str:
    """The first notes and the cell's own, and the others folded away."""
    is_open = [at < _OPEN_NOTES or text in _untold for at, text in enumerate(notes)]
    mark_as_told(notes)
    lines = [_aside(f"Note: {text}") for text in notes]
    shown = [line for line, opened in zip(lines, is_open, strict=True) if opened]
    if folded := [line for line in lines if line not in shown]:
        summary = f"<summary><i>{counted(len(folded), 'more note')}</i></summary>"
        shown.append(f"<details>{summary}{''.join(folded)}</details>")
    return "".join(shown)


def table_bundle(table: pd.DataFrame) -> dict[str, str] | None:
    """One of our tables, or a part of one, with whole sentences, its units and its notes."""
    import pandas as pd

    if "notes" not in table.attrs or not pd.get_option("display.notebook_repr_html"):
        return None
    rows = f'<div style="overflow-x:auto">{_rows_html(table)}</div>'
    below = _units_html(table) + notes_html(table.attrs["notes"])
    return {"text/html": as_written(rows + below)}


def _rows_html(table: pd.DataFrame) -> str:
    import pandas as pd

    from cochange.common.tables import rounded

    most_rows = pd.get_option("display.max_rows")
    if most_rows and len(table) > most_rows:
        most_rows = pd.get_option("display.min_rows") or most_rows
    markup = table.to_html(
        max_rows=most_rows,
        show_dimensions="truncate",
        float_format=pd.get_option("display.float_format") or rounded,
        border=0,
    )
    ends = [table.head(most_rows), table.tail(most_rows)] if most_rows else [table]
    styles = []
    for name, column in pd.concat(ends).items():
        is_prose = any(isinstance(value, str) and re.match(_SENTENCE, value) for value in column)
        styles.append(_PROSE if is_prose else _ONE_LINE)
        if is_prose:
            markup = markup.replace(f"<th>{name}</th>", f"<th{_PROSE}>{name}</th>", 1)
    in_turn = itertools.cycle(styles)
    return re.sub("<td>", lambda _: f"<td{next(in_turn, '')}>", markup)


def _units_html(table: pd.DataFrame) -> str:
    measures = [str(name) for name, dtype in table.dtypes.items() if dtype.kind == "f"]
    parts = []
    for unit, pattern in _UNITS.items():
        if names := [name for name in measures if re.fullmatch(pattern, name)]:
            parts.append(f"{', '.join(names)} in {unit}")
    return _aside(f"Units: {'; '.join(parts)}.") if parts else ""
