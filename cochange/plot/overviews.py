"""The figures that a review's page shows too, on matplotlib's Axes."""

from __future__ import annotations

from typing import Literal

import pandas as pd
from matplotlib.axes import Axes

from cochange.common.arguments import Paths, as_paths, as_table
from cochange.common.errors import CochangeError, require_at_least
from cochange.common.figures.axes import AxesSheet
from cochange.common.figures.paper import styled
from cochange.history import HistorySource
from cochange.plot.people import FILES_DRAWN, draw_ownership
from cochange.plot.structure import CROSSING, MODULES_DRAWN, draw_matrix, draw_timeline
from cochange.plot.treemap import TILES_DRAWN, draw_hotspots
from cochange.reshape.components import Components


@styled
def hotspots(
    table: pd.DataFrame | HistorySource,
    *,
    top: int = TILES_DRAWN,
    depth: int | None = None,
    components: Components | None = None,
    colour: Literal["commits", "heat"] = "commits",
    ax: Axes | None = None,
) -> Axes:
    """A treemap of the hotspots, grouped by module. A name is written wherever it fits.

    Parameters
    ----------
    table
        From `cochange.hotspots`, or a source or History to make it from.
    top
        The number of files.
    depth, components
        What a module is, as in `cochange.by_component`.
    colour
        The column that the colour shows.
    ax
        The axes to draw on; new ones by default.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import cochange as cc
    >>> history = cc.mine("example:flexflow")
    >>> ax = cc.plot.hotspots(cc.hotspots(history), top=40)
    """
    table = as_table(table, "hotspots", ["path", "lines", colour])
    require_at_least(1, top=top)
    sheet = AxesSheet(ax)
    draw_hotspots(sheet, table, top=top, depth=depth, components=components, colour=colour)
    return sheet.ax


@styled
def ownership(
    owners: pd.DataFrame | HistorySource,
    paths: Paths | None = None,
    *,
    ax: Axes | None = None,
) -> Axes:
    """Each person's share of some files, hatched if they have not committed for a year.

    Parameters
    ----------
    owners
        From `cochange.owners`, or a source or History to make it from.
    paths
        The files to show; by default the 15 with the most commits.
    ax
        The axes to draw on; new ones by default.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import cochange as cc
    >>> history = cc.mine("example:flexflow")
    >>> ax = cc.plot.ownership(cc.owners(history))
    """
    owners = as_table(owners, "owners", ["path", "author", "commits", "share", "active"])
    if paths is None:
        paths = owners.groupby("path")["commits"].sum().nlargest(FILES_DRAWN).index.tolist()
    sheet = AxesSheet(ax)
    draw_ownership(sheet, owners, as_paths(paths))
    return sheet.ax


@styled
def structure_matrix(
    matrix: pd.DataFrame | HistorySource, *, top: int = MODULES_DRAWN, ax: Axes | None = None
) -> Axes:
    """For the busiest modules, the share of a row's commits that also edit the column.

    Parameters
    ----------
    matrix
        From `cochange.structure_matrix`, or a source or History to make it from.
    top
        The number of modules.
    ax
        The axes to draw on; new ones by default.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import cochange as cc
    >>> history = cc.mine("example:flexflow")
    >>> ax = cc.plot.structure_matrix(cc.structure_matrix(history))
    """
    matrix = as_table(matrix, "structure_matrix")
    matrix = as_table(matrix, "structure_matrix", matrix.index)  # each row is also a column
    sheet = AxesSheet(ax)
    draw_matrix(sheet, matrix, top=top)
    return sheet.ax


@styled
def timeline(
    table: pd.DataFrame | HistorySource,
    *,
    by: Literal["commits", "changes"] = "commits",
    ax: Axes | None = None,
) -> Axes:
    """The share of commits that cross modules in each period. A larger dot has more commits.

    Parameters
    ----------
    table
        From `cochange.timeline`, or a source or History to make it from.
    by
        What to count: commits, or changes, of which a pull request is one.
    ax
        The axes to draw on; new ones by default.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import cochange as cc
    >>> history = cc.mine("example:flexflow")
    >>> ax = cc.plot.timeline(cc.timeline(history))
    """
    if by not in ("commits", "changes"):
        raise CochangeError(f"A timeline counts 'commits' or 'changes', not {by!r}.")
    sheet = AxesSheet(ax)
    draw_timeline(sheet, as_table(table, "timeline", ["start", by, CROSSING[by]]), by=by)
    return sheet.ax
