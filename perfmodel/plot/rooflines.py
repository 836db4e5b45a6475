"""A log's calls under its roofs, and its findings as bars."""

from __future__ import annotations

import pandas as pd
from matplotlib.axes import Axes

from cochange.common.arguments import has_columns
from cochange.common.errors import CochangeError, require_at_least
from cochange.common.figures.axes import AxesSheet
from cochange.common.figures.paper import styled
from perfmodel.logs.reading import Source, read_calls
from perfmodel.plot.drawings.losses import OWN_BARS, draw_losses
from perfmodel.plot.drawings.roofline import draw_roofline
from perfmodel.roofline import Roofline
from perfmodel.roofline.fitted import roof_for


@styled
def roofline(calls: Source, roof: Roofline | None = None, *, ax: Axes | None = None) -> Axes:
    """Plot each call's rate against its intensity, by code path.

    The dark roof is the best that the log shows attainable, dashed where that is only a lower
    bound. The thin ones are what each path typically achieves. Hollow points are paid once, and a
    cross on the edge is a call beyond the axes.

    Parameters
    ----------
    calls
        A calls table, or anything that `read_calls` reads.
    roof
        From `fit_roofline`. By default it is fitted to ``calls``.
    ax
        The axes to draw on. By default, those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        GFLOP/s against FLOPs for each byte.

    Examples
    --------
    >>> import perfmodel as pm
    >>> pm.plot.roofline("example:zendnn").get_xscale()
    'log'
    """
    calls = read_calls(calls)
    roof = roof_for(calls, roof)
    sheet = AxesSheet(ax)
    draw_roofline(roof.assess(calls), roof, sheet)
    return sheet.ax


@styled
def losses(findings: pd.DataFrame, *, top: int = OWN_BARS, ax: Axes | None = None) -> Axes:
    """Plot findings as bars of lost time. Those that are paid once are marked so.

    The first findings of the table have the colours that the report's roofline gives them.

    Parameters
    ----------
    findings
        A table from `find_losses`.
    top
        How many of the largest get a bar each. The rest share one, and those paid once another.
    ax
        The axes to draw on. By default, those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        Time in the unit that the axis names.

    Examples
    --------
    >>> import perfmodel as pm
    >>> pm.plot.losses(pm.find_losses("example:zendnn")).get_xlabel()
    'Time lost (ms)'
    """
    require_at_least(1, top=top)
    if not has_columns(findings, "finding", "seconds_lost"):
        raise CochangeError("plot.losses takes the table that find_losses returns.")
    sheet = AxesSheet(ax)
    draw_losses(findings, sheet, top=top)
    return sheet.ax
