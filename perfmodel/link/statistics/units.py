"""The units of the test: groups of operators and files that share no file with another group.

Calls are not independent observations of ownership, and neither are operators that run through
the same file. Counting them would buy significance with a longer log. So operators and files are
joined wherever a link ties them, and each connected group is one unit.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd

from cochange.common.union_find import leader

MIN_UNITS = 10
"""With fewer units than this, nothing is tested."""

MEASURES = {
    "owner_share": "top author's share",
    "authors": "authors",
    "minor_contributors": "minor contributors",
    "fragmentation": "fragmentation",
    "active_share": "share still active",
}
"""The columns that describe a file's ownership, and what sentences and figures call them."""

CONTROLS = ("lines", "churn")


def independent_units(links: pd.DataFrame, outcome: str, measures: Sequence[str]) -> pd.DataFrame:
    """One row for each unit: its operators, files and outcome, and its files' mean measures."""
    route_keys = [key for key in ("operator", "implementation") if key in links]
    route = links.groupby(route_keys, dropna=False).ngroup()
    file = links.groupby("path").ngroup()
    links = links.assign(unit=_connected_groups(route, file), route=route)
    links = links.astype(dict.fromkeys([outcome, *measures, *CONTROLS], float))

    names = links.groupby("unit")[["operator", "path"]].agg(_sorted_names)
    names = names.set_axis(["operators", "files"], axis=1)
    file_means = links.drop_duplicates("path").groupby("unit")[[*measures, *CONTROLS]].mean()
    table = pd.concat([names, _outcomes(links, outcome), file_means], axis=1)
    return table.sort_values("files", ignore_index=True)


def _connected_groups(route: pd.Series, file: pd.Series) -> np.ndarray:
    """Each link's group, in the graph whose nodes are the routes and then the files."""
    routes = route.nunique()
    leaders = list(range(routes + file.nunique()))
    for one, other in zip(route.tolist(), (routes + file).tolist(), strict=True):
        leaders[leader(leaders, other)] = leader(leaders, one)
    return np.array([leader(leaders, one) for one in route.tolist()])


def _outcomes(links: pd.DataFrame, outcome: str) -> pd.Series:
    """Each unit's outcome: the median, over its routes, of each route's mean by time.

    The median does not depend on how often each operator was called.
    """
    is_known = links[outcome].notna()
    weight = links["seconds"].where(is_known) if "seconds" in links else is_known
    weighted = links.assign(weight=weight, product=weight * links[outcome])
    sums = weighted.groupby(["unit", "route"])[["weight", "product"]].sum()
    by_route = sums["product"] / sums["weight"]
    return by_route.groupby("unit").median().rename(outcome)


def _sorted_names(names: pd.Series) -> str:
    return ", ".join(sorted(set(names)))
