"""Progress bars, shown only for work that turns out to be long."""

from __future__ import annotations

import functools
import html
import io
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, TypeVar

from cochange.common import notebook

if TYPE_CHECKING:
    from tqdm import tqdm

T = TypeVar("T")

_SECONDS_BEFORE_SHOWING = 2
_REFRESH_SECONDS_ON_SCREEN = 0.2
_REFRESH_SECONDS_IN_A_FILE = 10


def progress(
    items: Iterable[T] | None = None, *, what: str, unit: str, total: int | None = None
) -> tqdm[T]:
    """A bar that appears after two seconds, and goes away. Into a log file it writes every ten."""
    from tqdm import tqdm

    bar = _notebook_bar() if notebook.shell() else tqdm
    return bar(
        items,
        desc=what,
        unit=f" {unit}",
        total=total,
        delay=_SECONDS_BEFORE_SHOWING,
        mininterval=_REFRESH_SECONDS_ON_SCREEN if _is_watched() else _REFRESH_SECONDS_IN_A_FILE,
        leave=False,
    )


def _is_watched() -> bool:
    return bool(notebook.shell() or (sys.stderr and sys.stderr.isatty()))


@functools.cache
def _notebook_bar() -> type[tqdm]:
    """tqdm's own is a widget, of which a saved notebook keeps a broken rest."""
    from IPython.display import DisplayHandle
    from tqdm import tqdm

    class NotebookBar(tqdm):
        def __init__(self, *arguments: Any, **options: Any) -> None:
            self._output: Any = None
            super().__init__(*arguments, **options, file=io.StringIO())

        def display(self, msg: str | None = None, pos: int | None = None) -> None:
            markup = text = ""  # tqdm clears a bar with an empty message
            if msg is None:
                text = self.format_meter(**self.format_dict | {"ncols": 0})
                filled = f'value="{self.n}" max="{self.total}"' if self.total else ""
                markup = notebook.as_written(f"<progress {filled}></progress> {html.escape(text)}")
            bundle = {"text/html": markup, "text/plain": text}
            if self._output:
                self._output.update(bundle, raw=True)
            elif text:
                self._output = DisplayHandle()
                self._output.display(bundle, raw=True)

    return NotebookBar
