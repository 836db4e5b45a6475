"""Who holds the knowledge of the files that matter most."""

from __future__ import annotations

import numpy as np
import pandas as pd

from cochange.common.figures.colours import COLOURS, MUTED
from cochange.common.figures.labels import fitted, short_names
from cochange.common.figures.sheet import HATCHED, PERCENT, SMALL, SWATCH, Linear, Names, Pen, Sheet

FILES_DRAWN = 15
_OTHERS = "#C9CDD2"


def _bar_parts(rows: pd.DataFrame, named: list[str]) -> pd.DataFrame:
    """path, gone, rank, share and left. All who are not named share the rank after the last."""
    position = pd.Index(named, dtype="str").get_indexer(rows["author"])
    rows = rows.assign(rank=np.where(position < 0, len(named), position), gone=~rows["active"])
    parts = rows.groupby(["path", "gone", "rank"], as_index=False)["share"].sum()
    parts["left"] = parts.groupby("path")["share"].cumsum() - parts["share"]
    return parts


def draw_ownership(sheet: Sheet, owners: pd.DataFrame, paths: list[str]) -> None:
    """See `cochange.plot.ownership`."""
    rows = owners[owners["path"].isin(paths)]
    named = rows.groupby("author")["share"].sum().nlargest(len(COLOURS) - 1).index.tolist()
    parts = _bar_parts(rows, named)
    fills = [*COLOURS[: len(named)], _OTHERS]
    keys = [(fitted(name, 14), Pen(fills[at], SWATCH)) for at, name in enumerate(named)]
    if (parts["rank"] == len(named)).any():
        keys.append(("others", Pen(_OTHERS, SWATCH)))
    if parts["gone"].any():
        keys.append(("no longer active", Pen(MUTED, HATCHED)))
    names = [[fitted(name, 13 if sheet.is_narrow else 21)] for name in short_names(paths)]
    aspect = (0.1 + 0.022 * max(len(paths), 8)) * (2.4 if sheet.is_narrow else 1)
    shares = Linear("Share of the file's commits", 1, PERCENT)
    sheet.chart(aspect, shares, Names(names, SMALL * sheet.points), keys=keys)
    for gone, some in parts.groupby("gone"):
        bars = [
            (bar.left, paths.index(bar.path) - 0.38, bar.share, 0.76) for bar in some.itertuples()
        ]
        colours = [fills[rank] for rank in some["rank"]]
        sheet.boxes(bars, colours, gap=0.4, is_hatched=bool(gone))
