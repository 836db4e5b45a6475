"""Lost time, with the files and the people behind it."""

from __future__ import annotations

import matplotlib as mpl
import pandas as pd
from matplotlib.axes import Axes

from cochange.common.errors import require_at_least
from cochange.common.figures.axes import AxesSheet
from cochange.common.figures.paper import label, styled
from cochange.history import HistorySource
from perfmodel.link.people import require_files
from perfmodel.link.statistics.correlation import MEASURES
from perfmodel.link.tables import require_link_columns
from perfmodel.logs.reading import Source, read_calls
from perfmodel.plot.drawings.lost_time import FILES_DRAWN, draw_lost_time
from perfmodel.plot.drawings.ownership import PALE, ROUTE, draw_ownership
from perfmodel.roofline import Roofline
from perfmodel.roofline.fitted import roof_for


@styled
def lost_time_graph(
    links: pd.DataFrame, history: HistorySource, *, top: int = FILES_DRAWN, ax: Axes | None = None
) -> Axes:
    """The ``top`` files by lost time, joined to the files that change with them beyond chance.

    A circle's area is the file's recurring loss. A line's width is the share of the file's commits
    that its partner is in, and the line is blue from a quarter up.

    Parameters
    ----------
    links
        A table from `link_owners`.
    history
        The History that it was linked to, or its source.
    top
        How many files to draw, besides their partners.
    ax
        The axes to draw on. By default, those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        A diagram, whose axes have no units.

    Examples
    --------
    >>> import cochange as cc
    >>> import perfmodel as pm
    >>> history = cc.mine("example:zendnn")
    >>> links = pm.link_owners(pm.read_calls("example:zendnn"), history)
    >>> ax = pm.plot.lost_time_graph(links, history)
    >>> any("Matmul.cpp" in text.get_text() for text in ax.texts)
    True
    """
    require_at_least(1, top=top)
    require_link_columns(links, "path")
    sheet = AxesSheet(ax)
    draw_lost_time(links, require_files(history), sheet, top=top)
    return sheet.ax


@styled
def ownership_roofline(
    calls: Source,
    links: pd.DataFrame,
    roof: Roofline | None = None,
    *,
    by: str = "owner",
    ax: Axes | None = None,
) -> Axes:
    """The roofline, with a point for each operator and shape: sized by time, coloured by ownership.

    Parameters
    ----------
    calls
        From `read_calls`.
    links
        From `link_owners` for these calls.
    roof
        By default, the one fitted to the calls.
    by
        A column of ``links``. For people (``owner``, ``ask``) a point is a pie of those whose files
        the calls run through. For a measure, such as ``fragmentation``, it is a shade.
    ax
        Where to draw. By default, a new figure.

    Returns
    -------
    The Axes, in FLOP/byte and GFLOP/s.

    Examples
    --------
    >>> import cochange as cc
    >>> import perfmodel as pm
    >>> calls = pm.read_calls("example:zendnn")
    >>> links = pm.link_owners(calls, cc.mine("example:zendnn"))
    >>> pm.plot.ownership_roofline(calls, links).get_legend().get_title().get_text()
    'Time in files of'
    """
    require_link_columns(links, by, *ROUTE)
    calls = read_calls(calls)
    roof = roof_for(calls, roof)
    sheet = AxesSheet(ax)
    is_measure = links[by].dtype.kind in "iufb"
    shades = (lambda points: _draw_shades(sheet.ax, points, links, by)) if is_measure else None
    draw_ownership(roof.assess(calls), links, roof, sheet, by=by, draw_points=shades)
    return sheet.ax


def _draw_shades(ax: Axes, points: pd.DataFrame, links: pd.DataFrame, by: str) -> None:
    """Shade each point by the mean measure of its files, weighted by their time."""
    known = links[links[by].notna()]
    known = known.assign(weighted=known[by].astype(float) * known["seconds"])
    sums = known.groupby(ROUTE)[["weighted", "seconds"]].sum()
    means = (sums["weighted"] / sums["seconds"]).rename("value")
    values = points.join(means, on=ROUTE)["value"]
    is_share = bool(values.dropna().between(0, 1).all())
    shades = ax.scatter(
        points["intensity"],
        points["rate"],
        s=points["area"],
        c=values,
        cmap=mpl.colormaps["viridis"].with_extremes(bad=PALE),
        norm=mpl.colors.Normalize(0, 1 if is_share else None),
        plotnonfinite=True,
        lw=0.4,
        ec="white",
        zorder=3,
    )
    ax.figure.colorbar(shades, ax=ax, label=label(MEASURES.get(by, by).capitalize()), fraction=0.05)
