"""One look for every figure, and one way to save it so that the bytes reproduce."""

from __future__ import annotations

import functools
import io
import os
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any, Literal, ParamSpec, TypeVar

import matplotlib as mpl
import pandas as pd
from cycler import cycler
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from cochange.common.errors import CochangeError
from cochange.common.figures.colours import COLOURS, GRID, INK
from cochange.common.figures.labels import shortened
from cochange.common.figures.sheet import INCHES_AND_POINTS, PLAIN, log_steps
from cochange.common.output import atomic_file
from cochange.common.tables import latex_table

P = ParamSpec("P")
R = TypeVar("R")
Width = Literal["single", "double", "screen"]
Settings = dict[Any, Any]  # matplotlib names no public type for its keys

_ASPECT = 0.62
_SAVING: Settings = {
    "pdf.fonttype": 42,
    "ps.fonttype": 42,
    "svg.fonttype": "path",
    "svg.hashsalt": "cochange",
}
_NO_DATES: dict[str, dict[str, None]] = {
    ".pdf": {"CreationDate": None, "Creator": None, "Producer": None},
    ".svg": {"Date": None, "Creator": None},
    ".png": {"Software": None},
}
_DRAWING_SETTINGS = (
    "axes",
    "figure.",
    "font",
    "grid",
    "legend",
    "lines",
    "patch",
    "savefig",
    "text",
    "xtick",
    "ytick",
)
NARROW_INCHES = 4
_in_style = ContextVar("in_style", default=False)


def _settings_for(width: Width) -> Settings:
    """matplotlib's defaults for drawing, whatever the user has set, with our look on top."""
    inches, points = INCHES_AND_POINTS[width]
    settings: Settings = {
        key: value
        for key, value in mpl.rcParamsDefault.items()
        if key.startswith(_DRAWING_SETTINGS)
    }
    settings |= _SAVING | {
        "figure.figsize": (inches, inches * _ASPECT),
        "figure.constrained_layout.use": True,
        "font.family": "DejaVu Sans",  # ships with matplotlib, so it is the same everywhere
        "font.size": points,
        "text.color": INK,
        "axes.prop_cycle": cycler(color=COLOURS),
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.linewidth": 0.6,
        "axes.titlesize": "medium",
        "axes.titlelocation": "left",
        "axes.axisbelow": True,
        "grid.color": GRID,
        "grid.linewidth": 0.6,
        "legend.frameon": False,
        "legend.fontsize": "small",
    }
    return settings


@contextmanager
def style(width: Width = "double") -> Iterator[None]:
    """Draw the figures made in this block at a paper's column width, or for a screen.

    Parameters
    ----------
    width
        ``"single"`` (3.4 inches), ``"double"`` (7 inches) or ``"screen"`` (10 inches).

    Returns
    -------
    A context manager. matplotlib's settings are as before once it ends.

    Examples
    --------
    >>> import cochange as cc
    >>> with cc.plot.style("single"):
    ...     ax = cc.plot.timeline(cc.timeline(cc.mine("example:flexflow")))
    >>> float(ax.figure.get_figwidth())
    3.4
    """
    if width not in INCHES_AND_POINTS:
        raise CochangeError(f"width must be 'single', 'double' or 'screen', not {width!r}.")
    settings = _settings_for(width)
    token = _in_style.set(True)
    before = {key: mpl.rcParams[key] for key in settings}
    # rc_context would also undo what a notebook's backend sets when it starts,
    # and later plots would not show.
    try:
        mpl.rcParams.update(settings)
        yield
    finally:
        mpl.rcParams.update(before)
        _in_style.reset(token)


def styled(draw: Callable[P, R]) -> Callable[P, R]:
    """Run a plot function in the screen style, unless the caller chose a style or gave Axes."""

    @functools.wraps(draw)
    def wrapper(*args: P.args, **kwargs: P.kwargs) -> R:
        if _in_style.get() or kwargs.get("ax") is not None:
            return draw(*args, **kwargs)
        with style("screen"):
            return draw(*args, **kwargs)

    return wrapper


def axes_for(ax: Axes | None, *, aspect: float = _ASPECT) -> Axes:
    """``ax``, or new Axes at the style's width whose height is ``aspect`` times that."""
    if ax is not None:
        return ax
    import matplotlib.pyplot as plt

    inches = mpl.rcParams["figure.figsize"][0]
    return plt.subplots(figsize=(inches, inches * aspect))[1]


def canvas(ax: Axes, *, below: float = 0.0) -> tuple[float, float]:
    """Make the Axes a bare surface, measured in points from its top left. Returns its size.

    Axes that are alone in their figure fill it, but for ``below`` points at its foot.
    """
    figure = ax.get_figure(root=True)
    assert figure is not None
    whole = figure.get_size_inches() * 72
    if len(figure.axes) == 1:
        figure.set_layout_engine("none")
        ax.set_position((0, below / whole[1], 1, 1 - below / whole[1]))
    width, height = whole * ax.get_position().size
    ax.set(xlim=(0, width), ylim=(height, 0))
    ax.set_axis_off()
    return width, height


def label(text: object, limit: int | None = None) -> str:
    """Users' text as a label: never mathematics, and cut from the left to ``limit`` letters."""
    shown = shortened(text, limit).replace("$", r"\$")
    if shown.startswith("_"):  # legends drop such a label, so a space of no width goes first
        shown = "\u200b" + shown
    return shown


def is_single_column() -> bool:
    """Whether the current style is as narrow as one column of a paper."""
    return bool(mpl.rcParams["figure.figsize"][0] < NARROW_INCHES)


def plain_ticks(*axes: Axis, fine_below: float = 100) -> None:
    """Label logarithmic axes with plain numbers.

    An axis whose ends differ by a factor under ``fine_below`` also gets ticks at 2 and 5.
    """
    for axis in axes:
        low, high = axis.get_view_interval()
        axis.set_major_locator(LogLocator(subs=log_steps(low, high, fine_below)))
        axis.set_major_formatter(lambda value, _: PLAIN.format(x=value))
        axis.set_minor_formatter(NullFormatter())


def save(result: Figure | Axes | pd.DataFrame, *paths: str | os.PathLike[str]) -> None:
    """Write a figure or a table so that the same result always gives the same bytes.

    Fonts are embedded, and no date is written.

    Parameters
    ----------
    result
        A figure, its Axes, or a table.
    *paths
        The files to write: .pdf, .svg or .png for a figure, and .tex (booktabs) for a table.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import cochange as cc
    >>> table = cc.hotspots(cc.mine("example:flexflow")).head(3)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "hotspots.tex")
    ...     cc.plot.save(table[["path", "commits"]], path)
    ...     print(path.read_text().splitlines()[0])
    \\begin{tabular}{lr}
    """
    suffixes = [".tex"] if isinstance(result, pd.DataFrame) else list(_NO_DATES)
    for path in paths:
        if Path(path).suffix.lower() not in suffixes:
            raise CochangeError(
                f"Cannot save this as {os.fspath(path)}. End the name in {' or '.join(suffixes)}."
            )
    for path in paths:
        with mpl.rc_context(_SAVING), atomic_file(path) as partial:
            if isinstance(result, pd.DataFrame):
                partial.write_text(latex_table(result), encoding="utf-8", newline="\n")
            elif figure := result.get_figure(root=True):
                suffix = partial.suffix.lower()
                figure.savefig(partial, format=suffix[1:], dpi=150, metadata=_NO_DATES[suffix])


def page_svg(draw: Callable[[], Axes | Figure], width: Width = "screen") -> str:
    """A figure in our style, as SVG whose text the browser sets in any script."""
    import matplotlib.pyplot as plt

    buffer = io.StringIO()
    fonts: Settings = {
        "svg.fonttype": "none",
        "font.family": "sans-serif",
        "font.sans-serif": ["DejaVu Sans"],
    }
    with warnings.catch_warnings(), style(width), mpl.rc_context(fonts):
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure = draw().get_figure(root=True)
        assert figure is not None
        figure.savefig(buffer, format="svg", metadata=_NO_DATES[".svg"])
    plt.close(figure)
    return buffer.getvalue()
