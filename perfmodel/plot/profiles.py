"""A profile as a flame graph coloured by owner, and its files' time against their change."""

from __future__ import annotations

import re
from functools import partial

import matplotlib as mpl
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import PercentFormatter
from matplotlib.transforms import Bbox

from cochange.common.arguments import has_columns
from cochange.common.errors import CochangeError, require_at_least
from cochange.common.figures.colours import COLOURS, GREY, INK, MUTED
from cochange.common.figures.labels import LETTER
from cochange.common.figures.paper import (
    axes_for,
    is_single_column,
    label,
    plain_ticks,
    styled,
)
from cochange.history import HistorySource
from perfmodel.link.profiled.change import AUTHORS_LEFT, HOT_AND_CHANGING, HOT_SHARE
from perfmodel.link.profiled.flames import flame_boxes
from perfmodel.link.profiled.table import LinkedProfile
from perfmodel.plot.axes import nothing
from perfmodel.profiles.reading import ProfileSource, read_profile

_OTHERS = "Others"
_NOBODY = "Outside, or no author"
_PALE = "#DADCE0"
_ROW_HEIGHT = 1.7  # in heights of the font
_TEXT_SIZE = 0.8
_FEWEST_LETTERS = 5
_WIDE_BOX = 0.05
_LEVELS_ALWAYS_DRAWN = 20
_MOST_LEVELS = 60
_LEAST_SHARE_DRAWN = 0.001
_BESIDE_A_POINT = [((6, 0), "left"), ((-6, 0), "right"), ((0, 9), "center"), ((0, -9), "center")]


@styled
def flame_graph(
    profile: ProfileSource,
    history: HistorySource | None = None,
    *,
    min_share: float = 0.002,
    charge_callers: bool = False,
    ax: Axes | None = None,
) -> Axes:
    """A flame graph: each function is as wide as its total time, and stands on its caller.

    Its colour is that of whoever wrote its hot lines. The legend gives the share of self time in
    each person's functions.

    Parameters
    ----------
    profile
        From `read_profile`, or what it reads.
    history
        From `cochange.mine`: the code that ran. Without it, every box is grey.
    min_share
        Leave out boxes with less of the time than this.
    charge_callers
        End each stack at its innermost function in the repository, as `link_profile` counts it.
    ax
        Where to draw. By default, a new figure.

    Returns
    -------
    The Axes, whose x is the share of the time.

    Examples
    --------
    >>> import cochange as cc
    >>> import perfmodel as pm
    >>> pm.plot.flame_graph("example:numpy", cc.mine("example:numpy")).get_xlim()[1].item()
    1.0
    """
    require_at_least(1e-5, min_share=min_share)
    linked = LinkedProfile(read_profile(profile), history, charge_callers=charge_callers)
    boxes = flame_boxes(linked, min_share=min_share)
    if boxes.empty:
        return nothing(axes_for(ax), f"No function has {min_share:.1%} of the time")
    levels = _levels_worth_drawing(boxes)
    is_cut = levels <= boxes["depth"].max()
    boxes = boxes[boxes["depth"] < levels]
    inches, points = mpl.rcParams["figure.figsize"][0], mpl.rcParams["font.size"]
    ax = axes_for(ax, aspect=(levels * _ROW_HEIGHT + 12) * points / 72 / inches)

    shares = _shares_by_owner(linked)
    colours = dict(zip(shares.index, COLOURS, strict=False))
    fills = [_PALE if pd.isna(owner) else colours.get(owner, GREY) for owner in boxes["owner"]]
    ax.barh(
        boxes["depth"],
        boxes["share"],
        height=1,
        left=boxes["start"],
        color=fills,
        ec="white",
        lw=0.5,
    )
    _name_boxes(ax, boxes, fills)
    ax.set(xlim=(0, 1), ylim=(-0.5, levels - 0.5), yticks=[])
    cut = f"; stacks are cut at {levels} levels" if is_cut else ""
    ax.set_xlabel(f"Share of {linked.profile.size}{cut}")
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.spines["left"].set_visible(False)
    if history is not None:
        _owners_legend(ax, shares, colours)
    return ax


def _levels_worth_drawing(boxes: pd.DataFrame) -> int:
    """Thin towers, such as those of imports, must not make the figure very tall."""
    wide = boxes.loc[boxes["share"] >= _WIDE_BOX, "depth"]
    highest = max([_LEVELS_ALWAYS_DRAWN - 1, *(wide + 2)])
    return int(min(highest, boxes["depth"].max(), _MOST_LEVELS - 1)) + 1


def _shares_by_owner(linked: LinkedProfile) -> pd.Series:
    """The share of self time in each person's functions, the largest first."""
    functions = linked.table("function")
    shares = functions.groupby("owner")["share"].sum()
    return shares.sort_values(ascending=False, kind="stable")


def _name_boxes(ax: Axes, boxes: pd.DataFrame, fills: list[str]) -> None:
    figure = ax.get_figure(root=True)
    assert figure is not None
    size = _TEXT_SIZE * mpl.rcParams["font.size"]
    letters_across = 72 * figure.get_figwidth() * ax.get_position().width / (LETTER * size)
    for box, fill in zip(boxes.itertuples(), fills, strict=True):
        letters = int(box.share * letters_across)
        if letters >= _FEWEST_LETTERS:
            red, green, blue = to_rgb(fill)
            is_dark = 0.3 * red + 0.6 * green + 0.1 * blue < 0.5
            text = label(_shortened(box.function, letters))
            colour = "white" if is_dark else INK
            ax.text(box.start + 0.003, box.depth, text, va="center", size=size, color=colour)


def _shortened(function: str, letters: int) -> str:
    """A name without its classes and namespaces if it is too long, and then cut at its end."""
    if len(function) > letters:
        function = re.split(r"::|\.", function)[-1] or function
    return function if len(function) <= letters else f"{function[: letters - 1]}…"


def _owners_legend(ax: Axes, shares: pd.Series, colours: dict[str, str]) -> None:
    entries = [(label(name, 28), colour, shares[name]) for name, colour in colours.items()]
    if len(shares) > len(colours):
        entries.append((_OTHERS, GREY, shares.iloc[len(colours) :].sum()))
    entries.append((_NOBODY, _PALE, max(1 - shares.sum(), 0)))
    ax.legend(
        handles=[Patch(color=fill, label=f"{name} ({share:.0%})") for name, fill, share in entries],
        title="Self time in the functions of",
        title_fontsize="small",
        alignment="left",
        loc="lower left",
        bbox_to_anchor=(0, 1.02),
        ncols=2 if is_single_column() else 4,
        borderaxespad=0,
    )


@styled
def time_against_change(files: pd.DataFrame, *, top: int = 8, ax: Axes | None = None) -> Axes:
    """Each file's share of the run time against its commits.

    Files at the top right are both slow and often changed. A hollow point is a hot file whose hot
    code was written by people who have all left. Both axes are logarithmic, and files with under
    0.1% of the time are left out.

    Parameters
    ----------
    files
        From `link_profile` with a history and ``by="file"``.
    top
        How many of the hottest files are named, as far as there is room.
    ax
        Where to draw. By default, a new figure.

    Returns
    -------
    The Axes.

    Examples
    --------
    >>> import cochange as cc
    >>> import perfmodel as pm
    >>> files = pm.link_profile("example:numpy", cc.mine("example:numpy"), by="file")
    >>> pm.plot.time_against_change(files).get_xlabel()
    'Commits to the file'
    """
    require_at_least(0, top=top)
    columns = {"path", "function", "share", "commits", "risk"}
    if not has_columns(files, *columns) or files["function"].notna().any():
        raise CochangeError('Give what link_profile returns with by="file".')
    ax = axes_for(ax)
    files = files[(files["share"] >= _LEAST_SHARE_DRAWN) & (files["commits"].fillna(0) > 0)]
    if files.empty:
        return nothing(ax, "Hardly any time is tied to a file with commits")

    commits = files["commits"].astype(float)
    is_changing = files["risk"].str.contains(HOT_AND_CHANGING)
    is_deserted = files["risk"].str.contains(AUTHORS_LEFT)
    edges = is_changing.map({True: COLOURS[1], False: COLOURS[0]})
    fills = edges.mask(is_deserted, "white")
    size = 3 * mpl.rcParams["font.size"]
    ax.scatter(commits, files["share"], s=size, c=list(fills), ec=list(edges), lw=1.3, zorder=3)
    ax.axhline(HOT_SHARE, color=GREY, lw=0.6, ls="--")
    ax.set(xscale="log", xlabel="Commits to the file")
    ax.set(yscale="log", ylabel="Share of self time")
    ax.set_xlim(commits.min() / 1.5, commits.max() * 3)
    lowest = min(files["share"].min(), HOT_SHARE)
    ax.set_ylim(lowest / 1.5, max(files["share"].max(), HOT_SHARE) * 1.5)
    plain_ticks(ax.xaxis)
    plain_ticks(ax.yaxis, fine_below=100 if is_single_column() else 2000)
    ax.yaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
    ax.grid(True)
    _risks_legend(ax, has_changing=is_changing.any(), has_deserted=is_deserted.any())
    _name_points(ax, files.nlargest(top, "share"))
    return ax


def _name_points(ax: Axes, files: pd.DataFrame) -> None:
    """Name each file on a side of its point where there is room, the hottest first."""
    figure = ax.get_figure(root=True)
    assert figure is not None
    figure.draw_without_rendering()  # settles the layout
    places = files[["commits", "share"]].to_numpy(float)
    radius = figure.dpi * mpl.rcParams["font.size"] / 72 / 4
    taken = [Bbox([centre - radius, centre + radius]) for centre in ax.transData.transform(places)]
    for path, place in zip(files["path"], places, strict=True):
        name = label("/".join(path.split("/")[-2:]), 30)
        for offset, side in _BESIDE_A_POINT:
            text = ax.annotate(name, place, offset, textcoords="offset points", size="small")
            text.set(ha=side, va="center", in_layout=False)
            box = text.get_window_extent()
            is_inside = ax.bbox.containsx(box.x0) and ax.bbox.containsx(box.x1)
            if is_inside and not box.count_overlaps(taken):
                taken.append(box)
                break
            text.remove()


def _risks_legend(ax: Axes, *, has_changing: bool, has_deserted: bool) -> None:
    point = partial(Line2D, [], [], ls="", marker="o")
    handles = [Line2D([], [], ls="--", lw=0.6, color=GREY, label=f"Hot from {HOT_SHARE:.0%}")]
    if has_changing:
        handles.append(point(color=COLOURS[1], label="Hot, and a hotspot in history"))
    if has_deserted:
        handles.append(point(mfc="white", mec=MUTED, label="Hot, and authors left"))
    columns = 2 if is_single_column() else 3
    ax.legend(handles=handles, loc="lower left", bbox_to_anchor=(0, 1), ncols=columns)
